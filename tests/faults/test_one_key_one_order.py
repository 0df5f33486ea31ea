"""Promise 4: a buyer who retries a key gets that order, or is asked to wait, whatever Redis has lost."""

import time

from support.sale import UNAVAILABLE, buyers
from support.stack import WORKERS
from support.timing import PATIENCE_SECONDS, eventually, in_parallel
from support.tools import redis, slowed_ledger


def until_answered(ask):
    """The first answer that is not 503."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (reply := ask()).outcome == UNAVAILABLE and time.monotonic() < deadline:
        time.sleep(0.01)
    return reply


def test_winners_who_retry_through_a_wipe_never_hear_sold_out(stack, new_sale, background):
    sale = new_sale(stock=8)
    with stack.stopped(*WORKERS):
        orders = [sale.buy(buyer, key="k").expect(202) for buyer in buyers(8)]
        assert sale.sell_out(buyers(8, "loser")) == 0
        redis(stack, "FLUSHALL")
        retries = background(
            in_parallel, lambda buyer: until_answered(lambda: sale.buy(buyer, key="k")), buyers(8)
        )

    assert [reply.expect(200)["id"] for reply in retries.result()] == [order["id"] for order in orders]


def test_repair_waits_for_a_vip_whose_order_is_still_on_the_priority_topic(stack, new_sale):
    sale = new_sale(stock=1, vip={})
    with slowed_ledger(stack, sale, 5):
        order = sale.buy("vip", key="k").expect(202)
        redis(stack, "FLUSHALL")

        assert until_answered(lambda: sale.buy("vip", key="k")).expect(200)["id"] == order["id"]


def test_purchase_tokens_outlive_a_wipe(stack, new_sale):
    sale = new_sale(entry="token", token_seconds=600, per_buyer_limit=None)
    used, unused = (sale.purchase_token("ann").expect(201)["token"] for _ in range(2))
    order = sale.buy("ann", token=used).expect(202)

    redis(stack, "FLUSHALL")

    assert until_answered(lambda: sale.buy("ann", token=used)).expect(200)["id"] == order["id"]
    assert until_answered(lambda: sale.buy("ann", token=unused)).status == 202


def test_a_lost_order_is_never_called_unknown(stack, sale, background):
    order = sale.order("ann")
    long_poll = background(sale.poll, order, wait=30, after_version=1)
    eventually(lambda: any(port.metrics()["seckill_long_polls"] for port in stack.gateway_operations))

    redis(stack, "FLUSHALL")

    listing = background(until_answered, lambda: sale.as_buyer("ann", "GET", "/orders"))
    assert long_poll.result().outcome == UNAVAILABLE
    assert until_answered(lambda: sale.poll(order)).expect(200) == order
    assert listing.result().expect(200) == {"orders": [order]}


def test_a_lost_sale_is_503_and_an_unknown_one_404(stack, sale):
    with stack.stopped(*WORKERS):
        redis(stack, "FLUSHALL")
        eventually(lambda: stack.gateway.get(sale.path).outcome == UNAVAILABLE)
        assert stack.gateway.get("/v1/sales/never-made").outcome == UNAVAILABLE, "nobody can tell yet"

    assert until_answered(lambda: stack.gateway.get("/v1/sales/never-made")).outcome == (
        404,
        "sale_not_found",
    )
    assert until_answered(lambda: stack.gateway.get(sale.path)).status == 200


def test_a_sale_made_after_the_snapshot_is_not_called_unknown(stack, new_sale, tmp_path):
    stack.save_redis(tmp_path / "snapshot")
    sale = new_sale()
    order = sale.order("ann", key="k")

    stack.restore_redis(tmp_path / "snapshot")

    assert until_answered(lambda: sale.buy("ann", key="k")).expect(200) == order
