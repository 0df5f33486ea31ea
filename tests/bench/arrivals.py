"""The open-loop load, which arrivals.c makes."""

import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from .stack import BIN_DIR
from .wrk import Load


class Arrival(NamedTuple):
    status: int
    answered_us: int
    written_us: int  # 0 unless the buyer followed the order and saw it `pending_payment`.


def arrive(load: Load, url: str, rate: float, count: int, follow_every: int = 0) -> list[Arrival]:
    target = urlsplit(url)
    command = [BIN_DIR / "arrivals", *map(str, (target.port, target.path, rate, count, follow_every))]
    with load.token_file.open() as tokens:
        output = subprocess.check_output(command, stdin=tokens, text=True)
    return [Arrival(*map(int, line.split())) for line in output.splitlines()]
