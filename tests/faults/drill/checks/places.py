"""Promise 7: an order joins the back of its line, has its place to itself, and keeps it."""

from collections import Counter

from ..evidence import Evidence, Order, group
from ..history import Look
from .terms import CLOCK_GRAIN_SECONDS, Breaches, lasting


def check(evidence: Evidence) -> Breaches:
    for order in evidence.orders.values():
        yield from check_order(evidence, order)
    placed = (order for order in evidence.orders.values() if order.place is not None)
    for line in group(placed, lambda order: (order.content.sale, order.content.sku)).values():
        yield from check_line(evidence, sorted(line, key=lambda order: order.place))
    yield from lasting(evidence, flaws)


def check_order(evidence: Evidence, order: Order) -> Breaches:
    life = evidence.versions(order)
    seen = [*(seen for _, seen in evidence.sightings.get(order.id, ())), order]
    first = min((version.version for version in seen if version.place is not None), default=None)
    if first is not None and len(places := {v.place for v in seen if v.version >= first}) > 1:
        yield "an order's place changed", f"{order.id} has had {sorted(places, key=str)}"
    elif life[0].status == "waiting" and order.pay_by is not None and order.place is None:
        yield "an order was served without a place", f"{order.id}: {order.content}"


def check_line(evidence: Evidence, line: list[Order]) -> Breaches:
    """Two orders that reach the ledger together may get their places in either order."""
    name = f"{line[0].content.sale} {line[0].content.sku}"
    for place, count in Counter(order.place for order in line).items():
        if count > 1:
            yield "two orders have one place", f"{name}: place {place}"
    newest = None  # Of the orders ahead that have no ticket.
    for order in (order for order in line if order.ticket is None):
        if newest and evidence.committed_by(order.id, 1) + CLOCK_GRAIN_SECONDS < newest.created_at:
            detail = f"{name}: {newest.id} has place {newest.place}, and {order.id} has {order.place}"
            yield "an order was put ahead of one that was already waiting", detail
        if newest is None or newest.created_at < order.created_at:
            newest = order


def flaws(look: Look) -> set[tuple[str, str]]:
    if look.unplaced and not look.undrawn:
        return {("a waiting order has no place", f"{look.unplaced} have none")}
    return set()
