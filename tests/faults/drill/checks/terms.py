"""What the checks share."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import inf

from ..evidence import Evidence, seconds
from ..history import Call, Fault, Json, Look

Breaches = Iterator[tuple[str, str]]  # The rule that was broken, and how.

RECOVERY_SECONDS = 30
CLOCK_GRAIN_SECONDS = 0.002
LEASE_SLACK_SECONDS = 1


def item_of(definition: Json, sku: str) -> Json:
    return next(item for item in definition["items"] if item["sku"] == sku)


def stocks(definition: Json) -> dict[str, int]:
    return {item["sku"]: item["stock"] for item in definition["items"]}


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
