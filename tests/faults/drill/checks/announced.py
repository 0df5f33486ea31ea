"""Promise 5: every change is announced, and the announcements tell the same story as all else."""

from itertools import pairwise

from ..evidence import Evidence, OrderEvent, group
from .terms import Breaches, stocks

NEXT_STATUSES = {
    "queued": ("pending_payment", "rejected"),
    "pending_payment": ("paid", "expired", "cancelled"),
    "expired": ("paid",),
    "paid": ("refunded",),
}
HOLDS_UNITS = {"pending_payment": True, "paid": True, "expired": False, "cancelled": False, "rejected": False}


def check(evidence: Evidence) -> Breaches:
    yield from check_against_ledger(evidence)
    yield from check_against_answers(evidence)
    yield from check_sales(evidence)
    for life in evidence.lives.values():
        yield from check_life(life)


def check_against_ledger(evidence: Evidence) -> Breaches:
    for order in evidence.orders.values():
        life = evidence.lives.get(order.id, {})
        if missing := [version for version in range(1, order.version + 1) if version not in life]:
            yield "a change to an order was not announced", f"{order.id} ({order.status}): versions {missing}"
        elif life[order.version].order != order:
            yield "an event differs from the ledger", f"{life[order.version].order}, and {order}"
    for event in evidence.order_events:
        order, kept = event.order, evidence.orders.get(event.order.id)
        if kept is None or order.version > kept.version:
            yield "the ledger lacks a change that was announced", f"{order.id}: version {order.version}"
        if event.key != order.id:
            yield "an event has the wrong key", f"{order.id}: {event.key}"
        if order != evidence.lives[order.id][order.version].order:
            yield "one version was announced in two forms", f"{order.id}: version {order.version}"


def check_against_answers(evidence: Evidence) -> Breaches:
    for call, shown in evidence.shown:
        kept, event = evidence.orders.get(shown.id), evidence.lives.get(shown.id, {}).get(shown.version)
        if shown.version > (kept.version if kept else 0):
            yield "the ledger lacks a change that was shown", f"{evidence.describe(call)} and {shown}"
        elif event is not None and event.order != shown:
            yield (
                "an answer differs from its event",
                f"{evidence.describe(call)} and {shown}, not {event.order}",
            )


def check_life(life: dict[int, OrderEvent]) -> Breaches:
    for before, event in pairwise([None, *life.values()]):
        order = event.order
        if order.version != (before.order.version if before else 0) + 1:
            continue  # The gap is reported already.
        was = before.order.status if before else "queued"
        detail = f"{order.id}: {was} to {order.status} in version {order.version}, as {event.type}"
        if was == order.status:
            is_allowed = event.type.startswith("payment.")
        else:
            is_allowed = order.status in NEXT_STATUSES.get(was, ()) and event.type == f"order.{order.status}"
        if not is_allowed or order.holds_units != HOLDS_UNITS.get(order.status, order.holds_units):
            yield "an order changed in a way that is not allowed", detail
        elif event.type == "order.expired" and order.updated_at < order.pay_by:
            yield "an order expired early", detail


def check_sales(evidence: Evidence) -> Breaches:
    announced = group(evidence.sale_events, lambda sale: (sale["id"], sale["version"]))
    for sale, definition in evidence.sales.items():
        if missing := [v for v in range(1, definition["version"] + 1) if (sale, v) not in announced]:
            yield "a change to a sale was not announced", f"{sale}: versions {missing}"
        elif stocks(announced[sale, definition["version"]][0]) != stocks(definition):
            yield "an event differs from the ledger", f"{sale}: version {definition['version']}"
    for call in evidence.calls("define"):
        if not call.is_success:
            continue
        version = call.answer["version"]
        if version > evidence.sales.get(call.sale, {"version": 0})["version"]:
            yield (
                "the ledger lacks a change that was shown",
                f"{evidence.describe(call)} and version {version}",
            )
        elif any(stocks(sale) != stocks(call.asked) for sale in announced.get((call.sale, version), ())):
            yield "an answer differs from its event", f"{evidence.describe(call)} and version {version}"
