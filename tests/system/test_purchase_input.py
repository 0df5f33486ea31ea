"""A bad purchase is refused by name, and takes nothing: the audit after each test sees to that."""

import pytest

from support.sale import item

INVALID = (400, "invalid_request")


@pytest.mark.parametrize("quantity", ["0", "-1", "1.5", '"2"', "1e99", "1000000001", "true", "null", "[1]"])
def test_a_bad_quantity_is_refused(new_sale, quantity):
    sale = new_sale(per_buyer_limit=None)

    assert sale.buy("ann", body=f'{{"quantity": {quantity}}}'.encode()).blames("quantity")
    assert sale.remaining_now() == 10


def test_an_amount_past_what_json_holds_is_refused(new_sale):
    sale = new_sale(per_buyer_limit=None, items=[item(price=2**52)])

    assert sale.buy("ann", quantity=2).blames("quantity")
    assert sale.remaining_now() == 10


@pytest.mark.parametrize("sku", ["boot", "SHOE", "", 42, "s" * 129], ids=lambda sku: str(sku)[:5])
def test_a_sku_that_the_sale_lacks_is_refused(sale, sku):
    assert sale.buy("ann", sku=sku).blames("sku")


def test_the_sku_is_needed_when_there_is_a_choice(new_sale):
    assert new_sale(items=[item("shoe"), item("sock")]).buy("ann").blames("sku")


@pytest.mark.parametrize("field", ["price", "buyer", "Quantity"])
def test_an_unknown_field_is_refused(sale, field):
    assert sale.buy("ann", body={field: 1}).blames(field)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b'{"quantity": 1', id="cut short"),
        pytest.param(b'{"quantity": 1} and more', id="trailing text"),
        pytest.param(b'{"quantity": 1, "quantity": 1}', id="duplicate key"),
        pytest.param(b'{"sku": "shoe\\u0000-42"}', id="NUL"),
        pytest.param(b'{"sku": "\xff"}', id="not UTF-8"),
        pytest.param(b"[]", id="array"),
        pytest.param(b"quantity=1", id="form"),
    ],
)
def test_a_body_that_is_not_strictly_a_json_object_is_refused(sale, body):
    assert sale.buy("ann", body=body).outcome == INVALID


def test_deep_nesting_is_refused_with_the_limit(sale):
    assert sale.buy("ann", body=b'{"sku":' + b"[" * 1000 + b"]" * 1000 + b"}").blames("16")
