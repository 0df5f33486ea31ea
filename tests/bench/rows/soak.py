"""Ten minutes of sales from start to end. Each is made, sells out, expires, sells again and is archived."""

import itertools
import time
from collections.abc import Iterator
from statistics import median

from ..arrivals import arrive
from ..bench import Bench
from ..checks import require, wait_until
from ..meter import memory_mib
from ..results import PROCESSES, Table
from ..sale import Sale

MINUTES, SHOWN_EVERY = 10, 2
RATE, BUYERS, STOCK = 10_000, 50_000, 10_000
WATCHED = ("server", "worker", "redis")


def live_through(bench: Bench, name: str) -> int:
    sale = Sale(bench.stack, name, STOCK, ("sale", "buyer"), payment_seconds=2)
    statuses = [each.status for each in arrive(bench.load, sale.purchase_url, RATE, BUYERS, follow_every=50)]
    require(set(statuses) == {202, 409}, f"{name} answered {set(statuses)}")
    accepted = statuses.count(202)
    sale.await_ledger(accepted)
    wait_until(lambda: sale.counted("held") == 0, "the orders to expire")
    sale.check(accepted)
    sale.archive()
    return accepted


def soak(bench: Bench) -> Iterator[Table]:
    Sale(bench.stack, "rehearsal", 1).sell_out()
    pids, numbers = bench.stack.pids(*WATCHED), itertools.count()
    began, orders, lines = time.monotonic(), 0, []
    for minute in range(SHOWN_EVERY, MINUTES + 1, SHOWN_EVERY):
        samples = []
        while time.monotonic() - began < 60 * minute:
            orders += live_through(bench, f"sale-{next(numbers)}")
            samples.append([memory_mib(pid) for pid in pids.values()])
        sizes = [f"{median(column):.1f}" for column in zip(*samples, strict=True)]
        lines.append([f"{minute - SHOWN_EVERY} to {minute}", f"{orders:,}", *sizes])
    yield Table("Soak, in MiB", ["Minutes", "Orders so far", *(PROCESSES[name] for name in WATCHED)], lines)
