"""A temporary stack with one gateway thread, driven through deploy/stack."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from .redis import Redis

ROOT = Path(__file__).resolve().parents[2]


class Stack:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        # Settings of the caller's own stack would win over ours, and aim the load at it.
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("SECKILL_", "STACK_"))
        }
        self._environment = inherited | {"STACK_DIR": str(directory), "SECKILL_THREADS": "1"}

    def command(self, *arguments: str) -> None:
        subprocess.run([ROOT / "deploy/stack", *arguments], env=self._environment, check=True)

    @cached_property
    def settings(self) -> dict[str, str]:
        return dict(line.split("=", 1) for line in (self._directory / "env").read_text().splitlines())

    @property
    def redis(self) -> Redis:
        return Redis(self.settings["SECKILL_REDIS_URL"], self.pid("redis"))

    def pid(self, name: str) -> int:
        return int((self._directory / f"{name}.pid").read_text())

    def tokens(self, buyers: Iterable[str]) -> str:
        """Returns a line for each buyer."""
        return subprocess.check_output(
            [ROOT / ".build/release/bin/seckill-gateway", "tokens"],
            input="".join(f"{buyer}\n" for buyer in buyers),
            env=self._environment | {"SECKILL_JWT_SECRET": self.settings["SECKILL_JWT_SECRET"]},
            text=True,
        )

    @contextmanager
    def worker_stopped(self) -> Iterator[None]:
        self.command("stop", "worker-1")
        yield
        self.command("start", "worker-1")


@contextmanager
def running_stack(directory: Path) -> Iterator[Stack]:
    stack = Stack(directory)
    try:
        stack.command("up")
        # A rewrite of the log would take a core from whichever side happened to be running.
        stack.redis.command("CONFIG", "SET", "auto-aof-rewrite-percentage", "0")
        yield stack
    finally:
        stack.command("down")
