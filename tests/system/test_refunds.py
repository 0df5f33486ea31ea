"""Money goes back in parts and in any order, and the order says what is still owed."""

import json

import pytest

from support.programs import WORKER
from support.receiver import Receiver
from support.sale import (
    INVALID_STATE,
    LIMIT_REACHED,
    as_shop_sees,
    assert_each_is_blamed,
    cart,
    item,
    quota,
    tally,
    verdict,
)
from support.timing import eventually, in_parallel


@pytest.fixture
def shop(new_sale):
    return new_sale(items=[item("shoe", 2, 500), item("sock", 3, 30)], max_lines=2, per_buyer_limit=5)


@pytest.fixture
def paid(shop):
    """All of the shop's stock, paid with pi_1."""
    return shop.pay(shop.order("ann", lines=cart(shoe=2, sock=3)), amount=1090).expect(200)["order"]


def refunds_of(order):
    return [(each["id"], each["payment_id"], each["amount"], each["lines"]) for each in order["refunds"]]


def restocked(order):
    return [line["restocked"] for line in order["lines"]]


def money(reply):
    answer = reply.expect(200)
    payment = answer["payment"]
    return payment["status"], payment["reason"], payment["refunded"], answer["order"]["owed"]


def refunded_units(sale):
    return {each["sku"]: each["refunded"] for each in sale.get().expect(200)["items"]}


# What is owed.


def test_a_payment_that_buys_nothing_says_why(new_sale):
    sale = new_sale(late_payment="refund")
    bought, cancelled, expired = (sale.order(buyer) for buyer in ("ann", "bob", "cy"))
    sale.shop_cancels(cancelled).expect(200)
    sale.expire(expired)
    assert money(sale.pay(bought, "first")) == ("accepted", None, 0, 0)

    for order, reason in [(bought, "duplicate"), (cancelled, "not_payable"), (expired, "late")]:
        assert money(sale.pay(order, "unsaid")) == ("refund_due", reason, 0, 500)
        assert money(sale.pay(order, "short", amount=70)) == ("refund_due", "wrong_amount", 0, 570)
        assert money(sale.refund(order, "unsaid")) == ("refunded", reason, 500, 70)
        assert as_shop_sees(sale.poll(order).expect(200)) == sale.in_ledger(order)

    assert [order["owed"] for order in sale.ledger(refund_due="true")] == [70] * 3
    assert [row["owed"] for row in sale.csv_rows()] == ["70"] * 3


def test_payments_stay_in_the_order_of_reporting(sale):
    order = sale.order("ann")
    for payment_id, amount in [("short", 1), ("full", 500), ("again", 500)]:
        sale.pay(order, payment_id, amount=amount).expect(200)

    sale.refund(order, "short").expect(200)
    refunded = sale.refund(order, "full", restock=True).expect(200)["order"]

    reasons = [(payment["id"], payment["reason"]) for payment in refunded["payments"]]
    assert reasons == [("short", "wrong_amount"), ("full", None), ("again", "duplicate")]
    assert as_shop_sees(sale.poll(order).expect(200)) == sale.in_ledger(order) == refunded


def test_a_payment_that_is_owed_goes_back_in_parts_and_restocks_nothing(shop, paid):
    shop.pay(paid, "pi_2", amount=1090).expect(200)

    part = shop.refund(paid, "pi_2", refund_id="re_1", amount=90, lines=cart(sock=3))
    rest = shop.refund(paid, "pi_2", refund_id="re_2", restock=True)

    assert money(part) == ("refund_due", "duplicate", 90, 1000)
    assert money(rest) == ("refunded", "duplicate", 1090, 0)
    assert refunds_of(rest.json["order"]) == [("re_1", "pi_2", 90, []), ("re_2", "pi_2", 1000, [])]
    assert (rest.json["order"]["status"], restocked(rest.json["order"])) == ("paid", [0, 0])


def test_a_payment_without_an_amount_is_of_the_total(sale):
    order = sale.order("ann")
    sale.patch_order(order, {"adjustments": [{"name": "shipping", "amount": 95}]}).expect(200)
    sale.pay(order).expect(200)

    assert verdict(sale.refund(order, refund_id="re_1", amount=500)) == ("accepted", "paid")
    assert money(sale.refund(order, refund_id="re_2", amount=95)) == ("refunded", None, 595, 0)


# Partial refunds.


def test_an_order_stays_paid_until_all_its_money_has_gone_back(shop, paid):
    part = shop.refund(paid, refund_id="re_1", amount=60, lines=cart(sock=2))

    assert (verdict(part), money(part)) == (("accepted", "paid"), ("accepted", None, 60, 0))
    order = part.json["order"]
    assert (order["quantity"], order["total"], restocked(order)) == (5, 1090, [0, 2])
    assert order["refunds"][0]["at"] == order["updated_at"]
    assert shop.counts_of("items") == {"shoe": (0, 0, 2), "sock": (2, 0, 1)}
    assert refunded_units(shop) == {"shoe": 0, "sock": 0}

    assert verdict(shop.refund(paid, refund_id="re_2", amount=1029)) == ("accepted", "paid")
    last = shop.refund(paid, refund_id="re_3", amount=1)

    order = last.json["order"]
    assert (verdict(last), order["holds_units"]) == (("refunded", "refunded"), True)
    listed = [("re_1", "pi_1", 60, cart(sock=2)), ("re_2", "pi_1", 1029, []), ("re_3", "pi_1", 1, [])]
    assert refunds_of(order) == listed
    assert refunded_units(shop) == {"shoe": 2, "sock": 1}
    assert as_shop_sees(shop.poll(paid).expect(200)) == order
    assert json.loads(shop.csv_rows()[0]["refunds"]) == order["refunds"]


def test_what_goes_back_without_a_refund_id_is_one_entry_at_the_end(shop, paid):
    shop.refund(paid, refund_id="re_1", amount=500, lines=cart(shoe=1)).expect(200)

    order = shop.refund(paid, restock=True).expect(200)["order"]

    assert refunds_of(order) == [
        ("re_1", "pi_1", 500, cart(shoe=1)),
        (None, "pi_1", 590, cart(shoe=1, sock=3)),
    ]
    assert (order["status"], order["holds_units"], order["refunds"][1]["at"]) == ("refunded", False, None)


def test_units_that_a_refund_kept_are_restocked_by_later_calls(shop, paid):
    shop.refund(paid, restock=False).expect(200)
    assert refunded_units(shop) == {"shoe": 2, "sock": 3}

    shop.refund(paid, refund_id="re_1", lines=cart(sock=1)).expect(200)
    shop.refund(paid, refund_id="re_2", amount=0, lines=cart(shoe=2)).expect(200)
    assert refunded_units(shop) == {"shoe": 0, "sock": 2}
    order = shop.refund(paid, restock=True).expect(200)["order"]

    assert (order["holds_units"], restocked(order)) == (False, [2, 3])
    assert [amount for _, _, amount, _ in refunds_of(order)] == [0, 0, 1090]
    assert shop.counts_of("items") == {"shoe": (2, 0, 0), "sock": (3, 0, 0)}


def test_a_paid_order_whose_units_all_came_back_holds_none(shop, paid):
    order = shop.refund(paid, refund_id="re_1", amount=0, lines=cart(sock=3, shoe=2)).expect(200)["order"]

    assert (order["status"], order["holds_units"]) == ("paid", False)
    shop.buy_when_possible("ann", lines=cart(shoe=2, sock=3))
    assert verdict(shop.refund(paid, restock=True)) == ("refunded", "refunded")


@pytest.mark.parametrize("shards", [1, 3])
def test_restocked_units_free_the_buyers_limit_by_just_so_many(new_sale, shards):
    sale = new_sale(stock=30, per_buyer_limit=3, shards=shards)
    order = sale.pay(sale.order("ann", quantity=3)).expect(200)["order"]

    sale.refund(order, refund_id="re_1", amount=1000, lines=cart(shoe=2)).expect(200)

    sale.written(sale.buy_when_possible("ann", quantity=2))
    assert sale.buy("ann", key="one more").outcome == LIMIT_REACHED
    assert sale.counts() == {"available": 27, "held": 2, "paid": 1}


def test_restocked_units_go_to_the_line_of_an_item_in_the_same_quota(shop, paid):
    shop.patch({"items": [item("boot", None)], "quotas": [quota("feet", 2, "shoe", "boot")]}).expect(200)
    first, second = shop.join("bob", sku="boot"), shop.join("cy", sku="shoe")

    shop.refund(paid, refund_id="re_1", amount=500, lines=cart(shoe=1)).expect(200)

    shop.wait_for(first, "pending_payment")
    assert shop.in_ledger(second)["status"] == "waiting"
    assert shop.counts_of("quotas") == {"feet": (0, 1, 1)}


def test_a_purchase_is_still_repeated_after_a_part_is_restocked(shop):
    order = shop.order("ann", lines=cart(shoe=2, sock=3), key="k")
    shop.pay(order).expect(200)
    shop.refund(order, refund_id="re_1", amount=30, lines=cart(sock=1)).expect(200)

    assert restocked(shop.buy("ann", lines=cart(shoe=2, sock=3), key="k").expect(200)) == [0, 1]


def test_the_same_refund_many_times_at_once_counts_once(shop, paid):
    def report(refund_id):
        return shop.refund(paid, refund_id=refund_id, amount=30, lines=cart(sock=1)).expect(200)

    answers = in_parallel(report, [7, "7"] * 3)

    assert answers == [answers[0]] * 6
    assert refunds_of(answers[0]["order"]) == [("7", "pi_1", 30, cart(sock=1))]
    shop.pay(paid, "pi_2").expect(200)
    assert shop.refund(paid, "pi_2", refund_id=7, amount=30).outcome == INVALID_STATE
    others = [{"amount": 31}, {"amount": 30, "lines": cart(sock=2)}, {"lines": cart(shoe=1)}]
    assert tally(shop.refund(paid, refund_id=7, **other) for other in others) == {INVALID_STATE: 3}
    final = shop.refund(paid, restock=True).expect(200)
    assert report(7) == shop.refund(paid, refund_id=7).expect(200) == final


def test_refunds_at_once_never_pass_the_payment_or_the_units(shop, paid):
    of_units = in_parallel(lambda n: shop.refund(paid, refund_id=n, amount=0, lines=cart(shoe=1)), range(5))
    of_money = in_parallel(lambda n: shop.refund(paid, refund_id=n, amount=300), range(5, 10))

    assert tally(of_units) == {200: 2, INVALID_STATE: 3}
    assert tally(of_money) == {200: 3, INVALID_STATE: 2}
    order = shop.in_ledger(paid)
    assert (order["payments"][0]["refunded"], restocked(order)) == (900, [2, 0])


def test_an_order_lists_at_most_100_refunds_and_can_still_be_settled(shop, paid):
    for number in range(100):
        shop.refund(paid, refund_id=number, amount=1).expect(200)

    assert shop.refund(paid, refund_id=100, amount=1).outcome == INVALID_STATE
    assert verdict(shop.refund(paid, restock=True)) == ("refunded", "refunded")
    assert len(shop.poll(paid).expect(200)["refunds"]) == 101


def test_a_bad_refund_is_named_and_changes_nothing(shop, paid):
    part = {"refund_id": "re_1", "amount": 30}
    cases = [
        ({}, "`restock` is required"),
        ({"refund_id": "re_1"}, "`restock` is required"),
        ({"payment_id": None, "restock": True}, "payment_id"),
        ({"amount": 30}, "`refund_id` is required"),
        ({"lines": cart(sock=1)}, "`refund_id` is required"),
        ({"refund_id": "re_1", "lines": cart(sock=1)}, "`amount` is required"),
        (part | {"restock": True}, "name the units in `lines`"),
        (part | {"restock": False, "lines": cart(sock=1)}, "`restock` cannot be false"),
        (part | {"lines": cart(shoe=1, hat=1)}, "hat, which is not in this order"),
        (part | {"lines": cart(sock=0)}, "lines[0].quantity"),
        (part | {"lines": {"sock": 1}}, "lines"),
        *((part | {"amount": bad}, "amount") for bad in (-30, 0.3, 30.0, "30")),
        *((part | {"refund_id": bad}, "refund_id") for bad in ("", "r" * 1000, 1.5, True)),
        (part | {"restock": "yes"}, "restock"),
        (part | {"reason": "torn"}, "reason"),
    ]

    assert_each_is_blamed(lambda body: shop.refund(paid, **body), cases)
    assert shop.refund(paid, refund_id="re_1", amount=1091).outcome == INVALID_STATE
    assert shop.refund(paid, **part, lines=cart(shoe=1, sock=4)).outcome == INVALID_STATE
    assert shop.refund(paid, "pi_unheard_of", **part).outcome == (404, "not_found")
    assert shop.in_ledger(paid) == paid


# Refunds that overtake their payments.


def test_a_payment_that_its_refund_overtook_buys_nothing(sale):
    order = sale.order("ann")

    early = sale.refund(order, restock=True)

    assert money(early) == ("refunded", "not_payable", 500, 0)
    assert (verdict(early), early.json["payment"]["awaited"]) == (("refunded", "pending_payment"), False)
    assert sale.pay(order, amount=500).expect(200) == sale.refund(order).expect(200) == early.json
    assert as_shop_sees(sale.poll(order).expect(200)) == early.json["order"]
    assert verdict(sale.pay(order, "pi_2")) == ("accepted", "paid")


@pytest.mark.parametrize(("amount", "status", "owed"), [(500, "refund_due", 300), (200, "refunded", 0)])
def test_the_rest_of_a_payment_that_parts_overtook_is_owed(sale, amount, status, owed):
    order = sale.order("ann")
    sale.refund(order, refund_id="re_1", amount=150).expect(200)
    early = sale.refund(order, refund_id="re_2", amount=50)
    assert (money(early), early.json["payment"]["awaited"]) == (("refunded", "not_payable", 200, 0), True)

    report = sale.pay(order, amount=amount)

    assert (money(report), report.json["payment"]["awaited"]) == ((status, "not_payable", 200, owed), False)
    assert (report.json["payment"]["amount"], report.json["order"]["status"]) == (amount, "pending_payment")
    assert sale.pay(order, amount=amount).expect(200) == report.json
    assert money(sale.refund(order)) == ("refunded", "not_payable", amount, 0)


def test_a_payment_that_its_refund_overtook_does_not_revive_an_expired_order(sale):
    order = sale.expire(sale.order("ann"))
    sale.refund(order, refund_id="re_1", amount=500).expect(200)

    assert verdict(sale.pay(order, amount=500)) == ("refunded", "expired")
    assert sale.counts() == {"available": 10, "held": 0, "paid": 0}


def test_a_payment_and_its_refund_at_once_leave_nothing_paid_or_owed(sale):
    def race(buyer):
        order = sale.order(buyer)
        calls = [lambda: sale.pay(order, amount=500), lambda: sale.refund(order, restock=True)]
        in_parallel(lambda call: call().expect(200), calls)
        final = sale.in_ledger(order)
        return final["status"], final["owed"], final["payments"][0]["refunded"]

    assert {race(f"buyer-{n}") for n in range(8)} <= {("refunded", 0, 500), ("pending_payment", 0, 500)}


def test_the_shops_webhook_hears_each_step_with_the_whole_order(launch, shop):
    with Receiver() as receiver:
        launch(WORKER, **receiver.settings)
        order = shop.order("ann", lines=cart(shoe=1, sock=1))
        notes = {"adjustments": [{"name": "shipping", "amount": 70}], "metadata": {"erp": "7"}}
        expected = [
            ("order.pending_payment", as_shop_sees(order)),
            ("order.updated", shop.patch_order(order, notes).expect(200)),
        ]
        steps = [
            ("payment.refunded", shop.refund(order, "pi_0", refund_id="re_0", amount=100)),
            ("payment.refund_due", shop.pay(order, "pi_0", amount=600)),
            ("order.paid", shop.pay(order, amount=600)),
            ("payment.refunded", shop.refund(order, refund_id="re_1", amount=30, lines=cart(sock=1))),
            ("order.refunded", shop.refund(order, refund_id="re_2", amount=570)),
            ("payment.refunded", shop.refund(order, refund_id="re_3", lines=cart(shoe=1))),
        ]
        expected += [(kind, reply.expect(200)["order"]) for kind, reply in steps]

        taken = eventually(lambda: len(found := receiver.taken(order["id"])) >= len(expected) and found)

    assert [(event["type"], event["data"]) for event in taken] == expected
