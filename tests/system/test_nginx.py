"""deploy/nginx, with real nginx and TLS in front of two gateways."""

import re
from contextlib import ExitStack

import pytest

from support.http import total
from support.link import Link
from support.nginx import CDN, SITE, Nginx
from support.programs import GATEWAY, free_addresses, run
from support.sale import OUTCOME_UNKNOWN, RATE_LIMITED, UNAVAILABLE, buyers, tally
from support.timing import eventually
from support.visitor import PREFLIGHT, SHOP, STRANGER, Visitor, is_readable


@pytest.fixture
def gateways(launch):
    settings = {"SECKILL_TRUSTED_PROXIES": "127.0.0.1", "SECKILL_CORS_ORIGINS": SHOP, "SECKILL_THREADS": 1}
    gateways = [launch(GATEWAY, wait=False, **settings) for _ in range(2)]
    for gateway in gateways:
        gateway.wait_until_ready()
    return gateways


@pytest.fixture
def start_nginx(tmp_path):
    def start(gateway_urls, rate="10000r/s"):
        nginx = Nginx(tmp_path, gateway_urls, rate)
        endings.callback(nginx.stop)
        nginx.wait_until_ready()
        return nginx

    with ExitStack() as endings:
        yield start


@pytest.fixture
def nginx(gateways, start_nginx):
    return start_nginx([gateway.api.url for gateway in gateways])


def summed(gateways, sample):
    return total([gateway.operations for gateway in gateways], sample)


def preflight(page):
    return page.request("OPTIONS", "/v1/sales/any/orders", headers=PREFLIGHT)


def test_purchases_share_one_kept_connection_to_each_gateway_and_outlive_one(gateways, nginx, new_sale):
    sale, page = new_sale(stock=20), nginx.visitor(origin=SHOP)

    replies = [sale.buy(buyer, via=page) for buyer in buyers(10)]

    assert all(reply.status == 202 and is_readable(reply) for reply in replies)
    for metrics in (gateway.operations.metrics() for gateway in gateways):
        assert metrics['seckill_purchases_total{outcome="accepted"}'] == 5
        assert metrics["seckill_http_connections"] == 1

    gateways[0].stop()

    assert tally(sale.buy(buyer, via=page) for buyer in buyers(10, "later")) == {202: 10}


def test_a_purchase_that_was_sent_is_not_sent_again(stack, start_nginx, sale):
    with Link(stack.gateways[0].url) as link:
        nginx = start_nginx([link.url, stack.gateways[1].url])
        page = nginx.visitor(origin=SHOP)
        link.hold_reply(b"POST").cut()

        lost = sale.buy("ann", key="k", via=page)

        assert (lost.outcome, is_readable(lost)) == (OUTCOME_UNKNOWN, True)
        assert len(eventually(nginx.tried)[0]) == 1
        assert sale.buy("ann", key="k", via=page).status == 200


def test_a_page_can_read_what_nginx_refuses_by_itself(start_nginx, sale):
    nginx = start_nginx(free_addresses())  # No gateway is there.
    page = nginx.visitor(origin=SHOP)
    plain_page = Visitor(nginx.url.replace("https", "http"), origin=SHOP)

    for reply, outcome in [
        *((sale.buy("ann", via=page), UNAVAILABLE) for _ in range(4)),  # The last finds both marked as down.
        (page.get(sale.path), UNAVAILABLE),
        (sale.buy("ann", via=page, body=b" " * 16385), (413, "body_too_large")),
        (page.get(sale.path, token="x" * 9000), (431, "headers_too_large")),
        (page.get("/.problem"), (404, "not_found")),
        (plain_page.get(sale.path), (400, "invalid_request")),
    ]:
        assert (reply.outcome, is_readable(reply)) == (outcome, True)
    assert preflight(page).status == 204
    assert page.get("/" + "x" * 9000).outcome == (414, "headers_too_large")
    assert "Access-Control-Allow-Origin" not in nginx.visitor(origin=STRANGER).get(sale.path).headers


def test_nginx_answers_preflights_as_a_gateway_would(gateways, nginx):
    ours, theirs = preflight(nginx.visitor(origin=SHOP)), preflight(Visitor(gateways[0].api.url, origin=SHOP))

    for name in ("Allow-Origin", "Allow-Methods", "Allow-Headers", "Max-Age"):
        assert ours.headers[f"Access-Control-{name}"] == theirs.headers[f"Access-Control-{name}"]
    assert preflight(nginx.visitor(origin=STRANGER)).outcome == (403, "origin_not_allowed")


def test_the_public_sale_is_cached_briefly_for_each_origin_and_nothing_else_is(nginx, sale):
    page, stranger = nginx.visitor(origin=SHOP), nginx.visitor(origin=STRANGER)

    eventually(lambda: sale.public(via=page)["now"] == page.get(f"{sale.path}?fresh").json["now"])
    assert "Access-Control-Allow-Origin" not in stranger.get(sale.path).headers
    assert is_readable(page.get(sale.path))

    order = sale.buy("ann", via=page).expect(202)
    for path in ("/orders", f"/orders/{order['id']}"):
        assert order["id"] in sale.as_buyer("ann", "GET", path, via=page).body.decode()
        assert order["id"] not in sale.as_buyer("bob", "GET", path, via=page).body.decode()
    eventually(lambda: sale.remaining(via=page) == 9)


def test_a_long_poll_gets_through(gateways, nginx, sale, background):
    order = sale.order("ann")
    poll = background(sale.poll, order, via=nginx.visitor(), wait=30, after_version=order["version"])
    eventually(lambda: summed(gateways, "seckill_long_polls") == 1)

    sale.pay(order).expect(200)

    assert poll.result().expect(200)["status"] == "paid"


def test_the_timeouts_suit_the_gateways():
    """They are too long to wait for."""
    seconds = {name: int(value) for name, value in re.findall(r"(\w+_timeout) (\d+)s;", SITE.read_text())}
    usage = run(GATEWAY, "--help", settings={}).stdout
    idle_ms = int(re.search(r"SECKILL_IDLE_TIMEOUT_MS.*?[Dd]efault\D*(\d+)", usage, re.DOTALL)[1])

    assert seconds["proxy_read_timeout"] > 30
    assert seconds["keepalive_timeout"] * 1000 < idle_ms


def test_a_client_cannot_forge_its_address(nginx, new_sale):
    sale = new_sale(limits=[{"scope": "ip", "rate": 0.01, "burst": 1}])
    claims = [("127.0.0.2", "192.0.2.1"), ("127.0.0.2", "192.0.2.2"), ("127.0.0.3", "127.0.0.2")]
    claims += [("127.0.0.1", "192.0.2.3"), ("127.0.0.1", "192.0.2.4")]  # Even from a trusted address.
    visitors = [nginx.visitor(source, forwarded_for=claim) for source, claim in claims]

    statuses = [sale.buy(buyer, via=via).status for buyer, via in zip(buyers(5), visitors, strict=True)]

    assert statuses == [202, 429, 202, 202, 429]


@pytest.mark.parametrize(
    ("flooder", "same", "other"),
    [("192.0.2.1", "192.0.2.1", "192.0.2.2"), ("2001:db8:0:a::1", "2001:db8:0:a:f::2", "2001:db8:0:b::1")],
)
def test_a_flood_passes_then_waits_and_then_is_refused(stack, start_nginx, flooder, same, other):
    nginx = start_nginx([gateway.url for gateway in stack.gateways], rate="1r/m")

    def visitor(address):
        return nginx.visitor(CDN, forwarded_for=address, origin=SHOP)

    with visitor(flooder).connect() as connection:
        first = [connection.request("GET", "/", headers={"X-Forwarded-For": flooder}) for _ in range(50)]
    assert tally(first) == {(404, "not_found"): 50}
    with ExitStack() as connections:
        for _ in range(60):
            connections.enter_context(visitor(flooder).unanswered_get("/"))
        eventually(lambda: len(nginx.tried()) >= 50 + 10)  # Of the 60, one passes and nine are refused.

        refusal = visitor(same).get("/")

        assert (refusal.outcome, refusal.json["scope"], is_readable(refusal)) == (RATE_LIMITED, "ip", True)
        assert len([tried for tried in nginx.tried() if tried != ["-"]]) == 51
        assert preflight(visitor(same)).status == 204
        assert visitor(other).get("/").status == 404
