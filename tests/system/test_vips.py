"""What a sale's `vip` gives to buyers whose tokens say that they are VIPs."""

import time

from support.sale import NOT_STARTED, RATE_LIMITED, buyers, rule, tally
from support.timing import eventually, format_time, parse_time
from support.tools import messages, produce

TOPICS = ("seckill_requests", "seckill_requests_vip")


def requests_by_topic(stack, order):
    return [len(messages(stack, topic, order["id"])) for topic in TOPICS]


def test_vips_start_early_and_no_earlier(new_sale):
    start = round(time.time()) + 2
    sale = new_sale(starts_at=format_time(start + 1), vip={"early_seconds": 1})
    assert parse_time(sale.public()["vip_starts_at"]) == start

    def first_order(buyer):
        eventually(lambda: sale.buy(buyer, key="k").outcome != NOT_STARTED)
        return parse_time(sale.buy(buyer, key="k").expect(200)["created_at"])

    assert first_order("vip") >= start
    assert first_order("ann") >= start + 1


def test_others_wait_while_vips_buy(new_sale):
    sale = new_sale(starts_at=format_time(time.time() + 600), vip={"early_seconds": 900})

    assert tally(map(sale.buy, buyers(4) + buyers(4, "vip"))) == {NOT_STARTED: 4, 202: 4}
    assert sale.public()["state"] == "scheduled"


def test_a_crowd_leaves_the_reserved_share(new_sale):
    sale = new_sale(stock=100, limits=[rule("sale", size=10)], vip={"reserved_share": 0.3})

    assert tally(map(sale.buy, buyers(20))) == {202: 7, RATE_LIMITED: 13}
    assert tally(map(sale.buy, buyers(5, "vip"))) == {202: 3, RATE_LIMITED: 2}


def test_a_vip_s_purchase_and_cancel_take_the_priority_topic(stack, new_sale):
    sale = new_sale(vip={})
    ordinary, vip = sale.order("ann"), sale.order("vip")

    sale.buyer_cancels(vip).expect(202)

    sale.wait_for(vip, "cancelled")
    assert (requests_by_topic(stack, ordinary), requests_by_topic(stack, vip)) == ([1, 0], [0, 2])


def test_a_vip_is_like_anyone_in_a_sale_without_vip(stack, sale):
    assert requests_by_topic(stack, sale.order("vip")) == [1, 0]
    assert sale.public()["vip_starts_at"] is None


def test_garbage_on_the_priority_topic_is_dead_lettered(stack, sale):
    produce(stack, "seckill_requests_vip", 0, f"junk-{sale.id}", "not JSON")

    (letter,) = eventually(lambda: messages(stack, "seckill_requests_dlq", f"junk-{sale.id}"))

    assert letter["headers"][-1].startswith("seckill_requests_vip/0/")
