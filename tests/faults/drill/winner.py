"""What becomes of an order: it is patched, paid in some way, refunded, cancelled, or left to expire."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable

from .actors import Actors
from .history import Call, Json, now, stamp
from .shop import ALWAYS_PAID

ATTEMPTS = 4
PAYMENT_ATTEMPTS = 40  # Enough to outlast any fault, as a payment provider's retries do.
EXTRA_SECONDS = (0.6, 1.2)  # By which a deadline is put off.

Weights = dict[Callable[[], Awaitable[None]], int]


class Winner:
    def __init__(self, actors: Actors, purchase: Call, definition: Json) -> None:
        self._actors = actors
        self._purchase = purchase
        self._order = purchase.answer
        self._payment_seconds = definition["payment_seconds"]
        self._is_confirmed = self._order["amount"] == 0 and definition.get("free_orders") != "hold"
        self._total = self._order["total"]
        self._numbers = itertools.count(1)
        self._is_refunded_in_parts = actors.chance(0.5)
        self._being_refunded: set[str] = set()  # Two plans for one payment would pass its amount.

    async def act(self) -> None:
        weights = self._fates_if_free() if self._is_confirmed else self._fates()
        await self._actors.random.choices(list(weights), list(weights.values()))[0]()

    def _fates(self) -> Weights:
        if any(line["sku"] in ALWAYS_PAID for line in self._order["lines"]):
            return {self._pay_in_time: 1}
        return {
            self._pay_at_once: 4,
            self._pay_in_time: 11,
            self._pay_at_the_deadline: 5,
            self._pay_late: 8,
            self._pay_twice: 4,
            self._pay_wrong_amount: 2,
            self._pay_adjusted_total: 6,
            self._pay_while_being_adjusted: 2,
            self._pay_in_extra_time: 6,
            self._ask_for_time_too_late: 2,
            self._be_refunded_first: 5,
            self._be_noted: 2,
            self._cancel: 11,
            self._cancel_while_paying: 4,
            self._be_cancelled_by_shop: 5,
            self._walk_away: 23,
        }

    def _fates_if_free(self) -> Weights:
        """Only the shop can cancel it, and only until it has reported a payment of 0."""
        return {
            self._be_cancelled_by_shop: 5,
            self._cancel: 2,
            self._pay_in_time: 3,
            self._be_noted: 1,
            self._walk_away: 1,
        }

    async def _pay_at_once(self) -> None:
        await self._pay("a")

    async def _pay_in_time(self) -> None:
        await self._poll(wait=2)
        await self._actors.pause(1)
        await self._pay("a")

    async def _pay_at_the_deadline(self) -> None:
        await self._poll(wait=2)
        await asyncio.sleep(self._payment_seconds - 0.1)
        await self._actors.pause(0.3)
        await self._pay("a")

    async def _pay_late(self) -> None:
        await asyncio.sleep(self._payment_seconds + 0.5)
        await self._actors.pause(2)
        await self._pay("a")

    async def _pay_twice(self) -> None:
        await self._poll(wait=2)
        self._actors.spawn(self._pay("a"))
        await self._pay(self._actors.random.choice("ab"))

    async def _pay_wrong_amount(self) -> None:
        await self._poll(wait=2)
        await self._pay("a", amount=abs(self._total - 1))

    async def _pay_adjusted_total(self) -> None:
        """If the patch has no verdict, the payment may be of the wrong amount. Some are patched again."""
        for _ in range(self._actors.random.choice((1, 1, 2))):
            await self._patch({"adjustments": self._any_adjustments()} | self._perhaps_metadata())
        await self._actors.pause(1)
        await self._pay("a")

    async def _pay_while_being_adjusted(self) -> None:
        await self._poll(wait=2)
        self._actors.spawn(self._patch({"adjustments": self._any_adjustments()}))
        await self._actors.pause(0.02)
        await self._pay("a")

    async def _pay_in_extra_time(self) -> None:
        """After the first deadline, if at all."""
        actors = self._actors
        await self._poll(wait=2)
        deadline = now() + self._payment_seconds + actors.random.uniform(*EXTRA_SECONDS)
        await self._patch({"pay_by": stamp(deadline)} | self._perhaps_metadata())
        if actors.chance(0.8):
            await asyncio.sleep(deadline - actors.random.uniform(0.05, EXTRA_SECONDS[0]) - now())
            await self._pay("a")

    async def _ask_for_time_too_late(self) -> None:
        """The patch races with expiry."""
        await self._poll(wait=2)
        await asyncio.sleep(self._payment_seconds - 0.1)
        await self._actors.pause(0.4)
        await self._patch({"pay_by": stamp(now() + EXTRA_SECONDS[0])})

    async def _be_refunded_first(self) -> None:
        """A refund, whole or partial, overtakes the report of its payment. Another may buy the order."""
        actors = self._actors
        part = self._new_refund("a") | {"amount": actors.random.randint(0, self._total)}
        whole = actors.random.choice((self._payment("a"), self._new_refund("a")))
        if (await self._refund(actors.random.choice((part, whole)))).is_success and actors.chance(0.9):
            await self._pay("a")
        if actors.chance(0.6):
            await self._pay("b")

    async def _be_noted(self) -> None:
        await self._actors.pause(2)
        await self._patch({"metadata": self._new_metadata()})

    async def _cancel(self) -> None:
        await self._actors.pause(self._actors.random.choice((0, 1)))
        await self._send("cancel", self._actors.any_gateway(), {})

    async def _cancel_while_paying(self) -> None:
        await self._poll(wait=2)
        self._actors.spawn(self._cancel())
        await self._actors.pause(0.05)
        await self._pay("a")

    async def _be_cancelled_by_shop(self) -> None:
        await self._actors.pause(self._actors.random.choice((0, self._payment_seconds)))
        await self._send("revoke", self._actors.any_worker(), {})

    async def _walk_away(self) -> None:
        await self._actors.pause(2 * self._payment_seconds)
        await self._poll(wait=0)

    async def _poll(self, wait: int) -> None:
        await self._send("poll", self._actors.any_gateway(), {"wait": wait})

    def _any_adjustments(self) -> list[Json]:
        """A coupon may be worth the whole order."""
        random, amount = self._actors.random, self._order["amount"]
        shipping = {"name": "shipping", "amount": random.randint(1, 999)}
        coupon = {"name": "优惠券", "amount": -random.choice((amount, amount // 10))}
        return random.choice(([shipping], [coupon], [shipping, coupon], [shipping], []))

    def _new_metadata(self) -> Json:
        return {"note": f"{self._purchase.key}, № {next(self._numbers)}"}

    def _perhaps_metadata(self) -> Json:
        return {"metadata": self._new_metadata()} if self._actors.chance(0.5) else {}

    async def _patch(self, changes: Json) -> None:
        for _ in range(2 if self._actors.chance(0.2) else 1):
            patched = await self._send("patch", self._actors.any_worker(), changes)
            self._total = patched.answer.get("total", self._total)

    def _payment(self, suffix: str) -> Json:
        return {"payment_id": f"{self._purchase.key}-{suffix}"}

    async def _pay(self, suffix: str, amount: int | None = None) -> None:
        """The shop gives back most of what it must, and some of what it need not."""
        actors = self._actors
        asked = self._payment(suffix) | {"amount": self._total if amount is None else amount}
        paid = await self._send("pay", actors.any_worker(), asked)
        if actors.chance(0.05):
            actors.spawn(self._be_noted())
        if not paid.is_success or actors.chance(
            0.65 if paid.answer["payment"]["status"] == "accepted" else 0.3
        ):
            return
        await actors.pause(2)
        if not self._is_refunded_in_parts:
            await self._refund_whole(suffix)
        elif suffix not in self._being_refunded:
            self._being_refunded.add(suffix)
            await self._refund_in_parts(suffix, asked["amount"] - paid.answer["payment"]["refunded"])

    async def _refund_whole(self, suffix: str) -> None:
        """The shop may restock later."""
        actors = self._actors
        for _ in range(2 if actors.chance(0.3) else 1):
            report = self._payment(suffix) | {"restock": actors.chance(0.6)}
            await self._send("refund", actors.any_worker(), report)

    async def _refund_in_parts(self, suffix: str, left: int) -> None:
        """It ends at a report that has no verdict, since the shop then no longer knows what is left."""
        actors, random = self._actors, self._actors.random
        kept = Counter({line["sku"]: line["quantity"] for line in self._order["lines"]})
        parts = []
        for _ in range(random.randint(1, 3)):
            amount = random.choice((0, left, *(random.randint(0, left) for _ in range(3))))
            units = Counter(sku for sku in kept.elements() if actors.chance(0.4))
            lines = [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]
            parts.append(self._new_refund(suffix) | {"amount": amount} | ({"lines": lines} if lines else {}))
            if not (await self._refund(parts[-1])).is_success:
                return
            left, kept = left - amount, kept - units
            await actors.pause(0.7)
        sku = self._order["lines"][0]["sku"]
        too_much = ({"amount": left + 1}, {"amount": 0, "lines": [{"sku": sku, "quantity": kept[sku] + 1}]})
        if actors.chance(0.2):
            await self._refund(self._new_refund(suffix) | random.choice(too_much))
        if actors.chance(0.5):
            rest = random.choice((self._payment(suffix), self._new_refund(suffix)))
            await self._refund(rest | {"restock": actors.chance(0.6)})
        if actors.chance(0.4):  # Long enough afterwards for a fault to have come between.
            await actors.pause(random.choice((1, 30)))
            await self._refund(random.choice(parts))

    def _new_refund(self, suffix: str) -> Json:
        return self._payment(suffix) | {"refund_id": f"{self._purchase.key}-refund-{next(self._numbers)}"}

    async def _refund(self, report: Json) -> Call:
        """Some reports come twice at once."""
        if self._actors.chance(0.2):
            self._actors.spawn(self._send("refund", self._actors.any_worker(), report))
        return await self._send("refund", self._actors.any_worker(), report)

    async def _send(self, action: str, server: str, asked: Json) -> Call:
        call = Call(
            action, server, self._purchase.sale, self._purchase.buyer, order=self._order["id"], asked=asked
        )
        return await self._actors.insist(call, PAYMENT_ATTEMPTS if action == "pay" else ATTEMPTS)
