"""Promise 7: no one is overtaken, by a later waiting order, a new purchase or a late payment.

An order that gets units has a *turn*: a span of time in which that was decided. It has overtaken an order
that certainly waited through the whole span, if that one certainly fitted the free units. It did so if it is
no larger, or if the stock less all that may have been held in the span leaves room for it.

No bound below is a guess at how fast the machine is. A change was made after its `updated_at`, which is when
its transaction began, and before an event or an answer first showed it. Redis decides a purchase at its
`created_at`, and has heard of a change only once a gateway has shown that.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ..evidence import Evidence, Order, group
from ..forms import GATEWAYS
from ..history import Call, Fault, Look, Stall
from .terms import CLOCK_GRAIN_SECONDS, Breaches, end_of, lasting, stocks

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
    quantity: int
    since: float
    until: float
    until_in_redis: float


@dataclass
class Line:
    """The history of one item that orders have waited for."""

    evidence: Evidence
    stocks: list[tuple[float, int]]  # Each stock that the shop set, and when it was told so.
    waits: list[Wait] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)

    def waiting_through(self, turn: Turn) -> list[Wait]:
        """The orders that the turn's order had to give way to, if they fitted."""
        return [w for w in self.waits if turn.ended < w.until and self._is_before(w, turn)]

    def certainly_free(self, turn: Turn) -> int:
        """The fewest units that can have been free when the turn's order got its own."""
        taken = sum(
            hold.quantity
            for hold in self.holds
            if hold.since <= turn.ended
            and turn.began <= (hold.until_in_redis if turn.way == PURCHASE else hold.until)
            and not (hold.order and follows(hold.order, turn))
        )
        stock = max((stock for told_at, stock in self.stocks if told_at < turn.began), default=0)
        return max(stock - taken, turn.order.content.quantity)

    def _is_before(self, wait: Wait, turn: Turn) -> bool:
        told = wait.acknowledgement
        if turn.way == LATER_ENTRY:
            return (wait.order.place or inf) < (turn.order.place or 0)
        if turn.way == PURCHASE:
            return told is not None and told.received < turn.began
        if wait.written_by < turn.began:
            return True
        return bool(told and turn.payment and could_ask_redis(self.evidence, told, turn.payment))


def follows(taker: Order, turn: Turn) -> bool:
    """Whether this is the turn's own order, or one that the same transaction served after it."""
    if turn.way == LATER_ENTRY and taker.status == "pending_payment":
        return taker.updated_at == turn.order.updated_at and (taker.place or 0) >= (turn.order.place or inf)
    return taker == turn.order


def could_ask_redis(evidence: Evidence, entry: Call, payment: Call) -> bool:
    """Until the ledger has an entry, only Redis can stop a late payment from taking its units."""
    if payment.sent <= entry.received or payment.received - payment.sent > REDIS_PATIENCE_SECONDS:
        return False
    troubles = [fault for fault in evidence.all(Fault) if not fault.target.startswith(("kafka", "gateway"))]
    return not any(
        trouble.began < payment.received and entry.sent < trouble.ended + RECONNECT_SECONDS
        for trouble in (*troubles, *evidence.all(Stall))
    )


def versions(evidence: Evidence, order: Order) -> list[Order]:
    """All that anyone saw of it in the ledger, oldest first. A lost ledger may leave gaps."""
    seen = {seen.version: seen for _, seen in evidence.sightings.get(order.id, ()) if seen.version}
    return [version for _, version in sorted((seen | {order.version: order}).items())]


def is_entry(evidence: Evidence, order: Order) -> bool:
    return order.place is not None or versions(evidence, order)[0].status == "waiting"


def wait_of(evidence: Evidence, order: Order, answers: list[tuple[Call, Order]]) -> Wait:
    """A cancel counts from when it was sent, since a ledger that loses it makes it again later."""
    life, until = versions(evidence, order), inf
    if order.status != "waiting":
        left = next(version for version in life if version.status != "waiting")
        before = [version for version in life if version.version < left.version]
        is_whole = before and before[-1].version == left.version - 1
        until = left.updated_at if is_whole else before[-1].updated_at if before else -inf
    until = min(until, evidence.withdrawals.get(order.id, inf), end_of(evidence.sales[order.content.sale]))
    told = next((call for call, shown in answers if shown.status == "waiting"), None)
    return Wait(order, told, evidence.committed_by(order.id, 1), until - CLOCK_GRAIN_SECONDS)


def turns_of(evidence: Evidence, order: Order, payments: list[Call]) -> Iterator[Turn]:
    life = versions(evidence, order)
    if life[0].version == 1 and life[0].status == "pending_payment":
        decided_at = life[0].created_at
        yield Turn(PURCHASE, life[0], decided_at - CLOCK_GRAIN_SECONDS, decided_at + CLOCK_GRAIN_SECONDS)
    for before, after in pairwise(life):
        if after.version != before.version + 1:
            continue
        span = after.updated_at - CLOCK_GRAIN_SECONDS, evidence.committed_by(order.id, after.version)
        if (before.status, after.status) == ("waiting", "pending_payment"):
            yield Turn(LATER_ENTRY, after, *span)
        elif (before.status, after.status) == ("expired", "paid"):
            yield Turn(LATE_PAYMENT, after, *span, payments[0] if len(payments) == 1 else None)


def holds_of(evidence: Evidence, order: Order, answers: list[tuple[Call, Order]]) -> Iterator[Hold]:
    """Redis takes a purchase's units before the ledger has it, even if the ledger then rejects it. A
    version that nobody saw may have held units too."""
    life = versions(evidence, order)
    was_queued = life[0].status != "waiting" or any(shown.status == "queued" for _, shown in answers)
    taker, since = life[0], (order.created_at if was_queued else None)
    for before, after in pairwise([None, *life]):
        if since is None and after.version != (before.version if before else 0) + 1:
            taker, since = after, (before.updated_at if before else order.created_at)
        elif since is None and after.holds_units:
            taker, since = after, after.updated_at
        if since is not None and not after.holds_units:
            heard = min(
                (call.received for call, shown in answers if shown.version >= after.version), default=inf
            )
            until = evidence.committed_by(order.id, after.version)
            yield Hold(taker, order.content.quantity, since - CLOCK_GRAIN_SECONDS, until, heard)
            since = None
    if since is not None:
        yield Hold(taker, order.content.quantity, since - CLOCK_GRAIN_SECONDS, inf, inf)


def doubts(attempts: list[Call]) -> Iterator[Hold]:
    """Redis may hold units for a purchase that never reaches the ledger. Once a retry has its order, that
    order accounts for them."""
    if doubted := [call for call in attempts if call.is_in_doubt]:
        last = max(call.received for call in doubted)
        settled = min(
            (call.received for call in attempts if call.is_success and call.sent > last), default=inf
        )
        yield Hold(None, doubted[0].asked["quantity"], min(call.sent for call in doubted), -inf, settled)


def lines(evidence: Evidence) -> list[Line]:
    answers = group((pair for pair in evidence.shown if pair[0].server in GATEWAYS), lambda pair: pair[1].id)
    payments = group(evidence.calls("pay"), lambda call: call.order)
    restocks = group((call for call in evidence.calls("define") if call.is_success), lambda call: call.sale)
    purchases = group(evidence.attempts.values(), lambda calls: (calls[0].sale, calls[0].asked["sku"]))
    found = []
    for (sale, sku), orders in group(
        evidence.orders.values(), lambda o: (o.content.sale, o.content.sku)
    ).items():
        entries = [order for order in orders if is_entry(evidence, order)]
        if not entries:
            continue
        line = Line(evidence, [(call.received, stocks(call.asked)[sku]) for call in restocks.get(sale, ())])
        line.waits = [wait_of(evidence, order, answers.get(order.id, [])) for order in entries]
        for order in orders:
            line.turns += turns_of(evidence, order, payments.get(order.id, []))
            line.holds += holds_of(evidence, order, answers.get(order.id, []))
        for attempts in purchases.get((sale, sku), ()):
            line.holds += doubts(attempts)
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
            at = next(v for v in versions(evidence, order) if v.status == "unserved").version
            if evidence.committed_by(order.id, at) < end_of(evidence.sales[order.content.sale]):
                yield "an order was left unserved before its sale ended", f"{order.id}: {order.content}"


def check_turn(evidence: Evidence, line: Line, turn: Turn) -> Breaches:
    waits = line.waiting_through(turn)
    if not waits:
        return
    free = line.certainly_free(turn)
    taker = turn.order
    for passed, _, written_by, _ in waits:
        # Only Redis can have refused this payment, and it may not have heard of all the free units.
        is_unwritten = turn.way == LATE_PAYMENT and turn.began <= written_by
        if passed.content.quantity > (taker.content.quantity if is_unwritten else free):
            continue
        yield (
            f"a waiting order was overtaken by {turn.way}",
            f"{taker.content.sale} {taker.content.sku}: {taker.id} (place {taker.place}) got "
            f"{taker.content.quantity} of at least {free} free units at {evidence.when(turn.began)}, while "
            f"{passed.id} (place {passed.place}) waited for {passed.content.quantity}",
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
