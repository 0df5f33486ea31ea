"""Losses in PostgreSQL or Kafka, and the cure that the runbook gives an operator for each.

Seckill can get back only what one of its three servers still has. So a disaster begins once every sale is
open and no other fault is under way, and the next fault waits until the disaster has been made good.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from random import Random

from support import postgres

from .actors import Actors
from .brokers import await_all_in_sync, has_topics, set_data_aside
from .crowd import Crowd
from .cue import Cue
from .faults import Faults
from .forms import GATEWAYS, WORKERS
from .history import Call, History, LedgerLoss, Recovery, now
from .line_shop import LineShop
from .plan import ONLY_KAFKA_KNOWS, ONLY_REDIS_KNOWS, Blow
from .quiet_sale import QuietSale
from .shop import Shop
from .stack import Stack
from .tools import NoRecovery, ToolFailed, wait_until

LOST_SECONDS = 4  # Of selling, between the backup and the loss.
UNNOTICED_SECONDS = 16  # Past the 10 s that expiry waits after an outage, and then past every `pay_by`.
CURE_ATTEMPTS = 3

# The queues of changes that are on their way out of the ledger, as a table and a condition.
TO_REDIS = [("outbox", "sink LIKE 'redis%'")]
TO_THE_SHOP = [("outbox", "sink NOT LIKE 'redis%'"), ("webhooks", "true")]


class Disasters:
    def __init__(
        self,
        stack: Stack,
        history: History,
        actors: Actors,
        shop: Shop,
        lines: LineShop,
        crowds: list[Crowd],
        faults: Faults,
    ) -> None:
        self._stack = stack
        self._history = history
        self._actors = actors
        self._client = actors.client
        self._shop = shop
        self._lines = lines
        self._crowds = crowds
        self._faults = faults

    async def strike(self, blow: Blow, random: Random, cue: Cue | None) -> None:
        await self._await(self._are_all_sales_open, "every sale to be open")
        if len(self._stack.form.brokers) > 1:
            await await_all_in_sync(self._stack)
        await (self._empty_kafka(blow, cue) if blow.kind == "empty" else self._lose_ledger(blow, random, cue))

    async def _lose_ledger(self, blow: Blow, random: Random, cue: Cue | None) -> None:
        """A change that has not left the outbox is in the ledger alone, and no design could get it back. So
        the shop's changes are held back for the moment of the loss, and those that it was told of are
        delivered first. Purchases, cancels and expiry go on."""
        loss, quiet = LedgerLoss(), QuietSale(self._actors, self._shop)
        async with self._backup(blow.kind, loss, quiet, cue) as go_back, AsyncExitStack() as circumstances:
            if blow.circumstance == ONLY_REDIS_KNOWS:
                await self._await_announcements(loss)
                await circumstances.enter_async_context(self._frozen_kafka())
            await asyncio.gather(asyncio.sleep(LOST_SECONDS), quiet.take_payments())
            if blow.circumstance == ONLY_KAFKA_KNOWS:
                wipes = (Blow("wipe", target, 0, 0) for target in self._stack.form.redis_targets)
                await asyncio.gather(*(self._faults.strike(w, self._shop.open_sales[-1]) for w in wipes))
            async with self._client.shop_held_back():
                if blow.circumstance != ONLY_KAFKA_KNOWS:
                    await self._await_delivery(TO_REDIS)
                if blow.circumstance != ONLY_REDIS_KNOWS:
                    await self._await_announcements(loss)
                began = now()
                await asyncio.to_thread(go_back)
                loss.lost_by = now()
            await asyncio.sleep(blow.seconds)
        try:
            self._actors.spawn(quiet.keep_trying(UNNOTICED_SECONDS))
            restart = Blow("kill", random.choice(WORKERS), random.uniform(0, 8), 0.1)  # A hold outlasts it.
            await asyncio.gather(asyncio.sleep(UNNOTICED_SECONDS), self._faults.strike(restart, ""))
            loss.cure_began = now()
            await asyncio.gather(*map(self._stack.stop, WORKERS))
            await self._cure("replay")
            await asyncio.gather(*map(self._stack.start, WORKERS))
        finally:
            self._history.add(loss)
            self._faults.record(blow, began)

    @asynccontextmanager
    async def _backup(
        self, kind: str, loss: LedgerLoss, quiet: QuietSale, cue: Cue | None
    ) -> AsyncIterator[Callable[[], None]]:
        """Yields the function that puts the backup in the ledger's place. The backup is taken on the cue, so
        the ledger goes back into that phase of the draw."""
        directory = self._stack.directory
        standby, dump = postgres.Standby(directory), directory / "ledger.dump"
        try:
            if kind == "promote standby":
                await asyncio.to_thread(standby.start)
                back_up, go_back = standby.lag, standby.promote
            else:
                back_up = partial(postgres.dump, directory, dump)
                go_back = partial(postgres.restore, directory, dump, recreate=kind == "recreate")
            if cue:
                await cue.approach()
            await quiet.sell_out()
            if cue:
                await cue.arrive()
            loss.backup_began = now()
            await asyncio.to_thread(back_up)
            loss.backup_ended = now()
            yield go_back
        finally:
            await asyncio.to_thread(standby.remove)

    @asynccontextmanager
    async def _frozen_kafka(self) -> AsyncIterator[None]:
        began = now()
        with self._stack.frozen(*self._stack.form.brokers):
            yield
        self._faults.record(Blow("freeze", "kafka", 0, 0), began)

    async def _empty_kafka(self, blow: Blow, cue: Cue | None) -> None:
        """Purchases that no worker has read yet are then in Redis alone, so Redis is spared until the ledger
        has them."""
        if cue:
            await cue.approach()
            await cue.arrive()
        brokers, began = self._stack.form.brokers, now()
        try:
            await self._stack.kill(*brokers)
            orders = [order for crowd in self._crowds for order in crowd.latest_order_ids()]
            set_data_aside(self._stack)
            await asyncio.gather(*map(self._stack.start, brokers))
            await self._await(partial(has_topics, self._stack), "the topics to be made again")
            await asyncio.sleep(blow.seconds)
            await self._cure("publish")
        finally:
            self._faults.record(blow, began)
        began = now()
        await self._await(partial(self._are_written, orders), "the purchases that Kafka lost to be written")
        self._history.add(Recovery(began, now(), is_complete=True))

    async def _cure(self, command: str) -> None:
        for _ in range(CURE_ATTEMPTS):
            try:
                await self._stack.run_worker(command)
                return
            except ToolFailed as failure:
                last_words = str(failure)
                print(f"{command}: {last_words}", flush=True)
        raise NoRecovery(f"{command} did not succeed in {CURE_ATTEMPTS} attempts: {last_words}")

    async def _await_announcements(self, loss: LedgerLoss) -> None:
        loss.announced_until = now()
        await self._await_delivery(TO_THE_SHOP)

    async def _await_delivery(self, queues: list[tuple[str, str]]) -> None:
        """Of the changes that have been made by now. A webhook keeps the `created_at` of its outbox row."""
        rows = (
            f"SELECT FROM {table} WHERE {condition} AND created_at < to_timestamp({now()})"
            for table, condition in queues
        )
        statement = f"SELECT NOT EXISTS ({' UNION ALL '.join(rows)})"
        await self._await(partial(self._is_true, statement), "the outbox to be delivered")

    async def _are_all_sales_open(self) -> bool:
        views = (Call("view", GATEWAYS[0], sale) for sale in (*self._shop.open_sales, *self._lines.sales))
        return all(view.is_success for view in await asyncio.gather(*map(self._client.send, views)))

    async def _are_written(self, orders: list[str]) -> bool:
        ids = ",".join(set(orders))
        return await self._is_true(
            f"SELECT count(*) = {len(set(orders))} FROM orders WHERE id = ANY ('{{{ids}}}')"
        )

    async def _is_true(self, statement: str) -> bool:
        return (await self._stack.psql(statement)).strip() == "t"

    async def _await(self, condition: Callable[[], Awaitable[bool]], awaited: str) -> None:
        """For something that is Seckill's job, so that a wait in vain counts against it."""
        try:
            await wait_until(condition, awaited)
        except ToolFailed as failure:
            raise NoRecovery(str(failure)) from None
