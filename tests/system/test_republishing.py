"""Redis took a purchase and Kafka may not have: the gateway says it does not know, and nothing is lost."""

from support.http import total
from support.programs import GATEWAY
from support.sale import OUTCOME_UNKNOWN
from support.timing import eventually


def test_a_worker_publishes_what_a_gateway_never_did(stack, sale, buy_unheard):
    republished_before = total(stack.worker_operations, "seckill_republished_total")

    order = buy_unheard(sale, "unlucky buyer")

    assert sale.written(order)["status"] == "pending_payment"
    eventually(lambda: total(stack.worker_operations, "seckill_republished_total") > republished_before)


def test_an_unacknowledged_purchase_outlives_its_gateway(stack, sale, launch):
    gateway = launch(GATEWAY, SECKILL_THREADS=1)
    sale.order("ann", via=gateway.api)

    with stack.frozen("kafka"):
        assert sale.buy("bob", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN
        gateway.kill()

    (order,) = eventually(lambda: sale.ledger(buyer="bob"))
    assert sale.buy_when_possible("bob", key="k")["id"] == order["id"]
    assert sale.counts() == {"available": 8, "held": 2, "paid": 0}
