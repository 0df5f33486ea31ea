"""What goes into the logs. Their form, and the secrets of the stack, are checked after every test."""

import re
from urllib.parse import urlsplit

from support.managed import running
from support.programs import GATEWAY, WORKER, free_addresses
from support.sale import buyers, tally
from support.timing import eventually
from support.tools import redis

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


def test_a_password_that_redis_quotes_back_is_not_shown(launch, tmp_path):
    (address,) = free_addresses(1)
    host, port = address.split(":")
    server = [
        "redis-server",
        "--bind",
        host,
        "--port",
        port,
        "--dir",
        tmp_path,
        "--rename-command",
        "AUTH",
        "",
    ]

    with running(server, tmp_path / "redis.log"):
        gateway = launch(GATEWAY, wait=False, SECKILL_REDIS_URL=f"redis://:{PASSWORD}@{address}")
        eventually(lambda: "unknown command 'AUTH'" in gateway.log)
    assert PASSWORD not in gateway.log


def test_hosts_that_are_no_cluster_are_reported_once(stack, launch):
    def times_asked():
        found = re.search(r"cmdstat_cluster\|slots:calls=(\d+)", redis(stack, "INFO", "commandstats"))
        return int(found[1]) if found else 0

    url = urlsplit(stack.settings["SECKILL_REDIS_URL"])
    twice = url._replace(netloc=f"{url.netloc},{url.hostname}:{url.port}").geturl()
    before = times_asked()
    gateway = launch(GATEWAY, wait=False, SECKILL_THREADS=1, SECKILL_REDIS_URL=twice)

    eventually(lambda: times_asked() > before + 3)
    assert gateway.log.count("does not show its cluster") == 1


def test_a_password_that_postgresql_refuses_is_not_shown(stack, launch):
    url = with_wrong_password(stack.settings["SECKILL_POSTGRES_URL"])

    worker = launch(WORKER, wait=False, SECKILL_POSTGRES_URL=url, SECKILL_LOG_LEVEL="debug")

    eventually(lambda: "password authentication failed" in worker.log)
    assert PASSWORD not in worker.log
