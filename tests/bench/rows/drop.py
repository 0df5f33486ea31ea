"""A whole drop as browsers make it, with payments and webhooks. browsers.c has the steps."""

import os
import subprocess
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from urllib.parse import urlsplit

from ..bench import Bench
from ..checks import require, wait_until
from ..meter import Meter
from ..results import PROCESSES, Round, Table
from ..sale import Sale, await_outbox
from ..stack import BIN_DIR
from ..wrk import Load
from .purchases import WARM_UPS, commit_round, sale_numbers

BUYERS, UNITS, WAIT_EVERY = 50_000, 2500, 10
AT_ONCE = 4000

# The lines of the table by route: whose step each is, and which.
ROUTES = {
    "Connecting": ("losers", "connect"),
    "Reading the sale": ("losers", "read"),
    "Listing no orders": ("losers", "list"),
    "Hearing that it is sold out": ("losers", "buy"),
    "Disconnecting": ("losers", "leave"),
    "Joining the line, with its webhook": ("waiters", "buy"),
    "Listing one order": ("waiters", "poll-list"),
    "Buying, with its webhook": ("winners", "buy"),
    "Reading the order": ("winners", "see"),
    "Paying, with its webhook": ("winners", "pay"),
}


def await_webhooks(bench: Bench) -> None:
    await_outbox(bench.stack)
    wait_until(lambda: bench.stack.postgres.run("SELECT min(id) FROM webhooks") == "", "the webhooks")


def start_browsers(bench: Bench, sale: Sale, crowd: Load, *options: object) -> subprocess.Popen[str]:
    settings = bench.stack.settings
    ports = (urlsplit(url).port for url in (sale.public_url, settings["STACK_MERCHANT_URLS"]))
    return subprocess.Popen(
        [BIN_DIR / "browsers", *map(str, (*ports, sale.name, crowd.token_file, AT_ONCE, *options))],
        env={"ADMIN_TOKEN": settings["SECKILL_ADMIN_TOKEN"]},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def new_meter(bench: Bench) -> tuple[Meter, float]:
    return Meter(bench.stack.pids(*PROCESSES), bench.stack.redis), time.monotonic()


def whole_drop(bench: Bench, crowd: Load) -> Round:
    """The clock runs on until the shop has had every webhook."""
    sale = Sale(bench.stack, f"sale-{next(sale_numbers)}", UNITS)
    meter, began = new_meter(bench)
    with start_browsers(bench, sale, crowd, WAIT_EVERY) as browsers:
        output = browsers.communicate()[0]
    require(browsers.returncode == 0, "a browser had a wrong answer")
    paid, waiting, refused = map(int, output.split())
    await_webhooks(bench)
    result = meter.read(crowd.buyers, time.monotonic() - began)
    require(paid == sale.counted("paid") == UNITS, f"{paid} paid for {UNITS} units")
    require(paid + waiting + refused == crowd.buyers, "some buyers did not come")
    sale.check(paid + waiting)
    return result


def in_step(bench: Bench, crowd: Load, who: str) -> Iterator[tuple[str, Round]]:
    sale = Sale(bench.stack, f"sale-{next(sale_numbers)}", AT_ONCE if who == "winners" else 1)
    if who != "winners":
        sale.sell_out()
    await_webhooks(bench)
    orders = sale.counted("orders") + (0 if who == "losers" else AT_ONCE)
    meter, began = new_meter(bench)
    with start_browsers(bench, sale, crowd, int(who == "waiters"), "in-step") as browsers:
        assert browsers.stdout is not None
        while len(words := browsers.stdout.readline().split()) == 2:
            step, count = words[0], int(words[1])
            if who != "losers" and step in ("buy", "pay"):
                sale.await_ledger(orders)
                await_webhooks(bench)
            if count > 0:
                yield step, meter.read(count, time.monotonic() - began)
            meter, began = new_meter(bench)
            print(file=browsers.stdin, flush=True)
    require(browsers.returncode == 0, "a browser had a wrong answer")
    sale.check(orders)


def costs(rounds: list[Round]) -> list[str]:
    each = [median(one.cpu_us[process] for one in rounds) for process in PROCESSES]
    return [f"{cost:.1f}" for cost in (*each, sum(each))]


def drop(bench: Bench) -> Iterator[Table]:
    stack = bench.stack
    Sale(stack, f"sale-{next(sale_numbers)}", 1).sell_out()
    for _ in range(WARM_UPS):
        commit_round(bench)
    secret = f"whsec_{b64encode(os.urandom(32)).decode()}"
    stack.restart("worker-1", WEBHOOK_URL=bench.nginx.url("/webhooks"), WEBHOOK_SECRET=secret)

    crowd = Load.prepare(stack, 0, BUYERS, "crowd")
    rounds = [whole_drop(bench, crowd) for _ in range(1 + bench.rounds)][1:]
    name = f"{BUYERS:,} buyers, {UNITS:,} units, and 1 in {WAIT_EVERY} willing to wait"
    yield Table(
        "A whole drop: µs of CPU for each buyer",
        ["", "Buyers a second", *PROCESSES.values(), "All"],
        [[name, f"{median(each.rate for each in rounds):,.0f}", *costs(rounds)]],
    )

    wave = Load.prepare(stack, 0, AT_ONCE, "wave")
    steps = defaultdict[tuple[str, str], list[Round]](list)
    for who in ("losers", "waiters", "winners") * bench.rounds:
        for step, result in in_step(bench, wave, who):
            steps[who, step].append(result)
    yield Table(
        f"By route: µs of CPU for each of {AT_ONCE:,} buyers who take the step together",
        ["", *PROCESSES.values(), "All"],
        [[route, *costs(steps[step])] for route, step in ROUTES.items()],
    )
