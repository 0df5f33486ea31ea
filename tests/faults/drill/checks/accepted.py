"""Promise 2: each accepted purchase is exactly one order, and nothing else is."""

from collections import Counter

from ..evidence import Content, Evidence, Order
from ..history import Call
from .terms import Breaches, item_of


def content_asked(evidence: Evidence, call: Call) -> Content:
    definition, sku, quantity = evidence.sales[call.sale], call.asked["sku"], call.asked["quantity"]
    amount = item_of(definition, sku)["price"] * quantity
    return Content(call.sale, call.buyer, sku, quantity, amount, definition["currency"])


def check(evidence: Evidence) -> Breaches:
    for call, shown in evidence.shown:
        if call.action == "buy":
            yield from check_answer(evidence, call, shown)
    yield from check_origins(evidence)


def check_answer(evidence: Evidence, call: Call, shown: Order) -> Breaches:
    kept = evidence.orders.get(shown.id)
    if kept is None:
        yield "an accepted purchase is not in the ledger", f"{evidence.describe(call)} and order {shown.id}"
    elif not content_asked(evidence, call) == shown.content == kept.content:
        detail = f"{evidence.describe(call)} and {shown.content}; the ledger has {kept.content}"
        yield "an order is not what was bought", detail
    elif shown.created_at != kept.created_at:
        attempts = evidence.attempts[call.sale, call.buyer, call.key]
        # An attempt that Redis forgot may still be the first to reach the ledger.
        if not any(attempt.is_in_doubt for attempt in attempts):
            times = f"{evidence.when(shown.created_at)}; the ledger has {evidence.when(kept.created_at)}"
            yield "an order's time of creation changed", f"{evidence.describe(call)} and {times}"


def check_origins(evidence: Evidence) -> Breaches:
    """An order that nobody was told of needs a purchase of its own that was left in doubt."""
    told, in_doubt = set(), Counter()
    for calls in evidence.attempts.values():
        ids = {call.answer["id"] for call in calls if call.is_success}
        told |= ids
        if not ids and any(call.is_in_doubt for call in calls):
            in_doubt[content_asked(evidence, calls[0])] += 1
    for order in evidence.orders.values():
        if order.id not in told:
            in_doubt[order.content] -= 1
            if in_doubt[order.content] < 0:
                detail = f"{order.id}, created at {evidence.when(order.created_at)}: {order.content}"
                yield "an order comes from no purchase, or from one that was refused", detail
