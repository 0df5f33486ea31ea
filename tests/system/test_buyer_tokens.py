"""Which buyers' tokens a gateway believes."""

import time

import jwt
import pytest

from support.programs import GATEWAY, run

UNAUTHORIZED = (401, "unauthorized")
OTHER_SECRET = "another secret, of more than thirty-two bytes"


def claims(**changes):
    merged = {"sub": "ann", "exp": int(time.time()) + 3600} | changes
    return {name: value for name, value in merged.items() if value is not None}


@pytest.fixture
def present(stack, sale):
    """The outcome of asking for one's orders with a token."""
    return lambda token, via=stack.gateway: via.get(f"{sale.path}/orders", token=token).outcome


def test_claims_and_headers_that_mean_nothing_here_are_ignored(stack, present):
    extras = claims(nbf=int(time.time()) - 5, exp=time.time() + 60.5, roles=["a"], profile={"name": "安"})

    assert present(jwt.encode(extras, stack.jwt_secret, headers={"kid": "2030-01"})) == 200


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"exp": int(time.time()) - 3600}, id="expired"),
        pytest.param({"exp": None}, id="no exp"),
        pytest.param({"exp": "9999999999"}, id="exp as text"),
        pytest.param({"nbf": int(time.time()) + 86400}, id="not yet valid"),
        pytest.param({"sub": None}, id="no sub"),
        pytest.param({"sub": ""}, id="empty sub"),
        pytest.param({"sub": "a" * 256}, id="long sub"),
        pytest.param({"sub": "ann\nbob"}, id="line break in sub"),
        pytest.param({"sub": "ann\0bob"}, id="NUL in sub"),
        pytest.param({"sub": 1.5}, id="fraction as sub"),
        pytest.param({"sub": True}, id="true as sub"),
    ],
)
def test_bad_claims_are_refused(stack, present, changes):
    assert present(jwt.encode(claims(**changes), stack.jwt_secret)) == UNAUTHORIZED


@pytest.mark.parametrize("number", [0, 42, 2**53 + 1, 10**40 + 1])
def test_a_sub_that_is_a_number_is_the_buyer_with_its_digits(sale, number):
    buyer = str(number)
    sale.claims[buyer] = {"sub": number}

    order = sale.order(buyer, key="k")

    sale.claims.clear()
    assert order["buyer"] == buyer
    assert sale.buy(buyer, key="k").expect(200) == order


def test_the_wrong_key_is_refused(present):
    assert present(jwt.encode(claims(), OTHER_SECRET)) == UNAUTHORIZED


def test_an_unsigned_token_is_refused(present):
    assert present(jwt.encode(claims(), None, algorithm="none")) == UNAUTHORIZED


@pytest.mark.filterwarnings("ignore:The HMAC key")
def test_the_token_does_not_choose_the_algorithm(stack, present):
    assert present(jwt.encode(claims(), stack.jwt_secret, algorithm="HS512")) == UNAUTHORIZED


def test_a_signature_does_not_fit_other_claims(stack, present):
    signed_part, _ = stack.token("bob").rsplit(".", 1)
    _, signature = stack.token("ann").rsplit(".", 1)

    assert present(f"{signed_part}.{signature}") == UNAUTHORIZED


@pytest.mark.parametrize("text", ["word", "..", "a.b.c", "a.b.c.d"])
def test_what_is_no_token_is_refused(present, text):
    assert present(text) == UNAUTHORIZED


def test_the_admin_token_is_no_buyer(stack, present):
    assert present(stack.admin_token) == UNAUTHORIZED


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/orders"), ("GET", "/orders"), ("GET", "/orders/abc"), ("POST", "/orders/abc/cancel")],
)
def test_every_route_for_orders_needs_a_token(stack, sale, method, path):
    reply = stack.gateway.request(method, sale.path + path)

    assert reply.outcome == UNAUTHORIZED
    assert reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_both_secrets_work_during_a_rotation(stack, present, launch):
    gateway = launch(GATEWAY, SECKILL_JWT_SECRET=OTHER_SECRET, SECKILL_JWT_SECRET_PREVIOUS=stack.jwt_secret)

    assert present(jwt.encode(claims(), OTHER_SECRET), gateway.api) == 200
    assert present(jwt.encode(claims(), stack.jwt_secret), gateway.api) == 200
    assert present(jwt.encode(claims(), OTHER_SECRET + "!"), gateway.api) == UNAUTHORIZED


def test_the_token_command_needs_only_the_secret(stack, present):
    result = run(GATEWAY, "token", "买家", settings={"SECKILL_JWT_SECRET": stack.jwt_secret})

    token = result.stdout.strip()
    assert result.returncode == 0, result.stderr
    assert jwt.decode(token, stack.jwt_secret, algorithms=["HS256"])["sub"] == "买家"
    assert present(token) == 200
