"""A sale's limits, which all gateways share. Purchases alternate between the two."""

import itertools
import time

import pytest

from support.http import total
from support.programs import GATEWAY
from support.sale import RATE_LIMITED, SOLD_OUT, UNAVAILABLE, buyers, definition, rule, tally
from support.timing import eventually, in_parallel, parse_time
from support.tools import key_of, redis

MONTH = 30 * 24 * 3600
CALLS = "seckill_reserve_batch_size_count"
WAITING = "seckill_waiting_purchases"


def click(sale, buyer, times):
    return tally(sale.buy(buyer, key=f"click-{number}") for number in range(times))


def leaky(rate, burst):
    return {"scope": "sale", "algorithm": "leaky_bucket", "rate": rate, "burst": burst}


@pytest.mark.parametrize("algorithm", ["token_bucket", "fixed_window", "sliding_window"])
def test_gateways_share_the_count_of_each_scope(new_sale, algorithm):
    for scope, left_for_bob in [("sale", 0), ("ip", 0), ("buyer", 3)]:
        sale = new_sale(per_buyer_limit=None, limits=[rule(scope, algorithm, size=3, seconds=MONTH // 10)])

        assert click(sale, "ann", 8) == {202: 3, RATE_LIMITED: 5}
        assert click(sale, "bob", 8)[202] == left_for_bob
        assert sale.buy("bob").json["scope"] == scope


def test_racing_buyers_get_no_more_than_the_burst(new_sale):
    sale = new_sale(stock=100, limits=[rule("sale", size=10)])

    assert tally(in_parallel(sale.buy, buyers(60))) == {202: 10, RATE_LIMITED: 50}


def test_a_buyer_who_is_refused_spends_nothing_of_the_sale(new_sale):
    sale = new_sale(per_buyer_limit=None, limits=[rule("sale", size=5), rule("buyer", size=2)])

    assert click(sale, "greedy", 20) == {202: 2, RATE_LIMITED: 18}
    assert tally(map(sale.buy, buyers(10))) == {202: 3, RATE_LIMITED: 7}


def test_sales_count_apart(stack, new_sale):
    limits = [rule("sale", size=2), rule("buyer", size=1)]
    winter, summer = new_sale(limits=limits), new_sale(limits=limits)

    with stack.gateway.connect() as thread:
        turns = itertools.product((winter, summer), ("first", "second"))
        outcomes = [sale.buy("ann", key=key, via=thread).outcome for sale, key in turns]

    assert outcomes == [202, RATE_LIMITED] * 2


def test_retry_after_is_the_wait_whether_redis_or_memory_refuses(stack, new_sale):
    sale = new_sale(limits=[rule("sale", size=1, seconds=50)])
    began = time.monotonic()
    sale.buy("ann").expect(202)

    with stack.gateway.connect() as thread:
        waits = [int(sale.buy("bob", via=thread).headers["Retry-After"]) for _ in range(3)]

    assert all(50 - (time.monotonic() - began) <= wait <= 51 for wait in waits)


@pytest.mark.parametrize("scope", ["sale", "buyer", "ip"])
def test_a_losers_flood_that_is_refused_does_not_reach_redis(stack, new_sale, scope):
    sale = new_sale(per_buyer_limit=None, limits=[rule(scope, size=1)])
    assert sale.buy("ann", quantity=1001, wait=True).status == 400  # Only Redis refuses this, so it counts.
    calls_before = total(stack.gateway_operations, CALLS)

    with stack.gateway.connect() as thread:
        assert tally(sale.buy("ann", key="k", via=thread) for _ in range(300)) == {RATE_LIMITED: 300}

    assert total(stack.gateway_operations, CALLS) == calls_before + 1


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("algorithm", ["token_bucket", "leaky_bucket", "fixed_window", "sliding_window"])
@pytest.mark.parametrize("scope", ["sale", "buyer", "ip"])
def test_a_winner_whose_rule_is_used_up_gets_the_order_and_no_other(
    stack, new_sale, scope, algorithm, shards
):
    limit = rule(scope, algorithm, size=1, seconds=MONTH if algorithm.endswith("window") else 86400)
    sale = new_sale(per_buyer_limit=None, shards=shards, limits=[limit])

    # Redis refuses each thread's first retry, and its memory the rest. Both leases are older than the order.
    with stack.gateways[0].connect() as here, stack.gateways[1].connect() as there:
        sale.public(via=there)
        order = sale.buy_when_possible("ann", key="k", via=here)
        for thread in (here, here, there, there):
            assert sale.buy("ann", key="k", via=thread).expect(200)["id"] == order["id"]
        for thread in (here, there):
            another = sale.buy("ann", key="another", via=thread)
            assert (another.outcome, another.json["scope"]) == (RATE_LIMITED, scope)
            assert int(another.headers["Retry-After"]) > 1
            assert sale.buy("ann", key="k", quantity=2, via=thread).outcome == (422, "idempotency_key_reused")


def test_a_winner_need_not_win_a_place_again_in_a_busy_sale(stack, new_sale):
    """Every wait is short, and there is always another buyer to take the next place."""
    sale = new_sale(stock=1000, limits=[rule("sale", size=1, seconds=1)])
    order = sale.buy("ann", key="k").expect(202)
    rivals = iter(buyers(10**5))

    def retry_behind_a_rival():
        return (
            sale.buy(next(rivals), via=thread).status == 429
            and sale.buy("ann", key="k", via=thread).status == 200
        )

    with stack.gateway.connect() as thread:
        eventually(retry_behind_a_rival)
        assert {sale.buy("ann", key="k", via=thread).expect(200)["id"] for _ in range(10)} == {order["id"]}


def test_a_winner_does_not_queue_again_in_a_leaky_bucket(stack, new_sale):
    sale = new_sale(limits=[leaky(rate=0.04, burst=1)])
    order = sale.buy("ann", key="k").expect(202)

    assert sale.buy("ann", key="k").expect(200)["id"] == order["id"]

    assert sale.buy("bob").outcome == RATE_LIMITED, "the retry's turn is still to come"


def test_a_change_of_limits_takes_effect_at_once(new_sale):
    sale = new_sale(stock=100, limits=[rule("sale", size=1)])
    assert tally(map(sale.buy, buyers(9))) == {202: 1, RATE_LIMITED: 8}

    for size in (3, 5):
        sale.put(definition(stock=100, limits=[rule("sale", "sliding_window", size=size)])).expect(200)
        assert tally(map(sale.buy, buyers(9, f"up-to-{size}")))[202] == (3 if size == 3 else 2)

    sale.put(definition(stock=100, limits=[])).expect(200)
    assert tally(map(sale.buy, buyers(8, "later"))) == {202: 8}


def test_a_leaky_bucket_makes_buyers_wait_their_turn(new_sale):
    sale = new_sale(limits=[leaky(rate=10, burst=8)])
    began = time.time()

    replies = in_parallel(sale.buy, buyers(9))

    times = sorted(parse_time(reply.expect(202)["created_at"]) for reply in replies)
    assert all(at - began >= turn / 10 - 0.005 for turn, at in enumerate(times))


def test_a_purchase_that_waits_holds_nothing_and_meets_the_sale_as_it_is_then(stack, new_sale, background):
    for seconds in (2, 6, 20):  # A longer wait, if the machine was too slow to cut the stock during it.
        limits = [leaky(rate=1 / seconds, burst=1)]
        sale = new_sale(stock=2, limits=limits)
        earliest_turn = time.monotonic() + seconds
        sale.buy("ann").expect(202)
        waiting = background(sale.buy, "bob")
        eventually(lambda waiting=waiting: waiting.done() or total(stack.gateway_operations, WAITING) == 1)

        behind, cut = sale.buy("cyd"), sale.put(definition(stock=1, limits=limits))
        was_in_time = time.monotonic() < earliest_turn
        outcomes = behind.outcome, cut.outcome, waiting.result().outcome
        if was_in_time:
            break
        sale.may_reject = True

    assert outcomes == (RATE_LIMITED, 200, SOLD_OUT)


def test_waiting_is_bounded_and_ends_when_the_buyer_or_the_gateway_leaves(
    stack, new_sale, launch, background
):
    gateway = launch(GATEWAY, SECKILL_THREADS=1, SECKILL_MAX_WAITERS=1, SECKILL_MAX_IN_FLIGHT=1)
    sale = new_sale(limits=[leaky(rate=0.11, burst=3)])
    sale.buy("ann").expect(202)

    with gateway.api.wire() as wire:
        head = f"POST {sale.path}/orders HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {stack.token('bob')}"
        wire.send(f"{head}\r\n\r\n")
        eventually(lambda: gateway.operations.metrics()[WAITING] == 1)
        assert "waiting for their turn" in sale.buy("cyd", via=gateway.api).expect(503)["detail"]
    eventually(lambda: gateway.operations.metrics()[WAITING] == 0)

    waiting = background(sale.buy, "dan", via=gateway.api)
    eventually(lambda: gateway.operations.metrics()[WAITING] == 1)
    gateway.stop()

    assert waiting.result().outcome == UNAVAILABLE
    assert sale.remaining_now() == 9


def test_a_double_click_is_one_order_however_far_apart_its_turns_are(new_sale):
    sale = new_sale(per_buyer_limit=None, limits=[leaky(rate=1 / 5.2, burst=1)])

    first, second = sale.buy("ann"), sale.buy("ann")

    assert second.expect(200)["id"] == first.expect(202)["id"]


def test_a_refusal_keeps_its_count_for_as_long_as_it_says(stack, new_sale):
    sale = new_sale(limits=[rule("sale", "sliding_window", size=1, seconds=60)])
    sale.buy("ann").expect(202)
    sale.put(definition(limits=[rule("sale", "sliding_window", size=1, seconds=3600)])).expect(200)

    wait = int(sale.buy("bob").headers["Retry-After"])

    assert int(redis(stack, "TTL", key_of(sale, "limit:sale:sliding_window:0:young"))) >= wait > 3000
