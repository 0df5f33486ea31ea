"""What a stack costs while nobody buys, and what a very large sale costs Redis while few do."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from ..bench import Bench
from ..checks import require
from ..client import call
from ..meter import Meter
from ..results import PROCESSES, Table
from ..sale import Sale

ITEMS, SHARDS = 1000, 64
SECONDS = 10  # What recurs least often, reading all of a shard's items, recurs in this time.
TRICKLE_RATE = 10  # Each purchase then renews the gateway's lease, as in a crowd.


def line(bench: Bench, name: str, second: Callable[[], object]) -> list[str]:
    shares = []
    for _ in range(bench.rounds):
        meter, began = Meter(bench.stack.pids(*PROCESSES), bench.stack.redis), time.monotonic()
        for _ in range(SECONDS):
            second()
        seconds = time.monotonic() - began
        shares.append([used_us / 1e6 / seconds for used_us in meter.read(1, seconds).cpu_us.values()])
    columns = [*zip(*shares, strict=True), map(sum, shares)]
    return [name, *(f"{median(column):.1%}" for column in columns)]


def idle(bench: Bench) -> Iterator[Table]:
    Sale(bench.stack, "small", 1).sell_out()
    lines = [line(bench, "Idle, with one small sale", lambda: time.sleep(1))]
    sale = Sale(bench.stack, "large", 10**6, item_count=ITEMS, shards=SHARDS)
    lines.append(line(bench, f"Idle, with {ITEMS:,} items in {SHARDS} shards", lambda: time.sleep(1)))

    count = bench.rounds * SECONDS * TRICKLE_RATE
    buyers = enumerate(bench.stack.tokens(f"buyer-{number}" for number in range(count)).split())

    def trickle() -> None:
        began = time.monotonic()
        for turn in range(1, TRICKLE_RATE + 1):
            number, token = next(buyers)
            reply = call("POST", sale.purchase_url, token, {"sku": sale.skus[number % ITEMS]})
            require(reply.status == 202, f"a purchase was refused: {reply}")
            time.sleep(max(0, began + turn / TRICKLE_RATE - time.monotonic()))

    lines.append(line(bench, f"The same, with {TRICKLE_RATE} purchases a second", trickle))
    sale.check(count)
    yield Table("The share of one core", ["", *PROCESSES.values(), "All"], lines)
