"""A temporary stack with one gateway thread, driven through deploy/stack."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from . import kafka
from .postgres import Postgres, session
from .redis import Redis

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = ROOT / ".build/release/bin"
PROGRAM_DIR = Path(os.environ.get("STACK_BIN_DIR") or BIN_DIR).resolve()
SERVICES = {"server": "gateway-1", "worker": "worker-1"}

Form = dict[str, str]  # Settings for deploy/stack.


class Stack:
    settings: dict[str, str]
    postgres: Postgres

    def __init__(self, directory: Path, form: Form) -> None:
        self.directory = directory
        # Settings of the caller's own stack would win over ours, and aim the load at it.
        inherited = {
            key: value
            for key, value in os.environ.items()
            if key == "STACK_PORTS" or not key.startswith(("SECKILL_", "STACK_"))
        }
        self._environment = inherited | {
            "STACK_DIR": str(directory),
            "STACK_BIN_DIR": str(PROGRAM_DIR),
            "STACK_JIT_LEVEL": "4",
            "SECKILL_THREADS": "1",
            "SECKILL_OUTAGE_GRACE_SECONDS": "0",  # Expiry is timed from a worker's start.
            **form,
        }

    def command(self, *arguments: str) -> None:
        result = subprocess.run(
            [ROOT / "deploy/stack", *arguments], env=self._environment, capture_output=True
        )
        if result.returncode != 0:
            sys.stderr.buffer.write(result.stderr)
        result.check_returncode()

    def up(self, gateways: int = 1) -> None:
        self._environment["STACK_GATEWAYS"] = str(gateways)
        self.command("up")
        lines = (self.directory / "env").read_text().splitlines()
        self.settings = dict(line.split("=", 1) for line in lines)

    @property
    def gateway_urls(self) -> list[str]:
        return self.settings["STACK_GATEWAY_URLS"].split(",")

    @property
    def redis(self) -> Redis:
        """In a cluster, its first node."""
        return self.node(self.members("redis")[0])

    def node(self, name: str) -> Redis:
        return Redis(f"redis://127.0.0.1:{int((self.directory / 'kept' / f'port.{name}').read_text())}")

    def primaries(self) -> list[str]:
        return [
            name for name in self.members("redis") if self.node(name).command("ROLE").startswith("master")
        ]

    def members(self, server: str) -> list[str]:
        """A form has one, several or none of each."""
        return sorted(file.stem for file in self.directory.glob(f"{server}*.pid"))

    def pid(self, name: str) -> int:
        return int((self.directory / f"{SERVICES.get(name, name)}.pid").read_text())

    def pids(self, *names: str) -> dict[str, int]:
        members = (
            member for name in names for member in ([name] if name in SERVICES else self.members(name))
        )
        return {member: self.pid(member) for member in members}

    def tokens(self, buyers: Iterable[str], *options: str) -> str:
        """Returns a line for each buyer."""
        return subprocess.check_output(
            [PROGRAM_DIR / "seckill-gateway", "tokens", *options],
            input="".join(f"{buyer}\n" for buyer in buyers),
            env=self._environment | {"SECKILL_JWT_SECRET": self.settings["SECKILL_JWT_SECRET"]},
            text=True,
        )

    def restart(self, service: str, **settings: str) -> None:
        """Each setting is named without its SECKILL_."""
        self._environment |= {f"SECKILL_{name}": value for name, value in settings.items()}
        self.command("stop", service)
        self.command("start", service)

    def stop_worker(self) -> None:
        self.command("stop", "worker-1")

    def start_worker(self) -> float:
        """Returns when it began, by the wall clock."""
        self.command("start", "worker-1")
        lines = (self.directory / "worker-1.log").read_text().splitlines()
        latest = next(line for line in reversed(lines) if '"message":"starting"' in line)
        return datetime.fromisoformat(json.loads(latest)["time"]).timestamp()


@contextmanager
def running_stack(directory: Path, form: Form | None = None) -> Iterator[Stack]:
    stack = Stack(directory, form or {})
    try:
        stack.up()
        if brokers := stack.settings.get("SECKILL_KAFKA_BROKERS"):
            kafka.warm_up(brokers)
        # A rewrite of the log would take a core from whichever side happened to be running.
        for name in stack.members("redis"):
            stack.node(name).command("CONFIG", "SET", "auto-aof-rewrite-percentage", "0")
        with session(stack.settings["SECKILL_POSTGRES_URL"]) as stack.postgres:
            yield stack
    finally:
        stack.command("down")
