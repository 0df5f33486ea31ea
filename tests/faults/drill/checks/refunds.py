"""Promise 5: an acknowledged refund is never forgotten, and none counts twice, however often it is sent.

What went back lies between what the acknowledged reports ask for, and what those in doubt ask for too.
"""

from collections import Counter

from ..evidence import Evidence, Order, units_in
from ..history import Call, Json
from .payments import reports_of
from .terms import Breaches


def distinct(reports: list[Call]) -> list[Json]:
    """Each `refund_id` once. A report without one is of all that is left, so it cannot count twice."""
    return list(
        {call.asked.get("refund_id", index): call.asked for index, call in enumerate(reports)}.values()
    )


def money_refunded(reports: list[Call], paid: int) -> int:
    parts = distinct(reports)
    return sum(part["amount"] for part in parts) if all("amount" in part for part in parts) else paid


def units_restocked(reports: list[Call], bought: Counter[str]) -> Counter[str]:
    parts = distinct(reports)
    return bought if any(part.get("restock") for part in parts) else sum(map(units_in, parts), Counter())


def check(evidence: Evidence) -> Breaches:
    for call in evidence.calls("refund"):
        if call.is_success and not is_kept(call, evidence.orders.get(call.order)):
            yield "an acknowledged refund is not in the ledger", f"{evidence.describe(call)} for {call.asked}"
    for order in evidence.orders.values():
        for payment in order.payments:
            yield from check_sums(evidence, order, payment)


def is_kept(call: Call, order: Order | None) -> bool:
    asked, name = call.asked, call.asked["payment_id"]
    if order is None or name not in order.payments:
        return False
    if (
        "amount" not in asked
        and not call.answer["payment"]["status"] == order.payments[name].status == "refunded"
    ):
        return False
    if "refund_id" not in asked:
        return True
    units = (
        units_in(asked) if name == order.bought_by else Counter()
    )  # Any other payment has none to restock.
    listed = next((refund for refund in order.refunds if refund.id == asked["refund_id"]), None)
    if listed is None:  # A report that asks for nothing more of a refunded payment is not listed.
        return call.answer["payment"]["status"] == "refunded" and not asked.get("amount") and not units
    is_of_units = asked.get("restock") or listed.units == units
    return is_of_units and (listed.payment_id, listed.amount) == (name, asked.get("amount", listed.amount))


def check_sums(evidence: Evidence, order: Order, name: str) -> Breaches:
    payment, reports = order.payments[name], reports_of(evidence, order.id, name, "refund")
    certain = [call for call in reports if call.is_success]
    possible = [call for call in reports if call.may_have_acted]
    reported = {None, *(call.asked.get("refund_id") for call in possible)}
    if strays := [r.id for r in order.refunds if r.payment_id == name and r.id not in reported]:
        yield "the ledger has a refund that nobody reported, or that was refused", f"{order.id}: {strays}"

    least, most = (money_refunded(calls, order.amount_of(payment)) for calls in (certain, possible))
    if not least <= payment.refunded <= most:
        detail = f"{name} of {order.id}: {payment.refunded}, and not from {least} to {most}"
        yield "another amount was refunded than was reported", detail
    if name == order.bought_by:
        least, most = (units_restocked(calls, order.content.units) for calls in (certain, possible))
        if not least <= order.content.units - order.held <= most:
            detail = f"{order.id} holds {dict(order.held)} of {dict(order.content.units)}"
            yield "a paid order's units were not kept or restocked as asked", detail


def may_ask_too_much(evidence: Evidence, call: Call) -> bool:
    """Whether the refunds before this one may have left less money, or fewer units, than it asks for."""
    name, order = call.asked["payment_id"], evidence.orders.get(call.order)
    if order is None or name not in order.payments:
        return False
    earlier = [
        other
        for other in reports_of(evidence, order.id, name, "refund")
        if other.may_have_acted and other.sent < call.received and other.asked != call.asked
    ]
    paid, bought = order.amount_of(order.payments[name]), order.content.units
    has_units = name != order.bought_by or units_in(call.asked) <= bought - units_restocked(earlier, bought)
    return not has_units or call.asked.get("amount", 0) > paid - money_refunded(earlier, paid)


def may_find_another_payment(evidence: Evidence, call: Call) -> bool:
    """A refund cannot overtake its payment once another has bought the order."""
    name, order = call.asked["payment_id"], evidence.orders.get(call.order)
    reports = (
        other for action in ("pay", "refund") for other in reports_of(evidence, call.order, name, action)
    )
    if order is None or any(other.is_success and other.received < call.sent for other in reports):
        return False
    return any(
        other.asked["payment_id"] == order.bought_by != name and other.sent < call.received
        for other in evidence.calls_on(order.id, "pay")
    )
