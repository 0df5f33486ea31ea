"""A figure counts only if the replies were the intended ones. wrk's totals show that at no cost to it."""

import time
from collections.abc import Callable

from .client import Reply
from .wrk import CONNECTIONS, Load, Totals

PATIENCE_SECONDS = 300


class InvalidRun(Exception):
    pass


def require(condition: bool, reason: str) -> None:
    if not condition:
        raise InvalidRun(reason)


def wait_until(condition: Callable[[], bool], awaited: str, pause_seconds: float = 0.02) -> float:
    """Returns the seconds that it took."""
    began = time.monotonic()
    while not condition():
        require(time.monotonic() - began < PATIENCE_SECONDS, f"waited in vain for {awaited}")
        time.sleep(pause_seconds)
    return time.monotonic() - began


def check_answered(totals: Totals) -> None:
    require(totals.replies > 0, "nothing was answered")
    require(totals.failures == 0, f"{totals.failures} requests met a socket error or timed out")


def check_all_sold_out(totals: Totals, sample: Reply) -> None:
    """wrk counts refusals without telling them apart, but any other refusal has another length."""
    require(sample.status == 409 and sample.json()["code"] == "sold_out", f"not sold out: {sample}")
    require(totals.refusals == totals.replies, f"{totals.replies - totals.refusals} replies were no refusal")
    unexplained_bytes = totals.reply_bytes - totals.replies * sample.size_bytes
    unfinished_bytes = CONNECTIONS * sample.size_bytes
    require(0 <= unexplained_bytes <= unfinished_bytes, "some refusals were not the sold-out answer")


def check_all_accepted(totals: Totals, load: Load, units_taken: int) -> None:
    """Requests still in flight when wrk stopped may have taken a unit too."""
    require(totals.sent <= load.buyers, f"all {load.buyers} buyers were used up; raise PEAK_RATE in wrk.py")
    require(totals.refusals == 0, f"{totals.refusals} of {totals.replies} purchases were refused")
    require(
        totals.replies <= units_taken <= totals.sent,
        f"{totals.sent} purchases sent and {totals.replies} accepted, but {units_taken} units taken",
    )
