"""What workers make of repeated and unreadable messages on seckill_requests."""

import json

import pytest

from support.http import total
from support.timing import eventually
from support.tools import messages, produce

REQUESTS = "seckill_requests"
DEAD_LETTERS = "seckill_dead_letters_total"


def in_another_format(payload):
    return json.dumps(json.loads(payload) | {"v": 999})


def test_a_redelivered_purchase_changes_nothing(stack, new_sale):
    sale = new_sale(per_buyer_limit=2)
    paid = sale.pay(sale.order("ann", key="first")).expect(200)["order"]
    purchase = messages(stack, REQUESTS, paid["id"])[0]

    produce(stack, REQUESTS, purchase["partition"], purchase["key"], purchase["payload"])
    sale.order("ann", key="behind it in its partition")

    assert sale.in_ledger(paid) == paid
    assert sale.counts() == {"available": 8, "held": 1, "paid": 1}


@pytest.mark.parametrize(
    "spoil",
    [lambda payload: "not JSON 🎉", lambda payload: payload[:-5], lambda payload: "{}", in_another_format],
    ids=["text", "cut short", "empty object", "another format"],
)
def test_an_unreadable_message_is_dead_lettered_and_blocks_nothing(stack, new_sale, spoil):
    sale = new_sale(per_buyer_limit=2)
    purchase = messages(stack, REQUESTS, sale.order("ann", key="first")["id"])[0]
    key, garbage = f"garbage-for-{sale.id}", spoil(purchase["payload"])
    count_before = total(stack.worker_operations, DEAD_LETTERS)

    produce(stack, REQUESTS, purchase["partition"], key, garbage)

    assert sale.order("ann", key="behind it in its partition")["status"] == "pending_payment"
    letter = eventually(lambda: messages(stack, "seckill_requests_dlq", key))[0]
    assert (letter["key"], letter["payload"]) == (key, garbage)
    headers = dict(zip(letter["headers"][::2], letter["headers"][1::2], strict=True))
    assert headers["reason"]
    eventually(lambda: total(stack.worker_operations, DEAD_LETTERS) > count_before)
