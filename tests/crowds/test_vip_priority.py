"""A VIP never waits behind the crowd's backlog, and a backlog of VIPs does not starve the crowd."""

import subprocess

from support.programs import ROOT
from support.sale import Sale, buyers, definition
from support.stack import WORKERS
from support.timing import eventually
from support.tools import slowed_ledger, sql

CROWD, VIPS = 62_000, 44_000
BATCH = 4000


def rush(stack, sale, names, token_file):
    token_file.write_text("\n".join(map(stack.token, names)))
    command = ["wrk", "--threads=1", "--connections=256", "--duration=2m", "--timeout=2m"]
    command += [f"--script={ROOT}/deploy/local/demo/crowd.lua", f"{stack.gateway.url}{sale.path}/orders"]
    output = subprocess.run([*command, "--", token_file], capture_output=True, text=True, check=True).stdout
    assert f"tally {len(names)} {len(names)}" in output


def written(stack, sale):
    """How many orders of the crowd, and of VIPs."""
    counts = "count(*) FILTER (WHERE buyer NOT LIKE 'vip%'), count(*) FILTER (WHERE buyer LIKE 'vip%')"
    return [
        int(count) for count in sql(stack, f"SELECT {counts} FROM orders WHERE sale = '{sale.id}'").split("|")
    ]


def crowd_written_beside_last_vips(stack, sale, count):
    orders = f"FROM orders WHERE sale = '{sale.id}' AND buyer"
    last_vips = f"SELECT updated_at AS at {orders} LIKE 'vip%' ORDER BY 1 DESC LIMIT {count}"
    span = f"SELECT tstzrange(min(at), max(at)) FROM ({last_vips}) AS last_vips"
    return int(sql(stack, f"SELECT count(*) {orders} NOT LIKE 'vip%' AND updated_at <@ ({span})"))


def test_vips_go_first_and_the_crowd_goes_on(stack, tmp_path):
    sale = Sale(stack, "rush")  # Too large for the fixtures' audit.
    sale.put(definition(stock=10**6, vip={})).expect(201)

    with stack.stopped(*WORKERS), slowed_ledger(stack, sale, 0.001) as slow_to:
        rush(stack, sale, buyers(CROWD), tmp_path / "tokens")
        stack.start("worker-1")
        assert sale.order("vip")["status"] == "pending_payment"
        assert written(stack, sale)[0] <= CROWD - 50_000

        rush(stack, sale, buyers(VIPS, "vip"), tmp_path / "tokens")
        slow_to(0.0001)
        eventually(lambda: written(stack, sale)[1] == VIPS + 1, seconds=60)
        assert BATCH <= crowd_written_beside_last_vips(stack, sale, 8 * BATCH) < 4 * BATCH

    eventually(lambda: written(stack, sale) == [CROWD, VIPS + 1], seconds=120)
    eventually(lambda: sale.report()["ok"])
