"""Servers go away and come back. Meanwhile answers are quick and honest; afterwards nobody has to help."""

import time

from support.sale import OUTCOME_UNKNOWN, SOLD_OUT, UNAVAILABLE, buyers, definition, tally
from support.timing import eventually, in_parallel, parse_time, sleep_until
from support.tools import event_types, redis


def refuse_quickly(sale, crowd):
    """Every thread of every gateway refuses, sooner than any timeout would have."""
    began = time.monotonic()
    assert tally(in_parallel(sale.buy, crowd)) == {UNAVAILABLE: len(crowd)}
    return time.monotonic() - began < 1


def all_ready(stack):
    return all(port.is_ready() for port in stack.gateway_operations + stack.worker_operations)


def wait_for_recovery(stack, new_sale):
    """Until a burst wide enough to meet every thread is accepted, and its changes come back out."""
    for merchant in stack.merchants:
        eventually(lambda via=merchant: via.put("/admin/v1/sales/probe", definition()).status in (200, 201))
    sale = new_sale(stock=10**6, per_buyer_limit=None)

    def burst():
        key = str(time.monotonic())
        return tally(in_parallel(lambda buyer: sale.buy(buyer, key=key), buyers(32))) == {202: 32}

    eventually(burst)
    order = sale.order("last")
    eventually(lambda: event_types(stack, order["id"]))


def test_no_buyer_notices_script_flushes(stack, new_sale, background):
    sale = new_sale(stock=600, limits=[{"scope": "sale", "rate": 10**5, "burst": 10**5}])
    rush = background(in_parallel, sale.buy, buyers(600), threads=8)

    while not rush.done():
        redis(stack, "SCRIPT", "FLUSH")
        time.sleep(0.02)

    assert tally(rush.result()) == {202: 600}


def test_without_redis_purchases_are_refused_until_it_returns(stack, sale, new_sale):
    order = sale.order("ann", key="k")

    with stack.stopped("redis"):
        eventually(lambda: refuse_quickly(sale, buyers(16)))
        assert sale.poll(order).outcome == UNAVAILABLE
        assert all_ready(stack)

    wait_for_recovery(stack, new_sale)
    assert sale.buy_when_possible("ann", key="k") == order


def test_a_payment_reported_without_redis_reaches_the_buyer_later(stack, sale, new_sale):
    order = sale.order("ann")

    with stack.stopped("redis"):
        assert sale.pay(order).outcome in (200, UNAVAILABLE)
        assert sale.in_ledger(order)["status"] == "paid"

    wait_for_recovery(stack, new_sale)
    assert sale.wait_for(order, "paid")["version"] == 2


def test_a_silent_redis_is_not_waited_for(stack, sale, new_sale):
    with stack.frozen("redis"):
        began = time.monotonic()
        assert sale.buy("ann").outcome in (UNAVAILABLE, OUTCOME_UNKNOWN)
        assert time.monotonic() - began < 6

    wait_for_recovery(stack, new_sale)


def test_without_kafka_purchases_are_refused_and_payments_are_announced_later(stack, new_sale):
    sale = new_sale(stock=100)
    order = sale.order("ann")

    with stack.stopped("kafka"):
        eventually(lambda: refuse_quickly(sale, buyers(16)))
        assert sale.pay(order).expect(200)["order"]["status"] == "paid"
        assert all_ready(stack)

    wait_for_recovery(stack, new_sale)
    eventually(lambda: "order.paid" in event_types(stack, order["id"]))


def test_without_postgresql_purchases_are_still_accepted(stack, sale, new_sale):
    with stack.stopped("postgres"):
        orders = [sale.buy(buyer).expect(202) for buyer in buyers(4)]
        assert sale.poll(orders[0]).expect(200)["status"] == "queued"
        assert sale.get().outcome == UNAVAILABLE
        assert all_ready(stack)

    wait_for_recovery(stack, new_sale)
    assert [sale.written(order)["status"] for order in orders] == ["pending_payment"] * 4


def test_stock_and_keys_survive_time_a_second_preheat_and_a_restart_of_everything(stack, sale, new_sale):
    first, *_ = [sale.order(buyer, key="k") for buyer in buyers(4)]
    sale.put(definition()).expect(200)

    stack.down()
    stack.up()
    wait_for_recovery(stack, new_sale)
    sleep_until(parse_time(first["created_at"]) + 10)

    assert sale.buy_when_possible(first["buyer"], key="k") == first
    assert sale.remaining() == 6
    assert tally(map(sale.buy, buyers(7, "later"))) == {202: 6, SOLD_OUT: 1}
