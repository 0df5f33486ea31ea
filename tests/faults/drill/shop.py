"""Opens one sale after another, restocks them a little at a time, and audits them as they sell."""

import asyncio
import itertools
from collections import Counter
from copy import deepcopy
from typing import NamedTuple

from .actors import Actors
from .forms import Form
from .history import Call, Json, now

SALE_SECONDS = 15
ATTEMPTS = 20


class Item(NamedTuple):
    price: int
    first_stock: int
    restock_share: float  # Of the purchases since the last restock, so that units are scarce at any speed.


ITEMS = {
    "coat": Item(129900, 120, 0.03),
    "hat": Item(4900, 40, 0.012),
    "pin": Item(100, 5, 0.002),
    "gem": Item(999900, 5, 0.003),
}
ALWAYS_PAID = "gem"  # Its payments keep up with its stock, so that even one unit sold twice shows in them.


class Shop:
    def __init__(self, actors: Actors, form: Form) -> None:
        self._actors = actors
        self._shard_counts = itertools.cycle(form.shard_counts)
        self._numbers = itertools.count(1)
        self._pools = (None, *(pool.removeprefix("pool-") for pool in form.pools))
        self.definitions: dict[str, Json] = {}  # As last sent, even if that went unanswered.
        self.open_sales: list[str] = []
        self.demand: Counter[str] = Counter()

    def any_sale(self) -> str:
        """Mostly the latest."""
        sales, random = self.open_sales, self._actors.random
        return random.choices((sales[-1], sales[-2:][0], random.choice(sales)), weights=(80, 15, 5))[0]

    async def open_sale(self) -> None:
        number = next(self._numbers)
        sale = f"sale-{number:03}"
        self.definitions[sale] = self._new_definition(number)
        if await self.define(sale):
            self.open_sales.append(sale)

    async def define(self, sale: str) -> bool:
        call = Call("define", self._actors.any_worker(), sale, asked=deepcopy(self.definitions[sale]))
        return (await self._actors.insist(call, ATTEMPTS)).is_success

    async def keep_stocked(self) -> None:
        """One change at a time, so that an older and lower stock never overtakes a newer."""
        while True:
            next_sale_at = now() + SALE_SECONDS
            while now() < next_sale_at:
                await self._actors.pause(1.5)
                await self._restock(self.any_sale())
            await self.open_sale()

    async def keep_auditing(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            await self._actors.client.send(Call("audit", self._actors.any_worker(), self.any_sale()))

    async def _restock(self, sale: str) -> None:
        demand = self.demand.pop(sale, 0)
        for item in self.definitions[sale]["items"]:
            item["stock"] += round(
                self._actors.random.uniform(0, 2) * ITEMS[item["sku"]].restock_share * demand
            )
        await self.define(sale)

    def _new_definition(self, number: int) -> Json:
        choice = self._actors.random.choice
        return {
            "currency": "CNY",
            "shards": next(self._shard_counts),
            "redis_pool": self._pools[number // 2 % len(self._pools)],
            "per_buyer_limit": choice((2, 3, 4)),
            "max_abandoned": None,  # The keen buyers would soon be barred.
            "payment_seconds": choice((2, 3, 4)),
            # Where no late payment is accepted, only a loss in Redis can excuse a rejection, and an order
            # that expires during an outage is lost to its buyer.
            "late_payment": "refund" if number % 2 else "accept",
            "items": [
                {"sku": sku, "price": price, "stock": stock, "per_buyer_limit": choice((None, 2))}
                for sku, (price, stock, _) in ITEMS.items()
            ],
        }
