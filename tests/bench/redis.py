"""The stack's Redis, which the baseline shares."""

import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Redis:
    url: str

    @property
    def port(self) -> int | None:
        return urlsplit(self.url).port

    def command(self, *words: str) -> str:
        return subprocess.check_output(["redis-cli", "-e", "-u", self.url, *words], text=True).strip()

    def info(self, name: str) -> int:
        return int(
            dict(line.split(":", 1) for line in self.command("INFO").splitlines() if ":" in line)[name]
        )

    def commands_processed(self) -> int:
        """Includes the commands that scripts ran."""
        return self.info("total_commands_processed")
