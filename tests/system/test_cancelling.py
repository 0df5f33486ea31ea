"""The buyer or the shop gives an unpaid order up."""

from support.sale import SOLD_OUT, as_shop_sees
from support.stack import WORKERS
from support.timing import eventually
from support.tools import wait_for_workers_to_catch_up


def test_a_buyers_cancel_returns_the_unit_and_the_allowance(new_sale):
    sale = new_sale(stock=1)
    order = sale.order("ann")

    assert sale.buyer_cancels(order).outcome == 202

    assert sale.wait_for(order, "cancelled")["holds_units"] is False
    assert sale.buy_when_possible("ann")["id"] != order["id"]


def test_cancelling_twice_returns_the_unit_once(new_sale):
    sale = new_sale(stock=1)
    order = sale.order("ann")

    assert [sale.buyer_cancels(order).outcome for _ in range(2)] == [202, 202]

    assert sale.wait_for(order, "cancelled")["version"] == 2
    sale.buy_when_possible("bob")
    assert sale.buy("cat").outcome == SOLD_OUT


def test_a_queued_order_can_be_cancelled(stack, sale):
    with stack.frozen(*WORKERS):
        order = sale.buy("ann").expect(202)
        assert sale.buyer_cancels(order).outcome == 202

    sale.wait_for(order, "cancelled")
    assert sale.counts() == {"available": 10, "held": 0, "paid": 0}


def test_a_cancel_may_overtake_its_purchase(stack, sale, buy_unheard):
    with stack.frozen(*WORKERS):
        order = buy_unheard(sale, "hasty buyer")
        assert sale.buyer_cancels(order).outcome == 202
        assert sale.buy("hasty buyer", key="k").outcome == 200  # Only now is the purchase published.

    cancelled = sale.wait_for(order, "cancelled")
    wait_for_workers_to_catch_up(stack)
    assert sale.in_ledger(order) == as_shop_sees(cancelled)


def test_a_buyer_cannot_cancel_a_paid_order(stack, sale):
    paid = sale.pay(sale.order("ann")).expect(200)["order"]

    assert sale.buyer_cancels(paid).outcome == 202
    wait_for_workers_to_catch_up(stack)

    assert sale.in_ledger(paid) == paid


def test_a_buyer_cannot_cancel_the_order_of_another(sale):
    order = sale.order("ann")

    assert sale.buyer_cancels(order | {"buyer": "bob"}).outcome == (404, "order_not_found")


def test_the_shops_cancel_is_seen_at_once_and_may_be_repeated(sale):
    order = sale.order("ann")

    cancelled = sale.shop_cancels(order).expect(200)

    assert (cancelled["status"], cancelled["version"]) == ("cancelled", 2)
    assert as_shop_sees(sale.poll(order).expect(200)) == cancelled
    assert sale.shop_cancels(order).expect(200) == cancelled
    eventually(lambda: sale.remaining() == 10)


def test_the_shop_cannot_cancel_a_paid_order(sale):
    order = sale.order("ann")
    sale.pay(order).expect(200)

    assert sale.shop_cancels(order).outcome == (409, "invalid_state")


def test_a_cancel_of_part_of_an_order_is_refused_and_an_empty_body_is_not(stack, sale):
    order = sale.order("ann")
    cancel = f"/orders/{order['id']}/cancel"

    assert sale.as_buyer("ann", "POST", cancel, {"quantity": 1}).blames("quantity")
    assert sale.as_buyer("ann", "POST", "/tokens", {"sku": "shoe"}).blames("sku")

    assert sale.as_buyer("ann", "POST", "/tokens", {}).outcome == 201
    assert sale.as_buyer("ann", "POST", cancel, b"\r\n").outcome == 202
    assert stack.merchant.post(f"/admin/v1/orders/{order['id']}/cancel", b"\r\n").outcome == 200
