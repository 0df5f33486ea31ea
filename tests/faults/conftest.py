import time

import pytest

from support.replay import HALL
from support.sale import buyers, definition, tally
from support.timing import eventually, in_parallel
from support.tools import event_types, sql


@pytest.fixture
def earlier_orders_have_expired(stack):
    """Otherwise an earlier test's order could expire after a backup, and a restore would lose that too."""
    horizon = time.time() + 300  # If it moved, an earlier rush's orders would keep coming into it.

    def none_is_due_soon():
        soon = f"status = 'pending_payment' AND pay_by < to_timestamp({horizon})"
        # Their lines go too, or the units that come free could be served after the backup.
        behind = f"status = 'waiting' AND sale IN (SELECT sale FROM orders WHERE {soon})"
        ids = sql(stack, f"SELECT id FROM orders WHERE {soon} OR {behind}").split()
        in_parallel(lambda order: stack.merchant.post(f"/admin/v1/orders/{order}/cancel"), ids, threads=4)
        return not ids

    eventually(none_is_due_soon)


@pytest.fixture
def hall(new_sale):
    return new_sale(**HALL)


@pytest.fixture
def wait_for_recovery(stack, new_sale):
    """Until a burst wide enough to meet every thread is accepted, and its changes come back out."""

    def wait():
        for merchant in stack.merchants:
            eventually(
                lambda via=merchant: via.put("/admin/v1/sales/probe", definition()).status in (200, 201)
            )
        sale = new_sale(stock=10**6, per_buyer_limit=None)

        def burst():
            key = str(time.monotonic())
            return tally(in_parallel(lambda buyer: sale.buy(buyer, key=key), buyers(32))) == {202: 32}

        eventually(burst)
        order = sale.order("last")
        eventually(lambda: event_types(stack, order["id"]))

    return wait
