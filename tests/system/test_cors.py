"""Pages on other origins."""

import pytest

from support.programs import GATEWAY, WORKER, run
from support.sale import RATE_LIMITED
from support.timing import eventually
from support.visitor import PREFLIGHT, SHOP, STRANGER, Visitor, is_readable


@pytest.fixture
def gateway(launch):
    return launch(GATEWAY, SECKILL_CORS_ORIGINS="http://localhost:3000, HTTPS://Shop.Example/")


def has_cors(reply):
    return any(name.startswith("Access-Control") for name in reply.headers)


def test_a_listed_page_can_read_every_answer(gateway, new_sale, background):
    sale = new_sale(limits=[{"scope": "sale", "rate": 0.01, "burst": 1}])
    page = Visitor(gateway.api.url, origin=SHOP)
    bought = sale.buy("ann", via=page)
    order = sale.written(bought.json)
    poll = background(sale.poll, order, via=page, wait=30, after_version=order["version"])
    eventually(lambda: gateway.operations.metrics()["seckill_long_polls"] == 1)
    sale.pay(order).expect(200)

    replies = {
        202: bought,
        200: poll.result(),
        RATE_LIMITED: sale.buy("bob", via=page),
        (401, "unauthorized"): page.post(f"{sale.path}/orders"),
        (404, "not_found"): page.get("/v2"),
        (405, "method_not_allowed"): page.put(sale.path, {}),
        (413, "body_too_large"): sale.buy("bob", via=page, body=b" " * 17000),
    }

    for outcome, reply in replies.items():
        assert (reply.outcome, is_readable(reply)) == (outcome, True)


def test_a_preflight_needs_no_token(gateway):
    reply = Visitor(gateway.api.url, origin=SHOP).request("OPTIONS", "/v1/sales/a/orders", headers=PREFLIGHT)

    assert (reply.status, is_readable(reply)) == (204, True)
    allowed = set(reply.headers["Access-Control-Allow-Headers"].split(", "))
    assert allowed >= {"Authorization", "Content-Type", "Idempotency-Key", "Purchase-Token", "traceparent"}
    assert int(reply.headers["Access-Control-Max-Age"]) > 0


def test_others_get_no_grant_and_caches_are_told(gateway, sale):
    for origin in (STRANGER, None):
        reply = Visitor(gateway.api.url, origin=origin).get(sale.path)
        assert (reply.status, has_cors(reply), reply.headers["Vary"]) == (200, False, "Origin")


def test_only_a_buyer_api_that_is_told_to_has_cors(stack, sale, launch):
    gateway = launch(GATEWAY, SECKILL_CORS_ORIGINS="*")
    page = {"Origin": SHOP}

    assert is_readable(gateway.api.get(sale.path, headers=page))
    assert not has_cors(gateway.operations.get("/healthz", headers=page))
    assert not has_cors(stack.gateway.get(sale.path, headers=page))
    assert stack.gateway.request("OPTIONS", sale.path, headers=page | PREFLIGHT).status == 405
    assert "CORS" not in run(WORKER, "--help", settings={}).stdout


def test_a_bad_origin_stops_the_start(stack):
    result = run(GATEWAY, settings=stack.settings | {"SECKILL_CORS_ORIGINS": "shop.example"})

    assert result.returncode == 2
    assert "SECKILL_CORS_ORIGINS: `shop.example` must start with a scheme" in result.stderr
