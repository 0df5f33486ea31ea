"""A sale with `min_rate` slows down to what its workers and gateways can take."""

import time

from support.crowd import Crowd
from support.programs import GATEWAY
from support.sale import definition, rule
from support.timing import eventually
from support.tools import slowed_ledger

RATE, MIN_RATE, BURST, THRESHOLD = 200, 3.125, 20, 20
TERMS = {"stock": 10**6, "per_buyer_limit": None}

# Six halvings reach the least rate, and it takes a threshold for each and one before them. A burst and a
# lease's worth may come before the gateways hear.
BOUND = 7 * THRESHOLD + BURST + RATE // 10


def limit(**fields):
    return [rule("sale", size=BURST, seconds=BURST / RATE, **fields)]


def rate_at(gateway, sale):
    return gateway.operations.metrics().get(f'seckill_sale_rate{{sale="{sale.id}"}}')


def test_slowed_workers_leave_a_bounded_backlog_with_min_rate_and_not_without(stack, new_sale, launch):
    settings = {"SECKILL_ADAPTIVE_BACKLOG": THRESHOLD, "SECKILL_ADAPTIVE_CPU_PERCENT": 100}
    gateways = [launch(GATEWAY, **settings) for _ in range(2)]
    sale, orders = new_sale(**TERMS, limits=limit(min_rate=MIN_RATE)), []

    rates = []

    def backlog():
        return len(orders) - sale.counts()["held"]

    with slowed_ledger(stack, sale, 0.025), Crowd() as crowd:
        for gateway in gateways:
            crowd.press(sale, gateway.api, orders, threads=4, pause=0.01)
        while len(orders) < 2 * BOUND:
            assert backlog() <= BOUND
            time.sleep(0.05)
            rates.append(rate_at(gateways[0], sale) or RATE)
        assert MIN_RATE <= min(rates) < RATE / 2

        sale.put(definition(**TERMS, limits=limit())).expect(200)
        eventually(lambda: backlog() > 2 * BOUND)


def test_the_rate_falls_on_every_gateway_while_one_is_busy_and_then_recovers(stack, new_sale, launch):
    busy = launch(GATEWAY, SECKILL_ADAPTIVE_CPU_PERCENT=1)
    calm = launch(GATEWAY, SECKILL_ADAPTIVE_CPU_PERCENT=100)
    sale = new_sale(**TERMS, limits=limit(min_rate=RATE / 2))

    with Crowd() as crowd:
        crowd.press(sale, busy.api, [], threads=2)
        eventually(lambda: sale.public(via=calm.api) and rate_at(calm, sale) == RATE / 2)
    busy.stop()

    rates = []
    eventually(lambda: rates.append(rate_at(calm, sale)) or rates[-1] == RATE)
    assert len(set(rates)) > 3, "it recovers by steps, with no buyer asking"
