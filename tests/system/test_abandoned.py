"""`max_abandoned` stops a buyer from holding a unit for ever without paying."""

import pytest

from support.http import total
from support.sale import definition, item, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import key_of, keys_of, make_overdue, redis

TOO_MANY = (409, "too_many_abandoned")


def give_up(sale, key, **options):
    """Ann takes a hold, and cancels it."""
    order = sale.order("ann", key=key, **options)
    sale.buyer_cancels(order).expect(202)
    return sale.wait_for(order, "cancelled")


def let_expire(stack, sale, key):
    order = sale.order("ann", key=key)
    make_overdue(stack, order)
    return sale.wait_for(order, "expired")


def test_by_default_a_buyer_may_abandon_five_holds(stack, sale):
    assert sale.public()["max_abandoned"] == 5
    sample = 'seckill_purchases_total{outcome="too_many_abandoned"}'
    before = total(stack.gateway_operations, sample)

    orders = [let_expire(stack, sale, "0"), *(give_up(sale, key) for key in "1234")]

    assert [order["abandoned"] for order in orders] == [True] * 5
    assert tally(in_parallel(lambda key: sale.buy("ann", key=key), "5678")) == {TOO_MANY: 4}
    assert [sale.buy("ann", key=key).expect(200) for key in "01234"] == orders
    assert sale.buy("bob").outcome == 202
    assert total(stack.gateway_operations, sample) - before == 4
    live = f"{sale.admin_path}/live"
    eventually(lambda: stack.merchant.get(live).expect(200)["outcomes"].get("too_many_abandoned") == 4)


def test_the_count_is_of_orders_in_the_whole_sale_and_bars_the_line_too(new_sale):
    sale = new_sale(max_abandoned=2, per_buyer_limit=None, items=[item("shoe"), item("hat"), item("sock", 0)])
    give_up(sale, "1", sku="shoe", quantity=5)
    give_up(sale, "2", sku="hat")

    assert {sale.buy("ann", sku=sku, wait=True).outcome for sku in ("shoe", "hat", "sock")} == {TOO_MANY}
    assert new_sale(max_abandoned=1).buy("ann").outcome == 202


def test_a_shops_cancel_a_refund_and_leaving_the_line_do_not_count(new_sale):
    sale = new_sale(max_abandoned=1, stock=1)
    sale.shop_cancels(sale.order("ann", key="revoked")).expect(200)
    refunded = sale.buy_when_possible("ann", key="refunded")
    sale.pay(refunded).expect(200)
    sale.refund(refunded, restock=True).expect(200)
    holder = sale.buy_when_possible("bob")
    left = sale.join("ann", key="left")
    sale.buyer_cancels(left).expect(202)
    sale.wait_for(left, "cancelled")
    assert [order["abandoned"] for order in sale.orders_of("ann")] == [False] * 3

    served = sale.join("ann", key="served")
    sale.shop_cancels(holder).expect(200)
    sale.wait_for(served, "pending_payment")
    sale.buyer_cancels(served).expect(202)

    assert sale.wait_for(served, "cancelled")["abandoned"] is True
    eventually(lambda: sale.buy("ann", key="again").outcome == TOO_MANY)


def test_a_hold_that_is_cancelled_while_it_is_queued_counts(stack, new_sale):
    sale = new_sale(max_abandoned=1)
    with stack.frozen(*WORKERS):
        order = sale.buy("ann").expect(202)
        sale.buyer_cancels(order).expect(202)

    assert sale.wait_for(order, "cancelled")["abandoned"] is True
    assert sale.buy("ann", key="again").outcome == TOO_MANY


def test_a_late_payment_clears_its_order(stack, new_sale):
    sale = new_sale(max_abandoned=1, per_buyer_limit=None)
    late = let_expire(stack, sale, "late")
    assert sale.buy("ann", key="again").outcome == TOO_MANY

    paid = sale.pay(late).expect(200)["order"]

    assert (paid["status"], paid["abandoned"]) == ("paid", False)
    sale.buy_when_possible("ann", key="again")


def test_null_is_unlimited_and_a_limit_set_later_counts_only_the_expired(stack, new_sale):
    sale = new_sale(max_abandoned=None)
    assert [give_up(sale, key)["abandoned"] for key in "123456"] == [False] * 6
    assert let_expire(stack, sale, "7")["abandoned"] is True
    assert sale.put(definition(stock=11)).expect(200)["max_abandoned"] is None

    sale.patch({"max_abandoned": 1}).expect(200)
    assert sale.buy("ann", key="8").outcome == TOO_MANY
    assert sale.put(definition()).blames("`max_abandoned` is left out")

    sale.patch({"max_abandoned": 2}).expect(200)
    assert sale.buy("ann", key="8").outcome == 202


def test_the_count_holds_in_shards_and_survives_the_loss_of_redis(stack, new_sale):
    sales = [new_sale(max_abandoned=2, shards=shards, stock=20) for shards in (1, 2)]
    for sale in sales:
        give_up(sale, "1")
        let_expire(stack, sale, "2")
        assert sale.buy("ann", key="3").outcome == TOO_MANY

    # Only these sales are wiped, or every sale of the earlier tests would be repaired too.
    shards_keys = redis(stack, "KEYS", key_of(sales[1], "*").replace("}", "*}")).split()
    redis(stack, "DEL", *keys_of(stack, sales[0]), *shards_keys)

    for sale in sales:
        sale.buy_when_possible("bob")
        assert eventually(lambda sale=sale: sale.buy("ann", key="3").expect(202, 409))["code"] == TOO_MANY[1]


@pytest.mark.parametrize("value", [0, -1, 1_000_000_001, 1.5, "5"])
def test_a_bad_limit_is_named(unborn_sale, value):
    assert unborn_sale.put(definition(max_abandoned=value)).blames("max_abandoned")
