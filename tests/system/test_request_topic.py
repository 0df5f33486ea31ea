"""What workers make of repeated and unreadable messages on seckill_requests."""

import json

import pytest

from support.http import total
from support.timing import eventually
from support.tools import messages, produce, wait_for_workers_to_catch_up

REQUESTS = "seckill_requests"
DEAD_LETTERS = "seckill_dead_letters_total"


def changed(payload, **fields):
    return json.dumps(json.loads(payload) | fields)


SPOILERS = {
    "text": lambda payload: "not JSON 🎉",
    "cut short": lambda payload: payload[:-5],
    "empty object": lambda payload: "{}",
    "another format": lambda payload: changed(payload, v=999),
    "unknown sale": lambda payload: changed(payload, sale="never-made"),
    "another buyer's id": lambda payload: changed(payload, buyer="bob"),
}


def test_a_redelivered_purchase_changes_nothing(stack, sale):
    paid = sale.pay(sale.order("ann")).expect(200)["order"]
    purchase = messages(stack, REQUESTS, paid["id"])[0]

    produce(stack, REQUESTS, purchase["partition"], purchase["key"], purchase["payload"])
    wait_for_workers_to_catch_up(stack)

    assert sale.in_ledger(paid) == paid
    assert sale.counts() == {"available": 9, "held": 0, "paid": 1}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_an_unreadable_message_is_dead_lettered_and_blocks_nothing(stack, sale, spoil):
    order = sale.order("ann")
    purchase = messages(stack, REQUESTS, order["id"])[0]
    key, garbage = f"garbage-for-{sale.id}", spoil(purchase["payload"])
    count_before = total(stack.worker_operations, DEAD_LETTERS)

    produce(stack, REQUESTS, purchase["partition"], key, garbage)
    produce(
        stack, REQUESTS, purchase["partition"], purchase["key"], changed(purchase["payload"], type="cancel")
    )

    sale.wait_for(order, "cancelled")
    letter = eventually(lambda: messages(stack, "seckill_requests_dlq", key))[0]
    assert (letter["key"], letter["payload"]) == (key, garbage)
    headers = dict(zip(letter["headers"][::2], letter["headers"][1::2], strict=True))
    assert (headers["v"], bool(headers["reason"])) == ("1", True)
    eventually(lambda: total(stack.worker_operations, DEAD_LETTERS) > count_before)
