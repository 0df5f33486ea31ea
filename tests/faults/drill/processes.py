"""Processes by id. An id may be reused, so each is known by its birth too."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

STATE, PARENT, THREADS, START_TICKS = 0, 1, 17, 19  # In /proc/PID/stat, after the name.


def read_stat(pid: int) -> list[str] | None:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


@dataclass(frozen=True)
class Process:
    pid: int
    start_ticks: str

    def is_running(self) -> bool:
        stat = read_stat(self.pid)
        if stat is None or stat[START_TICKS] != self.start_ticks:
            return False
        return stat[STATE] not in "ZX" or int(stat[THREADS]) > 1

    def signal(self, number: int) -> None:
        if self.is_running():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def children(self) -> list["Process"]:
        if not self.is_running():
            return []
        stats = ((int(name), read_stat(int(name))) for name in os.listdir("/proc") if name.isdigit())
        return [Process(pid, s[START_TICKS]) for pid, s in stats if s and int(s[PARENT]) == self.pid]
