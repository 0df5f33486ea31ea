"""Workers make their own schema and topics."""

import itertools
from urllib.parse import urlsplit

import pytest

from support.locks import locked
from support.programs import WORKER, run
from support.sale import as_shop_sees
from support.stack import WORKERS
from support.timing import eventually
from support.tools import kcat, psql, sql

IS_VALID = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('orders_in_line')"
BUILDS = "pg_stat_activity WHERE state = 'active' AND query ~ '^(CREATE|DROP) INDEX'"
OLD_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1"  # No build ends before it does.

database_numbers = itertools.count(1)


@pytest.fixture
def empty_database(stack):
    name = f"empty_{next(database_numbers)}"
    url = stack.settings["SECKILL_POSTGRES_URL"]
    psql(url, f"CREATE DATABASE {name}")
    return urlsplit(url)._replace(path=name).geturl()


def test_several_workers_may_start_at_once_on_an_empty_database(stack, launch, empty_database):
    # Under the stack's prefix, Redis and Kafka would know of sales that this ledger lacks.
    settings = {"SECKILL_POSTGRES_URL": empty_database, "SECKILL_PREFIX": "fresh"}
    workers = [launch(WORKER, wait=False, **settings) for _ in range(4)]

    for worker in workers:
        worker.wait_until_ready()
        listing = worker.api.get("/admin/v1/sales", token=stack.admin_token)
        assert listing.expect(200) == {"sales": [], "next": None}
        assert '"level":"error"' not in worker.log


def test_migrate_makes_the_schema_and_exits(stack, empty_database):
    result = run(WORKER, "migrate", settings=stack.settings | {"SECKILL_POSTGRES_URL": empty_database})

    assert result.returncode == 0, result.stderr
    assert "orders" in psql(empty_database, "SELECT tablename FROM pg_tables").split()
    assert psql(empty_database, IS_VALID) == "t\n"
    assert "building an index" not in result.stdout + result.stderr


def test_migrate_builds_the_indexes_that_are_lacking(stack, empty_database):
    settings = stack.settings | {"SECKILL_POSTGRES_URL": empty_database}
    run(WORKER, "migrate", settings=settings).check_returncode()
    psql(empty_database, "DROP INDEX orders_in_line")

    run(WORKER, "migrate", settings=settings).check_returncode()

    assert psql(empty_database, IS_VALID) == "t\n"


def test_an_index_whose_build_failed_is_built_again(stack):
    with locked(stack, OLD_SNAPSHOT):
        sql(stack, "DROP INDEX orders_in_line")
        eventually(lambda: sql(stack, IS_VALID) == "f")
        assert sql(stack, f"SELECT pg_terminate_backend(pid, 30000) FROM {BUILDS}") == "t"

    eventually(lambda: sql(stack, IS_VALID) == "t")


def test_a_build_outlives_its_worker_and_no_other_disturbs_it(stack, launch):
    with stack.stopped(*WORKERS), locked(stack, OLD_SNAPSHOT):
        sql(stack, "DROP INDEX orders_in_line")
        builder = launch(WORKER)
        eventually(lambda: sql(stack, IS_VALID) == "f")
        builder.stop()
        sql(stack, "UPDATE index_claim SET claimed_at = DEFAULT")
        other = launch(WORKER)
        asked = (
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'relation' AND query ~ 'index_claim'"
        )
        with locked(stack, "LOCK index_claim"):
            eventually(lambda: sql(stack, asked) == "1")
        other.stop()
        assert "building an index" not in other.log

    eventually(lambda: sql(stack, IS_VALID) == "t")


def test_migrating_a_live_ledger_changes_nothing(stack, sale):
    order = sale.order("ann")

    result = run(WORKER, "migrate", settings=stack.settings)

    assert result.returncode == 0, result.stderr
    assert sale.in_ledger(order) == as_shop_sees(order)


@pytest.mark.parametrize(
    "topic", ["seckill_requests", "seckill_requests_vip", "seckill_requests_dlq", "seckill_events"]
)
def test_the_workers_that_started_together_made_the_topic(stack, topic):
    assert f'topic "{topic}" with' in kcat(stack, "-L")
