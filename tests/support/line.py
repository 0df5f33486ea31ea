"""Holding a draw, and recomputing it from the published formulas, apart from the programs."""

import hashlib
import hmac
import time
from collections import Counter

from support.timing import eventually, format_time

SECONDS_TO_ENTER = (1.5, 5, 20)


def draw_terms(seconds, beacon=None):
    """The fields that make a sale a draw, which closes this long from now."""
    return {"entry": "draw", "draw": {"closes_at": format_time(time.time() + seconds), "beacon": beacon}}


def entered_draw(new_sale, enter, beacon=None, **fields):
    """Creates a draw that closes soon, and returns it with what `enter(sale)` returned before the close.

    A close cannot be moved once there are entries. So if the machine was too slow, a longer draw is made.
    """
    for seconds in SECONDS_TO_ENTER:
        closes_at = time.time() + seconds
        try:
            sale = new_sale(**draw_terms(seconds, beacon), **fields)
            entered = enter(sale)
        except AssertionError:
            if time.time() < closes_at or seconds == SECONDS_TO_ENTER[-1]:
                raise
        else:
            if time.time() < closes_at:
                return sale, entered
    raise AssertionError(f"entering took over {seconds} s")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def line_of(order):
    return f"{order['tier']} {order['ticket']} {order['quantity']} {order['sku']}\n".encode()


def list_of(orders):
    return b"".join(sorted(line_of(order) for order in orders if order["ticket"]))


def ranked(sale_id, draw, orders):
    """The orders that have a ticket, first to last."""
    text = f"{sale_id}\n{draw['entries_hash']}\n{draw['secret']}\n{draw['beacon_value'] or ''}\n"
    seed = hashlib.sha256(text.encode()).digest()

    def rank(order):
        score = hmac.digest(seed, order["ticket"].encode(), "sha256")
        return order["tier"], score, line_of(order), order["id"]

    return sorted((order for order in orders if order["ticket"]), key=rank)


def places(sale_id, draw, orders):
    """The place in its item's line that the draw gives each entry, by the order's id."""
    taken, by_id = Counter(), {}
    for order in ranked(sale_id, draw, orders):
        taken[order["sku"]] += 1
        by_id[order["id"]] = taken[order["sku"]]
    return by_id


def check_draw(sale, entries):
    """Waits for the draw and all its places, and checks that it was a draw of just these entries.

    Returns them as the ledger has them, first to last.
    """
    draw, listing = sale.wait_for_draw("drawn"), list_of(entries)
    assert eventually(lambda: (reply := sale.draw_entries()).status == 200 and reply).body == listing
    assert (draw["entries"], draw["entries_hash"]) == (len(entries), sha256(listing))
    assert draw["commitment"] == sha256(draw["secret"].encode())

    eventually(lambda: all(order["place"] for order in sale.ledger(status="waiting")))
    orders, expected = sale.ledger(), places(sale.id, draw, entries)
    in_order = ranked(sale.id, draw, orders)
    assert [order["id"] for order in in_order] == list(expected)
    for order in in_order:
        left_a_gap = order["place"] is None and order["status"] in ("cancelled", "unserved")
        assert left_a_gap or order["place"] == expected[order["id"]]
    return in_order


def check_a_draw_and_its_line(new_sale, **fields):
    """The whole story in brief, for each form of the servers: a draw, a latecomer, and a waiting list."""
    crowd = [f"buyer-{number}" for number in range(5)]
    sale, entries = entered_draw(new_sale, lambda sale: list(map(sale.enter, crowd)), stock=2, **fields)
    plain = new_sale(stock=1, **fields)
    holder, first, second = plain.order("holder"), plain.join("first"), plain.join("second")
    plain.shop_cancels(holder).expect(200)
    plain.wait_for(first, "pending_payment")
    assert (plain.in_ledger(second)["status"], second["place"]) == ("waiting", 2)
    plain.wait_for_line(waiting=1, serving=1)

    winner, _, runner_up, *_ = check_draw(sale, entries)
    sale.wait_for_line(waiting=3, serving=2)
    assert sale.join("latecomer")["place"] == 6
    sale.buyer_cancels(winner).expect(202)
    sale.wait_for(runner_up, "pending_payment")
    sale.wait_for_line(waiting=3, serving=3)
    return sale, plain
