"""Unwinding is what stops the servers, so each way of being told to end must unwind, and only once."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def treat_endings_as_interrupts() -> None:
    """asyncio turns SIGINT, and no other signal, into an orderly cancellation."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    for ending in ENDINGS[1:]:
        signal.signal(ending, lambda *_: signal.raise_signal(signal.SIGINT))


@contextmanager
def uninterrupted() -> Iterator[None]:
    handlers = {ending: signal.signal(ending, signal.SIG_IGN) for ending in ENDINGS}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
