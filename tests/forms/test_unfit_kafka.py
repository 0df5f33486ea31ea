"""A Kafka that has the wrong settings, has lost a topic, or has come back empty."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.fitness import await_refusal, check, failures, unfit_count
from support.http import total
from support.programs import GATEWAY, WORKER, run
from support.sale import UNAVAILABLE, buyers
from support.stack import WORKERS
from support.timing import eventually
from support.tools import event_types, wait_for_the_outbox
from support.topics import TOPICS, change_setting, delete_topic, setting_of, topic_names

FORM = {"SECKILL_QUEUE": "kafka", "SECKILL_KAFKA_PARTITIONS": 1}  # So that new offsets soon pass old ones.
REQUESTS, EVENTS = TOPICS[0], TOPICS[-1]


def sell_to(sale, crowd):
    for order in [sale.buy_when_possible(buyer) for buyer in crowd]:
        sale.written(order)


@contextmanager
def idle_member(stack, log_path):
    """Joins the workers' group and finishes nothing. Its name sorts first, which wins it the partition."""
    command = ["kcat", "-b", stack.settings["SECKILL_KAFKA_BROKERS"], "-G", "seckill-workers", REQUESTS]
    command += ["-Xclient.id=idle", "-Xenable.auto.offset.store=false", "-Xheartbeat.interval.ms=500"]
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as member:
        try:
            eventually(lambda: f"assigned: {REQUESTS} [0]" in log_path.read_text())
            yield
        finally:
            member.terminate()


def test_neither_program_is_ready_on_one_broker_unless_that_risk_is_accepted(stack, sale, launch):
    gateway, worker = (
        launch(program, wait=False, SECKILL_ACCEPT_RISKS=None) for program in (GATEWAY, WORKER)
    )

    for program in (gateway, worker):
        await_refusal(program.operations, "has one replica", "single_broker")
    assert sale.buy("ann", via=gateway.api).outcome == UNAVAILABLE
    assert failures(stack.settings | {"SECKILL_ACCEPT_RISKS": None}).keys() == set(TOPICS)
    assert run(WORKER, "migrate", settings=stack.settings | {"SECKILL_ACCEPT_RISKS": None}).returncode == 1


def test_check_makes_no_topic(stack):
    rows = check(stack.settings | {"SECKILL_PREFIX": "unborn"})

    assert rows["unborn_events"].split(maxsplit=1) == ["ok", "missing, and a worker can make it"]
    assert not any(name.startswith("unborn") for name in topic_names(stack))


def test_a_short_retention_of_requests_stops_purchases_but_not_payments(stack, sale):
    order = sale.order("ann")
    before = setting_of(stack, REQUESTS, "retention.ms")

    change_setting(stack, REQUESTS, "retention.ms", "600000")
    try:
        for port in stack.gateway_operations:
            await_refusal(port, "retention.ms=600000", "short_retention")
        eventually(lambda: all(unfit_count(port, "kafka") == 1 for port in stack.worker_operations))
        assert all(port.is_ready() for port in stack.worker_operations)
        sale.pay(order).expect(200)
    finally:
        change_setting(stack, REQUESTS, "retention.ms", before)

    # A gateway is ready as soon as one of its threads has found the topic fit.
    eventually(lambda: total(stack.gateway_operations, "seckill_kafka_producers_down") == 0)
    eventually(lambda: all(port.is_ready() for port in stack.gateway_operations))
    sale.written(sale.buy_when_possible("bob"))


@pytest.mark.parametrize(("name", "value"), [("cleanup.policy", "delete"), ("max.message.bytes", "1048588")])
def test_events_wait_for_a_fit_topic_while_orders_are_written(stack, sale, name, value):
    before = setting_of(stack, EVENTS, name)

    change_setting(stack, EVENTS, name, value)
    try:
        for worker in ("worker-1", "worker-2"):
            eventually(
                lambda of=worker: f'"relay_events","pool":"","error":"{EVENTS} has {name}' in stack.log_of(of)
            )
        order = sale.order("ann")
        assert f"{name}={value}" in failures(stack.settings)[EVENTS]
        assert event_types(stack, order["id"]) == []
    finally:
        change_setting(stack, EVENTS, name, before)

    eventually(lambda: event_types(stack, order["id"]) == ["order.pending_payment"])


def test_a_deleted_topic_is_made_again(stack, sale):
    sell_to(sale, buyers(3, "before"))
    wait_for_the_outbox(stack)

    for topic in TOPICS:
        delete_topic(stack, topic)

    eventually(lambda: topic_names(stack) >= set(TOPICS))
    assert setting_of(stack, EVENTS, "cleanup.policy") == "compact"
    assert setting_of(stack, EVENTS, "max.compaction.lag.ms") == "1209600000", "or erased names could stay"
    order = sale.written(sale.buy_when_possible("after"))
    eventually(lambda: event_types(stack, order["id"]) == ["order.pending_payment"])


def test_workers_that_missed_a_topics_return_skip_no_purchase(stack, new_sale):
    sale = new_sale(stock=100)
    with stack.stopped("worker-1", "worker-2"):
        delete_topic(stack, REQUESTS)
        eventually(lambda: REQUESTS not in topic_names(stack))
    sell_to(sale, buyers(5, "before"))

    with stack.frozen("worker-1", "worker-2"):
        delete_topic(stack, REQUESTS)
        eventually(lambda: REQUESTS not in topic_names(stack))
        assert run(WORKER, "migrate", settings=stack.settings | FORM).returncode == 0
        orders = [sale.buy_when_possible(buyer) for buyer in buyers(30, "after")]

    assert {sale.written(order)["status"] for order in orders} == {"pending_payment"}


def test_a_worker_joins_its_group_again_if_requests_wait_that_nobody_reads(stack, sale, tmp_path):
    """A consumer whose topic was made again can stall in silence, but not on demand. To the workers, a member
    that finishes nothing looks the same."""

    def rejoinings():
        return sum(stack.log_of(worker).count("requests wait that no consumer reads") for worker in WORKERS)

    with idle_member(stack, tmp_path / "member.log"):
        before, order = rejoinings(), sale.buy_when_possible("ann")
        eventually(lambda: rejoinings() > before, 60)
        assert sale.poll(order).expect(200)["status"] == "queued"

    assert sale.written(order)["status"] == "pending_payment"


def test_a_kafka_that_comes_back_empty_needs_no_restart(stack, new_sale):
    sale = new_sale(stock=100)
    sell_to(sale, buyers(5, "before"))
    wait_for_the_outbox(stack)

    with stack.killed("kafka"):
        shutil.rmtree(stack.directory / "kafka/data")

    sell_to(sale, buyers(10, "after"))
    order = sale.written(sale.buy_when_possible("vip-ann"))
    eventually(lambda: event_types(stack, order["id"]) == ["order.pending_payment"])

    with stack.killed("redis"):  # Its repair waits at a fence.
        pass
    sell_to(sale, ["last"])

    with stack.stopped("worker-1"):
        assert "drain timed out" not in stack.log_of("worker-1")
