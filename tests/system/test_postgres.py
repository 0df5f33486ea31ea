"""How workers use PostgreSQL, and what they show of it."""

from support.programs import WORKER
from support.timing import eventually
from support.tools import sql, wait_for_the_outbox


def test_a_payment_waits_for_standbys_whatever_the_default(stack, sale, launch):
    order = sale.order("ann")
    sql(
        stack,
        """CREATE TABLE seen (setting text);
        CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END$$;
        CREATE TRIGGER see AFTER UPDATE ON orders FOR EACH ROW WHEN (NEW.status = 'paid')
            EXECUTE FUNCTION see()""",
    )
    url = stack.settings["SECKILL_POSTGRES_URL"] + "?options=-csynchronous_commit%3Dlocal"
    try:
        worker = launch(WORKER, SECKILL_POSTGRES_URL=url)
        path = f"/admin/v1/orders/{order['id']}/pay"
        worker.api.post(path, {"payment_id": "pi_1"}, token=stack.admin_token).expect(200)
        assert sql(stack, "TABLE seen") == "on"
    finally:
        sql(stack, "DROP FUNCTION see CASCADE; DROP TABLE seen")


def test_the_depth_and_age_of_the_outbox_are_metrics(stack):
    def gauges():
        metrics = stack.worker_operations[0].metrics()
        return [metrics.get(f'seckill_outbox_{name}{{sink="redis"}}') for name in ("rows", "oldest_seconds")]

    wait_for_the_outbox(stack)
    sql(
        stack,
        """INSERT INTO outbox (sink, format, changes, leased_until, created_at)
        SELECT 'redis', 1, '', 'infinity', now() - interval '100 s' FROM generate_series(1, 3)""",
    )
    try:
        eventually(lambda: (shown := gauges())[0] == 3 and 100 <= shown[1] < 200)
    finally:
        sql(stack, "DELETE FROM outbox WHERE leased_until = 'infinity'")
    eventually(lambda: gauges() == [0, 0])
