"""One damaged record in Redis fails only its own order, and a worker mends it while the sale sells."""

import pytest

from support.http import total
from support.sale import LIMIT_REACHED, OUTCOME_UNKNOWN, UNAVAILABLE, buyers, cart
from support.stack import WORKERS
from support.timing import eventually, in_parallel
from support.tools import key_of, lua, record_field, redis, wait_for_the_outbox

DAMAGE = {
    "cut short": "record:sub(1, 12)",
    "cut in its tail": "record:sub(1, -4)",
    "of a later format": r"record:sub(1, 18) .. '\65' .. record:sub(20)",
}

# A cart's lines end its record, and their length comes last.
CART_DAMAGE = {
    "cut in its lines": DAMAGE["cut in its tail"],
    "a line of no item": "(record:gsub('child', 'chimp'))",
}


def damage(stack, sale, order, how=DAMAGE["cut short"]):
    field = record_field(order)
    script = (
        f"local record = redis.call('HGET', ARGV[1], {field}) redis.call('HSET', ARGV[1], {field}, {how})"
    )
    lua(stack, script, key_of(sale, "orders"))


def is_readable(stack, sale, order):
    script = f"return redis.call('HSTRLEN', ARGV[1], {record_field(order)})"
    return int(lua(stack, script, key_of(sale, "orders"))) > 12


@pytest.fixture
def stays_open(stack, sale):
    """Every load of a sale changes its epoch."""
    sale.order("first")
    epoch = redis(stack, "HGET", key_of(sale, "sale"), "epoch")
    yield
    assert redis(stack, "HGET", key_of(sale, "sale"), "epoch") == epoch


@pytest.mark.parametrize("how", DAMAGE.values(), ids=DAMAGE)
def test_other_buyers_do_not_notice(stack, new_sale, how):
    sale = new_sale(stock=200)
    orders = in_parallel(lambda buyer: sale.order(buyer, key="k"), buyers(40))
    victim, others = orders[0], orders[1:]

    def act(number):
        other = others[number % len(others)]
        replies = [sale.poll(victim), sale.buy(victim["buyer"], key="k")]
        assert {reply.outcome for reply in replies} <= {UNAVAILABLE, OUTCOME_UNKNOWN}
        assert sale.poll(other).expect(200) == sale.buy(other["buyer"], key="k").expect(200) == other
        sale.buy(f"new-{number}").expect(202)

    with stack.frozen(*WORKERS):
        damage(stack, sale, victim, how)
        in_parallel(act, range(60), threads=16)

    assert sale.buy_when_possible(victim["buyer"], key="k") == victim
    assert sale.remaining_now() == 100


@pytest.mark.usefixtures("stays_open")
def test_its_next_change_arrives(stack, sale):
    order = sale.order("ann")
    mends = total(stack.worker_operations, 'seckill_drifts_total{remedy="mend"}')
    damage(stack, sale, order)

    sale.shop_cancels(order).expect(200)

    sale.wait_for(order, "cancelled")
    eventually(lambda: sale.remaining() == 9)
    assert total(stack.worker_operations, 'seckill_drifts_total{remedy="mend"}') > mends


@pytest.mark.usefixtures("stays_open")
def test_it_is_found_although_nobody_asks_for_it(stack, sale):
    order = sale.order("ann")
    wait_for_the_outbox(stack)

    damage(stack, sale, order)

    eventually(lambda: is_readable(stack, sale, order), 90)
    assert sale.poll(order).expect(200) == order


@pytest.mark.usefixtures("stays_open")
def test_a_queued_order_is_kept(stack, sale):
    with stack.frozen(*WORKERS):
        order = sale.buy("ann").expect(202)
        damage(stack, sale, order)

    sale.wait_for(order, "pending_payment")
    assert sale.remaining_now() == 8


@pytest.mark.parametrize("how", CART_DAMAGE.values(), ids=CART_DAMAGE)
def test_a_cart_is_mended_with_the_units_that_it_has_kept(stack, hall, how):
    lines = cart(adult=2, child=2)
    order = hall.order("ann", key="k", lines=lines)
    hall.pay(order).expect(200)
    hall.refund(order, refund_id="re_1", amount=400, lines=cart(child=1)).expect(200)
    wait_for_the_outbox(stack)
    shown, epoch = hall.poll(order).expect(200), redis(stack, "HGET", key_of(hall, "sale"), "epoch")

    with stack.frozen(*WORKERS):
        damage(stack, hall, order, how)
        assert hall.buy("ann", key="k", lines=lines).outcome in (UNAVAILABLE, OUTCOME_UNKNOWN)
        hall.buy("bob", lines=cart(adult=1, child=1)).expect(202)

    assert hall.buy_when_possible("ann", key="k", lines=lines) == shown
    assert hall.buy("ann", lines=cart(adult=1, child=2)).outcome == LIMIT_REACHED
    hall.order("ann", sku="child")
    hall.wait_for_remaining(adult=34, child=17)
    assert redis(stack, "HGET", key_of(hall, "sale"), "epoch") == epoch, "the sale was loaded anew"


def test_a_queued_cart_is_kept(stack, hall):
    with stack.frozen(*WORKERS):
        order = hall.buy("ann", lines=cart(adult=2, child=1)).expect(202)
        damage(stack, hall, order)

    assert hall.wait_for(order, "pending_payment")["lines"] == order["lines"]
    hall.wait_for_remaining(adult=37, child=19)


def test_an_order_that_reached_nobody_gives_its_unit_back(stack, sale, buy_unheard):
    with stack.frozen(*WORKERS):
        order = buy_unheard(sale, "unheard buyer")
        sale.forget_order(order)
        damage(stack, sale, order)
        assert sale.poll(order).outcome == UNAVAILABLE

    eventually(lambda: sale.remaining() == 10)
    assert sale.ledger() == []
