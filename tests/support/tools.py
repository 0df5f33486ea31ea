"""Looking at the stack's Kafka, Redis and PostgreSQL with their own command-line clients."""

import base64
import json
import re
import subprocess
import uuid
from contextlib import contextmanager

import pytest

from support.timing import PATIENCE_SECONDS, eventually


def output_of(*command, stdin=b""):
    result = subprocess.run(command, input=stdin, capture_output=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode(errors="replace")


def redis(stack, *command):
    return output_of("redis-cli", "-e", "-u", stack.settings["SECKILL_REDIS_URL"], *command)


def key_of(sale, name):
    return f"seckill:v1:{{{sale.id}}}:{name}"


def stream_of(topic):
    return f"seckill:v1:{{-queue}}:{topic}"


def keys_of(stack, sale):
    return redis(stack, "KEYS", key_of(sale, "*")).split()


def lua(stack, script, *arguments):
    return redis(stack, "EVAL", script, "0", *arguments)


def buyer_tag(order):
    return base64.b32hexdecode(order["id"].upper())[:12]


def record_field(order):
    """A Lua string: where Redis keeps this order, if it is its buyer's first."""
    return "'" + "".join(f"\\{byte}" for byte in buyer_tag(order)) + "'"


@contextmanager
def forgotten_by_redis(stack, sale):
    """Redis loses what happens to the sale meanwhile, with no restart to give that away."""
    eventually(lambda: redis(stack, "XLEN", key_of(sale, "unsent")) == "0\n")  # Republishing would heal it.
    each = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do %s end "
    lua(stack, each % "redis.call('COPY', key, 'saved-' .. key)", key_of(sale, "[^l]*"))  # All but the lock.
    yield
    put_back = each.replace("ARGV[1]", "'saved-' .. ARGV[1]") % "redis.call('RENAME', key, key:sub(7))"
    lua(stack, each % "redis.call('DEL', key)" + put_back, key_of(sale, "*"))


def redis_command_count(stack):
    return int(re.search(r"total_commands_processed:(\d+)", redis(stack, "INFO", "stats"))[1])


def psql(url, statement):
    return output_of("psql", "-XAtc", statement, url)


def sql(stack, statement):
    return psql(stack.settings["SECKILL_POSTGRES_URL"], statement).strip()


def make_overdue(stack, order):
    """Ends a hold's time now. A short `payment_seconds` would race the steps that must come before."""
    sql(stack, f"UPDATE orders SET pay_by = date_trunc('milliseconds', now()) WHERE id = '{order['id']}'")


def wait_for_the_outbox(stack):
    eventually(lambda: sql(stack, "SELECT count(*) FROM outbox WHERE sink <> 'webhooks'") == "0")


def unsubscribe(stack):
    """Ends webhooks at once, as the runbook says."""
    sql(
        stack,
        "DELETE FROM webhook_subscription; DELETE FROM outbox WHERE sink = 'webhooks'; DELETE FROM webhooks",
    )


def kcat(stack, *arguments, stdin=b""):
    if not stack.has_kafka:
        pytest.skip("it needs Kafka")
    return output_of("kcat", "-q", "-b", stack.settings["SECKILL_KAFKA_BROKERS"], *arguments, stdin=stdin)


def produce(stack, topic, partition, key, value):
    kcat(stack, "-P", "-t", topic, "-p", str(partition), "-k", key, stdin=value.encode())


def messages(stack, topic, containing):
    """The messages that have this text in them, each with `key`, `payload`, `partition` and any `headers`."""
    lines = kcat(stack, "-CJe", "-t", topic, "-o", "beginning", "-X", "fetch.wait.max.ms=10").split("\n")
    return [json.loads(line) for line in lines if containing in line]


def wait_for_workers_to_catch_up(stack):
    """Puts garbage at the end of each partition, which is dead-lettered only after all that came before."""
    if not stack.has_kafka:
        eventually(lambda: redis(stack, "XLEN", stream_of("seckill_requests")) == "0\n")
        return
    marker = str(uuid.uuid4())
    partitions = len(json.loads(kcat(stack, "-LJ", "-t", "seckill_requests"))["topics"][0]["partitions"])
    for partition in range(partitions):
        produce(stack, "seckill_requests", partition, marker, str(partition))

    def passed():
        return {letter["payload"] for letter in messages(stack, "seckill_requests_dlq", marker)}

    eventually(lambda: len(passed()) == partitions)


def events(stack, subject):
    """What seckill_events says of a sale or an order, without redeliveries, by version."""
    keyed = (message for message in messages(stack, "seckill_events", subject) if message["key"] == subject)
    by_id = {event["id"]: event for event in (json.loads(message["payload"]) for message in keyed)}
    return sorted(by_id.values(), key=lambda event: event["data"]["version"])


def event_types(stack, subject):
    return [event["type"] for event in events(stack, subject)]


@contextmanager
def slowed_ledger(stack, sale, seconds):
    """Workers take this long over each of the sale's orders. Yields a function that changes it, at once."""

    def change(seconds):
        sql(stack, f"UPDATE slow SET seconds = {seconds}")

    # No sleep is shorter than a millisecond or two, so a shorter one is made up by sleeping less often.
    sql(
        stack,
        f"""CREATE TABLE slow AS SELECT {seconds}::float AS seconds;
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
            PERFORM pg_sleep(greatest(seconds, 0.01)) FROM slow WHERE random() < seconds / 0.01;
            RETURN NEW;
        END';
        CREATE TRIGGER dawdle BEFORE INSERT ON orders FOR EACH ROW WHEN (NEW.sale = '{sale.id}')
            EXECUTE FUNCTION dawdle()""",
    )
    try:
        yield change
    finally:
        change(0)
        sql(stack, "DROP FUNCTION dawdle CASCADE; DROP TABLE slow")
