"""The console in a browser: signing in, and a sale from its opening to its archiving."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.browser import page_in
from support.console import (
    PHONE,
    answer,
    assert_all_is_in_view,
    field,
    fill,
    follow,
    go,
    lose_next_answer,
    press,
    rows,
    sign_in,
    tile,
    turn_to,
    visit,
)
from support.http import Endpoint
from support.sale import SOLD_OUT, buyers, item
from support.timing import eventually
from support.tools import sql


def state(page):
    return page.locator(".heading .badge")


@pytest.fixture
def prefixed_url(stack):
    """A proxy that has the merchant port under /shop/seckill, and nothing elsewhere."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix("/shop/seckill")
            reply = Endpoint(stack.merchant.url).get(
                path if path != self.path else "/-", headers=self.headers
            )
            self.send_response_only(reply.status)
            for header in reply.headers.items():
                self.send_header(*header)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply.body)

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}/shop/seckill/"
        server.shutdown()


def test_its_files_need_no_token_and_carry_a_strict_policy(stack):
    stranger = Endpoint(stack.merchant.url)

    for path in ("/console/", "/console/main.js", "/console/base.css", "/console/icon.svg"):
        reply = stranger.get(path)
        policy = dict(part.split(" ", 1) for part in reply.headers["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
        assert (reply.status, reply.headers["X-Content-Type-Options"]) == (200, "nosniff")
    assert [stranger.get(path).headers["Location"] for path in ("/", "/console")] == ["console/"] * 2
    assert stranger.get("/console/nothing.js").outcome == (404, "not_found")
    assert stranger.post("/console/").outcome == (405, "method_not_allowed")


def test_signing_in_and_out_behind_a_prefix(stack, page, prefixed_url):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(prefixed_url)

    sign_in(page, "密码")
    expect(page.get_by_role("alert")).to_have_text("That key is not accepted.")
    sign_in(page, f" {stack.admin_token} ")
    expect(page.get_by_role("link", name="New sale")).to_be_visible()
    page.goto(f"{prefixed_url}console/#/sales/nothing")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("There is no such sale.")
    expect(page.get_by_role("button", name="Pause")).to_have_count(0)
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    press(page, "Sign out")

    expect(page.get_by_label("Your key")).to_be_focused()
    assert all(url.startswith(prefixed_url) and stack.admin_token not in url for url in urls)


def test_a_rate_is_per_second_and_survives_a_reset(stack, page):
    rates = """async (readings) => {
        const { remember } = await import("./history.js");
        const read = ([second, sold_out]) =>
            remember("s", { now: new Date(second * 1000).toISOString(), items: [], quotas: [],
                            outcomes: { sold_out } });
        return readings.map((reading) => read(reading).at(-1).rates.sold_out ?? null);
    }"""
    page.goto(f"{stack.merchant.url}/console/")

    assert page.evaluate(rates, [[0, 900], [2, 1000], [6, 1400], [8, 10], [10, 50]]) == [None, 50, 100, 0, 20]


def test_errors_are_in_a_shops_words(stack, page, new_sale):
    sale = new_sale(per_buyer_limit=2)
    unpaid, paid = sale.order(f"ann-{sale.id}"), sale.order("bob")
    sale.pay(paid).expect(200)
    refusals = {
        "The sale has unpaid orders. Cancel them, or let them expire.": sale.archive(),
        "The order has been paid for. Refund it instead.": sale.shop_cancels(paid),
        "The stock of shoe cannot be below the 2 that are held or paid.": sale.patch(
            {"items": [item(stock=1)]}
        ),
        "Item 1: Image URL must not have tabs or other hidden characters.": sale.patch(
            {"items": [item(image_url="/a\t")]}
        ),
        "Payment ID must be at most 255 plain letters long.": sale.pay(unpaid, "x" * 256),
        "Deadline must be in the next 30 days.": sale.patch_order(unpaid, {"pay_by": "2999-01-01T00:00:00Z"}),
        "The deadline cannot move, as the order is now paid.": sale.patch_order(
            paid, {"pay_by": "2999-01-01T00:00:00Z"}
        ),
        "The discounts come to more than the order costs.": sale.patch_order(
            unpaid, {"adjustments": [{"name": "coupon", "amount": -501}]}
        ),
        "That is more than is left of the payment. Check its refunds.": sale.refund(
            paid, refund_id="r", amount=501
        ),
        "Only 1 of shoe can be restocked.": sale.refund(
            paid, refund_id="r", amount=1, lines=[{"sku": "shoe", "quantity": 2}]
        ),
        "The buyer has an order that is unpaid or in line. Cancel it first.": stack.merchant.post(
            "/admin/v1/buyers/erase", {"buyer": unpaid["buyer"]}
        ),
    }
    explain = """async (answers) => {
        const [{ explain }, { Problem }] = await Promise.all([import("./explain.js"), import("./http.js")]);
        return answers.map((answer) => explain(new Problem(answer.code, answer.detail, answer)));
    }"""
    page.goto(f"{stack.merchant.url}/console/")

    assert page.evaluate(explain, [reply.json for reply in refusals.values()]) == list(refusals)


def test_watching_and_restocking_on_a_phone(stack, browser, new_sale):
    sale = new_sale(stock=4)
    with page_in(browser, viewport=PHONE, color_scheme="dark") as page:
        visit(page, stack, f"sales/{sale.id}")
        expect(tile(page, "Available")).to_have_text("4")
        kept, refunded = sale.order("ann"), sale.order("bob")
        for order in (kept, refunded):
            sale.pay(order).expect(200)
        sale.refund(refunded, restock=False).expect(200)
        assert [sale.buy(buyer).outcome for buyer in buyers(7)] == [202] * 2 + [SOLD_OUT] * 5

        expect(rows(page, "Outcomes").locator("td:last-child")).to_have_text(["4", "5"])
        expect(page.get_by_text("25% of stock, and 1 refunded")).to_be_visible()
        for name, units in {"Available": "0", "Held": "2", "Paid": "1"}.items():
            expect(tile(page, name)).to_have_text(units)
        expect(rows(page, "Items").locator("[data-title=Paid]")).to_have_text("1")
        assert_all_is_in_view(page)

        # The second try must not add the units again.
        lose_next_answer(page, "PATCH")
        press(page, "Restock shoe")
        fill(page, {"Units to add": "4"})
        press(page, "Add units")
        expect(page.get_by_role("dialog")).to_contain_text("may or may not be made")
        press(page, "Add units")
        expect(page.get_by_role("dialog")).to_contain_text("has changed meanwhile")
        answer(page, "Cancel")
        expect(tile(page, "Available")).to_have_text("4")
        expect(page.get_by_role("button", name="Restock shoe")).to_be_focused()

        # This one fails after its dialog has been closed.
        held = []
        page.route(
            "**/admin/**", lambda it: held.append(it) if it.request.method == "PATCH" else it.fallback()
        )
        press(page, "Restock shoe")
        fill(page, {"Units to add": "1"})
        press(page, "Add units")
        answer(page, "Cancel")
        eventually(lambda: page.title() and held)[0].abort()
        expect(page.get_by_role("alert")).to_contain_text("Restock shoe · Seckill cannot be reached")
        press(page, "Dismiss")

        page.context.set_offline(True)
        expect(page.get_by_role("alert")).to_contain_text("The figures are not live.")
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_second_press_of_pause_does_not_resume(stack, page, sale):
    press_again_once_it_has_turned = """(button) => new Promise((resolve) => {
        new MutationObserver((_, observer) => {
            observer.disconnect();
            setTimeout(() => resolve((button.click(), button.ariaBusy)));
        }).observe(button, { childList: true });
        button.click();
    })"""
    visit(page, stack, f"sales/{sale.id}/audit")
    expect(state(page)).to_have_text("Open")
    page.route(f"**{sale.admin_path}", lambda route: None)  # A poll could turn it while it is still busy.

    assert page.get_by_role("button", name="Pause").evaluate(press_again_once_it_has_turned) is None
    expect(state(page)).to_have_text("Paused")
    assert sale.buy("bob").outcome == (409, "paused")

    press(page, "Resume")
    expect(state(page)).to_have_text("Open")
    expect(page.get_by_role("button", name="Pause")).to_be_focused()
    assert sale.get().json["version"] == 3


def test_pausing_while_postgres_is_down(stack, page, new_sale):
    watched, other = new_sale(), new_sale()
    visit(page, stack, "orders/none")

    with stack.stopped("postgres"):
        go(page, f"sales/{watched.id}/orders")
        expect(page.get_by_role("alert")).to_contain_text("The order database is not answering.")
        press(page, "Pause")
        expect(page.get_by_text("The sale has stopped selling.")).to_be_visible()
        assert watched.buy("ann").outcome == (409, "paused")

        follow(page, "Sales")
        fill(page, {"Sale ID": f" {other.id} "})
        press(page, "Pause")
        expect(page.get_by_role("heading", name=other.id)).to_be_visible()
        expect(state(page)).to_have_text("Paused")
        assert other.buy("ann").outcome == (409, "paused")
        expect(page.get_by_role("alert")).to_be_visible()

    expect(tile(page, "Available")).to_have_text("10")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(state(page)).to_have_text("Paused")
    press(page, "Resume")
    expect(state(page)).to_have_text("Open")
    expect(page.get_by_text("The sale has stopped selling.")).to_have_count(0)
    other.buy_when_possible("ann")
    eventually(watched.resume)


def test_ending_and_archiving_and_who_did_it(stack, page, sale):
    order = sale.order("ann")
    sale.patch({"items": [item(stock=12, price=450), item("hat")], "payment_seconds": 1800}).expect(200)
    visit(page, stack, f"sales/{sale.id}/orders")
    press(page, "Archive")
    press(page, "Archive the sale")
    expect(page.get_by_role("alert")).to_contain_text("The sale has unpaid orders.")
    answer(page, "Cancel")

    press(page, "End sale")
    page.keyboard.press("Enter")  # The focus starts on the harmless button.
    expect(page.locator("dialog")).to_have_count(0)
    assert sale.get().json["ends_at"] is None
    press(page, "End sale")
    answer(page, "End the sale")
    expect(state(page)).to_have_text("Ended")
    assert sale.in_ledger(order)["status"] == "pending_payment"
    press(page, "Cancel unpaid orders")
    answer(page, "Cancel the orders")
    sale.wait_for(order, "cancelled")
    press(page, "Archive")
    answer(page, "Archive the sale")
    expect(state(page)).to_have_text("Archived")
    expect(page.locator(".heading").get_by_role("button")).to_have_count(0)

    follow(page.get_by_role("navigation", name="This sale"), "Activity")
    entries = rows(page, "Activity")
    titles = [
        "Archived the sale",
        "Cancelled the order",
        "Ended the sale",
        "Changed the sale",
        "Created the sale",
    ]
    expect(entries.locator("b")).to_have_text(titles)
    expect(entries.locator("[data-title=Who]")).to_have_text(["admin"] * 5)
    expect(entries.nth(3).locator("small")).to_have_text(
        [
            "Time to pay: 15 minutes → 30 minutes",
            "Price of shoe: CN¥5.00 → CN¥4.50",
            "Stock of shoe: 10 → 12",
            "Added the item hat",
        ]
    )
    follow(page.get_by_role("navigation", name="Sections"), "Activity")
    field(page, "Show").select_option("Changes to orders")
    expect(entries.first).to_contain_text(re.compile(f"Awaiting payment → Cancelled.*{order['id']}"))

    go(page, "sales?show=archived")
    listed = rows(page, "Sales").filter(has_text=sale.id)
    turn_to(page, "Sales", listed)
    with page.expect_request(re.compile("archived=false")):
        field(page, "Show").select_option("Not archived")
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(listed).to_have_count(0)


def test_ending_before_the_start_and_with_the_unpaid_orders(stack, page, new_sale):
    early, running = new_sale(starts_at="9000-01-01T00:00:00Z"), new_sale()
    order = running.order("ann")
    page.clock.set_system_time("2020-01-01T00:00:00Z")  # The shop's computer is behind.
    visit(page, stack, f"sales/{early.id}/audit")
    press(page, "End sale")
    answer(page, "End the sale")
    expect(page.locator(".about")).to_have_text(re.compile("^Ended.*, before its start$"))

    go(page, f"sales/{running.id}/audit")
    press(page, "End sale")
    field(page, "Also cancel all unpaid orders").check()
    answer(page, "End the sale")
    assert running.in_ledger(order)["status"] == "cancelled"


def test_running_the_audit(stack, page, sale):
    sale.order("ann")
    visit(page, stack, f"sales/{sale.id}/audit")
    press(page, "Run audit")
    expect(page.get_by_role("alert")).to_contain_text("Every unit is accounted for.")
    sql(stack, f"UPDATE buyers SET units = 0 WHERE sale = '{sale.id}'")
    press(page, "Run audit")
    expect(rows(page, "Problems")).to_contain_text("The recorded counts are wrong")
    sql(stack, f"UPDATE buyers SET units = 1 WHERE sale = '{sale.id}'")
