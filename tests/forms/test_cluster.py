"""Redis Cluster: three primaries, each with a replica."""

import re
from contextlib import contextmanager

import pytest

from support.cluster import Cluster
from support.line import check_a_draw_and_its_line
from support.programs import GATEWAY
from support.rush import Rush
from support.sale import OUTCOME_UNKNOWN, UNAVAILABLE, Sale, buyers, definition
from support.stack import PROGRAMS
from support.timing import eventually
from support.tools import key_of

FORM = {"STACK_REDIS": "cluster"}
STOCK = 300


@pytest.fixture
def cluster(stack):
    return Cluster(stack)


def check_sold_out_exactly(sale, rush):
    assert len(rush.order_ids) == STOCK
    rush.check_one_order_each()
    assert sale.counts() == {"available": 0, "held": STOCK, "paid": 0}


def test_a_sale_of_three_shards_has_one_on_each_primary(stack, cluster):
    sale = Sale(stack, "spread")  # An id whose slot is at the very edge of a node's may put two on one.
    sale.put(definition(stock=30, shards=3)).expect(201)

    assert sale.sell_out(buyers(40)) == 30

    held = [cluster.call(node, "KEYS", "seckill:v1:{spread*}:orders").split() for node in cluster.primaries()]
    assert [len(keys) for keys in held] == [1, 1, 1]
    sale.audit()


def test_a_draw_and_a_waiting_list(new_sale):
    check_a_draw_and_its_line(new_sale)


def test_a_primary_killed_in_mid_sale(stack, cluster, new_sale, launch):
    sale = new_sale(stock=STOCK, shards=3)
    victim = cluster.owner_of(slot := cluster.slot_of(sale.id))
    heir, url = cluster.replica_of(victim), cluster.url(first=victim)

    with Rush(sale, STOCK + 50) as rush:
        rush.wait_for_more(60)
        with stack.killed(victim):
            assert len(rush.order_ids) < STOCK
            newcomer = launch(GATEWAY, SECKILL_REDIS_URL=url)
            rush.finish()

            assert cluster.owner_of(slot, according_to=heir) == heir
            check_sold_out_exactly(sale, rush)
            for buyer, order_id in list(rush.order_ids.items())[:20]:
                assert sale.buy_when_possible(buyer, key="rush", via=newcomer.api)["id"] == order_id
            later = eventually(lambda: new_sale(shards=3))  # An idle thread may still have the old map.
            assert later.buy_when_possible("ann", via=newcomer.api)["status"] == "queued"


def test_a_slot_moved_in_mid_sale(stack, cluster, new_sale):
    sale = new_sale(stock=STOCK, shards=3)
    source = cluster.owner_of(slot := cluster.slot_of(sale.id))
    target, bystander = (node for node in cluster.primaries() if node != source)

    @contextmanager
    def source_comes_to_answer(code):
        before = cluster.errors(source, code)
        yield
        eventually(lambda: cluster.errors(source, code) > before)

    cluster.set_slot(target, slot, "IMPORTING", source)
    with Rush(sale, STOCK + 50) as rush:
        rush.wait_for_more(30)
        cluster.set_slot(source, slot, "MIGRATING", target)
        cluster.migrate(source, target, [key_of(sale, "items")])
        with source_comes_to_answer("TRYAGAIN"):
            assert len(rush.order_ids) < STOCK
        with source_comes_to_answer("ASK"):
            cluster.migrate(source, target, cluster.keys_in(source, slot))
        eventually(lambda: "cmdstat_asking:" in cluster.call(target, "INFO", "commandstats"))
        with source_comes_to_answer("MOVED"):
            for node in (target, source, bystander):
                cluster.set_slot(node, slot, "NODE", target)
        rush.finish()

    assert key_of(sale, "orders") in cluster.keys_in(target, slot)
    check_sold_out_exactly(sale, rush)
    for name in PROGRAMS:  # Buyers' retries would hide a redirection that was taken for a failure.
        assert not re.search(r'"(MOVED|ASK|TRYAGAIN) ', stack.log_of(name))


def test_a_sale_on_an_unharmed_node_sells_while_another_primary_is_frozen(stack, cluster, new_sale):
    """The frozen one has the catalogue. Its replica is frozen too, or it would soon take over."""
    frozen = cluster.owner_of(cluster.slot_of("-catalogue"))
    sales = {}
    while len(sales) < 3:
        sale = new_sale(stock=100)
        sales[cluster.owner_of(cluster.slot_of(sale.id))] = sale
    harmed = sales.pop(frozen)
    witness, spared = sales.popitem()
    unpaid = harmed.order("ann")

    with stack.frozen(frozen, cluster.replica_of(frozen)):
        assert spared.sell_out(buyers(20, "early")) == 20
        assert harmed.buy("bob", key="patient").outcome in (UNAVAILABLE, OUTCOME_UNKNOWN)
        stack.merchant.post(f"/admin/v1/orders/{unpaid['id']}/cancel").expect(200)  # Redis cannot be told.
        eventually(lambda: "cluster_slots_fail:0" not in cluster.call(witness, "CLUSTER", "INFO"))

        assert spared.sell_out(buyers(20, "late")) == 20
        assert spared.written(spared.buy_when_possible("cat"))["status"] == "pending_payment"

    stack.start(frozen)  # Returns when the cluster is whole again.
    harmed.buy_when_possible("bob")
    harmed.wait_for(unpaid, "cancelled")


def test_without_kafka_nothing_is_reserved_while_the_queues_node_is_down(stack, cluster, new_sale, launch):
    frozen = cluster.owner_of(cluster.slot_of("-queue"))
    while (owner := cluster.owner_of(cluster.slot_of((sale := new_sale()).id))) == frozen:
        pass
    gateway = launch(GATEWAY, SECKILL_QUEUE="redis", SECKILL_THREADS=1)
    sale.public(via=gateway.api)

    with stack.frozen(frozen, cluster.replica_of(frozen)):
        sale.buy("finds it down", via=gateway.api).expect(503)
        eventually(lambda: "redis is down" in gateway.log)
        before = cluster.call(owner, "HLEN", key_of(sale, "orders"))
        assert sale.buy("ann", via=gateway.api).outcome == UNAVAILABLE
        assert cluster.call(owner, "HLEN", key_of(sale, "orders")) == before

    stack.start(frozen)


def test_a_primary_that_takes_over_again_has_not_kept_its_sales_open(stack, cluster, sale):
    slot = cluster.slot_of(sale.id)
    first = cluster.owner_of(slot)
    second = cluster.replica_of(first)

    def is_primary(node):
        return cluster.call(node, "ROLE").startswith("master")

    def try_to_promote(node):
        """The other nodes refuse until they know it as a replica, and for a while after a failover."""
        if "master_link_status:up" in cluster.call(node, "INFO", "replication"):
            cluster.call(node, "CLUSTER", "FAILOVER")
        return eventually(lambda: is_primary(node), seconds=2)

    def promote(node):
        eventually(lambda: not is_primary(node))
        eventually(lambda: try_to_promote(node))

    with stack.stopped("worker-1", "worker-2"):
        promote(second)  # It may have lacked the latest orders, and the first now copies it.
        promote(first)
        eventually(lambda: "loaded" in sale.buy("ann", key="k").expect(503)["detail"])
    assert sale.buy_when_possible("ann", key="k")
