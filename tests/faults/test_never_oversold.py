"""Promise 1: held and paid units never pass the stock, nor a buyer's their limit, whatever Redis loses."""

import pytest

from support.sale import LIMIT_REACHED, SOLD_OUT, UNAVAILABLE, buyers, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import forgotten_by_redis, key_of, redis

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
    eventually(lambda: sale.report()["ok"] and sale.buy("last").outcome == SOLD_OUT)
    assert {order["id"] for order in orders} == {order["id"] for order in sale.ledger()}
