"""What one round of load costs each process."""

import os
from dataclasses import dataclass
from pathlib import Path

from .checks import check_answered
from .redis import Redis
from .wrk import Load, Totals

TICK_US = 1_000_000 / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Round:
    totals: Totals
    cpu_us: dict[str, float]  # A request, by process.
    redis_commands: float  # A request.

    @property
    def rate(self) -> float:
        return self.totals.replies / self.totals.duration_us * 1_000_000


def cpu_used_us(pid: int) -> float:
    """User and system time, of all threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * TICK_US


def measure(load: Load, url: str, pids: dict[str, int], redis: Redis) -> Round:
    commands_before = redis.commands_processed()
    cpu_before = {name: cpu_used_us(pid) for name, pid in pids.items()}
    totals = load.run(url)
    cpu = {name: cpu_used_us(pid) - cpu_before[name] for name, pid in pids.items()}
    commands = redis.commands_processed() - commands_before

    check_answered(totals)
    return Round(
        totals, {name: used / totals.replies for name, used in cpu.items()}, commands / totals.replies
    )
