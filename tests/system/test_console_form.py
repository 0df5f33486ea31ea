"""Creating, editing and copying a sale in the console, in a browser."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from support.browser import page_in
from support.console import expect_blamed, field, fill, follow, press, rows, sign_in, terms, visit
from support.sale import item, quota, rule

TWO_WAYS = "could be read two ways: write"
NEEDS_UNIT = "needs a unit after each number, as in 90 seconds, 15 minutes, 1h 30m or 2 days"
MISPLACED = "has a separator out of place: write it like 1299.50"

# By the browser's language, and then by a currency or another kind of field, and what is typed.
TYPED = {
    "en-US": {
        ("USD", "19.99"): 1999,
        ("USD", "1.15"): 115,
        ("USD", ".5"): 50,
        ("USD", "0"): 0,
        ("USD", "100.00"): 10000,
        ("USD", "1,299"): 129900,
        ("USD", "US$ 1,299.5000"): 129950,
        ("USD", "12 usd"): 1200,
        ("USD", "90071992547409.91"): 2**53 - 1,
        ("USD", "90071992547409.92"): "can be at most 90071992547409.91",
        ("USD", "0.999"): "can have at most 2 decimals in USD",
        ("USD", "-1"): "cannot be negative",
        ("USD", "€12"): "has “€”, but must be a number in USD",
        ("USD", "12k"): "has “k”, but must be a number in USD",
        ("USD", "12²"): "must be a number",
        ("USD", "1e3"): "must be a number",
        ("USD", "1,2,3"): MISPLACED,
        ("USD", "1,299,50"): MISPLACED,
        ("EUR", "€12,50"): 1250,
        ("EUR", "12,- €"): 1200,
        ("EUR", "1.299,50"): 129950,
        ("EUR", "1\u202f299,5"): 129950,
        ("EUR", "12 50"): f"{TWO_WAYS} 12.50 or 1250",
        ("EUR", "1.500"): f"{TWO_WAYS} 1500 or 1.5",
        ("CHF", "Fr. 1’299.–"): 129900,
        ("CNY", "¥1,299"): 129900,
        ("CNY", "￥１２。５元"): 1250,
        ("IDR", "Rp 1.500.000"): 150000000,
        ("INR", "Rs. 1,29,999"): 12999900,
        ("EGP", "١٢٫٥"): 1250,
        ("VND", "150.000đ"): 150000,
        ("JPY", "¥1,299"): 1299,
        ("JPY", "1.5"): "can have no decimals in JPY",
        ("KWD", "0,125"): 125,
        ("KWD", "1.250"): 1250,
        ("KWD", "1,250"): f"{TWO_WAYS} 1250 or 1.25",
        ("duration", "1.1 h"): 3960,
        ("duration", "15min"): 900,
        ("duration", "1h 30m"): 5400,
        ("duration", "1h30"): 5400,
        ("duration", "2d1h5s"): 176405,
        ("duration", "1 Hour and 30 minutes"): 5400,
        ("duration", "1:30:00"): 5400,
        ("duration", "1:30"): NEEDS_UNIT,
        ("duration", "15"): NEEDS_UNIT,
        ("duration", "1 month"): NEEDS_UNIT,
        ("duration", "500ms"): NEEDS_UNIT,
        ("percent", "7.1%"): 0.071,
        ("whole", "1,500"): 1500,
        ("whole", "1.000"): f"{TWO_WAYS} 1000 or 1",
        ("whole", "1.5"): "must be a whole number",
    },
    "de-DE": {
        ("EUR", "1.500"): 150000,
        ("EUR", "19.99"): 1999,
        ("EUR", "1,500"): f"{TWO_WAYS} 1500 or 1.5",
        ("whole", "1.000"): 1000,
        ("duration", "1,5 h"): 5400,
    },
}


def create_and_open(page):
    press(page, "Create sale")
    press(page, "Create and open")


def save(page):
    press(page, "Save changes")
    expect(page.get_by_text("Your changes are in effect.")).to_be_visible()


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


@pytest.mark.parametrize("language", TYPED)
def test_values_are_read_as_people_type_them(stack, browser, language):
    parse = """async (cases) => {
        const kinds = await import("./kinds.js");
        return cases.map(([kind, typed]) => {
            try { return (kinds[kind] ?? kinds.price(() => kind)).parse(typed); }
            catch (error) { return error.message; }
        });
    }"""
    cases = TYPED[language]
    with page_in(browser, locale=language) as page:
        page.goto(f"{stack.merchant.url}/console/")
        read = page.evaluate(parse, [list(case) for case in cases])

    assert dict(zip(cases, read, strict=True)) == cases


def test_no_sale_is_created_or_capped_by_accident(stack, page, unborn_sale):
    visit(page, stack, "new")
    fill(page, {"ID": unborn_sale.id, "Currency": "CNY", "SKU": "tea", "Price": "¥1,299", "Stock": "9"})
    expect(field(page, "Price")).to_have_value("1299.00")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)

    fill(page, {"End": "2020-01-01T00:00", "Limit per buyer": "4", "Time to pay": "31 days"})
    press(page, "Create sale")
    expect_blamed(field(page, "End"), "End must be in the future.")
    expect_blamed(field(page, "Units per buyer"), "is 1, so nobody could buy the 4 that tea allows")
    fill(page, {"End": "", "Units per buyer": ""})
    create_and_open(page)
    expect_blamed(field(page, "Time to pay"), "Time to pay must be from 1 second to 30 days")

    fill(page, {"Time to pay": "1h 30m"})
    press(page, "Create sale")
    expect(page.get_by_role("dialog")).to_contain_text("Buyers can order its 1 item as soon as you confirm")
    page.keyboard.press("Escape")
    field(page, "Create it paused").check()
    field(page, "Free orders").select_option("hold")
    for within, value in [
        (page.locator("section", has_text="Metadata"), "spring"),
        (group(page, "Item 1"), ""),
    ]:
        press(within, "Add reference")
        fill(within, {"Label": "code", "Value": value})
    assert unborn_sale.get().status == 404
    press(page, "Create sale")

    expect(page.get_by_text("The sale is created.")).to_be_visible()
    made = unborn_sale.get().expect(200)
    (tea,) = made["items"]
    assert (tea["price"], tea["per_buyer_limit"], tea["metadata"]) == (129900, 4, {"code": ""})
    assert (made["paused"], made["per_buyer_limit"], made["payment_seconds"]) == (True, None, 5400)
    assert (made["free_orders"], made["metadata"]) == ("hold", {"code": "spring"})


def test_a_new_sale_has_the_defaults_of_the_api_and_replaces_no_other(stack, page, sale, unborn_sale):
    least = {"currency": "KWD", "items": [item("seat", stock=1500, price=1005)]}
    visit(page, stack, "new")
    press(page, "Create sale")
    expect_blamed(field(page, "Price"), "Price is required.")
    expect(field(page, "ID")).to_be_focused()

    fill(page, {"ID": unborn_sale.id, "Currency": "RMB", "SKU": "seat", "Price": "1", "Stock": "1,500"})
    create_and_open(page)
    expect_blamed(field(page, "Currency"), "Currency must be a current ISO 4217 code")
    fill(page, {"ID": sale.id, "Currency": "kwd", "Price": "1.005"})
    create_and_open(page)
    expect_blamed(field(page, "ID"), "exists already")
    assert sale.get().json["version"] == 1
    fill(page, {"ID": unborn_sale.id})
    create_and_open(page)

    expect(rows(page, "Items")).to_contain_text("KWD 1.005")
    sale.put(least).expect(200)
    assert terms(unborn_sale) == terms(sale)


def test_an_edit_changes_only_what_was_touched(stack, browser, new_sale):
    sale = new_sale(
        name="冬季 <b>",
        currency="JPY",
        starts_at="2031-11-02T06:30:00.123Z",  # The second 1:30 of that night in New York.
        per_buyer_limit=None,
        payment_seconds=61,
        late_payment="refund",
        show_remaining=False,
        entry="token",
        token_seconds=7200,
        vip={"early_seconds": 90, "reserved_share": 1 / 3},
        items=[item("a", price=2**53 - 1, name="鞋", image_url="/a.png", per_buyer_limit=2), item("b")],
        limits=[rule("ip", "sliding_window", size=7, seconds=0.1), rule("sale", size=77, min_rate=0.01)],
    )
    before = terms(sale)
    with page_in(browser, timezone_id="America/New_York") as page:
        visit(page, stack, f"sales/{sale.id}/settings")
        expect(field(page, "Start")).to_have_value("2031-11-02T01:30")
        fill(page, {"End": "2032-03-14T02:30"})
        press(page, "Save changes")
        expect_blamed(field(page, "End"), "clocks go forward")

        fill(page, {"End": "2032-07-01T12:00"})
        press(page.get_by_role("group", name="Item 2"), "Remove")
        press(page, "Add item")
        fill(page.get_by_role("group", name="Item 2"), {"SKU": "b", "Price": "４,８００", "Stock": "10"})
        first_rule = page.get_by_role("group", name="Rule 1")
        field(first_rule, "Algorithm").select_option("Leaky bucket")
        fill(first_rule, {"Rate a second": "0.5", "Burst": "0"})
        sale.pause()  # It raises the version, and is no conflict.
        press(page, "Save changes")
        expect(page.get_by_text("Your changes are in effect.")).to_be_visible()

    before["items"][1]["price"] = 4800
    before["limits"][0] = {"scope": "ip", "algorithm": "leaky_bucket", "rate": 0.5, "burst": 0}
    assert terms(sale) == before | {"ends_at": "2032-07-01T16:00:00Z", "paused": True}


def test_refused_edits_are_explained_and_never_lost(stack, page, new_sale):
    sale = new_sale(items=[item("hat"), item("shoe")])
    sale.order("ann", sku="shoe")
    visit(page, stack, f"sales/{sale.id}/settings")
    shoe = page.get_by_role("group", name="Item 2")

    fill(shoe, {"Image URL": "shoe.png", "Stock": "0"})
    press(page, "Save changes")
    expect_blamed(field(shoe, "Image URL"), "Image URL must start with https://")
    fill(shoe, {"Image URL": ""})
    press(page, "Save changes")
    expect_blamed(field(shoe, "Stock"), "1 are held or paid")

    fill(shoe, {"Stock": "20", "SKU": "boot"})
    press(page, "Save changes")
    expect_blamed(page.get_by_role("button", name="Add item"), "The item shoe has orders")

    fill(shoe, {"SKU": "shoe"})
    page.get_by_role("link", name="Refunds due").click()  # Playwright declines to leave.
    expect(page).to_have_url(re.compile("/settings$"))
    theirs = sale.put(sale.get().json | {"name": "Theirs"}).expect(200)
    # In one step, or a poll could be refused first, and its dialog would cover the button.
    page.get_by_role("button", name="Save changes").evaluate("""(button) => {
        sessionStorage.setItem(sessionStorage.key(0), "a token that has been replaced");
        button.click();
    }""")
    sign_in(page, stack.admin_token)

    expect(page.get_by_role("alert")).to_contain_text("was changed while you were editing")
    expect(field(shoe, "Stock")).to_have_value("20")
    assert sale.get().json == theirs


def test_a_form_that_was_opened_while_the_sale_was_paused_saves_after_it_is_resumed(stack, page, new_sale):
    sale = new_sale(paused=True, entry="token", starts_at="9000-01-01T00:00:00Z")
    visit(page, stack, f"sales/{sale.id}/settings")
    fill(page, {"Name": "Renamed", "Start": ""})
    sale.resume()

    press(page, "Save changes")

    expect(page.get_by_role("heading", name="Renamed")).to_be_visible()
    saved = sale.get().expect(200)
    assert (saved["paused"], saved["starts_at"], saved["entry"]) == (False, None, "token")


def test_opening_a_scheduled_sale_by_an_edit_is_confirmed(stack, page, new_sale):
    sale = new_sale(starts_at="9000-01-01T00:00:00Z")
    visit(page, stack, f"sales/{sale.id}/settings")
    fill(page, {"Start": ""})

    press(page, "Save changes")
    press(page, "Save and open")

    expect(page.get_by_text("Your changes are in effect.")).to_be_visible()
    assert sale.get().json["starts_at"] is None


def test_a_sale_that_was_ended_before_its_start_can_be_edited_and_copied(stack, page, new_sale):
    sale = new_sale(
        starts_at="2040-01-01T00:00:00Z", entry="draw", draw={"closes_at": "2040-01-02T00:00:00Z"}
    )
    stack.merchant.post(f"{sale.admin_path}/end", {}).expect(200)
    before = terms(sale)
    visit(page, stack, f"sales/{sale.id}/settings")
    end = field(page, "End").input_value()

    fill(page, {"End": "2041-01-01T00:00"})
    press(page, "Save changes")
    expect_blamed(field(page, "End"), "was ended before its draw closed")
    fill(page, {"End": end, "Name": "Called off"})
    save(page)
    assert terms(sale) == before | {"name": "Called off"}

    page.goto(f"{stack.merchant.url}/console/#/sales/{sale.id}/copy")
    expect(field(page, "ID")).to_have_value(f"{sale.id}-copy")
    expect(field(page, "End")).to_have_value("")
    start, close = (datetime.fromisoformat(field(page, n).input_value()) for n in ("Start", "Entries close"))
    assert close - start == timedelta(days=1)


def test_a_copy_has_the_terms_and_new_times_and_nothing_that_happened(stack, page, new_sale, unborn_sale):
    sale = new_sale(
        starts_at="2020-01-01T00:00:00Z",
        ends_at="2040-01-01T00:00:00Z",
        items=[item(metadata={"erp": " 7\n"})],
        quotas=[quota("hall", 5, "shoe")],
        metadata={"campaign": "spring"},
    )
    fresh = terms(sale)
    sale.pay(sale.order("ann")).expect(200)
    sale.pause()
    original = sale.archive().expect(200)
    visit(page, stack, f"sales/{sale.id}/settings")
    for label in ("Name", "SKU", "Label"):
        expect(field(page, label).first).to_be_disabled()
    follow(page, "Copy for a rehearsal")

    fill(page, {"ID": sale.id})
    press(page, "Create sale")
    expect_blamed(field(page, "ID"), "exists already")
    fill(page, {"ID": unborn_sale.id})
    press(page, "Create sale")

    expect(page.get_by_text("The sale is created.")).to_be_visible()
    copy = terms(unborn_sale)
    start, end = (datetime.fromisoformat(copy[name]) for name in ("starts_at", "ends_at"))
    assert timedelta(minutes=50) < start - datetime.now(UTC) <= timedelta(minutes=75)
    assert end - start == datetime(2040, 1, 1) - datetime(2020, 1, 1)
    assert copy | {name: fresh[name] for name in ("starts_at", "ends_at")} == fresh
    assert sale.get().json["version"] == original["version"]


def test_a_thousand_items_are_shown_a_page_at_a_time(stack, page, new_sale):
    sale = new_sale(currency="USD", items=[item(f"sku-{n}", price=100 * n) for n in range(1, 1001)])
    visit(page, stack, f"sales/{sale.id}/settings")
    expect(field(page, "SKU")).to_have_count(10)
    press(page, "Next")
    fill(group(page, "Item 11"), {"Price": "12 50"})
    fill(page, {"Find items": "SKU-777", "Currency": "JPY"})
    fill(group(page, "Item 777"), {"Image URL": "shoe.png"})

    press(page, "Save changes")
    expect(field(group(page, "Item 11"), "Price")).to_be_focused()
    fill(group(page, "Item 11"), {"Price": "11"})
    press(page, "Save changes")
    expect_blamed(field(group(page, "Item 777"), "Image URL"), "must start with https://")
    fill(group(page, "Item 777"), {"Image URL": ""})
    save(page)

    assert [each["price"] for each in sale.get().json["items"]] == list(range(1, 1001))
