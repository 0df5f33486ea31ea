"""Whom the `ip` limit counts."""

import pytest

from support.programs import GATEWAY, run
from support.sale import buyers
from support.visitor import Visitor

PROXY = "127.0.1.1"


@pytest.fixture
def statuses(launch, new_sale):
    """Buys from a peer once for each X-Forwarded-For, in a sale that lets each address buy once."""
    gateway = launch(GATEWAY, SECKILL_TRUSTED_PROXIES="127.0.1.0/24, fd00::/8")
    sale = new_sale(limits=[{"scope": "ip", "rate": 0.01, "burst": 1}])
    crowd = iter(buyers(10))

    def buy(peer, *headers):
        visitors = (Visitor(gateway.api.url, peer, forwarded_for=header) for header in headers)
        return [sale.buy(next(crowd), via=visitor).status for visitor in visitors]

    return buy


def test_a_stranger_cannot_name_its_address(statuses):
    assert statuses("127.0.0.2", "192.0.2.1", "192.0.2.2", None) == [202, 429, 429]
    assert statuses("127.0.0.3", "192.0.2.1") == [202]


def test_behind_proxies_the_client_is_the_rightmost_stranger_less_its_port(statuses):
    assert statuses(PROXY, "192.0.2.1:50000", "192.0.2.2:50000") == [202, 202]
    assert statuses(PROXY, "192.0.2.3, 192.0.2.1:50001, fd00::1", "::ffff:192.0.2.2") == [429, 429]
    assert statuses(PROXY, "192.0.2.4, unknown", "192.0.2.5, unknown", None) == [202, 429, 429]


def test_ipv6_is_grouped_by_64(statuses):
    assert statuses(PROXY, "2001:db8:0:1::1", "[2001:db8:0:1:f::2]:443", "2001:db8:0:2::1") == [202, 429, 202]


def test_a_bad_proxy_stops_the_start(stack):
    result = run(GATEWAY, settings=stack.settings | {"SECKILL_TRUSTED_PROXIES": "10.0.0.0/8, nginx"})

    assert result.returncode == 2
    assert "SECKILL_TRUSTED_PROXIES: `nginx` is not an address" in result.stderr
