"""That the programs speak RFC 9112 on their real routes. The server's own tests go into the corners."""

import pytest


@pytest.fixture
def purchase_head(stack, sale):
    """A purchase's request line and headers, with room for more."""
    token = stack.token("ann")
    return f"POST {sale.path}/orders HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {token}\r\n"


def test_pipelined_requests_are_answered_in_order(stack, sale, purchase_head):
    with stack.gateway.wire() as wire:
        wire.send(f"{purchase_head}\r\nGET /nothing HTTP/1.1\r\nHost: shop\r\n\r\n{purchase_head}\r\n")
        first, second, third = (wire.receive() for _ in range(3))

    sale.expect_order(first.expect(202))
    assert (second.outcome, third.outcome) == ((404, "not_found"), 200)


def test_a_chunked_body_may_wait_for_100_continue(stack, sale, purchase_head):
    with stack.gateway.wire() as wire:
        wire.send(f"{purchase_head}Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n")
        assert wire.receive().status == 100

        wire.send('7\r\n{"sku":\r\n7\r\n"shoe"}\r\n0\r\n\r\n')
        sale.expect_order(wire.receive().expect(202))


def test_a_client_that_has_finished_sending_still_gets_its_answer(stack, sale, purchase_head):
    with stack.gateway.wire() as wire:
        wire.send(f"{purchase_head}\r\n")
        wire.finish_sending()
        reply = wire.receive()

    assert reply.outcome == 202
    sale.expect_order(reply.json)


def test_a_client_that_leaves_in_the_middle_of_a_request_buys_nothing(stack, sale, purchase_head):
    with stack.gateway.wire() as wire:
        wire.send(f"{purchase_head}Content-Length: 20\r\n\r\n{{}}")
        wire.finish_sending()
        wire.receive_until_closed()

    assert sale.orders_of("ann") == []


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param("Content-Length: 0\r\nContent-Length: 2\r\n\r\n{}", id="two lengths"),
        pytest.param("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", id="two framings"),
        pytest.param("Accept: a\r\n b\r\n\r\n", id="folded line"),
        pytest.param("Accept : a\r\n\r\n", id="space before colon"),
    ],
)
def test_an_ambiguous_request_is_refused_and_its_connection_closed(stack, purchase_head, rest):
    with stack.gateway.wire() as wire:
        wire.send(purchase_head + rest)

        assert wire.receive().outcome == (400, "invalid_request")
        assert wire.receive_until_closed() == b""


def test_only_http_1_0_may_leave_out_the_host(stack, sale):
    with stack.gateway.wire() as old, stack.gateway.wire() as new:
        old.send(f"GET {sale.path} HTTP/1.0\r\n\r\n")
        new.send(f"GET {sale.path} HTTP/1.1\r\n\r\n")

        assert (old.receive().status, new.receive().status) == (200, 400)
        assert old.receive_until_closed() == b""


def test_head_is_get_without_the_body(stack, sale):
    with stack.gateway.wire() as wire:
        wire.send(f"HEAD {sale.path} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\n\r\n")
        head, body = wire.receive_until_closed().split(b"\r\n\r\n")

    assert head.startswith(b"HTTP/1.1 200 ")
    assert body == b""


def test_the_wrong_method_is_told_the_right_ones(stack, sale):
    reply = stack.gateway.put(f"{sale.path}/orders", {}, token=stack.token("ann"))

    assert reply.status == 405
    assert {"GET", "POST"} <= set(reply.headers["Allow"].split(", "))
