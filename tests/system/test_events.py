"""Every change is announced on seckill_events."""

from support.sale import as_shop_sees, definition, item
from support.timing import eventually, parse_time
from support.tools import events


def announced(stack, subject, count):
    return eventually(lambda: len(found := events(stack, subject)) >= count and found)


def story(found):
    return [(event["data"]["version"], event["type"]) for event in found]


def test_an_event_is_a_cloud_event_with_the_whole_order(stack, sale):
    order = sale.order("安 🎉")

    (event,) = announced(stack, order["id"], 1)

    assert event["specversion"] == "1.0"
    assert event["source"]
    assert parse_time(event["time"]) >= parse_time(order["created_at"])
    assert (event["type"], event["subject"], event["data"]) == (
        "order.pending_payment",
        order["id"],
        as_shop_sees(order),
    )


def test_each_version_of_an_order_is_one_event(stack, sale):
    order = sale.order("ann")
    sale.pay(order, "pi_1").expect(200)
    sale.pay(order, "pi_1").expect(200)
    sale.pay(order, "pi_2").expect(200)
    sale.refund(order, "pi_2").expect(200)
    sale.refund(order, "pi_1", restock=True).expect(200)

    assert story(announced(stack, order["id"], 5)) == [
        (1, "order.pending_payment"),
        (2, "order.paid"),
        (3, "payment.refund_due"),
        (4, "payment.refunded"),
        (5, "order.refunded"),
    ]


def test_a_cancel_is_announced(stack, sale):
    order = sale.order("ann")
    sale.buyer_cancels(order).expect(202)

    assert story(announced(stack, order["id"], 2)) == [(1, "order.pending_payment"), (2, "order.cancelled")]


def test_an_expiry_is_announced(stack, new_sale):
    order = new_sale(payment_seconds=1).order("ann")

    assert story(announced(stack, order["id"], 2)) == [(1, "order.pending_payment"), (2, "order.expired")]


def test_each_version_of_a_sale_is_announced(stack, sale):
    sale.put(definition(stock=10)).expect(200)
    sale.put(definition(stock=20)).expect(200)
    sale.pause()

    found = announced(stack, sale.id, 3)

    assert story(found) == [(version, "sale.updated") for version in (1, 2, 3)]
    states = [(event["data"]["items"][0]["stock"], event["data"]["paused"]) for event in found]
    assert states == [(10, False), (20, False), (20, True)]


def test_the_largest_sale_is_announced(stack, new_sale):
    wordy = {"name": "n" * 1024, "image_url": "/" + "u" * 2047}
    sale = new_sale(items=[item(f"sku-{number}", **wordy) for number in range(1000)])

    (event,) = announced(stack, sale.id, 1)

    assert len(event["data"]["items"]) == 1000
