"""The stack's own workers have no webhook URL. Each test adds one that has, which sends for them all."""

import itertools

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support.programs import WORKER, run
from support.provider import write_certificate
from support.receiver import Receiver, new_secret
from support.sale import Sale, buyers, definition
from support.timing import eventually, in_parallel
from support.tools import event_types, events, sql, wait_for_the_outbox


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def outcomes(worker, outcome):
    return worker.operations.metrics()[f'seckill_webhooks_total{{outcome="{outcome}"}}']


def oldest_seconds(worker):
    return worker.operations.metrics()["seckill_webhook_oldest_seconds"]


def waiting(stack):
    counts = "(SELECT count(*) FROM webhooks) + (SELECT count(*) FROM outbox WHERE sink = 'webhooks')"
    return int(sql(stack, f"SELECT {counts}"))


def test_the_shop_hears_all_that_kafka_does_signed_and_without_the_salt(stack, launch, receiver):
    previous = new_secret(24)
    worker = launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_SECRET_PREVIOUS=previous)
    sale = Sale(stack, "hooks.2030")
    sale.put(definition(payment_seconds=1, late_payment="refund", name="冬季 👟")).expect(201)
    order = sale.order("买家")
    sale.wait_for(order, "expired")
    sale.pay(order).expect(200)
    sale.refund(order).expect(200)

    eventually(lambda: len(receiver.taken(order["id"])) == 4 and receiver.taken(sale.id))
    wait_for_the_outbox(stack)
    assert receiver.taken(order["id"]) == events(stack, order["id"])
    assert event_types(stack, order["id"])[1:] == ["order.expired", "payment.refund_due", "payment.refunded"]
    (on_kafka,) = events(stack, sale.id)
    assert on_kafka.pop("salt")
    assert receiver.taken(sale.id) == [on_kafka]

    call = receiver.calls_about(sale.id)[0]
    assert call.headers["webhook-id"] == "sale:hooks~2030:1"
    assert call.headers["content-type"] == "application/cloudevents+json"
    assert Webhook(previous).verify(call.body, call.headers) == on_kafka
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(call.body, call.headers)
    eventually(lambda: waiting(stack) == 0)
    assert outcomes(worker, "delivered") >= 5
    assert not any(call.event["type"].startswith("activity.") for call in receiver.calls)
    assert receiver.secret not in worker.log
    sale.audit()


def test_only_the_wanted_types_are_sent_and_the_rest_do_not_wait(stack, launch, receiver, sale):
    launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_EVENTS="order.paid, Payment.* order.cancelled,")
    sale.patch({"name": "Renamed"}).expect(200)
    order, cancelled = sale.order("ann"), sale.order("bob")
    sale.patch_order(order, {"metadata": {"gift": "yes"}}).expect(200)
    for payment_id in ("pi_1", "pi_2"):
        sale.pay(order, payment_id).expect(200)
    sale.refund(order, "pi_2").expect(200)
    sale.refund(order, restock=True).expect(200)
    sale.shop_cancels(cancelled).expect(200)

    eventually(lambda: waiting(stack) == 0 and all(call.status for call in receiver.calls))

    assert [
        [event["type"] for event in receiver.taken(each)] for each in (order["id"], cancelled["id"], sale.id)
    ] == [
        ["order.paid", "payment.refund_due", "payment.refunded"],
        ["order.cancelled"],
        [],
    ]


@pytest.mark.parametrize("unknown", ["order.payed", "paid", "orders.*", "*.paid", "activity.recorded"])
def test_a_type_that_is_never_sent_stops_the_start(stack, unknown):
    result = run(WORKER, settings=stack.settings | {"SECKILL_WEBHOOK_EVENTS": f"order.paid,{unknown}"})

    assert result.returncode == 2
    assert "SECKILL_WEBHOOK_EVENTS" in result.stderr
    assert f"`{unknown}`" in result.stderr


def test_a_refused_event_is_retried_ever_later_and_holds_up_no_other(stack, launch, receiver, sale):
    refusals = iter([(500, {}), (302, {"Location": receiver.url}), (429, {"Retry-After": 3000})])
    receiver.answer = lambda event: next(refusals) if event["data"].get("buyer") == "bad" else (200, {})
    worker = launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_CONCURRENCY=1)
    bad, good = sale.order("bad"), sale.order("good")

    eventually(lambda: outcomes(worker, "failed") == 3)
    first, second, third = receiver.calls_about(bad["id"])
    assert first.body == third.body
    assert first.headers["webhook-id"] == third.headers["webhook-id"] == first.event["id"]
    assert first.headers["webhook-timestamp"] < third.headers["webhook-timestamp"]
    assert second.at - first.at >= 0.5
    assert third.at - second.at >= 1
    eventually(lambda: receiver.taken(good["id"]))
    eventually(lambda: sql(stack, "SELECT due_at > now() + '2900 s' FROM webhooks") == "t")
    eventually(lambda: oldest_seconds(worker) >= 1)
    assert "status 500" in worker.log

    receiver.answer = lambda event: (200, {})
    sql(stack, "UPDATE webhooks SET due_at = now()")
    eventually(lambda: receiver.taken(bad["id"]) and oldest_seconds(worker) == 0)


def test_a_receiver_that_hangs_delays_nothing_else_and_misses_nothing(stack, launch, receiver, new_sale):
    receiver.answer = receiver.hang
    worker = launch(
        WORKER, **receiver.settings, SECKILL_WEBHOOK_TIMEOUT_MS=60000, SECKILL_WEBHOOK_CONCURRENCY=4
    )
    with stack.stopped("worker-1", "worker-2"):
        sale = Sale(stack, "unheard")
        worker.api.put(
            sale.admin_path, definition(stock=40, payment_seconds=1), token=stack.admin_token
        ).expect(201)
        orders = in_parallel(lambda buyer: sale.buy(buyer).expect(202), buyers(40))
        eventually(lambda: len(receiver.calls) == 4)
        eventually(lambda: sale.remaining() == 40)
        eventually(lambda: event_types(stack, orders[0]["id"]) == ["order.pending_payment", "order.expired"])
        assert len(receiver.calls) == 4

    receiver.released.set()
    eventually(lambda: all(len(receiver.taken(order["id"])) == 2 for order in orders))
    sale.audit()


def test_what_was_leased_for_a_quick_receiver_is_given_back_when_it_hangs(stack, launch, receiver, new_sale):
    quick, turns = 150, itertools.count()
    receiver.answer = lambda event: receiver.hang(event) if next(turns) >= quick else (204, {})
    launch(WORKER, **receiver.settings).stop()  # Subscribes, so that a backlog gathers.
    sale = new_sale(stock=250)
    orders = in_parallel(sale.order, buyers(250))
    launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_TIMEOUT_MS=60000, SECKILL_WEBHOOK_CONCURRENCY=4)

    eventually(lambda: len(receiver.calls) == quick + 4)
    eventually(
        lambda: sql(stack, "SELECT count(*) FROM webhooks WHERE attempts > 0 OR due_at > now()") == "4"
    )
    receiver.released.set()

    eventually(lambda: waiting(stack) == 0)
    assert [len(receiver.calls_about(order["id"])) for order in orders] == [1] * 250


def test_what_a_killed_worker_was_sending_and_what_came_meanwhile_is_sent_by_the_next(launch, receiver, sale):
    receiver.answer = receiver.hang
    worker = launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_TIMEOUT_MS=500)
    order = sale.order("ann")
    eventually(lambda: receiver.calls_about(order["id"]))
    worker.kill()
    sale.pay(order).expect(200)

    receiver.answer = lambda event: (204, {})
    launch(WORKER, **receiver.settings)
    eventually(lambda: len(receiver.taken(order["id"])) == 2)


def test_an_event_is_given_up_after_72_hours_and_no_sooner(stack, launch, receiver, sale):
    old, young = sale.order("old"), sale.order("young")
    worker = launch(WORKER, **receiver.settings)
    worker.stop()
    for order, age in ((old, "72:01"), (young, "71:59")):
        sale.pay(order).expect(200)
        # Other sales' events age too, since workers take the first row for the oldest.
        aging = f"SET created_at = now() - interval '{age}' WHERE created_at > now() - interval '1 hour'"
        sql(stack, f"UPDATE outbox {aging} AND sink = 'webhooks'; UPDATE webhooks {aging}")
    rows = "SELECT created_at FROM webhooks UNION ALL SELECT created_at FROM outbox WHERE sink = 'webhooks'"
    overdue = f"SELECT count(*) FROM ({rows}) AS waiting WHERE created_at < now() - interval '72:00'"
    eventually(lambda: sql(stack, overdue) == "0")  # Workers with no URL see to it.

    launch(WORKER, **receiver.settings)
    eventually(lambda: receiver.taken(young["id"]) and waiting(stack) == 0)
    assert receiver.calls_about(old["id"]) == []


def test_nothing_is_queued_unless_a_worker_has_lately_had_a_url(stack, sale):
    sale.order("ann")
    assert waiting(stack) == 0
    sql(stack, "INSERT INTO webhook_subscription (until) VALUES (now())")
    sale.order("bob")
    assert waiting(stack) == 0


def test_https_is_verified_and_the_url_stays_secret(launch, tmp_path, sale):
    certificate = write_certificate(tmp_path / "receiver.pem")
    with Receiver(certificate) as receiver:
        settings = receiver.settings | {"SECKILL_WEBHOOK_URL": f"{receiver.url}?key=hunter2"}
        doubter = launch(WORKER, **settings)
        order = sale.order("ann")
        eventually(lambda: "certificate" in doubter.log)
        doubter.stop()
        assert receiver.calls == []
        assert "hunter2" not in doubter.log

        launch(WORKER, **settings, SECKILL_WEBHOOK_CA_FILE=certificate)
        eventually(lambda: receiver.taken(order["id"]))


def test_a_replay_sends_nothing_again(stack, launch, receiver, sale):
    launch(WORKER, **receiver.settings)
    order = sale.order("ann")
    eventually(lambda: receiver.taken(order["id"]) and waiting(stack) == 0)
    result = run(WORKER, "replay", "--from", order["created_at"], settings=stack.settings | receiver.settings)
    assert result.returncode == 0, result.stderr
    eventually(lambda: waiting(stack) == 0)
    assert len(receiver.calls_about(order["id"])) == 1


def test_bad_settings_are_named_and_not_shown(stack):
    good = {"SECKILL_WEBHOOK_URL": "http://127.0.0.1:1/", "SECKILL_WEBHOOK_SECRET": new_secret()}
    secrets = [None, new_secret(23), new_secret(65), "whsec_not base64, though long enough to be!"]
    cases = [*zip(itertools.repeat("SECRET"), secrets), ("URL", "ftp://127.0.0.1/hunter2")]
    for name, value in cases:
        result = run(WORKER, settings=stack.settings | good | {f"SECKILL_WEBHOOK_{name}": value})
        assert result.returncode == 2
        assert f"SECKILL_WEBHOOK_{name}" in result.stderr
        assert str(value) not in result.stderr


def test_a_receiver_that_refuses_everything_is_not_hammered(launch, receiver, new_sale):
    receiver.answer = lambda event: (401, {})
    launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_CONCURRENCY=4)
    sale = new_sale(stock=100)
    in_parallel(sale.buy, buyers(100))
    eventually(lambda: len(receiver.calls) > 96)
    assert receiver.calls[96].at - receiver.calls[64].at >= 0.6  # Eight rounds, with a pause between any two.


def test_events_about_money_go_before_all_that_wait(stack, launch, receiver, new_sale):
    launch(WORKER, **receiver.settings).stop()  # From now on webhooks are queued, and nobody sends them.
    sale = new_sale(stock=200)
    *_, paid, refunded = in_parallel(sale.order, buyers(200))
    sale.pay(paid).expect(200)
    sale.pay(refunded, amount=1).expect(200)
    sale.refund(refunded).expect(200)

    launch(WORKER, **receiver.settings, SECKILL_WEBHOOK_CONCURRENCY=1)

    eventually(lambda: len(receiver.types_in(sale)) >= 3)
    assert set(receiver.types_in(sale)[:3]) == {"order.paid", "payment.refund_due", "payment.refunded"}
