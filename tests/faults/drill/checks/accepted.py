"""Promise 2: each accepted purchase is exactly one order with all its lines, and nothing else is."""

from collections import Counter

from ..evidence import Content, Evidence, Order, OrderLine, units_in
from ..history import Call
from .terms import Breaches, item_of


def content_asked(evidence: Evidence, call: Call) -> Content:
    definition, units = evidence.sales[call.sale], units_in(call.asked)
    lines = tuple(OrderLine(sku, units[sku], item_of(definition, sku)["price"]) for sku in sorted(units))
    sku, amount = lines[0].sku if len(lines) == 1 else None, sum(line.price * line.quantity for line in lines)
    return Content(call.sale, call.buyer, sku, units.total(), amount, definition["currency"], lines)


def expects_another_amount(evidence: Evidence, call: Call) -> bool:
    expected = call.asked.get("expected_amount")
    return expected is not None and expected != content_asked(evidence, call).amount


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
        if not any(call.may_have_acted and not expects_another_amount(evidence, call) for call in calls):
            if ids:
                yield "an order has another amount than its buyer expected", evidence.describe(calls[0])
        elif not ids:
            in_doubt[content_asked(evidence, calls[0])] += 1
    for order in evidence.orders.values():
        if order.id not in told:
            in_doubt[order.content] -= 1
            if in_doubt[order.content] < 0:
                detail = f"{order.id}, created at {evidence.when(order.created_at)}: {order.content}"
                yield "an order comes from no purchase, or from one that was refused", detail
