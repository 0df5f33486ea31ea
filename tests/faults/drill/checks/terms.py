"""What the checks share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from math import inf
from typing import NamedTuple

from ..evidence import Evidence, Order, seconds
from ..history import Call, Fault, Json, Look

Breaches = Iterator[tuple[str, str]]  # The rule that was broken, and how.

RECOVERY_SECONDS = 30
CLOCK_GRAIN_SECONDS = 0.002
LEASE_SLACK_SECONDS = 1


def item_of(definition: Json, sku: str) -> Json:
    return next(item for item in definition["items"] if item["sku"] == sku)


class Bound(NamedTuple):
    """An item's own stock, or a quota."""

    kind: str
    name: str
    skus: frozenset[str]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def count(self, units: Mapping[str, int]) -> int:
        return sum(units.get(sku, 0) for sku in self.skus)


def stocks(definition: Json) -> dict[Bound, int]:
    """The drill raises them, and never changes which there are."""
    items = (item for item in definition["items"] if item["stock"] is not None)
    return {Bound("item", item["sku"], frozenset([item["sku"]])): item["stock"] for item in items} | {
        Bound("quota", quota["id"], frozenset(quota["skus"])): quota["stock"]
        for quota in definition.get("quotas", ())
    }


def rivals_of(bounds: Iterable[Bound], skus: Collection[str]) -> set[str]:
    """These items, and those that share a quota with any of them."""
    return {sku for bound in bounds if not bound.skus.isdisjoint(skus) for sku in bound.skus}


def is_free(definition: Json, order: Order) -> bool:
    """Such an order is paid as it gets its units. It needs no payment, though it takes one of 0."""
    return order.content.amount == order.total == 0 and definition.get("free_orders") != "hold"


def units_held(evidence: Evidence) -> defaultdict[str, Counter[str]]:
    """By the ledger's orders, in each sale."""
    held: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for order in evidence.orders.values():
        held[order.content.sale].update(order.held)
    return held


def end_of(definition: Json) -> float:
    return seconds(definition["ends_at"]) if definition.get("ends_at") else inf


def close_of(definition: Json) -> float:
    """A sale without a draw is past it from the start."""
    return seconds(definition["draw"]["closes_at"]) if definition.get("draw") else -inf


def passes(units: int, limit: int | None) -> bool:
    return limit is not None and units > limit


def lasting(evidence: Evidence, flaws: Callable[[Look], set[tuple[str, str]]]) -> Breaches:
    """A look takes time, and orders may change during it. So a flaw counts if the last look has it, or two
    in a row once the time for recovery is over."""
    looks = evidence.all(Look)
    late = [look for look in looks if look.at > evidence.calm_since + RECOVERY_SECONDS]
    found = dict.fromkeys(flaws(looks[-1]), looks[-1].at) if looks else {}
    for before, after in pairwise(late):
        found |= dict.fromkeys(flaws(before) & flaws(after), after.at)
    for (rule, detail), at in sorted(found.items()):
        yield rule, f"{detail}, {at - evidence.calm_since:.0f} s after the last fault"


def overlaps(evidence: Evidence, call: Call, kinds: tuple[str, ...], slack: float = 0) -> bool:
    """Whether the call was under way during a fault of these kinds, or within `slack` seconds after one."""
    return any(
        fault.kind in kinds and fault.began < call.received and call.sent < fault.ended + slack
        for fault in evidence.all(Fault)
    )
