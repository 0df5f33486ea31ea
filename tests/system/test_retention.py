"""A sale that is over leaves Redis. A retired one comes back on demand, and an archived one never does."""

import time
from functools import partial

import pytest

from support.http import total
from support.retirement import retire_sale
from support.sale import SOLD_OUT, UNAVAILABLE, buyers, definition, tally
from support.timing import eventually, format_time, in_parallel
from support.tools import events, key_of, keys_of, redis

ARCHIVED = (410, "archived")
BUCKETS = [{"scope": "buyer", "rate": 0.001, "burst": 100}]  # Left alone, they would last for days.


@pytest.fixture
def retire(stack, launch):
    return partial(retire_sale, stack, launch)


def test_a_retired_sale_can_be_refunded_and_reopened(new_sale, retire):
    sale = new_sale(stock=2)
    orders = [sale.pay(sale.order(buyer)).expect(200)["order"] for buyer in buyers(2)]
    retire(sale)

    sale.refund(orders[0], restock=True).expect(200)
    sale.put(definition(stock=2, ends_at=None)).expect(200)

    assert tally(map(sale.buy, buyers(3, "later"))) == {202: 1, SOLD_OUT: 2}


def test_a_sale_with_unpaid_orders_stays(stack, new_sale, retire):
    unsettled, endless = new_sale(), new_sale()
    unsettled.order("ann")
    unsettled.put(definition(ends_at=format_time(time.time()))).expect(200)

    retire(new_sale())

    assert keys_of(stack, unsettled)
    assert keys_of(stack, endless)


def test_archiving_frees_redis_and_keeps_the_ledger(stack, new_sale):
    sale = new_sale(limits=BUCKETS)
    paid = sale.pay(sale.order("ann", key="k")).expect(200)["order"]

    archived = sale.archive().expect(200)

    assert (archived["archived"], archived["version"], archived["items"][0]["paid"]) == (True, 2, 1)
    assert sale.archive().expect(200) == sale.get().expect(200) == archived
    assert tally(in_parallel(lambda _: sale.buy("ann", key="k"), range(8))) == {ARCHIVED: 8}
    assert sale.poll(paid).outcome == sale.put(definition()).outcome == ARCHIVED
    assert sale.refund(paid, restock=True).expect(200)["order"]["status"] == "refunded"
    assert keys_of(stack, sale) == [key_of(sale, "sale")]
    eventually(lambda: (found := events(stack, sale.id)) and found[-1]["data"]["archived"])


def test_a_sale_stays_archived_when_its_tombstone_has_gone(stack, sale):
    sale.archive().expect(200)
    redis(stack, "DEL", key_of(sale, "sale"))

    eventually(lambda: sale.buy("ann").outcome == ARCHIVED and keys_of(stack, sale) == [key_of(sale, "sale")])


def test_a_retired_sale_can_be_archived(new_sale, retire):
    sale = new_sale()
    retire(sale)

    sale.archive().expect(200)

    assert sale.buy("ann").outcome == ARCHIVED


def test_an_unpaid_order_stops_archiving_even_while_it_is_queued(sale, buy_unheard):
    buy_unheard(sale, "slow buyer")

    assert sale.archive().outcome == (409, "sale_in_use")

    assert sale.buy("bob").status == 202


def test_archiving_waits_only_so_long_for_a_sale_that_another_has_locked(stack, sale):
    server = redis(stack, "HGET", key_of(sale, "sale"), "ready").strip()
    contended = total(stack.worker_operations, "seckill_lock_contended_total")
    redis(stack, "SET", key_of(sale, "lock"), f"{server}:another")

    assert sale.archive().outcome == UNAVAILABLE

    assert total(stack.worker_operations, "seckill_lock_contended_total") > contended
    assert redis(stack, "GETDEL", key_of(sale, "lock")) == f"{server}:another\n"


def test_an_unknown_sale_cannot_be_archived(unborn_sale):
    assert unborn_sale.archive().outcome == (404, "sale_not_found")
