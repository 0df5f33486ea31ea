"""This build beside another, each in a stack of its own: whether a change has cost anything.

The two run at the same time, so that both meet the same noise.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier

from ..bench import Bench
from ..results import PROCESSES, Comparison, Measure, Round
from ..sale import Sale
from ..stack import running_stack
from ..wrk import Load
from .backlog import BACKLOG, EXPIRING, MOST_ROUNDS, drain, roll_back
from .forms import rehearsed
from .purchases import WARM_UPS, commit_round, count_accepted, refuse, sale_numbers

Trial = Callable[[Bench], Callable[[], Round]]  # Makes a stack ready, and returns what runs a round in it.
SLOW_DRAIN_RATE = 12_000
BOTH = Barrier(2, timeout=300)  # The timeout ends a run in which one side has failed.


def refusing(bench: Bench) -> Callable[[], Round]:
    sale = Sale(bench.stack, "sold-out", 1000)
    sale.sell_out()
    return lambda: refuse(bench, bench.press_seckill, sale.purchase_url)


def accept_round(bench: Bench) -> Round:
    sale = Sale(bench.stack, f"sale-{next(sale_numbers)}", bench.load.buyers)
    bench.stack.stop_worker()
    BOTH.wait()
    result = bench.press_seckill(sale.purchase_url)
    count = count_accepted(bench, sale, result)
    bench.stack.start_worker()
    sale.await_ledger(count)
    return result


def draining(bench: Bench) -> Callable[[], Round]:
    load = Load.prepare(bench.stack, bench.load.seconds, BACKLOG, "many")
    return lambda: drain(bench.stack, f"sale-{next(sale_numbers)}", load, BOTH)


def rolling_back(bench: Bench) -> Callable[[], Round]:
    load = Load.prepare(bench.stack, bench.load.seconds, EXPIRING, "few")
    return lambda: roll_back(bench.stack, f"sale-{next(sale_numbers)}", load, SLOW_DRAIN_RATE, BOTH)


# For each row: the title, the trial, and the number of rounds to warm up with.
TRIALS: dict[str, list[tuple[str, Trial, int]]] = {
    "sold-out": [("Sold-out answer", refusing, 1)],
    "accepted": [("Accepted purchase", lambda side: partial(accept_round, side), WARM_UPS)],
    "committed": [("Committed order", lambda side: partial(commit_round, side), WARM_UPS)],
    "backlog": [(f"Draining {BACKLOG:,}", draining, 0), (f"Rolling back {EXPIRING:,}", rolling_back, 0)],
}


def together(*sides: Callable[[], Round]) -> list[Round]:
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda side: side(), sides))


def builds(programs: Path, row: str, bench: Bench) -> Iterator[Comparison]:
    rounds = min(bench.rounds, MOST_ROUNDS) if row == "backlog" else bench.rounds
    with running_stack(bench.directory / "other", {"STACK_BIN_DIR": str(programs)}) as stack:
        sides = rehearsed(bench, bench.stack), rehearsed(bench, stack)
        for title, trial, warm_ups in TRIALS[row]:
            comparison = Comparison(
                title, "the other build", [Measure(), Measure(processes=tuple(PROCESSES))]
            )
            ours, theirs = map(trial, sides)
            for _ in range(warm_ups):
                together(ours, theirs)
            for _ in range(rounds):
                comparison.add(*together(ours, theirs))
            yield comparison
