"""The load: wrk, sending each buyer's purchase in turn."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .stack import Stack

CONNECTIONS = 256
PEAK_RATE = 80_000  # Accepted purchases a second that there are distinct buyers for.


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

    @classmethod
    def prepare(cls, stack: Stack, token_file: Path, seconds: int) -> Self:
        buyers = PEAK_RATE * seconds
        token_file.write_text(stack.tokens(f"buyer-{number}" for number in range(buyers)))
        return cls(token_file, buyers, seconds)

    def first_token(self) -> str:
        with self.token_file.open() as tokens:
            return tokens.readline().strip()

    def run(self, url: str) -> Totals:
        # One thread, since each would begin with the same buyers.
        command = ["wrk", "--threads=1", f"--connections={CONNECTIONS}", f"--duration={self.seconds}s"]
        command += ["--timeout=10s", f"--script={Path(__file__).with_name('buyers.lua')}"]
        output = subprocess.check_output([*command, url, "--", self.token_file], text=True)
        return Totals(**json.loads(output.splitlines()[-1]))
