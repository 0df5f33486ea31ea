"""On SIGTERM a program turns unready, answers what it was asked, and exits with status 0."""

import itertools

from support.programs import GATEWAY, WORKER
from support.sale import buyers, tally
from support.timing import eventually, in_parallel


def until_told_to_close(endpoint, request, replies):
    """Keeps one connection busy, as a load balancer would. A dropped request raises."""
    with endpoint.connect() as connection:
        while True:
            reply = request(connection)
            replies.append(reply)
            if reply.headers["Connection"] == "close":
                return


def drain_under_load(server, request, background):
    logs = [[] for _ in range(6)]
    clients = [background(until_told_to_close, server.api, request, replies) for replies in logs]
    try:
        eventually(lambda: all(len(replies) >= 10 for replies in logs))
    finally:
        server.stop()
    for client in clients:
        client.result()
    return list(itertools.chain(*logs))


def test_a_gateway_under_load_drops_no_purchase(new_sale, launch, background):
    sale = new_sale(stock=10**6)
    numbers = itertools.count()

    replies = drain_under_load(
        launch(GATEWAY), lambda connection: sale.buy(f"buyer-{next(numbers)}", via=connection), background
    )

    assert tally(replies) == {202: next(numbers)}


def test_a_worker_under_load_drops_no_request_and_no_order(stack, new_sale, launch, background):
    sale = new_sale(stock=300)
    worker = launch(WORKER)
    rush = background(in_parallel, sale.buy, buyers(300), threads=2)

    def read_sale(connection):
        return connection.request("GET", sale.admin_path, token=stack.admin_token)

    assert set(tally(drain_under_load(worker, read_sale, background))) == {200}
    assert tally(rush.result()) == {202: 300}


def test_a_gateway_serves_on_while_the_load_balancer_notices(sale, launch):
    gateway = launch(GATEWAY, SECKILL_DRAIN_DELAY_MS=60_000)

    gateway.terminate()

    eventually(lambda: gateway.operations.get("/readyz").status == 503)
    assert gateway.operations.get("/healthz").status == 200
    assert sale.buy("ann", via=gateway.api).outcome == 202
    gateway.kill()


def test_a_long_poll_is_answered_and_does_not_hold_up_the_exit(sale, launch, background):
    gateway = launch(GATEWAY)
    order = sale.order("ann")
    with gateway.api.connect() as connection:
        sale.public(via=connection)
        poll = background(sale.poll, order, via=connection, wait=30, after_version=1)
        eventually(lambda: gateway.operations.metrics()["seckill_long_polls"] == 1)

        gateway.terminate()

        assert poll.result(timeout=10).expect(200) == order
