"""Who may use the merchant API."""

import pytest

from support.http import Endpoint
from support.programs import WORKER

UNAUTHORIZED = (401, "unauthorized")


@pytest.fixture
def stranger(stack):
    return Endpoint(stack.merchant.url)


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/sales"),
        ("GET", "/sales/winter"),
        ("PUT", "/sales/winter"),
        ("POST", "/sales/winter/pause"),
        ("POST", "/sales/winter/resume"),
        ("GET", "/orders"),
        ("GET", "/orders/abc"),
        ("POST", "/orders/abc/pay"),
        ("POST", "/orders/abc/refund"),
        ("POST", "/orders/abc/cancel"),
    ],
)
def test_every_route_needs_the_admin_token(stranger, method, path):
    assert stranger.request(method, f"/admin/v1{path}").outcome == UNAUTHORIZED


def test_only_the_whole_token_will_do(stack, stranger):
    near_misses = [stack.admin_token[:-1], stack.admin_token + "0", stack.token("ann")]

    outcomes = [stranger.get("/admin/v1/sales", token=token).outcome for token in near_misses]

    assert outcomes == [UNAUTHORIZED] * 3


def test_both_tokens_work_during_a_rotation(stack, launch):
    new_token = "a-new-admin-token-of-more-than-thirty-two-bytes"

    worker = launch(WORKER, SECKILL_ADMIN_TOKEN=new_token, SECKILL_ADMIN_TOKEN_PREVIOUS=stack.admin_token)

    assert worker.api.get("/admin/v1/sales", token=new_token).outcome == 200
    assert worker.api.get("/admin/v1/sales", token=stack.admin_token).outcome == 200


def test_a_gateway_has_no_merchant_api(stack):
    assert stack.gateway.get("/admin/v1/sales", token=stack.admin_token).outcome == (404, "not_found")
