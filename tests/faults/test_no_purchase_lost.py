"""Promise 2: an accepted purchase ends as exactly one order, and so does one whose outcome is unknown."""

import time

import pytest

from support.http import total
from support.programs import GATEWAY, WORKER
from support.sale import OUTCOME_UNKNOWN, UNAVAILABLE, as_shop_sees, cart
from support.stack import WORKERS
from support.timing import eventually
from support.tools import event_types, messages, redis, sql


def test_a_worker_publishes_what_a_gateway_never_did(stack, sale, buy_unheard):
    republished_before = total(stack.worker_operations, "seckill_republished_total")

    order = buy_unheard(sale, "unlucky buyer")

    assert sale.written(order)["status"] == "pending_payment"
    eventually(lambda: total(stack.worker_operations, "seckill_republished_total") > republished_before)


def test_it_is_published_in_its_own_lane(stack, new_sale, buy_unheard):
    sale = new_sale(vip={})

    order = sale.written(buy_unheard(sale, "vip unheard"))

    assert messages(stack, "seckill_requests_vip", order["id"])
    assert not messages(stack, "seckill_requests", order["id"])


def test_a_cart_is_published_with_its_lines_at_the_prices_that_it_was_sold_for(hall, launch, redis_link):
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1)
    hall.order("ann", sku="flyer", via=gateway.api)  # Redis now has the script.
    redis_link.hold_reply(b"doomed buyer").cut()
    reply = hall.buy("doomed buyer", key="k", lines=cart(child=2, adult=1), via=gateway.api)
    assert reply.outcome == OUTCOME_UNKNOWN
    hall.patch({"items": [{"sku": "child", "price": 1}]}).expect(200)

    (order,) = eventually(lambda: hall.ledger(buyer="doomed buyer"))

    assert (order["status"], order["amount"]) == ("pending_payment", 1800)
    assert [(line["sku"], line["quantity"], line["price"]) for line in order["lines"]] == [
        ("child", 2, 400),
        ("adult", 1, 1000),
    ]
    assert hall.counts_of("quotas") == {"hall": (37, 3, 0)}


def test_an_unacknowledged_purchase_outlives_its_gateway(stack, sale, launch):
    gateway = launch(GATEWAY, SECKILL_THREADS=1)
    sale.order("ann", via=gateway.api)

    with stack.frozen("kafka"):
        assert sale.buy("bob", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN
        gateway.kill()

    (order,) = eventually(lambda: sale.ledger(buyer="bob"))
    assert sale.buy_when_possible("bob", key="k")["id"] == order["id"]
    assert sale.counts() == {"available": 8, "held": 2, "paid": 0}


def test_a_gateway_killed_between_redis_and_kafka_leaves_an_order_that_expires(
    new_sale, launch, redis_link, background
):
    sale = new_sale(stock=1, payment_seconds=1)
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url)
    trap = redis_link.hold_reply(b"doomed buyer")
    purchase = background(sale.buy, "doomed buyer", via=gateway.api)

    trap.wait()
    gateway.kill()

    with pytest.raises(ConnectionError):
        purchase.result()
    (order,) = sale.orders_of("doomed buyer")
    sale.expect_order(order)
    sale.wait_for(order, "expired")
    assert sale.buy_when_possible("bob")["status"] == "queued"


def test_a_reply_withheld_by_redis_is_unknown_and_the_retry_gets_the_one_order(sale, launch, redis_link):
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url)
    redis_link.hold_reply(b"patient buyer")

    assert sale.buy("patient buyer", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN

    order = sale.written(sale.buy("patient buyer", key="k").expect(200))
    assert sale.ledger() == [as_shop_sees(order)]


def test_a_call_that_reaches_redis_after_its_deadline_still_becomes_an_order(sale, launch, redis_link):
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url)
    sale.order("ann", via=gateway.api)  # Redis now has the script.
    trap = redis_link.hold_request(b"late buyer")
    assert sale.buy("late buyer", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN

    trap.release()

    (order,) = eventually(lambda: sale.ledger(buyer="late buyer"))
    assert sale.buy("late buyer", key="k").expect(200)["id"] == order["id"]


@pytest.mark.parametrize("hold", ["hold_request", "hold_reply"], ids=["before", "after"])
def test_a_worker_killed_at_its_commit_leaves_one_order(stack, sale, launch, postgres_link, hold):
    with stack.stopped(*WORKERS):
        trap = getattr(postgres_link, hold)(b"COPY orders", b"COMMIT")
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url)
        order = sale.buy("ann").expect(202)
        trap.wait()
        worker.kill()
        trap.cut()
        written = sql(stack, f"SELECT count(*) FROM orders WHERE sale = '{sale.id}'")
        assert written == ("1" if hold == "hold_reply" else "0")

    sale.shop_cancels(sale.written(order)).expect(200)
    eventually(lambda: event_types(stack, order["id"]) == ["order.pending_payment", "order.cancelled"])
    assert sale.counts() == {"available": 10, "held": 0, "paid": 0}


def test_a_lost_sale_stays_closed_until_the_ledger_has_what_is_in_kafka(
    stack, new_sale, launch, postgres_link
):
    sale = new_sale(stock=1)
    with stack.stopped(*WORKERS):
        trap = postgres_link.hold_request(b"COPY orders")
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url)
        order = sale.buy("ann").expect(202)
        trap.wait()
        redis(stack, "FLUSHALL")

        eventually(lambda: "closed for repair" in worker.log)
        past_the_purchase_deadline = time.monotonic() + 4.5
        while time.monotonic() < past_the_purchase_deadline:
            assert sale.buy("bob").outcome == UNAVAILABLE
            time.sleep(0.05)

        trap.release()
        sale.wait_for(order, "pending_payment")
        assert sale.remaining_now() == 0
        worker.stop()
