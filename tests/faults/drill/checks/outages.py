"""Promise 5: a time in which no worker could take payments never costs a buyer who paid in time."""

from itertools import product
from typing import NamedTuple

from ..evidence import Evidence, Order, group
from ..forms import WORKERS
from ..history import Call, Fault
from .terms import Breaches

SHORTEST_SECONDS = 3  # A fault's record ends when the drill has seen its target ready, which takes a while.
RETRY_SECONDS = 6  # The shop tries again within 4.5 s, and expiry waits for 10 s after an outage.
MARGIN_SECONDS = 0.5  # A payment that is sent closer to `pay_by` than this might be late with no fault.


class Outage(NamedTuple):
    began: float
    ended: float


def outages(evidence: Evidence) -> list[Outage]:
    """Those of PostgreSQL and of both workers at once. A held sale is one until its cure."""
    faults = group(evidence.all(Fault), lambda fault: fault.target)
    found = [Outage(f.began, f.ended) for f in faults.get("postgres", []) + faults.get("workers", [])]
    for one, other in product(*(faults.get(worker, []) for worker in WORKERS)):
        found.append(Outage(max(one.began, other.began), min(one.ended, other.ended)))
    return [outage for outage in found if outage.ended - outage.began >= SHORTEST_SECONDS]


def payments_delayed(evidence: Evidence) -> list[tuple[Call, Order]]:
    """The verdicts on payments that came in time, that an outage kept waiting past `pay_by`, and that the
    shop kept sending."""
    long_enough = outages(evidence)
    delayed = []
    for calls in group(evidence.calls("pay"), lambda call: (call.order, call.asked["payment_id"])).values():
        verdict = next((call for call in calls if call.is_success), None)
        if verdict is None:
            continue
        order, first_sent = Order.parse(verdict.answer["order"]), min(call.sent for call in calls)
        if order.pay_by is None or verdict.received < order.pay_by:
            continue
        if any(
            max(first_sent, outage.began) < min(order.pay_by - MARGIN_SECONDS, outage.ended)
            and verdict.received < outage.ended + RETRY_SECONDS
            for outage in long_enough
        ):
            delayed.append((verdict, order))
    return delayed


def check(evidence: Evidence) -> Breaches:
    for verdict, order in payments_delayed(evidence):
        if order.status == "expired" and verdict.answer["payment"]["reason"] == "late":
            detail = f"{evidence.describe(verdict)}; it was due by {evidence.when(order.pay_by)}"
            yield "an outage cost a buyer who paid in time their unit", detail
