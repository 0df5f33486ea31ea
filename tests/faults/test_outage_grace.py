"""An outage of Seckill's never costs a buyer who paid in time their unit."""

import pytest

from support.programs import WORKER
from support.replay import wait_for_heartbeats
from support.sale import buyers
from support.stack import WORKERS
from support.timing import eventually, in_parallel, parse_time, sleep_until
from support.tools import sql

DEFAULTS = {"SECKILL_OUTAGE_GRACE_SECONDS": None}  # The stack's own workers have it off.


def pay(stack, worker, order, payment_id="pi_1"):
    """Reports a payment to this worker, and returns the payment's status."""
    path = f"/admin/v1/orders/{order['id']}/pay"
    reply = worker.api.post(path, {"payment_id": payment_id}, token=stack.admin_token)
    return reply.expect(200)["payment"]["status"]


@pytest.mark.parametrize("away", ["workers", "postgres"])
def test_payments_that_met_an_outage_across_pay_by_are_accepted(stack, new_sale, launch, away):
    sale = new_sale(stock=20, payment_seconds=3, late_payment="refund")
    with stack.stopped(*WORKERS):
        worker = launch(WORKER, **DEFAULTS)
        *paying, unpaid = in_parallel(sale.order, buyers(20))
        due = max(parse_time(order["pay_by"]) for order in [*paying, unpaid])
        if away == "workers":
            worker.stop()
            sleep_until(due + 1)
            worker = launch(WORKER, **DEFAULTS)
        else:
            with stack.stopped("postgres"):
                sleep_until(due + 1)
        wait_for_heartbeats(stack)

        statuses = in_parallel(lambda order: eventually(lambda: pay(stack, worker, order)), paying, threads=4)
        assert statuses == ["accepted"] * 19
        assert worker.operations.metrics()["seckill_expiry_grace_seconds"] > 0

        # The wait ends by itself. The test brings its end forward.
        sql(stack, "UPDATE heartbeat SET expiry_resumes_at = now() + interval '1 s'")
        sale.wait_for(unpaid, "expired")
        worker.stop()


def test_the_last_workers_drain_is_part_of_the_outage(stack, new_sale, launch):
    """A load balancer sends it no payments, although its jobs still run."""
    sale = new_sale(payment_seconds=3, late_payment="refund")
    with stack.stopped(*WORKERS):
        draining = launch(WORKER, SECKILL_DRAIN_DELAY_MS=5000, SECKILL_OUTAGE_GRACE_SECONDS=0)
        order = sale.order("ann")
        draining.stop()
        worker = launch(WORKER, **DEFAULTS)
        wait_for_heartbeats(stack)

        assert pay(stack, worker, order) == "accepted"
        worker.stop()


def test_a_payment_does_not_expire_while_it_waits_for_a_thread(
    stack, new_sale, launch, postgres_link, background
):
    sale = new_sale(payment_seconds=3, late_payment="refund")
    with stack.stopped(*WORKERS):
        settings = {"SECKILL_MERCHANT_THREADS": 1, "SECKILL_POSTGRES_TIMEOUT_MS": 60_000} | DEFAULTS
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, **settings)
        slow, waiting = in_parallel(sale.order, buyers(2))

        trap = postgres_link.hold_request(b"pi_slow")
        background(pay, stack, worker, slow, "pi_slow")
        trap.wait()
        status = background(pay, stack, worker, waiting, "pi_waiting")
        sleep_until(parse_time(waiting["pay_by"]))
        wait_for_heartbeats(stack)
        trap.release()

        assert status.result() == "accepted"
        worker.stop()


def test_payments_do_not_wait_for_a_redis_that_hangs(stack, new_sale):
    sale = new_sale(stock=40)
    orders = in_parallel(sale.order, buyers(40))

    with stack.frozen("redis"):
        replies = in_parallel(sale.pay, orders)

    assert {reply.status for reply in replies} == {200}
