"""Promise 5: every change is announced, and the announcements tell the same story as all else."""

from itertools import pairwise

from ..evidence import Evidence, OrderEvent, group, seconds
from ..history import Json
from .terms import Breaches, is_free, stocks

NEXT_STATUSES = {
    "queued": ("pending_payment", "waiting", "rejected"),
    "waiting": ("pending_payment", "cancelled", "unserved"),
    "pending_payment": ("paid", "expired", "cancelled"),
    "expired": ("paid",),
    "paid": ("refunded",),
}
NEXT_STATUSES_IF_FREE = {
    "queued": ("paid", "waiting", "rejected"),
    "waiting": ("paid", "cancelled", "unserved"),
    "paid": ("cancelled",),
}
HOLDS_UNITS = {"pending_payment": True} | dict.fromkeys(
    ("waiting", "unserved", "expired", "cancelled", "rejected"), False
)


def check(evidence: Evidence) -> Breaches:
    yield from check_against_ledger(evidence)
    yield from check_against_answers(evidence)
    yield from check_sales(evidence)
    yield from check_meanings(evidence)
    yield from check_what_is_left(evidence)
    for life in evidence.lives.values():
        yield from check_life(evidence, life)


def unannounced(evidence: Evidence, latest: int, changed_at: dict[int, float]) -> list[int]:
    """The versions up to the latest that have no event, given the times of those that have. Redis keeps no
    history, so of the events that a ledger lost before they went out, only each last one is made again."""

    def is_overtaken(version: int) -> bool:
        following = min((announced for announced in changed_at if announced > version), default=None)
        return following is not None and evidence.was_lost_unannounced(changed_at[following])

    return [v for v in range(1, latest + 1) if v not in changed_at and not is_overtaken(v)]


def check_meanings(evidence: Evidence) -> Breaches:
    for event_id, meanings in evidence.meanings.items():
        if len(meanings) > 1:
            yield "one event id has two meanings", f"{event_id}: {sorted(kind for kind, _ in meanings)}"
    for order in (snapshot.order for snapshot in evidence.snapshots):
        event = evidence.lives.get(order.id, {}).get(order.version)
        if event is not None and event.order != order:
            yield "a snapshot differs from its event", f"{order}, not {event.order}"


def check_what_is_left(evidence: Evidence) -> Breaches:
    """The ledger can be rebuilt from the topic only if that has the last state of everything, even after
    Kafka has lost the events that announced it."""
    announced = {(sale["id"], sale["version"]) for sale in evidence.sale_events}
    latest = [(sale, d["version"]) for sale, d in evidence.sales.items() if (sale, d["version"]) in announced]
    latest += [
        (o.id, o.version) for o in evidence.orders.values() if o.version in evidence.lives.get(o.id, {})
    ]
    for subject, version in latest:
        if evidence.latest_kept.get(subject, 0) < version:
            yield "a state that Kafka lost was not published again", f"{subject}: version {version}"


def check_against_ledger(evidence: Evidence) -> Breaches:
    for order in evidence.orders.values():
        life = evidence.lives.get(order.id, {})
        changed_at = {version: event.order.updated_at for version, event in life.items()}
        if missing := unannounced(evidence, order.version, changed_at):
            yield "a change to an order was not announced", f"{order.id} ({order.status}): versions {missing}"
        elif life[order.version].order != order:
            yield "an event differs from the ledger", f"{life[order.version].order}, and {order}"
    for event in evidence.order_events:
        order, kept = event.order, evidence.orders.get(event.order.id)
        if kept is None or order.version > kept.version:
            yield "the ledger lacks a change that was announced", f"{order.id}: version {order.version}"
        if event.key != order.id:
            yield "an event has the wrong key", f"{order.id}: {event.key}"
        if event.id != f"order:{order.id}:{order.version}":
            yield "an event's id does not name its version", f"{order.id}: {event.id}"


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


def check_life(evidence: Evidence, life: dict[int, OrderEvent]) -> Breaches:
    for before, event in pairwise([None, *life.values()]):
        order = event.order
        if order.version != (before.order.version if before else 0) + 1:
            continue  # The gap is reported already.
        was = before.order.status if before else "queued"
        detail = f"{order.id}: {was} to {order.status} in version {order.version}, as {event.type}"
        is_bought = before is not None and before.order.bought_by is not None
        is_confirmed = not is_bought and is_free(evidence.sales.get(order.content.sale, {}), order)
        next_statuses = (NEXT_STATUSES_IF_FREE if is_confirmed else NEXT_STATUSES).get(was, ())
        if event.type == "order.snapshot":
            is_allowed = order.status in (was, *next_statuses)
        elif event.type == "order.ranked":
            is_allowed = was == order.status == "waiting" and not before.order.place and bool(order.place)
        elif was == order.status:
            is_allowed = event.type.startswith(("payment.", "order.updated"))
        else:
            is_allowed = order.status in next_statuses and event.type == f"order.{order.status}"
        if not is_allowed or order.holds_units != HOLDS_UNITS.get(order.status, order.holds_units):
            yield "an order changed in a way that is not allowed", detail
        elif event.type == "order.expired" and order.updated_at < order.pay_by:
            yield "an order expired early", detail
        elif event.type == "order.pending_payment" and (order.pay_by or 0) <= order.updated_at:
            yield "a hold has no time to be paid in", detail
        elif (was, order.status) == ("paid", "cancelled") and not evidence.calls_on(order.id, "revoke"):
            yield "a free order was cancelled, and not by the shop", detail


def offer(definition: Json) -> tuple:
    """What must be the same in a PUT, its event and the ledger."""
    metadata = [thing.get("metadata") or {} for thing in (definition, *definition["items"])]
    return stocks(definition), metadata


def check_sales(evidence: Evidence) -> Breaches:
    announced = group(evidence.sale_events, lambda sale: (sale["id"], sale["version"]))
    for sale, definition in evidence.sales.items():
        changed_at = {v: seconds(sent[0]["updated_at"]) for (of, v), sent in announced.items() if of == sale}
        if missing := unannounced(evidence, definition["version"], changed_at):
            yield "a change to a sale was not announced", f"{sale}: versions {missing}"
        elif offer(announced[sale, definition["version"]][0]) != offer(definition):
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
        elif any(offer(sale) != offer(call.asked) for sale in announced.get((call.sale, version), ())):
            yield "an answer differs from its event", f"{evidence.describe(call)} and version {version}"
