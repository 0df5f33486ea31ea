"""Promise 5: in every version of an order that anyone saw, the money and the units add up."""

from collections import Counter
from collections.abc import Iterator

from ..evidence import Evidence, Order
from .terms import Breaches


def check(evidence: Evidence) -> Breaches:
    for order in evidence.orders.values():
        # A row does not say what is owed, so the last version counts both as it was shown and as it is kept.
        shown = {seen.version: seen for _, seen in evidence.sightings.get(order.id, ())}
        for version in (*shown.values(), order):
            if sums := list(wrong_sums(version)):
                yield "an order does not add up", f"{', '.join(sums)}: {version}"
                break


def wrong_sums(order: Order) -> Iterator[str]:
    content = order.content
    if not 0 <= order.total == content.amount + sum(adjustment["amount"] for adjustment in order.adjustments):
        yield "total"
    if len(ids := [refund.id for refund in order.refunds if refund.id is not None]) != len(set(ids)):
        yield "a refund is listed twice"

    owed = 0
    for name, payment in order.payments.items():
        left = order.amount_of(payment) - payment.refunded
        owed += left * (payment.status == "refund_due")
        if payment.refunded != sum(refund.amount for refund in order.refunds if refund.payment_id == name):
            yield f"the refunds of {name}"
        is_settled = payment.status == "refunded"
        is_right = left == 0 if is_settled else left > 0 or payment.amount == left == 0
        if not is_right and not payment.awaited:  # Nobody knows yet how much an awaited one was.
            yield f"what is left of {name}"
    if order.owed not in (None, owed):
        yield "owed"

    restocked = sum((refund.units for refund in order.refunds), Counter())
    if restocked != Counter(order.restocked) or not restocked <= content.units:
        yield "restocked"
    if order.status in ("paid", "refunded") and order.holds_units != bool(order.kept):
        yield "holds_units"
