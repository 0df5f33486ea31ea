"""Who stood still while a buyer waited: the whole machine, Redis, or Kafka's JVM."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from .stack import Stack

LOG_COLLECTIONS = {"JAVA_TOOL_OPTIONS": "-Xlog:gc"}  # The stack must be started with this.
STALLS = ["This machine", "A Redis command", "Redis's log", "Kafka's collector"]
TICK_SECONDS = 0.02


def longest_oversleep_ms(is_over: Event) -> float:
    longest, woke = 0.0, time.monotonic()
    while not is_over.wait(TICK_SECONDS):
        slept, woke = woke, time.monotonic()
        longest = max(longest, woke - slept - TICK_SECONDS)
    return longest * 1000


@contextmanager
def watching_stalls(stack: Stack) -> Iterator[list[float]]:
    """Afterwards, the list has the longest of each of STALLS, in ms."""
    log = stack.directory / "kafka.log"
    logged, is_over, longest = log.stat().st_size, Event(), list[float]()
    stack.redis.command("CONFIG", "SET", "latency-monitor-threshold", "1")
    stack.redis.command("LATENCY", "RESET")
    with ThreadPoolExecutor() as thread:
        machine_ms = thread.submit(longest_oversleep_ms, is_over)
        try:
            yield longest
        finally:
            is_over.set()
    words = stack.redis.command("LATENCY", "LATEST").split()
    events = dict(zip(words[::4], map(float, words[3::4]), strict=True))
    pauses = re.findall(rb"Pause .* ([\d.]+)ms", log.read_bytes()[logged:])
    longest += [machine_ms.result(), events.get("command", 0), events.get("aof-write", 0)]
    longest.append(max(map(float, pauses), default=0))
