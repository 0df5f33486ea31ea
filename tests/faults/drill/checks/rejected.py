"""Promise 2: an order is rejected only if Redis lost writes, or a late payment took its place.

The third cause, a lowered stock or limit, is not part of the drill. A cause is in sight from when it may
have happened until Redis must have caught up with the ledger.
"""

from collections.abc import Iterator

from ..evidence import Evidence, Order, group
from ..history import Fault
from .terms import RECOVERY_SECONDS, Breaches, rivals_of, stocks

LOSSES = ("kill", "wipe", "roll back", "roll far back", "fail over", "promote stale")
COMMIT_SECONDS = 15  # `updated_at` is when a transaction began, and it may then wait for a lock.


def may_lose_writes(fault: Fault, pool: str | None) -> bool:
    """A cluster replaces a frozen node, and what that then takes in before it hears so is lost. An orderly
    switch to a replica loses nothing, nor does the move of a slot."""
    is_its_redis = fault.target == f"pool-{pool}" if pool else fault.target.startswith("redis")
    is_frozen_node = fault.kind == "freeze" and fault.target.startswith("redis-")
    return is_its_redis and (is_frozen_node or fault.kind in LOSSES)


def late_payments(evidence: Evidence) -> Iterator[Order]:
    """The orders that were paid after they had expired. A lost ledger may have left no event that says so."""
    for order in evidence.orders.values():
        if order.bought_by is None or order.payments[order.bought_by].at < order.pay_by:
            continue
        life = [event.order for event in evidence.lives.get(order.id, {}).values()]
        if len(life) < order.version or any(version.status == "expired" for version in life):
            yield order


def competes(evidence: Evidence, late: Order, order: Order) -> bool:
    if order.reason == "limit_reached":
        return late.content.buyer == order.content.buyer
    bounds = stocks(evidence.sales[order.content.sale])
    return not rivals_of(bounds, order.content.units).isdisjoint(late.content.units)


def is_in_sight(faults: list[Fault], began: float, ended: float, order: Order, rejected_at: float) -> bool:
    for fault in faults:  # Catching up cannot begin until the faults around the cause have ended.
        if fault.began <= ended < fault.ended:
            ended = fault.ended
    return began <= rejected_at + COMMIT_SECONDS and order.created_at <= ended + RECOVERY_SECONDS


def check(evidence: Evidence) -> Breaches:
    faults = sorted(evidence.all(Fault), key=lambda fault: fault.began)
    late_by_sale = group(late_payments(evidence), lambda late: late.content.sale)
    for order in evidence.orders.values():
        if order.status != "rejected":
            continue
        first = evidence.lives.get(order.id, {}).get(1)
        rejected_at = (first.order if first else order).updated_at
        rivals = (
            late for late in late_by_sale.get(order.content.sale, ()) if competes(evidence, late, order)
        )
        pool = evidence.sales[order.content.sale].get("redis_pool")
        losses = [(f.began, f.ended) for f in faults if may_lose_writes(f, pool)]
        causes = losses + [(at, at) for at in (late.payments[late.bought_by].at for late in rivals)]
        if not any(is_in_sight(faults, began, ended, order, rejected_at) for began, ended in causes):
            detail = f"{order.id} ({order.reason}) at {evidence.when(rejected_at)}: {order.content}"
            yield "an order was rejected with no cause in sight", detail
