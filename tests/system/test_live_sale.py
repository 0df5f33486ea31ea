"""The shop watches a sale, and creates one without replacing another."""

from support.http import Endpoint
from support.programs import GATEWAY
from support.sale import LIMIT_REACHED, SOLD_OUT, UNAVAILABLE, buyers, definition, item, tally
from support.timing import eventually, in_parallel, parse_time
from support.tools import key_of, keys_of, redis, sql

ONLY_IF_NEW = {"If-None-Match": "*"}
EXISTS = (412, "precondition_failed")


def live(stack, sale):
    return stack.merchant.get(f"{sale.admin_path}/live").expect(200)


def wait_for(stack, sale, **expected):
    def has_arrived():
        answer = live(stack, sale)
        assert {name: answer[name] for name in expected} == expected
        return answer

    return eventually(has_arrived)


def units(sku, stock, held=0, paid=0):
    counts = {"available": stock - held - paid, "held": held, "paid": paid, "waiting": 0, "serving": 0}
    return {"sku": sku, "stock": stock, **counts}


def test_outcomes_add_up_over_all_gateways_once_buyers_have_left(stack, new_sale):
    sale, other = new_sale(stock=3), new_sale()
    sale.buy("ann", key="k").expect(202)
    sale.buy("ann", key="k").expect(200)
    assert sale.buy("ann", key="another").outcome == LIMIT_REACHED
    assert tally(in_parallel(sale.buy, buyers(60))) == {202: 2, SOLD_OUT: 58}
    sale.public()
    sale.orders_of("ann")

    wait_for(stack, sale, outcomes={"accepted": 3, "repeated": 1, "limit_reached": 1, "sold_out": 58})
    assert live(stack, other)["outcomes"] == {}


def test_a_gateway_that_stops_hands_in_its_last_counts(stack, sale, launch):
    gateway = launch(GATEWAY)
    sale.buy("ann", via=gateway.api).expect(202)
    gateway.stop()

    wait_for(stack, sale, outcomes={"accepted": 1})


def test_units_are_counted_for_each_item(stack, new_sale):
    sale = new_sale(items=[item("shoe", 10), item("hat", 5)], per_buyer_limit=None)
    sale.order("ann", sku="shoe", quantity=3)
    sale.pay(sale.order("bob", sku="hat", quantity=2)).expect(200)
    paused = sale.pause()

    items = [units("shoe", 10, held=3), units("hat", 5, paid=2)]
    answer = wait_for(stack, sale, items=items, backlog=0, version=2, in_redis=True)
    assert parse_time(answer["now"]) >= parse_time(paused["updated_at"])


def test_counts_leave_redis_with_the_sale_and_the_ledger_answers(stack, sale):
    sale.pay(sale.order("ann")).expect(200)
    wait_for(stack, sale, outcomes={"accepted": 1})
    sale.archive().expect(200)

    wait_for(stack, sale, outcomes={}, backlog=0, in_redis=False, items=[units("shoe", 10, paid=1)])
    assert keys_of(stack, sale) == [key_of(sale, "sale")]
    assert redis(stack, "HKEYS", key_of(sale, "sale")).split() == ["archived"]


def test_queued_orders_are_backlog_and_watching_reads_neither_orders_nor_buyers(stack, sale, background):
    sale.order("ann")
    sleeper = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    lock = "LOCK orders, buyers; DO 'BEGIN PERFORM pg_sleep(30); EXCEPTION WHEN query_canceled THEN END'"
    holder = background(sql, stack, lock)
    pid = eventually(lambda: sql(stack, sleeper))
    try:
        sale.buy("bob").expect(202)
        wait_for(stack, sale, backlog=1, items=[units("shoe", 10, held=2)])
        assert not holder.done()
    finally:
        sql(stack, f"SELECT pg_cancel_backend({pid})")


def test_watching_needs_the_token_a_sale_and_redis(stack, sale):
    path = f"{sale.admin_path}/live"
    assert Endpoint(stack.merchant.url).get(path).outcome == (401, "unauthorized")
    assert stack.merchant.get("/admin/v1/sales/nothing/live").outcome == (404, "sale_not_found")
    with stack.frozen("redis"):
        assert stack.merchant.get(path).outcome == UNAVAILABLE


def test_of_those_who_create_one_sale_only_the_first_succeeds(unborn_sale):
    replies = in_parallel(lambda stock: unborn_sale.put(definition(stock), headers=ONLY_IF_NEW), range(1, 7))

    assert tally(replies) == {201: 1, EXISTS: 5}
    assert all("exists already" in reply.json["detail"] for reply in replies if reply.status == 412)
    assert unborn_sale.get().json in [reply.json for reply in replies if reply.status == 201]


def test_if_none_match_takes_only_a_star(sale):
    assert sale.put(definition(), headers={"If-None-Match": '"7"'}).blames("If-None-Match")
    assert sale.put(definition(), headers=ONLY_IF_NEW | {"If-Match": "1"}).blames("If-None-Match")
