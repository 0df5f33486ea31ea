"""Promise 6: no answer is a guess. A refusal must at least have been possible."""

from bisect import bisect_right
from itertools import accumulate
from math import inf

from ..evidence import Evidence, Order, group
from ..history import Call, Json
from ..plan import LEDGER_LOSSES
from .terms import (
    CLOCK_GRAIN_SECONDS,
    LEASE_SLACK_SECONDS,
    Breaches,
    close_of,
    end_of,
    item_of,
    overlaps,
    passes,
)

IN_DOUBT = ("503 unavailable", "503 outcome_unknown", "408 request_timeout")
# The drill calls only on sales that were acknowledged and orders that it was told of.
POSSIBLE = {
    "buy": (
        *("200", "202", "409 sold_out", "409 insufficient_stock", "409 limit_reached", "429 rate_limited"),
        *("409 line_full", "409 too_many_abandoned"),
    ),
    "poll": ("200",),
    "cancel": ("202",),
    "view": ("200",),
    "define": ("200", "201"),
    "pay": ("200",),
    "refund": ("200",),
    "revoke": ("200", "409 invalid_state"),
    "audit": ("200",),
    "list": ("200",),
    "reveal": ("200",),
}


def check(evidence: Evidence) -> Breaches:
    for call in evidence.all(Call):
        if call.status and not is_possible(evidence, call):
            yield f"{call.outcome} cannot be the answer to {call.action}", evidence.describe(call)
        if call.status in (429, 503) and not call.has_retry_after:
            yield "a refusal lacks Retry-After", evidence.describe(call)
    yield from check_refusals(evidence)
    yield from check_abandoned(evidence)


def is_possible(evidence: Evidence, call: Call) -> bool:
    if call.outcome in POSSIBLE[call.action] or call.outcome in IN_DOUBT:
        return True
    match call.action, call.outcome:
        case "buy", "409 ended":
            return end_of(evidence.sales[call.sale]) <= call.received + CLOCK_GRAIN_SECONDS
        case "define", "400 invalid_request":  # A fault held a new draw up until its close.
            is_late = -inf < close_of(call.asked) <= call.received + CLOCK_GRAIN_SECONDS
            return is_late and not any(
                put.received < call.sent for put in successes(evidence, call, "define")
            )
        case "reveal", "409 invalid_state":
            given = successes(evidence, call, "reveal")
            return any(first.asked != call.asked and first.sent < call.received for first in given)
        case "list", "409 invalid_state" | "404 sale_not_found":  # The reads of a held sale give old data.
            return overlaps(evidence, call, LEDGER_LOSSES)
    return False


def successes(evidence: Evidence, call: Call, action: str) -> list[Call]:
    """Of that action, in the same sale as the call."""
    return [
        other for other in evidence.calls_by_sale[call.sale] if other.action == action and other.is_success
    ]


def asks_to_wait(definition: Json, call: Call) -> bool:
    return bool(definition.get("max_waiting")) and call.asked.get("wait", bool(definition.get("draw")))


def may_wait(definition: Json, call: Call) -> bool:
    """Until a draw's close every purchase is an entry. A gateway may hear of the close a lease late."""
    return asks_to_wait(definition, call) or call.sent < close_of(definition) + LEASE_SLACK_SECONDS


def must_wait(definition: Json, call: Call) -> bool:
    return asks_to_wait(definition, call) or call.received + CLOCK_GRAIN_SECONDS < close_of(definition)


class Demand:
    """The most units that some purchases can have taken by a time, had none ever been given back."""

    def __init__(self, purchases: list[Call]) -> None:
        purchases = sorted(purchases, key=lambda call: call.sent)
        self._times = [call.sent for call in purchases]
        self._units = [0, *accumulate(call.asked["quantity"] for call in purchases)]

    def by(self, time: float) -> int:
        return self._units[self.count_by(time)]

    def count_by(self, time: float) -> int:
        return bisect_right(self._times, time)


def check_refusals(evidence: Evidence) -> Breaches:
    takers = [
        min(taking, key=lambda call: call.sent)
        for calls in evidence.attempts.values()
        if (taking := [call for call in calls if call.is_success or call.is_in_doubt])
    ]
    of_item = group(takers, lambda call: (call.sale, call.asked["sku"]))
    demands = {item: Demand(calls) for item, calls in of_item.items()}
    entries = {
        item: Demand([call for call in calls if may_wait(evidence.sales[call.sale], call)])
        for item, calls in of_item.items()
    }
    of_buyer = group(takers, lambda call: (call.sale, call.buyer))
    definitions = group(
        (call for call in evidence.calls("define") if call.is_success), lambda call: call.sale
    )
    nobody = Demand([])

    for call in evidence.calls("buy"):
        sku, quantity = call.asked["sku"], call.asked["quantity"]
        in_line = entries.get((call.sale, sku), nobody).count_by(call.received)  # At most.
        is_short = call.code in ("sold_out", "insufficient_stock")
        if is_short and must_wait(evidence.sales[call.sale], call):
            yield "a buyer who would wait was not let into the line", evidence.describe(call)
        elif is_short and not in_line:  # Free units that a waiting order fits are refused to all others.
            known = definitions[call.sale]
            count = bisect_right(known, call.sent - LEASE_SLACK_SECONDS, key=lambda put: put.received)
            stock = item_of(known[max(count - 1, 0)].asked, sku)["stock"]
            left = stock - demands.get((call.sale, sku), nobody).by(call.received)
            if left >= (1 if call.code == "sold_out" else quantity):
                yield (
                    "units were refused that nobody had taken",
                    f"{evidence.describe(call)}; {left} were left",
                )
        elif call.code == "line_full":
            definition = evidence.sales[call.sale]
            if not may_wait(definition, call) or in_line < definition["max_waiting"]:
                yield "a buyer was refused for a line that was not full", evidence.describe(call)
        elif call.code == "limit_reached":
            definition, own = evidence.sales[call.sale], of_buyer.get((call.sale, call.buyer), [])
            in_sale = Demand(own).by(call.received) + quantity
            in_item = (
                Demand([taker for taker in own if taker.asked["sku"] == sku]).by(call.received) + quantity
            )
            item_limit = item_of(definition, sku)["per_buyer_limit"]
            if not passes(in_sale, definition["per_buyer_limit"]) and not passes(in_item, item_limit):
                yield "a buyer was refused for a limit that was not reached", evidence.describe(call)


def may_have_been_abandoned(evidence: Evidence, order: Order) -> bool:
    """An order that was paid late counted as abandoned until then, and that version's event may be lost."""
    life = evidence.lives.get(order.id, {})
    return order.abandoned or len(life) < order.version or any(e.order.abandoned for e in life.values())


def check_abandoned(evidence: Evidence) -> Breaches:
    of_buyer = group(evidence.orders.values(), lambda order: (order.content.sale, order.content.buyer))
    for call in evidence.calls("buy"):
        if call.code != "too_many_abandoned":
            continue
        own = (
            order for order in of_buyer.get((call.sale, call.buyer), ()) if order.created_at < call.received
        )
        most = sum(may_have_been_abandoned(evidence, order) for order in own)
        if most < (evidence.sales[call.sale].get("max_abandoned") or inf):
            yield "a buyer was refused for holds that they had not abandoned", evidence.describe(call)
