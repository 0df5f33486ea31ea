"""How long a large draw takes and what it needs, beside one with a tenth of the entries.

Then, with the losers still waiting, how soon an expired hold's unit reaches the next of them.
"""

import hashlib
import hmac
import math
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import quantiles
from typing import Any, NamedTuple

from ..bench import Bench
from ..checks import InvalidRun, require, wait_until
from ..client import call
from ..meter import peak_mib, reset_peak
from ..results import Table
from ..sale import Sale, as_draw, await_outbox
from ..stack import Stack
from ..wrk import Load

FEWEST_ENTRIES = 1000
ENTRIES_A_UNIT = 100  # In the large draw. The small one has as many units.
TIME_MARGIN, SPARE_SECONDS = 2, 3  # The machine's rates vary twofold, and a close cannot be moved.
WATCH_SECONDS = 0.05
BEACON_VALUE = "2f9c0a7e"
SAMPLE = 200
EXPIRING, SPACING_SECONDS = 300, 0.05


class Entry(NamedTuple):
    id: str
    buyer: str


@dataclass(frozen=True)
class Figures:
    entries: int
    entry_rate: float  # A second, through to the ledger.
    closed_seconds: float
    held_seconds: float
    placed_seconds: float
    entering_mib: float
    drawing_mib: float
    redis_bytes: float


def enter(sale: Sale, load: Load) -> float:
    """Returns the rate, until the ledger, Redis and seckill_events have every entry."""
    began = time.monotonic()
    require(load.run_once_each(sale.purchase_url) == load.buyers, f"{sale.name} refused some entries")
    sale.await_ledger(load.buyers)
    return load.buyers / (time.monotonic() - began)


def rehearse(bench: Bench, entries: int) -> float:
    """Returns the rate of entries. This draw never closes."""
    Sale(bench.stack, "rehearsal", 1).sell_out()
    sale = Sale(bench.stack, "draw-rehearsal", 1, **as_draw(time.time() + 86_400))
    return enter(sale, Load.of_uuids(bench.stack, bench.load.seconds, entries))


def is_in_redis(stack: Stack) -> bool:
    return stack.postgres.run("SELECT EXISTS (SELECT FROM outbox WHERE sink = redis_sink(''))") == "f"


def hold_draw(bench: Bench, entries: int, units: int, expected_rate: float) -> tuple[Sale, Figures]:
    """It is watched through the public sale, one row of `items` and the outbox's index."""
    stack, worker = bench.stack, bench.stack.pid("worker")
    load = Load.of_uuids(stack, bench.load.seconds, entries)
    redis_before = stack.redis.info("used_memory")
    closes_at = time.time() + TIME_MARGIN * entries / expected_rate + SPARE_SECONDS
    sale = Sale(stack, f"draw-{entries}", units, **as_draw(closes_at, "A value that the benchmark sends"))
    reset_peak(worker)
    entry_rate = enter(sale, load)
    entering_mib = peak_mib(worker)

    time.sleep(max(0, closes_at - time.time()))
    reset_peak(worker)
    wait_until(lambda: sale.public()["draw"]["state"] == "closed", "the close", WATCH_SECONDS)
    closed_seconds = time.time() - closes_at
    require(
        sale.public()["draw"]["entries"] == entries,
        f"entries came at {entry_rate:,.0f} a second, not {expected_rate:,.0f}, so some missed the close",
    )

    began = time.monotonic()
    sale.send_beacon_value(BEACON_VALUE)
    wait_until(lambda: sale.waiting() == entries - units, "the holds", WATCH_SECONDS)
    held_seconds = time.monotonic() - began
    wait_until(lambda: sale.is_ranked(entries) and is_in_redis(stack), "the places", WATCH_SECONDS)
    placed_seconds = time.monotonic() - began

    redis_bytes = (stack.redis.info("used_memory") - redis_before) / entries
    seconds = closed_seconds, held_seconds, placed_seconds
    figures = Figures(entries, entry_rate, *seconds, entering_mib, peak_mib(worker), redis_bytes)
    print(figures, file=sys.stderr)
    return sale, figures


def recompute(sale: Sale) -> list[str]:
    """The tickets by rank, from what is published. All have the same tier, and no buyer has two entries."""
    published, entry_list = sale.public()["draw"], sale.draw_list()
    secret, entries_hash = published["secret"], hashlib.sha256(entry_list).hexdigest()
    require(hashlib.sha256(secret.encode()).hexdigest() == published["commitment"], "the secret is another")
    require(entries_hash == published["entries_hash"], "the list does not give entries_hash")
    seed = hashlib.sha256(f"{sale.name}\n{entries_hash}\n{secret}\n{BEACON_VALUE}\n".encode()).digest()
    tickets = (line.split()[1] for line in entry_list.decode().splitlines())
    return sorted(tickets, key=lambda ticket: hmac.digest(seed, ticket.encode(), "sha256"))


def read_order(sale: Sale, entry: Entry, token: str, query: str = "") -> Any:
    """As its buyer sees it, which is from Redis."""
    reply = call("GET", f"{sale.purchase_url}/{entry.id}{query}", token)
    require(reply.status == 200, f"an order could not be read: {reply}")
    return reply.json()


def tokens_of(stack: Stack, entries: list[Entry]) -> list[str]:
    return stack.tokens(entry.buyer for entry in entries).split()


def check_ranking(stack: Stack, sale: Sale, entries: int) -> list[Entry]:
    """Compares every order in the ledger, and a sample in Redis. Returns the entries by place."""
    places = {ticket: place for place, ticket in enumerate(recompute(sale), 1)}
    by_place: dict[int, Entry] = {}

    def check(order: Any, place: int) -> None:
        status = "pending_payment" if place <= sale.stock else "waiting"
        if (str(order["place"]), order["status"]) != (str(place), status):
            raise InvalidRun(f"this order should be {status} with the place {place}: {order}")

    for order in sale.orders():
        place = places.get(order["ticket"], 0)
        check(order, place)
        by_place[place] = Entry(order["id"], order["buyer"])
    require(len(by_place) == len(places) == entries, "the list and the orders differ in number")

    sample = [1, sale.stock, entries, *random.choices(range(1, entries + 1), k=SAMPLE)]
    for place, token in zip(sample, tokens_of(stack, [by_place[place] for place in sample]), strict=True):
        check(read_order(sale, by_place[place], token), place)
    return [by_place[place] for place in range(1, entries + 1)]


def await_holds(stack: Stack, sale: Sale, entries: list[Entry]) -> Iterator[tuple[float, Any]]:
    """The buyers long-poll in turn. Yields when each one saw the hold, and the order."""
    for entry, token in zip(entries, tokens_of(stack, entries), strict=True):
        order = read_order(sale, entry, token, "?wait=30&after_version=2")  # The version that had the place.
        require(order["status"] == "pending_payment", f"this order should have its turn: {order}")
        yield time.time(), order


def pass_on(stack: Stack, sale: Sale, line: list[Entry]) -> Table:
    """The winners' holds would all fall due together, so this makes short holds at different moments.

    The shop cancels winners one by one, and each unit goes to a waiting order with little time to pay. The
    orders behind those get an hour again, so the nth hold to fall due serves the nth of them.
    """
    count = min(EXPIRING, sale.stock)
    unpaid, behind = line[sale.stock :][:count], line[sale.stock + count :][:count]
    waiting = sale.waiting()
    sale.change(payment_seconds=math.ceil(count * SPACING_SECONDS) + SPARE_SECONDS)
    began = time.monotonic()
    for number, winner in enumerate(line[:count]):
        time.sleep(max(0, began + number * SPACING_SECONDS - time.monotonic()))
        sale.cancel(winner.id)
    orders = [order for _, order in await_holds(stack, sale, unpaid)]
    due = sorted(datetime.fromisoformat(order["pay_by"]).timestamp() for order in orders)
    sale.change(payment_seconds=3600)
    require(time.time() < due[0], "a hold fell due before the next orders were watched")

    served = [moment for moment, _ in await_holds(stack, sale, behind)]
    waits = [after - before for before, after in zip(due, served, strict=True)]
    require(min(waits) > 0, "an order had its turn before a hold fell due")
    cuts = quantiles(waits, n=100, method="inclusive")
    name = f"{count} holds, due at {len(set(due))} moments, with {waiting:,} waiting"
    return Table(
        "From a hold's `pay_by` until the next buyer sees the unit",
        ["", "p50 ms", "p99 ms", "Worst ms"],
        [[name, *(f"{wait * 1000:.0f}" for wait in (cuts[49], cuts[98], max(waits)))]],
    )


def side_by_side(small: Figures, large: Figures, units: int) -> Table:
    lines = []
    for name, field, form in [
        ("Entries a second, to the ledger", "entry_rate", ",.0f"),
        ("Seconds from `closes_at` to `closed`", "closed_seconds", ".1f"),
        ("Seconds from the draw to all holds", "held_seconds", ".1f"),
        ("Seconds from the draw to all places", "placed_seconds", ".1f"),
        ("The worker's peak MiB, before the close", "entering_mib", ".0f"),
        ("The worker's peak MiB, after the close", "drawing_mib", ".0f"),
        ("Redis's bytes for each entry", "redis_bytes", ".0f"),
    ]:
        before, after = getattr(small, field), getattr(large, field)
        lines.append([name, format(before, form), format(after, form), f"{after / before:.1f}×"])
    work = [each.entries * math.log(each.entries) for each in (small, large)]
    lines.append(["n log n", "", "", f"{work[1] / work[0]:.1f}×"])
    headings = ["", f"{small.entries:,} entries", f"{large.entries:,} entries", "Growth"]
    return Table(f"A draw for {units:,} units", headings, lines)


def draw(bench: Bench) -> Iterator[Table]:
    """Each close is set by the rate at which the draw before it took its entries."""
    stack, entries, units = bench.stack, bench.entries, bench.entries // ENTRIES_A_UNIT
    sale, small = hold_draw(bench, entries // 10, units, rehearse(bench, entries // 20))
    check_ranking(stack, sale, small.entries)
    sale.check(small.entries)

    sale, large = hold_draw(bench, entries, units, small.entry_rate)
    line = check_ranking(stack, sale, entries)
    yield side_by_side(small, large, units)
    await_outbox(stack)
    yield pass_on(stack, sale, line)
    sale.check(entries)
