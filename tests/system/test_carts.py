"""A purchase of several lines gets all of them or none, at the amount that the buyer saw."""

import json

import pytest

from support.http import total
from support.line import draw_terms
from support.sale import (
    INSUFFICIENT_STOCK,
    LIMIT_REACHED,
    NOT_STARTED,
    SOLD_OUT,
    as_shop_sees,
    assert_each_is_blamed,
    buyers,
    cart,
    definition,
    item,
    quota,
    tally,
    verdict,
)
from support.timing import eventually, in_parallel
from support.tools import events, messages

PRICE_CHANGED = (409, "price_changed")
KEY_REUSED = (422, "idempotency_key_reused")


def shop(shoes=10, socks=10, **fields):
    items = [item("shoe", shoes, 500), item("sock", socks, 30), item("hat", 10, 200)]
    return {"items": items, "max_lines": 3, "per_buyer_limit": None, **fields}


@pytest.fixture
def sale(new_sale):
    return new_sale(**shop())


def line(sku, quantity, price):
    return {"sku": sku, "quantity": quantity, "price": price, "restocked": 0}


def refusal(reply):
    return reply.outcome, reply.json.get("sku")


def reprice(sale, price):
    sale.patch({"items": [{"sku": "shoe", "price": price}]}).expect(200)


def test_a_cart_is_one_order_with_its_lines_in_the_buyers_order(sale):
    accepted = sale.buy("ann", lines=[{"sku": "sock", "quantity": 3}, {"sku": "shoe"}]).expect(202)

    written = sale.written(accepted)
    for order in (accepted, written):
        assert (order["sku"], order["quantity"], order["amount"], order["total"]) == (None, 4, 590, 590)
        assert order["lines"] == [line("sock", 3, 30), line("shoe", 1, 500)]
    assert sale.orders_of("ann") == [written]
    assert sale.ledger() == [as_shop_sees(written)]
    assert sale.counts_of("items") == {"shoe": (9, 1, 0), "sock": (7, 3, 0), "hat": (10, 0, 0)}
    assert verdict(sale.pay(written, amount=590)) == ("accepted", "paid")
    assert sale.counts_of("items") == {"shoe": (9, 0, 1), "sock": (7, 0, 3), "hat": (10, 0, 0)}


def test_one_line_is_an_ordinary_order_however_it_is_written(new_sale):
    sale = new_sale(**shop(shoes=6, max_lines=1))
    bodies = [{"sku": "shoe", "quantity": 2}, {"lines": cart(shoe=2)}, {"lines": [{"sku": "shoe"}] * 2}]

    orders = [sale.order(buyer, body=body) for buyer, body in zip(buyers(3), bodies, strict=True)]

    assert [(order["sku"], order["lines"]) for order in orders] == [("shoe", [line("shoe", 2, 500)])] * 3
    assert sale.join("ann", lines=cart(shoe=1))["place"] == 1


def test_the_same_sku_twice_is_added_up(sale):
    order = sale.order("ann", lines=cart(sock=1, shoe=1) + cart(sock=2, hat=1))

    assert order["lines"] == [line("sock", 3, 30), line("shoe", 1, 500), line("hat", 1, 200)]


def test_the_largest_cart_is_bought_and_repeated(new_sale):
    skus = [f"{number:02}" + "界" * 42 for number in range(20)]
    sale = new_sale(items=[item(sku, 1) for sku in skus], max_lines=20, per_buyer_limit=None)
    body = json.dumps({"lines": [{"sku": sku, "quantity": 1} for sku in skus]}, indent=4).encode()

    order = sale.order("ann", body=body, key="k")

    assert len(body) > 4096
    assert order["lines"] == [line(sku, 1, 500) for sku in skus]
    assert sale.buy("ann", body=body, key="k").expect(200) == order


# Refusals.


def test_a_refusal_names_the_sku_and_takes_nothing(new_sale):
    sale = new_sale(**shop(shoes=2, socks=0))
    sale.patch({"items": [{"sku": "hat", "per_buyer_limit": 1}]}).expect(200)
    sale.shop_cancels(sale.order("known to Redis", sku="hat")).expect(200)
    eventually(lambda: sale.public()["items"][2]["remaining"] == 10)

    for buyer in ("stranger", "known to Redis"):
        assert refusal(sale.buy(buyer, lines=cart(shoe=1, sock=1))) == (SOLD_OUT, "sock")
        assert refusal(sale.buy(buyer, lines=cart(sock=1))) == (SOLD_OUT, "sock")
        assert refusal(sale.buy(buyer, lines=cart(hat=1, shoe=3))) == (INSUFFICIENT_STOCK, "shoe")
        assert refusal(sale.buy(buyer, lines=cart(shoe=1, hat=2))) == (LIMIT_REACHED, "hat")
        assert refusal(sale.buy(buyer, sku="sock")) == (SOLD_OUT, None)

    sale.order("ann", lines=cart(shoe=2, hat=1))


def test_limits_count_every_line_of_every_order(new_sale):
    sale = new_sale(**shop(per_buyer_limit=5))
    sale.patch({"items": [{"sku": "sock", "per_buyer_limit": 2}]}).expect(200)
    assert refusal(sale.buy("ann", lines=cart(shoe=3, hat=3))) == (LIMIT_REACHED, None)
    first = sale.order("ann", lines=cart(shoe=1, sock=1), key="1")
    sale.order("ann", lines=cart(hat=1, sock=1), key="2")

    assert sale.buy("ann", sku="sock", key="3").outcome == LIMIT_REACHED
    assert sale.buy("ann", sku="hat", quantity=2, key="3").outcome == LIMIT_REACHED

    sale.shop_cancels(first).expect(200)
    sale.buy_when_possible("ann", lines=cart(hat=2, sock=1))


def test_lines_that_fit_a_quota_one_by_one_must_fit_it_together(new_sale):
    sale = new_sale(**shop(quotas=[quota("feet", 3, "shoe", "sock")]))

    assert refusal(sale.buy("ann", lines=cart(shoe=2, sock=2))) == (INSUFFICIENT_STOCK, "sock")

    sale.order("ann", lines=cart(shoe=2, hat=5, sock=1))
    assert sale.counts_of("quotas") == {"feet": (0, 3, 0)}


def test_racing_carts_that_list_items_in_opposite_orders_get_all_or_nothing(new_sale):
    sale = new_sale(**shop(shoes=30, socks=20))
    carts = [cart(shoe=1, sock=1), cart(sock=1, shoe=1)]

    replies = in_parallel(lambda n: sale.buy(f"buyer-{n}", lines=carts[n // 2 % 2]), range(60), threads=16)

    assert tally(replies) == {202: 20, SOLD_OUT: 40}
    orders = [reply.json for reply in replies if reply.status == 202]
    in_parallel(lambda n: [sale.pay, sale.shop_cancels][n % 2](orders[n]).expect(200), range(20), threads=8)
    assert sale.counts_of("items") == {"shoe": (20, 0, 10), "sock": (10, 0, 10), "hat": (10, 0, 0)}


def test_a_bad_cart_is_named_and_takes_nothing(new_sale):
    sale = new_sale(**shop(max_lines=2))
    cases = [
        *(({"lines": lines}, "lines") for lines in ([], None, {"sku": "shoe"}, cart(shoe=1) * 21)),
        ({"lines": ["shoe"]}, "lines[0]"),
        ({"lines": [{"quantity": 1}]}, "lines[0].sku"),
        *(({"lines": cart(hat=1, shoe=bad)}, "lines[1].quantity") for bad in (0, -1, 1.5, "2", None)),
        ({"lines": [{"sku": "shoe", "price": 1}]}, "lines[0].price"),
        ({"lines": cart(shoe=10**9, sock=1)}, "units in all"),
        ({"lines": cart(shoe=1, boot=1)}, "boot is not in this sale"),
        ({"lines": cart(shoe=1, sock=1, hat=1)}, "max_lines"),
        ({"lines": cart(shoe=1), "sku": "shoe"}, "cannot go with"),
        ({"lines": cart(shoe=1), "quantity": 1}, "cannot go with"),
        ({"lines": cart(shoe=1, sock=1), "wait": True}, "wait"),
        *(({"sku": "shoe", "expected_amount": bad}, "expected_amount") for bad in (-1, 5.0, "500")),
    ]

    assert_each_is_blamed(lambda body: sale.buy("ann", body=body), cases)


def test_a_cart_whose_sum_is_past_what_json_holds_is_refused(new_sale):
    sale = new_sale(**shop(items=[item("shoe", price=2**52), item("sock", price=2**52)]))

    assert sale.buy("ann", lines=cart(shoe=1, sock=1)).blames("price")


def test_max_lines_is_1_unless_the_shop_sets_it(unborn_sale):
    cases = [({"max_lines": bad}, "max_lines") for bad in (0, 21, 1.5, "2", None)]
    cases.append(({"max_lines": 2, "shards": 2}, "`max_lines` must be 1 when `shards`"))
    assert_each_is_blamed(lambda fields: unborn_sale.put(definition(**fields)), cases)

    assert unborn_sale.put(definition()).expect(201)["max_lines"] == unborn_sale.public()["max_lines"] == 1
    unborn_sale.patch({"max_lines": 20}).expect(200)
    assert unborn_sale.public()["max_lines"] == 20


def test_a_cart_cannot_enter_a_draw(new_sale):
    sale = new_sale(**shop(per_buyer_limit=2), **draw_terms(3600))

    assert sale.buy("ann", lines=cart(shoe=1, sock=1)).blames("draw")
    assert sale.buy("ann", lines=cart(shoe=1)).expect(202)["status"] == "waiting"


def test_an_item_cannot_be_dropped_or_lowered_under_a_carts_later_line(sale):
    sale.order("ann", lines=cart(shoe=1, hat=2))
    stored = sale.get().expect(200)

    assert sale.patch({"items": [{"sku": "hat", "stock": 1}]}).outcome == (409, "stock_below_taken")
    assert sale.put(stored | {"items": stored["items"][:2]}).status == 409


# Repeats.


def test_a_repeat_may_list_the_lines_in_any_order_but_not_change_them(sale):
    order = sale.order("ann", lines=cart(shoe=1, sock=2), key="k")

    assert sale.buy("ann", lines=cart(sock=2, shoe=1), key="k").expect(200) == order
    others = [cart(shoe=2, sock=1), cart(shoe=1, hat=2), cart(shoe=3), cart(shoe=1, sock=1, hat=1)]
    assert tally(sale.buy("ann", lines=lines, key="k") for lines in others) == {KEY_REUSED: 4}


def test_a_double_click_is_one_cart_and_another_cart_is_another(sale):
    replies = in_parallel(lambda _: sale.buy("ann", lines=cart(shoe=1, sock=2)), range(4))

    assert tally(replies) == {202: 1, 200: 3}
    assert sale.buy("ann", lines=cart(sock=2, shoe=1)).outcome == 200
    assert sale.buy("ann", lines=cart(shoe=1, hat=2)).outcome == 202
    assert sale.buy("ann", lines=cart(shoe=3)).outcome == 202


def test_a_repeat_gets_its_cart_after_a_sell_out_and_a_lower_max_lines(new_sale):
    sale = new_sale(**shop(socks=1))
    order = sale.order("ann", lines=cart(shoe=1, sock=1), key="k")
    assert tally(sale.buy(buyer, lines=cart(shoe=1, sock=1)) for buyer in buyers(8)) == {SOLD_OUT: 8}
    assert sale.buy("ann", lines=cart(shoe=1, sock=1), key="k").expect(200) == order

    sale.patch({"max_lines": 1}).expect(200)

    assert sale.buy("ann", lines=cart(shoe=1, sock=1), key="k").expect(200) == order
    assert sale.buy("ann", lines=cart(shoe=1, hat=1), key="new").blames("max_lines")


# Units that return.


def test_a_cart_that_is_given_up_serves_the_line_of_each_item(new_sale):
    sale = new_sale(**shop(shoes=1, socks=2))
    order = sale.order("ann", lines=cart(shoe=1, sock=2))
    entries = [sale.join("bob", sku="shoe"), sale.join("cy", sku="sock", quantity=2)]

    sale.buyer_cancels(order).expect(202)

    for entry in entries:
        sale.wait_for(entry, "pending_payment")


def test_a_late_payment_needs_room_for_every_line(new_sale):
    sale = new_sale(**shop(socks=1))
    late = sale.expire(sale.order("ann", lines=cart(shoe=2, sock=1)))
    successor = sale.written(sale.buy_when_possible("bob", sku="sock"))

    assert verdict(sale.pay(late, "no room")) == ("refund_due", "expired")
    assert sale.counts_of("items")["shoe"] == (10, 0, 0)

    sale.shop_cancels(successor).expect(200)
    assert verdict(sale.pay(late, "room")) == ("accepted", "paid")
    assert sale.counts_of("items") == {"shoe": (8, 0, 2), "sock": (0, 0, 1), "hat": (10, 0, 0)}


def test_a_late_payment_yields_to_an_order_that_waits_for_a_later_line(new_sale):
    sale = new_sale(**shop(socks=1))
    late, entry = sale.order("ann", lines=cart(shoe=1, sock=1)), sale.join("bob", sku="sock")
    sale.pause()  # So that the unit stays free.
    sale.expire(late)

    assert verdict(sale.pay(late)) == ("refund_due", "expired")

    sale.resume()
    sale.wait_for(entry, "pending_payment")


def test_a_late_payment_does_not_take_a_buyer_past_the_limit_of_a_later_line(sale):
    sale.patch({"items": [{"sku": "sock", "per_buyer_limit": 1}]}).expect(200)
    late = sale.expire(sale.order("ann", lines=cart(shoe=1, sock=1)))
    sale.written(sale.buy_when_possible("ann", lines=cart(hat=1, sock=1)))

    assert verdict(sale.pay(late)) == ("refund_due", "expired")


# What the shop is told.


def test_csv_has_a_carts_lines_and_no_sku(sale):
    order = sale.order("ann", lines=cart(shoe=1, sock=2))

    (row,) = sale.csv_rows()

    assert list(row)[-6:] == ["lines", "total", "adjustments", "refunds", "owed", "metadata"]
    assert json.loads(row["lines"]) == order["lines"]
    assert list(row.values())[-5:] == ["560", "", "", "0", ""]
    assert (row["sku"], row["quantity"], row["amount"]) == ("", "3", "560")


def test_only_the_request_of_a_cart_has_lines_and_its_event_is_the_whole_order(stack, sale):
    order, plain = sale.order("ann", lines=cart(shoe=1, sock=2)), sale.order("bob", lines=cart(shoe=1))

    published = messages(stack, "seckill_requests", sale.id)

    requests = {request["id"]: request for request in (json.loads(each["payload"]) for each in published)}
    assert (requests[order["id"]]["sku"], requests[order["id"]]["lines"]) == (None, order["lines"])
    assert (requests[plain["id"]]["sku"], "lines" in requests[plain["id"]]) == ("shoe", False)
    (event,) = eventually(lambda: events(stack, order["id"]))
    assert event["data"] == as_shop_sees(order)


# The expected amount.


def test_a_purchase_at_another_amount_is_refused_with_the_amount(stack, sale):
    sample = 'seckill_purchases_total{outcome="price_changed"}'
    before = total(stack.gateway_operations, sample)
    reprice(sale, 600)

    replies = [
        sale.buy("ann", sku="shoe", quantity=2, expected_amount=1000),
        sale.buy("ann", sku="shoe", expected_amount=700, wait=True),
        sale.buy("ann", lines=cart(shoe=1, sock=2), expected_amount=0, key="k"),
    ]

    assert tally(replies) == {PRICE_CHANGED: 3}
    assert [reply.json["amount"] for reply in replies] == [1200, 600, 660]
    assert total(stack.gateway_operations, sample) - before == 3
    eventually(lambda: stack.merchant.get(f"{sale.admin_path}/live").json["outcomes"] == {"price_changed": 3})
    assert sale.order("ann", lines=cart(shoe=1, sock=2), expected_amount=660, key="k")["amount"] == 660
    assert sale.order("bob", sku="shoe", expected_amount=None)["amount"] == 600


@pytest.mark.parametrize("entry", ["open", "token"])
def test_a_repeat_gets_its_order_at_the_old_price(new_sale, entry):
    sale = new_sale(**shop(entry=entry))
    proof = {"token": sale.purchase_token("ann").expect(201)["token"]} if entry == "token" else {"key": "k"}
    order = sale.order("ann", lines=cart(shoe=1, sock=1), expected_amount=530, **proof)

    reprice(sale, 600)

    assert sale.buy("ann", lines=cart(shoe=1, sock=1), expected_amount=530, **proof).expect(200) == order


def test_a_sale_that_is_sold_out_or_not_started_says_so_before_the_price(new_sale):
    assert new_sale(stock=0).buy("ann", expected_amount=1).outcome == SOLD_OUT
    assert new_sale(starts_at="9000-01-01T00:00:00Z").buy("ann", expected_amount=1).outcome == NOT_STARTED
