"""Waiting, racing, and RFC 3339."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

PATIENCE_SECONDS = 30  # Only a failing test waits this long.
LEASE_SECONDS = 0.1  # How long a gateway trusts what it read of a sale.


def eventually(check, seconds=PATIENCE_SECONDS):
    """Calls `check` until it returns something true, and returns that. A failed assert counts as false."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while True:
        is_last_try = time.monotonic() > deadline
        try:
            if result := check():
                return result
        except AssertionError:
            if is_last_try:
                raise
        assert not is_last_try, f"still {result!r} after {seconds} s"
        time.sleep(0.02)


def certain_reply(send):
    """Calls `send` until its reply is not a 503, and returns that reply."""
    return eventually(lambda: (reply := send()).status != 503 and reply)


def in_parallel(action, values, threads=32):
    """The results of `action` for each value, in order."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(action, values))


def sleep_until(instant):
    """For tests whose subject is a deadline. All others use `eventually`."""
    time.sleep(max(0, instant - time.time()))


def format_time(instant, zone=UTC):
    return datetime.fromtimestamp(instant, zone).isoformat(timespec="milliseconds")


def parse_time(text):
    return datetime.fromisoformat(text).timestamp()
