"""What an order costs the whole stack in a large shop, against a small one and against one hot sale."""

import itertools
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..bench import Bench
from ..checks import check_answered, require, wait_until
from ..meter import Meter
from ..results import PROCESSES, Comparison, Measure, Round
from ..sale import Sale, await_outbox
from ..stack import Stack, running_stack
from ..wrk import Load
from .forms import rehearsed
from .purchases import WARM_UPS, commit_round

ORDERS, ITEMS, SALES = 2_000_000, 1000, 1000
STOCK = 10**7
ROUND_SECONDS = 2  # The small shop must stay small.


class Shop:
    """Nine purchases in ten are for its main sale, evenly over the items. The rest go to its other sales."""

    def __init__(self, stack: Stack, scale: float, orders: int) -> None:
        self._stack = stack
        self._crowds = itertools.count()
        self._main = Sale(stack, "main", STOCK, item_count=int(ITEMS * scale))
        with ThreadPoolExecutor(4) as pool:
            self._others = list(
                pool.map(lambda n: Sale(stack, f"sale-{n}", STOCK), range(1, int(SALES * scale)))
            )
        self._fill(orders)

    def _fill(self, orders: int) -> None:
        while (missing := orders - self._count_orders()) > 0:
            load = Load.prepare(
                self._stack, 1 + min(missing // 100_000, 5), name=f"early-{next(self._crowds)}"
            )
            self._sell(load, self._main.skus)

    def _count_orders(self) -> int:
        return int(self._stack.postgres.run("SELECT sum(orders) FROM items"))

    def _sell(self, load: Load, targets: list[str]) -> Round:
        target_file = self._stack.directory / "targets"
        target_file.write_text("\n".join(random.Random(1).sample(targets, len(targets))))
        before = self._count_orders()
        meter = Meter(self._stack.pids(*PROCESSES), self._stack.redis)
        totals = load.run(self._main.purchase_url, f"targets={target_file}")
        ended = time.monotonic()
        check_answered(totals)
        require(totals.refusals == 0 and totals.sent <= load.buyers, "some purchases were not accepted")
        wait_until(lambda: self._count_orders() >= before + totals.replies, "the orders")
        await_outbox(self._stack)
        load.token_file.unlink()
        return meter.read(totals.replies, totals.duration_us / 1e6 + time.monotonic() - ended, totals)

    def round(self) -> Round:
        load = Load.prepare(self._stack, ROUND_SECONDS, name=f"crowd-{next(self._crowds)}")
        return self._sell(
            load, 9 * self._main.skus + [f"{sale.skus[0]} {sale.path}" for sale in self._others]
        )

    def check(self) -> None:
        for sale in [self._main, *self._others]:
            sale.check(sale.units_taken())


def growth(bench: Bench) -> Iterator[Comparison]:
    comparison = Comparison("Ten times the size", "a tenth of it", [Measure(processes=tuple(PROCESSES))])
    with running_stack(bench.directory / "small") as stack:
        large, small = Shop(bench.stack, 1, ORDERS), Shop(stack, 0.1, ORDERS // 10)
        comparison.take_turns(large.round, small.round, warm_ups=1, rounds=bench.rounds)
        large.check()
        small.check()
    yield comparison


def many_sales(bench: Bench) -> Iterator[Comparison]:
    """The hot sale has a stack of its own, so that it pays nothing for the others."""
    comparison = Comparison(
        f"Among {SALES:,} open sales", "one hot sale", [Measure(processes=tuple(PROCESSES))]
    )
    with running_stack(bench.directory / "hot") as stack:
        shop, hot = Shop(bench.stack, 1, orders=0), rehearsed(bench, stack)
        hot = replace(hot, load=replace(hot.load, seconds=ROUND_SECONDS))
        for _ in range(WARM_UPS):
            commit_round(hot)
        comparison.take_turns(shop.round, lambda: commit_round(hot), WARM_UPS, bench.rounds)
        shop.check()
    yield comparison
