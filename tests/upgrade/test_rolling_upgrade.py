"""The documented order, while buyers buy and the shop reports payments: the workers first, one at a time, and
then the gateways. Clients send a request again after a 503, as the API tells them to."""

import itertools
import threading
from collections import Counter
from contextlib import suppress

import pytest

from support.sale import OUTCOME_UNKNOWN, UNAVAILABLE
from support.stack import GATEWAYS, PROGRAMS, WORKERS
from support.timing import eventually
from support.tools import messages
from upgrade.installation import released_installation

PAUSE_SECONDS = 0.01  # Leaves the programs processor time to start in.


@pytest.fixture(params=["kafka", "redis"])
def stack(request, tmp_path):
    with released_installation(tmp_path, request.param) as stack:
        yield stack


class Traffic:
    def __init__(self, stack, sale):
        self.is_over = threading.Event()
        self.served = Counter()  # Purchases and payments, by the program that took them.
        self.accepted, self.paid = set(), set()
        self._sale = sale
        self._gateways = itertools.cycle(zip(GATEWAYS, stack.gateways, strict=True))
        self._workers = itertools.cycle(zip(WORKERS, stack.merchants, strict=True))
        self._numbers = itertools.count()

    def _insist(self, programs, send):
        def attempt():
            name, endpoint = next(programs)
            with suppress(ConnectionError):
                reply = send(endpoint)
                return reply.outcome not in (UNAVAILABLE, OUTCOME_UNKNOWN) and (name, reply)

        name, reply = eventually(attempt)
        return name, reply.expect(200, 202)

    def _check_out(self, number):
        sale = self._sale
        gateway, order = self._insist(
            self._gateways, lambda via: sale.buy(f"buyer-{number}", key="k", via=via)
        )
        self.accepted.add(order["id"])
        self.served[gateway] += 1
        if number % 3 == 0:
            return
        while order["status"] == "queued":  # A released worker takes no payment for a queued order.
            _, order = self._insist(
                self._gateways, lambda via, order=order: sale.poll(order, via=via, wait=5)
            )
        path = f"/admin/v1/orders/{order['id']}/pay"
        worker, verdict = self._insist(self._workers, lambda via: via.post(path, {"payment_id": "pi_1"}))
        assert verdict["payment"]["status"] == "accepted"
        self.paid.add(order["id"])
        self.served[worker] += 1

    def keep_checking_out(self):
        while not self.is_over.wait(PAUSE_SECONDS):
            self._check_out(next(self._numbers))

    def wait_until_every_program_serves(self):
        before = self.served.copy()
        eventually(lambda: all(self.served[name] >= before[name] + 10 for name in PROGRAMS))


def test_a_rolling_upgrade_loses_no_purchase_and_no_payment(stack, background):
    sale = stack.new_sale(stock=10**6)
    traffic = Traffic(stack, sale)
    clients = [background(traffic.keep_checking_out) for _ in range(4)]
    made_meanwhile = []
    try:
        traffic.wait_until_every_program_serves()
        stack.install_todays_programs()
        for name in (*WORKERS, *GATEWAYS):
            stack.stop(name)
            stack.start(name)
            traffic.wait_until_every_program_serves()
            made_meanwhile.append(sell_a_new_sale_at_each_gateway(stack))
            if name == WORKERS[0]:
                made_meanwhile.append(refund_at_the_first_worker(stack))
    finally:
        traffic.is_over.set()
        for client in clients:
            client.result()

    for each in (sale, *made_meanwhile):
        each.audit()
    assert {order["id"] for order in sale.ledger()} == traffic.accepted
    assert {order["id"] for order in sale.ledger(status="paid")} == traffic.paid
    assert sale.get().expect(200)["buyers"] == len(traffic.accepted)
    if stack.has_kafka:
        eventually(
            lambda: {m["key"] for m in messages(stack, "seckill_events", "order.paid")} >= traffic.paid
        )


def sell_a_new_sale_at_each_gateway(stack):
    """The first worker, which is the first to be upgraded, defines it."""
    sale = stack.new_sale(max_abandoned=None)  # As the notes on upgrading say.
    for number, gateway in enumerate(stack.gateways):
        sale.written(sale.buy_when_possible(f"buyer-{number}", via=gateway))
    return sale


def refund_at_the_first_worker(stack):
    """Payments that are due back and whole refunds are nothing new, so every program must read them."""
    sale = stack.new_sale(max_abandoned=None)
    first, other = stack.merchants
    stories = {  # What follows a payment; then the order's status, whether it has units, and its payments.
        "twice": ([("pay", {"payment_id": "pi_2"})], ("paid", True, ["accepted", "refund_due"])),
        "repaid": (
            [("pay", {"payment_id": "pi_2", "amount": 499}), ("refund", {"payment_id": "pi_2"})],
            ("paid", True, ["accepted", "refunded"]),
        ),
        "kept": ([("refund", {"restock": False})], ("refunded", True, ["refunded"])),
        "restocked": ([("refund", {"restock": True})], ("refunded", False, ["refunded"])),
    }

    def report(order, worker, action, fields):
        path = f"/admin/v1/orders/{order['id']}/{action}"
        return worker.post(path, {"payment_id": "pi_1"} | fields).expect(200)["order"]

    def state(order):
        return order["status"], order["holds_units"], [payment["status"] for payment in order["payments"]]

    def follow(buyer, calls, expected):
        order = sale.written(sale.buy_when_possible(buyer))
        for action, fields in [("pay", {}), *calls]:
            report(order, first, action, fields)
        assert state(eventually(lambda: report(order, other, "pay", {}))) == expected  # A repeat.
        eventually(
            lambda: all(state(sale.poll(order, via).expect(200)) == expected for via in stack.gateways)
        )

    for buyer, story in stories.items():
        follow(buyer, *story)
    return sale
