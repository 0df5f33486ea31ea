"""The example shop's back end: tokens, payments, webhooks and the lists of draws."""

import json
import subprocess
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

import jwt
import pytest
from standardwebhooks import Webhook

from support.http import Endpoint
from support.line import draw_terms, sha256
from support.programs import ROOT, WORKER, environment
from support.storefront import WEBHOOK_SECRET, running_shop, serving
from support.timing import eventually, in_parallel

OTHER_SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="module")
def shop(stack, tmp_path_factory):
    with running_shop(stack, tmp_path_factory.mktemp("shop"), stack.gateway.url) as shop:
        yield shop


def deliver(shop, order, kind="order.paid", secrets=(WEBHOOK_SECRET,), age_seconds=0, suffix=""):
    event_id, body = f"order:{order['id']}:{order['version']}", json.dumps({"type": kind, "data": order})
    at = datetime.now(UTC) - timedelta(seconds=age_seconds)
    headers = {
        "Webhook-Id": event_id,
        "Webhook-Timestamp": str(int(at.timestamp())),
        "Webhook-Signature": " ".join(Webhook(secret).sign(event_id, at, body) for secret in secrets),
    }
    return shop.post("/webhooks", (body + suffix).encode(), headers=headers).status


def payments_of(order):
    return [payment["status"] for payment in order["payments"]]


def test_the_shop_is_a_service_of_the_stack(tmp_path):
    def stack(*arguments):
        command = [ROOT / "deploy/stack", *arguments]
        return subprocess.run(
            command, env=environment({"STACK_DIR": tmp_path}), stdout=subprocess.PIPE, text=True
        )

    try:
        assert stack("start", "shop").returncode == 0
        name, state, address = stack("status").stdout.splitlines()[-1].split()
        assert (name, state) == ("shop", "ready")
        assert "WEBHOOK" not in (tmp_path / "env").read_text()
    finally:
        stack("down")
    with pytest.raises(ConnectionError):
        Endpoint(f"http://{address}").get("/")


def test_a_token_goes_only_to_a_signed_in_buyer(stack, shop):
    login = shop.get("/api/login", headers=shop.sign_in("  李\u3000雷 ", vip=True)).expect(200)
    claims = jwt.decode(login["token"], stack.jwt_secret, ["HS256"], audience="drops")
    assert (claims["sub"], claims["vip"]) == (login["id"], login["vip"]) == ("李 雷", True)

    for session in ("", "a.b.c", login["token"]):
        assert shop.get("/api/login", headers={"Cookie": f"example_shop_session={session}"}).status == 401


def test_only_the_buyer_pays_and_twice_is_once(shop, sale):
    order = sale.order("alice")
    form = {"order": order["id"]}
    assert shop.post("/api/pay", form).status == 401
    assert shop.post("/api/pay", form, headers=shop.sign_in("bob")).status == 404
    assert sale.in_ledger(order)["payments"] == []

    for _ in range(2):
        paid = shop.post("/api/pay", form, headers=shop.sign_in("alice")).expect(200)
        assert (paid["status"], payments_of(paid)) == ("paid", ["accepted"])


def test_bad_requests_get_their_cause(shop):
    alice = shop.sign_in("alice")
    for path, body, status, cause in [
        ("/api/sign-in", {"name": " "}, 400, "name"),
        ("/api/sign-in", {"name": "雷" * 86}, 400, "name"),
        ("/api/sign-in", [], 400, "JSON object"),
        ("/api/pay", b"order=1", 415, "Content-Type"),
        ("/api/pay", {"order": "not/an/id"}, 400, "`order`"),
        ("/api/pay", {"order": "abc"}, 404, "no such order"),
    ]:
        assert cause in shop.post(path, body, headers=alice).expect(status)["detail"]
    assert shop.get("/shop.py").status == 404


def test_a_webhook_needs_a_fresh_signature(shop):
    order = {"id": "signed", "version": 1, "status": "paid", "payments": []}
    assert deliver(shop, order, secrets=[]) == 401
    assert deliver(shop, order, secrets=[OTHER_SECRET]) == 401
    assert deliver(shop, order, suffix=" ") == 401
    assert deliver(shop, order, age_seconds=600) == 401
    assert deliver(shop, order, age_seconds=-600) == 401
    assert deliver(shop, order, kind="kind.to_come") == 200
    assert shop.stored(order) == {}

    assert deliver(shop, order, secrets=[OTHER_SECRET, WEBHOOK_SECRET]) == 200
    assert shop.stored(order) == order


def test_the_highest_version_is_kept(shop):
    order = {"id": "shuffled", "payments": []}
    for version, status in [(1, "pending_payment"), (3, "paid"), (2, "expired"), (3, "paid")]:
        assert deliver(shop, order | {"version": version, "status": status}) == 200
    assert shop.stored(order)["status"] == "paid"
    assert shop.log_path.read_text().count("order shuffled is paid") == 1


def test_the_shop_hears_of_an_expiry_and_refunds_its_own_late_payment(shop, new_sale, launch):
    launch(WORKER, SECKILL_WEBHOOK_URL=f"{shop.url}/webhooks", SECKILL_WEBHOOK_SECRET=WEBHOOK_SECRET)
    sale = new_sale(payment_seconds=1, late_payment="refund")
    order = sale.order("alice")
    eventually(lambda: shop.stored(order).get("status") == "expired")

    sale.pay(order, "taken-by-another-system").expect(200)
    sale.pay(order, f"example-{order['id']}").expect(200)  # As if the shop had died before it could refund.
    eventually(lambda: payments_of(shop.stored(order)) == ["refund_due", "refunded"])


def test_only_a_closed_draw_has_a_list(shop, new_sale):
    for sale_id, status, cause in [
        (new_sale(**draw_terms(3600)).id, 409, "when the draw has closed"),
        (new_sale().id, 404, "no draw"),
        ("none", 404, "no such sale"),
        ("not%20an%20id", 404, "no such sale"),
    ]:
        assert cause in shop.get(f"/draws/{sale_id}/entries").expect(status)["detail"]


def test_a_crowd_gets_a_whole_list_from_one_good_download(stack, tmp_path):
    text = b"".join(b"1 %032x 1 shoe\n" % number for number in range(5_000))
    sale = {"id": "winter", "draw": {"state": "closed", "entries_hash": sha256(text)}}
    downloads = [text, text[:-1_000]]  # The first download is cut short.

    class MerchantApi(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(downloads.pop() if self.path.endswith("/entries") else json.dumps(sale).encode())

    with serving(MerchantApi) as url, running_shop(stack, tmp_path, stack.gateway.url, url) as shop:
        for reply in in_parallel(shop.get, ["/draws/winter/entries"] * 8):
            assert (reply.status, reply.body == text) == (200, True)
            assert reply.headers["Cache-Control"].startswith("public")
    assert downloads == []
