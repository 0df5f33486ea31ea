"""Items share a quota: none is oversold, and no waiting order is overtaken through another item."""

import pytest

from support.leases import refused_from_memory, wait_until_refused_from_memory
from support.line import check_draw, entered_draw
from support.locks import unwritten_orders
from support.sale import (
    INSUFFICIENT_STOCK,
    SOLD_OUT,
    assert_each_is_blamed,
    buyers,
    definition,
    item,
    quota,
    tally,
    verdict,
)
from support.timing import certain_reply, eventually, in_parallel
from support.tools import events, sql

BELOW_TAKEN = (409, "stock_below_taken")
TICKETS = ("adult", "child")


def hall(seats, children=None, **fields):
    """Adults and children share the seats. The cloakroom is in no quota."""
    items = [item("adult", None, 1000), item("child", children, 400), item("cloakroom", 10, 100)]
    return {"items": items, "quotas": [quota("hall", seats, *TICKETS)], "per_buyer_limit": None, **fields}


def resize(sale, seats):
    return sale.patch({"quotas": [{"id": "hall", "stock": seats}]})


def statuses(sale, *orders):
    return [sale.in_ledger(order)["status"] for order in orders]


# Counting.


def test_the_shop_sees_a_quotas_counts_and_a_buyer_only_the_least_that_applies(stack, new_sale):
    sale = new_sale(**hall(10, children=8))
    sale.pay(sale.order("ann", sku="adult", quantity=4)).expect(200)
    sale.order("bob", sku="child")

    counted = [quota("hall", 10, *TICKETS) | {"available": 5, "held": 1, "paid": 4}]
    assert sale.get().json["quotas"] == sale.report()["quotas"] == sale.patch({}).json["quotas"] == counted
    assert sale.counts_of("items") == {"adult": (5, 0, 4), "child": (7, 1, 0), "cloakroom": (10, 0, 0)}
    sale.wait_for_remaining(adult=5, child=5, cloakroom=10)
    assert "quotas" not in sale.public()
    eventually(lambda: stack.merchant.get(f"{sale.admin_path}/live").expect(200)["quotas"] == counted)
    for answer in (sale.get().json, sale.report(), stack.merchant.get(f"{sale.admin_path}/live").json):
        assert [(each["stock"], each["available"]) for each in answer["items"]] == [
            (None, 5),
            (8, 7),
            (10, 10),
        ]


def test_a_unit_needs_room_in_its_item_and_in_each_of_its_quotas(new_sale):
    items = [item("saturday", None), item("sunday", None), item("weekend", 2)]
    days = [quota("sat", 4, "saturday", "weekend"), quota("sun", 3, "sunday", "weekend")]
    sale = new_sale(items=items, quotas=days, per_buyer_limit=None)

    assert sale.buy("ann", sku="weekend", quantity=3).outcome == INSUFFICIENT_STOCK
    sale.order("ann", sku="sunday", quantity=2)
    assert sale.buy("bob", sku="weekend", quantity=2).outcome == INSUFFICIENT_STOCK
    sale.order("bob", sku="weekend")

    assert tally(sale.buy("cy", sku=sku) for sku in ("weekend", "sunday")) == {SOLD_OUT: 2}
    assert sale.counts_of("quotas") == {"sat": (3, 1, 0), "sun": (0, 3, 0)}
    sale.wait_for_remaining(saturday=3, sunday=0, weekend=0)


def test_a_unit_that_returns_in_any_way_is_free_for_the_other_item(new_sale):
    sale = new_sale(**hall(1))
    ways = [
        lambda order: sale.buyer_cancels(order).expect(202),
        lambda order: sale.shop_cancels(order).expect(200),
        sale.expire,
        lambda order: sale.pay(order).expect(200) and sale.refund(order, restock=True).expect(200),
    ]
    order = sale.order("first", sku="child")

    for number, give_back in enumerate(ways):
        other = TICKETS[number % 2]
        assert sale.buy(f"buyer-{number}", sku=other).outcome == SOLD_OUT
        give_back(order)
        order = sale.written(sale.buy_when_possible(f"buyer-{number}", sku=other))

    assert sale.counts_of("quotas") == {"hall": (0, 1, 0)}


def test_an_item_may_return_while_another_in_its_quota_is_unpaid(new_sale):
    sale = new_sale(**hall(1))
    order = sale.order("ann", sku="adult")

    sale.wait_for_line("child", in_stock=False, may_return=True)
    sale.pay(order).expect(200)
    sale.wait_for_line("child", in_stock=False, may_return=False)


def test_a_sale_without_quotas_shows_an_empty_list(sale):
    assert sale.get().json["quotas"] == sale.report()["quotas"] == []


def test_a_change_of_a_quota_is_announced(stack, new_sale):
    sale = new_sale(**hall(3))
    resize(sale, 4).expect(200)
    sale.patch({"items": [{"sku": sku, "stock": 4} for sku in TICKETS], "quotas": None}).expect(200)

    found = eventually(lambda: len(found := events(stack, sale.id)) == 3 and found)

    halls = [[quota("hall", seats, *TICKETS)] for seats in (3, 4)]
    assert [event["data"]["quotas"] for event in found] == [*halls, []]
    assert [event["data"]["items"][0]["stock"] for event in found] == [None, None, 4]


# Races.


def test_a_crowd_at_both_gateways_gets_just_the_quota(new_sale):
    sale = new_sale(**hall(25, children=5))

    replies = in_parallel(lambda n: sale.buy(f"buyer-{n}", sku=TICKETS[n // 2 % 2]), range(120), threads=16)

    assert tally(replies) == {202: 25, SOLD_OUT: 95}
    assert sum(reply.json.get("sku") == "child" for reply in replies) <= 5


def test_two_gateways_never_both_sell_the_last_unit_as_different_items(stack, new_sale):
    sale = new_sale(**hall(0))
    racers = list(zip(TICKETS, stack.gateways, strict=True)) * 2

    def race(number):
        sku, gateway = racers[number % 4]
        return sale.buy(f"buyer-{number}", sku=sku, via=gateway)

    for seats in range(1, 7):
        resize(sale, seats).expect(200)
        assert tally(in_parallel(race, range(4 * seats, 4 * seats + 4))) == {202: 1, SOLD_OUT: 3}


def test_losers_of_a_quota_are_refused_from_memory_and_winners_get_their_orders(stack, new_sale):
    sale = new_sale(**hall(5))
    orders = [sale.order(buyer, sku="adult", key="k") for buyer in buyers(5, "winner")]

    with stack.gateway.connect() as connection:
        wait_until_refused_from_memory(stack, lambda: sale.buy("ann", sku="child", via=connection))
        before = refused_from_memory(stack)
        refusals = tally(sale.buy(buyer, sku="child", via=connection) for buyer in buyers(200))
        retries = [sale.buy(order["buyer"], sku="adult", key="k", via=connection) for order in orders]

    assert refusals == {SOLD_OUT: 200}
    assert refused_from_memory(stack) - before > 100
    assert [reply.expect(200) for reply in retries] == orders
    assert sale.buy("ann", sku="cloakroom").outcome == 202


def test_winners_who_retry_as_the_quota_sells_out_get_their_orders(new_sale):
    sale = new_sale(**hall(40))

    def buy_and_retry(number):
        return tuple(sale.buy(f"buyer-{number}", sku=TICKETS[number % 2], key="k").outcome for _ in range(2))

    stories = in_parallel(buy_and_retry, range(100), threads=16)

    assert (stories.count((202, 200)), stories.count((SOLD_OUT, SOLD_OUT))) == (40, 60)


# Late payments.


def test_a_late_payment_needs_room_in_the_quota(new_sale):
    sale = new_sale(**hall(1))
    late = sale.expire(sale.order("ann", sku="adult"))
    successor = sale.written(sale.buy_when_possible("bob", sku="child"))

    assert verdict(sale.pay(late, "no room")) == ("refund_due", "expired")
    sale.shop_cancels(successor).expect(200)
    assert verdict(sale.pay(late, "room")) == ("accepted", "paid")

    assert sale.buy("cy", sku="child").outcome == SOLD_OUT
    assert sale.counts_of("quotas") == {"hall": (0, 0, 1)}


def test_of_late_payments_at_once_for_different_items_one_gets_the_last_unit(new_sale):
    sale = new_sale(**hall(4))
    orders = [sale.order(buyer, sku=sku) for buyer, sku in zip(buyers(4), TICKETS * 2, strict=True)]
    in_parallel(sale.expire, orders)
    eventually(lambda: resize(sale, 1).expect(200))

    verdicts = in_parallel(lambda order: verdict(sale.pay(order)), orders)

    assert sorted(verdicts) == [("accepted", "paid")] + [("refund_due", "expired")] * 3


def test_a_late_payment_yields_to_a_queued_order_for_another_item(stack, new_sale):
    sale = new_sale(**hall(1))
    late = sale.expire(sale.order("ann", sku="adult"))

    with unwritten_orders(stack, sale):
        successor = sale.buy_when_possible("bob", sku="child")
        assert verdict(sale.pay(late)) == ("refund_due", "expired")

    assert sale.written(successor)["status"] == "pending_payment"


# Waiting.


def test_items_that_share_a_quota_are_served_in_the_order_of_joining(new_sale):
    sale = new_sale(**hall(0))
    skus = ["child", "adult", "adult", "child"]
    line = [sale.join(buyer, sku=sku) for buyer, sku in zip(buyers(4), skus, strict=True)]
    assert [order["place"] for order in line] == [1, 1, 2, 2]

    for seats, order in enumerate(line, 1):
        resize(sale, seats).expect(200)
        sale.wait_for(order, "pending_payment")
        assert statuses(sale, *line[seats:]) == ["waiting"] * (4 - seats)


def test_nobody_overtakes_a_waiting_order_through_another_item(stack, new_sale):
    sale = new_sale(**hall(1, max_lines=2))
    holder = sale.order("holder", sku="adult")

    with unwritten_orders(stack, sale):  # So that the unit stays free.
        entry = sale.enter("ann", sku="child")
        sale.expire(holder)

        assert sale.remaining_now() == 0
        assert sale.buy("stranger", sku="adult").outcome == SOLD_OUT
        assert sale.buy("holder", sku="adult", key="again").outcome == SOLD_OUT
        assert sale.buy("holder", lines=[{"sku": "cloakroom"}, {"sku": "adult"}]).outcome == SOLD_OUT
        assert verdict(sale.pay(holder)) == ("refund_due", "expired")

    sale.wait_for(entry, "pending_payment")


def test_a_late_payment_yields_to_a_line_that_is_paused(new_sale):
    sale = new_sale(**hall(1))
    holder, entry = sale.order("holder", sku="adult"), sale.join("ann", sku="child")
    sale.pause()
    sale.expire(holder)

    assert verdict(sale.pay(holder)) == ("refund_due", "expired")

    sale.resume()
    sale.wait_for(entry, "pending_payment")


def test_units_that_fit_no_waiting_order_go_on_sale(new_sale):
    sale = new_sale(**hall(2, children=0))
    too_many, no_stock = sale.join("ann", sku="adult", quantity=3), sale.join("bob", sku="child")

    sale.wait_for_remaining(adult=2, child=0)
    sale.order("cy", sku="adult")

    assert statuses(sale, too_many, no_stock) == ["waiting"] * 2
    sale.patch({"items": [{"sku": "child", "stock": 1}]}).expect(200)
    sale.wait_for(no_stock, "pending_payment")
    resize(sale, 5).expect(200)
    sale.wait_for(too_many, "pending_payment")


def test_removing_a_quota_serves_those_whom_it_held_back(new_sale):
    sale = new_sale(quotas=[quota("hall", 0, "shoe")])
    entry = sale.join("ann")

    sale.patch({"quotas": []}).expect(200)

    sale.wait_for(entry, "pending_payment")
    sale.wait_for_remaining(shoe=9)


def test_a_draw_gives_a_quota_to_the_best_ranked_of_all_its_items(new_sale):
    def enter(sale):
        return [sale.enter(f"buyer-{number}", sku=TICKETS[number % 2]) for number in range(10)]

    sale, entries = entered_draw(new_sale, enter, **hall(4, per_buyer_limit=1))

    ranking = check_draw(sale, entries)
    eventually(lambda: sale.counts_of("quotas") == {"hall": (0, 4, 0)})
    assert statuses(sale, *ranking) == ["pending_payment"] * 4 + ["waiting"] * 6
    for winner, runner_up in zip(ranking[:3], ranking[4:7], strict=True):
        sale.shop_cancels(winner).expect(200)
        sale.wait_for(runner_up, "pending_payment")
    assert statuses(sale, *ranking[7:]) == ["waiting"] * 3


# Editing.


def test_a_quota_that_is_added_while_selling_counts_what_is_taken(new_sale):
    sale = new_sale(items=[item("adult"), item("child")], per_buyer_limit=None)
    sale.pay(sale.order("ann", sku="adult", quantity=2)).expect(200)
    sale.order("bob", sku="child")

    assert sale.patch({"quotas": [quota("hall", 2, *TICKETS)]}).outcome == BELOW_TAKEN
    sale.patch({"quotas": [quota("hall", 4, *TICKETS)]}).expect(200)

    assert sale.counts_of("quotas") == {"hall": (1, 1, 2)}
    assert [sale.buy(buyer, sku="child").outcome for buyer in buyers(2)] == [202, SOLD_OUT]
    sale.patch({"quotas": None}).expect(200)
    assert sale.buy("cy", sku="child").outcome == 202


def test_a_quota_cannot_be_tightened_past_what_is_taken(new_sale):
    sale = new_sale(**hall(5))
    sale.order("ann", sku="adult", quantity=2)
    sale.order("bob", sku="cloakroom", quantity=4)

    assert resize(sale, 1).outcome == BELOW_TAKEN
    assert sale.patch({"quotas": [{"id": "hall", "skus": [*TICKETS, "cloakroom"]}]}).outcome == BELOW_TAKEN
    assert sale.get().json["version"] == 1
    assert resize(sale, 2).expect(200)["quotas"][0]["available"] == 0


def test_a_quota_cannot_be_lowered_past_an_order_that_is_only_queued(new_sale, buy_unheard):
    sale = new_sale(quotas=[quota("hall", 5, "shoe")])
    queued = buy_unheard(sale, "unheard buyer")

    assert resize(sale, 0).outcome == BELOW_TAKEN

    sale.buy("unheard buyer", key="k").expect(200)
    assert sale.written(queued)["status"] == "pending_payment"


def test_a_quota_that_is_lowered_in_a_rush_is_never_passed(new_sale, background):
    sale = new_sale(**hall(1000))
    sale.may_reject = True

    def buy(number):
        return certain_reply(lambda: sale.buy(f"buyer-{number}", sku=TICKETS[number % 2], key="k"))

    rush = background(in_parallel, buy, range(150), threads=8)
    seats = eventually(lambda: resize(sale, sale.counts_of("quotas")["hall"][1] + 30).expect(200))["quotas"][
        0
    ]

    accepted = sum(reply.status < 400 for reply in rush.result())
    orders = eventually(lambda: len(written := sale.ledger()) == accepted and written)
    assert sum(order["holds_units"] for order in orders) == min(seats["stock"], 150)


def test_a_patch_merges_quotas_by_id(new_sale):
    sale = new_sale(**hall(5, children=3))
    changes = [quota("foyer", 2, "cloakroom"), {"id": "hall", "skus": ["adult"]}]

    patched = sale.patch({"quotas": changes}).expect(200)

    defined = [quota(each["id"], each["stock"], *each["skus"]) for each in patched["quotas"]]
    assert defined == [quota("hall", 5, "adult"), quota("foyer", 2, "cloakroom")]
    sale.order("ann", sku="adult", quantity=5)
    sale.wait_for_remaining(adult=0, child=3, cloakroom=2)


def test_a_put_removes_quotas_only_if_it_says_so(new_sale):
    sale = new_sale(quotas=[quota("hall", 5, "shoe")])
    stored = sale.get().expect(200)

    assert sale.put(definition()).blames("quotas")
    assert sale.put(stored).expect(200) == stored
    assert sale.put(definition(quotas=[])).expect(200)["quotas"] == []


def test_a_bad_quota_is_named_and_creates_nothing(unborn_sale):
    good = quota("hall", 5, "shoe")
    cases = [
        ({"quotas": good}, "quotas"),
        ({"quotas": ["hall"]}, "quotas[0]"),
        ({"quotas": [good, good]}, "quotas[1].id` repeats"),
        ({"quotas": [good | {"id": "main hall"}]}, "quotas[0].id"),
        ({"quotas": [{"id": "hall", "skus": ["shoe"]}]}, "quotas[0].stock"),
        *(({"quotas": [good | {"stock": stock}]}, "quotas[0].stock") for stock in (-1, 1.5, "5", None)),
        *(({"quotas": [good | {"skus": skus}]}, "quotas[0].skus") for skus in ([], "shoe", None, [None])),
        ({"quotas": [quota("hall", 5, "shoe", "boot")]}, "quotas[0].skus[1]` is boot"),
        ({"quotas": [quota("hall", 5, "shoe", "shoe")]}, "quotas[0].skus[1]` repeats"),
        ({"quotas": [good | {"size": 5}]}, "quotas[0].size"),
        ({"items": [item(stock=None)]}, "items[0].stock` may be null only"),
        ({"items": [{"sku": "shoe", "price": 1}], "quotas": [good]}, "items[0].stock"),
        ({"quotas": [good], "shards": 2}, "`quotas` needs `shards` to be 1"),
    ]

    assert_each_is_blamed(lambda fields: unborn_sale.put(definition(**fields)), cases)
    assert unborn_sale.get().status == 404


def test_a_bad_patch_of_quotas_changes_nothing(new_sale):
    sale = new_sale(**hall(5))
    before = sale.get().expect(200)
    cases = [
        ({"quotas": [{"stock": 5}]}, "quotas[0].id"),
        ({"quotas": [{"id": "hall", "stock": -1}]}, "quotas[0].stock"),
        ({"quotas": [{"id": "hall", "available": 9}]}, "quotas[0].available"),
        ({"quotas": [{"id": "hall"}, {"id": "hall"}]}, "quotas[1].id` repeats"),
        ({"quotas": [{"id": "hlal", "stock": 9}]}, "quotas[0].skus` is required"),
        ({"quotas": [quota("foyer", 9, "hat")]}, "quotas[0].skus[0]` is hat"),
        ({"quotas": [{"id": "hall", "skus": ["adult"]}]}, "only if child is in one of `quotas`"),
        ({"quotas": []}, "only if adult is in one of `quotas`"),
        ({"items": [{"sku": "cloakroom", "stock": None}]}, "only if cloakroom is in one of `quotas`"),
    ]

    assert_each_is_blamed(sale.patch, cases)
    assert sale.get().expect(200) == before


def test_a_sale_has_at_most_200_quotas_and_an_item_is_in_at_most_8(unborn_sale):
    def terms(quotas, items):
        shares = [quota(f"q{number}", 1 + number, f"sku-{number % items}") for number in range(quotas)]
        return definition(items=[item(f"sku-{number}", None) for number in range(items)], quotas=shares)

    assert unborn_sale.put(terms(201, 26)).blames("200")
    assert unborn_sale.put(terms(9, 1)).blames("more than 8 quotas")

    unborn_sale.put(terms(200, 25)).expect(201)
    unborn_sale.order("ann", sku="sku-24")
    assert unborn_sale.counts_of("quotas")["q199"] == (199, 1, 0)


# The audit.

DAMAGE = {
    "a count is changed": ("quotas", "UPDATE quotas SET taken = 1", "ledger_counts"),
    "the stock is changed": ("quotas", "UPDATE quotas SET stock = 9", "ledger_counts"),
    "an item is left out": ("quotas", "UPDATE quotas SET skus = '{adult}'", "ledger_counts"),
    "the quota is deleted": ("quotas", "DELETE FROM quotas", "ledger_counts"),
    "quantities are raised": ("orders", "UPDATE orders SET quantity = 2", "oversold"),
}


@pytest.mark.parametrize(("table", "statement", "code"), DAMAGE.values(), ids=DAMAGE)
def test_the_audit_finds_a_quota_that_was_doctored(stack, new_sale, table, statement, code):
    sale = new_sale(**hall(3))
    for sku in TICKETS:
        sale.order(f"for {sku}", sku=sku)
    rows = f"{table} WHERE sale = '{sale.id}'"

    sql(stack, f"CREATE TABLE undo AS SELECT * FROM {rows}; {statement} WHERE sale = '{sale.id}'")
    try:
        problems = sale.report()["problems"]
    finally:
        sql(stack, f"DELETE FROM {rows}; INSERT INTO {table} TABLE undo; DROP TABLE undo")

    of_the_quota = [problem for problem in problems if "the quota hall" in problem["detail"]]
    assert [(problem["code"], problem["sku"]) for problem in of_the_quota] == [(code, None)]
