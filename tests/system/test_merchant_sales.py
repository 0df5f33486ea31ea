"""The shop creates, reads and changes sales."""

import pytest

from support.sale import buyers, definition, item, tally
from support.timing import in_parallel

SALE_IN_USE = (409, "sale_in_use")


def test_a_new_sale_has_the_documented_defaults(unborn_sale):
    reply = unborn_sale.put({"currency": "CNY", "items": [item()]})

    created = reply.expect(201)
    assert reply.headers["ETag"] == '"1"'
    assert created == unborn_sale.get().expect(200)
    assert created == created | {
        "id": unborn_sale.id,
        "version": 1,
        "paused": False,
        "buyers": 0,
        "currency": "CNY",
        "name": None,
        "starts_at": None,
        "ends_at": None,
        "per_buyer_limit": 1,
        "payment_seconds": 900,
        "late_payment": "accept",
        "show_remaining": True,
        "entry": "open",
        "token_seconds": 30,
        "vip": None,
        "shards": 1,
        "redis_pool": None,
        "items": [item(name=None, image_url=None, per_buyer_limit=None, available=10, held=0, paid=0)],
        "limits": [
            {"scope": "buyer", "algorithm": "token_bucket", "rate": 3, "burst": 10},
            {"scope": "sale", "algorithm": "token_bucket", "rate": 10000, "burst": 20000},
        ],
    }


def test_what_get_returns_can_be_put_back_and_changes_nothing(new_sale):
    sale = new_sale(
        name="冬季",
        starts_at="2020-01-01T08:00:00.125+08:00",
        limits=[{"scope": "buyer", "rate": 0.1, "burst": 5}],
    )
    sale.order("ann")
    current = sale.get().expect(200)

    assert sale.put(current).expect(200) == current


def test_a_sale_counts_its_buyers_and_units(new_sale):
    sale = new_sale(per_buyer_limit=None)
    sale.order("ann", quantity=2)
    sale.pay(sale.order("ann", quantity=3)).expect(200)
    sale.order("bob")

    assert sale.get().expect(200)["buyers"] == 2
    assert sale.counts() == {"available": 4, "held": 3, "paid": 3}


def test_a_change_raises_the_version_and_every_gateway_obeys_at_once(new_sale):
    sale = new_sale(stock=100)
    early = in_parallel(lambda buyer: sale.buy(buyer).expect(202), buyers(16, "early"))

    assert sale.put(definition(items=[item(stock=100, price=700)])).expect(200)["version"] == 2

    assert {reply.expect(202)["amount"] for reply in in_parallel(sale.buy, buyers(16))} == {700}
    assert {sale.written(order)["amount"] for order in early} == {500}


def test_creating_one_sale_from_many_sides_creates_it_once(unborn_sale):
    replies = in_parallel(lambda _: unborn_sale.put(definition()), range(6))

    assert tally(replies) == {201: 1, 200: 5}
    assert unborn_sale.get().expect(200)["version"] == 1


def test_of_two_edits_of_one_version_the_second_is_stale(sale):
    seen = {"If-Match": sale.get().headers["ETag"]}

    assert sale.put(definition(stock=20), headers=seen).outcome == 200
    assert sale.put(definition(stock=30), headers=seen).outcome == (412, "precondition_failed")
    assert sale.counts()["available"] == 20


def test_stock_can_be_lowered_to_what_is_taken_and_no_further(sale):
    sale.order("ann")
    sale.pay(sale.order("bob")).expect(200)

    assert sale.put(definition(stock=1)).outcome == (409, "stock_below_taken")
    assert sale.put(definition(stock=2)).outcome == 200
    assert sale.buy("cat").outcome == (409, "sold_out")


def test_the_currency_is_fixed_by_the_first_order(sale):
    assert sale.put(definition(currency="EUR")).outcome == 200
    assert sale.buy("ann").expect(202)["currency"] == "EUR"

    assert sale.put(definition(currency="USD")).outcome == SALE_IN_USE


def test_an_order_that_only_redis_knows_fixes_the_currency_too(sale, buy_unheard):
    buy_unheard(sale, "unheard buyer")

    assert sale.put(definition(currency="USD")).outcome == SALE_IN_USE

    sale.buy("unheard buyer", key="k").expect(200)


def test_only_an_item_that_nobody_ordered_can_be_dropped(new_sale):
    sale = new_sale(items=[item("shoe"), item("sock")])
    sale.order("ann", sku="shoe")

    assert sale.put(definition(items=[item("sock")])).outcome == SALE_IN_USE
    assert sale.put(definition(items=[item("shoe")])).outcome == 200
    assert sale.buy("bob", sku="sock").blames("sku")


def test_sales_are_listed_page_by_page(stack, new_sale):
    created = [new_sale().get().expect(200) for _ in range(3)]

    page = stack.merchant.get("/admin/v1/sales?limit=2").expect(200)
    listed = page["sales"]
    while page["next"]:
        assert len(page["sales"]) == 2
        page = stack.merchant.get(f"/admin/v1/sales?limit=2&after={page['next']}").expect(200)
        listed += page["sales"]

    assert [listed.count(sale) for sale in created] == [1, 1, 1]


@pytest.mark.parametrize(("method", "path"), [("GET", ""), ("POST", "/pause"), ("POST", "/resume")])
def test_an_unknown_sale_is_not_found(stack, unborn_sale, method, path):
    assert stack.merchant.request(method, unborn_sale.admin_path + path).outcome == (404, "sale_not_found")


def test_lowering_stock_rejects_queued_purchases_that_no_longer_fit(stack, sale, buy_unheard):
    sale.order("ann")
    queued = buy_unheard(sale, "too late")
    sale.may_reject = True

    lowered = sale.put(definition(stock=1))

    order = sale.written(queued)
    if lowered.status == 200:
        assert (order["status"], order["reason"], order["holds_units"]) == ("rejected", "sold_out", False)
    else:  # A slow machine let the order reach the ledger first.
        assert (lowered.outcome, order["status"]) == ((409, "stock_below_taken"), "pending_payment")
