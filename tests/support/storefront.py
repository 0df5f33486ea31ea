"""The example shop of deploy/storefront, with a gateway that lets its page in."""

import base64
import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import ThreadingHTTPServer

from support.http import Endpoint
from support.programs import GATEWAY, ROOT, Server, check_log, environment, free_addresses
from support.timing import eventually

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"the example shop's key, in tests").decode()


class Shop(Endpoint):
    def __init__(self, url, directory):
        super().__init__(url)
        self.database = directory / "shop.db"
        self.log_path = directory / "shop.log"

    def sign_in(self, name, vip=False):
        """The headers of a signed-in buyer."""
        reply = self.post("/api/sign-in", {"name": name, "vip": vip})
        reply.expect(200)
        return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}

    def stored(self, order):
        """The order as webhooks have left it, or an empty one."""
        with closing(sqlite3.connect(self.database)) as database:
            row = database.execute("SELECT document FROM orders WHERE id = ?", [order["id"]]).fetchone()
        return json.loads(row[0]) if row else {}

    def is_up(self):
        try:
            return self.get("/").status == 200
        except ConnectionError:
            return False


@contextmanager
def running_shop(stack, directory, gateway_url, merchant_url=None, **more_settings):
    address = free_addresses()[0]
    shop = Shop(f"http://{address}", directory)
    settings = stack.settings | {
        "SHOP_PORT": address.partition(":")[2],
        "SHOP_DATABASE": shop.database,
        "SHOP_GATEWAY_URL": gateway_url,
        "SHOP_MERCHANT_URL": merchant_url or stack.merchant.url,
        "SECKILL_WEBHOOK_SECRET": WEBHOOK_SECRET,
        "SECKILL_JWT_AUDIENCE": "drops",
    }
    command = [sys.executable, "-B", ROOT / "deploy/storefront/server.py"]
    with (
        shop.log_path.open("w") as log,
        subprocess.Popen(command, env=environment(settings | more_settings), stderr=log) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or shop.is_up())
            assert process.poll() is None, shop.log_path.read_text()
            yield shop
        finally:
            process.terminate()
    log = shop.log_path.read_text()
    assert "Traceback" not in log, log
    assert not any(secret in log for secret in stack.secrets)


@contextmanager
def running_storefront(stack, directory):
    """The shop, with its gateway as `gateway`."""
    # With one thread, a change that one answer has shown holds for every later request.
    settings = stack.settings | {"SECKILL_CORS_ORIGINS": "*", "SECKILL_THREADS": 1}
    gateway = Server(GATEWAY, [], settings, directory / "gateway.log")
    try:
        with running_shop(stack, directory, gateway.api.url) as shop:
            gateway.wait_until_ready()
            shop.gateway = gateway.api
            yield shop
    finally:
        gateway.stop()
    check_log(gateway.log, stack.secrets)


@contextmanager
def serving(handler):
    """A small web server on loopback. Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def open_sale(page, shop, sale, buyer=None, vip=False):
    if buyer:
        page.request.post(f"{shop.url}/api/sign-in", data={"name": buyer, "vip": vip})
    page.goto(f"{shop.url}/?sale={sale.id}")


def only_order(sale):
    """The order that a page has made, once the ledger has it."""
    (order,) = eventually(sale.ledger)
    sale.expect_order(order)
    return order


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def come_back_to(page, selector, texts):
    """As a buyer who returns to the tab, which spares the wait for the page's next look at the sale."""

    def shows():
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        assert page.locator(selector).all_text_contents() == texts
        return True

    eventually(shows)


def purchases_of(page):
    """A list that fills with the purchases that the page sends."""
    sent = []
    page.on("request", lambda request: is_purchase(request) and sent.append(request))
    return sent


def is_purchase(request):
    return request.method == "POST" and request.url.endswith("/orders")


def lose_answers(page, times):
    """Drops the answers to the page's next `times` purchases. Returns a list that fills with their orders."""
    lost = []

    def handle(route):
        if not is_purchase(route.request) or len(lost) == times:
            return route.fallback()
        lost.append(route.fetch().json())  # Before the abort, which may let the test go on.
        route.abort()

    page.route("**/orders", handle)
    return lost
