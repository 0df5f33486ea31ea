"""Promise 1: units never pass a stock or a limit. The drill never lowers either.

A waiting order counts toward its buyer's limits, but not toward the stock.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..evidence import Content, Evidence, Order, seconds
from ..history import Json
from .terms import CLOCK_GRAIN_SECONDS, Breaches, item_of, passes, stocks


class Change(NamedTuple):
    at: float
    units: int
    content: Content


class Holdings:
    def __init__(self, evidence: Evidence) -> None:
        self._sales = evidence.sales
        self.units: Counter[tuple[str, ...]] = Counter()

    def add_to_item(self, content: Content, units: int, stock: int) -> Breaches:
        yield from self._add("an item is oversold", (content.sale, content.sku), units, stock)

    def add_to_buyer(self, content: Content, units: int) -> Breaches:
        sale, buyer, sku = content[:3]
        definition = self._sales[sale]
        in_sale, in_item = definition["per_buyer_limit"], item_of(definition, sku)["per_buyer_limit"]
        yield from self._add("a buyer is over the sale's limit", (sale, buyer), units, in_sale)
        yield from self._add("a buyer is over an item's limit", (sale, buyer, sku), units, in_item)

    def _add(self, rule: str, scope: tuple[str, ...], units: int, limit: int | None) -> Breaches:
        before = self.units[scope]
        self.units[scope] += units
        if passes(before + units, limit) and not passes(before, limit):
            yield rule, f"{' '.join(scope)}: orders have more than {limit} units"


def is_holding(order: Order) -> bool:
    return order.holds_units


def counts_for_buyer(order: Order) -> bool:
    return order.holds_units or order.status == "waiting"


def check(evidence: Evidence) -> Breaches:
    yield from check_the_end(evidence)
    yield from check_the_way(evidence)


def check_the_end(evidence: Evidence) -> Breaches:
    holdings = Holdings(evidence)
    for order in evidence.orders.values():
        content, breaches = order.content, []
        if is_holding(order):
            stock = item_of(evidence.sales[content.sale], content.sku)["stock"]
            breaches += holdings.add_to_item(content, content.quantity, stock)
        if counts_for_buyer(order):
            breaches += holdings.add_to_buyer(content, content.quantity)
        yield from ((rule, f"{detail} at the end") for rule, detail in breaches)
    for row in evidence.items:
        counted = (row["stock"], row["held"] + row["paid"])
        summed = (stocks(evidence.sales[row["sale"]])[row["sku"]], holdings.units[row["sale"], row["sku"]])
        if counted != summed:
            detail = (
                f"{row['sale']} {row['sku']}: stock and units taken are {counted}, and should be {summed}"
            )
            yield "the ledger's counts differ from its orders", detail


def certain_holds(evidence: Evidence, counts: Callable[[Order], bool]) -> Iterator[Change]:
    """`updated_at` is when a transaction began, and not when it committed. But a change commits after that
    and before it is published. So units were certainly held from the publication of the change that took
    them to the `updated_at` of the change that gave them back."""
    for order in evidence.orders.values():
        life, since = evidence.lives.get(order.id, {}), None
        if len(life) != order.version:
            continue  # A missing event may be the one that gave the units back.
        for event in life.values():
            content = event.order.content
            if counts(event.order) and since is None:
                since = event.published + CLOCK_GRAIN_SECONDS
            elif not counts(event.order) and since is not None:
                if since < event.order.updated_at:
                    yield Change(since, content.quantity, content)
                    yield Change(event.order.updated_at, -content.quantity, content)
                since = None
        if since is not None:
            yield Change(since, content.quantity, content)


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
    for at, units, content in sorted(certain_holds(evidence, is_holding)):
        while restocks and seconds(restocks[-1]["updated_at"]) <= at:
            definition = restocks.pop()
            offered[definition["id"]] = stocks(definition)
        for rule, detail in holdings.add_to_item(content, units, offered[content.sale][content.sku]):
            yield rule, f"{detail} at {evidence.when(at)}"
    for at, units, content in sorted(certain_holds(evidence, counts_for_buyer)):
        for rule, detail in holdings.add_to_buyer(content, units):
            yield rule, f"{detail} at {evidence.when(at)}"
