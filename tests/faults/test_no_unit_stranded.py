"""Promise 3: soon after the last fault, Redis agrees with the ledger, and nobody has had to help."""

import pytest

from support.http import total
from support.programs import WORKER
from support.sale import UNAVAILABLE, buyers, definition
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import forgotten_by_redis, key_of, keys_of, lua, record_field, redis, wait_for_the_outbox

MENDS, DROPS = (f'seckill_drifts_total{{remedy="{remedy}"}}' for remedy in ("mend", "drop"))


def restock(sale, order):
    sale.put(definition(stock=2)).expect(200)


def cancel(sale, order):
    sale.shop_cancels(order).expect(200)


def test_a_restock_and_an_expiry_lost_in_a_failover_come_back(stack, new_sale, tmp_path):
    restocked, expiring = new_sale(stock=1), new_sale(stock=1, payment_seconds=2)
    restocked.order("ann")
    unpaid = expiring.order("ann")
    stack.save_redis(tmp_path / "snapshot")
    restock(restocked, None)
    expiring.wait_for(unpaid, "expired")

    stack.restore_redis(tmp_path / "snapshot")

    assert restocked.sell_out(buyers(3)) == 1
    assert expiring.sell_out(buyers(3)) == 1


@pytest.mark.parametrize("change", [restock, cancel])
def test_a_change_lost_without_a_trace_is_mended_while_the_sale_stays_open(stack, new_sale, change):
    sale = new_sale(stock=1)
    order = sale.order("ann")
    mends, drops = total(stack.worker_operations, MENDS), total(stack.worker_operations, DROPS)

    with forgotten_by_redis(stack, sale):
        change(sale, order)
        wait_for_the_outbox(stack)

    eventually(lambda: total(stack.worker_operations, MENDS) > mends and sale.report()["ok"])
    eventually(lambda: sale.remaining() == 1)
    assert total(stack.worker_operations, DROPS) == drops


def test_a_purchase_that_only_redis_has_is_published_again(stack, sale, buy_unheard):
    with stack.frozen(*WORKERS):
        order = buy_unheard(sale, "forgotten buyer")
        redis(stack, "DEL", key_of(sale, "unsent"))

    assert sale.written(order)["status"] == "pending_payment"


@pytest.mark.parametrize(
    "damage",
    [
        "redis.call('HDEL', ARGV[1] .. 'orders', {field})",
        "local item = redis.call('HGET', ARGV[1] .. 'items', 'shoe') "
        "redis.call('HSET', ARGV[1] .. 'items', 'shoe', item:sub(1, 18) .. '\\5' .. item:sub(20))",
    ],
    ids=["a record is gone", "a count is wrong"],
)
def test_what_mending_cannot_cure_is_loaded_anew(stack, sale, damage):
    order = sale.order("ann", key="k")
    drops = total(stack.worker_operations, DROPS)

    lua(stack, damage.format(field=record_field(order)), key_of(sale, ""))

    # A drop is counted before it happens.
    eventually(lambda: total(stack.worker_operations, DROPS) > drops and sale.report()["ok"])
    assert sale.buy_when_possible("ann", key="k") == order
    assert sale.remaining_now() == 9


@pytest.mark.parametrize("hold", ["hold_request", "hold_reply"], ids=["before", "after"])
def test_a_worker_killed_as_it_returns_a_unit_returns_it_once(stack, new_sale, launch, redis_link, hold):
    sale = new_sale(stock=2)
    sale.order("keeper")
    order = sale.order("fickle buyer")

    with stack.stopped(*WORKERS):
        trap = getattr(redis_link, hold)(b"fickle buyer")
        worker = launch(WORKER, SECKILL_REDIS_URL=redis_link.url)
        sale.buyer_cancels(order).expect(202)
        trap.wait()
        worker.kill()
        trap.cut()

    sale.wait_for(order, "cancelled")
    eventually(lambda: sale.remaining() == 1)
    sale.buy_when_possible("lucky")
    assert sale.sell_out(buyers(3)) == 0


def test_another_worker_finishes_a_dead_ones_repair(stack, sale, launch):
    in_parallel(sale.order, buyers(4))
    with stack.stopped(*WORKERS):
        first = launch(WORKER)
        redis(stack, "FLUSHALL")
        eventually(lambda: f'"sale":"{sale.id}"' in first.log)
        first.kill()

    eventually(lambda: sale.remaining() == 6)


def test_a_second_wipe_spoils_the_repair_of_the_first(stack, sale, launch, redis_link):
    sale.order("marked buyer")
    wait_for_the_outbox(stack)
    with stack.stopped(*WORKERS):
        worker = launch(WORKER, SECKILL_REDIS_URL=redis_link.url)
        trap = redis_link.hold_reply(b"marked buyer")
        redis(stack, "DEL", key_of(sale, "sale"))
        trap.wait()

        redis(stack, "FLUSHALL")
        trap.release()

        eventually(lambda: "while it was loaded" in worker.log)
        assert sale.buy("marked buyer", key="again").outcome == UNAVAILABLE
        eventually(lambda: sale.remaining() == 9)
        worker.stop()


def test_an_archived_sale_that_a_snapshot_brings_back_leaves_again(stack, sale, tmp_path, wait_for_recovery):
    stack.save_redis(tmp_path / "snapshot")
    sale.archive().expect(200)

    stack.restore_redis(tmp_path / "snapshot")

    eventually(lambda: keys_of(stack, sale) == [key_of(sale, "sale")])
    wait_for_recovery()  # This needed no gateway, and they may take a second to connect again.
