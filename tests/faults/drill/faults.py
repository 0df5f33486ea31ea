"""Does the harm that the plan calls for, and then starts again what it stopped. Repair is Seckill's job."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

from .brokers import await_all_in_sync
from .cluster import Cluster
from .cue import Cue
from .forms import PROGRAMS, WORKERS
from .history import Fault, History, Mishap, QueueLoss, now
from .plan import Blow
from .sockets import can_cut, cut_connections
from .stack import Stack

END_SESSIONS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                  WHERE datname = current_database() AND pid <> pg_backend_pid()"""
REQUEST_STREAM = "seckill:v1:{-queue}:seckill_requests"


class Faults:
    def __init__(self, stack: Stack, history: History, random: Random) -> None:
        self._stack = stack
        self._form = stack.form
        self._history = history
        self._random = random
        self._cluster = Cluster(stack, random)
        self._turns = {name: asyncio.Lock() for name in stack.form.services}
        self._can_cut_kafka = can_cut(stack.process(PROGRAMS[0]))
        self.count = 0

    async def prepare(self) -> None:
        if self._form.has_kafka and not self._can_cut_kafka:
            print("Connections to Kafka will not be cut: this system does not allow pidfd_getfd.", flush=True)
        await self._back_up()

    async def strike(self, blow: Blow, sale: str, cue: Cue | None = None) -> None:
        """A blow at the cluster falls on the primary of one of the sale's shards."""
        if (blow.kind, blow.target) == ("cut", "kafka") and not self._can_cut_kafka:
            return
        harm = {
            "kill": self._kill,
            "freeze": self._freeze,
            "cut": self._cut,
            "outage": self._outage,
            "wipe": self._wipe,
            "roll back": self._roll_back,
            "roll far back": self._roll_far_back,
            "fail over": self._fail_over,
            "switch over": self._switch_over,
            "promote stale": self._promote_stale,
            "move slot": partial(self._move_slot, sale),
        }[blow.kind]
        await asyncio.sleep(blow.delay_seconds)
        if cue:
            await cue.approach()
        async with self._turn(blow.target):
            blow = replace(blow, target=await self._aim(blow, sale))
            if cue:
                await cue.arrive()
            began = now()
            await harm(blow)
            self.record(blow, began)

    def record(self, blow: Blow, began: float) -> None:
        self._history.add(Fault(blow.kind, blow.target, began, now()))
        self.count += 1

    @asynccontextmanager
    async def _turn(self, target: str) -> AsyncIterator[None]:
        """A target has one fault at a time. The brokers are one target, and "redis" is all the nodes."""
        is_broker = target.startswith("kafka")
        names = self._form.brokers if is_broker else self._members(target)
        async with AsyncExitStack() as turns:
            for name in names:
                await turns.enter_async_context(self._turns[name])
            await self.revive(*names)
            if len(names) > 1 and target != "workers":
                await (await_all_in_sync(self._stack) if is_broker else self._cluster.await_whole())
            yield

    def _members(self, target: str) -> tuple[str, ...]:
        return {"redis": self._form.nodes, "workers": WORKERS}.get(target, (target,))

    async def _aim(self, blow: Blow, sale: str) -> str:
        if blow.target in (*self._form.services, "workers") or blow.kind in ("cut", "outage", "move slot"):
            return blow.target
        if blow.target == "kafka":
            return self._random.choice(self._form.brokers)
        return (await self._cluster.any_shard(sale)).primary

    async def revive(self, *names: str) -> None:
        """Reports those that have died unasked."""
        for name in names:
            if not self._stack.process(name).is_running():
                self._history.add(Mishap(now(), f"{name} exited, and the drill had not killed it"))
                await self._stack.start(name)

    async def _kill(self, blow: Blow) -> None:
        names = self._members(blow.target)
        try:
            await self._stack.kill(*names)
            await asyncio.sleep(blow.seconds)
        finally:
            await asyncio.gather(
                *map(self._stack.start, names)
            )  # Even if interrupted: others may wait for it.

    async def _freeze(self, blow: Blow) -> None:
        with self._stack.frozen(*self._members(blow.target)):
            await asyncio.sleep(blow.seconds)

    async def _stop(self, blow: Blow) -> None:
        names = self._members(blow.target)
        try:
            await asyncio.gather(*map(self._stack.stop, names))
            await asyncio.sleep(blow.seconds)
        finally:
            await asyncio.gather(*map(self._stack.start, names))

    async def _outage(self, blow: Blow) -> None:
        """No payment can be taken for longer than any order has to be paid in."""
        await self._random.choice((self._kill, self._freeze, self._stop))(blow)

    async def _cut(self, blow: Blow) -> None:
        if blow.target in self._form.redis_targets:
            for node in self._members(blow.target):
                await self._stack.redis(node, "CLIENT", "KILL", "TYPE", "normal")
        elif blow.target == "postgres":
            await self._stack.psql(END_SESSIONS)
        else:
            for name, broker in product(PROGRAMS, self._form.brokers):
                cut_connections(self._stack.process(name), self._stack.port(broker))

    async def _wipe(self, blow: Blow) -> None:
        async with self._losing_queue(blow.target):
            await self._stack.redis(blow.target, "FLUSHALL")

    @asynccontextmanager
    async def _losing_queue(self, node: str) -> AsyncIterator[None]:
        """Workers delete a request from the stream once they have written it, so only those from its oldest
        entry on can be lost."""
        if self._form.has_kafka:
            yield
            return
        asked_at = now()
        entry = await self._stack.redis(node, "XRANGE", REQUEST_STREAM, "-", "+", "COUNT", "1")
        oldest_entry = min(asked_at, int(entry.partition("-")[0]) / 1000) if entry.strip() else asked_at
        yield
        self._history.add(QueueLoss(oldest_entry, now()))

    async def _roll_back(self, blow: Blow) -> None:
        """By moments, as in a failover to a replica that lags."""
        await self._take_snapshot(blow.target)
        await asyncio.sleep(blow.seconds)
        await self._roll_far_back(blow)

    async def _roll_far_back(self, blow: Blow) -> None:
        """To the last snapshot, as in a restore from a backup. It becomes the base of a new log."""
        async with self._losing_queue(blow.target):
            await self._stack.kill(blow.target)
        log = self._stack.directory / blow.target / "appendonlydir"
        shutil.rmtree(log)
        log.mkdir()
        shutil.copy(self._snapshot(blow.target), log / "appendonly.aof.1.base.rdb")
        (log / "appendonly.aof.manifest").write_text("file appendonly.aof.1.base.rdb seq 1 type b\n")
        await self._stack.start(blow.target)

    async def _fail_over(self, blow: Blow) -> None:
        """The primary stays dead until the cluster has replaced it."""
        replica = await self._cluster.replica_of(blow.target)
        try:
            await self._stack.kill(blow.target)
            await self._cluster.await_promotion(replica)
            await asyncio.sleep(blow.seconds)
        finally:
            await self._stack.start(blow.target)

    async def _switch_over(self, blow: Blow) -> None:
        """As for maintenance: the replica catches up first, so nothing is lost."""
        await self._cluster.promote(await self._cluster.replica_of(blow.target))

    async def _promote_stale(self, blow: Blow) -> None:
        await self._cluster.promote_stale(blow.target, blow.seconds)

    async def _move_slot(self, sale: str, blow: Blow) -> None:
        """A node that is restored with another's keys waits for an operator, so older backups will not do."""
        await self._cluster.move_slot(await self._cluster.any_shard(sale), blow.seconds)
        await self._back_up()

    async def _back_up(self) -> None:
        await asyncio.gather(*map(self._take_snapshot, self._form.nodes + self._form.pools))

    async def _take_snapshot(self, node: str) -> None:
        await self._stack.redis(node, "SAVE")
        (self._stack.directory / node / "dump.rdb").replace(self._snapshot(node))

    def _snapshot(self, node: str) -> Path:
        return self._stack.directory / f"{node}-snapshot.rdb"
