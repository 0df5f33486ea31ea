"""A sale in a Redis pool of its own, beside one in the default pool."""

from contextlib import ExitStack

import pytest

from support.line import check_a_draw_and_its_line
from support.programs import GATEWAY, WORKER, run
from support.sale import SOLD_OUT, UNAVAILABLE, buyers, definition, tally
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import output_of, sql

FORM = {"STACK_POOLS": "hot"}
SERVICES = {"hot": "pool-hot", None: "redis"}


def in_pool(stack, pool, *command):
    return output_of("redis-cli", "-e", "-p", str(stack.address(SERVICES[pool])[1]), *command).split()


def has_sale(stack, pool, sale):
    return in_pool(stack, pool, "EXISTS", f"seckill:v1:{{{sale.id}}}:sale") == ["1"]


@pytest.mark.parametrize(("frozen", "well"), [("hot", None), (None, "hot")])
def test_while_one_pool_is_frozen_the_others_sales_are_unharmed(stack, launch, new_sale, frozen, well):
    stuck = new_sale(redis_pool=frozen, payment_seconds=2)
    sale = new_sale(redis_pool=well, stock=20, shards=2)
    assert (has_sale(stack, well, sale), has_sale(stack, frozen, sale)) == (True, False)
    stuck_orders = [stuck.order(buyer) for buyer in buyers(3)]  # Their expiry will wait in the outbox.

    with stack.frozen(SERVICES[frozen]):
        cold = launch(GATEWAY)
        assert stuck.buy("ann").outcome[0] == 503
        stuck.pay(stuck_orders[0]).expect(200)
        orders = in_parallel(sale.order, buyers(19)) + [sale.order("last", via=cold.api)]
        assert sale.buy("late").outcome == SOLD_OUT
        sale.pay(orders[0]).expect(200)
        sale.buyer_cancels(orders[1]).expect(202)
        sale.written(sale.buy_when_possible("late"))
        sale.put(definition(redis_pool=well, stock=21, shards=2)).expect(200)
        new_sale(redis_pool=well).order("ann", via=cold.api)

        in_pool(stack, well, "FLUSHALL")  # Without Kafka, this would lose any order that is still queued.
        assert sale.buy_when_possible("after a repair")
        eventually(lambda: sale.report()["ok"])
    eventually(lambda: stuck.remaining() == 9)


@pytest.mark.parametrize("is_found_first", [True, False])
def test_a_crowd_before_a_frozen_pool_leaves_room_for_others(stack, launch, new_sale, is_found_first):
    hot, other = new_sale(redis_pool="hot"), new_sale()
    settings = {"SECKILL_THREADS": 1, "SECKILL_MAX_IN_FLIGHT": 8, "SECKILL_REDIS_TIMEOUT_MS": 3000}
    gateway = launch(GATEWAY, **settings)
    (hot if is_found_first else other).public(via=gateway.api)
    with stack.frozen("pool-hot"), ExitStack() as held:
        eventually(lambda: gateway.operations.is_ready())
        wires = [held.enter_context(gateway.api.wire()) for _ in range(20)]
        for number, wire in enumerate(wires):
            token = stack.token(f"buyer-{number}")
            wire.send(f"GET {hot.path}/orders HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n\r\n")
        assert "in flight" in wires[-1].receive().json["detail"]
        assert other.buy("ann", via=gateway.api).outcome == 202


def test_a_draw_and_a_waiting_list_in_a_pool(stack, new_sale):
    for sale in check_a_draw_and_its_line(new_sale, redis_pool="hot"):
        assert (has_sale(stack, "hot", sale), has_sale(stack, None, sale)) == (True, False)


def test_a_sale_changes_pool_until_it_has_an_order(stack, launch, new_sale):
    sale = new_sale()
    idle = launch(GATEWAY, SECKILL_THREADS=1)
    sale.public(via=idle.api)
    assert sale.put(definition(redis_pool="hot")).expect(200)["redis_pool"] == "hot"
    assert (has_sale(stack, "hot", sale), has_sale(stack, None, sale)) == (True, False)
    in_pool(stack, None, "SADD", "seckill:v1:{-catalogue}:misses", sale.id)  # As once any gateway has asked.

    assert tally([sale.buy("ann", via=idle.api), sale.buy("bob"), sale.buy("cat")]) == {202: 3}
    assert sale.put(definition()).outcome == (409, "sale_in_use")
    eventually(lambda: sql(stack, f"SELECT count(*) FROM orders WHERE sale = '{sale.id}'") == "3")
    assert run(WORKER, "audit", sale.id, settings=stack.settings).returncode == 0


def test_a_closed_sale_is_not_denied_by_a_pool_that_stops_listing_it(
    stack, launch, new_sale, redis_link, background
):
    sale = new_sale()  # Its id stays in the default pool's catalogue.
    sale.put(definition(redis_pool="hot")).expect(200)
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_REDIS_TIMEOUT_MS=3000)
    misses = "seckill:v1:{-catalogue}:misses"

    with stack.frozen(*WORKERS):
        in_pool(stack, "hot", "HDEL", f"seckill:v1:{{{sale.id}}}:sale", "ready")
        in_pool(stack, None, "DEL", misses)
        trap = redis_link.hold_request(b"\r\nask\r\n", b"\r\nask\r\n")
        reply = background(gateway.api.get, sale.path)
        trap.wait()
        in_pool(stack, None, "SADD", misses, sale.id)  # As a worker does in answer to the first question.
        trap.release()

        assert reply.result().outcome == UNAVAILABLE
    sale.buy_when_possible("ann")


def test_an_unknown_pool_is_a_clear_error_and_an_unknown_sale_is_not_found(stack, unborn_sale, new_sale):
    refusal = unborn_sale.put(definition(redis_pool="cold"))
    assert refusal.blames("`redis_pool` cold is not in SECKILL_REDIS_POOLS, which names `hot`")
    assert eventually(lambda: unborn_sale.buy("ann").outcome == (404, "sale_not_found"))

    audit = run(
        WORKER,
        "audit",
        new_sale(redis_pool="hot").id,
        settings=stack.settings | {"SECKILL_REDIS_POOLS": None},
    )
    assert (audit.returncode, "which names none" in audit.stderr) == (1, True)


@pytest.mark.parametrize(
    ("pools", "cause"),
    [
        ("redis://:hunter2=@localhost", "entry 1 is not NAME=URL"),
        ("a=redis://localhost\r\na=redis://:hunter2@localhost", "`a` is named twice"),
        ("a=redis://localhost,b=redis://:hunter2@localhost", "`a`: must look like"),
        (" ".join(f"p{n}=redis://localhost" for n in range(9)), "8 at most"),
    ],
)
def test_a_bad_list_of_pools_is_explained_and_not_shown(pools, cause):
    result = run(GATEWAY, settings={"SECKILL_REDIS_POOLS": pools})
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_changes_for_a_pool_that_was_removed_are_reported_and_can_be_cleared(stack):
    def waiting():
        return stack.worker_operations[0].metrics().get('seckill_outbox_rows{sink="redis:gone"}')

    sql(
        stack,
        "INSERT INTO outbox (sink, format, changes) VALUES ('redis:gone', 1, ''), ('redis:gone', 1, '')",
    )
    eventually(lambda: waiting() == 2)
    assert 'clear-outbox POOL`","pool":"gone"' in stack.log_of("worker-1")

    in_use = run(WORKER, "clear-outbox", "hot", settings=stack.settings)
    assert (in_use.returncode, "no longer has" in in_use.stderr) == (2, True)
    assert run(WORKER, "clear-outbox", "gone", settings=stack.settings).stdout == '{"rows":2}\n'
    eventually(lambda: waiting() == 0)
