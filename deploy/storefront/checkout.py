"""The example shop's money: shipping, time to pay, payments and refunds. Every step is safe to repeat.

Each comment that begins "A real shop" marks a place where yours will differ.
"""

import logging
import re
from collections.abc import Callable
from datetime import datetime, timedelta

from seckill import Json, Merchant, MerchantError

PAYMENT_PREFIX = "example-"
SHIPPING = "Shipping"
MORE_TIME = timedelta(minutes=10)
CHANGE_ATTEMPTS = 3

log = logging.getLogger("shop")


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Checkout:
    """Each step takes an order as the merchant API gave it, and returns it as the step has left it."""

    def __init__(self, merchant: Merchant) -> None:
        self._merchant = merchant

    def add_shipping(self, order: Json) -> Json:
        # A real shop works this out from the buyer's address. Here a sale's metadata may name a flat rate.
        rate = self._merchant.sale(order["sale"])["metadata"].get("shipping")
        if rate is None:
            return order
        if not re.fullmatch("[0-9]{1,12}", rate):
            log.error("`metadata.shipping` of sale %s must be a whole number of minor units", order["sale"])
            raise Refusal(409, "the shop has no valid shipping rate for this sale")

        def changes(order: Json) -> Json:
            has_shipping = any(adjustment["name"] == SHIPPING for adjustment in order["adjustments"])
            if has_shipping or order["status"] not in ("pending_payment", "expired"):
                return {}
            return {"adjustments": [*order["adjustments"], {"name": SHIPPING, "amount": int(rate)}]}

        return self._change(order, changes)

    def give_more_time(self, order: Json) -> Json:
        # A real shop does this when its provider says that the buyer's bank has begun a challenge, or that a
        # transfer is on its way. It does so once, or a buyer could keep the units from others for ever.
        def changes(order: Json) -> Json:
            if order["status"] != "pending_payment":
                raise Refusal(409, "the order does not await payment")
            if "more_time" in order["metadata"]:
                return {}
            pay_by = datetime.fromisoformat(order["pay_by"]) + MORE_TIME
            return {"pay_by": pay_by.isoformat(), "metadata": order["metadata"] | {"more_time": "given"}}

        return self._change(order, changes)

    def _change(self, order: Json, changes: Callable[[Json], Json]) -> Json:
        """A PATCH replaces whole lists. So if somebody else has changed the order, this starts again."""
        for _ in range(CHANGE_ATTEMPTS):
            try:
                return self._merchant.change_order(order, body) if (body := changes(order)) else order
            except MerchantError as error:
                if error.status in (400, 409):
                    log.error("%s", error)
                    raise Refusal(409, "the order cannot be changed in that way") from None
                if error.status != 412:
                    raise
            order = self._merchant.order(order["id"])
        raise Refusal(503, "the order keeps changing; try again")

    def pay(self, order: Json, shown_total: int) -> Json:
        """Charges the order's `total`. The page's figure only proves that the buyer has seen it."""
        order = self.add_shipping(order)
        if order["status"] in ("paid", "refunded"):
            return order
        if shown_total != order["total"]:
            raise Refusal(409, "the total has changed, so please check it and pay again")

        # A real shop refuses an order that is not pending_payment, and sends the buyer to its payment
        # provider. It does the rest when the provider says that the money is in, however late that is. Here
        # no money moves.
        payment_id = (
            f"{PAYMENT_PREFIX}{order['id']}-{order['total']}"  # So that a retry is not charged again.
        )
        answer = self._merchant.report_payment(order["id"], payment_id, order["total"])
        return self.refund_what_is_due(answer["order"])

    def refund_what_is_due(self, order: Json) -> Json:
        for payment in own_payments(order, "refund_due"):
            # A real shop has its provider give the money back first. This may run twice, so it passes the
            # payment's id as the provider's idempotency key.
            order = self._merchant.report_refund(order["id"], payment["id"], restock=False)["order"]
            log.info("refunded a payment of order %s", order["id"])
        return order

    def take_back(self, order: Json, sku: object, unit: int) -> Json:
        """Refunds a line's first, second or later `unit`, and sells it again. Shipping is not refunded."""
        skus = [line["sku"] for line in order["lines"]]
        if sku not in skus:
            raise Refusal(400, "`sku` must be that of one of the order's lines")
        line = order["lines"][skus.index(sku)]
        refund_id = f"return-{order['id']}-{skus.index(sku)}-{unit}"  # So that a retry is not refunded again.
        if any(refund["id"] == refund_id for refund in order["refunds"]):
            return order
        payment = next(iter(own_payments(order, "accepted")), None)
        if payment is None:
            raise Refusal(409, "the order has no payment that this shop can refund")
        if unit != line["restocked"] + 1 or unit > line["quantity"]:
            raise Refusal(409, "that unit cannot be returned")

        # A real shop waits for the parcel, shares any coupon out among the lines, and has its provider give
        # the money back first, with `refund_id` as the idempotency key.
        amount = min(line["price"], order["total"] - payment["refunded"])
        lines = [{"sku": sku, "quantity": 1}]
        answer = self._merchant.report_partial_refund(order["id"], payment["id"], refund_id, amount, lines)
        refunded: Json = answer["order"]
        return refunded


def own_payments(order: Json, status: str) -> list[Json]:
    """Leaves out the payments that another system took."""
    payments = order["payments"]
    return [each for each in payments if each["status"] == status and each["id"].startswith(PAYMENT_PREFIX)]
