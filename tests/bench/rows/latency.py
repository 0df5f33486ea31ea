"""How long buyers wait, when they come at their own pace."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median, quantiles

from ..arrivals import Arrival, arrive
from ..bench import Bench
from ..checks import require, wait_until
from ..client import buy, call
from ..results import Table
from ..sale import Sale
from ..stalls import STALLS, watching_stalls
from ..wrk import Load
from .purchases import RECIPE, WARM_UPS, commit_round, sale_numbers

SECONDS, FOLLOW_EVERY = 5, 100
LONE_RATE, LONE_COUNT = 9, 30  # So slow that each finds the gateway's lease run out.
VIP_BACKLOG = 50_000

Waits = list[int]  # Of one round, in microseconds.


def line(name: str, rounds: list[Waits]) -> list[str]:
    cuts = [quantiles(waits, n=100, method="inclusive") for waits in rounds]
    figures = [median(cut[49] for cut in cuts), median(cut[98] for cut in cuts), max(map(max, rounds))]
    return [name, *(f"{figure / 1000:.1f}" for figure in figures)]


@dataclass
class Rounds:
    """Of buyers who come at one rate."""

    bench: Bench
    rate: float
    count: int
    follow_every: int
    stalls: list[tuple[float, str, list[float]]] = field(default_factory=list)  # After the worst wait in ms.

    def _arrive(self, side: str, url: str, follow_every: int) -> list[Arrival]:
        with watching_stalls(self.bench.stack) as longest:
            arrivals = arrive(self.bench.load, url, self.rate, self.count, follow_every)
        require(all(each.status == 202 for each in arrivals), f"{side} refused some purchases")
        self.stalls.append((max(each.answered_us for each in arrivals) / 1000, side, longest))
        return arrivals

    def _seckill_waits(self) -> tuple[Waits, Waits]:
        sale = Sale(self.bench.stack, f"sale-{next(sale_numbers)}", self.count)
        arrivals = self._arrive("Seckill", sale.purchase_url, self.follow_every)
        written = [each.written_us for each in arrivals[:: self.follow_every]]
        require(all(written), "some long polls did not end in `pending_payment`")
        sale.check(self.count)
        return [each.answered_us for each in arrivals], written

    def _recipe_waits(self) -> Waits:
        self.bench.nginx.open_sale(self.count)
        return [each.answered_us for each in self._arrive(RECIPE, self.bench.nginx.recipe_url, 0)]

    def lines(self, name: str) -> list[list[str]]:
        rounds = [(*self._seckill_waits(), self._recipe_waits()) for _ in range(self.bench.rounds)]
        ends = ("to 202", "to `pending_payment`", f"{RECIPE}, to 202")
        return [line(f"{name}, {end}", list(waits)) for end, *waits in zip(ends, *rounds, strict=True)]


def vip_waits(bench: Bench, crowd: Load) -> Waits:
    """VIPs buy one after another, for as long as enough of the crowd's requests wait."""
    stack = bench.stack
    sale = Sale(stack, f"sale-{next(sale_numbers)}", crowd.buyers + 1000, vip={})
    tokens = iter(stack.tokens((f"vip-{number}" for number in range(1000)), "--vip").split())
    stack.stop_worker()
    require(crowd.run_once_each(sale.purchase_url) == crowd.buyers, "some of the crowd were refused")
    stack.start_worker()
    wait_until(lambda: sale.counted("orders") > 0, "the worker")
    waits: Waits = []
    while sale.counted("orders") - len(waits) <= crowd.buyers - VIP_BACKLOG:
        token, began = next(tokens), time.monotonic()
        url = f"{sale.purchase_url}/{buy(sale.purchase_url, token).json()['id']}?wait=30"
        require(
            call("GET", url, token).json()["status"] == "pending_payment", "a VIP's order was not written"
        )
        waits.append(int((time.monotonic() - began) * 1e6))
    sale.check(crowd.buyers + len(waits))
    return waits


def latency(bench: Bench) -> Iterator[Table]:
    Sale(bench.stack, "rehearsal", 1).sell_out()
    peaks = [commit_round(bench).rate for _ in range(WARM_UPS + 3)][WARM_UPS:]
    rate = round(median(peaks) / 2, -2)
    crowd = Load.prepare(bench.stack, bench.load.seconds, 4 * VIP_BACKLOG, "crowd")
    busy = Rounds(bench, rate, min(int(rate * SECONDS), bench.load.buyers), FOLLOW_EVERY)
    lines = [
        *busy.lines(f"{rate:,.0f} a second"),
        *Rounds(bench, LONE_RATE, LONE_COUNT, 1).lines("Alone"),
        line(
            f"A VIP behind {VIP_BACKLOG:,} or more, to `pending_payment`",
            [[wait for _ in range(3) for wait in vip_waits(bench, crowd)]],
        ),
    ]
    yield Table("Latency, at half the peak of committed orders", ["", "p50 ms", "p99 ms", "Worst ms"], lines)
    yield Table(
        "The longest stalls in each round at that rate, in ms",
        ["", "Worst wait for a 202", *STALLS],
        [[side, *(f"{ms:.0f}" for ms in (worst, *longest))] for worst, side, longest in sorted(busy.stalls)],
    )
