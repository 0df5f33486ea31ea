"""Promise 3: soon after the last fault all agree on what is left, and what is left can be bought."""

from math import inf

from ..evidence import Evidence
from ..history import Look, Recovery
from .terms import RECOVERY_SECONDS, Breaches, end_of, lasting, stocks, units_held


def check(evidence: Evidence) -> Breaches:
    for recovery in evidence.all(Recovery):
        if not recovery.is_complete or recovery.ended - recovery.began > RECOVERY_SECONDS:
            detail = f"from {evidence.when(recovery.began)} to {evidence.when(recovery.ended)}, with no fault"
            yield "a sale stayed closed", detail
    if not evidence.all(Look):
        yield "nothing shows that the gateways agree with the ledger", "the history has no look at them"
    yield from lasting(evidence, flaws)
    yield from check_leftovers(evidence)


def flaws(look: Look) -> set[tuple[str, str]]:
    found = {
        ("a gateway disagrees with the ledger", f"{item}: {left} left, and {gateway} shows {shown.get(item)}")
        for gateway, shown in look.gateways.items()
        for item, left in look.ledger.items()
        if shown.get(item) != left
    }
    found |= {
        (
            "a gateway disagrees with the ledger",
            f"{item}: {waiting} wait, and {gateway} shows {shown.get(item, 0)}",
        )
        for gateway, shown in look.shown_waiting.items()
        for item in look.ledger
        if shown.get(item, 0) != (waiting := look.waiting.get(item, 0))
    }
    if look.overdue:
        found.add(("unpaid orders do not expire", f"{look.overdue} are overdue"))
    return found


def check_leftovers(evidence: Evidence) -> Breaches:
    """The drill's last act is to buy all that the ledger has left, in the sales that have not ended."""
    held = units_held(evidence)
    for sale, definition in evidence.sales.items():
        room = {bound: stock - bound.count(held[sale]) for bound, stock in stocks(definition).items()}
        for sku in (item["sku"] for item in definition["items"]):
            left = min(units for bound, units in room.items() if sku in bound.skus)
            if left > 0 and end_of(definition) == inf:
                yield "units were left and could not be bought", f"{sale} {sku}: {left}"
