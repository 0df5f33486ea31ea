"""A sale whose `eligible` admits only buyers with a certain claim in their login."""

import pytest

from support.http import total
from support.line import draw_terms
from support.sale import buyers, definition, rule, tally
from support.timing import eventually

NOT_ELIGIBLE = (403, "not_eligible")
MEMBERS = {"claim": "club", "any_of": ["gold", "银"]}


def outcomes(sale, claims):
    """Of one purchase for each login's further claims."""
    sale.claims = dict(zip(buyers(len(claims)), claims, strict=True))
    return [sale.buy(buyer).outcome for buyer in sale.claims]


def test_the_claim_or_one_of_its_elements_must_be_listed(new_sale):
    sale = new_sale(eligible=MEMBERS)
    admitted = [{"club": "gold"}, {"club": "银"}, {"club": ["tin", 1, "gold"]}]
    refused = [
        {"club": value} for value in ("tin", "Gold", "gold ", "", None, [], [["gold"]], {"gold": True})
    ]
    refused += [{}, {"Club": "gold"}, {"profile": {"club": "gold"}}]

    assert outcomes(sale, admitted + refused) == [202] * len(admitted) + [NOT_ELIGIBLE] * len(refused)


def test_values_are_compared_with_their_type(new_sale):
    sale = new_sale(eligible={"claim": "https://shop.example/level", "any_of": [True, 7, 2.5, "0"]})
    values = [True, 7, 2.5, "0", "true", 1, "7", 2, 0, False]

    found = outcomes(sale, [{"https://shop.example/level": value} for value in values])

    assert found == [202] * 4 + [NOT_ELIGIBLE] * 6


def test_a_list_of_buyers_is_a_rule_on_sub_that_the_public_cannot_read(stack, new_sale):
    invited = {"claim": "sub", "any_of": buyers(1000, "guest")}
    sale = new_sale(eligible=invited)

    assert [sale.buy(buyer).outcome for buyer in ("guest-999", "guest-1000")] == [202, NOT_ELIGIBLE]
    assert sale.get().expect(200)["eligible"] == invited
    assert "eligible" not in sale.public()
    assert b"guest-0" not in sale.buy("stranger").body + stack.gateway.get(sale.path).body


def test_it_guards_the_line_and_the_draw_too(new_sale):
    for sale in (new_sale(eligible=MEMBERS, stock=0), new_sale(eligible=MEMBERS, **draw_terms(3600))):
        sale.claims["ann"] = {"club": "gold"}

        assert sale.buy("bob", wait=True).outcome == NOT_ELIGIBLE
        sale.enter("ann")


def test_refusals_are_counted_and_leave_the_rate_to_members(stack, new_sale):
    sale = new_sale(eligible=MEMBERS, limits=[rule("sale", size=1)])
    sale.claims["ann"] = {"club": "gold"}
    sample = 'seckill_purchases_total{outcome="not_eligible"}'
    before = total(stack.gateway_operations, sample)

    assert tally(map(sale.buy, buyers(4))) == {NOT_ELIGIBLE: 4}
    assert sale.buy("ann").outcome == 202

    assert total(stack.gateway_operations, sample) - before == 4
    expected = {"not_eligible": 4, "accepted": 1}
    eventually(lambda: stack.merchant.get(f"{sale.admin_path}/live").expect(200)["outcomes"] == expected)


def test_a_change_is_obeyed_at_once_and_takes_nobodys_order_away(new_sale):
    sale = new_sale(stock=1)
    held, waiting = sale.order("ann", key="k"), sale.join("bob", key="k")

    sale.patch({"eligible": MEMBERS}).expect(200)

    assert tally(sale.buy(buyer, wait=True) for buyer in buyers(8)) == {NOT_ELIGIBLE: 8}
    for order in (held, waiting) * 4:
        assert sale.buy(order["buyer"], key="k").expect(200) == order
    sale.buyer_cancels(held).expect(202)
    sale.wait_for(waiting, "pending_payment")
    assert sale.buy("ann", key="again", wait=True).outcome == NOT_ELIGIBLE
    assert sale.put(definition(stock=1)).blames("`eligible` is left out")
    sale.patch({"eligible": None}).expect(200)
    sale.enter("ann", key="again")


@pytest.mark.parametrize(
    ("field", "eligible"),
    [
        ("eligible", "gold"),
        ("claim", {"any_of": ["gold"]}),
        *(("claim", MEMBERS | {"claim": claim}) for claim in ("", "c" * 256, 1)),
        ("any_of", {"claim": "club"}),
        *(("any_of", MEMBERS | {"any_of": values}) for values in ([], "gold", [None], [[1]], [{}])),
        ("any_of", MEMBERS | {"any_of": list(range(1001))}),
        ("all_of", MEMBERS | {"all_of": ["gold"]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_rule_is_named_and_creates_nothing(unborn_sale, field, eligible):
    reply = unborn_sale.put(definition(eligible=eligible))

    assert reply.blames(field), reply.body
    assert unborn_sale.get().status == 404
