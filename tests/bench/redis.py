"""The stack's Redis, which the baseline shares."""

import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Redis:
    url: str
    pid: int

    @property
    def port(self) -> int | None:
        return urlsplit(self.url).port

    def command(self, *words: str) -> str:
        return subprocess.check_output(["redis-cli", "-e", "-u", self.url, *words], text=True).strip()

    def commands_processed(self) -> int:
        """Includes the commands that scripts ran."""
        stats = dict(line.split(":", 1) for line in self.command("INFO", "stats").splitlines() if ":" in line)
        return int(stats["total_commands_processed"])
