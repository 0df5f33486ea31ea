"""Promise 5: an acknowledged payment is never undone or forgotten, and gets the verdict that it deserves."""

from ..evidence import Evidence, Order
from ..history import Call
from .terms import Breaches, is_free


def reports_of(evidence: Evidence, order: str, payment: str, action: str) -> list[Call]:
    return [call for call in evidence.calls_on(order, action) if call.asked["payment_id"] == payment]


def check(evidence: Evidence) -> Breaches:
    for call in evidence.calls("pay"):
        if not call.is_success:
            continue
        kept = evidence.orders.get(call.order)
        if kept is None or call.asked["payment_id"] not in kept.payments:
            yield "an acknowledged payment is not in the ledger", evidence.describe(call)
        elif rule := judge(evidence, call, kept):
            yield rule, f"{evidence.describe(call)}; the order is {kept.status}, with {kept.payments}"

    for order in evidence.orders.values():
        for payment in order.payments:
            if not any(reports_of(evidence, order.id, payment, action) for action in ("pay", "refund")):
                yield "the ledger has a payment that nobody reported", f"{payment} of {order.id}"
        accepted = sum(payment.status == "accepted" for payment in order.payments.values())
        needs_none = order.bought_by is None and is_free(evidence.sales[order.content.sale], order)
        if accepted != (order.status == "paid" and not needs_none):
            yield "an order's status and payments disagree", f"{order.id} is {order.status}: {order.payments}"


def judge(evidence: Evidence, call: Call, kept: Order) -> str | None:
    """The rule that the order's final state breaks, given this answer."""
    name = call.asked["payment_id"]
    told, now = call.answer["payment"], kept.payments[name]
    refunds = reports_of(evidence, call.order, name, "refund")
    if now.reason != told["reason"] or (
        now.status != told["status"] and not (now.status == "refunded" and refunds)
    ):
        return "a payment's verdict changed"
    may_be_overtaken = any(refund.may_have_acted and refund.sent < call.received for refund in refunds)
    if now.awaited or (now.amount != call.asked["amount"] and not (now.amount is None and may_be_overtaken)):
        return "a payment is not of the amount that was reported"
    if now.reason is not None:
        is_excused = may_be_overtaken and now.reason == "not_payable"
        return (
            "a payment in time was turned down" if not is_excused and was_due(evidence, call, kept) else None
        )

    first_sent = min(report.sent for report in reports_of(evidence, call.order, name, "pay"))
    if any(refund.is_success and refund.received < first_sent for refund in refunds):
        return "a payment bought an order although its refund had come first"
    if call.asked["amount"] != kept.total:
        return "a wrong amount was accepted"
    if kept.status != ("refunded" if now.status == "refunded" else "paid"):
        return "a paid order did not stay paid"
    return None


def was_due(evidence: Evidence, call: Call, kept: Order) -> bool:
    """Whether the order awaited just this amount when the payment was first recorded. A repeated report keeps
    that verdict, even if the order's turn has come or its total has changed since."""
    name, life = call.asked["payment_id"], evidence.versions(kept)
    first = next(version for version in life if name in version.payments)
    is_the_record = first.updated_at == first.payments[name].at  # Or else a lost ledger took that version.
    return is_the_record and first.status == "pending_payment" and first.total == call.asked["amount"]
