"""What the released programs store, and what today's must make of it.

Each case is a generator. It begins under the released programs, and yields the stage at which it goes on.
What follows `yield UPGRADED` is its test, which test_stored_data.py runs after each way of upgrading.

To cover a format, add a case that makes the released programs store it, and that uses it afterwards. After a
release, move RELEASED_COMMIT to it, and add a case for each format that it brought.
"""

import itertools
import json
import time

from support.erasure import erase, places_with, unique_name
from support.link import Link
from support.locks import unwritten_orders
from support.programs import GATEWAY, WORKER, run
from support.receiver import Receiver
from support.retirement import retire_sale
from support.sale import (
    LIMIT_REACHED,
    NOT_STARTED,
    OUTCOME_UNKNOWN,
    RATE_LIMITED,
    SOLD_OUT,
    buyers,
    cart,
    definition,
    item,
    quota,
    rule,
    sums_by_status,
)
from support.timing import certain_reply, eventually, format_time
from support.tools import (
    event_types,
    events,
    key_of,
    messages,
    produce,
    redis,
    sql,
    stream_of,
    wait_for_the_outbox,
)

OUTBOX_STUCK = "the released workers run, and deliver nothing to Redis or Kafka"
WORKERS_STOPPED = "only the released gateways run"
UPGRADED = "today's programs run"

LEASE_SECONDS = 0.1
CASES = {}


def case(*needs):
    """`needs` names what the case cannot do without: "kafka", or the "ledger" that the release wrote."""

    def register(function):
        CASES[function.__name__] = (function, set(needs))
        return function

    return register


def assert_whole(now, before):
    """A later release may add fields."""
    if isinstance(before, dict):
        assert now.keys() >= before.keys()
        for name, value in before.items():
            assert_whole(now[name], value)
    elif isinstance(before, list):
        for one_now, one_before in zip(now, before, strict=True):
            assert_whole(one_now, one_before)
    else:
        assert now == before


def assert_has_one_line(order, restocked=0):
    """The release had neither lines nor totals."""
    price = order["amount"] // order["quantity"]
    line = {"sku": order["sku"], "quantity": order["quantity"], "price": price, "restocked": restocked}
    assert (order["lines"], order["total"], order["adjustments"]) == ([line], order["amount"], [])


def shops_view(sale):
    return {"sale": sale.get().expect(200), "orders": sale.ledger()}


def whole_view(sale):
    """What the shop, the public and each buyer are shown, once Redis and the ledger agree."""
    sale.audit()
    view = shops_view(sale)
    lists = {order["buyer"]: sale.orders_of(order["buyer"]) for order in view["orders"]}
    return view | {"public": sale.public() | {"now": None}, "lists": lists}


def across_upgrade(stack, sale):
    """Goes on under today's programs, once they have shown the sale as the released ones did."""
    sale.audit()
    eventually(lambda: sale.report()["in_flight"] == 0)
    time.sleep(LEASE_SECONDS)  # Until then, a gateway may show the sale as it was.
    before = whole_view(sale)
    epoch = redis(stack, "HGET", key_of(sale, "sale"), "epoch")
    yield UPGRADED
    now = whole_view(sale)
    assert_whole(now, before)
    for order in itertools.chain(now["orders"], *now["lists"].values()):
        is_restocked = order["status"] == "refunded" and not order["holds_units"]
        assert_has_one_line(order, order["quantity"] if is_restocked else 0)
    if stack.keeps_redis:
        assert redis(stack, "HGET", key_of(sale, "sale"), "epoch") == epoch, "Redis's records were replaced"


# Sales in every state.


@case()
def retired_sale(stack):
    """It comes first, since the worker that retires it would retire any sale that has ended."""
    sale = stack.new_sale()
    order = sale.written(sale.buy_when_possible("ann", key="k"))  # A released gateway is ready before Kafka.
    paid = sale.pay(order).expect(200)["order"]
    retire_sale(stack, stack.launch, sale)
    before = shops_view(sale)
    yield UPGRADED
    assert_whole(shops_view(sale), before)
    assert_whole(sale.buy_when_possible("ann", key="k"), paid)
    assert sale.buy("bob").outcome == (409, "ended")


@case()
def sale_with_every_field(stack):
    sale = stack.new_sale(
        name="双十一 🎉",
        starts_at=format_time(time.time() - 60),
        ends_at=format_time(time.time() + 86400),
        per_buyer_limit=3,
        late_payment="refund",
        show_remaining=False,
        vip={"early_seconds": 60, "reserved_share": 0.25},
        items=[item("a", name="鞋", image_url="/a.png", per_buyer_limit=2), item("b", price=2**40)],
        limits=[
            rule("sale", size=1000, seconds=1, min_rate=500),
            rule("buyer", "leaky_bucket", size=100, seconds=0.1),
            rule("ip", "fixed_window", size=1000),
            rule("ip", "sliding_window", size=1000),
        ],
    )
    orders = [sale.order("买家", key=key, sku="a") for key in ("first", "second")]
    yield from across_upgrade(stack, sale)
    assert_whole([sale.buy("买家", key=key, sku="a").expect(200) for key in ("first", "second")], orders)
    assert sale.buy("买家", key="third", sku="a").outcome == LIMIT_REACHED
    sale.order("买家", key="third", sku="b")
    assert sale.buy("买家", key="fourth", sku="b").outcome == LIMIT_REACHED
    assert sale.get().expect(200)["buyers"] == 1
    sale.audit()


@case()
def scheduled_sale(stack):
    sale = stack.new_sale(starts_at=format_time(time.time() + 3600), vip={"early_seconds": 7200})
    yield from across_upgrade(stack, sale)
    assert sale.buy("ann").outcome == NOT_STARTED
    sale.order("vip-1")


@case()
def paused_sale(stack):
    sale = stack.new_sale()
    sale.order("ann")
    sale.pause()
    yield from across_upgrade(stack, sale)
    assert sale.buy("bob").outcome == (409, "paused")
    sale.resume()
    sale.order("bob")


@case()
def ended_sale(stack):
    sale = stack.new_sale()
    order = sale.order("ann")
    sale.put(sale.get().json | {"ends_at": format_time(time.time())}).expect(200)
    yield from across_upgrade(stack, sale)
    assert sale.buy("bob").outcome == (409, "ended")
    assert sale.pay(order).expect(200)["payment"]["status"] == "accepted"


@case()
def archived_sale(stack):
    sale = stack.new_sale()
    order = sale.order("ann")
    sale.pay(order).expect(200)
    sale.archive().expect(200)
    before = shops_view(sale)
    yield UPGRADED
    assert_whole(shops_view(sale), before)
    # After a replay a worker has to load it, for which a gateway waits only a second.
    assert certain_reply(lambda: sale.buy("bob")).outcome == (410, "archived")
    assert sale.refund(order, restock=False).expect(200)["order"]["status"] == "refunded"


@case()
def sharded_sale(stack):
    sale = stack.new_sale(stock=12, shards=4)
    orders = [sale.written(sale.buy_when_possible(buyer)) for buyer in buyers(8)]
    yield from across_upgrade(stack, sale)
    assert_whole([sale.buy_when_possible(buyer) for buyer in buyers(8)], orders)
    assert sale.sell_out(buyers(10, "later")) == 4
    assert sale.get().expect(200)["max_waiting"] == 0
    sale.audit()


@case()
def sale_from_before_the_line(stack):
    """It gets a waiting list, but no limit on abandoned holds until the shop sets one."""
    sale = stack.new_sale(stock=1, payment_seconds=1)
    sale.wait_for(sale.order("idle"), "expired")
    sale.put(definition(stock=1, payment_seconds=3600)).expect(200)
    for key in "12345":
        order = sale.buy_when_possible("fickle", key=key)
        sale.buyer_cancels(order).expect(202)
        sale.wait_for(order, "cancelled")
    holder = sale.written(sale.buy_when_possible("holder"))

    yield from across_upgrade(stack, sale)

    gained = {
        "draw": None,
        "max_waiting": 100_000,
        "max_unpaid": None,
        "max_abandoned": None,
        "eligible": None,
    }
    assert_whole(sale.get().expect(200), gained)
    for order in [*sale.ledger(), *sale.orders_of("idle"), *sale.orders_of("fickle")]:
        assert_whole(
            order, {"ticket": None, "tier": None, "place": None, "abandoned": order["buyer"] == "idle"}
        )
    assert_whole(sale.put(definition(stock=1, payment_seconds=3600)).expect(200), gained)

    first, second = sale.join("fickle", key="6"), sale.join("ann")
    assert (first["place"], second["place"]) == (1, 2)
    sale.buyer_cancels(holder).expect(202)
    sale.wait_for(first, "pending_payment")
    assert sale.buy("script").outcome == SOLD_OUT
    sale.patch({"max_abandoned": 1}).expect(200)
    assert sale.buy("idle", key="again", wait=True).outcome == (409, "too_many_abandoned")
    sale.join("holder", key="again")
    sale.audit()


@case()
def sale_from_before_carts(stack):
    """Its free orders still wait for a payment, and it takes carts and quotas once the shop says so."""
    terms = {"items": [item("free", price=0), item("dear")], "per_buyer_limit": 5, "payment_seconds": 3600}
    sale = stack.new_sale(**terms)
    sale.order("ann", sku="free")
    sale.order("bob", sku="dear", quantity=3)

    yield from across_upgrade(stack, sale)

    kept = {"free_orders": "hold", "max_lines": 1}
    assert_whole(sale.public(), kept)
    assert_whole(sale.get().expect(200), kept | {"quotas": [], "metadata": {}})
    assert_whole(sale.put(definition(**terms)).expect(200), kept)
    assert sale.written(sale.buy_when_possible("cyd", sku="free"))["status"] == "pending_payment"
    assert sale.buy("dan", lines=cart(free=1, dear=1)).status == 400

    sale.patch({"max_lines": 2, "quotas": [quota("all", 7, "free", "dear")]}).expect(200)
    assert sale.counts_of("quotas") == {"all": (2, 5, 0)}
    assert sale.order("dan", lines=cart(free=1, dear=1))["total"] == 500
    assert sale.buy("eve", sku="dear").outcome == SOLD_OUT
    sale.audit()


@case()
def currency_that_is_not_in_iso_4217(stack):
    sale = stack.new_sale(stock=1, currency="RMB")
    sale.pay(sale.order("ann")).expect(200)
    yield from across_upgrade(stack, sale)
    sale.put(sale.get().json | {"items": [item(stock=2)]}).expect(200)
    assert sale.written(sale.buy_when_possible("bob"))["currency"] == "RMB"


@case()
def purchase_tokens(stack):
    sale = stack.new_sale(entry="token", token_seconds=3600)
    used, unused = (sale.purchase_token(buyer).expect(201)["token"] for buyer in ("ann", "bob"))
    order = sale.order("ann", token=used)
    yield from across_upgrade(stack, sale)
    assert_whole(sale.buy("ann", token=used).expect(200), order)
    assert sale.buy("cyd", token=unused).outcome == (403, "token_invalid")
    sale.order("bob", token=unused)


@case()
def counts_of_rate_limits(stack):
    algorithms = {
        "token_bucket": 86400,
        "leaky_bucket": 86400,
        "fixed_window": 2592000,
        "sliding_window": 86400,
    }
    sales = [
        stack.new_sale(limits=[rule("ip", name, size=1, seconds=span)]) for name, span in algorithms.items()
    ]
    for sale in sales:
        sale.order("ann")
    yield UPGRADED
    assert [sale.buy("bob").outcome for sale in sales] == [RATE_LIMITED] * len(sales)


# Orders in every status, with every kind of payment.


@case()
def orders_and_payments(stack):
    sale = stack.new_sale(stock=20)
    names = ["unpaid", "paid", "twice", "short", "repaid", "restocked", "kept", "withdrawn", "revoked"]
    order = {name: sale.order(name) for name in names}
    for name in ("paid", "twice", "repaid", "restocked", "kept"):
        sale.pay(order[name], f"{name}-1", amount=500).expect(200)
    sale.pay(order["twice"], "另一笔").expect(200)
    sale.pay(order["short"], "short-1", amount=499).expect(200)
    sale.pay(order["repaid"], "repaid-2").expect(200)
    sale.refund(order["repaid"], "repaid-2").expect(200)
    sale.refund(order["restocked"], "restocked-1", restock=True).expect(200)
    sale.refund(order["kept"], "kept-1", restock=False).expect(200)
    sale.buyer_cancels(order["withdrawn"]).expect(202)
    sale.wait_for(order["withdrawn"], "cancelled")
    sale.shop_cancels(order["revoked"]).expect(200)
    sale.pay(order["revoked"], "revoked-1").expect(200)

    yield from across_upgrade(stack, sale)

    money = {  # Each payment's reason and what went back of it, and what is owed.
        "unpaid": ([], 0),
        "paid": ([(None, 0)], 0),
        "twice": ([(None, 0), ("duplicate", 0)], 500),
        "short": ([("wrong_amount", 0)], 499),
        "repaid": ([(None, 0), ("duplicate", 500)], 0),
        "restocked": ([(None, 500)], 0),
        "kept": ([(None, 500)], 0),
        "withdrawn": ([], 0),
        "revoked": ([("not_payable", 0)], 500),
    }
    refund = {"id": None, "at": None, "amount": 500, "lines": []}
    refunds = {
        "repaid": [refund | {"payment_id": "repaid-2"}],
        "restocked": [refund | {"payment_id": "restocked-1", "lines": cart(shoe=1)}],
        "kept": [refund | {"payment_id": "kept-1"}],
    }
    for name in names:
        for now in (sale.in_ledger(order[name]), *sale.orders_of(name)):
            assert ([(one["reason"], one["refunded"]) for one in now["payments"]], now["owed"]) == money[name]
            assert now["refunds"] == refunds.get(name, [])
    assert_whole(sale.get().expect(200)["items"], [{"paid": 4, "refunded": 1}])
    figures = sale.figures()
    assert sums_by_status(figures) == {
        "pending_payment": (2, 2, 1000),
        "paid": (3, 3, 1500),
        "refunded": (2, 2, 1000),
        "cancelled": (2, 2, 1000),
    }
    assert figures["money"] == {"received": 4499, "refunded": 1500, "owed": 1499, "net": 1500}
    assert figures["refunds"] == {"payments": 3, "amount": 1500, "restocked": 1}
    assert sum(bucket["payments"] for bucket in figures["timeline"]["buckets"]) == 5
    assert sale.ledger(updated_since=order["unpaid"]["created_at"]) == sale.ledger()
    assert {found["buyer"] for found in sale.ledger(refund_due="true")} == {"twice", "short", "revoked"}
    assert [found["buyer"] for found in sale.ledger(payment_id="另一笔")] == ["twice"]
    assert sale.pay(order["paid"], "paid-1").expect(200)["order"]["version"] == 2, "it is a repeat"
    assert sale.pay(order["unpaid"]).expect(200)["payment"]["status"] == "accepted"
    assert sale.refund(order["twice"], "另一笔").expect(200)["payment"]["status"] == "refunded"
    assert sale.sell_out(buyers(20)) == 14
    sale.audit()


@case()
def orders_from_before_partial_refunds(stack):
    sale = stack.new_sale(per_buyer_limit=3)
    unpaid, paid, kept = (sale.order(buyer, quantity=3) for buyer in ("ann", "bob", "cyd"))
    for order in (paid, kept):
        sale.pay(order).expect(200)
    sale.refund(kept, restock=False).expect(200)

    yield from across_upgrade(stack, sale)

    shipping = {"adjustments": [{"name": "shipping", "amount": 95}]}
    assert sale.patch_order(unpaid, shipping).expect(200)["total"] == 1595
    assert sale.pay(unpaid, amount=1595).expect(200)["payment"]["status"] == "accepted"
    partly = sale.refund(paid, refund_id="r1", amount=500, lines=cart(shoe=1)).expect(200)["order"]
    assert_whole(partly, {"status": "paid", "lines": [{"restocked": 1}], "payments": [{"refunded": 500}]})
    sale.refund(kept, refund_id="r2", lines=cart(shoe=2)).expect(200)
    assert_whole(sale.get().expect(200)["items"], [{"available": 4, "paid": 6, "refunded": 1}])
    sale.audit()


@case()
def orders_from_before_erasure(stack):
    sale, name = stack.new_sale(), unique_name()
    order = sale.order(name, key="k")
    for payment_id in ("pi_1", "pi_2"):
        sale.pay(order, payment_id).expect(200)

    yield from across_upgrade(stack, sale)

    before = sale.in_ledger(order)
    assert erase(stack, name).expect(200) == {"orders": 1}
    now = sale.in_ledger(order)
    assert {field for field in now if now[field] != before[field]} == {"buyer", "version", "updated_at"}
    wait_for_the_outbox(stack)
    assert places_with(stack, name) == set()
    assert sale.buy(name, key="k").expect(200)["buyer"] == now["buyer"]
    assert sale.buy(name, key="again").outcome == LIMIT_REACHED
    assert [entry["action"] for entry in sale.activity()] == ["buyer.erase"]
    sale.audit()


@case()
def late_payment_that_is_due_back(stack):
    sale = stack.new_sale(payment_seconds=1, late_payment="refund")
    order = sale.wait_for(sale.order("ann"), "expired")
    sale.pay(order, amount=500).expect(200)
    yield from across_upgrade(stack, sale)
    for now in (sale.in_ledger(order), *sale.orders_of("ann")):
        assert_whole(now, {"owed": 500, "payments": [{"status": "refund_due", "reason": "late"}]})


@case()
def expired_orders(stack):
    sale = stack.new_sale(payment_seconds=1)
    revived, later = (sale.wait_for(order, "expired") for order in [sale.order("ann"), sale.order("bob")])
    assert sale.pay(revived).expect(200)["order"]["status"] == "paid"
    yield from across_upgrade(stack, sale)
    assert sale.pay(later).expect(200)["order"]["status"] == "paid"
    sale.audit()


@case()
def rejected_order(stack):
    sale = stack.new_sale(stock=2)
    sale.may_reject = True
    sale.order("ann")
    with unwritten_orders(stack, sale):
        order = sale.buy("bob", key="k").expect(202)
        sale.put(sale.get().json | {"items": [item(stock=1)]}).expect(200)
    rejected = sale.wait_for(order, "rejected")
    yield UPGRADED
    assert_whole(sale.in_ledger(order), rejected)
    assert_whole(sale.buy_when_possible("bob", key="k"), rejected)
    sale.audit()


# Work in flight.


@case("kafka")
def dead_letter(stack):
    produce(stack, "seckill_requests", 0, "junk", "not JSON")
    eventually(lambda: messages(stack, "seckill_requests_dlq", "junk"))
    yield UPGRADED
    listing = run(WORKER, "replay", "--dead-letters", "list", settings=stack.settings)
    letter = json.loads(listing.stdout.splitlines()[0])
    assert (letter["key"], letter["value"]) == ("junk", "not JSON")
    assert letter["reason"]
    assert letter["source"].startswith("seckill_requests/0/")


@case("ledger")
def waiting_webhooks(stack):
    """The events of some orders have been tried and refused. Those of the others are still in the outbox."""
    receiver = stack.endings.enter_context(Receiver())
    receiver.answer = lambda event: (500, {})
    sale, name = stack.new_sale(per_buyer_limit=2), unique_name()
    sender = stack.launch(WORKER, **receiver.settings)
    erased = [sale.pay(sale.order(name, key="tried")).expect(200)["order"]]
    tried = sale.pay(sale.order("ann")).expect(200)["order"]
    eventually(lambda: len({call.event["id"] for call in receiver.calls_about(tried["id"])}) == 2)
    sender.stop()
    untried = sale.pay(sale.order("bob")).expect(200)["order"]
    erased.append(sale.pay(sale.order(name, key="untried")).expect(200)["order"])
    assert sql(stack, "SELECT count(*) > 0 FROM outbox WHERE sink = 'webhooks'") == "t"

    yield UPGRADED

    erase(stack, name).expect(200)
    receiver.answer = lambda event: (204, {})
    sender = stack.launch(WORKER, **receiver.settings)
    for order in (tried, untried):
        eventually(lambda order=order: len(receiver.taken(order["id"])) == 2)
        written, paid = receiver.taken(order["id"])
        assert (written["type"], paid["type"]) == ("order.pending_payment", "order.paid")
        assert_whole(paid["data"], order)
    for event in receiver.taken(untried["id"]):  # One that has been tried keeps its body.
        assert_has_one_line(event["data"])
    eventually(lambda: [len(receiver.taken(order["id"])) for order in erased] == [3, 3])
    assert name not in json.dumps([receiver.taken(order["id"]) for order in erased])
    sender.stop()


@case("ledger")
def undelivered_outbox_rows(stack):
    sale = stack.new_sale()
    order = sale.order("ann")
    yield OUTBOX_STUCK
    paid = sale.pay(order).expect(200)["order"]
    sale.put(sale.get().json | {"name": "Renamed"}).expect(200)
    sinks = set(sql(stack, "SELECT sink FROM outbox").split())
    assert sinks == {"redis", "webhooks"} | ({"events"} if stack.has_kafka else set())

    yield UPGRADED

    now = sale.wait_for(order, "paid")
    assert_whole(now, paid)
    assert_has_one_line(now)
    wait_for_the_outbox(stack)
    if stack.has_kafka:
        announced = events(stack, order["id"])[-1]
        assert announced["type"] == "order.paid"
        assert_has_one_line(announced["data"])
        assert event_types(stack, sale.id).count("sale.updated") == 2
    sale.audit()


@case()
def unconsumed_purchases_and_cancels(stack):
    sale = stack.new_sale(vip={})
    written = sale.order("ann")
    yield WORKERS_STOPPED
    queued = [sale.buy(buyer, key="k").expect(202) for buyer in ("bob", "vip-1", "cyd")]
    for order in (written, queued[-1]):
        sale.buyer_cancels(order).expect(202)
    if not stack.has_kafka:
        assert int(redis(stack, "XLEN", stream_of("seckill_requests"))) >= 4

    yield UPGRADED

    for order, status in zip(
        [written, *queued], ["cancelled", *["pending_payment"] * 2, "cancelled"], strict=True
    ):
        now = sale.wait_for(order, status)
        assert all(now[name] == order[name] for name in ("id", "buyer", "amount", "created_at"))
        assert_has_one_line(now)
    sale.audit()


@case()
def unsent_purchase(stack):
    """Redis has reserved it, and the gateway never heard."""
    sale = stack.new_sale()
    yield WORKERS_STOPPED
    with Link(stack.settings["SECKILL_REDIS_URL"]) as link:
        gateway = stack.launch(GATEWAY, SECKILL_REDIS_URL=link.url, SECKILL_THREADS=1)
        link.hold_reply(b"unheard").cut()
        assert sale.buy("unheard", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN
        gateway.stop()
    (order,) = sale.orders_of("unheard")
    assert redis(stack, "XLEN", key_of(sale, "unsent")) == "1\n"

    yield UPGRADED

    assert sale.wait_for(order, "pending_payment")["created_at"] == order["created_at"]
    sale.audit()
