"""The buyers in the sales with a line. Some wait, and others try to get past them."""

import asyncio

from .actors import Actors
from .crowd import Crowd
from .history import VIP_PREFIX, Call, Json, now
from .line_shop import ITEMS, VIEW_SECONDS, LineSale, LineShop
from .shop import Shop
from .winner import Winner

LANES = 32
BUYERS, KEEN_BUYERS, VIPS = 2000, 12, 100
PATIENCE_SECONDS = 40  # At most. The order stays in the line after its buyer has gone.
DEMANDS = [item.demand for item in ITEMS.values()]
RACE_POLLS = 10  # Enough to outlast the wait for expiry after an outage.


class LineCrowd(Crowd):
    def __init__(self, actors: Actors, shop: Shop, lines: LineShop, rate: float) -> None:
        super().__init__(actors, shop, rate, LANES)
        self._lines = lines

    def _new_purchase(self, gateway: str) -> Call:
        """The keen buyers enter a draw several times. A cart can neither wait nor enter one."""
        random = self._actors.random
        kinds = (("buyer-", BUYERS), ("buyer-", KEEN_BUYERS), (VIP_PREFIX, VIPS))
        prefix, count = random.choices(kinds, (75, 20, 5))[0]
        sale = self._lines.any_sale()
        line_count = self._count_lines(sale.id, cart_share=0 if sale.state == "open" else 0.15)
        skus = random.choices(list(ITEMS), DEMANDS, k=line_count)
        lines: list[Json] = [{"sku": sku, "quantity": random.choice(ITEMS[sku].quantities)} for sku in skus]
        wish = dict(self._wish(sale.id, lines))
        if len(lines) > 1 or lines[0]["quantity"] < ITEMS[skus[0]].least_that_waits:
            wish["wait"] = False
        elif self._actors.chance(0.8):
            wish["wait"] = self._actors.chance(0.6)
        buyer, key = f"{prefix}{random.randrange(count)}", f"line-key-{next(self._keys)}"
        return Call("buy", gateway, sale.id, buyer, key, asked=wish)

    async def _follow(self, purchase: Call) -> None:
        await Waiter(self._actors, purchase, self._lines.sales[purchase.sale]).act()


class Waiter(Winner):
    """Waits for their turn or leaves the line, and with a hold does as any other winner."""

    def __init__(self, actors: Actors, purchase: Call, sale: LineSale) -> None:
        super().__init__(actors, purchase, sale.definition)
        self._sale = sale

    async def act(self) -> None:
        if self._order["status"] == "waiting":
            # One whose order is locked while a draw places its latecomers is placed behind the others.
            is_latecomer = self._sale.closes_at and not self._order["ticket"]
            weights = {
                self._leave: 14,
                self._be_removed_by_shop: 3,
                self._pay_too_early: 3,
                self._be_noted: 0 if is_latecomer else 3,
                self._stay: 77,
            }
            self._actors.spawn(self._actors.random.choices(list(weights), list(weights.values()))[0]())
            await self._await_turn()
        if self._order["status"] in ("queued", "pending_payment"):
            await (self._race_the_line() if self._actors.chance(0.25) else super().act())

    async def _await_turn(self) -> None:
        """Asks for the order only to learn its place, and when the public sale shows its turn near."""
        sale, give_up_at = self._sale, now() + self._actors.random.uniform(0.25, 1) * PATIENCE_SECONDS
        while self._order["status"] == "waiting" and sale.is_kept and now() < give_up_at:
            await asyncio.sleep(VIEW_SECONDS)
            if sale.state == "drawn" and (self._order["place"] or 0) <= sale.serving(self._order["sku"]) + 1:
                await self._await_change()

    async def _race_the_line(self) -> None:
        """Pays the moment that the hold has expired, before a worker can hand its units on."""
        for _ in range(RACE_POLLS):
            await self._await_change()
            if self._order["status"] not in ("queued", "pending_payment"):
                break
        await self._pay("a")

    async def _await_change(self) -> None:
        asked = {"wait": 2, "after_version": self._order["version"]}
        self._order = (await self._send("poll", self._actors.any_gateway(), asked)).answer or self._order

    async def _leave(self) -> None:
        """In a draw this falls before the close, between the close and the ranking, or afterwards."""
        await self._actors.pause(self._actors.random.choice((0, 2, 10)))
        await self._send("cancel", self._actors.any_gateway(), {})

    async def _be_removed_by_shop(self) -> None:
        await self._actors.pause(self._actors.random.choice((0, 10)))
        await self._send("revoke", self._actors.any_worker(), {})

    async def _pay_too_early(self) -> None:
        await self._pay("early")

    async def _stay(self) -> None:
        pass
