"""A model of the gate between an item's line and the public, and a search of every state that it can reach.

Buyers, the consumer, expiry, the outbox, payments and the workers' `line` jobs take their steps in any order.
Items may share a quota. A job may freeze between its steps for any time, or die. Redis may be wiped
any number of times.
"""

from collections import deque
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

WAITING, HELD, GONE = "waiting", "held", "gone"  # An order that is gone expired or was cancelled or rejected.


class Want(NamedTuple):
    quantity: int
    stocks: tuple[int, ...]  # Those that it takes from: its item's own, and its quotas'. Each is a position.

    def fits(self, units):
        return all(self.quantity <= units[stock] for stock in self.stocks)

    def competes_with(self, other):
        return not set(self.stocks).isdisjoint(other.stocks)

    def taken_from(self, units):
        return tuple(left - self.quantity * (stock in self.stocks) for stock, left in enumerate(units))


class Order(NamedTuple):
    want: Want
    history: tuple[str, ...]  # Its statuses so far. The gateway decides the first, and the ledger the rest.
    heard: int = 0  # Which of them Redis has, or -1 for none. The later ones are in the outbox.
    written: bool = False  # Until the ledger has the order, it is in the queue.
    place: int = 0
    reviving: bool = False  # A late payment has got past Redis, and is on its way to the ledger.

    def then(self, status):
        return self._replace(history=(*self.history, status))


class World(NamedTuple):
    orders: tuple[Order, ...] = ()
    ready: bool = True

    def change(self, old, *new):
        orders = list(self.orders)
        orders.remove(old)
        return World(tuple(sorted([*orders, *new])), self.ready)  # Sorted, as buyers are interchangeable.


class Counts(NamedTuple):
    free: tuple[int, ...]  # Of each stock.
    unserved: tuple[int, ...]  # Each stock, less all that the line has ever been served of it.
    waiting: frozenset[Want]

    def line_keeps(self, want):
        return any(other.fits(self.free) and other.competes_with(want) for other in self.waiting)


class Broken(NamedTuple):
    """Takes the place of the next world when a step breaks a promise."""

    promise: str


@dataclass(frozen=True, eq=False)
class Model:
    stocks: tuple[int, ...] = (2,)
    wants: tuple[Want, ...] = (Want(1, (0,)), Want(2, (0,)))
    buyers: int = 3
    workers: int = 1
    # These two events may get an accepted purchase rejected.
    late_payments: bool = False
    stragglers: bool = False  # A request that was never acknowledged reaches the queue after a repair.
    # The safeguards.
    gate: bool = True  # Redis sells nothing while a waiting order fits the free units.
    shared_gate: bool = True  # That order may be for another item in the same quota.
    bound: bool = True  # The job serves only the places that were given before it read Redis.
    allowance: bool = True  # The job hands out only units that were free in Redis too.
    unheard_holds: bool = True  # The allowance leaves out the line's holds that Redis had not heard of.
    stop: bool = True  # The job stops at an order that fits the ledger's free units, but not the allowance.
    skip: bool = True  # The job goes past an order that does not fit the ledger's free units.
    late_asks_redis: bool = True
    late_asks_ledger: bool = True

    def less(self, wants):
        return reduce(lambda units, want: want.taken_from(units), wants, self.stocks)

    def count(self, records):
        return Counts(
            self.less(want for want, history in records if history[-1] == HELD),
            self.less(want for want, history in records if history[:2] == (WAITING, HELD)),
            frozenset(want for want, history in records if history[-1] == WAITING),
        )

    @cache  # noqa: B019
    def ledger(self, world):
        return self.count([(o.want, o.history) for o in world.orders if o.written])

    @cache  # noqa: B019
    def redis(self, world):
        return self.count([(o.want, o.history[: o.heard + 1]) for o in world.orders if o.heard >= 0])

    def is_on_sale(self, world, want):
        redis = self.redis(world)
        if not self.shared_gate:
            redis = redis._replace(waiting={other for other in redis.waiting if other.stocks == want.stocks})
        return want.fits(redis.free) and not (self.gate and redis.line_keeps(want))

    def overtakes(self, world, want):
        """Whether a waiting order would fit these units, or those that neither Redis nor the ledger holds."""
        known = [o for o in world.orders if o.heard >= 0 or not self.stragglers]
        unheld = self.less(o.want for o in world.orders if HELD in (o.history[-1], o.history[o.heard]))
        units = [max(left, want.quantity * (stock in want.stocks)) for stock, left in enumerate(unheld)]
        waiting = (o.want for o in known if o.history[-1] == WAITING)
        return any(other.competes_with(want) and other.fits(units) for other in waiting)

    def purchases(self, world):
        """Every buyer is willing to wait, because a purchase that is refused changes nothing."""
        for want in self.wants:
            order = Order(want, (HELD if self.is_on_sale(world, want) else WAITING,))
            after = World(tuple(sorted([*world.orders, order])))
            is_unfair = order.history == (HELD,) and self.overtakes(world, want)
            yield f"{want} bought: {order.history[0]}", Broken("overtaken") if is_unfair else after

    def write(self, world, order):
        written = order._replace(written=True)
        if order.history == (WAITING,):
            return world.change(order, written._replace(place=last_place(world) + 1))
        if order.want.fits(self.ledger(world).free):
            return world.change(order, written)
        is_excused = self.late_payments or self.stragglers
        return world.change(order, written.then(GONE)) if is_excused else Broken("rejected")

    def pay_late(self, world, order):
        """Asks Redis in one step, and the ledger in the next. Without Redis, the ledger decides alone."""
        if not order.reviving:
            if world.ready and self.late_asks_redis and not self.is_on_sale(world, order.want):
                return world
            if world.ready and self.overtakes(world, order.want):
                return Broken("overtaken")
            return world.change(order, order._replace(reviving=True))
        ledger, answered = self.ledger(world), order._replace(reviving=False)
        is_wanted = ledger.line_keeps(order.want)
        if not order.want.fits(ledger.free) or (is_wanted and self.late_asks_ledger):
            return world.change(order, answered)
        return Broken("overtaken") if is_wanted else world.change(order, answered.then(HELD))

    def serve(self, world, last, available, unserved):
        """The line job's transaction. Items that share a quota take their places from one sequence."""
        free, unserved_now, _ = self.ledger(world)
        unheard = [
            (then - now) * self.unheard_holds for then, now in zip(unserved, unserved_now, strict=True)
        ]
        allowance = [units - holds for units, holds in zip(available, unheard, strict=True)]
        passed = []
        for order in sorted(world.orders, key=lambda order: order.place):
            if not order.place or order.history[-1] != WAITING or (self.bound and order.place > last):
                continue
            want = order.want
            if want.fits(free) and (want.fits(allowance) or not self.allowance):
                if any(earlier.fits(free) and earlier.competes_with(want) for earlier in passed):
                    return Broken("overtaken")
                world = world.change(order, order.then(HELD))
                free, allowance = want.taken_from(free), want.taken_from(allowance)
                continue
            passed.append(want)
            if self.stop if want.fits(free) else not self.skip:
                allowance = [units * (stock not in want.stocks) for stock, units in enumerate(allowance)]
        return world

    def advance_job(self, world, job):
        """A job is what it has read so far: nothing, then the last place, then also Redis's two counts."""
        if not job:
            return "reads the last place", world, (last_place(world),)
        if len(job) == 3:
            return "serves", self.serve(world, *job), ()
        redis = self.redis(world)
        return "reads Redis", world, (*job, redis.free, redis.unserved) if world.ready else ()

    def steps(self, world):
        """Everything that can happen next, apart from the line jobs."""
        if world.ready:
            if len(world.orders) < self.buyers:
                yield from self.purchases(world)
            yield "Redis is wiped", World(tuple(sorted(o._replace(heard=-1) for o in world.orders)), False)
        elif self.stragglers or all(o.written for o in world.orders):
            loaded = (o._replace(heard=len(o.history) - 1) if o.written else o for o in world.orders)
            yield "Redis is repaired", World(tuple(sorted(loaded)))

        for order in world.orders:
            name = f"{order.want} {'>'.join(order.history)} at place {order.place or '-'}"
            if not order.written:
                yield f"{name} is written", self.write(world, order)
                if order.heard < 0:
                    yield f"{name} was never sent", world.change(order)
            if GONE not in order.history:  # A cancel may pass its purchase.
                yield f"{name} ends", world.change(order, order.then(GONE)._replace(written=True))
            if self.late_payments and order.history[-2:] == (HELD, GONE):
                yield f"{name} is paid late", self.pay_late(world, order)
            if order.written and world.ready:
                for heard in range(order.heard + 1, len(order.history)):
                    after = world.change(order, order._replace(heard=heard))
                    yield f"{name} is {order.history[heard]} in Redis", after

    def check(self, world):
        ledger, redis = self.ledger(world), self.redis(world)
        if min(ledger.free) < 0:
            return Broken("oversold")
        is_quiet = (
            world.ready
            and all(o.written and o.heard == len(o.history) - 1 for o in world.orders)
            and self.serve(world, last_place(world), redis.free, redis.unserved) == world
        )
        fitting = [want for want in self.wants if want.fits(ledger.free)]
        if is_quiet and any(want in ledger.waiting or not self.is_on_sale(world, want) for want in fitting):
            return Broken("stranded")
        return None


def last_place(world):
    return max((order.place for order in world.orders), default=0)


class Result(NamedTuple):
    states: int
    broken: str | None = None
    story: tuple[str, ...] = ()


def search(model):
    """Visits every state, nearest first, so the story of a broken promise is a shortest one."""
    worlds = []

    @cache
    def number(world):  # A number is much quicker to hash than a world.
        worlds.append(world if isinstance(world, Broken) else model.check(world) or world)
        return len(worlds) - 1

    @cache
    def world_steps(at):
        return [(step, number(after)) for step, after in model.steps(worlds[at])]

    @cache
    def job_step(at, job):
        step, after, job = model.advance_job(worlds[at], job)
        return step, number(after), job

    def successors(at, jobs):
        for step, after in world_steps(at):
            yield step, (after, jobs)
        for index, job in enumerate(jobs):
            others = jobs[:index] + jobs[index + 1 :]
            step, after, advanced = job_step(at, job)
            yield f"job {job} {step}", (after, tuple(sorted([*others, advanced])))
            yield "a job dies", (at, ((), *others))

    start = number(World()), ((),) * model.workers
    came_from, frontier = {start: None}, deque([start])
    while frontier:
        state = frontier.popleft()
        if isinstance(broken := worlds[state[0]], Broken):
            story = []
            while came_from[state]:
                step, state = came_from[state]
                story.append(step)
            return Result(len(came_from), broken.promise, tuple(reversed(story)))
        for step, successor in successors(*state):
            if successor not in came_from:
                came_from[successor] = step, state
                frontier.append(successor)
    return Result(len(came_from))
