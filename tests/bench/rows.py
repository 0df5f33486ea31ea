"""The rows of the benchmark. Each runs Seckill and a baseline in turn, so that both meet the same noise."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from .checks import check_all_accepted, check_all_sold_out
from .client import buy
from .measure import Round, measure
from .nginx import Nginx
from .sale import Sale
from .stack import Stack
from .wrk import Load

SOLD_OUT_STOCK = 1000
SETTLE_SECONDS = 0.5  # For requests in flight when wrk stopped, and the gateway's lease on the sale.


@dataclass(frozen=True)
class Bench:
    stack: Stack
    nginx: Nginx
    load: Load
    rounds: int

    def measure_seckill(self, url: str) -> Round:
        pids = {"server": self.stack.pid("gateway-1")} | {
            name: self.stack.pid(name) for name in ("redis", "kafka")
        }
        return measure(self.load, url, pids, self.stack.redis)

    def measure_nginx(self, url: str) -> Round:
        return measure(
            self.load, url, {"server": self.nginx.pid, "redis": self.nginx.redis.pid}, self.nginx.redis
        )


@dataclass
class Comparison:
    title: str
    baseline_name: str
    compared_cpu: tuple[str, ...]  # The processes that the CPU ratio counts.
    seckill: list[Round] = field(default_factory=list)
    baseline: list[Round] = field(default_factory=list)

    def take_turns(
        self, seckill: Callable[[], Round], baseline: Callable[[], Round], warm_ups: int, rounds: int
    ) -> None:
        for number in range(1 - warm_ups, rounds + 1):
            ours, theirs = seckill(), baseline()
            label = f"round {number}" if number > 0 else "warm-up"
            print(f"{self.title}, {label}: {ours.rate:,.0f}/s against {theirs.rate:,.0f}/s", file=sys.stderr)
            if number > 0:
                self.seckill.append(ours)
                self.baseline.append(theirs)


def refuse_round(bench: Bench, run: Callable[[str], Round], url: str) -> Round:
    result = run(url)
    check_all_sold_out(result.totals, buy(url, bench.load.first_token()))
    return result


def sold_out(bench: Bench) -> Comparison:
    sale = Sale(bench.stack, "sold-out", SOLD_OUT_STOCK)
    sale.sell_out()
    comparison = Comparison("Sold-out answer", "nginx, fixed reply", compared_cpu=("server",))
    with bench.stack.worker_stopped():  # Its polling would count among Redis's commands.
        comparison.take_turns(
            lambda: refuse_round(bench, bench.measure_seckill, sale.purchase_url),
            lambda: refuse_round(bench, bench.measure_nginx, bench.nginx.fixed_reply_url),
            warm_ups=1,
            rounds=bench.rounds,
        )
    return comparison


def accept_round(bench: Bench, sale: Sale, taken: dict[Sale, int]) -> Round:
    result = bench.measure_seckill(sale.purchase_url)
    time.sleep(SETTLE_SECONDS)
    taken[sale] = sale.units_taken()
    check_all_accepted(result.totals, bench.load, taken[sale])
    return result


def recipe_round(bench: Bench) -> Round:
    bench.nginx.open_sale(bench.load.buyers)
    result = bench.measure_nginx(bench.nginx.recipe_url)
    check_all_accepted(result.totals, bench.load, bench.nginx.units_taken())
    return result


def accepted(bench: Bench, scopes: tuple[str, ...]) -> Comparison:
    """A new sale for each round makes the same buyers new again."""
    warm_ups = 5  # Kafka's JVM is still compiling during these.
    name = "-".join(scopes)
    Sale(bench.stack, f"{name}-rehearsal", 1).sell_out()
    sales = iter(
        [Sale(bench.stack, f"{name}-{n}", bench.load.buyers, scopes) for n in range(warm_ups + bench.rounds)]
    )
    taken: dict[Sale, int] = {}
    comparison = Comparison(
        f"Accepted purchase, workers stopped, a bucket for the {' and each '.join(scopes)}",
        "nginx + Lua",
        compared_cpu=("server", "redis"),
    )
    with bench.stack.worker_stopped():
        comparison.take_turns(
            lambda: accept_round(bench, next(sales), taken),
            lambda: recipe_round(bench),
            warm_ups,
            bench.rounds,
        )

    print(f"Checking that each of {sum(taken.values()):,} purchases becomes one order", file=sys.stderr)
    for sale, count in taken.items():
        sale.check_ledger(count)
    return comparison


ROWS: dict[str, Callable[[Bench], Comparison]] = {
    "sold-out": sold_out,
    "accepted": partial(accepted, scopes=("sale",)),  # The recipe has this one bucket.
    "accepted-two-buckets": partial(accepted, scopes=("sale", "buyer")),
}
