"""What is particular to running without Kafka. TEST_QUEUE=redis runs the system tests that way too."""

import json

from support.http import total
from support.line import check_a_draw_and_its_line
from support.programs import WORKER, run
from support.receiver import Receiver
from support.sale import buyers, tally
from support.timing import eventually, in_parallel
from support.tools import redis, sql, stream_of

FORM = {"SECKILL_QUEUE": "redis"}
REQUESTS = stream_of("seckill_requests")


def in_hand(stack):
    return int(redis(stack, "XPENDING", REQUESTS, "seckill-workers").split()[0])


def test_there_is_no_broker_and_nothing_piles_up_for_one(stack, launch, sale):
    assert "SECKILL_KAFKA_BROKERS" not in stack.settings
    with Receiver() as receiver:
        launch(WORKER, **receiver.settings)
        order = sale.order("ann")
        eventually(lambda: receiver.taken(order["id"]))
    eventually(
        lambda: sql(stack, "SELECT count(*) FROM outbox") == "0" and redis(stack, "XLEN", REQUESTS) == "0\n"
    )
    replay = run(WORKER, "replay", "--from", "beginning", settings=stack.settings)
    assert (replay.returncode, "no requests to read again" in replay.stderr) == (2, True)


def test_a_draw_and_a_waiting_list(new_sale):
    check_a_draw_and_its_line(new_sale)


def test_entries_are_acknowledged_only_after_the_commit_and_a_dead_workers_are_claimed(
    stack, launch, postgres_link, new_sale
):
    sale = new_sale(stock=20)
    with stack.stopped("worker-1", "worker-2"):
        assert tally(in_parallel(sale.buy, buyers(20))) == {202: 20}
        trap = postgres_link.hold_request(b"COPY orders", b"COMMIT")
        doomed = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, wait=False)
        trap.wait()
        doomed.kill()
        trap.cut()
        assert in_hand(stack) == 20
        assert sql(stack, f"SELECT count(*) FROM orders WHERE sale = '{sale.id}'") == "0"
    eventually(lambda: len(sale.ledger()) == 20 and in_hand(stack) == 0)


def test_the_lag_grows_while_the_ledger_is_down(stack, new_sale):
    sale = new_sale(stock=20)

    def lags():
        return [
            total([port], 'seckill_consumer_lag{topic="seckill_requests"}')
            for port in stack.worker_operations
        ]

    with stack.stopped("postgres"):
        sale.buy("first").expect(202)
        eventually(lambda: in_hand(stack) == 1)
        assert tally(in_parallel(sale.buy, buyers(10))) == {202: 10}
        eventually(lambda: 11 in lags())
    eventually(lambda: lags() == [0, 0])
    for merchant in stack.merchants:
        eventually(lambda via=merchant: via.get(sale.admin_path).status == 200)


def test_garbage_is_dead_lettered_and_blocks_nothing(stack, sale):
    redis(stack, "XADD", REQUESTS, "*", "key", "junk", "value", "not JSON")
    redis(stack, "XADD", REQUESTS, "*", "other", "shape")
    sale.order("ann")
    letters = stream_of("seckill_requests_dlq")
    eventually(lambda: redis(stack, "XLEN", letters) == "2\n")
    found = [
        dict(zip(f[::2], f[1::2], strict=True))
        for _, f in json.loads(redis(stack, "--json", "XRANGE", letters, "-", "+"))
    ]
    assert {letter["value"] for letter in found} == {"not JSON", ""}
    assert all(letter["reason"] for letter in found)


def test_a_sale_that_is_lost_stays_closed_until_the_ledger_has_what_is_in_the_stream(stack, new_sale):
    sale = new_sale(stock=10)
    with stack.stopped("worker-1", "worker-2"):
        assert tally(in_parallel(sale.buy, buyers(6))) == {202: 6}
        with stack.stopped("redis"):
            pass  # It comes back with its data, but cannot prove that.
    assert sale.sell_out(buyers(10, "later")) == 4


def test_workers_go_on_after_redis_has_lost_their_group(stack, sale):
    sale.order("ann")
    redis(stack, "FLUSHALL")
    sale.written(sale.buy_when_possible("bob"))
    eventually(lambda: sale.remaining() == 8)
