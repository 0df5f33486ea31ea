"""Promise 6: while a server is away, answers are quick and honest. Afterwards nobody has to help."""

import time

import pytest

from support.programs import WORKER
from support.sale import OUTCOME_UNKNOWN, SOLD_OUT, UNAVAILABLE, buyers, definition, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel, parse_time, sleep_until
from support.tools import event_types, redis


def refuse_quickly(sale, crowd):
    """Every thread of every gateway refuses, sooner than any timeout would have."""
    began = time.monotonic()
    assert tally(in_parallel(sale.buy, crowd)) == {UNAVAILABLE: len(crowd)}
    return time.monotonic() - began < 1


def all_ready(stack):
    return all(port.is_ready() for port in stack.gateway_operations + stack.worker_operations)


def test_no_buyer_notices_script_flushes(stack, new_sale, background):
    sale = new_sale(stock=600, limits=[{"scope": "sale", "rate": 10**5, "burst": 10**5}])
    rush = background(in_parallel, sale.buy, buyers(600), threads=8)

    while not rush.done():
        redis(stack, "SCRIPT", "FLUSH")
        time.sleep(0.02)

    assert tally(rush.result()) == {202: 600}


def test_without_redis_purchases_are_refused_until_it_returns(stack, sale, wait_for_recovery):
    order = sale.order("ann", key="k")

    with stack.stopped("redis"):
        eventually(lambda: refuse_quickly(sale, buyers(16)))
        assert sale.poll(order).outcome == UNAVAILABLE
        assert all_ready(stack)

    wait_for_recovery()
    assert sale.buy_when_possible("ann", key="k") == order


@pytest.mark.parametrize("server", ["redis", "kafka"])
def test_a_silent_server_is_not_waited_for(stack, new_sale, wait_for_recovery, server):
    sale = new_sale(stock=100)
    with stack.frozen(server):
        began = time.monotonic()
        assert set(tally(in_parallel(sale.buy, buyers(16)))) <= {UNAVAILABLE, OUTCOME_UNKNOWN}
        assert time.monotonic() - began < 6  # The purchase deadline, and as much for a busy machine.
        eventually(lambda: refuse_quickly(sale, buyers(16, "later")))

    wait_for_recovery()


def test_a_full_redis_refuses_purchases_and_still_takes_payments(stack, sale, wait_for_recovery):
    order = sale.order("ann")
    try:
        redis(stack, "CONFIG", "SET", "maxmemory", "1")
        assert tally(in_parallel(sale.buy, buyers(8))) == {UNAVAILABLE: 8}
        sale.pay(order).expect(200)
        sale.wait_for(order, "paid")
    finally:
        redis(stack, "CONFIG", "SET", "maxmemory", "0")

    assert sale.sell_out(buyers(12)) == 9


def test_a_redis_that_refuses_writes_can_still_be_audited(stack, sale):
    sale.order("ann")
    sale.audit()
    before = sale.report()
    try:
        redis(stack, "CONFIG", "SET", "min-replicas-to-write", "1")
        assert sale.buy("bob").outcome == UNAVAILABLE
        assert sale.report() == before
    finally:
        redis(stack, "CONFIG", "SET", "min-replicas-to-write", "0")


def test_a_worker_whose_ledger_is_silent_refuses_and_then_goes_on(stack, sale, launch, postgres_link):
    with stack.stopped(*WORKERS):
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, SECKILL_POSTGRES_TIMEOUT_MS=1000)
        postgres_link.is_flowing.clear()
        order = sale.buy("ann").expect(202)
        assert worker.api.get(sale.admin_path, token=stack.admin_token).outcome == UNAVAILABLE
        eventually(lambda: worker.operations.metrics()['seckill_job_failures_total{name="consume"}'] > 0)

        # Long enough to be put out of the group, which it must then join again.
        eventually(lambda: "MAXPOLL" in worker.log)
        postgres_link.is_flowing.set()
        sale.written(order)
        sale.order("bob")
        worker.stop()


def test_without_kafka_purchases_are_refused_and_payments_are_announced_later(
    stack, new_sale, wait_for_recovery
):
    sale = new_sale(stock=100)
    order = sale.order("ann")

    with stack.stopped("kafka"):
        eventually(lambda: refuse_quickly(sale, buyers(16)))
        assert sale.pay(order).expect(200)["order"]["status"] == "paid"
        assert all_ready(stack)

    wait_for_recovery()
    eventually(lambda: "order.paid" in event_types(stack, order["id"]))


def test_without_postgresql_purchases_are_still_accepted_and_a_pause_stops_them(
    stack, sale, new_sale, wait_for_recovery
):
    paused, resumed = new_sale(stock=100, shards=4), new_sale()

    def is_paused(each):
        return tally(in_parallel(each.buy, buyers(16))) == {(409, "paused"): 16}

    with stack.stopped("postgres"):
        for each in (paused, resumed):
            reply = stack.merchant.post(f"{each.admin_path}/pause")
            assert (reply.outcome, reply.json["stopped"]) == (OUTCOME_UNKNOWN, True)
            assert is_paused(each)
            assert each.public()["state"] == "paused"
        unsure = stack.merchant.post(f"{sale.admin_path}/pause", headers={"If-Match": '"1"'})
        assert (unsure.outcome, "stopped" in unsure.json) == (UNAVAILABLE, False)

        orders = [sale.buy(buyer).expect(202) for buyer in buyers(4)]
        assert sale.poll(orders[0]).expect(200)["status"] == "queued"
        assert sale.get().outcome == UNAVAILABLE
        assert all_ready(stack)

    eventually(resumed.resume)  # Most likely before its pause has been stored.
    wait_for_recovery()
    assert [sale.written(order)["status"] for order in orders] == ["pending_payment"] * 4
    eventually(lambda: paused.get().expect(200)["paused"])
    assert is_paused(paused)
    paused.resume()
    for each in (paused, resumed):
        each.order("ann")
        logged = [(entry["key"], entry["action"]) for entry in each.activity()]
        assert logged == [("admin", "sale.resume"), ("admin", "sale.pause"), ("admin", "sale.create")]


def test_stock_and_keys_survive_time_a_second_preheat_and_a_restart_of_everything(
    stack, sale, wait_for_recovery
):
    first, *_ = [sale.order(buyer, key="k") for buyer in buyers(4)]
    sale.put(definition()).expect(200)

    stack.down()
    stack.up()
    wait_for_recovery()
    sleep_until(parse_time(first["created_at"]) + 10)

    assert sale.buy_when_possible(first["buyer"], key="k") == first
    assert sale.remaining_now() == 6
    assert tally(map(sale.buy, buyers(7, "later"))) == {202: 6, SOLD_OUT: 1}
