"""What a stretch of work costs each process."""

import ctypes
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from .redis import Redis
from .results import Round
from .wrk import Totals

TICK_US = 1_000_000 / os.sysconf("SC_CLK_TCK")
LIBC = ctypes.CDLL(None)


def stat_fields(task: Path) -> list[str]:
    """Those after the name, which may have spaces in it."""
    return (task / "stat").read_text().rpartition(")")[2].split()


def family(pid: int) -> list[int]:
    """PostgreSQL has a child for each connection."""
    members = [pid]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(stat_fields(process)[1]) == pid:
                members.append(int(process.name))
    return members


def cpu_used_us(pid: int) -> float:
    """User and system time of all threads and children, living or not. Only the dead are counted in ticks."""
    used_us = 0.0
    for member in family(pid):
        clock = ctypes.c_int()
        with suppress(OSError):
            if LIBC.clock_getcpuclockid(member, ctypes.byref(clock)) == 0:
                used_us += time.clock_gettime_ns(clock.value) / 1000
                used_us += sum(map(int, stat_fields(Path(f"/proc/{member}"))[13:15])) * TICK_US
    return used_us


def user_used_us(pid: int) -> float:
    """Of one process, outside the kernel."""
    return int(stat_fields(Path(f"/proc/{pid}"))[11]) * TICK_US


def memory_mib(pid: int, field: str = "VmRSS", file: str = "status") -> float:
    with suppress(OSError, IndexError):
        return int(re.findall(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[0]) / 1024
    return 0


def peak_mib(pid: int) -> float:
    """A family shares memory, so its members' peaks cannot be added. For one, this is the size now."""
    members = family(pid)
    if len(members) == 1:
        return memory_mib(pid, "VmHWM")
    return sum(memory_mib(member, "Pss", "smaps_rollup") for member in members)


def reset_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


class Meter:
    """Counts from when it is made."""

    def __init__(self, pids: dict[str, int], redis: Redis) -> None:
        self._pids = dict(pids)
        self._redis = redis
        self._commands = redis.commands_processed()
        self._cpu_us = {name: cpu_used_us(pid) for name, pid in pids.items()}
        for pid in pids.values():
            reset_peak(pid)

    def add_newborn(self, name: str, pid: int) -> None:
        self._pids[name], self._cpu_us[name] = pid, 0

    def read(self, count: int, seconds: float, totals: Totals | None = None) -> Round:
        return Round(
            rate=count / seconds,
            cpu_us={
                name: (cpu_used_us(pid) - self._cpu_us[name]) / count for name, pid in self._pids.items()
            },
            peak_mib={name: peak_mib(pid) for name, pid in self._pids.items()},
            redis_commands=(self._redis.commands_processed() - self._commands) / count,
            totals=totals,
        )
