"""Promise 1: units never pass a stock, a quota or a limit. The drill never lowers any.

A waiting order counts toward its buyer's limits, but not toward a stock or a quota.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..evidence import Content, Evidence, Order, seconds
from ..history import Json
from .terms import CLOCK_GRAIN_SECONDS, Bound, Breaches, item_of, passes, stocks, units_held

OVERSOLD = {"item": "an item is oversold", "quota": "a quota is oversold"}


class Change(NamedTuple):
    at: float
    sign: int
    units: Counter[str]
    content: Content


class Holdings:
    def __init__(self, evidence: Evidence) -> None:
        self._sales = evidence.sales
        self._units: Counter[tuple[str, ...]] = Counter()

    def add_to_stocks(self, change: Change, offered: dict[Bound, int]) -> Breaches:
        for bound, stock in offered.items():
            scope = change.content.sale, str(bound)
            yield from self._add(OVERSOLD[bound.kind], scope, change.sign * bound.count(change.units), stock)

    def add_to_buyer(self, change: Change) -> Breaches:
        sale, buyer = change.content[:2]
        definition = self._sales[sale]
        for sku, quantity in change.units.items():
            units = change.sign * quantity
            in_sale, in_item = definition["per_buyer_limit"], item_of(definition, sku)["per_buyer_limit"]
            yield from self._add("a buyer is over the sale's limit", (sale, buyer), units, in_sale)
            yield from self._add("a buyer is over an item's limit", (sale, buyer, sku), units, in_item)

    def _add(self, rule: str, scope: tuple[str, ...], units: int, limit: int | None) -> Breaches:
        before = self._units[scope]
        self._units[scope] += units
        if passes(before + units, limit) and not passes(before, limit):
            yield rule, f"{' '.join(scope)}: orders have more than {limit} units"


def units_of_stock(order: Order) -> Counter[str]:
    return order.held


def units_of_buyer(order: Order) -> Counter[str]:
    return order.content.units if order.status == "waiting" else order.held


def check(evidence: Evidence) -> Breaches:
    yield from check_the_end(evidence)
    yield from check_counts(evidence)
    yield from check_the_way(evidence)


def check_the_end(evidence: Evidence) -> Breaches:
    offered = {sale: stocks(definition) for sale, definition in evidence.sales.items()}
    holdings = Holdings(evidence)
    for order in evidence.orders.values():
        content = order.content
        breaches = (
            *holdings.add_to_stocks(Change(0, 1, units_of_stock(order), content), offered[content.sale]),
            *holdings.add_to_buyer(Change(0, 1, units_of_buyer(order), content)),
        )
        yield from ((rule, f"{detail} at the end") for rule, detail in breaches)


def check_counts(evidence: Evidence) -> Breaches:
    """The row of an item that has no stock of its own has some large number instead."""
    held, counted, summed = units_held(evidence), {}, {}
    for sale, definition in evidence.sales.items():
        summed |= {(sale, f"item {i['sku']}"): (None, held[sale][i["sku"]]) for i in definition["items"]}
        summed |= {(sale, str(b)): (stock, b.count(held[sale])) for b, stock in stocks(definition).items()}
    for row in evidence.items:
        has_stock = item_of(evidence.sales[row["sale"]], row["sku"])["stock"] is not None
        counted[row["sale"], f"item {row['sku']}"] = (
            row["stock"] if has_stock else None,
            row["held"] + row["paid"],
        )
    counted |= {(row["sale"], f"quota {row['id']}"): (row["stock"], row["taken"]) for row in evidence.quotas}
    for key in counted | summed:
        if counted.get(key) != summed.get(key):
            detail = f"stock and units taken are {counted.get(key)}, and should be {summed.get(key)}"
            yield "the ledger's counts differ from its orders", f"{' '.join(key)}: {detail}"


def certain_holds(evidence: Evidence, units_of: Callable[[Order], Counter[str]]) -> Iterator[Change]:
    """`updated_at` is when a transaction began, and not when it committed. But a change commits after that
    and before it is published. So units were certainly held from the publication of the change that took
    them to the `updated_at` of the change that gave them back. An order takes all its units at once, and may
    give them back a few at a time."""
    for order in evidence.orders.values():
        life, since, held = evidence.lives.get(order.id, {}), 0.0, Counter[str]()
        if len(life) != order.version:
            continue  # A missing event may be the one that gave the units back.
        for event in life.values():
            units = units_of(event.order)
            if not held:
                since, held = event.published + CLOCK_GRAIN_SECONDS, units
            if (released := held - units) and since < event.order.updated_at:
                yield Change(since, 1, released, order.content)
                yield Change(event.order.updated_at, -1, released, order.content)
            held &= units
        if held:
            yield Change(since, 1, held, order.content)


def in_order(changes: Iterator[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (change.at, change.sign))


def certain_restocks(evidence: Evidence) -> list[Json]:
    """The latest first. A sale that lacks an event is left out, and so is judged by its final stock."""
    announced = {(sale["id"], sale["version"]): sale for sale in evidence.sale_events}
    counts = Counter(sale for sale, _ in announced)
    whole = (
        sale for sale in announced.values() if counts[sale["id"]] == evidence.sales[sale["id"]]["version"]
    )
    return sorted(whole, key=lambda sale: (seconds(sale["updated_at"]), sale["version"]), reverse=True)


def check_the_way(evidence: Evidence) -> Breaches:
    restocks = certain_restocks(evidence)
    offered = {sale: stocks(definition) for sale, definition in evidence.sales.items()}
    holdings = Holdings(evidence)
    for change in in_order(certain_holds(evidence, units_of_stock)):
        while restocks and seconds(restocks[-1]["updated_at"]) <= change.at:
            definition = restocks.pop()
            offered[definition["id"]] = stocks(definition)
        for rule, detail in holdings.add_to_stocks(change, offered[change.content.sale]):
            yield rule, f"{detail} at {evidence.when(change.at)}"
    for change in in_order(certain_holds(evidence, units_of_buyer)):
        for rule, detail in holdings.add_to_buyer(change):
            yield rule, f"{detail} at {evidence.when(change.at)}"
