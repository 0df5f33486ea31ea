"""Kafka can give a ledger all that it has lost, and changes nothing in one that has lost nothing."""

import json
import subprocess
import time
from collections import Counter

import pytest

from support.erasure import erase, places_with, unique_name
from support.programs import WORKER, run
from support.replay import replay, summary, trade_in_hall
from support.sale import LIMIT_REACHED, buyers, item, quota
from support.stack import WORKERS
from support.timing import certain_reply, eventually, format_time, in_parallel
from support.tools import (
    key_of,
    messages,
    produce,
    redis,
    sql,
    wait_for_the_outbox,
    wait_for_workers_to_catch_up,
)

pytestmark = pytest.mark.usefixtures("earlier_orders_have_expired")

TABLES = {
    "sales": "id, document, version, salt, ends_at",
    "items": "*",
    "quotas": "*",
    "buyers": "sale, tag, units",
    "orders": "*",
    "activity": "*",
}


def contents(stack, sales):
    ids = ", ".join(f"'{sale.id}'" for sale in sales)
    where = {table: f"{'id' if table == 'sales' else 'sale'} IN ({ids})" for table in TABLES}
    return {
        table: sql(stack, f"SELECT {columns} FROM {table} WHERE {where[table]} ORDER BY 1, 2")
        for table, columns in TABLES.items()
    }


def event_counts(stack, sales):
    found = [message for sale in sales for message in messages(stack, "seckill_events", sale.id)]
    return Counter(json.loads(message["payload"])["id"] for message in found)


def back_up(stack):
    return subprocess.check_output(["pg_dump", stack.settings["SECKILL_POSTGRES_URL"]])


def restore(stack, backup):
    sql(stack, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    subprocess.run(["psql", "-Xq", stack.settings["SECKILL_POSTGRES_URL"]], input=backup, check=True)


def trade(sale, name):
    """Leaves an order in each state that a shop can bring about."""
    kept, paid, twice, refunded, cancelled = in_parallel(
        lambda buyer: sale.order(buyer, sku="a"), buyers(5, name)
    )
    for order in (paid, twice, refunded):
        sale.pay(order, amount=500).expect(200)
    sale.pay(twice, "另一笔").expect(200)
    sale.refund(refunded, restock=False).expect(200)
    sale.buyer_cancels(cancelled).expect(202)
    sale.wait_for(cancelled, "cancelled")
    return kept


@pytest.mark.parametrize("has_backup", [False, True], ids=["empty", "restored"])
def test_a_ledger_is_rebuilt_equal_to_the_original(stack, new_sale, hall, has_backup):
    sale = new_sale(items=[item("a", 20), item("b", 5)], name="双十一 🎉")
    early, early_cart = trade(sale, "early"), trade_in_hall(hall, "early ")["partly refunded"]
    name = unique_name()
    erased = sale.pay(sale.order(name, sku="b")).expect(200)["order"]
    sale.patch_order(erased, {"metadata": {"street": f"{name} Road"}}).expect(200)
    wait_for_the_outbox(stack)  # Events in a backup may be announced again.
    backup = back_up(stack) if has_backup else b""
    sale.pay(early).expect(200)
    trade(sale, "late")
    erase(stack, name).expect(200)
    sale.put(sale.get().json | {"items": [item("a", 12), item("b", 5)]}).expect(200)
    hall.refund(early_cart, refund_id="re_2", amount=1, lines=[{"sku": "adult"}]).expect(200)
    trade_in_hall(hall, "late ")
    hall.patch({"quotas": [quota("hall", 35, "adult", "child"), quota("paper", 5, "flyer")]}).expect(200)
    archived = new_sale()
    archived.archive().expect(200)
    sales = [sale, hall, archived]
    wait_for_the_outbox(stack)

    with stack.stopped(*WORKERS):
        original, announced = contents(stack, sales), event_counts(stack, sales)
        restore(stack, backup)
        assert summary(stack, "--dry-run")["events"]["changes"] > 0
        assert contents(stack, [archived])["sales"] == ""

        assert summary(stack)["ok"]
        assert contents(stack, sales) == original
        assert places_with(stack, name) == set()
        assert sale.remaining_now() == 4, "Redis is loaded with no worker's help"
        hall.wait_for_remaining(adult=6, child=6, flyer=1)

    wait_for_the_outbox(stack)
    assert event_counts(stack, sales) == announced
    assert sale.buy("late-0", sku="a", key="again").outcome == LIMIT_REACHED
    assert sale.buy(name, sku="b", key="again").outcome == LIMIT_REACHED
    # A worker has to load it, for which a gateway waits only a second.
    assert certain_reply(lambda: archived.buy("ann")).status == 410
    assert [entry["action"] for entry in archived.activity()] == ["sale.archive", "sale.create"]


def test_what_neither_kafka_nor_redis_has_comes_back_from_its_request(stack, sale):
    wait_for_the_outbox(stack)
    backup = back_up(stack)
    sql(
        stack, "INSERT INTO outbox (sink, format, changes, leased_until) VALUES ('events', 1, '', 'infinity')"
    )
    order = sale.order("ann")
    sale.shop_cancels(order).expect(200)

    with stack.stopped(*WORKERS):
        redis(stack, "DEL", key_of(sale, "sale"), key_of(sale, "orders"))
        restore(stack, backup)
        assert summary(stack)["requests"]["changes"] == 1

    assert sale.wait_for(order, "pending_payment")["version"] == 1


def test_a_rebuild_is_refused_while_a_worker_runs(stack, sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    wait_for_the_outbox(stack)
    sql(stack, f"DELETE FROM orders WHERE id = '{order['id']}'")

    assert "stop all workers" in replay(stack, status=1).stderr

    with stack.stopped(*WORKERS):
        assert summary(stack)["restored_sales"] == 1
    assert sale.in_ledger(order) == order


def test_no_worker_uses_a_ledger_that_is_half_rebuilt(stack, sale, launch, postgres_link):
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    wait_for_the_outbox(stack)
    with stack.stopped(*WORKERS):
        restore(stack, b"")
        trap = postgres_link.hold_request(b"LOCK sales")
        interrupted = launch(WORKER, "replay", wait=False, SECKILL_POSTGRES_URL=postgres_link.url)
        trap.wait()
        interrupted.kill()
        trap.cut()

        worker = launch(WORKER, wait=False)
        eventually(lambda: "half rebuilt" in worker.log)
        worker.stop()
        assert summary(stack)["ok"]

    assert sale.in_ledger(order) == order


def test_a_live_ledger_is_not_changed(stack, new_sale):
    sale = new_sale(items=[item("a", 20)])
    began = format_time(time.time())
    trade(sale, "buyer")
    wait_for_the_outbox(stack)
    original = contents(stack, [sale])

    whole, since = summary(stack), summary(stack, "--from", began)

    assert (whole["events"]["changes"], whole["requests"]["changes"], whole["restored_sales"]) == (0, 0, 0)
    assert whole["unsound_sales"] == 0
    assert (since["requests"]["read"], since["requests"]["changes"], since["events"]["read"]) == (6, 0, 0)
    assert contents(stack, [sale]) == original
    assert sale.buy("later").status == 202


def test_requests_are_replayed_from_an_offset(stack, sale):
    with stack.stopped(*WORKERS):
        order = sale.buy("ann").expect(202)
        (request,) = messages(stack, "seckill_requests", order["id"])
        at, after = (f"{request['partition']}:{request['offset'] + step}" for step in (0, 1))

        assert summary(stack, "--from", after)["requests"]["read"] == 0
        assert summary(stack, "--from", at, "--dry-run")["requests"]["changes"] == 1
        assert contents(stack, [sale])["orders"] == ""
        result = replay(stack, "--from", at)
        assert json.loads(result.stdout)["requests"] == {"read": 1, "changes": 1, "unreadable": 0}
        assert '"progress":"1 of 1"' in result.stderr

    wait_for_workers_to_catch_up(stack)
    assert [found["id"] for found in sale.ledger()] == [order["id"]]


def test_both_request_topics_are_replayed(stack, new_sale):
    sale = new_sale(vip={})
    began = format_time(time.time())
    with stack.stopped(*WORKERS):
        for buyer in ("ann", "vip-1", "vip-2"):
            sale.buy(buyer).expect(202)

        def changes(*options):
            return summary(stack, *options)["requests"]["changes"]

        assert changes("--from", began, "--dry-run") == 3
        assert changes("--from", began, "--dry-run", "--topic", "seckill_requests_vip") == 2
        assert changes() == 3


def test_dead_letters_are_listed_and_driven_again(stack, sale):
    began = format_time(time.time())
    produce(stack, "seckill_requests", 0, "junk", "not JSON")
    sql(stack, f"UPDATE sales SET id = 'hidden' WHERE id = '{sale.id}'")
    order = sale.buy("ann").expect(202)
    eventually(lambda: all(messages(stack, "seckill_requests_dlq", text) for text in ("junk", order["id"])))
    with stack.stopped(*WORKERS):
        sql(stack, f"UPDATE sales SET id = '{sale.id}' WHERE id = 'hidden'")
        listing = replay(stack, "--dead-letters", "list", "--from", began).stdout
        letters = {letter["key"]: letter for letter in map(json.loads, listing.splitlines())}
        assert letters[f"{sale.id}/ann"]["reason"] == "the ledger has no such sale"
        assert letters["junk"]["value"] == "not JSON"
        assert letters["junk"]["source"].startswith("seckill_requests/0/")

        done = summary(stack, "--dead-letters", "redrive", "--from", began)["requests"]
        assert (done["changes"], done["unreadable"]) == (1, 1)

    sale.wait_for(order, "pending_payment")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--from", "yesterday"], "must be `beginning`"),
        (["--from", "2030-01-02T03:04:05"], "has no offset"),
        (["--from", ""], "needs a value"),
        (["--topic", "seckill_requests"], "goes with --from"),
        (["--dead-letters", "purge"], "`list` or `redrive`"),
    ],
)
def test_a_bad_option_is_named(stack, options, complaint):
    result = run(WORKER, "replay", *options, settings=stack.settings)

    assert result.returncode == 2
    assert complaint in result.stderr
