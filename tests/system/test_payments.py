"""The shop reports payments and refunds."""

import pytest

from support.locks import unwritten_orders
from support.sale import LIMIT_REACHED, SOLD_OUT, UNAVAILABLE, as_shop_sees, buyers
from support.timing import eventually, in_parallel
from support.tools import events


def test_a_payment_makes_the_order_paid(sale):
    order = sale.order("ann")

    answer = sale.pay(order, "pi_3", amount=500).expect(200)

    payment, paid = answer["payment"], answer["order"]
    assert (payment["id"], payment["status"], payment["amount"]) == ("pi_3", "accepted", 500)
    assert (paid["status"], paid["version"], paid["payments"]) == ("paid", 2, [payment])
    assert as_shop_sees(sale.poll(order).expect(200)) == paid
    assert sale.counts() == {"available": 9, "held": 0, "paid": 1}


@pytest.mark.parametrize("shards", [1, 3])
def test_an_order_can_be_paid_cancelled_or_read_right_after_its_202(new_sale, shards):
    sale = new_sale(stock=300, shards=shards)

    for buyer in buyers(10, "payer"):
        assert sale.pay(sale.buy(buyer).expect(202)).expect(200)["order"]["status"] == "paid"
    for buyer in buyers(10, "quitter"):
        assert sale.shop_cancels(sale.buy(buyer).expect(202)).expect(200)["status"] == "cancelled"
    for buyer in buyers(10, "reader"):
        assert sale.in_ledger(sale.buy(buyer).expect(202))["status"] == "pending_payment"


def test_an_order_that_cannot_be_written_yet_is_503_and_an_unknown_one_404(stack, sale):
    with unwritten_orders(stack, sale):
        order = sale.buy("ann").expect(202)
        calls = [sale.pay, sale.refund, sale.shop_cancels]
        calls.append(lambda order: stack.merchant.get(f"/admin/v1/orders/{order['id']}"))
        never_bought = {"id": order["id"][:-8] + "0" * 8}

        assert [call(never_bought).outcome for call in calls] == [(404, "order_not_found")] * 4
        assert in_parallel(lambda call: call(order).outcome, calls) == [UNAVAILABLE] * 4

    assert sale.pay(order).expect(200)["order"]["status"] == "paid"


@pytest.mark.parametrize("number", [7, 2**53 + 1, 10**40 + 1])
def test_a_payment_id_that_is_a_number_is_its_digits(sale, number):
    order = sale.order("ann")

    answer = sale.pay(order, number).expect(200)

    assert answer["payment"]["id"] == str(number)
    assert sale.pay(order, str(number)).expect(200) == answer
    assert sale.pay(order, number - 1).expect(200)["payment"]["status"] == "refund_due"
    assert sale.refund(order, number, restock=True).expect(200)["order"]["status"] == "refunded"


def test_an_amount_with_a_decimal_point_is_told_of_the_minor_unit(sale):
    order = sale.order("ann")

    assert sale.pay(order, amount=5.0).blames("minor unit")
    assert sale.in_ledger(order) == as_shop_sees(order)


def test_a_late_payment_for_an_archived_sale_is_owed_back(new_sale):
    sale = new_sale(payment_seconds=1)
    order = sale.wait_for(sale.order("ann"), "expired")
    sale.archive().expect(200)

    answer = sale.pay(order).expect(200)

    assert (answer["payment"]["status"], answer["order"]["status"]) == ("refund_due", "expired")
    assert sale.counts() == {"available": 10, "held": 0, "paid": 0}


def test_the_same_notice_ten_times_at_once_is_one_change(sale):
    order = sale.order("ann")

    answers = in_parallel(lambda _: sale.pay(order).expect(200), range(10))

    assert answers == [answers[0]] * 10
    assert (answers[0]["order"]["version"], len(answers[0]["order"]["payments"])) == (2, 1)


def test_of_several_payments_at_once_one_is_accepted_and_the_rest_are_owed_back(sale):
    order = sale.order("ann")

    answers = in_parallel(lambda number: sale.pay(order, f"pi_{number}").expect(200), range(5))

    assert sorted(answer["payment"]["status"] for answer in answers) == ["accepted"] + ["refund_due"] * 4
    assert len(sale.in_ledger(order)["payments"]) == 5


def test_the_wrong_amount_is_owed_back_and_the_order_can_still_be_paid(sale):
    order = sale.order("ann")

    short = sale.pay(order, "pi_short", amount=499).expect(200)

    assert (short["payment"]["status"], short["order"]["status"]) == ("refund_due", "pending_payment")
    assert sale.pay(order, "pi_full", amount=500).expect(200)["order"]["status"] == "paid"


def test_paying_a_cancelled_order_is_owed_back(sale):
    order = sale.shop_cancels(sale.order("ann")).expect(200)

    answer = sale.pay(order).expect(200)

    assert (answer["payment"]["status"], answer["order"]["status"]) == ("refund_due", "cancelled")


def test_an_order_records_at_most_100_payments(sale):
    order = sale.order("ann")
    for number in range(100):
        sale.pay(order, f"pi_{number}").expect(200)

    assert sale.pay(order, "pi_100").status in (400, 409)
    assert len(sale.poll(order).expect(200)["payments"]) == 100


def test_a_refund_with_restock_returns_the_unit_and_the_allowance(sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]

    answer = sale.refund(order, restock=True).expect(200)

    assert answer["payment"]["status"] == "refunded"
    assert (answer["order"]["status"], answer["order"]["holds_units"]) == ("refunded", False)
    assert sale.counts() == {"available": 10, "held": 0, "paid": 0}
    assert sale.buy("ann", key="again").outcome == 202


def test_a_refund_without_restock_keeps_them(sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]

    refunded = sale.refund(order, restock=False).expect(200)["order"]

    assert (refunded["status"], refunded["holds_units"]) == ("refunded", True)
    assert sale.counts() == {"available": 9, "held": 0, "paid": 1}
    assert sale.buy("ann", key="again").outcome == LIMIT_REACHED


@pytest.mark.parametrize("shards", [1, 3])
def test_units_that_a_refund_kept_can_be_restocked_later_and_only_once(new_sale, shards):
    sale = new_sale(stock=1, shards=shards)
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    sale.refund(order, restock=False).expect(200)
    assert sale.buy("bob").outcome == SOLD_OUT

    answers = in_parallel(lambda _: sale.refund(order, restock=True).expect(200), range(5))

    restocked = answers[0]["order"]
    assert answers == [answers[0]] * 5
    assert (restocked["status"], restocked["holds_units"], restocked["version"]) == ("refunded", False, 4)
    assert sale.refund(order, restock=False).expect(200) == answers[0]
    assert sale.counts() == {"available": 1, "held": 0, "paid": 0}
    sale.buy_when_possible("ann", key="again")
    assert sale.buy("bob").outcome == SOLD_OUT


def test_a_later_restock_is_announced(stack, sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    sale.refund(order, restock=False).expect(200)

    restocked = sale.refund(order, restock=True).expect(200)["order"]

    (event,) = eventually(lambda: events(stack, order["id"])[3:])
    assert (event["type"], event["data"]) == ("payment.refunded", restocked)


def test_repeated_notices_do_not_undo_a_refund(sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]
    answer = sale.refund(order, restock=True).expect(200)

    assert sale.refund(order, restock=True).expect(200) == answer
    assert sale.pay(order).expect(200) == answer


def test_refunding_the_accepted_payment_must_say_whether_to_restock(sale):
    order = sale.pay(sale.order("ann")).expect(200)["order"]

    assert sale.refund(order).blames("restock")
    assert sale.in_ledger(order) == order


@pytest.mark.parametrize("fields", [{}, {"restock": True}], ids=["plain", "restock"])
def test_refunding_a_second_payment_leaves_the_order_paid(sale, fields):
    order = sale.order("ann")
    sale.pay(order, "pi_1").expect(200)
    sale.pay(order, "pi_2").expect(200)

    answer = sale.refund(order, "pi_2", **fields).expect(200)

    assert answer["payment"]["status"] == "refunded"
    assert (answer["order"]["status"], answer["order"]["holds_units"]) == ("paid", True)


def test_an_unknown_payment_of_a_paid_order_cannot_be_refunded(sale):
    paid = sale.pay(sale.order("ann")).expect(200)["order"]

    assert sale.refund(paid, "pi_unheard_of", restock=True).outcome == (404, "not_found")


def test_an_unknown_order_cannot_be_changed(sale):
    nobody = {"id": "0" * 32}

    replies = [sale.pay(nobody), sale.refund(nobody, restock=True), sale.shop_cancels(nobody)]

    assert [reply.outcome for reply in replies] == [(404, "order_not_found")] * 3


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("payment_id", ""),
        ("payment_id", 7.0),
        ("payment_id", -7),
        ("amount", -1),
        ("amount", 4.5),
        ("amount", "500"),
        ("tip", 1),
    ],
)
def test_a_bad_payment_is_refused_and_not_recorded(sale, field, value):
    order = sale.order("ann")

    assert sale.pay(order, **{field: value}).blames(field)
    assert sale.in_ledger(order) == as_shop_sees(order)
