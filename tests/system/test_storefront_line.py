"""Waiting lists and draws in the example shop: its page, its JavaScript client, and its list of entries."""

import re
import subprocess
import sys
import time
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from support.browser import page_in, reset_page
from support.line import draw_terms, entered_draw, sha256
from support.programs import ROOT
from support.sale import buyers
from support.storefront import button, come_back_to, is_purchase, lose_answers, open_sale
from support.timing import eventually, format_time

HOUR = 3600
NEAR_PLACES = 10  # As in seckill.js.

# A headless browser has no notifications. This one grants them when asked, and lists them.
NOTIFICATIONS = """
    window.notes = [];
    window.Notification = class {
        static permission = "default";
        static requestPermission = async () => (Notification.permission = "granted");
        constructor(title) { notes.push(title) }
    };
"""


@pytest.fixture(scope="module")
def shared_page(shared_page):
    shared_page.add_init_script(NOTIFICATIONS)
    return shared_page


@pytest.fixture
def page(shared_page):
    yield shared_page
    assert reset_page(shared_page) == 320, "the page does not fit a phone"


@pytest.fixture
def visit(page, shop):
    """Opens a sale as alice. Returns a list that fills with the queries of her requests for one order."""

    def note(request):
        if request.method == "GET" and "/orders/" in request.url:
            asked.append(request.url.partition("?")[2])

    def go(sale):
        open_sale(page, shop, sale, "alice")
        return asked

    asked = []
    page.route("**/nothing", lambda route: route.abort())  # Any route turns the browser's cache off.
    page.on("request", note)
    yield go
    page.remove_listener("request", note)


def order_of_alice(sale):
    (order,) = sale.orders_of("alice")
    sale.expect_order(order)
    return order


def status(page):
    return page.locator(".order .status")


# A waiting list.


def test_a_buyer_waits_sees_the_line_move_and_is_told_in_the_background(page, visit, new_sale):
    sale = new_sale(stock=1)
    holder, first = sale.order("holder"), sale.join("first")
    visit(sale)
    button(page, "Join the waiting list").click()
    expect(status(page)).to_have_text("You are in line")
    order_of_alice(sale)
    come_back_to(page, ".figures b, .buy", ["2", "–", "2", "In line"])

    sale.shop_cancels(holder).expect(200)
    come_back_to(page, ".figures b, .line", ["2", "1", "1", "1 waiting · now serving 1"])

    button(page, "Notify me").click()
    expect(button(page, "Notify me")).to_be_hidden()
    page.evaluate("void Object.defineProperty(document, 'hidden', {value: true})")
    sale.shop_cancels(first).expect(200)
    expect(page).to_have_title(re.compile("^Your turn!"))
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", "turn.svg")
    assert page.evaluate("notes") == ["It’s your turn"]

    expect(status(page)).to_have_text("It’s your turn")
    button(page, "Pay now").click()
    expect(status(page)).to_have_text("It’s yours")
    expect(page).to_have_title(f"{sale.id} · Example Shop")


def test_a_buyer_who_is_too_slow_is_offered_the_line_at_once(page, visit, new_sale):
    sale = new_sale(stock=1)
    visit(sale)
    expect(button(page, "Buy now")).to_be_enabled()
    page.route("**/v1/sales/*", lambda route: None)
    sale.order("bob")

    button(page, "Buy now").click()
    expect(button(page, "Join the waiting list")).to_be_enabled()
    page.unroute("**/v1/sales/*")  # A waiting page whose sale is stale reads it before it asks for its place.
    button(page, "Join the waiting list").click()
    expect(page.locator(".place")).to_have_text("1")
    order_of_alice(sale)


def test_a_reload_finishes_joining_and_makes_one_order(page, visit, new_sale):
    sale = new_sale(stock=1, per_buyer_limit=None)
    sale.order("bob")
    lost = lose_answers(page, times=1)
    visit(sale)
    page.evaluate("void (Math.random = () => 60)")  # So that the reload comes before the retry.
    button(page, "Join the waiting list").click()
    expect(page.locator(".message")).to_contain_text("Still trying")

    with page.expect_request(is_purchase) as again:
        page.reload()
    expect(button(page, "Wait for one more")).to_be_enabled()
    assert again.value.post_data_json["wait"] is True
    assert order_of_alice(sale)["id"] == lost[0]["id"]


def far_back_in_line(new_sale, **fields):
    """A sale of one unit, its holder's order, and the line, in which alice is last and not near the front."""
    sale = new_sale(stock=1, **fields)
    return sale, sale.order("holder"), [sale.join(buyer) for buyer in [*buyers(NEAR_PLACES + 2), "alice"]]


def test_a_buyer_leaves_after_a_second_thought(page, visit, new_sale):
    sale, _, _ = far_back_in_line(new_sale)
    visit(sale)
    button(page, "Leave the line").click()
    button(page, "Stay").click()
    button(page, "Leave the line").click()
    assert order_of_alice(sale)["status"] == "waiting"

    button(page, "Leave").click()
    expect(status(page)).to_have_text("No longer in line")
    expect(button(page, "Join the waiting list")).to_be_enabled()


def test_a_waiting_page_asks_for_its_order_only_when_its_turn_is_near(page, visit, new_sale):
    sale, holder, line = far_back_in_line(new_sale)
    asked = visit(sale)
    for serving, leaver in enumerate([holder, *line[:1]], 1):
        sale.shop_cancels(leaver).expect(200)
        come_back_to(page, ".serving", [str(serving)])
    sale.join("bob")
    come_back_to(page, ".figures b", ["13", "2", "12"])
    assert asked == []

    sale.shop_cancels(line[1]).expect(200)
    come_back_to(page, ".serving", ["3"])
    for leaver in line[2:-1]:
        sale.shop_cancels(leaver).expect(200)
    expect(status(page)).to_have_text("It’s your turn")
    assert [query for query in asked if query.endswith("version=1")] == ["wait=25&after_version=1"]


def test_a_large_order_that_was_passed_hears_of_its_turn(page, visit, new_sale):
    sale = new_sale(stock=2, per_buyer_limit=2, payment_seconds=HOUR)
    holders = [sale.order(buyer) for buyer in ("one", "two")]
    sale.join("alice", quantity=2)
    *leavers, last = [sale.join(buyer) for buyer in buyers(NEAR_PLACES + 1)]
    for leaver in leavers:
        sale.shop_cancels(leaver).expect(200)
    sale.shop_cancels(holders[0]).expect(200)
    sale.wait_for_line(waiting=1, serving=last["place"])

    asked = visit(sale)
    expect(page.locator(".order .advice")).to_contain_text("Smaller orders go ahead until 2 are free")
    eventually(lambda: page.title() and asked)
    for holder in (holders[1], last):
        sale.shop_cancels(holder).expect(200)
    expect(status(page)).to_have_text("It’s your turn")
    assert sale.public()["items"][0]["serving"] == last["place"]


def test_the_end_of_the_sale_leaves_a_waiting_buyer_unserved(page, visit, new_sale):
    sale, _, _ = far_back_in_line(new_sale)
    visit(sale)
    sale.pause()
    come_back_to(page, ".order .advice", ["The sale is paused, and so is the line. You keep your place."])
    sale.resume()
    sale.patch({"ends_at": format_time(time.time() - 1)}).expect(200)
    come_back_to(page, ".order .status", ["Your turn did not come"])
    expect(page.locator(".order").get_by_role("button")).to_have_count(0)


def test_a_full_line_is_explained(page, visit, new_sale):
    sale = new_sale(stock=1, max_waiting=1)
    sale.order("holder")
    visit(sale)

    def overtake(route):
        if is_purchase(route.request):
            sale.join("bob")
        route.continue_()

    page.route("**/orders", overtake)
    button(page, "Join the waiting list").click()
    expect(page.locator(".message")).to_contain_text("The line is full.")
    come_back_to(page, ".buy[aria-disabled=true]", ["The line is full"])


def test_a_buyer_is_warned_of_the_last_hold_that_they_may_abandon(page, visit, new_sale):
    sale = new_sale(max_abandoned=1)
    visit(sale)
    button(page, "Buy now").click()
    expect(page.locator(".order .advice")).to_contain_text("If you let it go, you cannot order again")
    button(page, "Cancel").click()
    expect(status(page)).to_have_text("Cancelled")
    order_of_alice(sale)
    button(page, "Buy now").click()
    expect(page.locator(".message")).to_contain_text("You have let too many reservations go unpaid")


def test_a_buyer_who_is_not_eligible_is_told(page, visit, new_sale):
    visit(new_sale(eligible={"claim": "vip", "any_of": [True]}))
    button(page, "Buy now").click()
    expect(page.locator(".message")).to_contain_text("only for certain customers")


# A draw.


def test_a_buyer_enters_a_draw_and_leaves_it(page, visit, new_sale):
    sale = new_sale(**draw_terms(1.5 * HOUR))
    asked = visit(sale)
    expect(page.locator("#countdown")).to_have_text(re.compile(r"Entries close in.*01hours", re.S))
    button(page, "Enter the draw").click()
    expect(status(page)).to_have_text("You are in the draw")
    expect(page.locator(".ticket code")).to_have_text(order_of_alice(sale)["ticket"])
    sale.enter("bob")
    come_back_to(page, ".stock, .line, .buy", ["10 to be drawn", "2 entries so far", "Entered"])
    expect(page.locator("[data-value=commitment] dd")).to_have_text(sale.public()["draw"]["commitment"])
    expect(button(page, "Check the draw")).to_be_hidden()
    assert asked == []

    button(page, "Leave the draw").click()
    expect(status(page)).to_have_text("No longer in line")
    expect(button(page, "Enter the draw")).to_be_enabled()


def test_a_draw_is_published_followed_and_checked(page, visit, shop, new_sale):
    def enter(sale):
        entries = [sale.enter(buyer) for buyer in ("alice", "bob", "carol")]
        return entries[0], eventually(lambda: (public := sale.public())["items"][0]["waiting"] and public)

    sale, (entry, before_close) = entered_draw(new_sale, enter, beacon="a die", stock=3)
    list_path, verdict = f"/draws/{sale.id}/entries", page.locator("#verdict")
    page.route("**/v1/sales/*", lambda route: route.fulfill(json=before_close), times=1)
    asked = visit(sale)
    come_back_to(page, "#state, [data-value=entries] dd", ["Entries closed", "3"])
    expect(page.locator(".order .advice")).to_contain_text("when the beacon’s random value is in")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the list").click()
    assert download.value.path().read_bytes() == sale.draw_entries().body
    assert asked == []

    sale.send_beacon("six").expect(200)
    come_back_to(page, ".order .status", ["It’s your turn"])
    place = sale.in_ledger(entry)["place"]
    button(page, "Check the draw").click()
    expect(verdict).to_have_text(
        re.compile(rf"checks out.*3 entries.*saw before.*place {place}\..*its source")
    )
    command = [
        sys.executable,
        ROOT / "deploy/verify-draw",
        shop.gateway.url + sale.path,
        shop.url + list_path,
    ]
    printed = subprocess.check_output([*command, entry["ticket"]], text=True)
    assert printed == f"{place} 1 {entry['ticket']} 1 shoe\n"

    for answer, words in [
        ({"status": 503}, "could not get through"),
        (
            {"body": sale.draw_entries().body.replace(b"shoe", b"boot")},
            "does not check out: the list does not",
        ),
    ]:
        page.route("**/entries", lambda route, _, answer=answer: route.fulfill(**answer), times=1)
        button(page, "Check the draw").click()
        expect(verdict).to_contain_text(words)

    # The shop draws again, with a new secret and its commitment.
    again = sale.public()
    again["draw"] |= {"secret": "0" * 64, "commitment": sha256(b"0" * 64)}
    page.route("**/v1/sales/*", lambda route: route.fulfill(json=again))
    page.reload()
    button(page, "Check the draw").click()
    expect(verdict).to_contain_text("the commitment is not the one that this browser saw earlier")


# The client alone, in a line of a million, with a false clock and a false gateway.

CROWD = """async ({pages, place, hidden, watches}) => {
    const {SaleClient} = await import("/seckill.js");
    Object.defineProperty(document, "hidden", {value: hidden});
    const item = {sku: "shoe", waiting: 1e6, serving: 0};
    const draw = {state: place ? "drawn" : "closed", entries: 1e6, closes_at: new Date().toISOString()};
    const order = {id: "mine", sku: "shoe", status: "waiting", version: 1, ticket: "t", place};
    const sale = {state: "open", payment_seconds: 900, draw, items: [item]};
    Object.assign(window, {sale, item, order, reads: [], asks: []});
    window.fetch = async (url) => {
        const isOrder = url.includes("/orders/");
        (isOrder ? asks : reads).push(performance.now() / 1000);
        const answer = structuredClone(isOrder ? order : {...sale, now: new Date().toISOString()});
        return {ok: true, json: async () => answer};
    };
    const drain = async (changes) => { for await (const _ of changes); };
    for (let page = 0; page < pages; page++) {
        const client = new SaleClient({gateway: "", sale: "winter", buyer: {id: `${page}`, token: "t"}});
        if (watches) drain(client.watch());
        drain(client.follow({...order}));
    }
}"""


@pytest.fixture
def crowd(browser, shop):
    """Starts pages that each follow a waiting order. Returns a function that makes a change and lets time
    pass, and returns when the sale was read and when an order was asked for, in seconds since the change."""

    def start(pages=1, place=None, hidden=False, watches=False):
        page.evaluate(CROWD, {"pages": pages, "place": place, "hidden": hidden, "watches": watches})
        return after

    def after(seconds, change="null"):
        since = page.evaluate(f"{change}, reads.length = asks.length = 0, performance.now() / 1000")
        page.clock.run_for(seconds * 1000)
        return [[at - since for at in times] for times in page.evaluate("[reads, asks]")]

    with page_in(browser) as page:
        page.clock.install(time=0)
        page.goto(f"{shop.url}/api/settings")
        page.clock.pause_at(HOUR)
        yield start


@pytest.mark.parametrize(
    "change",
    [
        "sale.draw.state = 'drawn', Object.assign(order, {place: 500_000, version: 2})",
        "sale.state = 'ended', Object.assign(order, {status: 'unserved', version: 2})",
    ],
    ids=["drawn", "ended"],
)
def test_a_million_pages_ask_once_each_and_not_together(crowd, change):
    after = crowd(pages=30)
    assert after(20)[1] == []
    _, asks = after(120, change)
    assert len(asks) == 30
    assert max(asks) - min(asks) > 50


def test_a_waiting_order_shares_the_pages_reads_of_the_sale(crowd):
    after = crowd(place=500_000, watches=True)
    reads, asks = after(120, "item.serving = 499_000")
    assert asks == []
    assert min(later - earlier for earlier, later in pairwise(reads)) > 1.9


def test_a_passed_order_asks_ever_less_often_but_never_stops(crowd):
    after = crowd(place=100)
    _, asks = after(300, "item.serving = 200")
    assert asks[0] < 8
    assert len(asks) <= 20
    assert after(41)[1]


def test_a_background_tab_looks_often_enough_for_a_short_time_to_pay(crowd):
    after = crowd(place=100, hidden=True, watches=True)
    assert len(after(120)[0]) <= 6
    after(40, "sale.payment_seconds = 60")
    assert after(7, "item.serving = 200")[1]
