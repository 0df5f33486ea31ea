"""What a connection and an order take."""

import math
import resource
import socket
from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier
from urllib.parse import urlsplit

from ..bench import Bench
from ..checks import PATIENCE_SECONDS, require
from ..meter import memory_mib
from ..results import Table
from ..sale import Sale
from ..wrk import Load

CONNECTIONS, ORDERS = 50_000, 200_000
SPARE_FILES = 2000
PORTS_AN_ADDRESS = 10_000


def hold_connections(url: str, count: int, barrier: Barrier) -> None:
    """Each is used once, and is then idle."""
    target = urlsplit(url)
    with ExitStack() as connections:
        for number in range(count):
            connection = connections.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_IP, 24, 1)  # IP_BIND_ADDRESS_NO_PORT
            connection.bind((f"127.0.1.{1 + number // PORTS_AN_ADDRESS}", 0))
            connection.connect((target.hostname, target.port))
            connection.sendall(f"GET {target.path} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
            require(connection.recv(4096).startswith(b"HTTP/1.1 200"), "a connection was turned away")
        barrier.wait()
        barrier.wait()


def idle_connections(bench: Bench) -> list[str]:
    """A process that may not open so many files shares them with others."""
    count = math.ceil(CONNECTIONS / (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - SPARE_FILES))
    bench.stack.up(gateways=count)
    Sale(bench.stack, "idle", 1)
    pids = [bench.stack.pid(f"gateway-{number + 1}") for number in range(count)]
    before_mib = sum(map(memory_mib, pids))
    context = get_context("fork")
    barrier = context.Barrier(count + 1, timeout=PATIENCE_SECONDS)
    for url in bench.stack.gateway_urls:
        arguments = (f"{url}/v1/sales/idle", math.ceil(CONNECTIONS / count), barrier)
        context.Process(target=hold_connections, args=arguments, daemon=True).start()
    barrier.wait()
    grown_mib = sum(map(memory_mib, pids)) - before_mib
    barrier.wait()
    return [
        f"An idle connection, of {CONNECTIONS:,} on {count} gateways",
        f"{grown_mib * 2**20 / CONNECTIONS:.0f}",
    ]


def redis_bytes(bench: Bench) -> list[str]:
    stack = bench.stack
    load = Load.of_uuids(stack, bench.load.seconds, ORDERS)
    before = stack.redis.info("used_memory")
    sale = Sale(stack, "orders", ORDERS)
    sale.check(load.run_once_each(sale.purchase_url))
    each = (stack.redis.info("used_memory") - before) / ORDERS
    return [f"Redis, for each of {ORDERS:,} orders whose buyers are UUIDs", f"{each:.0f}"]


def memory(bench: Bench) -> Iterator[Table]:
    yield Table("Memory", ["", "Bytes"], [idle_connections(bench), redis_bytes(bench)])
