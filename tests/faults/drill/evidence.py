"""What a drill left in its directory, arranged for the checks."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple, TypeVar

from .history import EVENTS_FILE, LOST_EVENTS_FILE, Call, Fault, Json, LedgerLoss, Record, read_history

COMMIT_SECONDS = 1  # `updated_at` is when a transaction began.
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def group(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def read_lines(path: Path) -> Iterator[Json]:
    with path.open() as file:
        yield from map(json.loads, file)


class Content(NamedTuple):
    """What is fixed when a purchase is accepted."""

    sale: str
    buyer: str
    sku: str
    quantity: int
    amount: int
    currency: str


@dataclass(frozen=True, slots=True)
class Order:
    """One version of an order, from an answer, an event or a row."""

    id: str
    content: Content
    version: int
    status: str
    holds_units: bool
    reason: str | None
    created_at: float
    updated_at: float
    pay_by: float | None
    payments: dict[str, str]  # The status of each.
    ticket: str | None
    tier: int | None
    place: int | None
    abandoned: bool

    @classmethod
    def parse(cls, fields: Json) -> "Order":
        return cls(
            fields["id"],
            Content(*(fields[name] for name in Content._fields)),
            *(fields[name] for name in ("version", "status", "holds_units", "reason")),
            *(fields[name] and seconds(fields[name]) for name in ("created_at", "updated_at", "pay_by")),
            {payment["id"]: payment["status"] for payment in fields["payments"] or ()},
            *(fields[name] for name in ("ticket", "tier", "place", "abandoned")),
        )

    @classmethod
    def parse_row(cls, row: Json) -> "Order":
        return cls.parse(row | {"abandoned": row["given_up"] or row["status"] == "expired"})


@dataclass(frozen=True, slots=True)
class OrderEvent:
    id: str
    published: float
    key: str
    type: str
    order: Order


@dataclass
class Evidence:
    records: list[Record] = field(default_factory=list)
    sales: dict[str, Json] = field(default_factory=dict)  # The ledger's definitions.
    items: list[Json] = field(default_factory=list)
    orders: dict[str, Order] = field(default_factory=dict)
    sale_events: list[Json] = field(default_factory=list)  # Their `data`.
    sale_snapshots: list[Json] = field(default_factory=list)
    order_events: list[OrderEvent] = field(default_factory=list)
    snapshots: list[OrderEvent] = field(default_factory=list)
    # Each event id's types, with a hash of the data.
    meanings: dict[str, set[tuple[str, int]]] = field(default_factory=dict)
    # Each subject's highest version, among the events that Kafka has not lost since.
    latest_kept: dict[str, int] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, directory: Path) -> "Evidence":
        patterns = ("*-[0-9]*.log", "replay.log", "publish.log")
        logs = sorted(log for pattern in patterns for log in (directory / "stack").glob(pattern))
        evidence = cls(
            records=list(read_history(directory)),
            sales={
                row["id"]: json.loads(row["document"]) | {"version": row["version"]}
                for row in read_lines(directory / "sales.jsonl")
            },
            items=list(read_lines(directory / "items.jsonl")),
            orders={row["id"]: Order.parse_row(row) for row in read_lines(directory / "orders.jsonl")},
            logs={log.name: log.read_text(errors="replace") for log in logs},
        )
        for path in filter(Path.exists, (directory / LOST_EVENTS_FILE, directory / EVENTS_FILE)):
            for line in read_lines(path):
                is_lost = path.name == LOST_EVENTS_FILE
                evidence.add_event(line["published_ms"] / 1000, line["key"], line["event"], is_lost)
        return evidence

    def add_event(self, published: float, key: str, event: Json, is_lost: bool = False) -> None:
        kind, data = event["type"], event.get("data")
        self.meanings.setdefault(event["id"], set()).add((kind, hash(json.dumps(data, sort_keys=True))))
        if kind.startswith("ledger."):
            return
        if not is_lost:
            self.latest_kept[data["id"]] = max(data["version"], self.latest_kept.get(data["id"], 0))
        if kind == "sale.updated":
            self.sale_events.append(data)
        elif kind == "sale.snapshot":
            self.sale_snapshots.append(data)
        else:
            events = self.snapshots if kind == "order.snapshot" else self.order_events
            events.append(OrderEvent(event["id"], published, key, kind, Order.parse(data)))

    def was_lost_unannounced(self, changed_at: float) -> bool:
        """Whether the ledger may have been lost with a change of that time still in its outbox."""
        return any(
            loss.announced_until - COMMIT_SECONDS <= changed_at <= loss.lost_by
            for loss in self.all(LedgerLoss)
        )

    def all(self, kind: type[T]) -> list[T]:
        return self._records_by_type.get(kind, [])

    def calls(self, *actions: str) -> list[Call]:
        """In the order of their answers."""
        return [call for call in self.all(Call) if call.action in actions]

    @cached_property
    def calls_by_sale(self) -> dict[str, list[Call]]:
        return group(self.all(Call), lambda call: call.sale)

    @cached_property
    def _records_by_type(self) -> dict[type, list]:
        return group(self.records, type)

    @cached_property
    def began(self) -> float:
        return min((call.sent for call in self.all(Call)), default=0)

    @cached_property
    def calm_since(self) -> float:
        return max((fault.ended for fault in self.all(Fault)), default=self.began)

    @cached_property
    def attempts(self) -> dict[tuple[str, str, str], list[Call]]:
        """The calls of each purchase, by sale, buyer and key."""
        return group(self.calls("buy"), lambda call: (call.sale, call.buyer, call.key))

    @cached_property
    def shown(self) -> list[tuple[Call, Order]]:
        """Every order in an answer."""
        calls = self.calls("buy", "poll", "cancel", "pay", "refund", "revoke")
        return [
            (call, Order.parse(call.answer.get("order", call.answer))) for call in calls if call.is_success
        ]

    @cached_property
    def lives(self) -> dict[str, dict[int, OrderEvent]]:
        """The first announcement of each version of each order, oldest version first. A snapshot counts
        only for a change that was lost with the ledger, since Redis does not know its event's type."""
        lives: dict[str, dict[int, OrderEvent]] = {}
        stand_ins = [event for event in self.snapshots if self.was_lost_unannounced(event.order.updated_at)]
        for event in sorted(self.order_events + stand_ins, key=lambda e: (e.order.version, e.published)):
            lives.setdefault(event.order.id, {}).setdefault(event.order.version, event)
        return lives

    @cached_property
    def sightings(self) -> dict[str, list[tuple[float, Order]]]:
        """Each order as events and answers showed it, with a time by which the change had been made."""
        found = [(event.published, event.order) for event in self.order_events + self.snapshots]
        found += [(call.received, order) for call, order in self.shown]
        return group(found, lambda sighting: sighting[1].id)

    @cached_property
    def withdrawals(self) -> dict[str, float]:
        """When each order was first asked to be cancelled, whatever the answer."""
        calls = group(self.calls("cancel", "revoke"), lambda call: call.order)
        return {order: min(call.sent for call in its_calls) for order, its_calls in calls.items()}

    def committed_by(self, order: str, version: int) -> float:
        """The ledger had that version or a later one by this time. Infinite if nothing shows so."""
        times = (at for at, seen in self.sightings.get(order, ()) if seen.version >= version)
        return min(times, default=inf)

    def when(self, time: float) -> str:
        return f"{time - self.began:.3f} s"

    def describe(self, call: Call) -> str:
        subject = " ".join(filter(None, (call.action, call.sale, call.buyer, call.key, call.order)))
        return f"{subject} at {call.server}, sent at {self.when(call.sent)}, got {call.outcome}"
