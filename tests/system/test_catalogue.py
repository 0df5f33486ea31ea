"""Requests for sales that Redis lacks must not become PostgreSQL's load."""

import itertools
import re
import resource
from collections import Counter
from contextlib import ExitStack

import pytest

from support.http import total
from support.retirement import retire_sale
from support.sale import UNAVAILABLE, as_shop_sees, tally
from support.timing import eventually
from support.tools import sql

LOADS = 'seckill_sale_loads_total{cause="retired"}'


@pytest.fixture
def queries_naming(stack):
    """The statements that PostgreSQL itself has logged with a parameter that starts so, from any client.

    The workers' polling names no sale, and so is left out.
    """
    log = stack.directory / "postgres.log"

    def set_logging(level):
        sql(stack, f"ALTER SYSTEM SET log_statement = '{level}'")
        sql(stack, "SELECT pg_reload_conf()")
        eventually(lambda: sql(stack, "SHOW log_statement") == level)

    def find(prefix):
        entries = log.read_bytes()[start:].decode(errors="replace").split("LOG:  execute")[1:]
        return [entry for entry in entries if f"= '{prefix}" in entry]

    set_logging("all")
    start = log.stat().st_size
    yield find
    set_logging("none")


@pytest.fixture
def open_wires(stack):
    """Opens so many connections, in turn to each gateway."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    with ExitStack() as wires:
        yield lambda count: [wires.enter_context(stack.gateways[n % 2].wire()) for n in range(count)]
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def get(sale_id):
    return f"GET /v1/sales/{sale_id} HTTP/1.1\r\nHost: shop\r\n\r\n"


def test_100_000_made_up_ids_cause_almost_no_queries(stack, queries_naming, new_sale, open_wires):
    real = new_sale()
    eventually(lambda: stack.gateway.get("/v1/sales/none").status == 404)  # The catalogue is filled.
    wires, numbers, codes = open_wires(250), itertools.count(), Counter()

    for wire in wires:
        wire.send("".join(get(f"made-up-{next(numbers)}") for _ in range(400)))
        wire.finish_sending()
    for wire in wires:
        codes.update(re.findall(rb'"code":"(\w+)"', wire.receive_until_closed()))

    assert codes == {b"sale_not_found": 100_000}
    assert queries_naming(f"{real.id}'"), "the log shows no queries at all"
    assert len(queries_naming("made-up-")) <= 10  # A Bloom filter may let a few through.


def test_1_000_at_once_for_a_retired_sale_cause_one_load(stack, new_sale, launch, request, open_wires):
    sale = new_sale(limits=[{"scope": "buyer", "rate": 0.001, "burst": 100}])  # It would last for days.
    paid = sale.pay(sale.order("ann", key="k")).expect(200)["order"]
    retire_sale(stack, launch, sale)
    assert sale.report()["ok"]
    assert sale.report()["items"][0]["redis"] is None
    loads = total(stack.worker_operations, LOADS)
    queries_naming = request.getfixturevalue("queries_naming")  # Counts from here.
    wires = open_wires(1000)

    for wire in wires:
        wire.send(get(sale.id))
    replies = [wire.receive() for wire in wires]

    assert tally(replies).keys() <= {200, UNAVAILABLE}  # A buyer waits for a load for only a second.
    views = [eventually(sale.public), *(reply.json for reply in replies if reply.status == 200)]
    assert {(view["state"], view["items"][0]["remaining"]) for view in views} == {("ended", 9)}
    eventually(lambda: total(stack.worker_operations, LOADS) == loads + 1)
    assert 1 <= len(queries_naming(f"{sale.id}'")) <= 20
    assert as_shop_sees(sale.buy("ann", key="k").expect(200)) == paid
