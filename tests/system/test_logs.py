"""What goes into the logs. Their form, and the secrets of the stack, are checked after every test."""

from urllib.parse import urlsplit

from support.programs import GATEWAY, WORKER
from support.sale import buyers, tally
from support.timing import eventually

PASSWORD = "wrong-but-still-secret"


def with_wrong_password(url):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.username or ''}:{PASSWORD}@{parts.hostname}:{parts.port}").geturl()


def test_requests_are_not_logged(sale, launch):
    gateway = launch(GATEWAY)

    assert tally(sale.buy(buyer, via=gateway.api) for buyer in buyers(100))[202] == 10

    assert 0 < len(gateway.log.splitlines()) < 30


def test_not_even_debugging_shows_a_token(stack, sale, launch):
    gateway = launch(GATEWAY, SECKILL_LOG_LEVEL="debug")
    token = stack.token("ann")

    assert gateway.api.get(f"{sale.path}/orders", token=token).status == 200
    assert gateway.api.get(f"{sale.path}/orders", token=token + "A").status == 401

    gateway.stop()
    assert token.rsplit(".", 1)[1] not in gateway.log


def test_a_password_that_redis_refuses_is_not_shown(stack, launch):
    url = with_wrong_password(stack.settings["SECKILL_REDIS_URL"])

    gateway = launch(GATEWAY, wait=False, SECKILL_REDIS_URL=url, SECKILL_LOG_LEVEL="debug")

    eventually(lambda: "password" in gateway.log)
    assert PASSWORD not in gateway.log


def test_a_password_that_postgresql_refuses_is_not_shown(stack, launch):
    url = with_wrong_password(stack.settings["SECKILL_POSTGRES_URL"])

    worker = launch(WORKER, wait=False, SECKILL_POSTGRES_URL=url, SECKILL_LOG_LEVEL="debug")

    eventually(lambda: "password authentication failed" in worker.log)
    assert PASSWORD not in worker.log
