"""Promise 4: one key, one order."""

from ..evidence import Evidence
from .terms import Breaches


def check(evidence: Evidence) -> Breaches:
    owners: dict[str, tuple[str, str, str]] = {}
    for purchase, calls in evidence.attempts.items():
        told = next((call for call in calls if call.is_success), None)
        if told is None:
            continue
        order = told.answer["id"]
        if owners.setdefault(order, purchase) != purchase:
            yield "two keys have one order", f"{order}: {owners[order]} and {purchase}"
        for call in calls:
            if call.is_success and call.answer["id"] != order:
                rule = "one key has two orders"
            elif call.sent <= told.received or not call.is_verdict or call.status == 200:
                continue
            elif call.is_success:
                rule = "a retry was taken for a new purchase"
            else:
                rule = "a retry was refused its order"
            yield rule, f"{evidence.describe(call)}; told of {order} at {evidence.when(told.received)}"
