"""Token buckets, which all gateways share. Purchases alternate between the two."""

import itertools
import time

from support.sale import RATE_LIMITED, buyers, definition, tally
from support.timing import eventually, in_parallel

NEXT_TO_NOTHING = 0.01  # A rate at which no token comes back while a test runs.


def bucket(scope, burst, rate=NEXT_TO_NOTHING):
    return {"scope": scope, "algorithm": "token_bucket", "rate": rate, "burst": burst}


def click(sale, buyer, times):
    return tally(sale.buy(buyer, key=f"click-{number}") for number in range(times))


def test_gateways_share_the_bucket_of_a_sale(new_sale):
    sale = new_sale(stock=100, limits=[bucket("sale", burst=10)])

    assert tally(in_parallel(sale.buy, buyers(60))) == {202: 10, RATE_LIMITED: 50}


def test_gateways_share_the_bucket_of_each_buyer(new_sale):
    sale = new_sale(per_buyer_limit=None, limits=[bucket("buyer", burst=3)])

    assert click(sale, "ann", 10) == {202: 3, RATE_LIMITED: 7}
    assert click(sale, "bob", 10) == {202: 3, RATE_LIMITED: 7}


def test_a_buyer_who_is_refused_spends_nothing_of_the_sale(new_sale):
    sale = new_sale(per_buyer_limit=None, limits=[bucket("sale", burst=5), bucket("buyer", burst=2)])

    assert click(sale, "greedy", 20) == {202: 2, RATE_LIMITED: 18}
    assert tally(map(sale.buy, buyers(10))) == {202: 3, RATE_LIMITED: 7}


def test_sales_do_not_share_buckets(new_sale):
    limits = [bucket("sale", burst=1), bucket("buyer", burst=1)]
    winter, summer = new_sale(limits=limits), new_sale(limits=limits)

    assert [winter.buy("ann").outcome, summer.buy("ann").outcome] == [202, 202]


def test_retry_after_says_when_the_next_token_is_due(new_sale):
    sale = new_sale(limits=[bucket("sale", burst=1, rate=0.02)])
    sale.buy("ann").expect(202)

    refusal = sale.buy("bob")

    assert refusal.outcome == RATE_LIMITED
    assert 40 <= int(refusal.headers["Retry-After"]) <= 51


def test_a_bucket_refills_and_no_faster_than_its_rate(new_sale):
    sale = new_sale(stock=100, limits=[bucket("sale", burst=5, rate=20)])
    crowd = (f"buyer-{number}" for number in itertools.count())
    began = time.monotonic()

    for _ in range(25):
        eventually(lambda: sale.buy(next(crowd)).outcome == 202)

    assert time.monotonic() - began >= (25 - 5) / 20 - 0.01


def test_lifting_a_limit_takes_effect_at_once(new_sale):
    sale = new_sale(limits=[bucket("sale", burst=1)])
    assert tally(map(sale.buy, buyers(9))) == {202: 1, RATE_LIMITED: 8}

    sale.put(definition(limits=[])).expect(200)

    assert tally(map(sale.buy, buyers(8, "later"))) == {202: 8}
