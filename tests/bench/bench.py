"""What every row has to work with: a fresh stack, nginx beside it, and buyers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .checks import check_all_accepted, check_answered
from .meter import Meter
from .nginx import Nginx, running_nginx
from .results import Round
from .stack import Form, Stack, running_stack
from .wrk import Load


@dataclass(frozen=True)
class Sizes:
    """As the command line has them."""

    rounds: int
    seconds: int
    draws: int
    entries: int
    orders: int


@dataclass(frozen=True)
class Bench:
    directory: Path
    stack: Stack
    nginx: Nginx
    load: Load
    rounds: int
    draws: int
    entries: int
    orders: int

    def press(self, url: str, pids: dict[str, int], *options: str) -> Round:
        meter = Meter(pids, self.stack.redis)
        totals = self.load.run(url, *options)
        check_answered(totals)
        return meter.read(totals.replies, totals.duration_us / 1e6, totals)

    def press_seckill(self, url: str, *options: str) -> Round:
        return self.press(url, self.stack.pids("server", "redis", "kafka"), *options)

    def press_nginx(self, url: str) -> Round:
        return self.press(url, {"server": self.nginx.pid} | self.stack.pids("redis"))

    def recipe_round(self) -> Round:
        self.nginx.open_sale(self.load.buyers)
        result = self.press_nginx(self.nginx.recipe_url)
        check_all_accepted(result.totals, self.load, self.nginx.units_taken())
        return result


@contextmanager
def running_bench(directory: Path, form: Form | None, sizes: Sizes) -> Iterator[Bench]:
    with (
        running_stack(directory / "stack", form) as stack,
        running_nginx(directory / "nginx", stack.redis) as nginx,
    ):
        load = Load.prepare(stack, sizes.seconds)
        yield Bench(directory, stack, nginx, load, sizes.rounds, sizes.draws, sizes.entries, sizes.orders)
