"""The example drop page and its JavaScript client, in a browser, against real gateways and lost answers."""

import re
import time

import jwt
import pytest
from playwright.sync_api import expect

from support.browser import page_in, reset_page
from support.programs import GATEWAY
from support.sale import cart, definition, item, rule
from support.storefront import (
    button,
    come_back_to,
    is_purchase,
    lose_answers,
    open_sale,
    purchases_of,
)
from support.timing import eventually, format_time, parse_time, sleep_until

HOUR = 3600


@pytest.fixture
def page(shared_page):
    yield shared_page
    reset_page(shared_page)


# The page.


@pytest.fixture
def visit(page, shop):
    page.route("**/nothing", lambda route: route.abort())  # Any route turns the browser's cache off.
    return lambda sale, buyer=None, vip=False: open_sale(page, shop, sale, buyer, vip)


def test_a_visitor_signs_in_buys_and_pays(page, visit, new_sale):
    sale = new_sale(per_buyer_limit=2, items=[item("hat"), item(price=129900)])
    sent = purchases_of(page)
    visit(sale)
    button(page, "Buy now").last.click()
    page.get_by_label("Name").fill("李雷")
    button(page, "Continue").click()
    expect(page.locator("#buyer")).to_have_text("李雷")

    expect(page.locator(".order .time-left")).to_have_text(re.compile(r"15:00|14:\d\d"))
    button(page, "Pay now").click()
    expect(page.locator(".order .status")).to_have_text("It’s yours")
    page.reload()
    expect(page.locator(".order")).to_contain_text(re.compile(r"It’s yours\s+shoe · ¥1,299.00"))

    (order,) = sale.ledger()
    sale.expect_order(order)
    assert (order["buyer"], order["sku"], order["status"], len(sent)) == ("李雷", "shoe", "paid", 1)


def test_the_countdown_ignores_the_devices_clock_and_opens_by_itself(browser, shop, new_sale):
    sale = new_sale(starts_at=format_time(time.time() + 1.5 * HOUR))
    with page_in(browser) as page:  # A false clock cannot be taken back.
        page.clock.install(time=time.time() + 72 * HOUR)
        page.goto(f"{shop.url}/?sale={sale.id}")
        expect(page.get_by_role("timer")).to_have_text(re.compile(r"Opens in.*01hours\s+(30|29)min", re.S))
        expect(button(page, "Coming soon")).to_be_disabled()

        page.route("**/v1/sales/*", lambda route: route.abort())
        page.clock.fast_forward("01:30:02")
        expect(button(page, "Buy now")).to_be_enabled()


def test_a_vip_buys_early_with_a_purchase_token(page, visit, new_sale):
    sale = new_sale(starts_at=format_time(time.time() + HOUR), vip={"early_seconds": 2 * HOUR}, entry="token")
    visit(sale, "alice", vip=True)
    expect(page.locator("#state")).to_have_text("VIP early access")
    button(page, "Buy now").click()
    expect(button(page, "Limit reached")).to_be_disabled()
    button(page, "Cancel").click()
    expect(page.locator(".order .status")).to_have_text("Cancelled")
    expect(button(page, "Buy now")).to_be_enabled()
    sale.expect_order(*sale.ledger())

    button(page, "Sign out").click()
    expect(button(page, "Coming soon")).to_be_disabled()


def test_the_page_follows_stock_and_state(page, visit, new_sale):
    items = [item("hat", stock=1), item()]
    sale = new_sale(items=items, max_waiting=0)
    visit(sale)
    expect(page.locator(".stock")).to_have_text(["Only 1 left", "10 left"])

    order = sale.order("bob", sku="hat")
    come_back_to(page, ".buy", ["Sold out for now", "Buy now"])
    expect(page.locator(".stock").first).to_contain_text("may return")
    sale.pay(order).expect(200)
    sale.pause()
    come_back_to(page, ".buy", ["Sold out", "Paused"])
    sale.put(definition(items=items, max_waiting=0, ends_at=format_time(time.time() - 1))).expect(200)
    come_back_to(page, "#state, .buy", ["Ended"] * 3)
    sale.archive().expect(200)
    come_back_to(page, "#name, #terms", ["This sale is over", "Sign in to see your orders."])


def test_a_payment_that_comes_after_the_expiry_is_refunded(page, visit, new_sale):
    sale = new_sale(late_payment="refund")
    order = sale.order("alice")
    held = []
    page.route("**/api/pay", lambda route: held.append(route))
    visit(sale, "alice")
    button(page, "Pay now").click()
    eventually(lambda: page.title() and held)  # Routes run only during a call to the page.

    sale.expire(order)
    come_back_to(page, ".order .status", ["Reservation expired"])
    expect(button(page, "Pay now")).to_be_hidden()
    held[0].continue_()
    expect(page.locator(".order .advice")).to_have_text("Your payment came too late, and has been refunded.")
    assert [payment["status"] for payment in sale.in_ledger(order)["payments"]] == ["refunded"]


def test_a_reload_finishes_an_unheard_purchase_with_its_key(page, visit, new_sale):
    sale = new_sale(per_buyer_limit=None)
    sent, lost = purchases_of(page), lose_answers(page, times=1)
    visit(sale, "alice")
    page.evaluate("void (Math.random = () => 60)")  # So that the reload comes before the retry.
    button(page, "Buy now").click()
    expect(page.locator(".message")).to_contain_text("Still trying")

    with page.expect_response(lambda response: is_purchase(response.request)):
        page.reload()
    expect(page.locator(".order .status")).to_have_text("Reserved for you")

    sale.expect_order(lost[0])
    first, second = (request.headers["idempotency-key"] for request in sent)
    assert first == second
    assert len(sale.orders_of("alice")) == 1


def test_a_buyer_who_is_too_slow_is_told(page, visit, new_sale):
    sale = new_sale(stock=1)
    visit(sale, "alice")
    expect(button(page, "Buy now")).to_be_enabled()

    def overtake(route):
        if is_purchase(route.request):
            sale.order("bob")
        route.continue_()

    page.route("**/orders", overtake)
    button(page, "Buy now").click()
    expect(page.locator(".message")).to_have_text("Somebody else got the last one.")


def test_names_are_text_and_fit_a_phone(page, shop, visit, new_sale):
    name = "<b>鞋</b>&amp;" + "w" * 200
    sale = new_sale(name=name, currency="JPY", items=[item(name=name)])
    sale.order(name)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    visit(sale, name)

    expect(page.locator("#buyer, #name, .order .name, .item .name")).to_have_text([name] * 4)
    expect(page.locator(".price")).to_have_text("¥500")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert all(url.startswith((shop.url, shop.gateway.url)) for url in urls)


def test_a_price_has_the_decimals_of_iso_4217_and_not_the_browsers(page, visit, new_sale):
    visit(new_sale(currency="IQD", items=[item(price=1500)]))
    expect(page.get_by_text(re.compile(r"IQD\s1\.500$"))).to_be_visible()


# The client alone.

CONNECT = """async settings => {
    delete Crypto.prototype.randomUUID;  // As on plain http, away from loopback.
    const {SaleClient} = await import("/seckill.js");
    const renewToken = async () => window.renewals.shift();
    const client = new SaleClient({...settings, renewToken});
    Object.assign(window, {renewals: [], retries: [], client, settings});
    window.buy = async ({gives_up, wish = {sku: "shoe"}} = {}) => {
        const stopper = new AbortController();
        const onRetry = (error, ms) => (retries.push({code: error.code, ms}), gives_up && stopper.abort());
        const failure = error => ({error: error.name === "SeckillError" ? error.code : error.name});
        return client.buy(wish, {onRetry, signal: stopper.signal}).catch(failure);
    };
}"""


class Client:
    def __init__(self, page, sale):
        self._page = page
        self._sale = sale

    def buy(self, **options):
        order = self._page.evaluate("options => buy(options)", options)
        if "id" in order:
            self._sale.expect_order(order)
        return order

    @property
    def retries(self):
        return self._page.evaluate("retries")

    @property
    def retried_codes(self):
        return [retry["code"] for retry in self.retries]


@pytest.fixture
def connect(page, stack, shop):
    """Loads an empty page of the shop, as a reload would, and makes alice's client in it."""

    def load(sale, token=None, **settings):
        page.goto(f"{shop.url}/api/settings")
        buyer = {"id": "alice", "token": token or stack.token("alice")}
        page.evaluate(
            CONNECT, {"gateway": shop.gateway.url + "/", "sale": sale.id, "buyer": buyer} | settings
        )
        return Client(page, sale)

    return load


@pytest.fixture
def sale(new_sale):
    """With no limit, so that a second key would make a second order."""
    return new_sale(per_buyer_limit=None)


def test_an_unknown_outcome_is_retried_with_the_same_key(connect, sale, launch, redis_link):
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1, SECKILL_CORS_ORIGINS="*")
    sale.buy_when_possible("bob", via=gateway.api)
    client = connect(sale, gateway=gateway.api.url)
    redis_link.hold_reply(b"alice").cut()

    order = client.buy()
    assert client.retried_codes[0] == "outcome_unknown"
    assert [order["id"] for order in sale.orders_of("alice")] == [order["id"]]


def test_a_key_lasts_until_it_has_bought(page, connect, sale):
    lost = lose_answers(page, times=1)
    assert connect(sale).buy(gives_up=True) == {"error": "AbortError"}

    client = connect(sale)
    assert page.evaluate("client.interrupted()") == [], "the buyer stopped it, so a reload must not buy"
    assert client.buy()["id"] == lost[0]["id"]
    assert client.buy()["id"] != lost[0]["id"]


def test_a_key_gives_way_once_the_page_has_been_given_its_order(page, connect, sale):
    lost, client = lose_answers(page, times=1), connect(sale)
    client.buy(gives_up=True)
    sale.expect_order(lost[0])
    assert [order["id"] for order in page.evaluate("client.orders()")] == [lost[0]["id"]]
    assert client.buy()["id"] != lost[0]["id"]


@pytest.mark.parametrize("entry", ["open", "token"])
def test_two_clients_that_buy_the_same_at_once_make_one_order(page, connect, new_sale, entry):
    sale = new_sale(per_buyer_limit=None, entry=entry)
    connect(sale)
    both = """async () => {
        const clients = [client, new client.constructor(settings)];  // They share only what tabs do.
        await Promise.all(clients.map(each => each.read()));
        return Promise.all(clients.map(each => each.buy({sku: "shoe"})));
    }"""
    first, second = page.evaluate(both)
    sale.expect_order(first)
    assert first["id"] == second["id"]


def test_following_goes_on_past_the_expiry(page, connect, sale):
    order = sale.order("alice")
    connect(sale)
    page.evaluate("order => { window.changes = client.follow(order) }", order)
    sale.expire(order)
    assert page.evaluate("changes.next()")["value"]["status"] == "expired"
    sale.pay(order).expect(200)
    sale.wait_for(order, "paid")
    assert page.evaluate("changes.next()")["value"]["status"] == "paid"
    assert page.evaluate("changes.next()")["done"]


def test_a_key_belongs_to_a_cart_however_its_lines_are_listed(page, connect, new_sale):
    sale = new_sale(items=[item(), item("hat")], max_lines=2, per_buyer_limit=None)
    lost, client = lose_answers(page, times=1), connect(sale)
    assert client.buy(wish={"lines": cart(shoe=2, hat=1)}, gives_up=True) == {"error": "AbortError"}

    for other in (cart(shoe=2), cart(shoe=1, hat=2)):
        assert client.buy(wish={"lines": other})["id"] != lost[0]["id"]
    same = [{"sku": "hat"}, {"sku": "shoe"}, {"sku": "shoe"}]
    assert client.buy(wish={"lines": same})["id"] == lost[0]["id"]


def test_a_purchase_expects_the_prices_that_were_last_read(page, shop, connect, sale):
    client, two = connect(sale), {"sku": "shoe", "quantity": 2}
    page.evaluate("client.read()")
    sale.patch({"items": [{"sku": "shoe", "price": 600}]}).expect(200)
    eventually(lambda: sale.public(shop.gateway)["items"][0]["price"] == 600)

    assert client.buy(wish=two) == {"error": "price_changed"}
    assert client.buy(wish=two | {"expectedAmount": 1200})["amount"] == 1200
    assert client.buy(wish=two | {"expectedAmount": None})["amount"] == 1200


def test_a_key_whose_order_has_lapsed_gives_way_even_without_storage(page, connect, sale):
    lost, sent, client = lose_answers(page, times=1), purchases_of(page), connect(sale)
    page.evaluate("void Object.defineProperty(window, 'localStorage', {get() { throw new Error() }})")
    client.buy(gives_up=True)
    sale.expect_order(lost[0])
    sale.buyer_cancels(lost[0]).expect(202)
    sale.wait_for(lost[0], "cancelled")

    assert client.buy()["holds_units"]
    first, again, fresh = (request.headers["idempotency-key"] for request in sent)
    assert first == again != fresh


def test_retry_after_is_obeyed_with_jitter_and_within_patience(connect, new_sale):
    sale = new_sale(per_buyer_limit=None, limits=[rule("buyer", size=1, seconds=600)])
    sale.order("alice")
    client = connect(sale)
    assert client.buy() == {"error": "rate_limited"}
    assert client.retries == []

    client = connect(sale, patienceMs=3_600_000)
    for _ in range(2):
        assert client.buy(gives_up=True) == {"error": "AbortError"}
    first, second = (retry["ms"] for retry in client.retries)
    assert 500_000 < first < 600_500
    assert first % 1000 != second % 1000


def test_an_answer_that_never_comes_ends_with_patience(page, connect, sale):
    page.route("**/orders", lambda route: None)
    assert connect(sale, patienceMs=100).buy() == {"error": "network"}


def test_a_purchase_token_is_replaced_only_if_it_has_not_bought(page, connect, new_sale):
    sale = new_sale(per_buyer_limit=None, entry="token", token_seconds=1)
    client = connect(sale)
    page.evaluate("Math.random = () => 0, client.read()")
    lost = lose_answers(page, times=1)

    def expire(route):
        if is_purchase(route.request) and not delayed:
            delayed.append(route)
            sleep_until(time.time() + 1.1)
            sale.put(definition(per_buyer_limit=None, entry="token")).expect(200)
            return route.continue_()
        route.fallback()

    delayed, sent = [], purchases_of(page)
    page.route("**/orders", expire)
    assert client.buy()["id"] == lost[0]["id"]
    assert client.retried_codes == ["token_invalid", "network"]
    expired, fresh, again = (request.headers["purchase-token"] for request in sent)
    assert expired != fresh == again


def test_a_sale_that_comes_to_need_a_token_gets_one(page, connect, new_sale):
    client = connect(new_sale(entry="token"))
    page.evaluate("void (Math.random = () => 0)")
    assert client.buy()["holds_units"]
    assert client.retried_codes == ["token_required"]


def test_an_expired_login_is_renewed_once(page, stack, connect, sale):
    expired = jwt.encode({"sub": "alice", "exp": int(time.time()) - 60}, stack.jwt_secret)
    client = connect(sale, token=expired)
    page.evaluate("tokens => renewals = tokens", [None, expired, stack.token("alice")])
    assert client.buy() == {"error": "unauthorized"}
    assert client.buy() == {"error": "unauthorized"}
    assert client.buy()["buyer"] == "alice"


def test_a_cached_sale_does_not_set_the_clock_back(page, connect, sale):
    connect(sale)
    fresh = page.evaluate("client.read()")
    page.route(
        "**/v1/sales/*", lambda route: route.fulfill(json=fresh | {"now": format_time(time.time() - 60)})
    )
    now = page.evaluate("client.read().then(() => client.now())") / 1000
    assert parse_time(fresh["now"]) <= now <= time.time() + 0.002


def test_long_polls_tell_of_a_change_and_leave_room_to_buy(page, connect, sale):
    orders = [sale.order("alice", key=str(number)) for number in range(6)]
    client, urls = connect(sale), []
    page.on("request", lambda request: urls.append(request.url))
    page.evaluate("orders => { window.changes = orders.map(order => client.follow(order).next()) }", orders)
    assert client.buy()["holds_units"]

    sale.pay(orders[0]).expect(200)
    assert page.evaluate("changes[0]")["value"]["status"] == "paid"
    assert [url.partition("?")[2] for url in urls[:6]] == [
        f"wait={wait}&after_version=1" for wait in [25] * 3 + [0] * 3
    ]
