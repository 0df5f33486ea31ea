"""Losing costs Redis next to nothing, and yet no winner is ever taken for a loser."""

import time

import pytest

from support.leases import refused_from_memory, wait_until_refused_from_memory
from support.programs import GATEWAY
from support.sale import SOLD_OUT, buyers, definition, tally
from support.stack import WORKERS
from support.timing import eventually, format_time, in_parallel
from support.tools import redis_command_count


def test_losers_are_refused_without_asking_redis(stack, new_sale):
    sale = new_sale(stock=1)
    sale.order("winner")

    # One at a time, so that batching cannot be what saves the commands. Workers would add their own.
    with stack.stopped(*WORKERS), stack.gateway.connect() as connection:
        wait_until_refused_from_memory(stack, lambda: sale.buy("loser", via=connection))
        refused_before = refused_from_memory(stack)
        began, commands_before = time.monotonic(), redis_command_count(stack)
        replies = [sale.buy(buyer, via=connection) for buyer in buyers(3000)]
        commands, seconds = redis_command_count(stack) - commands_before, time.monotonic() - began

    assert tally(replies) == {SOLD_OUT: 3000}
    # Renewals of leases, also of sales that earlier tests left slowed down. Asking would take 30,000.
    assert commands < 100 + 500 * seconds
    assert refused_from_memory(stack) - refused_before > 2700


def test_winners_who_retry_in_the_middle_of_the_rush_get_their_orders(new_sale):
    sale = new_sale(stock=150)

    def buy_and_retry(buyer):
        return sale.buy(buyer, key="k").outcome, sale.buy(buyer, key="k").outcome

    stories = in_parallel(buy_and_retry, buyers(400))

    assert stories.count((202, 200)) == 150
    assert stories.count((SOLD_OUT, SOLD_OUT)) == 250


def test_the_winner_of_a_returned_unit_is_not_refused(new_sale):
    sale = new_sale(stock=1)
    order = sale.order("first")

    for buyer in buyers(5):
        assert tally(in_parallel(sale.buy, buyers(12, "loser"))) == {SOLD_OUT: 12}
        sale.shop_cancels(order).expect(200)
        order = sale.buy_when_possible(buyer, key="k")
        assert tally(in_parallel(lambda name: sale.buy(name, key="k"), [buyer] * 12)) == {200: 12}
        sale.written(order)


@pytest.mark.parametrize("state", ["sold_out", "paused", "ended", "not_started"])
def test_a_closed_sale_still_gives_winners_their_orders(new_sale, state):
    sale = new_sale(stock=20 if state == "sold_out" else 30)
    winners = buyers(20, "winner")
    ids = [sale.buy(buyer, key="k").expect(202)["id"] for buyer in winners]
    if state == "paused":
        sale.pause()
    elif state == "ended":
        sale.put(definition(stock=30, ends_at=format_time(time.time() - 1))).expect(200)
    elif state == "not_started":
        sale.put(definition(stock=30, starts_at=format_time(time.time() + 3600))).expect(200)
    assert tally(in_parallel(sale.buy, buyers(20, "loser"))) == {(409, state): 20}

    retries = in_parallel(lambda buyer: sale.buy(buyer, key="k"), winners)

    assert [reply.expect(200)["id"] for reply in retries] == ids


def test_a_buyer_whose_order_was_cancelled_still_gets_it_from_a_sold_out_sale(new_sale):
    sale = new_sale(stock=1)
    sale.shop_cancels(sale.order("ann", key="k")).expect(200)
    sale.buy_when_possible("bob")
    assert tally(in_parallel(sale.buy, buyers(12))) == {SOLD_OUT: 12}

    assert sale.buy("ann", key="k").expect(200)["status"] == "cancelled"


def test_one_unknown_id_costs_no_more_than_many(launch, redis_link):
    """While a gateway asks Redis about an id, more requests for it must not keep it asking."""
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1)
    eventually(lambda: gateway.api.get("/v1/sales/none").status == 404)

    def ask(_):
        with gateway.api.connect() as connection:
            return [connection.request("GET", "/v1/sales/never").status for _ in range(250)]

    began, redis_link.counted = time.monotonic(), b"{never}:items"
    statuses = {status for some in in_parallel(ask, range(16)) for status in some}

    assert statuses == {404}
    assert (
        0 < redis_link.count <= 2 * (100 + 20 * (time.monotonic() - began))
    )  # Two reads for each that passes.


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"quantity": 2}, "insufficient_stock"),
        ({"quantity": 3}, "limit_reached"),
        ({"expected_amount": 1}, "price_changed"),
    ],
)
def test_a_purchase_that_cannot_succeed_is_looked_up_only_for_a_winner(
    launch, redis_link, new_sale, fields, refusal
):
    sale = new_sale(stock=3, per_buyer_limit=2)
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1)
    assert sale.buy("early", key="k", quantity=4, via=gateway.api).status == 409
    order = sale.order("ann", key="k", quantity=2)
    eventually(lambda: sale.remaining(via=gateway.api) == 1)
    redis_link.counted = b"loser-"  # Any purchase that goes to Redis has its buyer's name in it.

    assert sale.buy("ann", key="k", quantity=2, via=gateway.api).expect(200)["id"] == order["id"]
    replies = in_parallel(
        lambda buyer: sale.buy(buyer, key="k", via=gateway.api, **fields), buyers(30, "loser")
    )

    assert tally(replies) == {(409, refusal): 30}
    assert redis_link.count == 0
    assert sale.buy("loser-last", via=gateway.api).status == 202
    assert redis_link.count > 0
