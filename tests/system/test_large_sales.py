"""What it costs PostgreSQL to read a large sale, counted in rows rather than in time."""

import pytest

from support.programs import WORKER
from support.stack import WORKERS
from support.timing import eventually
from support.tools import sql

ORDERS = 30_000
ROWS_READ = """SELECT seq_tup_read +
                   (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid)
               FROM pg_stat_user_tables AS t WHERE relname = '{}'"""


@pytest.fixture
def large_sale(stack, new_sale):
    """Its orders are made by SQL, and the planner's statistics do not know of them. No worker runs."""
    sale = new_sale()
    first = sale.order("ann")
    with stack.stopped(*WORKERS):
        sql(
            stack,
            f"""ANALYZE orders; ALTER TABLE orders SET (autovacuum_enabled = false);
            INSERT INTO orders
            SELECT '{first["id"][:5]}' || left(md5(n::text), 27), sale, 'made-' || n, sku, 1,
                amount, currency, created_at, 'cancelled', false, 3, NULL, updated_at, pay_by,
                '[{{"id": "p", "status": "refund_due", "amount": null, "at": "2030-01-01T00:00:00Z"}}]'
            FROM orders, generate_series(1, {ORDERS}) AS n WHERE id = '{first["id"]}'""",
        )
        yield sale
        sql(
            stack,
            "DELETE FROM orders WHERE buyer LIKE 'made-%'; ALTER TABLE orders RESET (autovacuum_enabled)",
        )


def rows_read_by(stack, launch, table, action):
    """A connection reports what it has read as it closes."""

    def settled():
        others = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'seckill'"
        eventually(lambda: sql(stack, others) == "0")
        return int(sql(stack, ROWS_READ.format(table)))

    before = settled()
    worker = launch(WORKER)
    action(
        lambda path, **options: worker.api.request(
            **{"method": "GET"} | options, path=path, token=stack.admin_token
        )
    )
    worker.stop()
    return settled() - before


@pytest.mark.parametrize("query", ["", "&status=cancelled", "&refund_due=true"])
def test_an_export_reads_each_order_about_once(stack, launch, large_sale, query):
    def export(request):
        reply = request(f"/admin/v1/orders?sale={large_sale.id}{query}", headers={"Accept": "text/csv"})
        assert reply.body.count(b"made-") == ORDERS

    # A job may read the table meanwhile. Reading the rest of it for each page would take 15 times as many.
    assert rows_read_by(stack, launch, "orders", export) < 4 * ORDERS


def test_reading_or_pausing_a_sale_does_not_count_its_buyers(stack, launch, new_sale):
    sale = new_sale(stock=100, per_buyer_limit=None)
    for number in range(60):
        sale.order(f"buyer-{number % 50}", key=str(number))

    def read_and_pause(request):
        assert request(sale.admin_path).expect(200)["buyers"] == 50
        assert request(f"{sale.admin_path}/pause", method="POST").expect(200)["buyers"] == 50

    with stack.stopped(*WORKERS):
        assert rows_read_by(stack, launch, "buyers", read_and_pause) == 0
