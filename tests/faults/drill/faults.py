"""Does the harm that the plan calls for, and then starts again what it stopped. Repair is Seckill's job."""

import asyncio
import shutil
import signal

from .history import Fault, History, Mishap, now
from .plan import Blow
from .processes import Process
from .sockets import can_cut, cut_connections
from .stack import PROGRAMS, SERVICES, Stack

END_SESSIONS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                  WHERE datname = current_database() AND pid <> pg_backend_pid()"""


class Faults:
    def __init__(self, stack: Stack, history: History) -> None:
        self._stack = stack
        self._history = history
        self._turns = {name: asyncio.Lock() for name in SERVICES}  # A target has one fault at a time.
        self._snapshot = stack.directory / "redis-snapshot.rdb"
        self._can_cut_kafka = can_cut(stack.process(PROGRAMS[0]))
        self.count = 0

    async def prepare(self) -> None:
        if not self._can_cut_kafka:
            print("Connections to Kafka will not be cut: this system does not allow pidfd_getfd.", flush=True)
        await self._take_snapshot()

    async def strike(self, blow: Blow) -> None:
        if (blow.kind, blow.target) == ("cut", "kafka") and not self._can_cut_kafka:
            return
        harm = {
            "kill": self._kill,
            "freeze": self._freeze,
            "cut": self._cut,
            "wipe": self._wipe,
            "roll back": self._roll_back,
            "roll far back": self._roll_far_back,
        }[blow.kind]
        await asyncio.sleep(blow.delay_seconds)
        async with self._turns[blow.target]:
            await self.revive(blow.target)
            began = now()
            await harm(blow)
            self._history.add(Fault(blow.kind, blow.target, began, now()))
            self.count += 1

    async def revive(self, *names: str) -> None:
        """Reports those that have died unasked."""
        for name in names:
            if not self._stack.process(name).is_running():
                self._history.add(Mishap(now(), f"{name} exited, and the drill had not killed it"))
                await self._stack.start(name)

    def _suspend(self, name: str) -> list[Process]:
        """The parent first, so that it can have no more children."""
        parent = self._stack.process(name)
        parent.signal(signal.SIGSTOP)
        children = parent.children()
        for child in children:
            child.signal(signal.SIGSTOP)
        return [parent, *children]

    async def _end(self, name: str) -> None:
        family = self._suspend(name)
        for process in family:
            process.signal(signal.SIGKILL)
        while any(process.is_running() for process in family):
            await asyncio.sleep(0.01)

    async def _kill(self, blow: Blow) -> None:
        try:
            await self._end(blow.target)
            await asyncio.sleep(blow.seconds)
        finally:
            await self._stack.start(blow.target)  # Even if interrupted: another's start may wait for it.

    async def _freeze(self, blow: Blow) -> None:
        family = self._suspend(blow.target)
        try:
            await asyncio.sleep(blow.seconds)
        finally:
            for process in [*family, *family[0].children()]:
                process.signal(signal.SIGCONT)

    async def _cut(self, blow: Blow) -> None:
        if blow.target == "redis":
            await self._stack.redis("CLIENT", "KILL", "TYPE", "normal")
        elif blow.target == "postgres":
            await self._stack.psql(END_SESSIONS)
        else:
            for name in PROGRAMS:
                cut_connections(self._stack.process(name), self._stack.port("kafka"))

    async def _wipe(self, _: Blow) -> None:
        await self._stack.redis("FLUSHALL")

    async def _roll_back(self, blow: Blow) -> None:
        """By moments, as in a failover to a replica that lags."""
        await self._take_snapshot()
        await asyncio.sleep(blow.seconds)
        await self._roll_far_back(blow)

    async def _roll_far_back(self, _: Blow) -> None:
        """To the last snapshot, as in a restore from a backup. It becomes the base of a new log."""
        await self._end("redis")
        log = self._stack.directory / "redis" / "appendonlydir"
        shutil.rmtree(log)
        log.mkdir()
        shutil.copy(self._snapshot, log / "appendonly.aof.1.base.rdb")
        (log / "appendonly.aof.manifest").write_text("file appendonly.aof.1.base.rdb seq 1 type b\n")
        await self._stack.start("redis")

    async def _take_snapshot(self) -> None:
        await self._stack.redis("SAVE")
        (self._stack.directory / "redis" / "dump.rdb").replace(self._snapshot)
