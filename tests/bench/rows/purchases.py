"""A crowd at the gateway, against the same crowd at nginx."""

import itertools
import time
from collections.abc import Callable, Iterator

from ..bench import Bench
from ..checks import check_all_accepted, check_all_sold_out, check_answered
from ..client import buy
from ..meter import Meter
from ..results import PROCESSES, Comparison, Measure, Round
from ..sale import Sale

RECIPE = "nginx + Lua"
WARM_UPS = 3  # Kafka's JVM is still compiling during these.
SETTLE_SECONDS = 0.5  # For requests in flight when wrk stopped, and the gateway's lease on the sale.

sale_numbers = itertools.count(1)


def refuse(bench: Bench, press: Callable[[str], Round], url: str) -> Round:
    result = press(url)
    check_all_sold_out(result.totals, buy(url, bench.load.first_token()))
    return result


def sold_out(bench: Bench) -> Iterator[Comparison]:
    sale = Sale(bench.stack, "sold-out", 1000)
    sale.sell_out()
    comparison = Comparison("Sold-out answer", "nginx, fixed reply", [Measure(("server",), is_charted=True)])
    bench.stack.stop_worker()  # Its polling would count among Redis's commands.
    comparison.take_turns(
        lambda: refuse(bench, bench.press_seckill, sale.purchase_url),
        lambda: refuse(bench, bench.press_nginx, bench.nginx.fixed_reply_url),
        warm_ups=1,
        rounds=3 * bench.rounds,  # They are cheap, and the two sides are close.
    )
    bench.stack.start_worker()
    sale.check(sale.stock)
    yield comparison


def count_accepted(bench: Bench, sale: Sale, result: Round) -> int:
    time.sleep(SETTLE_SECONDS)
    count = sale.units_taken() + sale.waiting()
    check_all_accepted(result.totals, bench.load, count)
    return count


def accepted(bench: Bench, has_buyer_buckets: bool = False) -> Iterator[Comparison]:
    """A new sale for each round makes the same buyers new again."""
    counted = ("server", "redis")
    if has_buyer_buckets:
        scopes = ("sale", "buyer")
        comparison = Comparison(
            "With a bucket for each buyer", RECIPE, [Measure(), Measure(processes=counted)]
        )
    else:
        scopes = ("sale",)  # As the recipe has.
        comparison = Comparison(
            "Accepted purchase", RECIPE, [Measure(is_charted=True), Measure(counted, is_charted=True)]
        )
    Sale(bench.stack, "rehearsal", 1).sell_out()
    sales = [
        Sale(bench.stack, f"sale-{n}", bench.load.buyers, scopes) for n in range(WARM_UPS + bench.rounds)
    ]
    counts: list[int] = []

    def accept() -> Round:
        sale = sales[len(counts)]
        result = bench.press_seckill(sale.purchase_url)
        counts.append(count_accepted(bench, sale, result))
        return result

    bench.stack.stop_worker()
    comparison.take_turns(accept, bench.recipe_round, WARM_UPS, bench.rounds)
    bench.stack.start_worker()
    for sale, count in zip(sales, counts, strict=True):
        sale.check(count)
    yield comparison


def commit_to(bench: Bench, sale: Sale, *options: str) -> Round:
    """The clock runs on after wrk, until the ledger, Redis and seckill_events have every order."""
    meter = Meter(bench.stack.pids(*PROCESSES), bench.stack.redis)
    totals = bench.load.run(sale.purchase_url, *options)
    ended = time.monotonic()
    check_answered(totals)
    sale.await_ledger(totals.replies)
    result = meter.read(totals.replies, totals.duration_us / 1e6 + time.monotonic() - ended, totals)
    sale.check(count_accepted(bench, sale, result))
    return result


def commit_round(bench: Bench, shards: int = 1) -> Round:
    sale = Sale(bench.stack, f"sale-{next(sale_numbers)}", shards * bench.load.buyers, shards=shards)
    return commit_to(bench, sale)


def committed(bench: Bench) -> Iterator[Comparison]:
    Sale(bench.stack, "rehearsal", 1).sell_out()
    comparison = Comparison("Committed order", RECIPE, [Measure(is_charted=True)])
    comparison.take_turns(lambda: commit_round(bench), bench.recipe_round, WARM_UPS, bench.rounds)
    yield comparison
