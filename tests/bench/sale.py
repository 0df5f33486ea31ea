"""A sale in the stack."""

from collections.abc import Iterable
from typing import Any

from .checks import require, wait_until
from .client import buy, call
from .stack import Stack

# Each is consulted, and neither runs dry.
BUCKETS = {
    "sale": {"scope": "sale", "algorithm": "token_bucket", "rate": 1_000_000, "burst": 1_000_000},
    "buyer": {"scope": "buyer", "algorithm": "token_bucket", "rate": 3, "burst": 10},
}


class Sale:
    def __init__(
        self,
        stack: Stack,
        name: str,
        stock: int,
        scopes: Iterable[str] = ("sale",),
        item_count: int = 1,
        **terms: object,
    ) -> None:
        """Creates the sale, which takes a running worker. `stock` is each item's."""
        self._stack = stack
        self.name = name
        self.stock = stock
        self.skus = [f"sku-{number}" for number in range(item_count)]
        self.path = f"/v1/sales/{name}/orders"
        self.public_url = f"{stack.gateway_urls[0]}/v1/sales/{name}"
        self.purchase_url = f"{self.public_url}/orders"
        definition = {
            "currency": "CNY",
            "payment_seconds": 3600,  # Nothing expires during a run.
            "limits": [BUCKETS[scope] for scope in scopes],
            "items": [{"sku": sku, "price": 129900, "stock": stock} for sku in self.skus],
        }
        self._merchant("PUT", definition | terms)

    def sell_out(self) -> None:
        """The winners are no part of the load, so every buyer in it loses."""
        for token in self._stack.tokens(f"winner-{number}" for number in range(self.stock)).split():
            # A gateway that has just started may not have reached Kafka yet.
            wait_until(lambda token=token: buy(self.purchase_url, token).status in (200, 202), "a purchase")
        self.await_ledger(self.stock)

    def units_taken(self) -> int:
        """According to Redis."""
        return sum(self.stock - item["remaining"] for item in call("GET", self.public_url).json()["items"])

    def counted(self, column: str) -> int:
        """According to the ledger: `orders`, or the units `held`."""
        return int(self._stack.postgres.run(f"SELECT sum({column}) FROM items WHERE sale = '{self.name}'"))

    def await_ledger(self, orders: int) -> None:
        wait_until(lambda: self.counted("orders") >= orders, f"{orders} orders in {self.name}")
        await_outbox(self._stack)

    def check(self, accepted: int) -> None:
        """Each buyer bought one unit, so as many orders as buyers means one each."""
        self.await_ledger(accepted)
        buyers, orders = self._merchant("GET")["buyers"], self.counted("orders")
        require(
            buyers == orders == accepted,
            f"{self.name}: {accepted} accepted, but the ledger has {orders} orders for {buyers} buyers",
        )
        report = self.audit()
        require(report["ok"] and report["in_flight"] == 0, f"the audit of {self.name} failed: {report}")

    def audit(self) -> Any:
        return self._merchant("GET", path="/audit")

    def archive(self) -> None:
        self._merchant("DELETE")

    def _merchant(self, method: str, body: object = None, path: str = "") -> Any:
        settings = self._stack.settings
        url = f"{settings['STACK_MERCHANT_URLS']}/admin/v1/sales/{self.name}{path}"
        reply = call(method, url, settings["SECKILL_ADMIN_TOKEN"], body)
        require(reply.status < 300, f"{method} {url} was refused: {reply}")
        return reply.json() if reply.body else None


def await_outbox(stack: Stack) -> None:
    """Until Redis and seckill_events have all that the ledger has."""
    wait_until(lambda: stack.postgres.run("SELECT EXISTS (SELECT FROM outbox)") == "f", "an empty outbox")
