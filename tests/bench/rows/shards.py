"""How the work of accepting purchases of one hot item lies on a cluster's primaries, by its shards."""

from collections.abc import Iterator
from statistics import median

from ..bench import Bench
from ..results import Round, Table
from ..sale import Sale
from .forms import for_shards, rehearsed
from .purchases import count_accepted

SHARDS = 3  # One for each primary.
LIMITS = {"no limits": (), "a sale rule": ("sale",), "a buyer rule and a sale rule": ("sale", "buyer")}
HEADINGS = ["", "A second", "Server", "Busiest primary", "Second", "Third", "Replicas", "Busiest, to 1 shard"]


def primary_costs(result: Round, primaries: list[str]) -> list[float]:
    """The busiest first, as each sale has its home elsewhere."""
    return sorted((result.cpu_us[name] for name in primaries), reverse=True)


def line(name: str, rounds: list[Round], unsplit: list[Round], primaries: list[str]) -> list[str]:
    costs = [primary_costs(each, primaries) for each in rounds]
    medians = [median(column) for column in zip(*costs, strict=True)]
    ratios = [ours[0] / primary_costs(each, primaries)[0] for ours, each in zip(costs, unsplit, strict=True)]
    replicas = [name for name in rounds[0].cpu_us if name.startswith("redis") and name not in primaries]
    return [
        name,
        f"{median(each.rate for each in rounds):,.0f}",
        f"{median(each.cpu_us['server'] for each in rounds):.1f}",
        *(f"{cost:.1f} ({cost / sum(medians):.0%})" for cost in medians),
        f"{median(sum(each.cpu_us[name] for name in replicas) for each in rounds):.1f}",
        "" if rounds is unsplit else f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})",
    ]


def shards(bench: Bench) -> Iterator[Table]:
    """The worker is stopped meanwhile, as in the row `accepted`. No shard runs out, so no unit moves."""
    stack, bench = bench.stack, rehearsed(bench, bench.stack)
    primaries = stack.primaries()
    cases = [(limits, count) for limits in LIMITS for count in (1, SHARDS)]
    turns = [cases[-1], *cases * bench.rounds]  # The first is a warm-up.
    sales = [
        Sale(stack, f"hot-{number}", SHARDS * bench.load.buyers, LIMITS[limits], shards=count)
        for number, (limits, count) in enumerate(turns)
    ]
    stack.stop_worker()
    results, counts = [], []
    for sale, (_, count) in zip(sales, turns, strict=True):
        results.append(for_shards(bench, count).press_seckill(sale.purchase_url))
        counts.append(count_accepted(bench, sale, results[-1]))
    stack.start_worker()
    for sale, count in zip(sales, counts, strict=True):
        sale.check(count)

    rounds = {case: results[1 + place :: len(cases)] for place, case in enumerate(cases)}
    lines = [
        line(f"{count} shard{'s' * (count > 1)}, {limits}", each, rounds[limits, 1], primaries)
        for (limits, count), each in rounds.items()
    ]
    yield Table("Accepted purchase on a cluster, with each primary's share", HEADINGS, lines)
