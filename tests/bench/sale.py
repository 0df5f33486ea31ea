"""A sale of one hot item in the stack."""

import time
from collections.abc import Iterable
from typing import Any

from .checks import require
from .client import buy, call
from .stack import Stack

# Each is consulted, and neither runs dry.
BUCKETS = {
    "sale": {"scope": "sale", "algorithm": "token_bucket", "rate": 1_000_000, "burst": 1_000_000},
    "buyer": {"scope": "buyer", "algorithm": "token_bucket", "rate": 3, "burst": 10},
}
PAYMENT_SECONDS = 3600  # Nothing expires during a run.
STALL_SECONDS = 60


class Sale:
    def __init__(self, stack: Stack, name: str, stock: int, scopes: Iterable[str] = tuple(BUCKETS)) -> None:
        """Creates the sale, which takes a running worker."""
        self._stack = stack
        self._name = name
        self._stock = stock
        self.public_url = f"{stack.settings['STACK_GATEWAY_URLS']}/v1/sales/{name}"
        self.purchase_url = f"{self.public_url}/orders"
        items = [{"sku": "hot", "price": 129900, "stock": stock}]
        limits = [BUCKETS[scope] for scope in scopes]
        definition = {"currency": "CNY", "payment_seconds": PAYMENT_SECONDS, "limits": limits, "items": items}
        self._merchant("PUT", definition)

    def sell_out(self) -> None:
        """The winners are no part of the load, so every buyer in it loses."""
        for token in self._stack.tokens(f"winner-{number}" for number in range(self._stock)).split():
            self._buy_patiently(token)
        self.check_ledger(self._stock)

    def units_taken(self) -> int:
        """According to Redis."""
        return self._stock - call("GET", self.public_url).json()["items"][0]["remaining"]

    def audit(self) -> Any:
        return self._merchant("GET", path="/audit")

    def check_ledger(self, accepted: int) -> None:
        """Each buyer bought one unit, so as many units as buyers means one order each."""
        sale = self._await_buyers(accepted)
        buyers, held = sale["buyers"], sale["items"][0]["held"]
        require(
            buyers == held == accepted,
            f"{self._name}: {accepted} accepted, but the ledger has {held} units for {buyers} buyers",
        )

    def _await_buyers(self, count: int) -> Any:
        """Waits for as long as the ledger makes progress."""
        seen, deadline = None, 0.0
        while (sale := self._merchant("GET"))["buyers"] < count:
            if sale["buyers"] != seen:
                seen, deadline = sale["buyers"], time.monotonic() + STALL_SECONDS
            if time.monotonic() > deadline:
                break
            time.sleep(1)
        return sale

    def _buy_patiently(self, token: str) -> None:
        """A gateway that has just started may not have reached Kafka yet."""
        deadline = time.monotonic() + STALL_SECONDS
        while (reply := buy(self.purchase_url, token)).status == 503 and time.monotonic() < deadline:
            time.sleep(0.2)
        require(reply.status in (200, 202), f"a purchase in {self._name} was refused: {reply}")

    def _merchant(self, method: str, body: object = None, path: str = "") -> Any:
        settings = self._stack.settings
        url = f"{settings['STACK_MERCHANT_URLS']}/admin/v1/sales/{self._name}{path}"
        reply = call(method, url, settings["SECKILL_ADMIN_TOKEN"], body)
        require(reply.status in (200, 201), f"{method} {url} was refused: {reply}")
        return reply.json()
