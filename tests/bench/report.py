"""The results, as tables of medians."""

import os
import platform
import re
from pathlib import Path
from statistics import median

from .measure import Round
from .rows import Comparison
from .wrk import CONNECTIONS

PROCESSES = ("server", "redis", "kafka")
HEADINGS = ("requests/s", "p50 ms", "p99 ms", "server µs", "Redis µs", "Kafka µs", "Redis calls")


def processor() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def print_method(rounds: int, seconds: int) -> None:
    print(f"\n{len(os.sched_getaffinity(0))} cores of {processor()}, shared by wrk and all the servers.")
    print(f"One server thread, {CONNECTIONS} connections, medians of {rounds} rounds of {seconds} s.")
    print(
        "CPU time and Redis calls are per request; the calls include those that scripts make.\n", flush=True
    )


def rate(rounds: list[Round]) -> float:
    return median(each.rate for each in rounds)


def cpu_us(rounds: list[Round], *processes: str) -> float:
    return median(sum(each.cpu_us[name] for name in processes) for each in rounds)


def cells(rounds: list[Round]) -> tuple[str, ...]:
    return (
        f"{rate(rounds):,.0f}",
        f"{median(each.totals.p50_us for each in rounds) / 1000:.1f}",
        f"{median(each.totals.p99_us for each in rounds) / 1000:.1f}",
        *(f"{cpu_us(rounds, name):.1f}" if name in rounds[0].cpu_us else "-" for name in PROCESSES),
        f"{median(each.redis_commands for each in rounds):.4f}",
    )


def print_line(label: str, values: tuple[str, ...]) -> None:
    print(f"  {label:<20}" + "".join(f"{value:>12}" for value in values))


def spread(ratios: list[float]) -> str:
    """Each ratio is of two rounds that ran back to back."""
    return f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"


def print_comparison(comparison: Comparison) -> None:
    ours, theirs, counted = comparison.seckill, comparison.baseline, comparison.compared_cpu
    print(f"\n{comparison.title}")
    print_line("", HEADINGS)
    print_line("Seckill", cells(ours))
    print_line(comparison.baseline_name, cells(theirs))
    pairs = list(zip(ours, theirs, strict=True))
    rates = [our.rate / their.rate for our, their in pairs]
    costs = [cpu_us([our], *counted) / cpu_us([their], *counted) for our, their in pairs]
    print(
        f"  Seckill has {spread(rates)} the rate at {spread(costs)} the CPU ({' + '.join(counted)}).\n",
        flush=True,
    )
