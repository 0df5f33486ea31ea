"""How long a large sale takes to come back, and what that costs in memory. There is no baseline for this."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from .checks import require
from .client import call
from .rows import Bench
from .sale import STALL_SECONDS, Sale

ORDERS = 100_000


def seconds_until(condition: Callable[[], bool]) -> float:
    began = time.monotonic()
    while not condition():
        require(time.monotonic() - began < STALL_SECONDS, "the sale did not recover")
        time.sleep(0.02)
    return time.monotonic() - began


def memory_mib(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def recovery(bench: Bench) -> None:
    sale = Sale(bench.stack, "recovery", ORDERS)
    while sale.units_taken() < ORDERS:
        bench.load.run(sale.purchase_url)
    sale.check_ledger(ORDERS)
    seconds_until(lambda: sale.audit()["in_flight"] == 0)
    bench.stack.command("stop", "worker-1")  # Memory that selling left it with would hide what repair takes.
    bench.stack.command("start", "worker-1")
    worker = bench.stack.pid("worker-1")
    idle_mib = memory_mib(worker, "VmRSS")

    reopenings = []
    for _ in range(bench.rounds):
        bench.stack.redis.command("FLUSHALL")
        seconds_until(lambda: call("GET", sale.public_url).status == 503)
        reopenings.append(seconds_until(lambda: call("GET", sale.public_url).status == 200))
        require(sale.units_taken() == ORDERS, "the sale reopened without all its orders")
    audit_seconds = seconds_until(lambda: sale.audit()["ok"])

    print(f"\nA sale of {ORDERS:,} orders, after Redis is wiped")
    print(f"  It is open again after {min(reopenings):.1f} to {max(reopenings):.1f} s.")
    print(f"  An audit takes {audit_seconds:.1f} s.")
    print(
        f"  The worker's memory rose from {idle_mib:.0f} to {memory_mib(worker, 'VmHWM'):.0f} MiB.\n",
        flush=True,
    )
