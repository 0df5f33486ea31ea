"""A bad definition is refused by name, and creates nothing."""

import pytest

from support.sale import definition, item


def limit(**fields):
    return {"scope": "sale", "rate": 10, "burst": 10, **fields}


def items(count):
    return [item(f"sku-{number}", stock=1) for number in range(count)]


def assert_refused(sale, body, field):
    reply = sale.put(body)
    assert reply.blames(field), reply.body
    assert sale.get().outcome == (404, "sale_not_found")


@pytest.mark.parametrize("field", ["currency", "items"])
def test_a_required_field_is_missed(unborn_sale, field):
    body = definition()
    del body[field]

    assert_refused(unborn_sale, body, field)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("currency", "yuan"),
        ("name", 5),
        ("starts_at", "tomorrow"),
        ("starts_at", "2030-02-30T00:00:00Z"),
        ("per_buyer_limit", 0),
        ("payment_seconds", 0),
        ("late_payment", "ignore"),
        ("show_remaining", "yes"),
        ("items", []),
        ("limits", {}),
        ("colour", "red"),
    ],
    ids=str,
)
def test_a_bad_field_of_the_sale_is_named(unborn_sale, field, value):
    assert_refused(unborn_sale, definition(**{field: value}), field)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("sku", "shoe"),
        ("sku", "sock "),
        ("sku", "a\tsock"),
        ("price", -1),
        ("price", 9.99),
        ("price", 2**53),
        ("stock", -1),
        ("stock", "10"),
        ("per_buyer_limit", 0),
        ("size", 42),
    ],
)
def test_a_bad_field_of_an_item_is_named_with_its_place(unborn_sale, field, value):
    body = definition(items=[item("shoe"), item("sock") | {field: value}])

    assert_refused(unborn_sale, body, f"items[1].{field}")


@pytest.mark.parametrize(
    ("field", "value"), [("scope", "planet"), ("rate", 0), ("burst", 0), ("algorithm", "x")]
)
def test_a_bad_field_of_a_limit_is_named_with_its_place(unborn_sale, field, value):
    assert_refused(unborn_sale, definition(limits=[limit(**{field: value})]), f"limits[0].{field}")


@pytest.mark.parametrize(
    ("field", "fields"), [("shards", {"shards": 65}), ("redis_pool", {"redis_pool": "hot"})]
)
def test_too_many_shards_and_an_unknown_pool_are_refused(unborn_sale, field, fields):
    assert_refused(unborn_sale, definition(**fields), field)


@pytest.mark.parametrize("price", ["180.00", "180.0", "1.8e2", "18E1", "179.99", '"180.00"'])
def test_a_price_that_looks_like_major_units_is_told_of_the_minor_unit(unborn_sale, price):
    body = f'{{"currency": "EUR", "items": [{{"sku": "shoe", "stock": 1.0, "price": {price}}}]}}'

    assert_refused(
        unborn_sale, body.encode(), "`items[0].price` must be a whole number of the currency's minor"
    )


@pytest.mark.parametrize("currency", ["RMB", "JYP", "HRK", "yuan", "R B", "€", 978])
def test_a_currency_must_be_in_iso_4217(unborn_sale, currency):
    assert_refused(unborn_sale, definition(currency=currency), "ISO 4217")


def test_other_spellings_give_the_same_sale_as_the_clean_form(new_sale):
    sale = new_sale(currency="EUR", starts_at="2020-01-02T09:00:00Z", items=[item("4006381333931123457")])
    clean = sale.get().expect(200)

    spelled = definition(
        currency="eur", starts_at="2020-01-02T10:00:00+0100", items=[item(4006381333931123457)]
    )

    assert sale.put(spelled).expect(200) == clean
    assert sale.order("ann", sku=4006381333931123457)["sku"] == "4006381333931123457"


def test_a_time_without_an_offset_is_told_so(unborn_sale):
    reply = unborn_sale.put(definition(starts_at="2030-01-01T10:00:00"))

    assert reply.blames("starts_at")
    assert reply.blames("offset")


def test_a_sale_cannot_end_before_it_starts(unborn_sale):
    body = definition(starts_at="2030-01-01T10:00:00Z", ends_at="2030-01-01T12:00:00+08:00")

    assert_refused(unborn_sale, body, "ends_at")


@pytest.mark.parametrize(
    "sale_id", ["-winter", "win%20ter", "%7Bwinter%7D", "w" * 65], ids=lambda text: text[:9]
)
def test_a_bad_sale_id_is_refused(stack, sale_id):
    assert stack.merchant.put(f"/admin/v1/sales/{sale_id}", definition()).outcome == (400, "invalid_request")


def test_a_sale_has_at_most_1000_items(unborn_sale):
    assert_refused(unborn_sale, definition(items=items(1001)), "items")

    unborn_sale.put(definition(items=items(1000))).expect(201)
    assert unborn_sale.order("ann", sku="sku-999")["status"] == "pending_payment"


def test_a_sale_has_at_most_8_limits(unborn_sale):
    assert_refused(unborn_sale, definition(limits=[limit()] * 9), "limits")

    unborn_sale.put(definition(limits=[limit()] * 8)).expect(201)
    assert unborn_sale.buy("ann").outcome == 202


def test_a_refused_replacement_leaves_the_sale_as_it_was(sale):
    before = sale.get().expect(200)

    assert sale.put(definition(stock=99, payment_seconds=0)).blames("payment_seconds")
    assert sale.get().expect(200) == before
