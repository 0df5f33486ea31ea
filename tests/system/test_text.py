"""Text as people really write it arrives intact."""

import json

import pytest

from support.sale import LIMIT_REACHED, as_shop_sees, definition, item
from support.tools import output_of


@pytest.mark.parametrize(
    ("start", "newline"), [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")], ids=["BOM", "CRLF", "both"]
)
def test_a_file_from_windows_sent_by_curl_is_the_same_as_a_clean_one(
    stack, new_sale, tmp_path, start, newline
):
    sale = new_sale(name="冬季")
    clean = sale.get().expect(200)
    file = tmp_path / "sale.json"
    text = start + json.dumps(definition(name="冬季"), indent=2, ensure_ascii=False) + "\n"
    file.write_text(text, encoding="utf-8", newline=newline)

    answer = output_of(
        *("curl", "--disable", "--silent", "--noproxy", "*", "--request", "PUT", "--data-binary", f"@{file}"),
        *("--header", f"Authorization: Bearer {stack.admin_token}", stack.merchant.url + sale.admin_path),
    )

    assert json.loads(answer) == clean


def test_names_are_intact_for_shop_and_buyer(new_sale):
    name, item_name = '双十一 "秒杀" 🎉', "<b>鞋</b> \\ 👟"
    sale = new_sale(name=name, items=[item(name=item_name)])

    for shown in (sale.get().expect(200), sale.public()):
        assert (shown["name"], shown["items"][0]["name"]) == (name, item_name)


@pytest.mark.parametrize(
    "buyer",
    ["张伟", "👩‍👩‍👧", "=1+1", "<b>", "NULL", 'O\'Neil, "{a:b}" \\ | %s', " padded ", "界" * 85],
    ids=["Chinese", "emoji", "formula", "markup", "NULL", "punctuation", "spaces", "255 bytes"],
)
def test_a_buyer_is_intact_everywhere(sale, buyer):
    order = sale.order(buyer)

    assert order["buyer"] == buyer
    assert sale.orders_of(buyer) == [order]
    assert sale.ledger(buyer=buyer) == [as_shop_sees(order)]
    assert sale.buy(buyer, key="again").outcome == LIMIT_REACHED


def test_buyers_who_differ_only_in_case_are_two_buyers(sale):
    assert [sale.order(buyer)["status"] for buyer in ("ann", "Ann")] == ["pending_payment"] * 2
