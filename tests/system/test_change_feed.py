"""A shop that passes each `as_of` as its next `updated_since` misses no change."""

import time

import pytest

from support.locks import locked
from support.programs import WORKER
from support.sale import buyers
from support.timing import eventually, in_parallel, parse_time
from support.tools import sql

BEGINNING = "1970-01-01T00:00:00Z"
MANY = 20_000  # From so many changes on, the ledger finds them in another way.
BLOCKED_BY_THE_TEST = """SELECT 1 FROM pg_stat_activity AS waiter, pg_stat_activity AS holder
    WHERE holder.pid = ANY (pg_blocking_pids(waiter.pid)) AND holder.application_name = 'psql'"""


@pytest.fixture(params=["few", "many"])
def other_changes(request, stack, new_sale):
    """Orders of another sale, which have changed after any time that the test asks for."""
    if request.param == "few":
        yield
        return
    past = new_sale()
    past.archive().expect(200)
    sql(
        stack,
        f"""INSERT INTO orders
        SELECT md5(n::text), '{past.id}', 'past', 'shoe', 1, 500, 'CNY', now(), 'cancelled', false, 2, NULL,
            now() + interval '1 day', now()
        FROM generate_series(1, {MANY}) AS n""",
    )
    yield
    sql(stack, f"DELETE FROM orders WHERE sale = '{past.id}'")


def page(sale, since, **query):
    return sale.list_orders(updated_since=since, **query).expect(200)


def catch_up(sale, since=BEGINNING):
    """Follows the feed, and returns the first `as_of` from which it has nothing new.

    The next may be earlier, since a transaction shows in `as_of` only a moment after it has begun.
    """

    def is_quiet():
        nonlocal since
        answer = page(sale, since)
        if answer["orders"]:
            since = answer["as_of"]
        return answer["orders"] == []

    eventually(is_quiet)
    return since


def by_id(orders):
    return sorted(orders, key=lambda order: order["id"])


def test_every_kind_of_change_comes_and_nothing_else(sale):
    _, paid, patched, given_up, expired = in_parallel(sale.order, buyers(5))
    assert page(sale, BEGINNING)["orders"] == sale.ledger()
    since = catch_up(sale)

    sale.pay(paid).expect(200)
    sale.patch_order(patched, {"metadata": {"gift": "yes"}}).expect(200)
    sale.buyer_cancels(given_up).expect(202)
    sale.wait_for(given_up, "cancelled")
    sale.expire(expired)
    new = sale.order("new")

    changed = by_id(map(sale.in_ledger, (paid, patched, given_up, expired, new)))
    assert page(sale, since)["orders"] == changed
    assert page(sale, since, status="paid")["orders"] == [sale.in_ledger(paid)]
    assert page(sale, since, buyer="new")["orders"] == [sale.in_ledger(new)]
    assert sale.in_ledger(new) in page(sale, sale.in_ledger(new)["updated_at"])["orders"]
    assert "as_of" not in sale.list_orders().expect(200)


def test_a_transaction_that_commits_late_is_not_missed(stack, sale, launch, background):
    slow, quick = sale.order("ann"), sale.order("bob")
    worker = launch(WORKER, SECKILL_POSTGRES_TIMEOUT_MS=60_000)
    since = catch_up(sale)

    with locked(stack, f"SELECT FROM orders WHERE id = '{slow['id']}' FOR UPDATE"):
        path = f"/admin/v1/orders/{slow['id']}/pay"
        payment = background(worker.api.post, path, {"payment_id": "pi_1"}, token=stack.admin_token)
        eventually(lambda: sql(stack, BLOCKED_BY_THE_TEST))
        quick = sale.pay(quick).expect(200)["order"]
        meanwhile = page(sale, since)
    slow = payment.result().expect(200)["order"]

    assert meanwhile["orders"] == [quick]
    assert slow["updated_at"] < quick["updated_at"]
    assert slow in page(sale, meanwhile["as_of"])["orders"]
    assert catch_up(sale, meanwhile["as_of"]) > quick["updated_at"]


def test_an_order_that_is_written_long_after_its_purchase_is_not_missed(stack, sale, buy_unheard):
    order = buy_unheard(sale, "unheard buyer")
    before = page(sale, BEGINNING)

    sale.buy("unheard buyer", key="k").expect(200)
    sale.written(order)

    assert sale.in_ledger(order) in before["orders"] + page(sale, before["as_of"])["orders"]


def test_what_changes_behind_a_walk_comes_with_the_next(stack, sale, other_changes):
    sale.pay(sale.order("earlier")).expect(200)
    since = catch_up(sale)
    orders = by_id(map(sale.in_ledger, in_parallel(sale.order, buyers(5))))

    first = page(sale, since, limit=2)
    behind, ahead = (sale.pay(order).expect(200)["order"] for order in (orders[0], orders[4]))
    catch_up(sale, since)  # A new walk's `as_of` would now be past both.
    second = page(sale, since, limit=2, after=first["next"])
    third = page(sale, since, limit=2, after=second["next"])

    assert [each["orders"] for each in (first, second, third)] == [orders[:2], orders[2:4], [ahead]]
    assert (second["as_of"], third["as_of"], third["next"]) == (first["as_of"], first["as_of"], None)
    of_all_sales = stack.merchant.get(f"/admin/v1/orders?updated_since={third['as_of']}&status=paid")
    assert of_all_sales.expect(200)["orders"] == [behind, ahead]


def test_csv_has_its_time_in_a_header(sale):
    sale.order("ann")
    since = catch_up(sale)
    order = sale.order("bob")

    as_of = sale.list_orders({"Accept": "text/csv"}, updated_since=since).headers["As-Of"]

    assert [row["id"] for row in sale.csv_rows(updated_since=since)] == [order["id"]]
    assert parse_time(since) <= parse_time(as_of) <= time.time()


def test_a_time_may_have_any_offset_and_must_have_one(stack, sale):
    order = sale.in_ledger(sale.order("ann"))
    local = order["updated_at"].removesuffix("Z")

    def listed(since):
        return stack.merchant.get(f"/admin/v1/orders?sale={sale.id}&updated_since={since}")

    assert [listed(local + offset).expect(200)["orders"] for offset in ("%2B08:00", "+08:00", "-08:00")] == [
        [order],
        [order],
        [],
    ]
    assert [since for since in (local, "", "yesterday") if not listed(since).blames("updated_since")] == []
    assert sale.list_orders(updated_since=BEGINNING, after=f"{order['id']}.soon").blames("after")
