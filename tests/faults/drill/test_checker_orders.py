"""The checker on quotas, carts, free orders, patches and partial refunds."""

from typing import Any

import pytest

from .history import Json
from .story import PRICE, DrawStory, LineStory, Story, lines, payment, stamp

QUOTA_IS_OVERSOLD = "promise 1: a quota is oversold"
TOO_MANY_PAYMENTS = "promise 1: the shop was told to keep payments for more than its stock"
WRONG_REFUND = "promise 5: another amount was refunded than was reported"
WRONG_RESTOCK = "promise 5: a paid order's units were not kept or restocked as asked"
LOST_PATCH = "promise 5: an acknowledged patch is not in the ledger"
OVERTAKEN = "promise 7: a waiting order was overtaken by "
SHIPPING = [{"name": "shipping", "amount": 5}]


def hall(stock: int, coats: int | None = None) -> Json:
    """The terms of a sale whose coats and hats share a quota."""
    item = {"price": PRICE, "per_buyer_limit": None}
    return {
        "items": [item | {"sku": "coat", "stock": coats}, item | {"sku": "hat", "stock": None}],
        "quotas": [{"id": "hall", "stock": stock, "skus": ["coat", "hat"]}],
        "per_buyer_limit": 3,
    }


@pytest.fixture
def story() -> Story:
    """Ann's cart, ann-k, has the quota's two units."""
    story = Story(**hall(2))
    story.buy_cart(1, "ann", coat=1, hat=1)
    return story


def test_a_cart_that_is_patched_paid_and_partly_refunded_breaks_nothing(story: Story) -> None:
    story.attempt(2, "bob", 409, code="sold_out", asked={"lines": lines(hat=1)}, named={"sku": "hat"})
    story.patch(3, "ann-k", adjustments=SHIPPING, pay_by=stamp(9))
    story.pay(8, "ann-k")
    first = story.refund_part(9, "ann-k", "r1", 70, hat=1)
    story.report(10, "refund", "ann-k", **first.asked)
    story.pay(12, story.buy(11, "bob"))
    assert story.verdict() == set()


@pytest.mark.parametrize("is_over_by_the_end", [False, True])
def test_a_quota_that_is_oversold(story: Story, is_over_by_the_end: bool) -> None:
    story.buy(2, "bob")
    if is_over_by_the_end:
        story.change(8, "bob-k", "expired")
    assert story.verdict() == {QUOTA_IS_OVERSOLD}


def test_a_partial_refund_makes_room_only_for_its_units_and_only_once(story: Story) -> None:
    story.pay(2, "ann-k")
    first = story.refund_part(3, "ann-k", "r1", 70, hat=1)
    story.report(4, "refund", "ann-k", **first.asked)
    story.pay(6, story.buy_cart(5, "bob", coat=2))
    assert story.verdict() == {QUOTA_IS_OVERSOLD, TOO_MANY_PAYMENTS}


def test_a_cart_that_lost_a_line() -> None:
    story = Story(**hall(1))
    story.buy(1, "ann")
    story.records[-1].asked = {"lines": lines(coat=1, hat=1)}
    assert story.verdict() == {"promise 2: an order is not what was bought"}


def test_a_quota_with_room_that_cannot_be_bought(story: Story) -> None:
    story.pay(2, "ann-k")
    story.refund_part(3, "ann-k", "r1", 0, hat=1)
    assert story.verdict() == {"promise 3: units were left and could not be bought"}


def test_a_late_payment_for_another_item_of_the_quota_excuses_a_rejection() -> None:
    story = Story(**hall(1))
    story.change(7, story.buy_cart(1, "ann", hat=1), "expired")
    story.pay(8, "ann-k")
    story.buy(8, "bob", status="rejected", reason="sold_out")
    assert story.verdict() == set()


@pytest.mark.parametrize(
    ("coats", "named", "verdict"),
    [
        (2, "hat", set()),
        (1, "hat", {"promise 6: units were refused that nobody had taken"}),
        (2, None, {"promise 6: a refusal does not name one of the purchase's items"}),
    ],
)
def test_the_lines_of_a_cart_add_up_in_a_quota(
    story: Story, coats: int, named: str, verdict: set[str]
) -> None:
    asked = {"lines": lines(coat=coats, hat=1)}
    story.attempt(0.5, "bob", 409, code="insufficient_stock", asked=asked, named={"sku": named})
    assert story.verdict() == verdict


@pytest.mark.parametrize(
    ("expected", "named", "is_true"), [(99, 100, True), (100, 100, False), (99, 98, False)]
)
def test_a_price_that_changed(story: Story, expected: int, named: int, is_true: bool) -> None:
    story.attempt(
        2, "bob", 409, code="price_changed", asked={"expected_amount": expected}, named={"amount": named}
    )
    assert story.verdict() == (
        set() if is_true else {"promise 6: 409 price_changed cannot be the answer to buy"}
    )


def test_only_a_repeat_gets_an_order_at_a_price_that_it_does_not_expect() -> None:
    story = Story()
    story.buy(1, "ann")
    first = story.records[-1]
    story.attempt(2, "ann", 200, asked={"expected_amount": 99}, answer=story.ledger["ann-k"])
    assert story.verdict() == set()
    first.asked["expected_amount"] = 99
    assert story.verdict() == {"promise 2: an order has another amount than its buyer expected"}


def free_order(free_orders: str, status: str) -> Story:
    story = Story(free_orders=free_orders)
    story.sale["items"][0]["price"] = 0
    queued = story.queue(1, "ann") | {"amount": 0, "total": 0}
    queued["lines"][0]["price"] = 0
    story.attempt(1, "ann", 202, answer=queued)
    story.write(1.1, queued, status)
    return story


@pytest.mark.parametrize(
    ("free_orders", "status", "is_right"),
    [
        ("confirm", "paid", True),
        ("hold", "pending_payment", True),
        ("confirm", "pending_payment", False),
        ("hold", "paid", False),
    ],
)
def test_a_free_order(free_orders: str, status: str, is_right: bool) -> None:
    assert (free_order(free_orders, status).verdict() == set()) == is_right


def test_a_free_order_takes_a_payment_of_0_and_is_then_refunded() -> None:
    story = free_order("confirm", "paid")
    story.amend(2, "ann-k", "order.updated", payments=[payment(2, "accepted", amount=0)])
    story.report(2, "pay", "ann-k", amount=0)
    story.refund(3, "ann-k", restock=False)
    assert story.verdict() == set()


def test_a_refund_that_counts_twice(story: Story) -> None:
    story.pay(2, "ann-k")
    story.refund_part(3, "ann-k", "r1", 70)
    story.refund_part(4, "ann-k", "r1", 70)
    assert story.verdict() == {WRONG_REFUND, "promise 5: an order does not add up"}


def test_a_forgotten_partial_refund(story: Story) -> None:
    paid = story.pay(2, "ann-k").answer["order"]
    story.refund_part(3, "ann-k", "r1", 70, hat=1)
    story.ledger["ann-k"] = paid
    assert story.verdict() >= {
        "promise 5: an acknowledged refund is not in the ledger",
        WRONG_REFUND,
        WRONG_RESTOCK,
    }


@pytest.mark.parametrize(("code", "may_count"), [("outcome_unknown", True), ("unavailable", False)])
def test_only_a_refund_in_doubt_may_count_without_an_answer(story: Story, code: str, may_count: bool) -> None:
    story.pay(2, "ann-k")
    report = story.refund_part(3, "ann-k", "r1", 70, hat=1)
    report.status, report.code, report.answer, report.has_retry_after = 503, code, {}, True
    story.buy(4, "bob")
    stray = "promise 5: the ledger has a refund that nobody reported, or that was refused"
    assert story.verdict() == (set() if may_count else {stray, WRONG_REFUND, WRONG_RESTOCK})


@pytest.mark.parametrize(
    ("asked", "is_too_much"),
    [
        ({"amount": 130}, False),
        ({"amount": 131}, True),
        ({"amount": 0, "lines": lines(hat=1)}, False),
        ({"amount": 0, "lines": lines(hat=2)}, True),
    ],
)
def test_a_refund_is_refused_only_for_more_than_is_left(story: Story, asked: Json, is_too_much: bool) -> None:
    story.pay(2, "ann-k")
    story.refund_part(3, "ann-k", "r1", 70)
    asked = {"payment_id": "pi", "refund_id": "r2"} | asked
    story.call(4, "refund", 409, order="ann-k", asked=asked, code="invalid_state")
    rule = "promise 6: 409 invalid_state cannot be the answer to refund"
    assert story.verdict() == (set() if is_too_much else {rule})


@pytest.mark.parametrize("wrong", [{"total": 1}, {"owed": 1}, {"holds_units": False}])
def test_sums_that_are_wrong(story: Story, wrong: Json) -> None:
    story.pay(2, "ann-k").answer["order"].update(wrong)
    assert "promise 5: an order does not add up" in story.verdict()


@pytest.mark.parametrize("buys", [False, True])
def test_a_payment_whose_refund_came_first_buys_nothing(story: Story, buys: bool) -> None:
    overtaken = payment(2, "refunded", "not_payable", amount=None, refunded=2 * PRICE)
    refund = {"id": None, "payment_id": "pi", "amount": 2 * PRICE, "lines": []}
    story.amend(2, "ann-k", "payment.refunded", payments=[overtaken], refunds=[refund])
    story.report(2, "refund", "ann-k")
    if buys:
        story.pay(3, "ann-k")
        assert "promise 5: a payment bought an order although its refund had come first" in story.verdict()
    else:
        story.report(3, "pay", "ann-k", amount=2 * PRICE)
        assert story.verdict() == set()


@pytest.mark.parametrize("rival", ["none", "unavailable", "outcome_unknown"])
def test_only_another_patch_may_undo_a_patch(story: Story, rival: str) -> None:
    if rival != "none":
        story.call(2, "patch", 503, order="ann-k", asked={"adjustments": []}, code=rival)
    story.patch(3, "ann-k", adjustments=SHIPPING)
    story.amend(4, "ann-k", "order.updated", adjustments=[], total=2 * PRICE)
    assert story.verdict() == (set() if rival == "outcome_unknown" else {LOST_PATCH})


def test_metadata_that_a_later_change_drops(story: Story) -> None:
    story.patch(2, "ann-k", metadata={"note": "gift"})
    story.change(7, "ann-k", "expired", metadata={})
    story.buy_cart(8, "bob", coat=2)
    assert story.verdict() == {
        LOST_PATCH,
        "promise 5: an order's total, deadline or metadata changed without a patch",
    }


def test_a_repeated_patch_makes_no_version(story: Story) -> None:
    story.patch(2, "ann-k", adjustments=SHIPPING)
    story.patch(3, "ann-k", adjustments=SHIPPING)
    assert story.verdict() == {"promise 5: a patch that changed nothing made a version"}


def test_a_payment_of_the_amount_without_its_adjustments(story: Story) -> None:
    story.patch(2, "ann-k", adjustments=SHIPPING)
    story.change(3, "ann-k", "paid", payments=[payment(3, "accepted", amount=2 * PRICE)])
    story.report(3, "pay", "ann-k", amount=2 * PRICE)
    assert story.verdict() == {"promise 5: a wrong amount was accepted"}


@pytest.mark.parametrize(("at", "changes"), [(7, {}), (7, {"pay_by": stamp(6.1)}), (9, {})])
def test_a_deadline_that_was_put_off(story: Story, at: int, changes: Json) -> None:
    story.patch(2, "ann-k", pay_by=stamp(9))
    story.change(at, "ann-k", "expired", **changes)
    rule = "promise 5: an order expired before the deadline that a patch gave it"
    assert (rule in story.verdict()) == (at < 9)


@pytest.mark.parametrize(("at", "is_too_late"), [(6, False), (7.5, True)])
def test_a_deadline_is_refused_only_once_the_hold_is_over(story: Story, at: float, is_too_late: bool) -> None:
    story.call(at, "patch", 409, order="ann-k", asked={"pay_by": stamp(9)}, code="invalid_state")
    story.change(7, "ann-k", "expired")
    story.buy_cart(8, "bob", coat=2)
    rule = "promise 6: 409 invalid_state cannot be the answer to patch"
    assert story.verdict() == (set() if is_too_late else {rule})


def waiting_for_a_coat(**terms: Any) -> LineStory:
    """Ann's hat, which had the quota's only unit, has expired at 7. Bob waits for a coat."""
    line = LineStory(**hall(1, **terms))
    line.buy_cart(1, "ann", hat=1)
    line.join(2, "bob", place=1)
    line.change(7, "ann-k", "expired")
    return line


@pytest.mark.parametrize("coats", [0, 1])
@pytest.mark.parametrize("way", ["a later waiting order", "a new purchase", "a late payment"])
def test_a_hat_may_pass_only_a_coat_that_its_own_stock_stops(way: str, coats: int) -> None:
    line = waiting_for_a_coat(coats=coats)
    if way == "a later waiting order":
        line.serve(8, line.join(3, "cat", place=1, sku="hat"))
    elif way == "a new purchase":
        line.buy_cart(8, "cat", hat=1)
    else:
        line.pay(8, "ann-k")
    assert line.verdict() == ({OVERTAKEN + way} if coats else set())


def test_two_that_join_for_different_items_within_moments_may_go_either_way() -> None:
    line = waiting_for_a_coat()
    line.serve(8, line.join(2.05, "cat", place=1, sku="hat"))
    assert line.verdict() == set()


@pytest.mark.parametrize("winner", ["ann", "cat", "eve"])
def test_a_draws_ranking_decides_between_the_items_of_a_quota(winner: str) -> None:
    """With this list, its secret ranks Ann before Cat. Eve came after the close."""
    draw = DrawStory(**hall(1))
    draw.enter(1, "ann")
    draw.enter(2, "cat", sku="hat")
    draw.enter(11, "eve", ticket=None, tier=None)
    draw.close()
    draw.draw()
    draw.rank(ann=1, cat=1, eve=2)
    if winner == "eve":
        draw.leave(16.5, "ann-k")
    draw.serve(17, f"{winner}-k")
    assert draw.verdict() == (set() if winner == "ann" else {OVERTAKEN + "a later waiting order"})
