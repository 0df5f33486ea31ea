"""Idempotency keys, and the guard against double clicks."""

import pytest

from support.sale import LIMIT_REACHED, SOLD_OUT, as_shop_sees, definition, item, tally
from support.timing import in_parallel, parse_time, sleep_until


def test_one_key_fifty_times_at_once_is_one_order(new_sale):
    sale = new_sale(per_buyer_limit=None)

    replies = in_parallel(lambda _: sale.buy("ann", key="k"), range(50), threads=50)

    assert tally(replies) == {202: 1, 200: 49}
    assert len({reply.json["id"] for reply in replies}) == 1


def test_a_repeat_gets_the_order_as_it_is_now(sale):
    paid = sale.pay(sale.order("ann", key="k")).expect(200)["order"]

    assert as_shop_sees(sale.buy("ann", key="k").expect(200)) == paid


def test_a_winner_who_lost_the_reply_gets_the_order_from_another_gateway(stack, new_sale):
    sale = new_sale(stock=1)
    first, second = stack.gateways
    order = sale.buy("ann", key="k", via=first).expect(202)
    assert sale.buy("bob", via=second).outcome == SOLD_OUT

    assert sale.buy("ann", key="k", via=second).expect(200)["id"] == order["id"]


def test_buying_again_after_a_cancel_needs_a_new_key(sale):
    sale.shop_cancels(sale.order("ann", key="old")).expect(200)

    assert sale.buy("ann", key="old").expect(200)["status"] == "cancelled"
    assert sale.buy("ann", key="new").outcome == 202


@pytest.mark.parametrize("other", [{"sku": "sock"}, {"sku": "shoe", "quantity": 2}], ids=["sku", "quantity"])
def test_a_key_cannot_be_reused_for_another_purchase(new_sale, other):
    sale = new_sale(per_buyer_limit=None, items=[item("shoe"), item("sock")])
    sale.buy("ann", key="k", sku="shoe").expect(202)

    assert sale.buy("ann", key="k", **other).outcome == (422, "idempotency_key_reused")


def test_a_key_belongs_to_one_buyer_in_one_sale(new_sale):
    winter, summer = new_sale(), new_sale()

    replies = [winter.buy("ann", key="k"), winter.buy("bob", key="k"), summer.buy("ann", key="k")]

    assert len({reply.expect(202)["id"] for reply in replies}) == 3


def test_buyer_and_key_do_not_run_together(sale):
    assert sale.buy("ab", key="c").expect(202)["id"] != sale.buy("a", key="bc").expect(202)["id"]


def test_a_quoted_key_is_the_bare_key(sale):
    order = sale.buy("ann", key='"k-1"').expect(202)

    assert sale.buy("ann", key="k-1").expect(200)["id"] == order["id"]


def test_a_key_has_at_most_255_bytes(sale):
    assert sale.buy("ann", key="k" * 256).blames("Idempotency-Key")
    assert sale.buy("ann", key="k" * 255).outcome == 202


def test_a_refusal_is_not_remembered_under_its_key(new_sale):
    sale = new_sale(stock=0)
    assert sale.buy("ann", key="k").outcome == SOLD_OUT

    sale.put(definition(stock=1)).expect(200)

    assert sale.buy("ann", key="k").outcome == 202


def test_a_double_click_gets_the_first_order(new_sale):
    sale = new_sale(per_buyer_limit=None)

    replies = in_parallel(sale.buy, ["ann"] * 10)

    assert tally(replies) == {202: 1, 200: 9}
    assert len({reply.json["id"] for reply in replies}) == 1


def test_a_different_purchase_is_no_double_click(new_sale):
    sale = new_sale(per_buyer_limit=3)
    sale.buy("ann", quantity=1).expect(202)

    assert sale.buy("ann", quantity=3).outcome == LIMIT_REACHED
    assert sale.buy("ann", quantity=2).outcome == 202


def test_a_click_five_seconds_after_the_first_buys_again(new_sale):
    sale = new_sale(per_buyer_limit=None)
    first = sale.buy("ann").expect(202)
    clicked = parse_time(first["created_at"])

    sleep_until(clicked + 2)
    assert sale.buy("ann").expect(200)["id"] == first["id"]

    sleep_until(clicked + 5.1)
    assert sale.buy("ann").expect(202)["id"] != first["id"]


def test_a_retry_that_names_no_item_gets_its_order_after_the_sale_gains_one(sale):
    order = sale.order("ann", key="k")

    sale.put(definition(items=[item("boot"), item("shoe")])).expect(200)

    assert sale.buy("ann", key="k").expect(200) == order
    assert sale.buy("ann", key="another").blames("sku")
    assert sale.buy("bob", key="k").blames("sku")
