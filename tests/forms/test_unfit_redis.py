"""A Redis that answers and cannot keep the promises: here a cluster and a pool, both with the queue."""

from contextlib import ExitStack, contextmanager

import pytest

from support.cluster import NODES, Cluster
from support.fitness import await_refusal, check, failures, unfit_count
from support.programs import GATEWAY, WORKER
from support.sale import UNAVAILABLE
from support.timing import eventually
from support.tools import output_of, sql

FORM = {"STACK_REDIS": "cluster", "STACK_POOLS": "hot", "SECKILL_QUEUE": "redis"}
EVICTING = ("maxmemory-policy", "allkeys-lru", "noeviction", "redis_eviction")
UNSAVED = ("appendonly", "no", "yes", "unsaved_queue")


def address(stack, service):
    return "{}:{}".format(*stack.address(service))


def call(stack, service, *command):
    return output_of("redis-cli", "-e", "-u", f"redis://{address(stack, service)}", *command)


def programs(stack):
    return stack.gateway_operations + stack.worker_operations


@contextmanager
def spoiled(stack, services, fault):
    name, bad, good, _ = fault
    with ExitStack() as mending:
        mending.callback(eventually, lambda: not any(unfit_count(port, "redis") for port in programs(stack)))
        for service in services:
            mending.callback(call, stack, service, "CONFIG", "SET", name, good)
            call(stack, service, "CONFIG", "SET", name, bad)
        yield


def test_check_tries_every_node_and_every_pool(stack):
    replica = Cluster(stack).replica_of(Cluster(stack).primaries()[0])
    one_seed = stack.settings | {
        "SECKILL_REDIS_URL": f"redis://{address(stack, Cluster(stack).primaries()[1])}"
    }
    names = {*(address(stack, node) for node in NODES), f"hot={address(stack, 'pool-hot')}"}
    eventually(lambda: {name for name, verdict in check(one_seed).items() if verdict == "ok"} >= names)

    with spoiled(stack, [replica], UNSAVED):
        ((name, verdict),) = failures(one_seed).items()
        assert (name, "set appendonly to yes" in verdict) == (address(stack, replica), True)
        assert failures(one_seed | {"SECKILL_ACCEPT_RISKS": "unsaved_queue"}) == {}


@pytest.mark.parametrize("fault", [EVICTING, UNSAVED], ids=["evicting", "unsaved"])
def test_an_unfit_pool_stops_its_own_sales_until_it_is_mended(stack, new_sale, launch, fault):
    hot, other = new_sale(redis_pool="hot"), new_sale()
    unpaid = hot.order("ann")

    with spoiled(stack, ["pool-hot"], fault):
        gateway = launch(GATEWAY)
        assert hot.buy("bob", via=gateway.api).outcome == UNAVAILABLE
        assert (fault[0] in gateway.log, fault[3] in gateway.log) == (True, True)
        other.order("bob", via=gateway.api)

        eventually(lambda: all(unfit_count(port, "redis") == 1 for port in programs(stack)))
        assert all(port.is_ready() for port in programs(stack))
        hot.pay(unpaid).expect(200)

        daring = launch(GATEWAY, SECKILL_ACCEPT_RISKS=fault[3])
        hot.buy_when_possible("cat", via=daring.api)
        eventually(lambda: len(hot.ledger()) == 2)

    # Each gateway thread finds the pool fit by itself, and until then refuses polls too.
    hot.wait_for(hot.buy_when_possible("bob", via=gateway.api), "pending_payment")


def test_with_no_fit_pool_a_new_worker_is_not_ready_and_expires_nothing(stack, new_sale, launch):
    sale = new_sale(payment_seconds=3600)
    order = sale.order("ann")

    with stack.stopped("worker-1", "worker-2"):
        sql(stack, f"UPDATE orders SET pay_by = pay_by - interval '1 day' WHERE sale = '{sale.id}'")
        for service in (Cluster(stack).primaries()[0], "pool-hot"):
            call(stack, service, "CONFIG", "SET", *EVICTING[:2])
        try:
            worker = launch(WORKER, wait=False, SECKILL_OUTAGE_GRACE_SECONDS=0)
            for port in (worker.operations, *stack.gateway_operations):
                await_refusal(port, "allkeys-lru", "noeviction", "redis_eviction")
            assert sql(stack, f"SELECT status FROM orders WHERE sale = '{sale.id}'") == "pending_payment"
        finally:
            for service in (*NODES, "pool-hot"):
                call(stack, service, "CONFIG", "SET", "maxmemory-policy", "noeviction")
        worker.wait_until_ready()
        sale.wait_for(order, "expired")

    eventually(lambda: all(port.is_ready() for port in programs(stack)))


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("~* +@all -info", "INFO"),
        ("~* +@all -@scripting", "+@scripting"),
        ("~other:* +@all", "~seckill:*"),
        ("~* +@all -time", "`TIME`"),
        ("~* +@all -cluster|slots", "`CLUSTER SLOTS`"),
    ],
)
def test_an_account_that_lacks_a_right_is_told_which(stack, sale, launch, rules, cause):
    def grant(rights):
        for node in NODES:
            call(stack, node, "ACL", "SETUSER", "shop", "reset", "on", ">hunter2", *rights.split())

    grant(rules)
    url = stack.settings["SECKILL_REDIS_URL"].replace("//", "//shop:hunter2@")
    settings = {"SECKILL_REDIS_URL": url, "SECKILL_REDIS_POOLS": None}
    gateway = launch(GATEWAY, wait=False, **settings)

    await_refusal(gateway.operations, cause)
    assert cause in failures(stack.settings | settings)[address(stack, NODES[0])]

    grant("~* +@all")
    gateway.wait_until_ready()
    sale.buy_when_possible("ann", via=gateway.api)
    assert "hunter2" not in gateway.log
