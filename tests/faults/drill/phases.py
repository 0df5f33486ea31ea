"""Which faults fell in which phase of a draw, by the times in its events."""

from collections.abc import Iterator
from math import inf

from .checks.terms import close_of
from .evidence import Evidence, OrderEvent, group, seconds
from .history import Fault, Json, LedgerLoss
from .plan import LEDGER_LOSSES, PHASES


def spans(
    definition: Json, changes: list[Json], events: list[OrderEvent]
) -> Iterator[tuple[str, float, float]]:
    """The close lasts until the list is fixed, the draw from the secret's release to the last place, and the
    serving from the first hold to the last."""

    def reached(*states: str) -> float:
        return min((seconds(c["updated_at"]) for c in changes if c["draw"]["state"] in states), default=inf)

    if reached("closed", "drawn") < inf:
        yield "close", close_of(definition), reached("closed", "drawn")
    if ranked := [event.order.updated_at for event in events if event.type == "order.ranked"]:
        yield "draw", reached("drawn"), max(ranked)
    if served := [e.order.updated_at for e in events if e.type == "order.pending_payment" and e.order.place]:
        yield "serving", min(served), max(served)


def moment_of(evidence: Evidence, fault: Fault) -> tuple[float, float]:
    """A fault falls when it begins. The loss of the ledger falls on all the time that it undoes."""
    if fault.kind in LEDGER_LOSSES:
        for loss in evidence.all(LedgerLoss):
            if fault.began <= loss.lost_by <= fault.ended:
                return loss.backup_ended, loss.lost_by
    return fault.began, fault.began


def faults_by_phase(evidence: Evidence) -> dict[str, list[Fault]]:
    """Draws overlap, so a fault may fall in one's close and in another's serving."""
    changes = group(evidence.sale_events, lambda data: data["id"])
    events = group(evidence.order_events, lambda event: event.order.content.sale)
    known = [
        span
        for sale, definition in evidence.sales.items()
        if definition.get("draw")
        for span in spans(definition, changes.get(sale, []), events.get(sale, []))
    ]
    moments = [(fault, *moment_of(evidence, fault)) for fault in evidence.all(Fault)]
    return {
        phase: [
            fault
            for fault, first, last in moments
            if any(name == phase and began <= last and first <= ended for name, began, ended in known)
        ]
        for phase in PHASES
    }
