"""Running `seckill-worker replay`, seeing which sales wait for it, and making orders for it to restore."""

import json
import time

from support.programs import WORKER, check_log, run
from support.sale import cart, item, quota
from support.stack import WORKERS
from support.timing import eventually, format_time, in_parallel
from support.tools import sql

HALL = {
    "items": [
        item("adult", None, 1000, metadata={"tax": "reduced"}),
        item("child", 20, 400, per_buyer_limit=2),
        item("T&C 海报/1", 20, 150),
        item("flyer", 20, 0),
    ],
    "quotas": [quota("hall", 40, "adult", "child")],
    "max_lines": 3,
    "per_buyer_limit": 6,
    "metadata": {"venue": "大剧院"},
}


def replay(stack, *options, status=0, **settings):
    result = run(WORKER, "replay", *options, settings=stack.settings | settings)
    check_log(result.stderr, stack.secrets)
    assert result.returncode == status, result.stderr
    return result


def summary(stack, *options):
    return json.loads(replay(stack, *options).stdout)


def rebuild(stack):
    """Stops the workers, replays, and starts them again, as the runbook says."""
    with stack.stopped(*WORKERS):
        done = summary(stack)
    assert done["ok"]
    return done


def wait_until_held(stack, *sales):
    """Waits until exactly these sales are held, and the workers use the ledger again."""
    ids = sorted(sale.id for sale in sales)
    eventually(lambda: sql(stack, "SELECT sale FROM held_sales WHERE is_closed ORDER BY 1").split() == ids)
    wait_for_heartbeats(stack)
    assert sql(stack, "SELECT count(*) FROM held_sales") == str(len(ids))


def wait_for_heartbeats(stack):
    """Waits until a worker has looked for overdue orders at least twice since this call."""
    goal = sql(stack, "SELECT now() + interval '0.5 s'")
    eventually(lambda: sql(stack, f"SELECT complete_at > '{goal}' FROM heartbeat") == "t")


def trade_in_hall(sale, prefix=""):
    """Leaves orders that need more than the plain formats, in a sale of HALL. Returns each as the ledger has
    it, by the name of its story, which after `prefix` is also its buyer's. They take 15 of the hall."""
    family = {"lines": [*cart(adult=1, child=2), {"sku": "T&C 海报/1"}]}
    adult, pair, flyer = {"sku": "adult"}, {"sku": "adult", "quantity": 2}, {"sku": "flyer"}
    patch = {
        "adjustments": [{"name": "运费", "amount": 495}, {"name": "coupon", "amount": -100}],
        "pay_by": format_time(time.time() + 86400),
        "metadata": {"note": 'a "gift"\n'},
    }

    def step(action, *arguments, **fields):
        return lambda order: action(order, *arguments, **fields).expect(200)

    pay, patched = step(sale.pay), step(sale.patch_order, patch)
    part = step(sale.refund, refund_id="re_1", amount=400, lines=cart(child=1))
    stories = {
        "unpaid cart": (family,),
        "cancelled cart": (family, step(sale.shop_cancels)),
        "patched": (adult, patched),
        "patched and paid": (family, patched, step(sale.pay, amount=2345)),
        "partly refunded": (family, pay, part),
        "refunded in parts": (family, pay, part, step(sale.refund, refund_id="re_2", amount=1550)),
        "restocked later": (
            *(pair, pay, step(sale.refund, restock=False)),
            step(sale.refund, refund_id="re_1", lines=cart(adult=1)),
        ),
        "owed a rest": (
            *(adult, pay, step(sale.pay, "pi_2", amount=700)),
            step(sale.refund, "pi_2", refund_id="re_1", amount=200),
        ),
        "overtaken": (adult, step(sale.refund, refund_id="re_1", amount=300)),
        "overtaken and reported": (adult, step(sale.refund, refund_id="re_1", amount=300), pay),
        "free": (flyer,),
        "free and patched": (flyer, step(sale.patch_order, {"metadata": {"seat": "7"}})),
        "free and cancelled": (flyer, step(sale.shop_cancels)),
    }

    def tell(name):
        purchase, *steps = stories[name]
        order = sale.order(prefix + name, key="k", **purchase)
        for take in steps:
            take(order)
        return name, sale.in_ledger(order)

    return dict(in_parallel(tell, stories, threads=4))
