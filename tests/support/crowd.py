"""Buyers who keep trying, on threads, until they are told to stop."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from support.sale import RATE_LIMITED


class Crowd:
    def __init__(self):
        self._pool = ThreadPoolExecutor(256)
        self._stop = threading.Event()
        self._futures = []
        self._keys = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for future in self._futures:
            future.result()

    def press(self, sale, gateway, orders, *, threads=1, pause=0.0, buyer="ann"):
        """Each thread buys again `pause` after each answer. The orders that it gets are added to `orders`."""

        def keep_trying():
            with gateway.connect() as connection:
                while not self._stop.wait(pause):
                    reply = sale.buy(buyer, key=str(next(self._keys)), via=connection)
                    if reply.outcome != RATE_LIMITED:
                        orders.append(reply.expect(202))

        self._futures += [self._pool.submit(keep_trying) for _ in range(threads)]
