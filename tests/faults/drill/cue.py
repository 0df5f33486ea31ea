"""Times a fault to fall in one phase of a draw."""

import asyncio
from collections.abc import Callable

from .actors import Actors
from .history import History, Mishap, now
from .line_shop import ITEMS, LineSale

PATIENCE_SECONDS = 45
FIRST_HOLD_SECONDS = 5  # A draw may have had no entries, and then serves nobody.
SEAL_SECONDS = 3  # After the close, the list is not fixed for one purchase deadline.
JOB_SECONDS = 0.15  # A little more than the workers' jobs rest between rounds.


async def happens(condition: Callable[[], bool], seconds: float) -> bool:
    give_up_at = now() + seconds
    while not condition() and now() < give_up_at:
        await asyncio.sleep(0.02)
    return condition()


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
            await self._await_state("closed", "drawn")
        else:
            await self._await_state("drawn")
            await happens(lambda: any(map(sale.serving, ITEMS)), FIRST_HOLD_SECONDS)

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

    async def _await_state(self, *states: str) -> None:
        if not await happens(lambda: self.sale.state in states, PATIENCE_SECONDS):
            what = f"{self.sale.id} was still {self.sale.state} after {PATIENCE_SECONDS} s without a fault"
            self._history.add(Mishap(now(), what))
