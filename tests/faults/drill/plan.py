"""The faults of a seed. They come in bouts, within which they overlap, with calm in between."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random

from .forms import GATEWAYS, WORKERS, Form

LOSSES = ("wipe", "roll back", "roll far back")  # In Redis.
HANDOVERS = ("fail over", "switch over", "promote stale", "move slot")  # In a cluster.
LEDGER_LOSSES = ("restore", "recreate", "promote standby")
DISASTERS = (*LEDGER_LOSSES, "empty")  # These need an operator, and each has a bout to itself.
KINDS = ("kill", "freeze", "cut", "outage", *LOSSES, *HANDOVERS, *DISASTERS)

PHASES = ("close", "draw", "serving")  # Of a draw. A bout may be aimed at one.

# Who is left to know what the ledger loses.
ALL_KNOW, ONLY_REDIS_KNOWS, ONLY_KAFKA_KNOWS = "", "while Kafka is frozen", "after Redis was wiped"

LONG_FREEZE_SECONDS = 13  # Past every timeout and lease, and past the longest wait that the checker allows.
OUTAGE_SECONDS = (5, 8)  # Past the `payment_seconds` of every sale.


@dataclass(frozen=True)
class Blow:
    kind: str
    target: str  # Where a form has several, "redis" and "kafka" leave the choice to the moment.
    delay_seconds: float  # From the start of its bout.
    seconds: float
    circumstance: str = ALL_KNOW

    def __str__(self) -> str:
        return f"{self.kind} {self.target} {self.circumstance}".strip()


@dataclass(frozen=True)
class Bout:
    calm_seconds: float  # Before it.
    blows: list[Blow]
    phase: str | None = None  # If set, a draw is opened for the bout, and the blows wait for this phase.

    def __str__(self) -> str:
        return ", ".join(map(str, self.blows)) + (f", during the {self.phase}" if self.phase else "")


Aimed = tuple[list[Blow], str | None]  # A bout's blows and its phase.


def ordinary_deck(form: Form) -> list[tuple[str, str]]:
    return [
        *((kind, name) for kind in ("kill", "freeze") for name in form.services),
        *(("cut", name) for name in (*form.redis_targets, "postgres", *["kafka"] * form.has_kafka)),
        *(("outage", name) for name in ("workers", "postgres")),
        *((kind, name) for kind in LOSSES for name in form.redis_targets),
        *((kind, "redis") for kind in 2 * HANDOVERS if form.is_cluster),
    ]


def disaster_deck(form: Form) -> list[tuple[str, str]]:
    return [*((kind, "postgres") for kind in LEDGER_LOSSES), *[("empty", "kafka")] * form.has_kafka]


def kinds_of(form: Form) -> set[str]:
    return {kind for kind, _ in ordinary_deck(form) + disaster_deck(form)}


def deal(random: Random, form: Form, deck: list[tuple[str, str]]) -> Iterator[Blow]:
    """Like cards, so that even a short drill meets many kinds."""
    possible = (ALL_KNOW, ONLY_REDIS_KNOWS, ONLY_KAFKA_KNOWS) if form.has_kafka else (ALL_KNOW,)
    circumstances = cycle(random.sample(possible, len(possible)))
    while True:
        for kind, target in random.sample(deck, len(deck)):
            seconds = random.uniform(0.1, 5 if kind == "freeze" else 2)
            if kind == "freeze" and random.random() < 0.12:
                seconds = LONG_FREEZE_SECONDS
            elif kind == "outage":
                seconds = random.uniform(*OUTAGE_SECONDS)
            circumstance = next(circumstances) if kind in LEDGER_LOSSES else ALL_KNOW
            yield Blow(kind, target, random.uniform(0, random.choice((0.3, 3))), seconds, circumstance)


def ambushes(random: Random, form: Form) -> Iterator[list[Blow]]:
    """Losses in Redis while purchases are held up on their way to the ledger. Chance seldom times these well,
    and often hides one loss behind the next."""
    while True:
        gateway, worker, kind, redis = (
            random.choice(GATEWAYS),
            random.choice(WORKERS),
            random.choice(("kill", "freeze")),
            random.choice(form.redis_targets),
        )
        moment = random.uniform(0.5, 1.5)
        wipe, roll_back = Blow("wipe", redis, moment, 0), Blow("roll back", redis, 0, moment)
        hold_ups = [Blow(kind, worker, 0, 5), Blow(kind, "postgres", 0, 2), Blow("freeze", "kafka", 0, 2.5)]
        scenes = [
            [hold_ups[0], wipe],
            [hold_ups[1], wipe],
            [roll_back, *random.choice(([], [hold_ups[0]], [Blow("freeze", gateway, 0.4, 5)]))],
        ]
        if form.has_kafka:
            scenes.append([hold_ups[2], Blow("kill", gateway, moment, 0.1), wipe])
        if form.is_cluster:
            scenes += [
                [random.choice(hold_ups), Blow(handover, "redis", 0.3, moment)] for handover in HANDOVERS
            ]
        yield from random.sample(scenes, len(scenes))


def volleys(random: Random, form: Form) -> Iterator[list[Aimed]]:
    """Each phase of a draw meets a kill of both workers, a wipe, and one other fault."""
    others = deal(random, form, [card for card in ordinary_deck(form) if card[0] != "wipe"])
    while True:
        volley = [
            ([replace(blow, delay_seconds=0)], phase)
            for phase in PHASES
            for blow in (
                Blow("kill", "workers", 0, random.uniform(0.1, 1)),
                Blow("wipe", random.choice(form.redis_targets), 0, 0),
                next(others),
            )
        ]
        yield random.sample(volley, len(volley))


def mixed_blows(random: Random, aim: Random, form: Form) -> Iterator[Aimed]:
    """A disaster takes as long as ten other faults, so only every other round has one. A volley waits for
    nine draws, so only every fourth round has one."""
    blows, disasters = deal(random, form, ordinary_deck(form)), deal(random, form, disaster_deck(form))
    aimed, phases = volleys(aim, form), cycle(aim.sample(PHASES, len(PHASES)))
    for number, ambush in enumerate(ambushes(random, form)):
        yield ambush, None
        for _ in range(random.randint(0, 4)):
            yield [next(blows) for _ in range(random.randint(1, 5))], None
        if number % 2 == 0:
            yield [next(disasters)], next(phases)
        if number % 4 == 3:
            yield from next(aimed)


def chosen_blows(random: Random, form: Form, kinds: list[str] | None, phases: list[str]) -> Iterator[Aimed]:
    if not kinds:
        yield from (aimed for volley in volleys(random, form) for aimed in volley if aimed[1] in phases)
        return
    deck = [card for card in ordinary_deck(form) + disaster_deck(form) if card[0] in kinds]
    for blow, phase in zip(deal(random, form, deck), cycle(phases or [None])):
        yield [replace(blow, delay_seconds=0) if phase else blow], phase


def bouts(seed: int, form: Form, only: list[str] | None, during: list[str]) -> Iterator[Bout]:
    random = Random(seed)
    if only or during:
        dealt = chosen_blows(random, form, only, during)
    else:
        dealt = mixed_blows(random, Random(f"phases {seed}"), form)
    for blows, phase in dealt:
        yield Bout(random.uniform(1.5, 4), blows, phase)
