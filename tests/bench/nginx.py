"""The baselines, which nginx.conf describes."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .checks import wait_until
from .redis import Redis


@dataclass(frozen=True)
class Nginx:
    pid: int
    port: int
    redis: Redis
    directory: Path

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}{path}"

    @property
    def fixed_reply_url(self) -> str:
        return self.url("/static")

    @property
    def recipe_url(self) -> str:
        return self.url("/buy")

    def open_sale(self, stock: int) -> None:
        self.redis.command("DEL", "sale", "buyers", "queue")
        self.redis.command("HSET", "sale", "stock", str(stock))

    def units_taken(self) -> int:
        return int(self.redis.command("XLEN", "queue"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_nginx(directory: Path, redis: Redis) -> Iterator[Nginx]:
    port = free_port()
    template = Path(__file__).with_name("nginx.conf").read_text()
    directory.mkdir()
    configuration = directory / "nginx.conf"
    configuration.write_text(template.replace("@PORT@", str(port)).replace("@REDIS_PORT@", str(redis.port)))

    with subprocess.Popen(
        ["/usr/sbin/nginx", "-p", directory, "-c", configuration, "-e", "stderr"]
    ) as process:
        try:
            wait_until((directory / "nginx.pid").exists, "nginx")  # It is written once the sockets are open.
            yield Nginx(process.pid, port, redis, directory)
        finally:
            process.terminate()
