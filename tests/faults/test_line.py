"""Promises 7 and 8 when a worker dies, or a server loses data."""

from support.line import check_draw, draw_terms, entered_draw, list_of
from support.locks import locked
from support.programs import GATEWAY, WORKER
from support.replay import summary
from support.sale import LIMIT_REACHED, LINE_FULL, OUTCOME_UNKNOWN, SOLD_OUT, buyers, definition
from support.stack import WORKERS
from support.timing import eventually, parse_time, sleep_until
from support.tools import (
    event_types,
    key_of,
    keys_of,
    lua,
    make_overdue,
    record_field,
    redis,
    sql,
    wait_for_the_outbox,
)
from support.topics import delete_topic

OVERDUE = "seckill_draw_overdue_seconds"
PURCHASE_DEADLINE_SECONDS = 3


def enter_six(sale):
    return [sale.enter(buyer, key="k") for buyer in buyers(6)]


def overdue_seconds(stack):
    return max(port.metrics()[OVERDUE] for port in stack.worker_operations)


def test_a_wiped_redis_gets_its_line_back_and_sells_nothing_past_it(stack, new_sale):
    sale, draw = new_sale(stock=1, max_waiting=3), new_sale(**draw_terms(3600))
    holder = sale.order("holder")
    served, *line = (sale.join(buyer, key="k") for buyer in buyers(3))
    sale.shop_cancels(holder).expect(200)
    sale.wait_for(served, "pending_payment")
    line.append(sale.join("last", key="k"))
    entry, commitment = draw.enter("ann", key="k"), draw.public()["draw"]["commitment"]
    eventually(draw.ledger)

    redis(stack, "FLUSHALL")
    make_overdue(stack, served)  # Its unit comes free while Redis knows nothing.
    eventually(lambda: sale.in_ledger(served)["status"] == "expired")

    assert sale.pay(served).expect(200)["payment"]["status"] == "refund_due"
    assert sale.sell_out(buyers(8, "script")) == 0
    sale.wait_for(line[0], "pending_payment")
    sale.wait_for_line(waiting=2, serving=2)
    assert [sale.buy(order["buyer"], key="k").expect(200) for order in line[1:]] == line[1:]
    assert sale.buy("last", key="again", wait=True).outcome == LIMIT_REACHED
    assert sale.join("newcomer")["place"] == 5
    assert sale.buy("one too many", wait=True).outcome == LINE_FULL
    assert draw.buy_when_possible("ann", key="k")["ticket"] == entry["ticket"]
    assert draw.public()["draw"]["commitment"] == commitment


def test_the_close_waits_for_entries_that_are_still_in_the_queue(stack, new_sale):
    """Redis loses the second sale, so that only the queue knows of its entries."""

    def enter(sale):
        sale.buyer_cancels(sale.enter("quitter")).expect(202)
        return enter_six(sale)

    with locked(stack, "LOCK buyers IN SHARE MODE"):  # No order can be written.
        draws = [entered_draw(new_sale, enter, stock=2) for _ in range(2)]
        (known, _), (forgotten, _) = draws
        redis(stack, "DEL", *keys_of(stack, forgotten))

        eventually(lambda: overdue_seconds(stack) >= PURCHASE_DEADLINE_SECONDS + 2)

        assert [sale.get().expect(200)["draw"]["state"] for sale in (known, forgotten)] == ["open"] * 2

    for sale, entries in draws:
        check_draw(sale, entries)
        sale.wait_for_line(waiting=4, serving=2)
    eventually(lambda: overdue_seconds(stack) == 0)


def test_the_close_waits_for_entries_that_kafka_has_lost(stack, new_sale, wait_for_recovery):
    sale = new_sale(**draw_terms(4), stock=2)

    with stack.killed(*WORKERS):
        entries = enter_six(sale)
        assert all(entry["ticket"] for entry in entries), "the draw closed before all had entered"
        eventually(lambda: redis(stack, "XLEN", key_of(sale, "unsent")) == "0\n")
        delete_topic(stack, "seckill_requests")
        sleep_until(parse_time(sale.public()["draw"]["closes_at"]) + PURCHASE_DEADLINE_SECONDS)

    check_draw(sale, entries)
    wait_for_recovery()


def test_an_unacknowledged_entry_is_in_the_draw_if_redis_had_it_by_the_close(
    new_sale, launch, redis_link, buy_unheard
):
    gateway = launch(GATEWAY, SECKILL_REDIS_URL=redis_link.url, SECKILL_THREADS=1)
    sale, entries = entered_draw(
        new_sale, lambda sale: [*enter_six(sale), buy_unheard(sale, "unheard")], stock=0
    )
    trap = redis_link.hold_request(b"slow buyer")
    assert sale.buy("slow buyer", key="k", via=gateway.api).outcome == OUTCOME_UNKNOWN
    check_draw(sale, entries)

    trap.release()

    (order,) = eventually(lambda: sale.ledger(buyer="slow buyer"))
    assert (sale.placed(order)["place"], order["ticket"]) == (8, None)


def test_a_worker_killed_at_each_step_of_a_draw_skips_nobody(stack, new_sale, launch, postgres_link):
    def postpone(span):
        sql(stack, f"UPDATE draws SET closes_at = closes_at + interval '{span}' WHERE sale = '{sale.id}'")

    sale, entries = entered_draw(new_sale, enter_six, stock=2)
    postpone("24 hours")  # The stack's workers must take no step, however long they take to stop.
    commitment = sale.public()["draw"]["commitment"]
    eventually(lambda: len(sale.ledger()) == 6)
    before, after = postgres_link.hold_request, postgres_link.hold_reply
    steps = [
        (before, b"INSERT INTO draw_lists"),
        (after, b"INSERT INTO draw_lists"),
        (after, b"INSERT INTO draw_places"),
        (before, b"DELETE FROM draw_places"),
        (before, b"seckill line"),
        (after, b"seckill line"),
    ]

    with stack.stopped(*WORKERS):
        postpone("-24 hours")
        for hold, statement in steps:
            trap = hold(statement, b"COMMIT")
            worker = launch(WORKER, wait=False, SECKILL_POSTGRES_URL=postgres_link.url)
            trap.wait()
            worker.kill()
            trap.cut()
            assert sale.buy("script", wait=False).outcome == SOLD_OUT

    ranking = check_draw(sale, entries)
    sale.wait_for_line(waiting=4, serving=2)
    stories = [["order.waiting", "order.ranked", "order.pending_payment"]] * 2
    stories += [["order.waiting", "order.ranked"]] * 4
    wait_for_the_outbox(stack)
    assert [event_types(stack, order["id"]) for order in ranking] == stories
    drawn = sale.get().expect(200)
    assert (drawn["version"], drawn["draw"]["commitment"]) == (3, commitment)


def test_a_rebuild_from_kafka_at_any_step_gives_the_same_draw(stack, new_sale, earlier_orders_have_expired):
    drawn, drawn_entries = entered_draw(new_sale, enter_six, stock=2)
    closed, closed_entries = entered_draw(new_sale, enter_six, "a beacon", stock=2)
    plain = new_sale(stock=0)
    line = [plain.join(buyer) for buyer in buyers(3)]
    plain.shop_cancels(line[-1]).expect(200)
    winner, _, leaver, runner_up, *_ = check_draw(drawn, drawn_entries)
    drawn.shop_cancels(leaver).expect(200)
    drawn.shop_cancels(drawn.join("latecomer")).expect(200)
    closed.wait_for_draw("closed")
    closed.shop_cancels(closed_entries[0]).expect(200)
    latecomer = closed.enter("latecomer")
    drawn.wait_for_line(serving=2)
    opened, open_entries = entered_draw(new_sale, enter_six, stock=2)
    eventually(lambda: len(opened.ledger()) == 6 and len(closed.ledger()) == 7)
    commitment = opened.public()["draw"]["commitment"]
    wait_for_the_outbox(stack)

    def shown():
        return [(sale.get().expect(200), sale.ledger()) for sale in (drawn, closed, plain)]

    before = shown()
    with stack.stopped(*WORKERS):
        sql(stack, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        redis(stack, "FLUSHALL")
        assert summary(stack)["ok"]

    assert shown() == before
    check_draw(drawn, drawn_entries)
    drawn.shop_cancels(winner).expect(200)
    drawn.wait_for(runner_up, "pending_payment")
    assert drawn.join("after the rebuild")["place"] == 8
    assert plain.join("after the rebuild")["place"] == 4

    assert eventually(lambda: (reply := closed.draw_entries()).status == 200 and reply).body == list_of(
        closed_entries
    )
    closed.send_beacon("1").expect(200)
    check_draw(closed, closed_entries)
    assert closed.placed(latecomer)["place"] == 7

    check_draw(opened, open_entries)
    assert opened.public()["draw"]["commitment"] == commitment
    for sale in (closed, opened):
        eventually(lambda sale=sale: sale.counts()["held"] == 2)


def test_leaving_the_line_abandons_nothing_even_if_the_turn_comes_first(
    stack, new_sale, launch, postgres_link
):
    sale = new_sale(stock=0, max_abandoned=1)
    entry = sale.join("ann")

    with stack.stopped(*WORKERS):
        worker = launch(WORKER, SECKILL_POSTGRES_URL=postgres_link.url, SECKILL_POSTGRES_TIMEOUT_MS=60_000)
        trap = postgres_link.hold_request(entry["id"].encode())
        sale.buyer_cancels(entry).expect(202)
        trap.wait()
        worker.api.put(sale.admin_path, definition(stock=1, max_abandoned=1), token=stack.admin_token).expect(
            200
        )
        sale.wait_for(entry, "pending_payment")
        trap.release()

        assert sale.wait_for(entry, "cancelled")["abandoned"] is False
        worker.stop()

    sale.buy_when_possible("ann", key="again")


def test_a_damaged_record_of_a_waiting_order_is_mended_and_keeps_its_turn(stack, new_sale):
    sale = new_sale(stock=1)
    holder, victim, behind = sale.order("holder"), sale.join("ann", key="k"), sale.join("bob")
    wait_for_the_outbox(stack)
    epoch = redis(stack, "HGET", key_of(sale, "sale"), "epoch")
    field = record_field(victim)

    lua(
        stack,
        f"redis.call('HSET', ARGV[1], {field}, redis.call('HGET', ARGV[1], {field}):sub(1, 12))",
        key_of(sale, "orders"),
    )

    assert sale.buy_when_possible("ann", key="k") == victim
    sale.wait_for_line(waiting=2, serving=0)
    sale.shop_cancels(holder).expect(200)
    assert sale.buy("script").outcome == SOLD_OUT
    sale.shop_cancels(sale.wait_for(victim, "pending_payment")).expect(200)
    sale.shop_cancels(sale.wait_for(behind, "pending_payment")).expect(200)
    sale.buy_when_possible("script")
    assert redis(stack, "HGET", key_of(sale, "sale"), "epoch") == epoch, "the sale was loaded anew"
