"""Who gets the units."""

import time

import pytest

from support.sale import LIMIT_REACHED, SOLD_OUT, as_shop_sees, buyers, definition, item, tally
from support.timing import eventually, in_parallel, parse_time


def test_a_purchase_is_accepted_as_a_queued_order(new_sale):
    sale = new_sale(per_buyer_limit=5)
    sent = time.time()

    reply = sale.buy("ann", sku="shoe", quantity=3)

    order = reply.expect(202)
    assert reply.headers["Location"] == f"{sale.path}/orders/{order['id']}"
    assert order["id"].isalnum()
    assert order["id"] == order["id"].lower()[:32]
    assert sent - 0.01 <= parse_time(order["created_at"]) <= time.time()
    assert order == order | {
        "sale": sale.id,
        "buyer": "ann",
        "sku": "shoe",
        "quantity": 3,
        "amount": 1500,
        "currency": "CNY",
        "status": "queued",
        "holds_units": True,
        "version": 0,
        "reason": None,
        "pay_by": None,
        "payments": [],
    }


def test_the_ledger_gives_an_order_its_time_to_pay(new_sale):
    sale = new_sale(payment_seconds=600)
    queued = sale.buy("ann").expect(202)

    order = sale.written(queued)

    assert (order["status"], order["version"]) == ("pending_payment", 1)
    assert order["created_at"] == queued["created_at"]
    assert parse_time(order["created_at"]) - 0.01 <= parse_time(order["pay_by"]) - 600 <= time.time()
    assert sale.in_ledger(order) == as_shop_sees(order)


@pytest.mark.parametrize("body", [None, b"{}"])
def test_an_empty_purchase_buys_one_of_the_only_item(sale, body):
    order = sale.buy("ann", body=body).expect(202)

    assert (order["sku"], order["quantity"]) == ("shoe", 1)


def test_a_crowd_gets_exactly_the_stock(new_sale):
    sale = new_sale(stock=50)

    replies = in_parallel(sale.buy, buyers(400))

    assert tally(replies) == {202: 50, SOLD_OUT: 350}


def test_of_two_quantities_that_do_not_fit_together_exactly_one_wins(new_sale):
    sale = new_sale(stock=12, per_buyer_limit=None)

    replies = in_parallel(lambda quantity: sale.buy(f"wants-{quantity}", quantity=quantity), [12, 2])

    assert [reply.outcome for reply in replies] in ([202, SOLD_OUT], [(409, "insufficient_stock"), 202])


def test_asking_for_more_than_is_left_takes_nothing(new_sale):
    sale = new_sale(stock=3, per_buyer_limit=None)

    assert sale.buy("ann", quantity=4).outcome == (409, "insufficient_stock")
    assert sale.buy("ann", quantity=3).outcome == 202


def test_a_greedy_buyer_gets_one_order_and_leaves_the_rest(new_sale):
    sale = new_sale(stock=100)

    greedy = in_parallel(lambda attempt: sale.buy("greedy", key=f"try-{attempt}"), range(200))
    others = in_parallel(sale.buy, buyers(99))

    assert tally(greedy) == {202: 1, LIMIT_REACHED: 199}
    assert tally(others) == {202: 99}


def test_a_refusal_says_which_limit_was_reached(new_sale):
    sale = new_sale(per_buyer_limit=3, items=[item("shoe", per_buyer_limit=1), item("sock")])
    sale.buy("ann", sku="shoe").expect(202)

    second_shoe = sale.buy("ann", sku="shoe", key="again")
    three_socks = sale.buy("ann", sku="sock", quantity=3)

    assert (second_shoe.outcome, second_shoe.json["limit"]) == (LIMIT_REACHED, "item")
    assert (three_socks.outcome, three_socks.json["limit"]) == (LIMIT_REACHED, "sale")
    assert sale.buy("ann", sku="sock", quantity=2).outcome == 202


def test_items_sell_out_one_by_one(new_sale):
    sale = new_sale(items=[item("shoe", stock=1), item("sock", stock=1, price=30)])
    sale.buy("ann", sku="shoe").expect(202)

    assert sale.buy("bob", sku="shoe").outcome == SOLD_OUT
    assert sale.buy("bob", sku="sock").expect(202)["amount"] == 30


def test_sold_out_says_whether_units_may_return(new_sale):
    sale = new_sale(stock=1)
    order = sale.order("ann")
    assert sale.buy("bob").expect(409)["may_return"] is True

    sale.pay(order).expect(200)

    eventually(lambda: sale.buy("bob").expect(409)["may_return"] is False)


def test_the_largest_quantity_and_amount_stay_exact(new_sale):
    sale = new_sale(
        per_buyer_limit=None,
        items=[item("grain", stock=10**9, price=9_007_199), item("moon", stock=1, price=2**53 - 1)],
    )

    assert sale.order("ann", sku="grain", quantity=10**9)["amount"] == 9_007_199 * 10**9
    assert sale.order("ann", sku="moon")["amount"] == 2**53 - 1


@pytest.mark.parametrize("how", ["cancel", "restock"])
def test_every_gateway_sells_again_within_a_second_of_units_returning(stack, new_sale, how):
    sale = new_sale(stock=2)
    orders = [sale.order(buyer) for buyer in buyers(2)]
    assert tally(in_parallel(sale.buy, buyers(20, "loser"))) == {SOLD_OUT: 20}

    if how == "cancel":
        for order in orders:
            sale.shop_cancels(order).expect(200)
    else:
        sale.put(definition(stock=4)).expect(200)

    for gateway in stack.gateways:
        eventually(lambda via=gateway: sale.buy(via.url, via=via).outcome == 202, seconds=1)
    assert sale.buy("latecomer").outcome == SOLD_OUT


def test_an_unknown_sale_is_not_found(unborn_sale):
    assert unborn_sale.buy("ann").outcome == (404, "sale_not_found")
