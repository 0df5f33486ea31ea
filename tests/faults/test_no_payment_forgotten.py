"""Promise 5: an acknowledged payment stays, and every change is announced."""

from support.programs import WORKER
from support.sale import OUTCOME_UNKNOWN, as_shop_sees
from support.stack import WORKERS
from support.timing import eventually, parse_time, sleep_until
from support.tools import event_types, redis, sql, wait_for_the_outbox

PAID = ["order.pending_payment", "order.paid"]


def pay_at(worker, stack, order):
    return worker.api.post(
        f"/admin/v1/orders/{order['id']}/pay", {"payment_id": "pi_1"}, token=stack.admin_token
    )


def test_a_payment_reported_without_redis_reaches_the_buyer_later(stack, sale, wait_for_recovery):
    order = sale.order("ann")

    with stack.stopped("redis"):
        assert sale.pay(order).outcome == 200
        assert sale.in_ledger(order)["status"] == "paid"

    wait_for_recovery()
    assert sale.wait_for(order, "paid")["version"] == 2


def test_a_payment_whose_commit_is_not_heard_is_unknown_and_its_repeat_counts_once(
    stack, sale, launch, postgres_link
):
    order = sale.order("ann")
    worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url)
    postgres_link.hold_reply(b"pi_1", b"COMMIT").cut()

    assert pay_at(worker, stack, order).outcome == OUTCOME_UNKNOWN

    paid = sale.pay(order).expect(200)["order"]
    assert (paid["status"], paid["version"], len(paid["payments"])) == ("paid", 2, 1)
    worker.stop()


def test_a_payment_is_announced_though_its_worker_dies_holding_the_event(stack, sale, launch):
    order = sale.order("ann")
    wait_for_the_outbox(stack)
    with stack.stopped(*WORKERS):
        worker = launch(WORKER)
        with stack.frozen("kafka"):
            pay_at(worker, stack, order).expect(200)
            eventually(
                lambda: sql(stack, "SELECT 1 FROM outbox WHERE sink = 'events' AND leased_until > now()")
            )
            worker.kill()

    wait_for_the_outbox(stack)
    assert event_types(stack, order["id"]) == PAID


def test_a_payment_outlives_a_wipe_and_its_deadline(stack, new_sale):
    sale = new_sale(stock=1, payment_seconds=3)
    order = sale.order("ann")
    paid = sale.pay(order).expect(200)["order"]

    redis(stack, "FLUSHALL")
    sleep_until(parse_time(order["pay_by"]) + 0.5)

    assert as_shop_sees(sale.wait_for(order, "paid")) == paid
    assert sale.sell_out(["bob"]) == 0
