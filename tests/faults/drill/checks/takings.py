"""Promise 1, as the shop sees it: the payments that it was told to keep never pass the stock that it offered.

This reads nothing but the shop's own calls, so it holds even if the ledger has forgotten a payment.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..evidence import Evidence, units_in
from ..history import Call
from .refunds import units_restocked
from .terms import Bound, Breaches, stocks


class Takings:
    """The units of one sale that the shop has certainly been paid for, and has not restocked."""

    def __init__(self) -> None:
        self.units: Counter[str] = Counter()
        self._bought: dict[tuple[str, str], Counter[str]] = {}  # By each payment.
        self._refunds: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)

    def add(self, call: Call) -> None:
        payment = call.order, call.asked["payment_id"]
        self.units.subtract(self._kept(payment))
        if call.action == "refund":
            self._refunds[payment].append(call)
        else:
            self._bought[payment] = units_in(call.answer["order"])
        self.units.update(self._kept(payment))

    def _kept(self, payment: tuple[str, str]) -> Counter[str]:
        bought = self._bought.get(payment, Counter())
        return bought - units_restocked(self._refunds[payment], bought)


def steps(calls: list[Call]) -> Iterator[tuple[float, Call]]:
    """A payment counts from its answer; a restock or a restocking refund, from when it was sent."""
    for call in calls:
        if call.action in ("define", "refund") and call.may_have_acted:
            yield call.sent, call
        elif call.action == "pay" and call.is_success and call.answer["payment"]["status"] == "accepted":
            yield call.received, call


def check(evidence: Evidence) -> Breaches:
    for sale, calls in evidence.calls_by_sale.items():
        offered: Counter[Bound] = Counter()
        takings = Takings()
        worst: dict[Bound, tuple[int, str]] = {}
        for at, call in sorted(steps(calls), key=lambda step: step[0]):
            if call.action == "define":
                offered |= Counter(stocks(call.asked))
                continue
            takings.add(call)
            if call.action == "refund":
                continue
            for bound, stock in offered.items():
                if (paid := bound.count(takings.units)) - stock > worst.get(bound, (0, ""))[0]:
                    detail = f"{paid} units were paid for and {stock} offered, at {evidence.when(at)}"
                    worst[bound] = paid - stock, detail
        for bound, (_, detail) in worst.items():
            yield "the shop was told to keep payments for more than its stock", f"{sale} {bound}: {detail}"
