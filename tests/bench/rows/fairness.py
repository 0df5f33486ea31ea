"""What scripts get that are much faster than people: at the opening, and of the units that come back.

A person tries once in each period, at a random moment. A script does the same in periods that are a
hundredth as long. No rate limit or `max_abandoned` holds the scripts back, so only the line is measured.
"""

import asyncio
import itertools
import math
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from statistics import mean

from ..bench import Bench
from ..checks import require, wait_until
from ..crowd import Gateway, connected
from ..results import Table
from ..sale import Sale, as_draw, await_outbox
from ..stack import Stack

SCRIPTS, PEOPLE, SPEED, UNITS = 50, 1000, 100, 100
REQUEST_RATE = 4000  # A second, over all the sales that open together. Python keeps up with that.
CREATION_SECONDS, SPARE_SECONDS = 0.3, 5  # Allowed for making each sale and its tokens, and for late answers.
CONFIDENCE = 0.99

RETURNING_UNITS = 20  # Fewer than the scripts, who may hold only one each.
PAYMENT_SECONDS, RETURNING_SECONDS, RETRY_SECONDS = 1, 10, 2


@dataclass(frozen=True)
class Crowd:
    """Each sale has buyers of its own, because a buyer's quota of requests is for all sales together."""

    sale: Sale
    scripts: list[str]  # Their tokens.
    people: list[str]
    tries: Counter[str] = field(default_factory=Counter)  # By token.


def crowd_for(stack: Stack, sale: Sale) -> Crowd:
    scripts = stack.tokens(f"script-{sale.name}-{number}" for number in range(SCRIPTS))
    people = stack.tokens(f"person-{sale.name}-{number}" for number in range(PEOPLE))
    return Crowd(sale, scripts.split(), people.split())


async def paced(began: float, period: float, seconds: float) -> AsyncIterator[None]:
    """After a slow answer, a buyer skips the periods that it has missed."""
    moment = began + random.random() * period
    while moment < began + seconds:
        await asyncio.sleep(moment - time.monotonic())
        yield
        moment += period * (1 + max(0, time.monotonic() - moment) // period)


async def hammer(gateway: Gateway, crowd: Crowd, token: str, wait: bool, pace: AsyncIterator[None]) -> None:
    async for _ in pace:
        crowd.tries[token] += 1
        await gateway.buy(crowd.sale.path, token, wait)


async def reenter(gateway: Gateway, crowd: Crowd, token: str, pace: AsyncIterator[None]) -> None:
    """Asks to wait, and gives up each place to ask again."""
    async for _ in pace:
        crowd.tries[token] += 1
        reply = await gateway.buy(crowd.sale.path, token, wait=True)
        if reply.status == 202 and (order := reply.json())["status"] == "waiting":
            await gateway.post(f"{crowd.sale.path}/{order['id']}/cancel", token)


def line(name: str, crowds: list[Crowd], expected: str = "") -> list[str]:
    """An order has a `pay_by` if it has ever held a unit. A buyer's name begins with its kind."""
    orders = (order for crowd in crowds for order in crowd.sale.orders())
    holds = Counter(order["buyer"].partition("-")[0] for order in orders if order["pay_by"])
    units, taken = holds["script"] + holds["person"], holds["script"]
    require(units > 0, f"nobody got a unit in: {name}")
    by_script = mean(crowd.tries[token] for crowd in crowds for token in crowd.scripts)
    by_person = mean(crowd.tries[token] for crowd in crowds for token in crowd.people)
    return [
        name,
        f"{by_script / by_person:.0f}×",
        f"{units:,}",
        f"{taken:,}",
        f"{taken / units:.1%}",
        expected,
    ]


def chance_range(draws: int) -> str:
    """From the exact distribution of the scripts' wins, which is hypergeometric in each fair draw."""
    in_one = [
        math.comb(SCRIPTS, won) * math.comb(PEOPLE, UNITS - won) / math.comb(SCRIPTS + PEOPLE, UNITS)
        for won in range(SCRIPTS + 1)
    ]
    in_all = [1.0]
    for _ in range(draws):
        sums = [0.0] * (len(in_all) + SCRIPTS)
        for (before, first), (won, second) in itertools.product(enumerate(in_all), enumerate(in_one)):
            sums[before + won] += first * second
        in_all = sums
    at_most, tail = list(itertools.accumulate(in_all)), (1 - CONFIDENCE) / 2
    low, high = (sum(chance < edge for chance in at_most) / (draws * UNITS) for edge in (tail, 1 - tail))
    return f"{SCRIPTS / (SCRIPTS + PEOPLE):.1%} ({low:.1%} to {high:.1%})"


async def rush(url: str, crowds: list[Crowd], seconds: float) -> None:
    """It lasts one period, so each person tries once."""
    async with connected(url) as gateway:
        began = time.monotonic() + 0.5  # By then every buyer's task has started.
        await asyncio.gather(
            *(
                hammer(gateway, crowd, token, True, paced(began, period, seconds))
                for crowd in crowds
                for tokens, period in ((crowd.scripts, seconds / SPEED), (crowd.people, seconds))
                for token in tokens
            )
        )


def openings(bench: Bench) -> list[list[str]]:
    """The draws and the first-come sale all run side by side."""
    stack, sale_count = bench.stack, bench.draws + 1
    seconds = sale_count * (SCRIPTS * SPEED + PEOPLE) / REQUEST_RATE
    first_come = Sale(stack, "first-come", UNITS, max_waiting=0)
    terms = as_draw(time.time() + sale_count * CREATION_SECONDS + seconds + SPARE_SECONDS)
    draws = [Sale(stack, f"draw-{number}", UNITS, **terms) for number in range(bench.draws)]
    crowds = [crowd_for(stack, sale) for sale in [first_come, *draws]]
    asyncio.run(rush(stack.gateway_urls[0], crowds, seconds))

    first_come.check(UNITS)
    for sale in draws:
        wait_until(lambda sale=sale: sale.public()["draw"]["state"] == "drawn", f"the draw of {sale.name}")
        require(sale.public()["draw"]["entries"] == SCRIPTS + PEOPLE, f"some came too late for {sale.name}")
        wait_until(lambda sale=sale: sale.is_ranked(SCRIPTS + PEOPLE), f"the places in {sale.name}")
        sale.check(SCRIPTS + PEOPLE)
    return [
        line(f"{bench.draws} draws", crowds[1:], chance_range(bench.draws)),
        line("First come, first served", crowds[:1]),
    ]


async def scramble(url: str, crowd: Crowd, holders: list[str]) -> None:
    """The holders take the stock, and the people then ask to wait. Only after that do the scripts come."""
    sale = crowd.sale
    async with connected(url) as gateway:
        for tokens in (holders, crowd.people):
            await asyncio.gather(*(gateway.buy(sale.path, token, wait=True) for token in tokens))
        began = time.monotonic()

        def pace(speed: int) -> AsyncIterator[None]:
            return paced(began, RETRY_SECONDS / speed, RETURNING_SECONDS)

        await asyncio.gather(
            *(hammer(gateway, crowd, token, True, pace(1)) for token in crowd.people),
            *(hammer(gateway, crowd, token, False, pace(SPEED)) for token in crowd.scripts[0::2]),
            *(reenter(gateway, crowd, token, pace(SPEED)) for token in crowd.scripts[1::2]),
        )


def returned_units(stack: Stack, name: str, max_waiting: int) -> Crowd:
    """Nobody pays, so the same units come back again and again. The people outnumber all those returns."""
    terms = {"payment_seconds": PAYMENT_SECONDS, "max_waiting": max_waiting, "max_abandoned": None}
    sale = Sale(stack, name, RETURNING_UNITS, **terms)
    holders = stack.tokens(f"holder-{number}" for number in range(RETURNING_UNITS)).split()
    crowd = crowd_for(stack, sale)
    asyncio.run(scramble(stack.gateway_urls[0], crowd, holders))
    sale.pause()
    require(max_waiting == 0 or sale.waiting() > SCRIPTS, "the line ran out of people")
    wait_until(lambda: sale.counted("held") == 0, "the last holds to expire")
    await_outbox(stack)
    sale.check_audit()
    return crowd


def fairness(bench: Bench) -> Iterator[Table]:
    Sale(bench.stack, "rehearsal", 1).sell_out()
    lines = [
        *openings(bench),
        line("Returned units, with a waiting list", [returned_units(bench.stack, "line", 100_000)]),
        line("Returned units, with no line", [returned_units(bench.stack, "no-line", 0)]),
    ]
    yield Table(
        f"{SCRIPTS} scripts that are {SPEED} times as fast as {PEOPLE:,} people",
        [
            "",
            "Their speed",
            "Units",
            "To scripts",
            "Their share",
            f"By chance ({CONFIDENCE:.0%} of runs)",
        ],
        lines,
    )
