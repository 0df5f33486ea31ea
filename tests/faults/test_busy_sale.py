"""Promise 3 for a sale that never has a quiet moment, and repairs that take long."""

import itertools
import threading
from contextlib import contextmanager

import pytest

from support.http import total
from support.programs import WORKER
from support.stack import WORKERS
from support.timing import eventually
from support.tools import buyer_tag, key_of, redis, sql

MENDS, DROPS = (f'seckill_drifts_total{{remedy="{remedy}"}}' for remedy in ("mend", "drop"))
LOCK_SECONDS = 5


@contextmanager
def busy(stack, sale, background):
    """Buyers order, and the shop pays, without a pause."""
    is_over, numbers = threading.Event(), itertools.count()

    def buy():
        with stack.gateway.connect() as connection:
            while not is_over.is_set():
                sale.buy(f"crowd-{next(numbers)}", key="k", via=connection)

    def pay():
        while not is_over.is_set():
            sale.pay(sale.written(sale.buy_when_possible(f"payer-{next(numbers)}"))).expect(200)

    crowd = [background(work) for work in (buy, buy, pay)]
    try:
        yield
        assert not any(future.done() for future in crowd)
    finally:
        is_over.set()
    for future in crowd:
        future.result()


@pytest.mark.parametrize("shards", [1, 3])
def test_a_lost_write_is_mended(stack, new_sale, background, shards):
    sale = new_sale(stock=10**6, shards=shards)
    order = sale.order("ann")
    drops = total(stack.worker_operations, DROPS)

    with busy(stack, sale, background):
        sql(  # The ledger cancels the order, and Redis never hears.
            stack,
            f"""UPDATE orders SET status = 'cancelled', holds_units = false, version = 2
                WHERE id = '{order["id"]}';
            UPDATE buyers SET units = 0 WHERE sale = '{sale.id}' AND tag = '\\x{buyer_tag(order).hex()}';
            UPDATE items SET held = held - 1, versions = versions + 1 WHERE sale = '{sale.id}'""",
        )
        sale.wait_for(order, "cancelled")

    assert total(stack.worker_operations, DROPS) == drops


def test_a_purchase_whose_unsent_entry_is_lost_is_published(stack, new_sale, buy_unheard, background):
    sale = new_sale(stock=10**6)
    drops = total(stack.worker_operations, DROPS)
    with stack.frozen(*WORKERS):
        order = buy_unheard(sale, "forgotten buyer")
        redis(stack, "DEL", key_of(sale, "unsent"))

    with busy(stack, sale, background):
        assert sale.written(order)["status"] == "pending_payment"

    assert total(stack.worker_operations, DROPS) == drops


def test_a_sound_sale_is_compared_and_left_alone(stack, new_sale, background):
    sale = new_sale(stock=10**6)
    remedies = [total(stack.worker_operations, name) for name in (MENDS, DROPS)]
    logs = set()

    def has_been_compared_twice():
        logs.add(redis(stack, "HGET", key_of(sale, "sale"), "log_started_at").strip())
        return len(logs - {""}) > 2

    with busy(stack, sale, background):
        eventually(has_been_compared_twice, 60)

    assert [total(stack.worker_operations, name) for name in (MENDS, DROPS)] == remedies


def test_a_repair_keeps_its_lock_through_a_step_that_blocks_for_longer(stack, sale, launch, postgres_link):
    sale.order("ann")
    with stack.stopped(*WORKERS):
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, SECKILL_POSTGRES_TIMEOUT_MS=60_000)
        trap = postgres_link.hold_request(b"unnest($9, $10) AS span")  # The repair lists the orders.
        redis(stack, "DEL", key_of(sale, "sale"))
        trap.wait()
        holder = redis(stack, "GET", key_of(sale, "lock"))
        until_ms = int(redis(stack, "TIME").split()[0]) * 1000 + (LOCK_SECONDS + 2) * 1000

        eventually(lambda: int(redis(stack, "PEXPIRETIME", key_of(sale, "lock"))) > until_ms)
        assert redis(stack, "GET", key_of(sale, "lock")) == holder
        trap.release()

        eventually(lambda: sale.remaining() == 9)
        assert "while it was loaded" not in worker.log
        worker.stop()
