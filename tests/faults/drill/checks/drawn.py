"""Promise 8: a draw has every entry that was acknowledged in time, happens once, and can be recomputed."""

import hashlib
import hmac
from collections import Counter
from dataclasses import dataclass
from functools import partial
from math import inf

from ..evidence import Evidence, Order, group
from ..history import VIP_PREFIX, Call, Json, Look
from .terms import CLOCK_GRAIN_SECONDS, LEASE_SLACK_SECONDS, Breaches, close_of, lasting

# The values that each state is the first to show.
STEPS = {"open": ("commitment",), "closed": ("entries", "entries_hash"), "drawn": ("secret", "beacon_value")}
FIXED = ("closes_at", "beacon", *(name for names in STEPS.values() for name in names))


@dataclass
class Draw:
    """All that the drill saw of one."""

    sale: str
    definition: Json
    orders: list[Order]
    calls: list[Call]
    answers: list[tuple[float, Json]]  # The sale's `draw` in each answer, and when that came.
    events: list[Json]  # The same in each event.

    @property
    def shown(self) -> list[Json]:
        return [*(draw for _, draw in self.answers), *self.events]

    @property
    def lists(self) -> list[str]:
        return [call.answer["text"] for call in self.calls if call.action == "list" and call.is_success]

    def first_seen(self, name: str) -> float:
        return min((at for at, draw in self.answers if draw[name] is not None), default=inf)


def draws(evidence: Evidence) -> list[Draw]:
    calls = evidence.calls_by_sale
    orders = group(evidence.orders.values(), lambda order: order.content.sale)
    events = group(evidence.sale_events + evidence.sale_snapshots, lambda data: data["id"])
    return [
        Draw(
            sale,
            definition,
            orders.get(sale, []),
            calls.get(sale, []),
            [(call.received, call.answer["draw"]) for call in calls.get(sale, ()) if "draw" in call.answer],
            [data["draw"] for data in events.get(sale, ())],
        )
        for sale, definition in evidence.sales.items()
        if definition.get("draw")
    ]


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def line_of(order: Order) -> str:
    return f"{order.tier} {order.ticket} {order.content.quantity} {order.content.sku}\n"


def check(evidence: Evidence) -> Breaches:
    for draw in draws(evidence):
        yield from check_steps(evidence, draw)
        yield from check_tickets(evidence, draw)
        result = next((shown for shown in draw.shown if shown["state"] == "drawn"), None)
        if result is None or not draw.lists:
            yield "a draw was never finished, or its list never read", draw.sale
            continue
        yield from check_proofs(draw, result)
        yield from check_entries(evidence, draw)
        yield from check_places(draw, result)
    yield from lasting(evidence, flaws)


def flaws(look: Look) -> set[tuple[str, str]]:
    return {("a gateway does not show a draw as drawn", sale) for sale in look.undrawn}


def check_steps(evidence: Evidence, draw: Draw) -> Breaches:
    for name in FIXED:
        if len(values := {shown[name] for shown in draw.shown} - {None}) > 1:
            yield f"a draw's {name} changed", f"{draw.sale}: {sorted(values)}"
    if len(set(draw.lists)) > 1:
        yield "a draw's list changed", f"{draw.sale}: hashes {sorted(set(map(sha256, draw.lists)))}"
    for shown in draw.shown:
        reached = list(STEPS)[: list(STEPS).index(shown["state"]) + 1]
        due = {name for state in reached for name in STEPS[state]} - {
            None if shown["beacon"] else "beacon_value"
        }
        if due != {name for names in STEPS.values() for name in names if shown[name] is not None}:
            yield "a draw does not show the values of its state", f"{draw.sale}: {shown}"
            break
    if (closed_by := draw.first_seen("entries_hash")) < close_of(draw.definition):
        yield "a draw's list was fixed before its close", f"{draw.sale} at {evidence.when(closed_by)}"
    if draw.definition["draw"]["beacon"]:
        given = [call for call in draw.calls if call.action == "reveal"]
        first = min(given, key=lambda call: call.sent, default=None)
        if draw.first_seen("secret") < (first.sent if first else inf):
            yield "a draw was made before the shop gave the beacon's value", draw.sale
        elif first and {shown["beacon_value"] for shown in draw.shown} - {None, first.asked["beacon_value"]}:
            yield "a draw has another beacon's value than the shop gave first", draw.sale
        if len({call.asked["beacon_value"] for call in given if call.is_success}) > 1:
            yield "a draw took a second beacon's value", draw.sale


def check_tickets(evidence: Evidence, draw: Draw) -> Breaches:
    seen = [*draw.orders, *(seen for o in draw.orders for _, seen in evidence.sightings.get(o.id, ()))]
    held = {(order.content.buyer, order.ticket, order.tier) for order in seen if order.ticket is not None}
    for buyer, tickets in group(held, lambda holding: holding[0]).items():
        if len({ticket for _, ticket, _ in tickets}) > 1:
            yield "a buyer has two tickets", f"{draw.sale} {buyer}: {sorted(tickets)}"
    for ticket, holders in group(held, lambda holding: holding[1]).items():
        if len({buyer for buyer, _, _ in holders}) > 1:
            yield "two buyers have one ticket", f"{draw.sale} {ticket}: {sorted(holders)}"
    for buyer, _, tier in held:
        if tier != (0 if buyer.startswith(VIP_PREFIX) and draw.definition.get("vip") is not None else 1):
            yield "an entry is in the wrong tier", f"{draw.sale} {buyer}: {tier}"


def check_proofs(draw: Draw, result: Json) -> Breaches:
    """What any buyer can check."""
    text = draw.lists[0]
    lines = text.splitlines(keepends=True)
    if sha256(result["secret"] or "") != result["commitment"]:
        yield "a draw's secret does not match its commitment", f"{draw.sale}: {result}"
    if (len(lines), sha256(text)) != (result["entries"], result["entries_hash"]):
        yield "a draw's list does not match its hash", f"{draw.sale}: {len(lines)} lines, and {result}"
    if lines != sorted(lines, key=str.encode):
        yield "a draw's list is not sorted", draw.sale


def check_entries(evidence: Evidence, draw: Draw) -> Breaches:
    """Only a cancel from before the close takes an entry off the list, and a gateway may hear of the close a
    lease late. An entry that was rejected is judged by promise 2."""
    listed = Counter(draw.lists[0].splitlines(keepends=True))
    ticketed = Counter(line_of(order) for order in draw.orders if order.ticket)
    if listed != ticketed:
        detail = (
            f"{draw.sale}: only listed {list(listed - ticketed)[:3]}, unlisted {list(ticketed - listed)[:3]}"
        )
        yield "a draw's list is not its orders with a ticket", detail

    closes_at = close_of(draw.definition)
    in_time = {
        call.answer["id"]: call
        for call in draw.calls
        if call.action == "buy" and call.is_success and call.received + CLOCK_GRAIN_SECONDS < closes_at
    }
    for order in draw.orders:
        if order.ticket is None:
            asked_at = evidence.withdrawals.get(order.id, inf)
            is_withdrawn = order.status == "cancelled" and asked_at < closes_at + LEASE_SLACK_SECONDS
            if order.id in in_time and not is_withdrawn and order.status != "rejected":
                detail = f"{evidence.describe(in_time[order.id])} and {order.id}, now {order.status}"
                yield "an entry that was acknowledged before the close is not in the list", detail
        elif order.created_at > closes_at + CLOCK_GRAIN_SECONDS:
            yield "an entry from after the close is in the list", f"{draw.sale}: {order.id}"
        elif any(
            at < closes_at and s.status == "cancelled" for at, s in evidence.sightings.get(order.id, ())
        ):
            yield "an entry that was cancelled before the close is in the list", f"{draw.sale}: {order.id}"


def rank_of(sale: str, result: Json, line: str) -> tuple[str, bytes, bytes]:
    """What sorts the lines of a draw's list, whatever their items."""
    parts = (sale, result["entries_hash"], result["secret"], result["beacon_value"])
    seed = bytes.fromhex(sha256("".join(f"{part or ''}\n" for part in parts)))
    tier, ticket, _ = line.split(" ", 2)
    return tier, hmac.digest(seed, ticket.encode(), "sha256"), line.encode()


def check_places(draw: Draw, result: Json) -> Breaches:
    """The ranking is made from the list alone. An entry that left before it was ranked leaves a gap."""
    places: dict[str, list[int]] = {}  # Of each line, which a buyer may have more than once.
    last: Counter[str] = Counter()
    for line in sorted(draw.lists[0].splitlines(keepends=True), key=partial(rank_of, draw.sale, result)):
        sku = line[:-1].split(" ", 3)[3]
        last[sku] += 1
        places.setdefault(line, []).append(last[sku])

    for order in sorted(draw.orders, key=lambda order: order.id):
        due = (places.get(line_of(order)) or [None]).pop(0) if order.ticket else None
        if order.place is None:
            continue
        detail = f"{draw.sale} {order.content.sku}: {order.id} has place {order.place}"
        if order.ticket and order.place != due:
            yield "a place is not the one that the draw gives", f"{detail}, not {due}"
        elif not order.ticket and order.place <= last[order.content.sku]:
            yield (
                "an order without a ticket is among the draw's places",
                f"{detail} of {last[order.content.sku]}",
            )
