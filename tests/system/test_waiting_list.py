"""Promise 7: a free unit goes to the first waiting order that it fits, before anyone else."""

import itertools
import json
import threading
import time

import pytest

from support.http import total
from support.leases import refused_from_memory, wait_until_refused_from_memory
from support.locks import unwritten_orders
from support.programs import WORKER
from support.receiver import Receiver
from support.sale import (
    INSUFFICIENT_STOCK,
    LIMIT_REACHED,
    LINE_FULL,
    SOLD_OUT,
    as_shop_sees,
    buyers,
    definition,
    item,
    rule,
    tally,
    verdict,
)
from support.stack import WORKERS
from support.timing import eventually, format_time, in_parallel, parse_time
from support.tools import events, key_of, keys_of, make_overdue, messages, sql, wait_for_the_outbox


def restock(sale, stock, sku="shoe"):
    sale.patch({"items": [{"sku": sku, "stock": stock}]}).expect(200)


def statuses(sale, *orders):
    return [sale.in_ledger(order)["status"] for order in orders]


@pytest.fixture
def let_the_line_move(new_sale):
    """Waits until the workers have served another sale's line twice, and so have looked at every line."""

    def wait():
        witness = new_sale(stock=0)
        for stock, order in enumerate([witness.join("ann"), witness.join("bob")], 1):
            restock(witness, stock)
            witness.wait_for(order, "pending_payment")

    return wait


# Joining.


def test_a_buyer_who_would_hear_sold_out_may_wait(stack, new_sale):
    sale = new_sale(stock=1)
    holder = sale.order("ann", wait=True)
    assert (holder["status"], holder["place"]) == ("pending_payment", None)
    assert [sale.buy("bob").outcome, sale.buy("bob", wait=False).outcome] == [SOLD_OUT] * 2

    entry = sale.enter("bob")

    blank = {"holds_units": False, "pay_by": None, "ticket": None, "tier": None, "abandoned": False}
    assert entry == entry | blank | {"version": 0, "place": None, "amount": 500}
    placed = sale.placed(entry)
    assert placed == placed | blank | {"version": 1, "place": 1, "status": "waiting"}
    assert sale.orders_of("bob") == [placed]
    assert sale.ledger(status="waiting") == [as_shop_sees(placed)]
    sale.wait_for_line(waiting=1, serving=0, remaining=0, in_stock=False, may_return=True)
    assert sale.counts() == {"available": 0, "held": 1, "paid": 0}

    def is_counted():
        live = stack.merchant.get(f"{sale.admin_path}/live").expect(200)
        assert (live["items"][0]["waiting"], live["items"][0]["serving"]) == (1, 0)
        return live["outcomes"] == {"accepted": 2, "sold_out": 2}

    eventually(is_counted)
    assert sale.report()["items"][0]["waiting"] == 1


def test_each_item_has_its_own_places_and_a_crowd_leaves_no_gap(new_sale):
    sale = new_sale(items=[item("shoe", 0), item("hat", 0)])
    skus = itertools.cycle(["shoe", "hat"])
    wishes = [(buyer, next(skus)) for buyer in buyers(60)]

    orders = in_parallel(lambda wish: sale.join(wish[0], sku=wish[1]), wishes, threads=8)

    for sku in ("shoe", "hat"):
        assert sorted(order["place"] for order in orders if order["sku"] == sku) == list(range(1, 31))
    restock(sale, 12, "hat")
    sale.wait_for_line("hat", waiting=18, serving=12)
    sale.wait_for_line("shoe", waiting=30, serving=0)
    served = sale.ledger(status="pending_payment")
    assert sorted((order["sku"], order["place"]) for order in served) == [("hat", n) for n in range(1, 13)]


def test_a_retry_gets_the_one_entry_before_and_after_its_turn(new_sale):
    sale = new_sale(stock=0, per_buyer_limit=None)

    replies = in_parallel(lambda _: sale.buy("ann", key="k", wait=True), range(12))

    assert tally(replies) == {202: 1, 200: 11}
    entry = sale.placed(replies[0].json)
    assert [sale.buy("ann", key="k", wait=True).expect(200) for _ in range(4)] == [entry] * 4
    assert sale.buy("ann", key="k", wait=True, quantity=2).outcome == (422, "idempotency_key_reused")
    restock(sale, 1)
    served = sale.wait_for(entry, "pending_payment")
    assert sale.buy("ann", key="k", wait=True).expect(200) == served


def test_a_double_click_is_one_entry_and_a_refusal_does_not_use_up_a_key(new_sale):
    sale = new_sale(stock=0, per_buyer_limit=None)

    assert tally(in_parallel(lambda _: sale.buy("ann", wait=True), range(4))) == {202: 1, 200: 3}
    assert sale.buy("bob", key="k").outcome == SOLD_OUT
    sale.enter("bob", key="k")


def test_a_buyer_cannot_wait_for_more_than_they_may_have(new_sale):
    sale = new_sale(per_buyer_limit=3, items=[item("shoe", 0, per_buyer_limit=1), item("hat", 2)])
    assert sale.buy("ann", sku="shoe", quantity=2, wait=True).outcome == LIMIT_REACHED
    shoe = sale.join("ann", key="1", sku="shoe")
    assert sale.buy("ann", key="2", sku="shoe", wait=True).outcome == LIMIT_REACHED
    sale.order("ann", key="3", sku="hat")
    sale.order("bob", sku="hat")
    assert sale.buy("ann", key="4", sku="hat", quantity=2, wait=True).outcome == LIMIT_REACHED
    sale.join("ann", key="5", sku="hat")
    restock(sale, 9, "hat")
    sale.wait_for_line("hat", waiting=0, remaining=6)
    eventually(lambda: sale.buy("ann", key="6", sku="hat").outcome == LIMIT_REACHED)

    sale.shop_cancels(shoe).expect(200)

    sale.buy_when_possible("ann", key="6", sku="hat")


def test_an_entry_keeps_its_amount_and_outlives_a_lowered_limit(new_sale):
    sale = new_sale(stock=0, per_buyer_limit=3)
    entry = sale.join("ann", quantity=3)

    changes = {"per_buyer_limit": 1, "items": [{"sku": "shoe", "price": 900, "stock": 3}]}
    eventually(lambda: sale.patch(changes).expect(200))

    assert sale.wait_for(entry, "pending_payment")["amount"] == 1500
    assert verdict(sale.pay(entry, amount=1500)) == ("accepted", "paid")


def test_an_entry_needs_what_a_purchase_needs(new_sale):
    early = new_sale(stock=0, starts_at="9999-01-01T00:00:00Z")
    guarded = new_sale(stock=0, entry="token")
    limited = new_sale(stock=0, limits=[rule("sale", size=1)])

    assert early.buy("ann", wait=True).outcome == (409, "not_started")
    assert guarded.buy("ann", wait=True).outcome == (403, "token_required")
    guarded.join("ann", token=guarded.purchase_token("ann").expect(201)["token"])
    limited.join("ann")
    assert limited.buy("bob", wait=True).outcome == (429, "rate_limited")


def test_a_bad_entry_is_refused(new_sale):
    sale = new_sale(stock=1001, per_buyer_limit=None)
    for wait in ("true", 1, []):
        assert sale.buy("ann", wait=wait).blames("wait")
    sale.order("ann", quantity=1001, wait=True)

    assert sale.buy("bob", quantity=1001, wait=True).blames("quantity")
    sale.join("bob", quantity=1000)


# Leaving.


def test_whoever_leaves_loses_the_place_for_good(new_sale):
    sale = new_sale(stock=0)
    ann, bob, cat = (sale.join(buyer, key="k") for buyer in ("ann", "bob", "cat"))

    sale.buyer_cancels(ann).expect(202)
    left = [sale.wait_for(ann, "cancelled"), sale.shop_cancels(bob).expect(200)]

    assert [(order["place"], order["pay_by"], order["abandoned"]) for order in left] == [
        (1, None, False),
        (2, None, False),
    ]
    assert sale.buy("ann", key="k", wait=True).expect(200) == left[0]
    assert sale.join("ann", key="again")["place"] == 4
    restock(sale, 1)
    assert sale.wait_for(cat, "pending_payment")["place"] == 3
    sale.wait_for_line(waiting=1, serving=3)


def test_an_entry_can_be_cancelled_before_the_ledger_has_it(stack, new_sale):
    sale = new_sale(stock=0)
    with stack.frozen(*WORKERS):
        entry = sale.enter("ann")
        sale.buyer_cancels(entry).expect(202)

    cancelled = sale.wait_for(entry, "cancelled")

    assert (cancelled["pay_by"], cancelled["abandoned"]) == (None, False)
    restock(sale, 1)
    sale.buy_when_possible("bob")


# Serving.


def test_a_unit_that_comes_free_in_any_way_goes_to_the_next(stack, new_sale):
    sale = new_sale(stock=1, payment_seconds=600)
    holder = sale.order("holder")
    line = [sale.join(buyer) for buyer in buyers(6)]

    def refund(order):
        sale.pay(order).expect(200)
        sale.refund(order, restock=True).expect(200)

    ways = [
        lambda order: make_overdue(stack, order),
        sale.buyer_cancels,
        sale.shop_cancels,
        refund,
        lambda _: restock(sale, 2),
    ]
    for place, free in enumerate(ways, 1):
        freed_at = time.time()
        free(holder)
        holder = sale.wait_for(line[place - 1], "pending_payment")

        assert (holder["place"], holder["version"], holder["holds_units"]) == (place, 2, True)
        assert freed_at - 0.01 <= parse_time(holder["pay_by"]) - 600 <= time.time()
        sale.wait_for_line(waiting=6 - place, serving=place, remaining=0)


def test_a_served_order_expires_in_its_turn(new_sale):
    sale = new_sale(stock=0, payment_seconds=1)
    first, second = sale.join("ann"), sale.join("bob")

    restock(sale, 1)

    first, second = sale.wait_for(first, "expired"), sale.wait_for(second, "expired")
    assert parse_time(second["pay_by"]) >= parse_time(first["pay_by"]) + 1
    sale.wait_for_line(waiting=0, serving=2, remaining=1)


def test_a_long_poll_hears_of_its_turn(new_sale, background):
    sale = new_sale(stock=0)
    entry = sale.join("ann")
    poll = background(sale.poll, entry, wait=30, after_version=1)

    restock(sale, 1)

    assert poll.result().expect(200)["status"] == "pending_payment"


def test_an_order_that_does_not_fit_keeps_its_place(new_sale):
    sale = new_sale(stock=0, per_buyer_limit=None)
    large, small, pair, last = (sale.join(f"buyer-{n}", quantity=size) for n, size in enumerate([3, 1, 2, 1]))

    restock(sale, 2)
    sale.wait_for_line(waiting=2, serving=4)
    assert statuses(sale, large, small, pair, last) == ["waiting", "pending_payment"] * 2

    restock(sale, 5)
    assert sale.wait_for(large, "pending_payment")["place"] == 1
    sale.wait_for_line(waiting=1, serving=4, remaining=0)
    assert sale.in_ledger(pair) == as_shop_sees(pair)


def test_units_that_fit_nobody_go_on_sale(new_sale):
    sale = new_sale(stock=2, per_buyer_limit=None)
    assert sale.buy("ann", quantity=3).outcome == INSUFFICIENT_STOCK
    large = sale.join("ann", quantity=3)
    sale.wait_for_line(waiting=1, remaining=2, in_stock=True)

    single = sale.order("bob", wait=True)

    assert (single["status"], single["place"]) == ("pending_payment", None)
    restock(sale, 3)
    sale.wait_for_line(waiting=1, remaining=2)
    sale.shop_cancels(single).expect(200)
    sale.wait_for(large, "pending_payment")
    restock(sale, 4)
    sale.buy_when_possible("cat")


def test_no_racing_purchase_or_late_payment_overtakes(stack, new_sale, background):
    sale = new_sale(stock=1)
    holder = sale.order("holder")
    line = [sale.join(buyer) for buyer in buyers(9)]
    scripts, is_over = buyers(4, "script"), threading.Event()
    for buyer in scripts[:2]:  # Redis answers those who have had an order, and memory answers the others.
        sale.shop_cancels(sale.join(buyer, key="earlier")).expect(200)

    def snipe(buyer, gateway):
        with gateway.connect() as connection:
            tries = iter(lambda: is_over.wait(0.005), True)
            return tally(sale.buy(buyer, key="k", via=connection) for _ in tries)

    snipers = [background(snipe, *pair) for pair in zip(scripts, stack.gateways * 2, strict=True)]
    try:
        for entry in line[:-1]:
            make_overdue(stack, holder)
            sale.poll(holder, wait=30, after_version=holder["version"]).expect(200)
            assert verdict(sale.pay(holder)) == ("refund_due", "expired")
            holder = sale.wait_for(entry, "pending_payment")
    finally:
        is_over.set()

    assert [set(sniper.result()) for sniper in snipers] == [{SOLD_OUT}] * 4


def test_nobody_overtakes_an_entry_that_the_ledger_has_yet_to_write(stack, new_sale):
    sale = new_sale(stock=1)
    holder = sale.order("holder")

    with unwritten_orders(stack, sale):
        entry = sale.enter("ann")
        make_overdue(stack, holder)
        sale.wait_for(holder, "expired")

        assert sale.remaining_now() == 0
        assert tally(in_parallel(sale.buy, buyers(8))) == {SOLD_OUT: 8}
        assert sale.buy("holder", key="again").outcome == SOLD_OUT
        assert verdict(sale.pay(holder)) == ("refund_due", "expired")

    sale.wait_for(entry, "pending_payment")


def test_a_late_payment_may_take_units_that_fit_no_waiting_order(new_sale):
    sale = new_sale(stock=1, per_buyer_limit=2)
    late = sale.order("ann")
    sale.join("bob", quantity=2)
    sale.expire(late)
    sale.wait_for_line(remaining=1)

    assert verdict(sale.pay(late)) == ("accepted", "paid")


def test_a_payment_for_a_waiting_order_is_owed_back_and_buys_no_turn(new_sale):
    sale = new_sale(stock=0)
    first = sale.join("ann")
    second = sale.enter("bob")  # The payment waits for the ledger to have it.

    assert verdict(sale.pay(second, "early")) == ("refund_due", "waiting")

    restock(sale, 1)
    sale.wait_for(first, "pending_payment")
    assert sale.refund(second, "early").expect(200)["order"]["status"] == "waiting"
    restock(sale, 2)
    assert sale.wait_for(second, "pending_payment")["place"] == 2
    assert verdict(sale.pay(second, "in time")) == ("accepted", "paid")


# Pausing and ending.


def test_a_pause_stops_the_line(stack, new_sale, let_the_line_move):
    sale = new_sale(stock=1)
    holder, entry = sale.order("holder"), sale.join("ann", key="k")
    sale.pause()

    make_overdue(stack, holder)
    sale.wait_for(holder, "expired")
    let_the_line_move()

    assert sale.buy("ann", key="k", wait=True).expect(200) == entry
    assert sale.in_ledger(entry) == as_shop_sees(entry)
    assert sale.buy("bob", wait=True).outcome == (409, "paused")
    assert verdict(sale.pay(holder)) == ("refund_due", "expired")
    sale.wait_for_line(remaining=0, in_stock=False, may_return=True)
    sale.resume()
    sale.wait_for(entry, "pending_payment")


def test_the_end_leaves_the_line_unserved_for_good(new_sale):
    sale = new_sale(stock=1)
    holder, entry = sale.order("holder"), sale.join("ann", key="k")

    sale.patch({"ends_at": format_time(time.time())}).expect(200)
    sale.shop_cancels(holder).expect(200)

    unserved = sale.wait_for(entry, "unserved")
    assert (unserved["place"], unserved["pay_by"], unserved["holds_units"]) == (1, None, False)
    assert sale.buy("ann", key="k", wait=True).expect(200) == unserved
    assert sale.ledger(status="unserved") == [as_shop_sees(unserved)]
    assert sale.buy("bob", wait=True).outcome == (409, "ended")
    assert sale.shop_cancels(entry).expect(200) == as_shop_sees(unserved)
    assert verdict(sale.pay(entry)) == ("refund_due", "unserved")
    sale.patch({"ends_at": None}).expect(200)
    assert sale.written(sale.buy_when_possible("ann", key="again"))["status"] == "pending_payment"


def test_archiving_leaves_the_line_unserved(stack, new_sale):
    sale = new_sale(stock=0)
    line = [sale.join(buyer) for buyer in buyers(3)]

    sale.archive().expect(200)

    eventually(lambda: statuses(sale, *line) == ["unserved"] * 3)
    assert sale.get().expect(200)["items"][0]["waiting"] == 0
    eventually(lambda: keys_of(stack, sale) == [key_of(sale, "sale")])


def test_an_item_that_people_wait_for_cannot_be_dropped(new_sale):
    sale = new_sale(items=[item("shoe", 0), item("hat")])
    sale.join("ann", sku="shoe")

    assert sale.put(definition(items=[item("hat")])).outcome == (409, "sale_in_use")


# The line's settings.


def test_a_full_line_refuses_from_memory_until_there_is_room(stack, new_sale):
    sale = new_sale(items=[item("shoe", 0), item("hat", 0)], max_waiting=3)
    assert sale.public()["max_waiting"] == 3

    def enter(buyer, **options):
        return sale.buy(buyer, key="k", sku="shoe", wait=True, **options)

    replies = in_parallel(enter, buyers(20))
    assert tally(replies) == {202: 3, LINE_FULL: 17}
    for reply in replies:
        if reply.status == 202:
            sale.placed(reply.expect(202))

    line_full = 'seckill_purchases_total{outcome="line_full"}'
    with stack.gateway.connect() as connection:
        wait_until_refused_from_memory(stack, lambda: enter("unlucky", via=connection))
        from_memory, counted = refused_from_memory(stack), total(stack.gateway_operations, line_full)
        assert tally(enter(buyer, via=connection) for buyer in buyers(300, "late")) == {LINE_FULL: 300}
        assert tally(enter(buyer, via=connection) for buyer in buyers(20)) == {200: 3, LINE_FULL: 17}
    assert refused_from_memory(stack) - from_memory > 200
    assert total(stack.gateway_operations, line_full) - counted == 317
    assert sale.buy("ann", sku="shoe").outcome == SOLD_OUT
    sale.join("ann", sku="hat")

    leaver, *_ = (order for order in sale.ledger() if order["sku"] == "shoe")
    makers_of_room = [
        lambda: sale.shop_cancels(leaver),
        lambda: restock(sale, 1),
        lambda: sale.patch({"max_waiting": 4}),
    ]
    for place, make_room in enumerate(makers_of_room, 4):
        make_room()
        assert sale.placed(sale.buy_when_possible(f"lucky-{place}", sku="shoe", wait=True))["place"] == place
        assert enter("unlucky").outcome == LINE_FULL


def test_without_a_line_waiting_changes_nothing(new_sale):
    for sale in (new_sale(stock=1, max_waiting=0), new_sale(stock=1, shards=2)):
        assert sale.public()["max_waiting"] == 0
        sale.buy_when_possible("ann", wait=True)
        assert sale.buy("bob", wait=True).outcome == SOLD_OUT


def test_a_line_that_is_closed_to_newcomers_is_still_served_first(new_sale):
    sale = new_sale(stock=0)
    entry = sale.join("ann")

    sale.patch({"max_waiting": 0, "items": [{"sku": "shoe", "stock": 1}]}).expect(200)

    assert sale.buy("bob", wait=True).outcome == SOLD_OUT
    sale.wait_for(entry, "pending_payment")


def test_max_unpaid_paces_the_line_and_keeps_its_units_from_the_public(stack, new_sale, let_the_line_move):
    sale = new_sale(stock=0, max_unpaid=2)
    line = [sale.join(buyer) for buyer in buyers(5)]
    assert "max_unpaid" not in sale.public()

    restock(sale, 10)
    sale.wait_for_line(waiting=3, serving=2, remaining=0, in_stock=False, may_return=True)
    let_the_line_move()

    assert sale.counts() == {"available": 8, "held": 2, "paid": 0}
    assert sale.buy("script").outcome == SOLD_OUT
    assert sale.join("latecomer")["place"] == 6
    sale.pay(line[0]).expect(200)
    sale.wait_for_line(waiting=3, serving=3)
    make_overdue(stack, line[1])
    sale.wait_for_line(waiting=2, serving=4)
    assert verdict(sale.pay(line[1])) == ("refund_due", "expired")
    sale.patch({"max_unpaid": None}).expect(200)
    sale.wait_for_line(waiting=0, serving=6, remaining=5)


def test_under_max_unpaid_the_items_take_turns(new_sale):
    sale = new_sale(items=[item("shoe", 0), item("hat", 0)], max_unpaid=4)
    for sku, buyer in itertools.product(["shoe", "hat"], buyers(4)):
        sale.join(f"{sku}-{buyer}", sku=sku)

    sale.patch({"items": [{"sku": "shoe", "stock": 9}, {"sku": "hat", "stock": 9}]}).expect(200)

    for sku in ("shoe", "hat"):
        sale.wait_for_line(sku, waiting=2, serving=2)


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        *(("max_waiting", {"max_waiting": value}) for value in (-1, 100_000_001, 1.5, "9")),
        *(("max_unpaid", {"max_unpaid": value}) for value in (0, 1_000_000_001, True)),
        ("shards", {"max_waiting": 1, "shards": 2}),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_and_creates_nothing(unborn_sale, field, fields):
    assert unborn_sale.put(definition(**fields)).blames(field)
    assert unborn_sale.get().status == 404


@pytest.mark.parametrize(
    ("field", "strict", "lifted"), [("max_waiting", 9, 100_000), ("max_unpaid", 9, None)]
)
def test_a_put_lifts_a_setting_only_if_it_says_so(new_sale, field, strict, lifted):
    sale = new_sale(**{field: strict})

    assert sale.put(definition()).blames(f"`{field}` is left out")
    assert sale.put(definition(**{field: lifted})).expect(200)[field] == lifted


def test_a_patch_of_shards_takes_only_a_default_line_away(new_sale):
    plain, chosen = new_sale(), new_sale(max_waiting=9)

    assert chosen.patch({"shards": 2}).blames("max_waiting")
    assert plain.put(plain.get().json | {"shards": 2}).blames("max_waiting")
    assert plain.patch({"shards": 2}).expect(200)["max_waiting"] == 0


# What the shop is told.


def test_each_step_of_an_entry_is_announced(stack, new_sale):
    sale = new_sale(stock=0)
    served, left, unserved = map(sale.join, buyers(3))
    sale.buyer_cancels(left).expect(202)
    sale.wait_for(left, "cancelled")
    restock(sale, 1)
    sale.wait_for(served, "pending_payment")
    sale.patch({"ends_at": format_time(time.time())}).expect(200)

    for order, status in ((served, "pending_payment"), (left, "cancelled"), (unserved, "unserved")):
        last = as_shop_sees(sale.wait_for(order, status))
        expected = [("order.waiting", as_shop_sees(order)), (f"order.{status}", last)]
        wait_for_the_outbox(stack)
        assert [(event["type"], event["data"]) for event in events(stack, order["id"])] == expected
    requests = [json.loads(message["payload"]) for message in messages(stack, "seckill_requests", left["id"])]
    assert [(request["wait"], "tier" in request) for request in requests] == [(True, False)] * 2


def test_the_webhook_of_a_turn_goes_before_those_of_the_crowd(stack, launch, new_sale):
    with Receiver() as receiver:
        launch(WORKER, **receiver.settings).stop()  # From now on webhooks are queued, and nobody sends them.
        sale = new_sale(stock=0)
        first = sale.join("first")
        in_parallel(sale.join, buyers(50), threads=8)
        restock(sale, 1)
        served = sale.wait_for(first, "pending_payment")

        launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_CONCURRENCY=1)

        eventually(lambda: len(receiver.taken(first["id"])) == 2)
        assert [event["data"] for event in receiver.taken(first["id"])] == list(
            map(as_shop_sees, [first, served])
        )
        assert receiver.types_in(sale)[0] == "order.pending_payment"


def test_csv_has_an_orders_place_in_the_line(new_sale):
    sale = new_sale(stock=1)
    sale.order("ann")
    sale.join("bob")

    rows = sale.csv_rows()

    columns = ["ticket", "tier", "place", "abandoned"]
    assert list(rows[0])[15:19] == columns
    assert {row["status"]: [row[column] for column in columns] for row in rows} == {
        "pending_payment": ["", "", "", "false"],
        "waiting": ["", "", "1", "false"],
    }


def test_the_audit_finds_an_order_that_was_overtaken(stack, new_sale):
    sale = new_sale(stock=0)
    served, waiting = sale.join("ann"), sale.join("bob")
    restock(sale, 1)
    sale.wait_for(served, "pending_payment")

    sql(stack, f"UPDATE orders SET place = 3 WHERE id = '{served['id']}'")
    try:
        problems = sale.report()["problems"]
    finally:
        sql(stack, f"UPDATE orders SET place = 1 WHERE id = '{served['id']}'")

    (overtaken,) = (problem for problem in problems if problem["code"] == "overtaken")
    assert overtaken["order"] == waiting["id"] or overtaken["sku"] == "shoe"
