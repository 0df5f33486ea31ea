"""What an order of three lines under a quota costs, against one of a single line in a plain sale."""

import time
from collections.abc import Iterator

from ..bench import Bench
from ..checks import check_all_accepted, check_answered, require
from ..meter import Meter
from ..results import PROCESSES, Comparison, Measure, Round
from ..sale import Sale
from .forms import rehearsed
from .purchases import SETTLE_SECONDS, commit_round, sale_numbers

LINES = 3


def commit_carts(bench: Bench) -> Round:
    """As in the row `committed`. Each item has a stock of its own too."""
    skus = [f"sku-{number}" for number in range(LINES)]
    quota = {"id": "hall", "stock": LINES * bench.load.buyers, "skus": skus}
    terms = {"quotas": [quota], "max_lines": LINES, "per_buyer_limit": LINES}
    sale = Sale(bench.stack, f"carts-{next(sale_numbers)}", bench.load.buyers, ("sale",), LINES, **terms)
    targets = bench.directory / "cart"
    targets.write_text(",".join(skus))

    meter = Meter(bench.stack.pids(*PROCESSES), bench.stack.redis)
    totals = bench.load.run(sale.purchase_url, f"targets={targets}")
    ended = time.monotonic()
    check_answered(totals)
    sale.await_ledger(totals.replies, LINES)
    result = meter.read(totals.replies, totals.duration_us / 1e6 + time.monotonic() - ended, totals)

    time.sleep(SETTLE_SECONDS)
    count, odd_units = divmod(sale.units_taken(), LINES)
    require(odd_units == 0, f"{sale.name} has sold a part of a cart")
    check_all_accepted(totals, bench.load, count)
    sale.check(count, LINES)
    return result


def carts(bench: Bench) -> Iterator[Comparison]:
    bench = rehearsed(bench, bench.stack)
    measures = [Measure(tuple(PROCESSES)), Measure()]
    comparison = Comparison("Three lines under a quota, committed", "one line, committed", measures)
    comparison.take_turns(lambda: commit_carts(bench), lambda: commit_round(bench), 2, bench.rounds)
    yield comparison
