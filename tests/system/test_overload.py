"""Every size, queue and wait has a bound, and past it the answer is a refusal."""

import json
from concurrent.futures import as_completed
from contextlib import ExitStack

from support.programs import GATEWAY
from support.sale import UNAVAILABLE, buyers, definition, tally
from support.timing import PATIENCE_SECONDS, eventually

KIB = 1024


def padded(body, size):
    return json.dumps(body).encode().ljust(size)


def first_results(futures, count):
    finished = as_completed(futures, PATIENCE_SECONDS)
    return [next(finished).result() for _ in range(count)]


def test_a_head_has_at_most_16_kib(stack, sale):
    assert stack.gateway.get(sale.path, headers={"Cookie": "c" * 15 * KIB}).status == 200
    assert stack.gateway.get(sale.path, headers={"Cookie": "c" * 16 * KIB}).status == 431


def test_a_purchase_has_at_most_16_kib(sale):
    assert sale.buy("ann", body=padded({}, 16 * KIB + 1)).status == 413
    assert sale.buy("ann", body=padded({}, 16 * KIB)).status == 202


def test_a_definition_has_at_most_4_mib(stack, unborn_sale):
    with stack.merchant.wire() as wire:
        wire.send(
            f"PUT {unborn_sale.admin_path} HTTP/1.1\r\nHost: shop\r\n"
            f"Authorization: Bearer {stack.admin_token}\r\nContent-Length: {4 * KIB * KIB + 1}\r\n\r\n"
        )
        assert wire.receive().status == 413

    assert unborn_sale.put(padded(definition(), 4 * KIB * KIB)).status == 201


def test_a_request_that_never_ends_is_timed_out(launch):
    gateway = launch(GATEWAY, SECKILL_REQUEST_TIMEOUT_MS=200)

    with gateway.api.wire() as wire:
        wire.send("GET /v1/sales/winter HTTP/1.1\r\nHost: sh")

        assert wire.receive().status == 408
        assert wire.receive_until_closed() == b""


def test_purchases_past_the_limit_in_flight_are_refused(stack, sale, launch, background):
    gateway = launch(GATEWAY, SECKILL_THREADS=1, SECKILL_MAX_IN_FLIGHT=2)
    sale.order("first", via=gateway.api)

    with stack.frozen("kafka"):
        purchases = [background(sale.buy, buyer, via=gateway.api) for buyer in buyers(6)]
        assert tally(first_results(purchases, 4)) == {UNAVAILABLE: 4}

    assert tally(purchase.result() for purchase in purchases) == {202: 2, UNAVAILABLE: 4}
    assert sale.buy("last", via=gateway.api).outcome == 202


def test_long_polls_past_their_limit_are_refused_and_do_not_stop_the_sale(sale, launch, background):
    gateway = launch(GATEWAY, SECKILL_THREADS=1, SECKILL_MAX_WAITERS=2)
    order = sale.order("ann")

    polls = [background(sale.poll, order, via=gateway.api, wait=30, after_version=1) for _ in range(5)]
    assert tally(first_results(polls, 3)) == {UNAVAILABLE: 3}
    assert sale.buy("bob", via=gateway.api).outcome == 202

    sale.pay(order).expect(200)
    assert tally(poll.result() for poll in polls) == {200: 2, UNAVAILABLE: 3}


def test_connections_past_their_limit_are_refused_while_probes_pass(sale, launch):
    gateway = launch(GATEWAY, SECKILL_MAX_CONNECTIONS=4)

    with ExitStack() as held:
        for _ in range(4):
            sale.public(via=held.enter_context(gateway.api.connect()))

        assert gateway.api.get(sale.path).outcome == UNAVAILABLE
        assert gateway.operations.is_ready()

    eventually(lambda: gateway.api.get(sale.path).outcome == 200)
