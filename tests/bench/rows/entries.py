"""What an entry costs, in a draw and on a waiting list, against a purchase that gets its unit."""

import time
from collections.abc import Iterator

from ..bench import Bench
from ..results import PROCESSES, Comparison, Measure, Round
from ..sale import Sale, as_draw
from .forms import rehearsed
from .purchases import commit_to, count_accepted, sale_numbers

DAY_SECONDS = 86_400
WAIT = "wait=true"  # Every buyer sends it, so that the requests are the same in all three sales.


def three_sales(bench: Bench) -> list[Sale]:
    """A draw that stays open, an ordinary sale, and one whose first buyer takes the only unit.

    The ordinary sale is in the middle, so that its round is next to both of the others.
    """
    stack, buyers, number = bench.stack, bench.load.buyers, next(sale_numbers)
    return [
        Sale(stack, f"draw-{number}", 1, **as_draw(time.time() + DAY_SECONDS)),
        Sale(stack, f"sale-{number}", buyers),
        Sale(stack, f"list-{number}", 1, max_waiting=buyers),
    ]


def compare(stage: str, processes: tuple[str, ...], rounds: list[Round]) -> Iterator[Comparison]:
    """The rounds are in the order of `three_sales`, over and over."""
    draws, purchases, lists = rounds[0::3], rounds[1::3], rounds[2::3]
    for title, ours in (("Draw entry", draws), ("Waiting-list entry", lists)):
        comparison = Comparison(f"{title}, {stage}", f"a purchase, {stage}", [Measure(processes)])
        for pair in zip(ours, purchases, strict=True):
            comparison.add(*pair)
        yield comparison


def committed_entries(bench: Bench) -> Iterator[Comparison]:
    """As in the row `committed`. The first three rounds are the warm-up."""
    rounds = [commit_to(bench, sale, WAIT) for _ in range(1 + bench.rounds) for sale in three_sales(bench)]
    yield from compare("committed", tuple(PROCESSES), rounds[3:])


def accepted_entries(bench: Bench) -> Iterator[Comparison]:
    """The worker is stopped meanwhile, as in the row `accepted`."""
    sales = [sale for _ in range(bench.rounds) for sale in three_sales(bench)]
    bench.stack.stop_worker()
    rounds, counts = [], []
    for sale in sales:
        rounds.append(bench.press_seckill(sale.purchase_url, WAIT))
        counts.append(count_accepted(bench, sale, rounds[-1]))
    bench.stack.start_worker()
    for sale, count in zip(sales, counts, strict=True):
        sale.check(count)
    yield from compare("accepted", ("server", "redis"), rounds)


def entries(bench: Bench) -> Iterator[Comparison]:
    bench = rehearsed(bench, bench.stack)
    yield from committed_entries(bench)  # First, so that PostgreSQL has no backlog's rows to vacuum.
    yield from accepted_entries(bench)
