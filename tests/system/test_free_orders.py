"""An order that costs nothing is confirmed at once, unless the sale holds it like any other."""

import pytest

from support.sale import (
    INVALID_STATE,
    LIMIT_REACHED,
    as_shop_sees,
    assert_each_is_blamed,
    cart,
    definition,
    item,
    verdict,
)
from support.timing import eventually
from support.tools import events, wait_for_workers_to_catch_up


def gift(stock=10):
    return [item("gift", stock, price=0)]


@pytest.mark.parametrize("shards", [1, 3])
def test_a_free_order_is_written_paid_with_no_payment(new_sale, shards):
    sale = new_sale(items=gift(), shards=shards)

    order = sale.order("ann", expected_amount=0)

    assert sale.public()["free_orders"] == sale.get().json["free_orders"] == "confirm"
    assert (order["status"], order["version"], order["payments"], order["owed"]) == ("paid", 1, [], 0)
    assert order["pay_by"] == order["updated_at"]
    assert sale.counts() == {"available": 9, "held": 0, "paid": 1}
    assert sale.buy("ann", key="again").outcome == LIMIT_REACHED


def test_only_the_shop_cancels_a_free_order(stack, new_sale):
    sale = new_sale(items=gift(1))
    order = sale.order("ann")

    sale.buyer_cancels(order).expect(202)
    wait_for_workers_to_catch_up(stack)
    assert sale.in_ledger(order) == as_shop_sees(order)
    cancelled = sale.shop_cancels(order).expect(200)

    assert (cancelled["status"], cancelled["holds_units"], cancelled["version"]) == ("cancelled", False, 2)
    assert sale.shop_cancels(order).expect(200) == cancelled
    assert sale.written(sale.buy_when_possible("ann"))["status"] == "paid"


def test_a_waiting_free_order_is_paid_in_its_turn(new_sale):
    sale = new_sale(items=gift(1), max_unpaid=1)
    holder, line = sale.order("holder"), [sale.join(buyer) for buyer in ("ann", "bob", "cy")]

    sale.shop_cancels(holder).expect(200)
    assert sale.wait_for(line[0], "paid")["version"] == line[0]["version"] + 1
    sale.patch({"items": [{"sku": "gift", "stock": 3}]}).expect(200)

    sale.wait_for(line[2], "paid")
    assert sale.counts() == {"available": 0, "held": 0, "paid": 3}


def test_a_cart_is_free_only_if_all_its_lines_are(new_sale):
    sale = new_sale(items=[*gift(), item("badge", price=0), item("shoe")], max_lines=2, per_buyer_limit=2)

    assert sale.order("ann", lines=cart(gift=1, badge=1))["status"] == "paid"
    assert sale.order("bob", lines=cart(gift=1, shoe=1))["status"] == "pending_payment"


def test_a_free_entry_that_the_shop_put_a_fee_on_must_be_paid(new_sale):
    sale = new_sale(items=gift(0))
    entry = sale.join("ann")
    sale.patch_order(entry, {"adjustments": [{"name": "shipping", "amount": 495}]}).expect(200)

    sale.patch({"items": [{"sku": "gift", "stock": 1}]}).expect(200)

    assert sale.wait_for(entry, "pending_payment")["total"] == 495


def test_a_payment_for_a_free_order_is_owed_back(new_sale):
    sale = new_sale(items=gift())
    order = sale.order("ann")

    answer = sale.pay(order, amount=100).expect(200)

    assert (answer["payment"]["reason"], answer["order"]["owed"]) == ("wrong_amount", 100)
    assert verdict(sale.refund(order)) == ("refunded", "paid")
    assert sale.shop_cancels(order).expect(200)["status"] == "cancelled"


def test_a_free_order_takes_a_payment_of_0_and_is_then_refunded_like_any_other(new_sale):
    sale = new_sale(items=gift(), per_buyer_limit=4)
    order = sale.order("ann", quantity=4)

    assert verdict(sale.pay(order, amount=0)) == ("accepted", "paid")

    assert sale.shop_cancels(order).outcome == INVALID_STATE
    assert verdict(sale.refund(order, refund_id="re_1", amount=0, lines=cart(gift=1))) == ("accepted", "paid")
    assert sale.counts() == {"available": 7, "held": 0, "paid": 3}
    assert verdict(sale.refund(order, restock=True)) == ("refunded", "refunded")


def test_a_sale_that_holds_free_orders_waits_for_a_payment_of_0(new_sale):
    sale = new_sale(items=gift(), free_orders="hold")
    order = sale.order("ann")

    assert (order["status"], sale.public()["free_orders"]) == ("pending_payment", "hold")
    assert verdict(sale.pay(order, amount=0)) == ("accepted", "paid")
    assert sale.shop_cancels(order).outcome == INVALID_STATE
    assert verdict(sale.refund(order, restock=True)) == ("refunded", "refunded")


def test_a_put_changes_free_orders_only_if_it_says_so(new_sale):
    sale = new_sale(items=gift(), free_orders="hold")
    cases = [({"free_orders": bad}, "free_orders") for bad in ("paid", "", True, None)]
    assert_each_is_blamed(sale.patch, cases)

    assert sale.put(definition(items=gift(20))).expect(200)["free_orders"] == "hold"
    held = sale.order("ann")
    sale.put(definition(items=gift(20), free_orders="confirm")).expect(200)

    assert (sale.order("bob")["status"], sale.in_ledger(held)["status"]) == ("paid", "pending_payment")


def test_a_free_order_is_announced_once_as_paid(stack, new_sale):
    sale = new_sale(items=gift())
    order = sale.order("ann")
    sale.shop_cancels(order).expect(200)

    found = eventually(lambda: len(found := events(stack, order["id"])) == 2 and found)

    assert [event["type"] for event in found] == ["order.paid", "order.cancelled"]
    assert found[0]["data"] == as_shop_sees(order)
