"""Payments that arrive together share a transaction, and yet each has its own answer."""

import json
from contextlib import ExitStack

import pytest

from support.locks import locked
from support.pooler import running_pooler
from support.programs import WORKER
from support.sale import OUTCOME_UNKNOWN, UNAVAILABLE, buyers, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import sql


@pytest.fixture
def report_together(stack):
    """Sends each order's report so that the worker reads them all in one turn, which takes up to 32.

    Returns their wires.
    """

    def send(worker, reports):
        wires = [opened.enter_context(worker.api.wire()) for _ in reports]
        eventually(lambda: worker.operations.metrics()["seckill_http_connections"] >= len(wires))
        with worker.frozen():
            for wire, (order, fields) in zip(wires, reports, strict=True):
                body = json.dumps({"payment_id": "pi_1"} | fields)
                wire.send(
                    f"POST /admin/v1/orders/{order['id']}/pay HTTP/1.1\r\nHost: shop\r\n"
                    f"Authorization: Bearer {stack.admin_token}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
                )
        return wires

    with ExitStack() as opened:
        yield send


@pytest.fixture
def pooled_url(stack, tmp_path):
    with running_pooler(stack, tmp_path) as url:
        yield url


def orders_in(sale, count):
    return in_parallel(sale.order, buyers(count))


def plainly(orders):
    return [(order, {}) for order in orders]


def transactions_of(stack, orders):
    ids = ", ".join(f"'{order['id']}'" for order in orders)
    return int(sql(stack, f"SELECT count(DISTINCT xmin::text) FROM orders WHERE id IN ({ids})"))


def test_one_transaction_behind_pgbouncer_pays_for_two_sales(
    stack, pooled_url, launch, new_sale, report_together
):
    sales = [new_sale(stock=20), new_sale(stock=200, shards=4)]
    orders = [(sale, order) for sale in sales for order in orders_in(sale, 12)]
    worker = launch(WORKER, SECKILL_POSTGRES_URL=pooled_url)

    wires = report_together(worker, [(order, {"payment_id": order["id"]}) for _, order in orders])

    for wire, (sale, order) in zip(wires, orders, strict=True):
        answer = wire.receive().expect(200)
        assert answer["payment"]["id"] == answer["order"]["id"] == order["id"]
        assert (
            sale.poll(order).expect(200)["status"] == "paid"
        )  # At once, as the buyer is sent back to the shop.
    assert transactions_of(stack, [order for _, order in orders]) == 1
    for sale in sales:
        assert [entry["action"] for entry in sale.activity(about="order")] == ["order.pay"] * 12


def test_each_report_in_a_batch_is_judged_as_it_would_be_alone(stack, launch, sale, report_together):
    good, twice, repeated, short, invalid, late = orders_in(sale, 6)
    sale.expire(late)
    unknown = {"id": good["id"][:-4] + ("0000" if good["id"][-4:] != "0000" else "1110")}
    reports = [
        (invalid, {"payment_id": ""}),
        (twice, {}),
        (twice, {"payment_id": "pi_2"}),
        (repeated, {}),
        (repeated, {}),
        (short, {"amount": 1}),
        (late, {}),
        (unknown, {}),
        (good, {}),
    ]

    replies = [wire.receive() for wire in report_together(launch(WORKER), reports)]

    said = [reply.json["payment"]["status"] if reply.status == 200 else reply.outcome for reply in replies]
    assert sorted(said[1:3]) == ["accepted", "refund_due"]
    assert said[:1] + said[3:] == [
        (400, "invalid_request"),
        "accepted",
        "accepted",
        "refund_due",
        "accepted",
        (404, "order_not_found"),
        "accepted",
    ]
    assert [sale.in_ledger(order)["version"] for order in (invalid, twice, repeated, late)] == [1, 3, 2, 3]
    assert transactions_of(stack, [good, twice, repeated, short]) == 1


def test_an_order_that_is_locked_holds_up_no_other(stack, launch, sale, report_together):
    orders, worker = orders_in(sale, 5), launch(WORKER)

    with locked(stack, f"SELECT FROM orders WHERE id = '{orders[0]['id']}' FOR UPDATE"):
        waiting, *others = report_together(worker, plainly(orders))
        assert tally(wire.receive() for wire in others) == {200: 4}
        assert not waiting.has_answer()

    assert waiting.receive().expect(200)["order"]["status"] == "paid"


def test_a_payment_that_is_set_aside_does_not_expire_while_its_batch_is_slow(
    stack, launch, sale, postgres_link, report_together
):
    aside, other = orders_in(sale, 2)
    worker = launch(
        WORKER,
        SECKILL_POSTGRES_URL=postgres_link.url,
        SECKILL_POSTGRES_TIMEOUT_MS=60000,
        SECKILL_OUTAGE_GRACE_SECONDS=60,
    )
    trap = postgres_link.hold_request(b"COPY activity")

    with stack.stopped(*WORKERS):
        with locked(stack, f"SELECT FROM orders WHERE id = '{aside['id']}' FOR UPDATE"):
            wires = report_together(worker, plainly([aside, other]))
            trap.wait()
        soon = "date_trunc('milliseconds', now()) + interval '3 s'"
        sql(stack, f"UPDATE orders SET pay_by = {soon} WHERE id = '{aside['id']}'")
        eventually(lambda: worker.operations.metrics()["seckill_expiry_grace_seconds"] > 0)
        trap.release()

        assert [wire.receive().expect(200)["order"]["version"] for wire in wires] == [2, 2]


def test_an_order_that_postgresql_refuses_fails_alone(stack, launch, sale, report_together):
    orders, worker = orders_in(sale, 9), launch(WORKER, SECKILL_OUTAGE_GRACE_SECONDS=0)
    sql(stack, f"ALTER TABLE orders ADD CONSTRAINT spoilt CHECK (id <> '{orders[4]['id']}') NOT VALID")
    try:
        outcomes = [wire.receive().outcome for wire in report_together(worker, plainly(orders))]
    finally:
        sql(stack, "ALTER TABLE orders DROP CONSTRAINT spoilt")

    assert outcomes == [200] * 4 + [UNAVAILABLE] + [200] * 4
    assert [sale.in_ledger(order)["status"] for order in orders].count("paid") == 8


def test_none_is_answered_before_the_commit_is(launch, sale, postgres_link, report_together):
    orders = orders_in(sale, 5)
    worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, SECKILL_OUTAGE_GRACE_SECONDS=0)
    trap = postgres_link.hold_reply(b"COPY activity", b"COMMIT")

    wires = report_together(worker, plainly(orders))
    trap.wait()
    assert not any(wire.has_answer() for wire in wires)
    trap.cut()

    assert tally(wire.receive() for wire in wires) == {OUTCOME_UNKNOWN: 5}
    assert [sale.pay(order).expect(200)["order"]["version"] for order in orders] == [2] * 5
