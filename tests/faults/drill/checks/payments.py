"""Promise 5: an acknowledged payment or refund is never undone or forgotten."""

from ..evidence import Evidence, Order, group
from ..history import Call
from .terms import Breaches


def payment_of(call: Call) -> tuple[str, str]:
    return call.order, call.asked["payment_id"]


def check(evidence: Evidence) -> Breaches:
    refunds = group(evidence.calls("refund"), payment_of)
    for call in evidence.calls("pay", "refund"):
        if not call.is_success:
            continue
        kept = evidence.orders.get(call.order)
        if kept is None or call.asked["payment_id"] not in kept.payments:
            yield "an acknowledged payment is not in the ledger", evidence.describe(call)
        elif rule := judge(evidence, call, kept, refunds.get(payment_of(call), [])):
            yield rule, f"{evidence.describe(call)}; the order is {kept.status}, with {kept.payments}"

    reported = set(map(payment_of, evidence.calls("pay")))
    for order in evidence.orders.values():
        for payment in order.payments:
            if (order.id, payment) not in reported:
                yield "the ledger has a payment that nobody reported", f"{payment} of {order.id}"
        if list(order.payments.values()).count("accepted") != (order.status == "paid"):
            yield "an order's status and payments disagree", f"{order.id} is {order.status}: {order.payments}"


def may_have_come_while_waiting(evidence: Evidence, call: Call) -> bool:
    """Such a payment stays `refund_due` when it is reported again after the order's turn has come."""
    life = [event.order for event in evidence.lives.get(call.order, {}).values()]
    return call.answer["order"]["place"] is not None and not any(
        order.status == "pending_payment" and call.asked["payment_id"] not in order.payments for order in life
    )


def judge(evidence: Evidence, call: Call, kept: Order, refunds: list[Call]) -> str | None:
    """The rule that the order's final state breaks, given this answer."""
    told, now = call.answer["payment"]["status"], kept.payments[call.asked["payment_id"]]
    if call.action == "refund":
        return None if told == now == "refunded" else "an acknowledged refund is not in the ledger"
    if now != told and not (now == "refunded" and refunds):
        return "a payment's verdict changed"
    is_right_amount = call.asked["amount"] == kept.content.amount
    if told != "accepted":
        is_payable = is_right_amount and call.answer["order"]["status"] == "pending_payment"
        is_in_time = is_payable and not may_have_come_while_waiting(evidence, call)
        return "a payment in time was turned down" if is_in_time else None
    if not is_right_amount:
        return "a wrong amount was accepted"
    if kept.status != ("refunded" if now == "refunded" else "paid"):
        return "a paid order did not stay paid"
    restocks = [refund for refund in refunds if refund.asked["restock"]]
    if kept.holds_units:
        is_as_asked = not any(refund.is_success for refund in restocks)
    else:
        is_as_asked = any(refund.is_success or refund.is_in_doubt for refund in restocks)
    return None if is_as_asked else "a paid order's units were not kept or restocked as asked"
