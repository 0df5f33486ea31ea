"""The shop reports the payments for one hot item, against the rate at which its orders were committed."""

import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from ..bench import Bench
from ..checks import check_answered, require
from ..meter import Meter
from ..results import PROCESSES, Comparison, Measure, Round, Table
from ..sale import Sale, await_outbox, call_merchant
from ..wrk import CONNECTIONS
from .purchases import WARM_UPS, commit_to, sale_numbers

MANY_CONNECTIONS = 1024  # Each payment waits for its commit, so more of them make larger batches.
LONE_COUNT, LONE_PAUSE_SECONDS = 100, 0.05


def sell(bench: Bench) -> tuple[Sale, Round, list[str]]:
    """Also returns the orders' ids. Buyers pay in about the order in which they bought."""
    sale = Sale(bench.stack, f"sale-{next(sale_numbers)}", bench.load.buyers)
    selling = commit_to(bench, sale)
    orders = sorted(sale.orders(), key=lambda order: order["created_at"])
    return sale, selling, [order["id"] for order in orders]


def pay_for(bench: Bench, sale: Sale, order_ids: list[str]) -> Round:
    """The clock runs on after wrk, until Redis and seckill_events have every payment."""
    stack, order_file = bench.stack, bench.directory / "orders"
    order_file.write_text("".join(f"{order_id}\n" for order_id in order_ids))
    url, token = stack.settings["STACK_MERCHANT_URLS"], stack.settings["SECKILL_ADMIN_TOKEN"]
    meter = Meter(stack.pids(*PROCESSES), stack.redis)
    totals = bench.load.run_script("payments.lua", url, str(order_file), token)
    ended = time.monotonic()
    check_answered(totals)
    await_outbox(stack)
    result = meter.read(totals.replies, totals.duration_us / 1e6 + time.monotonic() - ended, totals)
    require(totals.refusals == 0, f"{totals.refusals} of {totals.replies} payments were refused")
    require(totals.sent <= len(order_ids), "the orders were used up, so some payments were repeats")
    require(totals.replies <= sale.counted("paid") <= totals.sent, "the ledger has other payments")
    await_outbox(stack)
    sale.check_audit()
    return result


def lone_wait(bench: Bench, order_id: str) -> float:
    time.sleep(LONE_PAUSE_SECONDS)
    began = time.monotonic()
    call_merchant(bench.stack, "POST", f"/orders/{order_id}/pay", {"payment_id": order_id})
    return time.monotonic() - began


def payments(bench: Bench) -> Iterator[Comparison | Table]:
    Sale(bench.stack, f"sale-{next(sale_numbers)}", 1).sell_out()
    for connections in CONNECTIONS, MANY_CONNECTIONS:
        shop = replace(bench, load=replace(bench.load, connections=connections))
        measures = [Measure(is_charted=connections == CONNECTIONS), Measure(tuple(PROCESSES))]
        comparison = Comparison(f"Payment, on {connections:,} connections", "Committed order", measures)
        for number in range(-WARM_UPS if connections == CONNECTIONS else 0, bench.rounds):
            sale, selling, order_ids = sell(bench)
            paying = pay_for(shop, sale, order_ids[:-LONE_COUNT])
            if number >= 0:
                comparison.add(paying, selling)
        yield comparison

    waits = [lone_wait(bench, order_id) * 1000 for order_id in order_ids[-LONE_COUNT:]]
    line = ["To its 200", f"{median(waits):.1f}", f"{max(waits):.1f}"]
    yield Table("A lone payment", ["", "p50 ms", "Worst ms"], [line])
