"""Tells when brokers have finished compiling the code that a row uses."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from .checks import InvalidRun
from .meter import TICK_US, cpu_used_us, stat_fields

SETTLED_SHARE = 0.1  # Of the brokers' CPU time, at most this goes on compiling.
MOST_STRETCHES = 40


def compiling_us(pid: int) -> float:
    ticks = 0
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):
            if "Compiler" in (thread / "comm").read_text():
                ticks += sum(map(int, stat_fields(thread)[11:13]))
    return ticks * TICK_US


def settle(pids: Collection[int], work: Callable[[], object]) -> None:
    """Brokers that share the cores compile for minutes more, which would count as the cost of orders."""
    for _ in range(MOST_STRETCHES):
        compiling, used = sum(map(compiling_us, pids)), sum(map(cpu_used_us, pids))
        work()
        if sum(map(compiling_us, pids)) - compiling <= SETTLED_SHARE * (sum(map(cpu_used_us, pids)) - used):
            return
    raise InvalidRun("Kafka's JVMs never finished compiling")
