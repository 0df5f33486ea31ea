"""One sale as its buyers and its shop see it. It remembers what buyers were told, for the final audit."""

import csv
import io
import itertools
import time
from collections import Counter
from urllib.parse import urlencode

from support.timing import LEASE_SECONDS, PATIENCE_SECONDS, eventually, in_parallel
from support.tools import make_overdue

SOLD_OUT = (409, "sold_out")
INSUFFICIENT_STOCK = (409, "insufficient_stock")
INVALID_STATE = (409, "invalid_state")
LIMIT_REACHED = (409, "limit_reached")
LINE_FULL = (409, "line_full")
RATE_LIMITED = (429, "rate_limited")
NOT_STARTED = (409, "not_started")
UNAVAILABLE = (503, "unavailable")
OUTCOME_UNKNOWN = (503, "outcome_unknown")


def item(sku="shoe", stock=10, price=500, **fields):
    return {"sku": sku, "stock": stock, "price": price, **fields}


def quota(name, stock, *skus):
    return {"id": name, "stock": stock, "skus": list(skus)}


def cart(**quantities):
    """The `lines` of a purchase or a refund."""
    return [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()]


def definition(stock=10, **fields):
    """One item, and no rate limit to get in a test's way."""
    return {"currency": "CNY", "items": [item(stock=stock)], "limits": [], **fields}


def rule(scope, algorithm="token_bucket", *, size, seconds=3600, **fields):
    """A rate limit that admits `size` purchases at once, and `size` more in each `seconds`."""
    if algorithm.endswith("window"):
        fields |= {"limit": size, "window_seconds": seconds}
    else:
        fields |= {"rate": size / seconds, "burst": size}
    return {"scope": scope, "algorithm": algorithm, **fields}


def buyers(count, prefix="buyer"):
    return [f"{prefix}-{number}" for number in range(count)]


def tally(replies):
    return Counter(reply.outcome for reply in replies)


def verdict(reply):
    """The statuses of the payment and the order, in the answer to a payment or a refund."""
    answer = reply.expect(200)
    return answer["payment"]["status"], answer["order"]["status"]


def as_shop_sees(order):
    """A buyer's order as the merchant API and events show it, if it has no metadata."""
    return order | {"metadata": {}}


def assert_each_is_blamed(send, cases):
    """`cases` pairs a bad body with what the refusal must say."""
    replies = ((words, send(body)) for body, words in cases)
    assert [(words, reply.body) for words, reply in replies if not reply.blames(words)] == []


def units_in(orders):
    """The units of these orders that were not restocked, by SKU."""
    units = Counter()
    for order in orders:
        for line in order.get("lines", [order]):  # The last release has no lines.
            units[line["sku"]] += line["quantity"] - line.get("restocked", 0)
    return units


def sums_by_status(figures):
    """(orders, units, amount) for each status that has any, in a report or in one of its items."""
    sums = {
        status: (each["orders"], each["units"], each["amount"])
        for status, each in figures["statuses"].items()
    }
    return {status: each for status, each in sums.items() if any(each)}


def units_on_sale(sale, waiting):
    """What a newcomer may buy of each item of the shop's `sale`, given the orders that wait, by SKU."""
    free = {entry["sku"]: entry["available"] for entry in sale["items"]}
    for shared in sale.get("quotas", []):
        free |= {sku: min(free[sku], shared["available"]) for sku in shared["skus"]}
    fitting = {order["sku"] for order in waiting if order["quantity"] <= free[order["sku"]]}
    kept = fitting.union(*(each["skus"] for each in sale.get("quotas", []) if fitting & set(each["skus"])))
    return free | dict.fromkeys(kept, 0)


class Sale:
    def __init__(self, stack, sale_id):
        self.id = sale_id
        self.path = f"/v1/sales/{sale_id}"
        self.admin_path = f"/admin/v1/sales/{sale_id}"
        # Set this if Redis loses writes, or a purchase races a lowered stock or limit.
        self.may_reject = False
        self.claims = {}  # By buyer: what else their login says.
        self._stack = stack
        self._gateways = itertools.cycle(stack.gateways)
        self._merchants = itertools.cycle(stack.merchants)
        self._promised_ids = set()
        self._buyers_in_doubt = set()

    # The buyer's side. Requests take turns at the gateways, unless `via` names one.

    def public(self, via=None):
        return (via or next(self._gateways)).request("GET", self.path).expect(200)

    def remaining(self, via=None):
        return self.public(via)["items"][0]["remaining"]

    def remaining_now(self):
        """`remaining` may be one lease old. This counts everything that has happened so far."""
        time.sleep(LEASE_SECONDS)
        return self.remaining()

    def as_buyer(self, buyer, method, path, body=None, via=None, headers=None):
        gateway = via or next(self._gateways)
        login = self._stack.token(buyer, **self.claims.get(buyer, {}))
        return gateway.request(method, self.path + path, body, headers=headers, token=login)

    def purchase_token(self, buyer, via=None):
        return self.as_buyer(buyer, "POST", "/tokens", via=via)

    def buy(self, buyer, *, key=None, token=None, via=None, body=None, **fields):
        headers = {"Idempotency-Key": key, "Purchase-Token": token}
        headers = {name: value for name, value in headers.items() if value is not None}
        reply = self.as_buyer(buyer, "POST", "/orders", fields or body, via, headers)
        if reply.outcome in (200, 202):
            self.expect_order(reply.json)
        elif reply.outcome == OUTCOME_UNKNOWN:
            self._buyers_in_doubt.add(buyer)
        return reply

    def buy_when_possible(self, buyer, **options):
        """Retries as a buyer would. The key makes that safe."""
        return eventually(lambda: self.buy(buyer, **{"key": "patient"} | options).expect(200, 202))

    def sell_out(self, crowd):
        """How many of these buyers win. Each retries until the answer is certain."""

        def attempt(buyer):
            outcome = self.buy(buyer, key="patient").outcome
            assert outcome not in (UNAVAILABLE, OUTCOME_UNKNOWN)
            return outcome

        outcomes = in_parallel(lambda buyer: eventually(lambda: attempt(buyer)), crowd, threads=8)
        assert set(outcomes) <= {200, 202, SOLD_OUT}
        return len(outcomes) - outcomes.count(SOLD_OUT)

    def expect_order(self, order):
        self._promised_ids.add(order["id"])

    def forget_order(self, order):
        self._promised_ids.remove(order["id"])

    def order(self, buyer, **options):
        """Buys, and returns the order as the ledger wrote it."""
        return self.written(self.buy(buyer, **options).expect(202))

    def written(self, order):
        """Waits until the buyer sees the order past `queued`."""
        order = self.poll(order, wait=PATIENCE_SECONDS).expect(200)
        assert order["status"] != "queued"
        return order

    def poll(self, order, via=None, **query):
        path = f"/orders/{order['id']}" + (f"?{urlencode(query)}" if query else "")
        return self.as_buyer(order["buyer"], "GET", path, via=via)

    def wait_for(self, order, status):
        def has_status():
            current = self.poll(order).expect(200)
            assert current["status"] == status
            return current

        return eventually(has_status)

    def orders_of(self, buyer):
        return self.as_buyer(buyer, "GET", "/orders").expect(200)["orders"]

    def buyer_cancels(self, order):
        return self.as_buyer(order["buyer"], "POST", f"/orders/{order['id']}/cancel")

    def enter(self, buyer, **options):
        """Returns a waiting order as the gateway accepted it."""
        order = self.buy(buyer, wait=True, **options).expect(202)
        assert order["status"] == "waiting"
        return order

    def join(self, buyer, **options):
        """Enters, and returns the order once it has a place."""
        return self.placed(self.enter(buyer, **options))

    def placed(self, order):
        return eventually(lambda: (current := self.poll(order).expect(200))["place"] and current)

    def wait_until_shown(self, check):
        """Waits until `check(public_sale)` returns something true on every gateway thread, and returns that.

        When one thread first shows a change, the others may still hold a lease from before it.
        """
        result = eventually(lambda: check(self.public()))
        time.sleep(LEASE_SECONDS)
        return result

    def wait_for_line(self, sku="shoe", **expected):
        """Waits until the public sale shows these fields of the item."""

        def has_fields(public):
            (shown,) = (entry for entry in public["items"] if entry["sku"] == sku)
            assert {name: shown[name] for name in expected} == expected
            return True

        self.wait_until_shown(has_fields)

    def wait_for_remaining(self, **expected):
        """Waits until the public sale shows this `remaining` for each of these SKUs."""

        def has_remaining(public):
            shown = {entry["sku"]: entry["remaining"] for entry in public["items"]}
            assert {sku: shown[sku] for sku in expected} == expected
            return True

        self.wait_until_shown(has_remaining)

    def wait_for_draw(self, state):
        def has_state(public):
            assert public["draw"]["state"] == state
            return public["draw"]

        return self.wait_until_shown(has_state)

    # The shop's side. Requests take turns at the workers.

    def put(self, body, **options):
        return next(self._merchants).put(self.admin_path, body, **options)

    def patch(self, body, **options):
        return next(self._merchants).request("PATCH", self.admin_path, body, **options)

    def get(self):
        return next(self._merchants).get(self.admin_path)

    def pause(self):
        return next(self._merchants).post(f"{self.admin_path}/pause").expect(200)

    def resume(self):
        return next(self._merchants).post(f"{self.admin_path}/resume").expect(200)

    def end(self, **fields):
        return next(self._merchants).post(f"{self.admin_path}/end", fields or None)

    def archive(self):
        return next(self._merchants).request("DELETE", self.admin_path)

    def send_beacon(self, value):
        return next(self._merchants).post(f"{self.admin_path}/draw", {"beacon_value": value})

    def draw_entries(self):
        return next(self._merchants).get(f"{self.admin_path}/draw/entries")

    def report(self):
        """The product's own audit."""
        return next(self._merchants).get(f"{self.admin_path}/audit").expect(200)

    def figures(self):
        """The shop's report of units, money and times."""
        return next(self._merchants).get(f"{self.admin_path}/report").expect(200)

    def activity(self, **filters):
        """Newest first."""
        query = urlencode({"sale": self.id, **filters})
        page = next(self._merchants).get(f"/admin/v1/activity?{query}").expect(200)
        return page["activity"] + (self.activity(**filters | {"after": page["next"]}) if page["next"] else [])

    def counts(self):
        (only,) = self.get().expect(200)["items"]
        return {name: only[name] for name in ("available", "held", "paid")}

    def counts_of(self, members):
        """(available, held, paid) for each of the sale's "items" by SKU, or of its "quotas" by id."""
        return {
            entry.get("sku") or entry["id"]: (entry["available"], entry["held"], entry["paid"])
            for entry in self.get().expect(200)[members]
        }

    def in_ledger(self, order):
        return next(self._merchants).get(f"/admin/v1/orders/{order['id']}").expect(200)

    def pay(self, order, payment_id="pi_1", **fields):
        return self._change(order, "pay", {"payment_id": payment_id, **fields})

    def refund(self, order, payment_id="pi_1", **fields):
        return self._change(order, "refund", {"payment_id": payment_id, **fields})

    def shop_cancels(self, order):
        return self._change(order, "cancel", None)

    def expire(self, order):
        """Ends a hold's time now, and returns the expired order."""
        make_overdue(self._stack, order)
        return self.wait_for(order, "expired")

    def patch_order(self, order, body, **options):
        return next(self._merchants).request("PATCH", f"/admin/v1/orders/{order['id']}", body, **options)

    def _change(self, order, action, body):
        return next(self._merchants).post(f"/admin/v1/orders/{order['id']}/{action}", body)

    def list_orders(self, headers=None, **query):
        path = f"/admin/v1/orders?{urlencode({'sale': self.id, **query})}"
        return next(self._merchants).get(path, headers=headers)

    def csv_rows(self, **filters):
        reply = self.list_orders({"Accept": "text/csv"}, **filters)
        assert reply.status == 200
        return list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"), newline="")))

    def ledger(self, **filters):
        page = self.list_orders(limit=1000, **filters).expect(200)
        return page["orders"] + (self.ledger(**filters | {"after": page["next"]}) if page["next"] else [])

    # The audit.

    def audit(self):
        """Waits until every accepted purchase is one order, and every unit is accounted for."""
        if self.get().status != 404:
            eventually(self._check_books)

    def _check_books(self):
        orders = self.ledger()
        self._check_orders(orders)
        assert self.report()["problems"] == []
        if self.get().expect(200)["archived"]:
            return True
        shown = {entry["sku"]: entry for entry in self.public()["items"]}
        current = self.get().expect(200)
        takes_entries = current["entry"] == "draw" and current["draw"]["state"] == "open"
        self._check_units(current, orders)
        waiting = [] if takes_entries else [order for order in orders if order["status"] == "waiting"]
        on_sale = units_on_sale(current, waiting)
        for counted in current["items"]:
            sku = counted["sku"]
            assert shown[sku]["remaining"] in (on_sale[sku], None), "Redis disagrees with the ledger"
            assert shown[sku]["in_stock"] == (on_sale[sku] > 0), "Redis disagrees with the ledger"
            if "waiting" in counted:  # The last release has no line.
                self._check_line(counted, shown[sku], [order for order in orders if order["sku"] == sku])
        return True

    def _check_orders(self, orders):
        ids = [order["id"] for order in orders]
        assert len(ids) == len(set(ids))
        assert self._promised_ids <= set(ids), "an accepted purchase was lost"
        unpromised = [order["buyer"] for order in orders if order["id"] not in self._promised_ids]
        assert set(unpromised) <= self._buyers_in_doubt, "an order came from a refused purchase"
        assert self.may_reject or all(order["status"] != "rejected" for order in orders)

    @staticmethod
    def _check_units(sale, orders):
        holding = [order for order in orders if order["holds_units"]]
        held = units_in(order for order in orders if order["status"] == "pending_payment")
        taken = units_in(holding)
        refunded = units_in(order for order in holding if order["status"] == "refunded")
        quotas = sale.get("quotas", [])
        for counted in sale["items"] + quotas:
            skus = counted.get("skus") or [counted["sku"]]
            assert counted["held"] == sum(held[sku] for sku in skus)
            assert counted["paid"] == sum(taken[sku] - held[sku] for sku in skus)
            if counted["stock"] is None:
                own = [shared for shared in quotas if counted["sku"] in shared["skus"]]
                assert counted["available"] == min(shared["available"] for shared in own)
            else:
                assert counted["available"] + counted["held"] + counted["paid"] == counted["stock"]
            assert counted["available"] >= 0
            if "refunded" in counted:
                assert counted["refunded"] == refunded[counted["sku"]]

    @staticmethod
    def _check_line(counted, shown, orders):
        placed = [order for order in orders if order["place"]]
        assert len({order["place"] for order in placed}) == len(placed), "two orders have one place"
        waiting = sum(order["status"] == "waiting" for order in orders)
        serving = max((order["place"] for order in placed if order["pay_by"]), default=0)
        assert (counted["waiting"], counted["serving"]) == (waiting, serving)
        assert (shown["waiting"], shown["serving"]) == (waiting, serving), "Redis disagrees with the ledger"
