"""The load: wrk, sending each buyer's purchase in turn."""

import json
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .stack import ROOT, Stack

CONNECTIONS = 256
PEAK_RATE = 100_000  # Accepted purchases a second that there are distinct buyers for.


@dataclass(frozen=True)
class Totals:
    """The line that buyers.lua prints."""

    sent: int
    replies: int
    refusals: int  # Replies with a status of 400 or more.
    failures: int
    reply_bytes: int
    duration_us: int
    p50_us: int
    p99_us: int


@dataclass(frozen=True)
class Load:
    token_file: Path
    buyers: int
    seconds: int
    connections: int = CONNECTIONS

    @classmethod
    def prepare(cls, stack: Stack, seconds: int, buyers: int | None = None, name: str = "buyer") -> Self:
        """Loads of different names have no buyer in common."""
        buyers = buyers or PEAK_RATE * seconds
        token_file = stack.directory / f"{name}.tokens"
        token_file.write_text(stack.tokens(f"{name}-{number}" for number in range(buyers)))
        return cls(token_file, buyers, seconds)

    @classmethod
    def of_uuids(cls, stack: Stack, seconds: int, buyers: int) -> Self:
        """For measuring memory: most shops name their buyers so, and the names take room."""
        token_file = stack.directory / f"uuid-{buyers}.tokens"
        token_file.write_text(stack.tokens(str(uuid.uuid4()) for _ in range(buyers)))
        return cls(token_file, buyers, seconds)

    def first_token(self) -> str:
        with self.token_file.open() as tokens:
            return tokens.readline().strip()

    @property
    def _wrk(self) -> list[str]:
        return ["wrk", "--threads=1", f"--connections={self.connections}", "--timeout=10s"]

    def run(self, url: str, *options: str) -> Totals:
        return self.run_script("buyers.lua", url, f"tokens={self.token_file}", *options)

    def ask(self, method: str, url: str, *body: str) -> Totals:
        """Any other request than a plain purchase."""
        return self.run_script("requests.lua", url, str(self.token_file), method, *body)

    def run_script(self, name: str, url: str, *arguments: str) -> Totals:
        command = [*self._wrk, f"--duration={self.seconds}s", f"--script={Path(__file__).with_name(name)}"]
        output = subprocess.check_output([*command, url, "--", *arguments], text=True)
        return Totals(**json.loads(output.splitlines()[-1]))

    def run_once_each(self, url: str) -> int:
        """Every buyer buys once, however long that takes. Returns how many were accepted."""
        command = [*self._wrk, "--duration=10m", f"--script={ROOT}/deploy/local/demo/crowd.lua"]
        result = subprocess.run([*command, url, "--", self.token_file], capture_output=True, check=True)
        return int(result.stdout.split()[-1])
