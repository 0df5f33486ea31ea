"""A sale in shards is the same sale to its buyers and its shop. Here all shards are on one Redis."""

import pytest

from support.leases import refused_from_memory
from support.programs import GATEWAY, WORKER
from support.sale import (
    LIMIT_REACHED,
    RATE_LIMITED,
    SOLD_OUT,
    UNAVAILABLE,
    buyers,
    definition,
    item,
    rule,
    tally,
)
from support.shards import Shards
from support.timing import eventually, in_parallel
from support.tools import redis


@pytest.fixture
def sharded(stack, new_sale):
    def create(shards=4, **fields):
        sale = new_sale(shards=shards, **fields)
        return sale, Shards(stack, sale)

    return create


@pytest.mark.parametrize(("count", "is_lopsided"), [(64, False), (8, True)])
def test_as_many_buyers_as_units_all_win_however_they_hash(sharded, count, is_lopsided):
    sale, shards = sharded(count, stock=100)
    crowd = shards.new_buyers(5, 100) if is_lopsided else buyers(100)
    assert tally(in_parallel(sale.buy, crowd)) == {202: 100}
    assert tally(in_parallel(sale.buy, buyers(50, "late"))) == {SOLD_OUT: 50}


def test_a_purchase_of_three_succeeds_when_three_shards_hold_one_each(sharded):
    sale, shards = sharded(3, stock=3, per_buyer_limit=None)
    eventually(lambda: shards.spare() == [1, 1, 1])
    assert sale.buy("greedy", quantity=4).outcome == (409, "insufficient_stock")
    assert sale.buy("ann", quantity=3).outcome == 202
    assert shards.spare() == [0, 0, 0]


def test_a_unit_that_returns_to_one_shard_is_sold_in_another(sharded):
    sale, shards = sharded(stock=1)
    first, second = shards.new_buyer(1), shards.new_buyer(2)
    order = sale.order(first)
    assert eventually(lambda: sale.buy(second).expect(409))["may_return"] is True
    sale.shop_cancels(order).expect(200)
    eventually(lambda: sale.buy(second, key="k").status == 202)
    assert sale.buy(first, key="again").outcome == SOLD_OUT


def test_keys_and_limits_hold_and_losers_cost_redis_nothing(stack, sharded):
    sale, shards = sharded(stock=8, per_buyer_limit=2)
    winners = [shards.new_buyer(shard) for shard in range(4)]
    for buyer in winners:
        racing = tally(in_parallel(lambda key, buyer=buyer: sale.buy(buyer, key=key), ["a", "b"] * 5))
        assert racing == {202: 2, 200: 8}
        assert sale.buy(buyer, key="c").outcome == LIMIT_REACHED
    sale.wait_for_remaining(shoe=0)

    before = refused_from_memory(stack)
    assert tally(in_parallel(sale.buy, buyers(200, "late"))) == {SOLD_OUT: 200}
    assert refused_from_memory(stack) - before >= 190
    for buyer in winners:
        assert sale.buy(buyer, key="a").expect(200)["id"] in [order["id"] for order in sale.orders_of(buyer)]


@pytest.mark.parametrize("scope", ["sale", "ip"])
def test_a_rate_limit_that_buyers_share_is_the_whole_sales(sharded, scope):
    for spread in (lambda shards: buyers(40), lambda shards: shards.new_buyers(3, 40)):
        sale, shards = sharded(8, stock=1000, limits=[rule(scope, size=5), rule("buyer", size=9)])
        assert tally(in_parallel(sale.buy, spread(shards))) == {202: 5, RATE_LIMITED: 35}


def test_a_buyers_own_rate_limit_holds_and_waiting_for_units_does_not_use_it(sharded):
    sale, shards = sharded(stock=4, per_buyer_limit=None, limits=[rule("buyer", size=2)])
    buyer = shards.new_buyer(2)
    assert [sale.buy(buyer, key=key, quantity=2).outcome for key in "abc"] == [202, 202, RATE_LIMITED]


def test_a_changed_stock_is_obeyed_at_once(sharded):
    sale, _ = sharded(stock=40)
    sale.put(definition(shards=4, stock=2)).expect(200)
    assert tally(in_parallel(sale.buy, buyers(20))) == {202: 2, SOLD_OUT: 18}
    sale.put(definition(shards=4, items=[item(stock=3), item("hat", stock=1)])).expect(200)
    for sku in ("shoe", "hat"):
        replies = in_parallel(lambda buyer, sku=sku: sale.buy(buyer, sku=sku), buyers(10, sku))
        assert tally(replies) == {202: 1, SOLD_OUT: 9}


def test_a_late_payment_takes_a_unit_from_another_shard(sharded):
    sale, shards = sharded(stock=2, payment_seconds=1)
    late = sale.wait_for(sale.order(shards.new_buyer(1)), "expired")
    sale.put(definition(shards=4, stock=1)).expect(200)
    eventually(lambda: sum(shards.spare()) == 1)
    assert sale.pay(late).expect(200)["order"]["status"] == "paid"
    eventually(lambda: shards.spare() == [0] * 4)
    assert tally(in_parallel(sale.buy, buyers(10, "other"))) == {SOLD_OUT: 10}


def test_a_late_payments_move_is_made_even_if_it_is_never_asked_for(stack, sharded):
    sale, shards = sharded(stock=1, payment_seconds=1)
    late = sale.wait_for(sale.order(shards.new_buyer(1)), "expired")
    sale.wait_for(sale.buy_when_possible(shards.new_buyer(2)), "expired")
    assert shards.spare() == [0, 0, 1, 0]

    with stack.stopped("gateway-1", "gateway-2"):  # They too would ask.
        redis(stack, "HSET", shards.key(0, "sale"), "mover", "another", "turn_until", str(2**50))
        assert sale.pay(late).expect(200)["order"]["status"] == "paid"
        eventually(lambda: redis(stack, "SCARD", "seckill:v1:{-moves}:wanted") == "0\n")
        assert shards.spare() == [0, 0, 1, 0]
        redis(stack, "HDEL", shards.key(0, "sale"), "mover")
        eventually(lambda: shards.spare() == [0] * 4)


def test_units_that_have_just_come_back_count_for_a_large_purchase(stack, launch, sharded):
    gateway = launch(GATEWAY, SECKILL_THREADS=1)
    sale, shards = sharded(3, stock=3, per_buyer_limit=None)
    for _ in range(5):
        order = sale.order(shards.new_buyer(1), quantity=2, via=gateway.api)
        eventually(lambda: sale.remaining(via=gateway.api) == 1)
        sale.shop_cancels(order).expect(200)
        large = sale.buy(shards.new_buyer(2), quantity=3, via=gateway.api).expect(202)
        sale.shop_cancels(sale.written(large)).expect(200)
        eventually(lambda: sum(shards.spare()) == 3 and sale.remaining(via=gateway.api) == 3)


def test_an_item_that_a_shard_has_not_heard_of_is_not_sold_out(stack, launch, sharded):
    sale, shards = sharded(items=[item("shoe"), item("hat")])
    rename = """redis.call('HSET', KEYS[1], ARGV[2], redis.call('HGET', KEYS[1], ARGV[1]))
        redis.call('HDEL', KEYS[1], ARGV[1])"""
    with stack.stopped("worker-1", "worker-2"):
        redis(stack, "EVAL", rename, "1", shards.key(2, "items"), "hat", "aside")
        shown = sale.public(via=launch(GATEWAY).api)["items"]
        redis(stack, "EVAL", rename, "1", shards.key(2, "items"), "aside", "hat")
    assert [each["remaining"] for each in shown] == [10, 10]


def test_one_lost_shard_closes_the_sale_until_it_is_repaired(stack, sharded):
    sale, shards = sharded(stock=20)
    orders = [sale.order(shards.new_buyer(shard), key="k") for shard in (0, 1, 2, 2, 2, 2, 2, 2, 3)]
    redis(stack, "DEL", shards.key(2, "orders"))
    eventually(lambda: sale.buy(orders[3]["buyer"], key="k").outcome == UNAVAILABLE)
    assert sale.buy_when_possible(orders[3]["buyer"], key="k")["id"] == orders[3]["id"]
    assert sale.sell_out(buyers(30, "later")) == 11


def test_a_worker_that_dies_between_the_halves_of_a_move_strands_nothing(
    stack, launch, redis_link, sharded, background
):
    sale, shards = sharded(3, stock=3, per_buyer_limit=None)
    eventually(lambda: shards.spare() == [1, 1, 1])
    buyer = shards.new_buyer(1)
    with stack.stopped("worker-1", "worker-2"):
        mover = launch(WORKER, SECKILL_REDIS_URL=redis_link.url)
        trap = redis_link.hold_request(b"\r\nraise\r\n")
        purchase = background(sale.buy, buyer, key="k", quantity=3)
        trap.wait()
        mover.kill()
        trap.cut()
        assert shards.spare() == [0, 1, 0]
        assert sale.remaining_now() == 3
        assert purchase.result().outcome == UNAVAILABLE  # And not "sold out".
    assert sale.buy_when_possible(buyer, key="k", quantity=3)["quantity"] == 3


def test_shards_can_change_until_there_is_an_order_and_archiving_frees_them_all(stack, sharded):
    sale, _ = sharded(8)
    assert sale.remaining_now() == 10
    assert sale.put(definition(shards=2)).expect(200)["shards"] == 2
    order = sale.order("ann")
    assert redis(stack, "KEYS", f"*{sale.id}/8/*:sale").split() == []

    refusal = sale.put(definition(shards=3))
    assert refusal.outcome == (409, "sale_in_use")
    assert "`shards`" in refusal.json["detail"]
    assert sale.archive().outcome == (409, "sale_in_use")
    sale.order("bob")  # Neither refusal has closed a shard.
    for unpaid in sale.ledger():
        sale.shop_cancels(unpaid).expect(200)
    sale.archive().expect(200)
    assert sale.poll(order).outcome == (410, "archived")
    assert {key.rpartition(":")[2] for key in redis(stack, "KEYS", f"*{{{sale.id}[/}}]*").split()} == {"sale"}


def test_units_move_while_postgresql_is_away(stack, sharded):
    sale, shards = sharded(stock=8)
    crowd = shards.new_buyers(3, 8)
    with stack.frozen("postgres"):
        assert tally(in_parallel(sale.buy, crowd)) == {202: 8}
