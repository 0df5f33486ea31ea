"""Promise 1: held and paid units never pass a stock, a quota or a buyer's limit, whatever Redis loses."""

import pytest

from support.replay import trade_in_hall
from support.sale import LIMIT_REACHED, SOLD_OUT, UNAVAILABLE, buyers, cart, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import forgotten_by_redis, key_of, keys_of, redis, wait_for_the_outbox

LOSSES = {
    "wiped": lambda stack, sale, snapshot: redis(stack, "FLUSHALL"),
    "rolled back": lambda stack, sale, snapshot: stack.restore_redis(snapshot),
    "one key evicted": lambda stack, sale, snapshot: redis(stack, "DEL", key_of(sale, "orders")),
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_after_60_of_100_and_a_loss_exactly_40_more_sell(stack, new_sale, tmp_path, lose):
    sale = new_sale(stock=100)
    in_parallel(sale.order, buyers(20, "saved"))
    stack.save_redis(tmp_path / "snapshot")
    in_parallel(sale.order, buyers(20, "written"))

    with stack.stopped(*WORKERS):
        assert tally(in_parallel(sale.buy, buyers(20, "in-kafka"))) == {202: 20}
        lose(stack, sale, tmp_path / "snapshot")
        assert tally(in_parallel(sale.buy, buyers(8, "early"))) == {UNAVAILABLE: 8}

    eventually(sale.public)
    for earlier in ("saved-0", "written-0", "in-kafka-0"):
        assert eventually(lambda buyer=earlier: sale.buy(buyer, key="again").outcome == LIMIT_REACHED)
    assert sale.sell_out(buyers(60, "later")) == 40


def test_a_loss_that_leaves_no_trace_is_caught_by_the_ledger_and_mended(stack, new_sale):
    sale = new_sale(stock=2)
    sale.may_reject = True

    with stack.frozen(*WORKERS):
        with forgotten_by_redis(stack, sale):
            orders = [sale.buy(buyer).expect(202) for buyer in buyers(2)]
        orders += [sale.buy_when_possible(buyer) for buyer in buyers(2, "more")]

    eventually(lambda: len(sale.ledger()) == 4)
    assert sorted(order["status"] for order in sale.ledger()) == ["pending_payment"] * 2 + ["rejected"] * 2
    wait_for_the_outbox(stack)  # Redis may hear of the rejections first, and have their units on sale.
    eventually(lambda: sale.report()["ok"] and sale.buy("last").outcome == SOLD_OUT)
    assert {order["id"] for order in orders} == {order["id"] for order in sale.ledger()}


def test_a_wiped_sale_of_carts_gets_back_its_quotas_and_what_each_buyer_has_kept(stack, hall):
    orders = trade_in_hall(hall)
    wait_for_the_outbox(stack)
    shown = [hall.poll(order).expect(200) for order in orders.values()]

    with stack.frozen(*WORKERS):
        queued = hall.buy("queued", key="k", lines=cart(adult=2, child=1)).expect(202)
        redis(stack, "DEL", *keys_of(stack, hall))

    hall.wait_for_remaining(adult=22, child=13, flyer=18)
    assert [hall.poll(order).expect(200) for order in orders.values()] == shown
    assert hall.buy("queued", key="k", lines=cart(child=1, adult=2)).expect(200)["id"] == queued["id"]
    for too_many in (cart(child=2), cart(adult=3, child=1)):
        assert hall.buy("partly refunded", lines=too_many).outcome == LIMIT_REACHED
    hall.order("partly refunded", lines=cart(adult=2, child=1))
    assert tally(hall.buy(buyer, sku="adult") for buyer in buyers(20)) == {202: 19, SOLD_OUT: 1}


def test_the_ledger_rejects_the_whole_of_a_cart_that_passes_a_quota(stack, hall):
    hall.patch({"quotas": [{"id": "hall", "stock": 3}]}).expect(200)
    hall.may_reject = True
    lines = cart(flyer=1, adult=1, child=1)  # Of a second such cart, only the last line does not fit.

    with stack.frozen(*WORKERS):
        with forgotten_by_redis(stack, hall):
            hall.buy("ann", lines=lines).expect(202)
        hall.buy_when_possible("bob", lines=lines)

    eventually(lambda: len(hall.ledger()) == 2)
    kept, rejected = sorted(hall.ledger(), key=lambda order: order["status"])
    assert (kept["status"], rejected["status"], rejected["reason"]) == (
        "pending_payment",
        "rejected",
        "sold_out",
    )
    assert rejected["lines"] == kept["lines"]
    assert hall.counts_of("quotas") == {"hall": (1, 2, 0)}
    assert [held for _, held, _ in hall.counts_of("items").values()] == [1, 1, 0, 1]
    eventually(lambda: hall.report()["ok"])
    hall.wait_for_remaining(adult=1, child=1, flyer=19)
