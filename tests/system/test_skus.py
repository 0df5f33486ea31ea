"""A SKU is whatever the shop's own catalogue calls the item."""

import json

from support.line import check_draw, entered_draw
from support.sale import LIMIT_REACHED, SOLD_OUT, assert_each_is_blamed, definition, item, quota

REAL_SKUS = [
    "AJ1 Retro/42",
    "T&C+1",
    "gid://shop/Variant/7",
    "红色-42",
    "👟",
    "-sock",
    'O\'Neil, "{a:b}" \\ | %s',
    "NULL",
    "a\u00a0b",
    "界" * 42 + "ab",  # 128 bytes.
]
BAD_SKUS = ["", " a", "a ", "a\u00a0", "\u3000a", "\ufeffa", "a\tb", "a\n", "a\x7f", "界" * 43, 1.5, None, []]


def test_real_skus_are_intact_from_the_sale_to_the_ledger(new_sale):
    sale = new_sale(items=[item(sku, 1) for sku in REAL_SKUS], per_buyer_limit=None)

    orders = [sale.order("ann", sku=sku, key=str(number)) for number, sku in enumerate(REAL_SKUS)]

    assert [each["sku"] for each in sale.public()["items"]] == REAL_SKUS
    assert [order["sku"] for order in orders] == REAL_SKUS
    assert [sale.in_ledger(order)["lines"][0]["sku"] for order in orders] == REAL_SKUS
    assert sale.counts_of("items") == dict.fromkeys(REAL_SKUS, (0, 1, 0))
    assert {sale.buy("bob", sku=sku).outcome for sku in REAL_SKUS} == {SOLD_OUT}


def test_real_skus_go_in_quotas_carts_refusals_and_refunds(new_sale):
    items = [item(sku, None, per_buyer_limit=1) for sku in REAL_SKUS]
    sale = new_sale(items=items, quotas=[quota("all", 30, *REAL_SKUS)], max_lines=20, per_buyer_limit=None)
    lines = [{"sku": sku, "quantity": 1} for sku in REAL_SKUS]

    order = sale.order("ann", lines=lines, key="k")

    assert [line["sku"] for line in order["lines"]] == REAL_SKUS
    refusals = [sale.buy("ann", lines=[line]) for line in lines]
    assert [(reply.outcome, reply.json["sku"]) for reply in refusals] == [
        (LIMIT_REACHED, sku) for sku in REAL_SKUS
    ]
    sale.pay(order).expect(200)
    refunded = sale.refund(order, refund_id="re_1", amount=1, lines=lines[1:]).expect(200)["order"]
    assert refunded["refunds"][0]["lines"] == lines[1:]
    assert sale.counts_of("quotas") == {"all": (29, 0, 1)}


def test_skus_that_only_look_alike_are_different_items(new_sale):
    skus = ["caf\u00e9", "cafe\u0301", "CAF\u00c9", "007", "7"]
    sale = new_sale(items=[item(sku, 1, price) for price, sku in enumerate(skus, 1)])

    assert [sale.order(f"for {sku}", sku=sku)["amount"] for sku in skus] == [1, 2, 3, 4, 5]


def test_a_number_stands_for_its_digits(new_sale):
    barcode = 4006381333931123457  # More digits than a double keeps.
    items = [item(barcode, None), item(7)]
    sale = new_sale(items=items, quotas=[quota(1, 5, barcode)], max_lines=2, per_buyer_limit=None)

    order = sale.order("ann", lines=[{"sku": barcode}, {"sku": 7}, {"sku": "7"}])

    assert [(line["sku"], line["quantity"]) for line in order["lines"]] == [(str(barcode), 1), ("7", 2)]
    assert sale.get().json["quotas"][0]["skus"] == [str(barcode)]


def test_a_bad_sku_is_refused_and_creates_nothing(unborn_sale):
    cases = [(definition(items=[item(), item(sku)]), "items[1].sku") for sku in BAD_SKUS]

    assert_each_is_blamed(unborn_sale.put, cases)
    assert unborn_sale.get().status == 404


def test_a_bad_sku_buys_nothing(sale):
    cases = [({"sku": sku}, "sku") for sku in BAD_SKUS]
    cases += [({"lines": [{"sku": sku}]}, "lines[0].sku") for sku in BAD_SKUS]

    assert_each_is_blamed(lambda body: sale.buy("ann", body=body), cases)


def test_a_sku_that_looks_like_a_formula_is_still_text_in_csv(new_sale):
    cells = {"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", 'a,"b";c': 'a,"b";c', "红色": "红色"}
    sale = new_sale(items=[item(sku) for sku in cells])
    for sku in cells:
        sale.order(f"for {sku}", sku=sku)

    assert {json.loads(row["lines"])[0]["sku"]: row["sku"] for row in sale.csv_rows()} == cells


def test_a_draws_list_ends_each_line_with_the_whole_sku(new_sale):
    skus = ["AJ1 Retro/42", "红色 1 2"]

    def enter(sale):
        return [sale.enter(f"buyer-{number}", sku=skus[number % 2]) for number in range(4)]

    sale, entries = entered_draw(new_sale, enter, items=[item(sku, 1) for sku in skus])

    check_draw(sale, entries)
    listed = [line.split(" ", 3)[3] for line in sale.draw_entries().body.decode().splitlines()]
    assert sorted(listed) == sorted(skus * 2)
    for sku in skus:
        sale.wait_for_line(sku, waiting=1, serving=1)
