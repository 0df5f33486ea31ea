"""The OpenAPI files say what the programs do, and nothing else."""

import copy
import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import schemathesis

from support.contract import BUYER, MERCHANT, check, examples_of, load, refusals_of
from support.generated import IS_LONG, run_schemathesis
from support.line import entered_draw
from support.private_shop import private_shop
from support.programs import ROOT
from support.sale import OUTCOME_UNKNOWN, UNAVAILABLE, Sale, cart, definition, item, quota, rule
from support.timing import eventually, in_parallel

APIS = (BUYER, MERCHANT)
READER = "a-token-that-may-only-read"
each_api = pytest.mark.parametrize("api", APIS, ids=lambda api: api.name)


@pytest.fixture(scope="module")
def shop(stack, tmp_path_factory):
    directory, with_keys = tmp_path_factory.mktemp("shop"), copy.copy(stack)
    (directory / "keys").write_text(f"reader read {READER}\n")
    with_keys.settings = stack.settings | {"SECKILL_ADMIN_KEYS_FILE": directory / "keys"}
    with private_shop(with_keys, directory) as shop:
        yield shop


@pytest.fixture(scope="module")
def closed_draws(shop):
    """Two draws that wait for their beacons: one with an entry, and one with none."""
    ids = (f"draw-{number}" for number in itertools.count())

    def new_sale(**terms):
        return shop.sale(next(ids), **terms)

    empty, _ = entered_draw(new_sale, lambda sale: None, beacon="a die")
    entered, _ = entered_draw(new_sale, lambda sale: sale.enter("ann"), beacon="a die")
    for sale in (entered, empty):
        sale.wait_for_draw("closed")
    return entered, empty


@pytest.fixture(scope="module", autouse=True)
def generated(shop, closed_draws, tmp_path_factory):
    """Schemathesis takes longest, so it starts first and works while the other tests do."""
    terms = {"items": [item("shoe-42", stock=10**12, price=129900)], "per_buyer_limit": None, "max_lines": 20}
    ids = ("winter", "to-buy", "to-patch", "to-pause", "to-end", "to-archive")
    sales = in_parallel(lambda each: shop.sale(each, **terms), ids)
    winter, to_buy, to_patch, to_pause, to_end, to_archive = sales
    paid = winter.pay(winter.order("ann"), "pi_3").expect(200)["order"]  # As in the examples.
    for_buyer = {"others": {"sale": to_buy.id, "order": to_buy.order("ann")["id"]}}
    for_merchant = {
        "others": {"sale": winter.id, "order": paid["id"]},
        "reportPayment": {"order": winter.order("bob")["id"]},
        "patchOrder": {"order": winter.order("dan")["id"]},
        "cancelOrder": {"order": winter.order("cat")["id"]},
        "patchSale": {"sale": to_patch.id},
        "pauseSale": {"sale": to_pause.id},
        "resumeSale": {"sale": to_pause.id},
        "endSale": {"sale": to_end.id},
        "archiveSale": {"sale": to_archive.id},
        "drawSale": {"sale": closed_draws[1].id},
        "listDrawEntries": {"sale": closed_draws[0].id},
    }
    directory = tmp_path_factory.mktemp("schemathesis")

    # A long run's chains may change any sale, so there the buyer finishes first.
    with ThreadPoolExecutor(1 if IS_LONG else 2) as pool:
        yield {
            BUYER: pool.submit(run_schemathesis, shop.gateway, shop.token("ann"), for_buyer, directory),
            MERCHANT: pool.submit(run_schemathesis, shop.merchant, shop.admin_token, for_merchant, directory),
        }


def found_in(pattern, *globs):
    return {
        match for glob in globs for file in ROOT.glob(glob) for match in re.findall(pattern, file.read_text())
    }


def objects_in(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects_in(child)


@each_api
def test_the_file_is_openapi_3_1(api):
    schema = schemathesis.openapi.from_dict(api.document)

    schema.validate()
    assert schema.specification.name == "Open API 3.1.0"


@each_api
def test_examples_and_defaults_fit_their_schemas(api):
    objects = list(objects_in([api.document["paths"], api.document.get("webhooks")]))
    examples = [
        (example, each["schema"]) for each in objects if "schema" in each for example in examples_of(each)
    ]
    defaults = [(each["default"], each) for each in objects if each.keys() >= {"default", "type"}]

    assert examples
    assert defaults
    for value, schema in examples + defaults:
        check(value, schema)


@pytest.mark.parametrize(
    ("api", "table"), [(BUYER, "gateway/api/routes.c"), (MERCHANT, "order-worker/api/routes.c")]
)
def test_the_operations_are_the_routes_in_the_source(api, table):
    routes = found_in(r'\{VERB_(\w+), +"([^"]+)"', table)

    assert {(operation.method, operation.path) for operation in api.operations} == routes


def test_each_operation_names_the_role_that_the_source_asks_for():
    routes = found_in(r'\{VERB_(\w+), +"([^"]+)"\}, +\w+, +ROLE_(\w+)', "order-worker/api/routes.c")

    assert routes == {
        (operation.method, operation.path, role.upper())
        for operation in MERCHANT.operations
        for role in operation.spec.get("security", MERCHANT.document["security"])[0]["adminToken"]
    }


def test_the_actions_are_those_in_the_source():
    action = load("schemas/activity.json", "$defs", "ActivityEntry", "properties", "action")
    pattern = r'"((?:sale|order|buyer)\.[a-z]+)"'

    assert set(action["x-extensible-enum"]) == found_in(pattern, "order-worker/ledger/*/*.c")


def test_the_codes_are_those_in_the_source():
    responses = [
        response for api in APIS for each in api.operations for response in each.spec["responses"].values()
    ]
    codes = {code for response in responses for _, code in refusals_of(response)}
    findings = load(MERCHANT.file, "components", "schemas", "Finding", "properties", "code")

    assert codes == found_in(r'"([a-z_]+)"[,;]', "proto/problem.h", "common/http/server/message.c")
    assert set(findings["x-extensible-enum"]) == found_in(r'findings, "(\w+)"', "order-worker/audit/*.c")


def ask_for_what_is_not_there(shop, archived, order):
    """Every operation with a false or a weak token, on what never was, and on an archived sale."""
    for endpoint, token in ((shop.gateway, shop.token(order["buyer"])), (shop.merchant, None)):
        for operation in endpoint.api.operations:
            content = operation.spec.get("requestBody", {}).get("content")
            body = content and examples_of(content["application/json"])[0]
            never = "new" if operation.method == "PUT" else "never"
            tries = ((order["sale"], "false"), (never, READER), (never, token), (archived.id, token))
            for sale_id, bearer in tries:
                path = operation.path.format(sale=sale_id, order="0" * 32)
                endpoint.request(operation.method, path, body, token=bearer)
    for path in ("/orders/" + "0" * 32, f"/orders/{order['id']}?wait=long"):
        Sale(shop, order["sale"]).as_buyer(order["buyer"], "GET", path)
    Sale(shop, order["sale"]).buyer_cancels(order | {"id": "0" * 32})
    Sale(shop, "never").list_orders()


def spend_a_lookup_quota(shop):
    """The quota refills, so each operation follows a burst of lookups on its connection.

    A connection's lookups reach Redis one by one, which on a busy machine is slower than the refill. So the
    burst takes many connections.
    """
    sale = shop.sale("lookups")
    order = sale.order("greedy")  # Without one, a list costs nothing.
    head = f"HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {shop.token('greedy')}\r\n\r\n"

    def is_refused(operation):
        path = operation.path.format(sale=sale.id, order=order["id"])
        replies = []
        with ExitStack() as endings:
            wires = [endings.enter_context(shop.gateway.wire()) for _ in range(20)]
            for wire in wires:
                wire.send(f"GET {sale.path}/orders {head}" * 10 + f"{operation.method} {path} {head}")
            for wire in wires:
                assert {wire.receive().status for _ in range(10)} <= {200, 429}
                replies.append(wire.receive())
        for reply in replies:
            shop.gateway.outcomes.add((BUYER.check_reply(operation.method, path, reply), reply.outcome))
        return any(reply.status == 429 for reply in replies)

    for operation in BUYER.operations:
        if operation.id not in ("getSale", "purchase"):
            eventually(lambda operation=operation: is_refused(operation))


def buy_in_every_way(sale):
    sale.purchase_token("ann")
    for _ in range(2):
        sale.buy("bob", key="k")
    sale.buy("bob", key="k", quantity=2)
    sale.buy("bob", key="more", quantity=2)
    sale.buy("cat", quantity=0)
    sale.buy("cat", token="false")
    unwanted = sale.order("cat")
    for buyer, quantity in (("dan", 2), ("dan", 1), ("eve", 1)):
        sale.buy(buyer, quantity=quantity)
    sale.orders_of("cat")
    for path in ("/tokens", f"/orders/{unwanted['id']}/cancel"):
        sale.as_buyer("cat", "POST", path, {"quantity": 1})
    sale.buyer_cancels(unwanted)


def buy_when_it_is_not_allowed(shop):
    sale = shop.sale("strict", limits=[rule("buyer", size=1)])
    for key in ("one", "two"):
        sale.buy("ann", key=key)
    for terms in (
        {"starts_at": "9999-01-01T00:00:00Z"},
        {"ends_at": "2020-01-01T00:00:00Z"},
        {"entry": "token"},
    ):
        sale.patch({"starts_at": None, "ends_at": None} | terms).expect(200)
        sale.purchase_token("bob")
        sale.buy("bob")
    sale.pause()
    sale.purchase_token("bob")
    sale.put(definition(entry="open"))
    sale.buy("bob")
    sale.resume()


def use_the_line_in_every_way(shop, closed_draw):
    sale = shop.sale("line", stock=1, max_waiting=1, max_abandoned=1)
    hold, first = sale.order("ann"), sale.join("bob")
    sale.buy("cat", wait=True)
    sale.buyer_cancels(hold)
    sale.wait_for(first, "pending_payment")
    sale.buy("ann", key="again", wait=True)
    sale.patch({"eligible": {"claim": "plan", "any_of": ["gold", 1, True]}}).expect(200)
    sale.purchase_token("cat")
    sale.buy("cat")
    for each in (sale, closed_draw):
        each.draw_entries()
        for value in ("", "6"):
            each.send_beacon(value)
        for view in ("live", "audit"):
            shop.merchant.get(f"{each.admin_path}/{view}")
    closed_draw.placed(closed_draw.orders_of("ann")[0])


def sell_carts_in_every_way(shop):
    sale = shop.sale(
        "carts",
        items=[item("adult", None, metadata={"erp": "7"}), item("child", 1), item("免费 a/b", price=0)],
        quotas=[quota("hall", 4, "adult", "child")],
        max_lines=2,
        per_buyer_limit=None,
        metadata={"event": "81"},
    )
    order = sale.order("ann", lines=cart(adult=2, child=1), expected_amount=1500)
    assert sale.buy("bob", lines=cart(adult=1, child=1)).json["sku"] == "child"
    assert sale.buy("bob", sku="adult", expected_amount=1).json["amount"] == 500
    sale.shop_cancels(sale.order("bob", sku="免费 a/b")).expect(200)

    coupon = {"adjustments": [{"name": "coupon", "amount": -100}], "metadata": {"row": "F"}}
    sale.patch_order(order, coupon, headers={"If-Match": '"99"'})
    sale.patch_order(order, {"pay_by": "2020-01-01T00:00:00Z"})
    sale.patch_order(order, coupon).expect(200)
    assert sale.refund(order, "early", refund_id="re_0", amount=1).json["payment"]["awaited"]
    reasons = [sale.pay(order, f"pi_{n}", amount=amount).json for n, amount in enumerate((1, 1400, 1400))]
    assert [answer["payment"]["reason"] for answer in reasons] == ["wrong_amount", None, "duplicate"]
    sale.patch_order(order, {"adjustments": None})
    sale.refund(order, refund_id="re_1", amount=1401)
    sale.refund(order, refund_id="re_1", amount=500, lines=cart(child=1)).expect(200)
    sale.refund(order, restock=False).expect(200)

    assert [refund["id"] for refund in sale.orders_of("ann")[0]["refunds"]] == ["re_0", "re_1", None]
    sale.public()
    for view in ("", "/live", "/audit"):
        assert shop.merchant.get(sale.admin_path + view).json["quotas"][0]["id"] == "hall"
    sale.put(sale.get().json).expect(200)


def manage_in_every_way(shop, sale, order):
    stale = {"If-Match": '"99"'}
    for change in (sale.put, sale.patch):
        for terms in ({"stock": 0}, {"currency": "USD"}, {"paused": True}, {"colour": "red"}):
            change(definition(**terms))
        change(definition(), headers=stale)
    sale.archive()
    for method, path in (("DELETE", ""), ("POST", "/pause"), ("POST", "/resume"), ("POST", "/end")):
        shop.merchant.request(method, sale.admin_path + path, headers=stale)
    shop.merchant.post(f"{sale.admin_path}/draw", {"beacon_value": "6"}, headers=stale)
    for path in (sale.admin_path, f"{sale.admin_path}/live", f"{sale.admin_path}/audit"):
        shop.merchant.get(path)
    for path in ("sales", "orders", "activity"):
        for limit in (0, 1):
            shop.merchant.get(f"/admin/v1/{path}?limit={limit}")
    sale.shop_cancels(sale.orders_of("cat")[0])
    sale.pay(order, payment_id=None)
    in_parallel(lambda number: sale.pay(order, f"pi_{number}"), range(101), threads=2)
    sale.shop_cancels(order)
    accepted = sale.in_ledger(order)["payments"][0]["id"]
    sale.refund(order, "unknown")
    sale.refund(order, accepted)
    sale.refund(order, accepted, restock=True)


def work_in_the_back_office(shop):
    def erase(buyer):
        return shop.merchant.post("/admin/v1/buyers/erase", {"buyer": buyer})

    sale = shop.sale("office", stock=2, metadata={"event": "81"})
    sale.pay(sale.order("zoe")).expect(200)
    hold = sale.order("yan")
    assert eventually(lambda: erase("yan").json.get("order")) == hold["id"]
    erase("")
    for release_holds in ("yes", True):
        shop.merchant.post(f"{sale.admin_path}/end", {"release_holds": release_holds})
    eventually(lambda: erase("yan").status == 200)

    assert shop.merchant.get(f"{sale.admin_path}/report").json["seconds_to_pay"]
    since = {"updated_since": "1970-01-01T00:00:00Z"}
    page = sale.list_orders(limit=1, **since).expect(200)
    assert sale.list_orders(after=page["next"], **since).json["as_of"] == page["as_of"]
    assert sale.list_orders({"Accept": "text/csv"}, spreadsheet="true", **since).headers["As-Of"]
    for query in ("sale=never", "limit=1000"):
        shop.merchant.get(f"/admin/v1/activity?{query}")


def test_every_outcome_in_the_files_can_be_had_and_is_as_described(shop, closed_draws):
    """All but 503, which takes a fault."""
    sale, archived = shop.sale("tour", stock=4, per_buyer_limit=2), shop.sale("archived")
    archived.archive()
    order = sale.order("ann")

    ask_for_what_is_not_there(shop, archived, order)
    buy_in_every_way(sale)
    spend_a_lookup_quota(shop)
    buy_when_it_is_not_allowed(shop)
    use_the_line_in_every_way(shop, closed_draws[0])
    sell_carts_in_every_way(shop)
    manage_in_every_way(shop, sale, order)
    work_in_the_back_office(shop)

    for endpoint in (shop.gateway, shop.merchant):
        unseen = endpoint.api.outcomes() - endpoint.outcomes
        assert {each for each in unseen if each[1] not in (UNAVAILABLE, OUTCOME_UNKNOWN)} == set()


def test_the_export_has_the_columns_of_its_example(shop):
    (listing,) = (each for each in MERCHANT.operations if each.id == "listOrders")
    example = listing.spec["responses"]["200"]["content"]["text/csv"]["example"]

    export = Sale(shop, "first").list_orders(headers={"Accept": "text/csv"})

    assert export.body.decode("utf-8-sig").splitlines()[0] == example.splitlines()[0]


@each_api
def test_generated_requests_get_what_the_file_says_and_reach_every_success(generated, api):
    exchanges = generated[api].result()

    outcomes = {
        (api.check_reply(method, target, reply), reply.outcome) for method, target, reply in exchanges
    }

    assert {each for each in api.outcomes() - outcomes if isinstance(each[1], int)} == set()


def test_webhooks_are_as_described(shop):
    """With all that the tests above have caused."""
    expected = {"sale.updated", "order.waiting", "order.pending_payment"}
    eventually(lambda: expected <= {call.event["type"] for call in shop.receiver.calls})

    for call in shop.receiver.calls:
        MERCHANT.check_webhook(call.headers, call.body)
