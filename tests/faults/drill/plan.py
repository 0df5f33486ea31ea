"""The faults of a seed. They come in bouts, within which they overlap, with calm in between."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from .stack import GATEWAYS, SERVICES, WORKERS

# Dealt like cards, so that even a short drill meets many kinds.
DECK = (
    *((kind, name) for kind in ("kill", "freeze") for name in SERVICES),
    *(("cut", name) for name in ("redis", "postgres", "kafka")),
    ("wipe", "redis"),
    ("roll back", "redis"),
    ("roll far back", "redis"),
)
LONG_FREEZE_SECONDS = 13  # Past every timeout and lease, and past the longest wait that the checker allows.


@dataclass(frozen=True)
class Blow:
    kind: str
    target: str
    delay_seconds: float  # From the start of its bout.
    seconds: float


@dataclass(frozen=True)
class Bout:
    calm_seconds: float  # Before it.
    blows: list[Blow]


def deal(random: Random) -> Iterator[Blow]:
    while True:
        for kind, target in random.sample(DECK, len(DECK)):
            seconds = random.uniform(0.1, 5 if kind == "freeze" else 2)
            if kind == "freeze" and random.random() < 0.12:
                seconds = LONG_FREEZE_SECONDS
            yield Blow(kind, target, random.uniform(0, random.choice((0.3, 3))), seconds)


def ambushes(random: Random) -> Iterator[list[Blow]]:
    """Losses in Redis while purchases are held up on their way to the ledger. Chance seldom times these well,
    and often hides one loss behind the next."""
    while True:
        gateway, worker, kind = (
            random.choice(GATEWAYS),
            random.choice(WORKERS),
            random.choice(("kill", "freeze")),
        )
        moment = random.uniform(0.5, 1.5)
        wipe, roll_back = Blow("wipe", "redis", moment, 0), Blow("roll back", "redis", 0, moment)
        scenes = [
            [Blow(kind, worker, 0, 5), wipe],
            [Blow(kind, "postgres", 0, 2), wipe],
            [Blow("freeze", "kafka", 0, 2.5), Blow("kill", gateway, moment, 0.1), wipe],
            [roll_back, *random.choice(([], [Blow(kind, worker, 0, 5)], [Blow("freeze", gateway, 0.4, 5)]))],
        ]
        yield from random.sample(scenes, len(scenes))


def bouts(seed: int) -> Iterator[Bout]:
    random = Random(seed)
    blows = deal(random)
    for ambush in ambushes(random):
        yield Bout(random.uniform(1.5, 4), ambush)
        for _ in range(random.randint(0, 4)):
            yield Bout(random.uniform(1.5, 4), [next(blows) for _ in range(random.randint(1, 5))])
