"""Gateways and workers are replaced as Kubernetes does it, while buyers buy and the shop reports payments.

A new pod is ready before an old one gets SIGTERM. New connections go on coming until the Service has heard of
that, and kept-alive ones stay even then. No request is tried twice.
"""

import itertools
import threading
from functools import partial

from support.programs import GATEWAY, WORKER
from support.timing import eventually

REPLICAS = 2
DRAIN_DELAY_MS = 3000  # Of the old pods. The new ones have no traffic left when they stop.
PAUSE_SECONDS = 0.005  # Leaves the new pods processor time to start in.


class Deployment:
    """With its Service, which gives each new connection to the next endpoint."""

    def __init__(self, launch, program):
        self._launch = partial(launch, program)
        self._turns = itertools.count()
        self._endpoints = [self._launch(SECKILL_DRAIN_DELAY_MS=DRAIN_DELAY_MS) for _ in range(REPLICAS)]

    def next_api(self):
        endpoints = self._endpoints
        return endpoints[next(self._turns) % len(endpoints)].api

    def wait_until_all_have(self, sample):
        eventually(lambda: all(pod.operations.metrics()[sample] > 0 for pod in self._endpoints))

    def roll(self, latecomer):
        """`latecomer` is given each old pod's API after its SIGTERM, just before the endpoint is removed."""
        old = self._endpoints
        for pod in old:
            self._endpoints = [*self._endpoints, self._launch()]
            pod.terminate()
            eventually(lambda pod=pod: not pod.operations.is_ready())
            latecomer(pod.api)
            self._endpoints = [other for other in self._endpoints if other is not pod]
        for pod in old:  # A rollout goes on while they drain.
            pod.stop()


class Traffic:
    def __init__(self, stack, sale, gateways, workers):
        self.is_over = threading.Event()
        self.accepted, self.paid = [], []
        self._token, self._sale, self._gateways, self._workers = stack.admin_token, sale, gateways, workers
        self._numbers = itertools.count()

    def buy(self, gateway):
        reply = self._sale.buy(f"buyer-{next(self._numbers)}", via=gateway)
        self.accepted.append(reply.expect(202)["id"])
        return reply

    def read_sale(self, worker):
        worker.get(self._sale.admin_path, token=self._token).expect(200)

    def keep_buying(self):
        """On one connection, until an answer says that it is closed."""
        while not self.is_over.is_set():
            with self._gateways.next_api().connect() as connection:
                while not self.is_over.wait(PAUSE_SECONDS):
                    if self.buy(connection).headers["Connection"] == "close":
                        break

    def keep_checking_out(self):
        """On a new connection for each request. A draining gateway ends a long poll early."""
        while not self.is_over.is_set():
            order = self.buy(self._gateways.next_api()).json
            while order["status"] == "queued" and not self.is_over.is_set():
                order = self._sale.poll(order, via=self._gateways.next_api(), wait=5).expect(200)
            if order["status"] != "queued":
                self._pay(order)

    def _pay(self, order):
        path = f"/admin/v1/orders/{order['id']}/pay"
        verdict = self._workers.next_api().post(path, {"payment_id": "pi_1"}, token=self._token).expect(200)
        assert verdict["payment"]["status"] == "accepted"
        self.paid.append(order["id"])


def test_a_rolling_restart_under_load_fails_no_purchase_and_no_payment(stack, new_sale, launch, background):
    sale = new_sale(stock=10**6)
    gateways, workers = Deployment(launch, GATEWAY), Deployment(launch, WORKER)
    traffic = Traffic(stack, sale, gateways, workers)

    def wait_until_every_pod_works():
        gateways.wait_until_all_have('seckill_purchases_total{outcome="accepted"}')
        workers.wait_until_all_have("seckill_ledger_batch_size_sum")
        workers.wait_until_all_have('seckill_order_changes_total{status="paid"}')

    clients = [background(client) for client in [traffic.keep_buying, traffic.keep_checking_out] * 2]
    try:
        wait_until_every_pod_works()
        rollouts = [background(gateways.roll, traffic.buy), background(workers.roll, traffic.read_sale)]
        for rollout in rollouts:
            rollout.result()
        wait_until_every_pod_works()
    finally:
        traffic.is_over.set()
        for client in clients:
            client.result()

    eventually(lambda: {order["id"] for order in sale.ledger()} == set(traffic.accepted))
    assert {order["id"] for order in sale.ledger(status="paid")} == set(traffic.paid)
