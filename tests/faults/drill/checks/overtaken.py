"""Promise 7: no one is overtaken, by a later waiting order, a new purchase or a late payment.

An order that gets units has a *turn*: a span of time in which that was decided. It has overtaken an order
that certainly waited through the whole span, for the same item or another in one of its quotas, if that one
certainly fitted the free units. It did so if its item's stock and each of its quotas had room: for as many
units as the turn itself took of them, or for the stock less all that may have been held in the span.

No time below is a guess at how fast the machine is. A change was made after its `updated_at`, which is when
its transaction began, and before an event or an answer first showed it. Redis decides a purchase at its
`created_at`, and has heard of a change only once a gateway has shown that.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ..evidence import Evidence, Order, group, units_in
from ..forms import GATEWAYS
from ..history import Call, Fault, Look, Stall
from .drawn import line_of, rank_of
from .terms import CLOCK_GRAIN_SECONDS, Bound, Breaches, end_of, lasting, rivals_of, stocks

LATER_ENTRY, PURCHASE, LATE_PAYMENT = "a later waiting order", "a new purchase", "a late payment"

# A payment that took this long may have given up on Redis, and a worker may take this long to reconnect.
REDIS_PATIENCE_SECONDS, RECONNECT_SECONDS = 0.5, 5


class Turn(NamedTuple):
    way: str
    order: Order  # The version that got the units.
    began: float
    ended: float
    payment: Call | None = None  # The late one, if it was reported only once.


class Wait(NamedTuple):
    order: Order  # As the ledger has it in the end.
    acknowledgement: Call | None  # From its answer on, Redis had the order.
    written_by: float
    until: float


class Hold(NamedTuple):
    """Units that may have been taken from `since` until the ledger, or Redis, certainly had them back."""

    order: Order | None  # The version that took them, or None for a purchase that was left in doubt.
    units: Counter[str]
    since: float
    until: float
    until_in_redis: float


@dataclass
class Line:
    """The history of one sale in which orders have waited."""

    evidence: Evidence
    bounds: list[Bound]
    stocks: list[tuple[float, dict[Bound, int]]]  # As each PUT set them, and when the shop was told so.
    ranks: dict[str, tuple]  # What sorts each order that has a ticket, once there is a result.
    placed_by: dict[str, float] = field(default_factory=dict)  # When each entry was first seen with a place.
    turns: list[Turn] = field(default_factory=list)
    waits: defaultdict[str, list[Wait]] = field(default_factory=lambda: defaultdict(list))  # By item.
    holds: defaultdict[str, list[Hold]] = field(default_factory=lambda: defaultdict(list))

    def add_holds(self, holds: Iterator[Hold]) -> None:
        for hold in holds:
            for sku in hold.units:
                self.holds[sku].append(hold)

    def waiting_through(self, turn: Turn) -> list[Wait]:
        """The orders that the turn's order had to give way to, if they fitted."""
        skus = sorted(rivals_of(self.bounds, turn.order.content.units))
        return [
            w for sku in skus for w in self.waits[sku] if turn.ended < w.until and self._is_before(w, turn)
        ]

    def certainly_free(self, turn: Turn, bound: Bound) -> int:
        """The fewest units that can have been free when the turn's order got its own."""
        taken = sum(
            hold.units[sku]
            for sku in bound.skus
            for hold in self.holds[sku]
            if hold.since <= turn.ended
            and turn.began <= (hold.until_in_redis if turn.way == PURCHASE else hold.until)
            and not (hold.order and self._follows(hold.order, turn))
        )
        stock = max((stocks[bound] for told_at, stocks in self.stocks if told_at < turn.began), default=0)
        return max(stock - taken, bound.count(turn.order.content.units))

    def _is_before(self, wait: Wait, turn: Turn) -> bool:
        told = wait.acknowledgement
        if turn.way == LATER_ENTRY:
            return self._is_ahead(wait.order, turn.order)
        if turn.way == PURCHASE:
            return told is not None and told.received < turn.began
        if wait.written_by < turn.began:
            return True
        return bool(told and turn.payment and could_ask_redis(self.evidence, told, turn.payment))

    def _is_ahead(self, order: Order, other: Order) -> bool:
        """Places count within an item. Between items a draw's entries come first, in its ranking, and then
        the others by age. That is certain only if one had its place before the other was made."""
        if order.place is None or other.place is None:
            return False
        if order.content.sku == other.content.sku:
            return order.place < other.place
        if order.ticket and other.ticket:
            return order.id in self.ranks and self.ranks[order.id] < self.ranks.get(other.id, ())
        if order.ticket or other.ticket:
            return bool(order.ticket)
        return self.placed_by.get(order.id, inf) + CLOCK_GRAIN_SECONDS < other.created_at

    def _follows(self, taker: Order, turn: Turn) -> bool:
        """Whether this is the turn's own order, or one that the same transaction served after it."""
        served = turn.order
        if taker.id == served.id:
            return taker.version == served.version
        if turn.way != LATER_ENTRY or taker.updated_at != served.updated_at or taker.bought_by is not None:
            return False
        return taker.holds_units and self._is_ahead(served, taker)


def could_ask_redis(evidence: Evidence, entry: Call, payment: Call) -> bool:
    """Until the ledger has an entry, only Redis can stop a late payment from taking its units."""
    if payment.sent <= entry.received or payment.received - payment.sent > REDIS_PATIENCE_SECONDS:
        return False
    troubles = [fault for fault in evidence.all(Fault) if not fault.target.startswith(("kafka", "gateway"))]
    return not any(
        trouble.began < payment.received and entry.sent < trouble.ended + RECONNECT_SECONDS
        for trouble in (*troubles, *evidence.all(Stall))
    )


def is_entry(evidence: Evidence, order: Order) -> bool:
    return order.place is not None or evidence.versions(order)[0].status == "waiting"


def wait_of(evidence: Evidence, order: Order, answers: list[tuple[Call, Order]]) -> Wait:
    """A cancel counts from when it was sent, since a ledger that loses it makes it again later."""
    life, until = evidence.versions(order), inf
    if order.status != "waiting":
        left = next(version for version in life if version.status != "waiting")
        before = [version for version in life if version.version < left.version]
        is_whole = before and before[-1].version == left.version - 1
        until = left.updated_at if is_whole else before[-1].updated_at if before else -inf
    until = min(until, evidence.withdrawals.get(order.id, inf), end_of(evidence.sales[order.content.sale]))
    told = next((call for call, shown in answers if shown.status == "waiting"), None)
    return Wait(order, told, evidence.committed_by(order.id, 1), until - CLOCK_GRAIN_SECONDS)


def turns_of(evidence: Evidence, order: Order, payments: list[Call]) -> Iterator[Turn]:
    life = evidence.versions(order)
    if life[0].version == 1 and life[0].status in ("pending_payment", "paid"):
        decided_at = life[0].created_at
        yield Turn(PURCHASE, life[0], decided_at - CLOCK_GRAIN_SECONDS, decided_at + CLOCK_GRAIN_SECONDS)
    for before, after in pairwise(life):
        if after.version != before.version + 1:
            continue
        span = after.updated_at - CLOCK_GRAIN_SECONDS, evidence.committed_by(order.id, after.version)
        if before.status == "waiting" and after.status in ("pending_payment", "paid"):
            yield Turn(LATER_ENTRY, after, *span)
        elif (before.status, after.status) == ("expired", "paid"):
            yield Turn(LATE_PAYMENT, after, *span, payments[0] if len(payments) == 1 else None)


def holds_of(evidence: Evidence, order: Order, answers: list[tuple[Call, Order]]) -> Iterator[Hold]:
    """Redis takes a purchase's units before the ledger has it, even if the ledger then rejects it. A
    version that nobody saw may have held units too."""
    life = evidence.versions(order)
    was_queued = life[0].status != "waiting" or any(shown.status == "queued" for _, shown in answers)
    taker, since, held = life[0], order.created_at, order.content.units if was_queued else Counter[str]()
    for before, after in pairwise([None, *life]):
        if not held and after.version != (before.version if before else 0) + 1:
            taker, since, held = (
                after,
                (before.updated_at if before else order.created_at),
                order.content.units,
            )
        elif not held and after.holds_units:
            taker, since, held = after, after.updated_at, order.content.units
        if released := held - after.held:
            heard = min(
                (call.received for call, shown in answers if shown.version >= after.version), default=inf
            )
            until = evidence.committed_by(order.id, after.version)
            yield Hold(taker, released, since - CLOCK_GRAIN_SECONDS, until, heard)
            held -= released
    if held:
        yield Hold(taker, held, since - CLOCK_GRAIN_SECONDS, inf, inf)


def doubts(attempts: list[Call]) -> Iterator[Hold]:
    """Redis may hold units for a purchase that never reaches the ledger. Once a retry has its order, that
    order accounts for them."""
    if doubted := [call for call in attempts if call.is_in_doubt]:
        last = max(call.received for call in doubted)
        settled = min(
            (call.received for call in attempts if call.is_success and call.sent > last), default=inf
        )
        yield Hold(None, units_in(doubted[0].asked), min(call.sent for call in doubted), -inf, settled)


def ranks_in(evidence: Evidence, sale: str, entries: list[Order]) -> dict[str, tuple]:
    shown = (
        data.get("draw") for data in evidence.sale_events + evidence.sale_snapshots if data["id"] == sale
    )
    result = next((draw for draw in shown if draw and draw["state"] == "drawn"), None)
    return {order.id: rank_of(sale, result, line_of(order)) for order in entries if result and order.ticket}


def lines(evidence: Evidence) -> list[Line]:
    answers = group((pair for pair in evidence.shown if pair[0].server in GATEWAYS), lambda pair: pair[1].id)
    restocks = group((call for call in evidence.calls("define") if call.is_success), lambda call: call.sale)
    purchases = group(evidence.attempts.values(), lambda calls: calls[0].sale)
    found = []
    for sale, orders in group(evidence.orders.values(), lambda order: order.content.sale).items():
        entries = [order for order in orders if is_entry(evidence, order)]
        if not entries:
            continue
        puts = [(call.received, stocks(call.asked)) for call in restocks.get(sale, ())]
        line = Line(evidence, list(stocks(evidence.sales[sale])), puts, ranks_in(evidence, sale, entries))
        for order in entries:
            placed = (at for at, seen in evidence.sightings.get(order.id, ()) if seen.place is not None)
            line.placed_by[order.id] = min(placed, default=inf)
            line.waits[order.content.sku].append(wait_of(evidence, order, answers.get(order.id, [])))
        for order in orders:
            line.turns += turns_of(evidence, order, evidence.calls_on(order.id, "pay"))
            line.add_holds(holds_of(evidence, order, answers.get(order.id, [])))
        for attempts in purchases.get(sale, ()):
            line.add_holds(doubts(attempts))
        found.append(line)
    return found


def check(evidence: Evidence) -> Breaches:
    for line in lines(evidence):
        for turn in line.turns:
            # The ledger may have been lost with another change of that time, which made this one right.
            if not evidence.was_lost_unannounced(turn.order.updated_at):
                yield from check_turn(evidence, line, turn)
    yield from lasting(evidence, flaws)
    for order in evidence.orders.values():
        if order.status == "unserved":
            at = next(v for v in evidence.versions(order) if v.status == "unserved").version
            if evidence.committed_by(order.id, at) < end_of(evidence.sales[order.content.sale]):
                yield "an order was left unserved before its sale ended", f"{order.id}: {order.content}"


def check_turn(evidence: Evidence, line: Line, turn: Turn) -> Breaches:
    certainly_free = cache(partial(line.certainly_free, turn))
    taker, units = turn.order, turn.order.content.units
    for passed, _, written_by, _ in line.waiting_through(turn):
        # Only Redis can have refused this payment, and it may not have heard of all the free units.
        is_unwritten = turn.way == LATE_PAYMENT and turn.began <= written_by
        bounds = (bound for bound in line.bounds if passed.content.sku in bound.skus)
        free = min(bound.count(units) if is_unwritten else certainly_free(bound) for bound in bounds)
        if passed.content.quantity <= free:
            yield (
                f"a waiting order was overtaken by {turn.way}",
                f"{taker.content.sale}: {taker.id} (place {taker.place}) got {dict(units)} at "
                f"{evidence.when(turn.began)}, while {passed.id} (place {passed.place}) waited for "
                f"{passed.content.quantity} of {passed.content.sku}, and at least {free} were free",
            )
            return


def flaws(look: Look) -> set[tuple[str, str]]:
    return {
        *(
            ("free units fit a waiting order", f"{item}: {look.ledger[item]} are free")
            for item in look.servable
            if item not in look.outlived
        ),
        *(("an order waits in a sale that has ended", item) for item in look.outlived),
    }
