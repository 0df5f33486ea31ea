"""Promise 8: speed buys nothing in a draw, which happens once and which anyone can recompute.

A draw takes about 4 s to close, so each test of a close follows one draw for as long as it can.
"""

import json
import re
import time

import pytest

from support.line import check_draw, entered_draw, list_of, sha256
from support.programs import WORKER
from support.receiver import Receiver
from support.sale import (
    INVALID_STATE,
    LIMIT_REACHED,
    LINE_FULL,
    SOLD_OUT,
    as_shop_sees,
    buyers,
    definition,
    item,
)
from support.stack import PROGRAMS
from support.timing import LEASE_SECONDS, eventually, format_time, parse_time, sleep_until
from support.tools import events, messages, sql, wait_for_the_outbox

SALE_IN_USE = (409, "sale_in_use")
BEACON = "drand quicknet, round 12345678"
CLOSES_AT = "9000-01-01T00:00:00Z"
UNKNOWN_YET = dict.fromkeys(["entries", "entries_hash", "secret", "beacon_value"])


def distant(**draw):
    return {"entry": "draw", "draw": {"closes_at": CLOSES_AT, **draw}}


def written(sale, entry):
    return sale.poll(entry, wait=30, after_version=0).expect(200)


# While it is open.


def test_an_open_draw_shows_its_commitment_and_nothing_more(new_sale):
    sale, other = new_sale(**distant()), new_sale(**distant())

    stored, shown = sale.get().expect(200), sale.public()

    commitment = stored["draw"]["commitment"]
    assert re.fullmatch("[0-9a-f]{64}", commitment)
    assert commitment != other.public()["draw"]["commitment"]
    expected = {"closes_at": CLOSES_AT, "beacon": None, "state": "open", "commitment": commitment}
    assert stored["draw"] == shown["draw"] == expected | UNKNOWN_YET
    assert (shown["entry"], shown["max_waiting"]) == ("draw", 5_000_000)
    assert sale.draw_entries().outcome == INVALID_STATE
    forged = stored["draw"] | {"state": "drawn", "commitment": "0" * 64, "secret": "0" * 64, "entries": 1}
    assert sale.put(stored | {"draw": forged}).expect(200) == stored
    assert sale.patch({"name": "Renamed"}).expect(200)["draw"] == stored["draw"]


def test_until_the_close_every_purchase_is_an_entry(new_sale):
    sale = new_sale(**distant(), stock=5, max_waiting=3)

    replies = [sale.buy("ann"), sale.buy("bob", wait=False), sale.buy("cat", wait=True)]

    for entry in (reply.expect(202) for reply in replies):
        assert entry == entry | {"status": "waiting", "version": 0, "place": None, "tier": 1}
        in_ledger = written(sale, entry)
        assert in_ledger == entry | {"version": 1, "updated_at": in_ledger["updated_at"]}
    sale.wait_for_line(waiting=3, serving=0, remaining=5, in_stock=True)
    assert sale.buy("ann", key="again").outcome == LIMIT_REACHED
    assert sale.buy("dan").outcome == LINE_FULL


def test_a_buyer_has_one_ticket_however_often_they_enter(new_sale):
    terms = distant() | {"per_buyer_limit": None, "items": [item("shoe"), item("hat")]}
    sale, other = new_sale(**terms), new_sale(**terms)
    first = sale.enter("ann", key="first", sku="shoe")
    sale.buyer_cancels(first).expect(202)
    left = sale.wait_for(first, "cancelled")

    again = [sale.enter("ann", key=str(key), sku=sku) for key, sku in enumerate(["shoe", "shoe", "hat"])]

    assert (left["ticket"], left["tier"], left["place"], left["abandoned"]) == (None, None, None, False)
    assert re.fullmatch("[0-9a-f]{32}", first["ticket"])
    assert {written(sale, entry)["ticket"] for entry in again} == {first["ticket"]}
    strangers = [sale.enter("bob", sku="shoe"), other.enter("ann", sku="shoe")]
    assert first["ticket"] not in {entry["ticket"] for entry in strangers}


def test_only_a_sale_with_vip_has_a_first_tier(stack, new_sale):
    tiered, flat = new_sale(**distant(), vip={}), new_sale(**distant())

    entries = [tiered.enter("vip"), tiered.enter("ann"), flat.enter("vip")]

    assert [entry["tier"] for entry in entries] == [0, 1, 1]
    (message,) = messages(stack, "seckill_requests_vip", entries[0]["id"])
    request = json.loads(message["payload"])
    assert (request["wait"], request["tier"]) == (True, 0)


def test_entries_begin_at_the_start_and_stop_in_a_pause(new_sale):
    sale = new_sale(**distant(), starts_at="8000-01-01T00:00:00Z")
    assert sale.buy("ann").outcome == (409, "not_started")

    sale.patch({"starts_at": None}).expect(200)
    sale.enter("ann")
    sale.pause()

    assert sale.buy("bob").outcome == (409, "paused")


# The close and the draw.


def test_a_draw_without_a_beacon_ranks_every_item_and_serves_in_that_order(stack, new_sale):
    def enter(sale):
        entries = [sale.enter(buyer, sku="shoe") for buyer in buyers(12) + buyers(3, "vip")]
        entries += [sale.enter(buyer, sku="hat", quantity=2) for buyer in buyers(3)]
        entries += [sale.enter("keen", key=str(key), sku="hat") for key in range(3)]
        entries += [sale.enter("keen", key=str(size), sku="hat", quantity=size) for size in (9, 10)]
        return entries + [sale.enter("alone", sku="sock")]

    items = [item("shoe", 5), item("hat", 0), item("sock", 3)]
    sale, entries = entered_draw(new_sale, enter, items=items, per_buyer_limit=None, vip={})

    ranking = check_draw(sale, entries)

    draw, listing = sale.public()["draw"], sale.draw_entries()
    assert listing.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert re.fullmatch(rb"([01] [0-9a-f]{32} (1|2|9|10) (shoe|hat|sock)\n){24}", listing.body)
    assert re.fullmatch("[0-9a-f]{64}", draw["secret"])
    assert (draw["beacon_value"], sale.get().expect(200)["draw"]) == (None, draw)
    assert sale.send_beacon("1").outcome == INVALID_STATE

    shoes = [order for order in ranking if order["sku"] == "shoe"]
    assert {order["buyer"] for order in shoes[:3]} == set(buyers(3, "vip"))
    sale.wait_for_line("shoe", waiting=10, serving=5, remaining=0)
    winners = {order["id"] for order in sale.ledger(status="pending_payment") if order["sku"] == "shoe"}
    assert winners == {order["id"] for order in shoes[:5]}

    # From now on it is a waiting list, which `wait` joins by default.
    assert sale.buy("late", sku="shoe", wait=False).outcome == SOLD_OUT
    late = sale.placed(sale.buy("vip-late", sku="shoe").expect(202))
    assert (late["place"], late["ticket"], late["tier"]) == (16, None, None)
    sale.wait_for_line("sock", waiting=0, serving=1, remaining=2)
    ordinary = sale.written(sale.buy_when_possible("late", sku="sock", wait=False))
    assert (ordinary["status"], ordinary["place"], ordinary["ticket"]) == ("pending_payment", None, None)
    sale.shop_cancels(shoes[5]).expect(200)
    sale.buyer_cancels(shoes[0]).expect(202)
    sale.wait_for(shoes[6], "pending_payment")
    assert sale.draw_entries().body == listing.body

    wait_for_the_outbox(stack)
    story = [(event["type"], event["data"]["place"]) for event in events(stack, shoes[6]["id"])]
    assert story == [("order.waiting", None), ("order.ranked", 7), ("order.pending_payment", 7)]
    states = [(event["type"], event["data"]["draw"]["state"]) for event in events(stack, sale.id)]
    assert states == [("sale.updated", state) for state in ("open", "closed", "drawn")]


def test_a_draw_with_a_beacon_fixes_its_list_and_then_waits_for_the_value(new_sale):
    def enter(sale):
        quitter, *entries = map(sale.enter, buyers(8))
        sale.buyer_cancels(quitter).expect(202)
        assert sale.send_beacon("too early").outcome == INVALID_STATE
        return entries

    sale, entries = entered_draw(new_sale, enter, BEACON, stock=3)
    opened = sale.public()["draw"]
    closes_at = parse_time(opened["closes_at"])
    sleep_until(closes_at + 0.01)
    latecomers = [sale.buy("just too late").expect(202)]
    sleep_until(closes_at + LEASE_SECONDS)  # A cancel is timed by a lease, whose clock may lag.
    sale.buyer_cancels(entries[1]).expect(202)  # Too late to leave the list, although it is not fixed yet.

    closed = sale.wait_for_draw("closed")

    listing = list_of(entries)
    assert closed == opened | {"state": "closed", "entries": 7, "entries_hash": sha256(listing)}
    assert sale.draw_entries().body == listing
    latecomers.append(sale.buy("much too late").expect(202))
    assert [(order["status"], order["ticket"]) for order in latecomers] == [("waiting", None)] * 2
    assert sale.buy("script", wait=False).outcome == SOLD_OUT
    sale.wait_for_line(waiting=8, serving=0, remaining=0, in_stock=False, may_return=True)
    gone = [sale.shop_cancels(entries[0]).expect(200), as_shop_sees(sale.wait_for(entries[1], "cancelled"))]
    assert list_of(gone) == list_of(entries[:2])
    for value in ("", " 1", "1 ", "1\n2", "x" * 1025, 1, None):
        assert sale.send_beacon(value).blames("beacon_value")
    assert sale.get().expect(200)["draw"] == closed
    assert {order["place"] for order in sale.ledger()} == {None}

    drawn = sale.send_beacon("乱数 8f3a").expect(200)

    secret = drawn["draw"]["secret"]
    assert drawn["draw"] == closed | {"state": "drawn", "secret": secret, "beacon_value": "乱数 8f3a"}
    staying = [order for order in check_draw(sale, entries) if order["status"] != "cancelled"]
    assert list(map(sale.in_ledger, gone)) == gone, "their places are gaps"
    assert [sale.placed(order)["place"] for order in latecomers] == [8, 9]
    sale.wait_for_line(waiting=4, serving=staying[2]["place"])
    assert sale.send_beacon("乱数 8f3a").expect(200)["version"] == drawn["version"] == 3
    assert sale.send_beacon("another").outcome == INVALID_STATE
    assert [entry["action"] for entry in sale.activity(about="sale")] == ["sale.draw", "sale.create"]
    assert sale.patch({"draw": {"beacon": "another"}}).outcome == SALE_IN_USE
    assert sale.put(sale.get().json | {"name": "Renamed"}).expect(200)["draw"] == drawn["draw"]

    sale.patch({"ends_at": format_time(time.time())}).expect(200)
    for order in staying[:3]:
        sale.pay(order).expect(200)
    sale.archive().expect(200)
    assert sale.draw_entries().body == listing
    assert sale.send_beacon("乱数 8f3a").outcome == (410, "archived")


def test_the_secret_is_shown_nowhere_before_the_draw(stack, launch, new_sale):
    with Receiver() as receiver:
        worker = launch(WORKER, **receiver.settings, SECKILL_LOG_LEVEL="debug")
        sale, entry = entered_draw(new_sale, lambda sale: sale.enter("ann"), BEACON)

        def all_that_is_shown():
            paths = [sale.admin_path + tail for tail in ("", "/live", "/audit", "/report", "/draw/entries")]
            paths += [f"/admin/v1/{listing}?sale={sale.id}" for listing in ("orders", "activity")]
            paths += ["/admin/v1/sales?limit=1000"]
            replies = [*map(stack.merchant.get, paths), stack.gateway.get(sale.path), sale.poll(entry)]
            replies += [sale.patch({}), sale.put(definition()), sale.send_beacon("")]
            replies += [port.get("/metrics") for port in stack.gateway_operations + stack.worker_operations]
            texts = [reply.body.decode() + str(reply.headers) for reply in replies]
            texts += [call.body.decode() for call in receiver.calls]
            return "".join([*texts, worker.log, *map(stack.log_of, PROGRAMS)])

        shown = all_that_is_shown()
        commitment = sale.wait_for_draw("closed")["commitment"]
        eventually(lambda: len(receiver.taken(sale.id)) == 2)
        shown += all_that_is_shown()

        secret = sale.send_beacon("1").expect(200)["draw"]["secret"]

        assert sha256(secret.encode()) == commitment
        assert commitment in shown
        assert secret not in shown
        eventually(lambda: len(receiver.taken(sale.id)) == 3)
        hooks = receiver.taken(sale.id)
        assert [hook["data"]["draw"]["secret"] for hook in hooks] == [None, None, secret]
        assert not any("drawsecret" in hook for hook in hooks)

    first, *_ = events(stack, sale.id)
    assert first["drawsecret"] == secret != first["salt"]


def test_an_empty_draw_is_drawn_and_one_that_has_ended_or_is_paused_serves_nobody(new_sale):
    empty, _ = entered_draw(new_sale, lambda sale: None)
    paused, entries = entered_draw(new_sale, lambda sale: list(map(sale.enter, buyers(2))), stock=1)
    paused.pause()
    ended, entry = entered_draw(new_sale, lambda sale: sale.enter("ann"), BEACON)
    closes_at = parse_time(ended.public()["draw"]["closes_at"])
    ended.patch({"ends_at": format_time(closes_at + 0.1)}).expect(200)

    check_draw(empty, [])
    assert empty.order("ann")["status"] == "pending_payment"

    winner, _ = check_draw(paused, entries)
    assert ended.wait_for(entry, "unserved")["ticket"] == entry["ticket"]
    ended.wait_for_draw("closed")
    ended.send_beacon("1").expect(200)
    assert [order["status"] for order in check_draw(ended, [entry])] == ["unserved"]

    assert paused.in_ledger(winner)["status"] == "waiting"
    paused.resume()
    paused.wait_for(winner, "pending_payment")


def test_the_audit_finds_a_draw_that_was_doctored(stack, new_sale):
    sale, entries = entered_draw(new_sale, lambda sale: list(map(sale.enter, buyers(3))), stock=0)
    first, second, _ = check_draw(sale, entries)
    wait_for_the_outbox(stack)
    rows = f"orders WHERE sale = '{sale.id}'"

    def codes_after(change, *orders):
        ids = ", ".join(f"'{order['id']}'" for order in orders)
        sql(
            stack,
            f"CREATE TABLE undo AS SELECT * FROM {rows}; UPDATE orders SET {change} WHERE id IN ({ids})",
        )
        try:
            return {problem["code"] for problem in sale.report()["problems"]}
        finally:
            sql(stack, f"DELETE FROM {rows}; INSERT INTO orders TABLE undo; DROP TABLE undo")

    assert "draw_differs" in codes_after("place = place + 10", first, second)
    assert "draw_differs" in codes_after("tier = 0", first)  # The ranking is the same, but not the list.


# Bad input.


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("draw", {"entry": "draw"}),
        ("entry", {"draw": {"closes_at": CLOSES_AT}}),
        ("draw", {"entry": "draw", "draw": "tomorrow"}),
        ("closes_at", {"entry": "draw", "draw": {}}),
        ("closes_at", distant(closes_at="9000-01-01T00:00:00")),
        ("closes_at", distant(closes_at="2020-01-01T00:00:00Z")),
        ("closes_at", distant() | {"starts_at": CLOSES_AT}),
        ("closes_at", distant() | {"ends_at": CLOSES_AT}),
        ("closes_at", distant() | {"ends_at": "8000-01-01T00:00:00Z"}),
        *(("beacon", distant(beacon=beacon)) for beacon in ("", "a\nb", "乱" * 342, 1)),
        ("colour", distant(colour="red")),
        ("max_waiting", distant() | {"max_waiting": 0}),
        ("shards", distant() | {"shards": 2}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_draw_is_named_and_creates_nothing(unborn_sale, field, fields):
    reply = unborn_sale.put(definition(**fields))

    assert reply.blames(field), reply.body
    assert unborn_sale.get().status == 404


def test_a_draw_cannot_be_changed_once_it_has_an_entry(new_sale):
    sale = new_sale(**distant(beacon=BEACON))
    written(sale, sale.enter("ann"))
    before = sale.get().expect(200)

    for change in ({"closes_at": "9001-01-01T00:00:00Z"}, {"beacon": "another"}, {"beacon": None}):
        for reply in (sale.patch({"draw": change}), sale.put(before | {"draw": before["draw"] | change})):
            assert reply.outcome == SALE_IN_USE
            assert "draw" in reply.json["detail"]
    assert sale.patch({"entry": "open", "draw": None}).outcome == SALE_IN_USE
    assert sale.patch({"vip": {}}).outcome == SALE_IN_USE, "it would change the tiers"
    assert sale.patch({"ends_at": "8000-01-01T00:00:00Z"}).blames("closes_at")
    assert sale.patch({"shards": 2}).blames("shards")

    assert sale.get().expect(200) == before


def test_a_sale_with_orders_cannot_become_a_draw(sale):
    sale.order("ann")
    before = sale.get().expect(200)

    assert sale.patch(distant()).outcome == SALE_IN_USE
    assert sale.get().expect(200) == before


def test_a_draw_without_entries_can_change_and_gets_a_new_commitment(new_sale, background):
    sale, plain, undone = new_sale(**distant()), new_sale(), new_sale(**distant())
    before = sale.public()["draw"]
    assert sale.patch({"draw": {"closes_at": "2020-01-01T00:00:00Z"}}).blames("closes_at")

    patches = [
        (sale, {"draw": {"beacon": BEACON}}),
        (plain, distant()),
        (undone, {"entry": "open", "draw": None}),
    ]
    replies = [background(each.patch, body) for each, body in patches]

    changed, made, unmade = (reply.result().expect(200) for reply in replies)
    assert (changed["draw"]["closes_at"], changed["draw"]["beacon"]) == (CLOSES_AT, BEACON)
    assert changed["draw"]["commitment"] != before["commitment"]
    assert (made["max_waiting"], unmade["max_waiting"], unmade["draw"]) == (5_000_000, 100_000, None)
    statuses = [each.buy_when_possible("ann")["status"] for each in (sale, plain, undone)]
    assert statuses == ["waiting", "waiting", "queued"]
    assert sale.public()["draw"] == changed["draw"]


def test_a_sale_without_a_draw_takes_no_beacon_and_has_no_list(sale, unborn_sale):
    assert sale.public()["draw"] is None
    assert sale.send_beacon("1").outcome == sale.draw_entries().outcome == INVALID_STATE
    assert (
        unborn_sale.send_beacon("1").outcome == unborn_sale.draw_entries().outcome == (404, "sale_not_found")
    )
