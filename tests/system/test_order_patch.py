"""The shop adds shipping or a coupon to an order, and moves its deadline."""

import json
import time

from support.sale import INVALID_STATE, as_shop_sees, assert_each_is_blamed, tally, verdict
from support.timing import eventually, format_time, in_parallel, parse_time
from support.tools import events

STALE = (412, "precondition_failed")
DAY = 86400
SHIPPING, COUPON = {"name": "shipping", "amount": 495}, {"name": "优惠券", "amount": -100}


def adjusted(*amounts):
    return {"adjustments": [{"name": "fee", "amount": amount} for amount in amounts]}


def due_in(seconds):
    return {"pay_by": format_time(time.time() + seconds)}


def test_adjustments_make_the_total_that_a_payment_is_held_against(sale):
    order = sale.order("ann")
    assert (order["total"], order["adjustments"], order["refunds"], order["owed"]) == (500, [], [], 0)

    patched = sale.patch_order(order, {"adjustments": [SHIPPING, COUPON]}).expect(200)

    changes = {"adjustments": [SHIPPING, COUPON], "total": 895, "version": 2}
    assert patched == as_shop_sees(order) | changes | {"updated_at": patched["updated_at"]}
    assert as_shop_sees(sale.poll(order).expect(200)) == patched
    (row,) = sale.csv_rows()
    assert (row["amount"], row["total"], json.loads(row["adjustments"])) == ("500", "895", [SHIPPING, COUPON])
    assert sale.pay(order, "of the amount", amount=500).expect(200)["payment"]["reason"] == "wrong_amount"
    assert verdict(sale.pay(order, "of the total", amount=895)) == ("accepted", "paid")


def test_adjustments_are_replaced_or_cleared_and_other_members_leave_them(sale):
    order = sale.order("ann")
    bodies = [adjusted(*[1] * 20), adjusted(7), {"metadata": {"a": "1"}}, adjusted(), adjusted(9)]

    totals = [sale.patch_order(order, body).expect(200)["total"] for body in [*bodies, {"adjustments": None}]]

    assert totals == [520, 507, 507, 500, 509, 500]
    assert sale.in_ledger(order)["metadata"] == {"a": "1"}


def test_a_total_of_0_is_paid_by_a_payment_of_0(sale):
    order = sale.order("ann")

    patched = sale.patch_order(order, adjusted(-500)).expect(200)

    assert (patched["total"], patched["status"]) == (0, "pending_payment")
    assert verdict(sale.pay(order, amount=0)) == ("accepted", "paid")


def test_a_late_payment_is_held_against_the_total_too(sale):
    order = sale.expire(sale.order("ann"))

    sale.patch_order(order, adjusted(100)).expect(200)

    assert verdict(sale.pay(order, "short", amount=500)) == ("refund_due", "expired")
    assert verdict(sale.pay(order, "full", amount=600)) == ("accepted", "paid")


def test_a_payment_without_an_amount_stays_worth_the_total_of_its_time(sale):
    order = sale.shop_cancels(sale.order("ann")).expect(200)
    sale.pay(order).expect(200)

    patched = sale.patch_order(order, adjusted(-500)).expect(200)

    assert (patched["total"], patched["owed"], patched["payments"][0]["amount"]) == (0, 500, 500)


def test_once_it_is_paid_only_the_same_terms_are_taken(sale):
    order, terms = sale.order("ann"), adjusted(100) | due_in(DAY)
    sale.patch_order(order, terms).expect(200)

    for change in (lambda: sale.pay(order), lambda: sale.refund(order, restock=False)):
        current = change().expect(200)["order"]
        others = [adjusted(101), adjusted(), due_in(2 * DAY)]
        assert tally(sale.patch_order(order, body) for body in others) == {INVALID_STATE: 3}
        assert sale.patch_order(order, terms).expect(200) == current


def test_a_patch_that_races_a_payment_either_comes_first_or_is_refused(sale):
    def race(buyer):
        order = sale.order(buyer)
        calls = [lambda: sale.patch_order(order, adjusted(100)), lambda: sale.pay(order, amount=500)]
        patch, payment = in_parallel(lambda call: call(), calls)
        return patch.outcome, verdict(payment)

    stories = {race(f"buyer-{number}") for number in range(8)}

    assert stories <= {(200, ("refund_due", "pending_payment")), (INVALID_STATE, ("accepted", "paid"))}


def test_a_deadline_may_come_forward_and_an_expired_order_gets_no_more_time(sale):
    order = sale.order("ann")

    patched = eventually(lambda: sale.patch_order(order, due_in(0.5)).expect(200))

    expired = sale.wait_for(order, "expired")
    assert parse_time(expired["updated_at"]) >= parse_time(patched["pay_by"])
    for body in (due_in(DAY), {"pay_by": patched["pay_by"]}):
        assert sale.patch_order(order, body).outcome == INVALID_STATE


def test_an_order_with_more_time_outlives_a_later_one(new_sale):
    sale, later = new_sale(), due_in(29 * DAY)
    order, witness = sale.order("ann"), sale.order("bob")

    assert parse_time(sale.patch_order(order, later).expect(200)["pay_by"]) == parse_time(later["pay_by"])

    sale.expire(witness)
    shown = sale.poll(order).expect(200)
    assert (shown["status"], parse_time(shown["pay_by"])) == ("pending_payment", parse_time(later["pay_by"]))


def test_a_waiting_or_cancelled_order_has_no_deadline_to_move(new_sale):
    sale = new_sale(stock=1)
    cancelled = sale.shop_cancels(sale.order("ann")).expect(200)
    sale.buy_when_possible("bob")

    for order in (cancelled, sale.join("cy")):
        assert sale.patch_order(order, due_in(DAY)).outcome == INVALID_STATE


def test_a_patch_waits_for_a_queued_order_and_knows_no_other(sale):
    assert sale.patch_order(sale.buy("ann").expect(202), adjusted(1)).expect(200)["version"] == 2
    assert sale.patch_order({"id": "0" * 32}, adjusted(1)).outcome == (404, "order_not_found")


def test_a_long_poll_hears_of_a_patch(sale, background):
    order = sale.order("ann")
    poll = background(sale.poll, order, wait=30, after_version=1)

    sale.patch_order(order, adjusted(100)).expect(200)

    assert poll.result().expect(200)["total"] == 600


def test_the_same_patch_many_times_at_once_is_one_change(sale):
    order, body = sale.order("ann"), adjusted(100) | due_in(DAY) | {"metadata": {"a": "1"}}

    answers = in_parallel(lambda _: sale.patch_order(order, body).expect(200), range(6))

    assert answers == [sale.patch_order(order, {}).expect(200)] * 6
    assert answers[0]["version"] == 2


def test_of_patches_for_one_version_only_one_is_made(stack, sale):
    order = sale.order("ann")
    seen = {"If-Match": stack.merchant.get(f"/admin/v1/orders/{order['id']}").headers["ETag"]}

    replies = in_parallel(lambda fee: sale.patch_order(order, adjusted(fee), headers=seen), range(1, 7))

    assert (seen, tally(replies)) == ({"If-Match": '"1"'}, {200: 1, STALE: 5})
    (made,) = (reply for reply in replies if reply.status == 200)
    assert (made.headers["ETag"], sale.in_ledger(order)) == ('"2"', made.json)
    assert sale.patch_order(order, adjusted(), headers={"If-Match": "*"}).expect(200)["version"] == 3
    assert sale.shop_cancels(order).headers["ETag"] == '"4"'


def test_a_bad_patch_is_named_and_none_of_it_is_made(sale):
    order = sale.in_ledger(sale.order("ann"))
    cases = [
        (adjusted(-501), "`total` -1"),
        (adjusted(2**53 - 1), "`total`"),
        (adjusted(*[1] * 21), "adjustments"),
        ({"adjustments": SHIPPING}, "adjustments"),
        ({"adjustments": [495]}, "adjustments[0]"),
        *((adjusted(1, bad), "adjustments[1].amount") for bad in (4.95, 5.0, "495", None)),
        *(
            ({"adjustments": [SHIPPING | {"name": bad}]}, "adjustments[0].name")
            for bad in ("", "n" * 129, None)
        ),
        ({"adjustments": [{"name": "shipping"}]}, "adjustments[0].amount"),
        ({"adjustments": [SHIPPING | {"tax": 1}]}, "adjustments[0].tax"),
        *((adjusted(1) | due_in(seconds), "next 30 days") for seconds in (-60, 31 * DAY)),
        *(({"pay_by": bad}, "pay_by") for bad in ("tomorrow", "2030-01-01T10:00:00", 1900000000, None)),
        *(({name: order[name]}, name) for name in ("status", "total", "amount", "lines")),
    ]

    assert_each_is_blamed(lambda body: sale.patch_order(order, body | {"metadata": {"a": "1"}}), cases)
    assert sale.patch_order(order, []).blames("object")
    assert sale.in_ledger(order) == order


def test_only_a_patch_that_changes_something_is_announced(stack, sale):
    order = sale.order("ann")
    patched = sale.patch_order(order, adjusted(100)).expect(200)
    sale.patch_order(order, adjusted(100)).expect(200)
    sale.pay(order).expect(200)

    _, updated, paid = eventually(lambda: len(found := events(stack, order["id"])) >= 3 and found)

    assert (updated["type"], updated["data"], paid["type"]) == ("order.updated", patched, "order.paid")
