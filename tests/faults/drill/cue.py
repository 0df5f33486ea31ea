"""Times a fault to fall in one phase of a draw."""

import asyncio
from collections.abc import Callable

from .actors import Actors
from .history import History, Mishap, now
from .line_shop import ITEMS, LineSale

PATIENCE_SECONDS = 45
SEAL_SECONDS = 3  # After the close, the list is not fixed for one purchase deadline.
JOB_SECONDS = 0.15  # A little more than the workers' jobs rest between rounds.


class Cue:
    """It has two steps, so that a fault can make its slow preparations between them."""

    def __init__(self, actors: Actors, history: History, sale: LineSale, phase: str) -> None:
        self._actors = actors
        self._history = history
        self._phase = phase
        self.sale = sale

    async def approach(self) -> None:
        sale = self.sale
        if self._phase == "close":
            await asyncio.sleep(sale.closes_at - 1 - now())
        elif self._phase == "draw":
            await self._await(lambda: sale.state != "open", "close")
        else:
            await self._await(lambda: any(map(sale.serving, ITEMS)), "serve its line")

    async def arrive(self) -> None:
        """Ranking and serving take moments, so the cue starts them itself: with the beacon's value, or with
        a restock."""
        actors = self._actors
        if self._phase == "close":
            # Entries are on their way at the start of the close, and the list is made at its end.
            after = actors.random.choice((0, actors.random.uniform(0, SEAL_SECONDS), SEAL_SECONDS))
            await asyncio.sleep(self.sale.closes_at + after - now())
            await actors.pause(2 * JOB_SECONDS)
        elif self._phase == "draw":
            actors.spawn(self.sale.reveal())
            await asyncio.sleep(actors.random.uniform(0.02, JOB_SECONDS))
        else:
            actors.spawn(self.sale.restock())
            await actors.pause(JOB_SECONDS)

    async def _await(self, condition: Callable[[], bool], duty: str) -> None:
        give_up_at = now() + PATIENCE_SECONDS
        while not condition():
            if now() > give_up_at:
                what = f"{self.sale.id} did not {duty} in {PATIENCE_SECONDS} s without a fault"
                self._history.add(Mishap(now(), what))
                return
            await asyncio.sleep(0.02)
