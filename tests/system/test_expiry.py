"""Unpaid orders give their units back, and payments that come too late never oversell."""

import random

from support.sale import as_shop_sees, buyers, definition, verdict
from support.stack import WORKERS
from support.timing import eventually, in_parallel, parse_time, sleep_until
from support.tools import event_types


def expired_order(sale, buyer, **later_definition):
    """An order that ran out of time, in a sale whose later orders have plenty."""
    sale.put(definition(payment_seconds=1, **later_definition)).expect(201)
    order = sale.order(buyer)
    sale.put(definition(**later_definition)).expect(200)
    return sale.wait_for(order, "expired")


def test_an_unpaid_order_expires_and_its_unit_sells_again(unborn_sale):
    order = expired_order(unborn_sale, "ann", stock=1)

    assert order["holds_units"] is False
    assert parse_time(order["updated_at"]) >= parse_time(order["pay_by"])
    assert unborn_sale.shop_cancels(order).expect(200) == as_shop_sees(order)
    assert unborn_sale.buy_when_possible("bob")["status"] == "queued"


def test_units_return_within_two_seconds_of_a_worker_starting_past_the_deadline(stack, new_sale):
    sale = new_sale(stock=5, payment_seconds=3)
    sale.pay(sale.order("payer")).expect(200)
    unpaid = [sale.order(buyer) for buyer in buyers(3)]

    with stack.stopped(*WORKERS):
        sleep_until(parse_time(unpaid[-1]["pay_by"]) + 0.1)
        stack.start("worker-1")
        eventually(lambda: sale.remaining() == 4, seconds=2)

    assert sale.counts() == {"available": 4, "held": 0, "paid": 1}


def test_a_late_payment_is_accepted_while_there_is_room(unborn_sale):
    order = expired_order(unborn_sale, "ann")

    assert verdict(unborn_sale.pay(order)) == ("accepted", "paid")
    assert unborn_sale.counts() == {"available": 9, "held": 0, "paid": 1}


def test_a_shop_may_refuse_all_late_payments(unborn_sale):
    order = expired_order(unborn_sale, "ann", late_payment="refund")

    assert verdict(unborn_sale.pay(order)) == ("refund_due", "expired")


def test_a_late_payment_does_not_take_the_unit_from_its_next_buyer(stack, unborn_sale):
    sale = unborn_sale
    late = expired_order(sale, "ann", stock=1)
    successor = sale.written(sale.buy_when_possible("bob"))

    assert verdict(sale.pay(late)) == ("refund_due", "expired")

    assert sale.in_ledger(successor)["status"] == "pending_payment"
    eventually(lambda: not stack.has_kafka or "payment.refund_due" in event_types(stack, late["id"]))


def test_a_late_payment_yields_to_a_buyer_whose_order_is_still_queued(unborn_sale, buy_unheard):
    sale = unborn_sale
    late = expired_order(sale, "ann", stock=1)
    successor = buy_unheard(sale, "next buyer")

    assert verdict(sale.pay(late)) == ("refund_due", "expired")

    sale.buy("next buyer", key="k").expect(200)
    assert sale.written(successor)["status"] == "pending_payment"


def test_a_late_payment_does_not_take_a_buyer_past_their_limit(unborn_sale):
    late = expired_order(unborn_sale, "ann")
    unborn_sale.order("ann", key="second try")

    assert verdict(unborn_sale.pay(late)) == ("refund_due", "expired")


def test_no_order_paid_around_its_deadline_is_also_restocked(new_sale):
    sale = new_sale(stock=1000, payment_seconds=3, late_payment="refund")
    in_parallel(lambda buyer: sale.buy(buyer).expect(202), buyers(1000), threads=8)
    orders = eventually(lambda: len(written := sale.ledger()) == 1000 and written)
    jitter = random.Random(1)
    due = {order["id"]: parse_time(order["pay_by"]) + jitter.uniform(-0.05, 0.05) for order in orders}
    orders.sort(key=lambda order: due[order["id"]])

    def pay_when_due(order):
        sleep_until(due[order["id"]])
        return verdict(sale.pay(order))

    verdicts = in_parallel(pay_when_due, orders, threads=16)

    assert set(verdicts) <= {("accepted", "paid"), ("refund_due", "expired")}
    final = {order["id"]: order["status"] for order in sale.ledger()}
    assert [final[order["id"]] for order in orders] == [status for _, status in verdicts]
    paid = verdicts.count(("accepted", "paid"))
    assert sale.counts() == {"available": 1000 - paid, "held": 0, "paid": paid}
