"""What anyone may know of a sale."""

import time

from support.sale import definition, item
from support.timing import eventually, parse_time


def test_the_public_sale_needs_no_token_and_may_be_cached(stack, new_sale):
    sale = new_sale(
        name="Winter",
        starts_at="2020-01-01T08:00:00+08:00",
        ends_at="2999-01-01T00:00:00.250Z",
        per_buyer_limit=2,
        items=[item(name="Shoe", image_url="https://shop.example/shoe.png")],
    )

    reply = stack.gateway.get(sale.path)

    shown = reply.expect(200)
    assert "max-age=1" in reply.headers["Cache-Control"]
    assert abs(parse_time(shown["now"]) - time.time()) < 5
    assert shown == shown | {
        "id": sale.id,
        "name": "Winter",
        "state": "open",
        "starts_at": "2020-01-01T00:00:00Z",
        "ends_at": "2999-01-01T00:00:00.250Z",
        "currency": "CNY",
        "per_buyer_limit": 2,
        "entry": "open",
    }
    (shoe,) = shown["items"]
    assert shoe == shoe | {
        "sku": "shoe",
        "name": "Shoe",
        "price": 500,
        "image_url": "https://shop.example/shoe.png",
        "in_stock": True,
        "may_return": False,
        "remaining": 10,
    }


def test_an_item_shows_when_it_is_gone_and_when_for_good(new_sale):
    sale = new_sale(stock=1)

    def shown():
        (shoe,) = sale.public()["items"]
        return shoe["remaining"], shoe["in_stock"], shoe["may_return"]

    order = sale.order("ann")
    eventually(lambda: shown() == (0, False, True))

    sale.pay(order).expect(200)
    eventually(lambda: shown() == (0, False, False))


def test_a_shop_may_hide_what_remains(new_sale):
    (shoe,) = new_sale(show_remaining=False).public()["items"]

    assert (shoe["remaining"], shoe["in_stock"]) == (None, True)
    assert "stock" not in shoe


def test_a_sale_is_found_as_soon_as_it_is_created(stack, unborn_sale):
    for gateway in stack.gateways * 4:
        assert gateway.get(unborn_sale.path).outcome == (404, "sale_not_found")

    unborn_sale.put(definition()).expect(201)

    for gateway in stack.gateways * 4:
        assert gateway.get(unborn_sale.path).outcome == 200
