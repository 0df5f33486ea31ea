"""The audit is quiet about a sound sale, however busy, and notices each kind of damage."""

import json
from contextlib import ExitStack

import pytest

from support.programs import WORKER, run
from support.sale import buyers, item
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import forgotten_by_redis, key_of, lua, record_field, redis, sql, wait_for_the_outbox


def audit(stack, sale):
    """By the command, which needs no worker."""
    result = run(WORKER, "audit", sale.id, settings=stack.settings)
    assert "Sanitizer" not in result.stderr, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    assert report["ok"] == (report["problems"] == [])
    return report


def named(report):
    return {(problem["code"], problem["order"] or problem["sku"]) for problem in report["problems"]}


def test_every_unit_is_accounted_for(stack, sale):
    sale.pay(sale.order("ann")).expect(200)
    sale.order("bob")
    sale.shop_cancels(sale.order("cy")).expect(200)

    units = {"available": 8, "held": 1, "paid": 1}
    items = [{"sku": "shoe", "stock": 10, **units, "waiting": 0, "redis": units}]
    expected = {"ok": True, "items": items, "quotas": []}
    assert (
        sale.report() == audit(stack, sale) == expected | {"in_flight": 0, "problem_count": 0, "problems": []}
    )


def test_an_unknown_sale_cannot_be_audited(stack):
    assert stack.merchant.get("/admin/v1/sales/never-made/audit").outcome == (404, "sale_not_found")
    result = run(WORKER, "audit", "never-made", settings=stack.settings)
    assert (result.returncode, result.stdout) == (1, "")
    assert "there is no such sale" in result.stderr


def test_a_live_sale_has_no_problems(new_sale, background):
    sale = new_sale(items=[item("a", 10**4), item("b", 10**4)], per_buyer_limit=None, payment_seconds=1)

    def shop(number):
        purchase = {"sku": "ab"[number % 2], "key": str(number)}
        order = sale.written(sale.buy_when_possible(f"buyer-{number % 150}", **purchase))
        action = [sale.pay, sale.shop_cancels, sale.buyer_cancels, sale.poll][number % 4]
        eventually(lambda: action(order).expect(200, 202))

    rush = background(in_parallel, shop, range(600), threads=16)
    reports = [sale.report()]
    while not rush.done():
        reports.append(sale.report())
        sale.put(sale.get().json | {"name": str(len(reports))}).expect(200)

    rush.result()
    assert [report["problems"] for report in reports if not report["ok"]] == []


def test_purchases_that_wait_for_a_worker_are_in_flight(stack, sale):
    with stack.stopped(*WORKERS):
        in_parallel(sale.buy, buyers(3))
        report = audit(stack, sale)

    assert (report["ok"], report["in_flight"]) == (True, 3)
    assert (report["items"][0]["held"], report["items"][0]["redis"]["held"]) == (0, 3)


def test_damage_to_redis_is_noticed(stack, new_sale, buy_unheard):
    sales = [new_sale(per_buyer_limit=5) for _ in range(8)]
    gone, garbled, altered, miscounted, unlinked, stale, stranded, wiped = sales
    orders = {sale: sale.order("ann", key="first") for sale in sales}
    later = unlinked.order("ann", key="later")

    def on_record(sale, script):
        lua(
            stack,
            f"local key, field = ARGV[1], {record_field(orders[sale])} {script}",
            key_of(sale, "orders"),
        )

    with ExitStack() as undoing:
        undoing.enter_context(forgotten_by_redis(stack, stale))
        stale.pay(orders[stale]).expect(200)
        stale.pause()
        wait_for_the_outbox(stack)
        with stack.stopped(*WORKERS):
            undoing.close()
            on_record(gone, "redis.call('HDEL', key, field)")
            on_record(garbled, "redis.call('HSET', key, field, redis.call('HGET', key, field):sub(1, 20))")
            on_record(
                altered, "redis.call('HSET', key, field, (redis.call('HGET', key, field):gsub('CNY', 'USD')))"
            )
            lua(stack, "redis.call('HDEL', ARGV[1], " + record_field(later) + ")", key_of(unlinked, "buyers"))
            bump = "local r = redis.call('HGET', ARGV[1], 'shoe') redis.call('HSET', ARGV[1], 'shoe', %s)"
            lua(stack, bump % "r:sub(1, 12) .. '\\7' .. r:sub(14)", key_of(miscounted, "items"))
            queued = buy_unheard(stranded, "forgotten buyer")
            redis(stack, "DEL", key_of(stranded, "unsent"), key_of(wiped, "sale"))
            found = {sale: named(audit(stack, sale)) for sale in sales if sale is not stranded}
            # An audit that Kafka does not answer in time counts the order as in flight.
            found[stranded] = eventually(lambda: named(audit(stack, stranded)))
            redis(stack, "DEL", *(key_of(sale, "sale") for sale in (garbled, altered, unlinked)))  # The cure.

    assert ("missing_in_redis", orders[gone]["id"]) in found[gone]
    assert ("damaged_in_redis", orders[garbled]["id"]) in found[garbled]
    assert found[altered] == {("order_differs", orders[altered]["id"])}
    assert found[miscounted] == {("redis_counts", "shoe")}
    assert found[unlinked] == {("damaged_in_redis", later["id"]), ("redis_counts", None)}
    assert found[stale] == {("stale_in_redis", orders[stale]["id"]), ("sale_differs", None)}
    assert found[stranded] == {("stranded", queued["id"])}
    assert found[wiped] == {("closed_for_repair", None)}


LEDGER_DAMAGE = {
    "an order is deleted": ("DELETE FROM orders", "missing_in_ledger"),
    "an order is older": ("UPDATE orders SET version = 1", "stale_in_ledger"),
    "an amount is changed": ("UPDATE orders SET amount = 1", "order_differs"),
    "a payment is lost": ("UPDATE orders SET payments = NULL", "impossible_order"),
    "a quantity is raised": ("UPDATE orders SET quantity = 11", "oversold"),
    "a count is changed": ("UPDATE items SET paid = 2", "ledger_counts"),
    "the stock is changed": ("UPDATE items SET stock = 11", "ledger_counts"),
    "a buyer is forgotten": ("DELETE FROM buyers", "ledger_counts"),
}


@pytest.mark.parametrize(("statement", "code"), LEDGER_DAMAGE.values(), ids=LEDGER_DAMAGE)
def test_damage_to_the_ledger_is_noticed(stack, sale, statement, code):
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    table = next(name for name in ("orders", "items", "buyers") if name in statement)
    rows = f"{table} WHERE sale = '{sale.id}'"
    sql(stack, f"CREATE TABLE undo AS SELECT * FROM {rows}; {statement} WHERE sale = '{sale.id}'")
    try:
        report = audit(stack, sale)
    finally:
        sql(stack, f"DELETE FROM {rows}; INSERT INTO {table} TABLE undo; DROP TABLE undo")

    assert named(report) & {(code, order["id"]), (code, "shoe"), (code, None)}
    if code not in ("oversold", "ledger_counts"):
        assert (code, order["id"]) in named(report)
