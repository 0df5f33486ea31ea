"""What the checks share."""

from collections.abc import Iterator

from ..history import Json

Breaches = Iterator[tuple[str, str]]  # The rule that was broken, and how.

RECOVERY_SECONDS = 30


def item_of(definition: Json, sku: str) -> Json:
    return next(item for item in definition["items"] if item["sku"] == sku)


def stocks(definition: Json) -> dict[str, int]:
    return {item["sku"]: item["stock"] for item in definition["items"]}


def passes(units: int, limit: int | None) -> bool:
    return limit is not None and units > limit
