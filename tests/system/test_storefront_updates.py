"""An open page stays true: in every tab, through outages, and at little cost to the gateways."""

import time

import pytest
from playwright.sync_api import expect

from support.browser import page_in, reset_page
from support.line import draw_terms
from support.locks import locked
from support.sale import cart, definition, item
from support.storefront import button, come_back_to, is_purchase, only_order, open_sale, purchases_of
from support.timing import eventually, format_time

HOUR = 3600
LONGEST_PAUSE_MS = 8_000  # Between a visible page's looks at its orders.


@pytest.fixture(scope="module")
def tabs(shared_page):
    """Two tabs of one browser, whose clock a test can move on."""
    shared_page.clock.install()
    other, faults = shared_page.context.new_page(), []
    other.on("pageerror", lambda error: faults.append(str(error)))
    yield shared_page, other
    assert not faults


@pytest.fixture
def page(tabs):
    tabs[0].route("**/nothing", lambda route: route.abort())  # Any route turns the browser's cache off.
    yield tabs[0]
    assert reset_page(tabs[0]) == 320, "the page does not fit a phone"


@pytest.fixture
def other(tabs):
    yield tabs[1]
    reset_page(tabs[1])


@pytest.fixture
def visit(page, shop):
    def go(sale, buyer="alice", tab=page):
        open_sale(tab, shop, sale, buyer)
        expect(tab.locator(".buy").first).to_be_visible()

    return go


def soon_shows(page, selector, texts):
    """With no help from the buyer."""
    page.clock.fast_forward(LONGEST_PAUSE_MS)
    expect(page.locator(selector)).to_have_text(texts)


def end(stack, sale):
    stack.merchant.post(f"{sale.admin_path}/end", {}).expect(200)


# Orders.


def test_an_order_from_another_device_is_shown_through_expiry_payment_and_refunds(page, visit, sale):
    visit(sale)
    order = sale.order("alice")
    soon_shows(page, ".status, .buy", ["Reserved for you", "Limit reached"])
    sale.expire(order)
    soon_shows(page, ".status, .buy", ["Reservation expired", "Buy now"])

    sale.pay(order).expect(200)
    sale.wait_for(order, "paid")
    soon_shows(page, ".status, .buy", ["It’s yours", "Limit reached"])
    sale.refund(order, refund_id="re_1", amount=200).expect(200)
    eventually(lambda: sale.poll(order).json["refunds"])
    soon_shows(page, ".receipt .sum", ["¥5.00", "¥5.00", "-¥2.00"])
    sale.refund(order, restock=True).expect(200)
    sale.wait_for(order, "refunded")
    soon_shows(page, ".status, .buy", ["Refunded", "Buy now"])


def test_each_payment_that_goes_back_is_explained_until_it_has(page, visit, new_sale):
    sale = new_sale(late_payment="refund")
    order = sale.order("alice")
    sale.pay(order, "short", amount=499).expect(200)
    sale.refund(order, "short").expect(200)
    sale.expire(order)
    visit(sale)
    wrong = "A payment did not match the total, and has been refunded."
    expect(page.locator(".order .advice")).to_have_text(wrong)

    sale.pay(order).expect(200)
    eventually(lambda: sale.poll(order).json["owed"])
    soon_shows(page, ".order .advice", [f"{wrong} Your payment came too late, so you get it back."])


def test_an_erased_buyers_order_stays_but_cannot_be_returned(page, visit, stack, sale):
    order = sale.order("erin")
    sale.pay(order).expect(200)
    visit(sale, "erin")
    expect(button(page, "Return an item")).to_be_visible()
    eventually(lambda: stack.merchant.post("/admin/v1/buyers/erase", {"buyer": "erin"}).expect(200))
    page.clock.fast_forward(LONGEST_PAUSE_MS)
    expect(button(page, "Return an item")).to_be_hidden()
    expect(page.locator(".status, .buy")).to_have_text(["It’s yours", "Limit reached"])


def test_an_archived_sale_keeps_its_orders_also_after_a_reload(page, visit, new_sale):
    sale = new_sale(name="Winter", items=[item(name="Runner")])
    order = sale.order("alice")
    sale.pay(order).expect(200)
    visit(sale)
    eventually(lambda: sale.archive().expect(200))
    shown = ["Winter", "This sale is over.", "It’s yours", "Runner · ¥5.00"]
    come_back_to(page, "#name, #terms, .status, .summary", shown)
    expect(page.locator(".buy")).to_be_hidden()

    page.reload()
    expect(page.locator("#name, #terms, .status, .summary")).to_have_text(shown)
    sale.refund(order, restock=False).expect(200)
    page.clock.fast_forward(10_000)
    expect(page.locator(".status")).to_have_text("Refunded")
    expect(page.locator("#notice")).to_be_hidden()


# Tabs.


def test_a_tab_hears_from_another_without_asking(page, other, visit, new_sale):
    sale = new_sale(stock=1, max_waiting=0)
    visit(sale)
    with other.expect_response("**/orders"):
        visit(sale, tab=other)
    other.route("**/orders", lambda route: None)
    other.route("**/orders/*", lambda route: None)

    button(page, "Buy now").click()
    expect(other.locator(".status, .buy")).to_have_text(["Reserved for you", "Limit reached"])
    button(page, "Pay now").click()
    expect(other.locator(".status")).to_have_text("It’s yours")
    only_order(sale)


def test_signing_out_or_in_holds_for_every_tab_and_sale(page, other, visit, new_sale):
    first, second = new_sale(), new_sale(items=[item(), item("hat")], max_lines=2)
    second.order("alice", lines=cart(shoe=1))
    visit(first)
    visit(second, tab=other)
    expect(other.locator(".order")).to_have_count(1)

    button(page, "Sign out").click()
    expect(button(other, "Sign in")).to_be_visible()
    expect(other.locator(".order")).to_have_count(0)
    button(page, "Sign in").click()
    page.get_by_label("Name").fill(" bob ")
    button(page, "Continue").click()
    expect(other.locator("#buyer")).to_have_text("bob")


def test_a_client_whose_buyer_has_signed_out_buys_nothing(page, stack, shop, sale):
    page.goto(f"{shop.url}/api/settings")
    buy = """async settings => {
        const {SaleClient, announceBuyer} = await import("/seckill.js");
        let client;
        await new Promise(onBuyerChange => {
            client = new SaleClient({...settings, onBuyerChange});
            announceBuyer(null);
        });
        return client.buy({}).catch(error => error.code);
    }"""
    buyer = {"id": "alice", "token": stack.token("alice")}
    assert (
        page.evaluate(buy, {"gateway": shop.gateway.url, "sale": sale.id, "buyer": buyer}) == "unauthorized"
    )


def test_a_page_whose_login_has_lapsed_says_that_it_is_no_longer_current(page, visit, sale):
    visit(sale)
    page.context.clear_cookies()
    page.route("**/orders", lambda route: route.fulfill(status=401, json={"code": "unauthorized"}))
    soon_shows(page, "#notice", ["Sign in again to see your orders as they now are."])
    expect(button(page, "Sign in")).to_be_visible()


# Outages.


def test_a_cancel_that_no_worker_carries_out_is_shown_in_every_tab(page, other, visit, stack, sale):
    order = sale.order("alice")
    visit(sale)
    page.route("**/cancel", lambda route: route.abort())
    with locked(stack, f"SELECT FROM orders WHERE sale = '{sale.id}' FOR UPDATE"):
        button(page, "Cancel").click()
        expect(page.locator(".order .error")).to_have_text("Still trying to cancel.")
        page.unroute("**/cancel")
        soon_shows(page, ".status, .order .error", ["Cancelling…", ""])
        visit(sale, tab=other)
        expect(other.locator(".status")).to_have_text("Cancelling…")
        expect(button(other, "Pay now")).to_be_hidden()
    sale.wait_for(order, "cancelled")
    for tab in (page, other):
        expect(tab.locator(".status")).to_have_text("Cancelled")


def test_after_a_long_outage_the_lost_order_shows_and_the_next_purchase_is_new(page, visit, new_sale):
    sale = new_sale(per_buyer_limit=None)
    with page.expect_response("**/orders"):  # A list that was still on its way could show the order.
        visit(sale)
    lost = []

    def lose(route):
        if is_purchase(route.request) and not lost:
            lost.append(route.fetch().json())
        route.abort()

    page.route("**/v1/**", lose)
    button(page, "Buy now").click()
    expect(page.locator(".message")).to_contain_text("Still trying")
    sale.expect_order(lost[0])
    failure = "We could not get through. It is safe to try again. If your order went through, it shows here."
    for _ in range(2):
        page.clock.fast_forward(61_000)
        expect(page.locator(".message")).to_have_text(failure)
    expect(page.locator("#notice")).to_contain_text("cannot be reached")

    page.unroute("**/v1/**")
    page.clock.fast_forward(10_000)
    expect(page.locator(".message")).to_have_text("Your order had gone through.")
    expect(page.locator("#notice")).to_be_hidden()
    button(page, "Buy now").click()
    expect(page.locator(".status")).to_have_text(["Reserved for you"] * 2)
    sale.expect_order(sale.orders_of("alice")[1])


@pytest.mark.parametrize(
    ("route", "fail"),
    [
        ("settings", lambda route: route.abort()),
        ("login", lambda route: route.fulfill(status=502, body="<p>")),
    ],
    ids=["settings", "login"],
)
def test_a_page_that_could_not_reach_the_shop_starts_by_itself(page, shop, sale, route, fail):
    page.route(f"**/api/{route}", fail)
    open_sale(page, shop, sale)
    expect(page.locator("#notice")).to_have_text("The shop cannot be reached. Trying again…")
    page.unroute(f"**/api/{route}")
    soon_shows(page, ".buy", ["Buy now"])
    expect(page.locator("#notice")).to_be_hidden()


def test_a_link_that_was_opened_before_its_sale_was_made_comes_to_work(page, shop, unborn_sale):
    sale, sent = unborn_sale, purchases_of(page)
    open_sale(page, shop, sale, "alice")
    expect(page.locator("#name")).to_have_text("This sale is not here yet")
    sale.put(definition(name="Winter")).expect(201)
    eventually(lambda: sale.public(shop.gateway))
    soon_shows(page, "#name, .buy", ["Winter", "Buy now"])
    expect(page.locator("#choice")).to_be_hidden()
    button(page, "Buy now").click()
    expect(page.locator(".status")).to_have_text("Reserved for you")
    assert (only_order(sale)["buyer"], len(sent)) == ("alice", 1)


# The sale's states.


def test_an_ended_sale_promises_nothing(page, visit, stack, new_sale):
    sale = new_sale(items=[item(stock=1), item("hat")])
    sale.order("bob", sku="shoe")
    end(stack, sale)
    visit(sale)
    come_back_to(page, "#state, .stock", ["Ended", "No longer on sale", "No longer on sale"])


def test_a_sale_paused_and_then_ended_before_its_start(page, visit, stack, new_sale):
    sale = new_sale(
        starts_at=format_time(time.time() + 1.5 * HOUR), ends_at=format_time(time.time() + 9 * HOUR)
    )
    sale.pause()
    visit(sale)
    come_back_to(page, "#state, #countdown-label, #hours b", ["Paused", "Due to open in", "01"])
    end(stack, sale)
    come_back_to(page, "#state, .buy", ["Ended", "Ended"])
    expect(page.locator("#countdown")).to_be_hidden()


def test_a_draw_that_is_ended_before_its_close(page, visit, stack, new_sale):
    sale = new_sale(**draw_terms(HOUR))
    sale.written(sale.enter("alice"))
    visit(sale)
    end(stack, sale)
    shown = ["Ended", "Your turn did not come", "No longer on sale", "Ended"]
    come_back_to(page, "#state, .status, .stock, .buy", shown)
    expect(page.locator("#draw-news")).to_have_text("The sale ended before the draw, so nobody wins.")


# What `watchOrders` costs, with a false clock and a false gateway.

WATCH = """async ({orders, hidden, state, waiting, tabs}) => {
    // Real channels deliver in real time, which the false clock outruns.
    const channels = [];
    window.BroadcastChannel = class {
        constructor() { channels.push(this) }
        postMessage(data) {
            for (const other of channels) if (other !== this) setTimeout(() => other.onmessage({data}));
        }
    };
    const {SaleClient} = await import("/seckill.js");
    Object.defineProperty(document, "hidden", {value: hidden, writable: true});
    const item = {sku: "shoe", waiting, serving: 0};
    const starts_at = state === "scheduled" ? "2100-01-01T00:00:00Z" : null;
    const sale = {state, starts_at, payment_seconds: 900, items: [item]};
    Object.assign(window, {item, orders, asked: []});
    window.fetch = async (url) => {
        const path = url.split("winter")[1];
        if (path) asked.push(path);
        const answer = structuredClone(path ? {orders} : {...sale, now: new Date().toISOString()});
        return {ok: true, json: async () => answer};
    };
    for (let tab = 0; tab < tabs; tab++) {
        const client = new SaleClient({gateway: "", sale: "winter", buyer: {id: "alice", token: "t"}});
        (async () => { for await (const _ of client.watch()); })();
        (async () => { for await (window.shown of client.watchOrders()); })();
    }
}"""
PAID = {"id": "mine", "sku": "shoe", "version": 2, "status": "paid", "holds_units": True}
UNPAID = PAID | {"status": "pending_payment"}
WAITING = PAID | {"status": "waiting", "holds_units": False, "place": 500}


@pytest.fixture(scope="module")
def stopped_page(browser, shop):
    with page_in(browser) as page:
        page.clock.install(time=0)
        page.clock.pause_at(HOUR)
        yield page


@pytest.fixture
def watch(stopped_page, shop):
    """Starts tabs that watch orders. Returns a function that makes a change and lets time pass, and returns
    how often the orders were listed meanwhile. No tab may ask for a single order."""

    def start(*orders, hidden=False, state="open", waiting=0, tabs=1):
        page.goto(f"{shop.url}/api/settings")
        page.evaluate(
            WATCH, {"orders": orders, "hidden": hidden, "state": state, "waiting": waiting, "tabs": tabs}
        )
        after(0.01)
        assert len(page.evaluate("shown")) == len(orders)
        return after

    def after(seconds, change="null"):
        page.evaluate(f"asked.length = 0, void ({change})")
        page.clock.run_for(round(seconds * 1000))
        asked = page.evaluate("asked")
        assert set(asked) <= {"/orders"}
        return len(asked)

    page = stopped_page
    return start


def test_orders_are_listed_every_few_seconds_however_many_tabs_are_open(watch):
    assert 7 <= watch()(60) <= 15
    assert 7 <= watch(PAID, tabs=4)(60) <= 16
    assert 15 <= watch(UNPAID)(60) <= 30


def test_a_page_that_is_hidden_or_early_seldom_lists_and_catches_up_at_once(watch):
    assert watch(state="scheduled")(60) <= 4
    after = watch(UNPAID, hidden=True)
    assert 1 <= after(60) <= 3
    assert after(0.01, "document.hidden = false, document.dispatchEvent(new Event('visibilitychange'))") == 1


def test_a_waiting_page_lists_only_when_the_line_has_changed(watch, stopped_page):
    after = watch(WAITING, waiting=600)
    after(9)
    assert after(40) == 0
    assert after(5, "item.waiting--, Object.assign(orders[0], {status: 'cancelled', version: 3})") == 1
    assert stopped_page.evaluate("shown[0].status") == "cancelled"


def test_a_long_line_and_those_whom_it_did_not_serve_do_not_list(watch):
    assert watch(WAITING, waiting=1_000_000)(150, "setInterval(() => item.waiting--, 10_000)") == 0
    assert watch(WAITING | {"status": "unserved"}, state="ended")(150) == 0
