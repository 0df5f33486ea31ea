"""Helping a buyer in the console: finding an order, and all that can be done with it."""

import re

from playwright.sync_api import expect

from support.browser import page_in
from support.console import (
    PHONE,
    answer,
    assert_all_is_in_view,
    expect_blamed,
    exported,
    field,
    fill,
    follow,
    go,
    lose_next_answer,
    press,
    rows,
    steps,
    turn_to,
    visit,
    wait_for_names,
)
from support.sale import buyers, cart, item
from support.timing import in_parallel, parse_time

LONG_NUMBER = "310123456789012345"


def status(page):
    return page.locator(".heading .badge")


def find(page, text):
    field(page, "Find an order").fill(text)
    page.keyboard.press("Enter")


def shop_with_a_cart(new_sale):
    """Two shoes and a hat, for 13.00."""
    items = [item(name="Runner"), item("hat", price=300)]
    sale = new_sale(name="Spring", items=items, max_lines=2, per_buyer_limit=None)
    return sale, sale.order(f"ann-{sale.id}", lines=cart(shoe=2, hat=1))


def test_one_box_finds_an_order_by_its_id_its_buyer_or_its_payment(stack, page, new_sale):
    first, second = new_sale(), new_sale()
    name = f"a&b=c #{first.id}"
    orders = [sale.order(name) for sale in (first, second)]
    like_an_id = first.order(first.id.replace("sale-", "").rjust(32, "a"))
    first.pay(like_an_id, name).expect(200)
    second.pay(orders[1], f"pi+{second.id}").expect(200)
    found = rows(page, "Orders").locator("code")
    visit(page, stack, "refunds")

    page.keyboard.press("/")
    page.keyboard.type(f" {orders[0]['id'][:16].upper()} {orders[0]['id'][16:]}\u00a0\n")
    expect(page.get_by_role("heading", name=f"Order of {name}")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Refunds due", exact=True)).to_be_visible()

    find(page, f"\u200b pi+{second.id}\t")
    expect(found).to_have_text([orders[1]["id"]])
    find(page, like_an_id["buyer"])
    expect(found).to_have_text([like_an_id["id"]])
    find(page, name)
    expect(found).to_have_text([*sorted(order["id"] for order in orders), like_an_id["id"]])
    fill(page, {"Sale ID": second.id})
    page.keyboard.press("Enter")
    page.reload()
    expect(found).to_have_text([orders[1]["id"]])
    for nothing in ("v" * 32, "x" * 300):
        find(page, nothing)
        expect(page.get_by_role("heading", name=f"No order found for “{nothing}”")).to_be_visible()


def test_an_export_has_what_the_table_has(stack, page, new_sale):
    sale = new_sale(stock=60)
    names = ["张伟", "=1+1", "<b>", LONG_NUMBER, *buyers(51)]
    orders = in_parallel(sale.order, names, threads=8)
    sale.pay(orders[3]).expect(200)
    visit(page, stack, f"sales/{sale.id}/orders")
    found = rows(page, "Orders").get_by_role("link")

    expect(found).to_have_count(50)
    first_page = found.all_inner_texts()
    press(page, "Next")
    expect(found).to_have_count(5)
    assert sorted(first_page + found.all_inner_texts()) == sorted(names)
    press(page, "Previous")
    expect(found).to_have_text(first_page)

    fill(page, {"Changed since": "2999-01-01T00:00"})  # Not applied yet.
    guarded = {"=1+1": "'=1+1", LONG_NUMBER: f"'{LONG_NUMBER}"}
    assert {row["buyer"] for row in exported(page)} == {guarded.get(name, name) for name in names}
    press(page, "Filter")
    expect(page.get_by_text("No orders found")).to_be_visible()
    fill(page, {"Changed since": ""})
    field(page, "Status").select_option("Paid")
    expect(found).to_have_text([LONG_NUMBER])
    (paid,) = exported(page)
    find(page, paid["buyer"])
    expect(rows(page, "Orders").filter(has_text=orders[3]["id"])).to_contain_text(sale.id)


def test_an_unpaid_order_gets_time_adjustments_references_and_a_payment(stack, browser, new_sale):
    sale, order = shop_with_a_cart(new_sale)
    with page_in(browser, viewport=PHONE, timezone_id="Asia/Kolkata") as page:
        visit(page, stack, f"orders/{order['id']}")
        expect(rows(page, "Items").first).to_contain_text("2 × Runner")
        press(page, "More time to pay")
        fill(page, {"New deadline": "2999-01-01T00:00"})
        press(page, "Move the deadline")
        expect_blamed(field(page, "New deadline"), "New deadline must be in the next 30 days.")
        press(page, "+ 1 day")
        answer(page, "Move the deadline")
        assert parse_time(sale.in_ledger(order)["pay_by"]) == int(parse_time(order["pay_by"])) + 86400

        press(page, "Adjust the total")
        for number, (name, amount) in enumerate([("Shipping", "4.95"), ("Coupon", "-20")], 1):
            press(page, "Add adjustment")
            fill(
                page.get_by_role("group", name=f"Adjustment {number}"),
                {"Name": name, "Amount in CNY": amount},
            )
        press(page, "Save")
        expect(page.get_by_role("alert")).to_have_text("The discounts come to more than the order costs.")
        assert_all_is_in_view(page)
        field(page, "Amount in CNY").last.fill("-3")
        sale.patch_order(order, {"metadata": {"cart": "7"}}).expect(200)  # It is no conflict.
        answer(page, "Save")
        totals = ["CN¥10.00", "CN¥3.00", "CN¥4.95", "-CN¥3.00", "CN¥14.95"]
        expect(rows(page, "Items").locator(".number")).to_have_text(totals)

        press(page, "Edit references")
        fill(page, {"Value": "8"})
        sale.patch_order(order, {"metadata": {"cart": "theirs"}}).expect(200)
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("Somebody has changed this meanwhile")
        answer(page, "Cancel")
        expect(page.get_by_text("theirs")).to_be_visible()
        expect(page.get_by_role("button", name="Edit references")).to_be_focused()
        press(page, "Edit references")
        fill(page, {"Value": "8"})
        answer(page, "Save")

        press(page, "Record a payment")
        fill(page, {"Payment ID": " short ", "Amount in CNY": "13"})
        answer(page, "Record the payment")
        expect(page.get_by_role("alert")).to_contain_text(
            "the payment is recorded, but CN¥13.00 is owed back"
        )
        press(page, "Record a payment")
        fill(page, {"Payment ID": "short"})
        press(page, "Record the payment")
        expect_blamed(field(page, "Payment ID"), "is recorded already")
        fill(page, {"Payment ID": "bank-1"})
        answer(page, "Record the payment")
        expect(status(page)).to_have_text("Paid")
        expect(steps(page).last).to_have_text("Recorded a payment")
        assert_all_is_in_view(page)
        press(page, "Refund it: short")
        answer(page, "Record the refund")

    stored = sale.in_ledger(order)
    payments = [(payment["id"], payment["amount"], payment["status"]) for payment in stored["payments"]]
    assert payments == [("short", 1300, "refunded"), ("bank-1", 1495, "accepted")]
    assert (stored["status"], stored["metadata"]) == ("paid", {"cart": "8"})


def test_a_refund_counts_once_and_its_units_may_come_later(stack, page, new_sale):
    sale, order = shop_with_a_cart(new_sale)
    sale.pay(order, amount=1300).expect(200)
    visit(page, stack, f"orders/{order['id']}")
    wait_for_names(page, "Spring")

    press(page, "Refund order")
    fill(page, {"Amount in CNY": "13.01"})
    press(page, "Record the refund")
    expect_blamed(field(page, "Amount in CNY"), "can be at most CN¥13.00")
    expect_blamed(field(page, "Units"), "Units need a choice.")
    field(page, "Units").select_option("Some go back on sale")
    fill(page, {"Amount in CNY": "5", "Units of shoe": "3"})
    press(page, "Record the refund")
    expect_blamed(field(page, "Units of shoe"), "can be at most 2")
    fill(page, {"Units of shoe": "1"})
    lose_next_answer(page, "POST")
    press(page, "Record the refund")
    expect(page.get_by_role("alert")).to_contain_text("may or may not be made")
    expect(page.get_by_role("dialog")).to_contain_text("Now: paid, total CN¥13.00, CN¥5.00 refunded.")
    answer(page, "Record the refund")
    assert [(each["amount"], each["lines"]) for each in sale.in_ledger(order)["refunds"]] == [
        (500, cart(shoe=1))
    ]

    press(page, "Refund order")
    expect(field(page, "Amount in CNY")).to_have_value("8.00")
    field(page, "Units").select_option("None go back on sale")
    fill(page, {"Refund ID": "re_2"})
    answer(page, "Record the refund")
    expect(status(page)).to_have_text("Refunded")
    assert sale.counts_of("items") == {"shoe": (9, 0, 1), "hat": (9, 0, 1)}
    press(page, "Restock")
    answer(page, "Put back on sale")

    assert sale.counts_of("items") == {"shoe": (10, 0, 0), "hat": (10, 0, 0)}
    assert sale.in_ledger(order)["refunds"][1]["id"] == "re_2"
    expect(page.locator(".heading").get_by_role("button")).to_have_count(0)
    expect(page.get_by_role("list", name="History").locator("b, p")).to_have_text(
        [
            *["Placed the order", "2 × shoe, 1 × hat"],
            *["Recorded a payment", "Payment pi_1 of CN¥13.00", "Status: Awaiting payment → Paid"],
            *["Recorded a refund", "Restocked 1 × shoe", "CN¥5.00 of payment pi_1"],
            *["Recorded a refund", "CN¥8.00 of payment pi_1", "Status: Paid → Refunded"],
            *["Restocked units", "Restocked 1 × shoe", "Restocked 1 × hat"],
        ]
    )


def test_an_open_order_stays_current_or_says_that_it_may_not_be(stack, page, new_sale):
    sale = new_sale(name="Spring")
    order = sale.order("ann")
    visit(page, stack, f"orders/{order['id']}")
    wait_for_names(page, "Spring")
    press(page, "Refund an unlisted payment")
    fill(page, {"Payment ID": "pi_0", "Amount in CNY": "1"})
    answer(page, "Record the refund")
    press(page, "Cancel order")

    sale.expire(order)
    sale.pay(order).expect(200)
    press(page, "Cancel the order")
    expect(page.get_by_role("alert")).to_have_text("The order has been paid for. Refund it instead.")
    answer(page, "Keep it")

    expect(status(page)).to_have_text("Paid")
    expect(steps(page)).to_have_text(
        ["Placed the order", "Recorded a refund", "Not paid in time", "Recorded a payment"]
    )
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("This page may be out of date.")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_cancelling_and_erasing_by_keyboard(stack, page, new_sale):
    first, second = new_sale(), new_sale()
    name = f"ann-{first.id}"
    paid, unpaid = first.order(name), second.order(name)
    first.pay(paid).expect(200)
    first.patch_order(paid, {"metadata": {"phone": "555-0100"}}).expect(200)
    visit(page, stack, f"orders/{paid['id']}")

    def confirm(opener):
        page.get_by_role("button", name=opener).press("Enter")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    confirm("Erase this buyer")
    expect(page.get_by_role("alert")).to_contain_text("The buyer has an order that is unpaid")
    follow(page, "Open their unpaid order")
    confirm("Cancel order")
    expect(status(page)).to_have_text("Cancelled")
    expect(page.locator("main")).to_be_focused()
    assert second.in_ledger(unpaid)["status"] == "cancelled"
    go(page, f"orders/{paid['id']}")
    confirm("Erase this buyer")

    expect(page.get_by_text("The buyer is erased from 2 orders.")).to_be_visible()
    expect(steps(page).last).to_have_text("Erased the buyer")
    expect(page.locator("main")).not_to_contain_text(re.compile(f"{name}|555-0100"))
    assert second.in_ledger(unpaid)["buyer"].startswith("erased-")


def test_refunds_due_show_and_export_what_is_owed(stack, browser, sale):
    order = sale.order("=ann")
    twice = f"{LONG_NUMBER}{sale.id[-4:]}"
    for payment in ("pi_1", twice):
        sale.pay(order, payment, amount=500).expect(200)
    sale.refund(order, twice, refund_id="r1", amount=200).expect(200)
    with page_in(browser, viewport=PHONE) as page:
        visit(page, stack, "refunds")
        due = rows(page, "Refunds due").filter(has_text=twice)
        turn_to(page, "Refunds due", due)  # Other tests may have left many refunds due.

        expect(due.locator(".number")).to_have_text("CN¥3.00of CN¥5.00")
        assert_all_is_in_view(page)
        (row,) = (row for row in exported(page) if row["Order"].endswith(order["id"]))
        assert [row[name] for name in ("Buyer", "Payment", "Owed", "Paid")] == [
            "'=ann",
            f"'{twice}",
            "3.00",
            "5.00",
        ]
        press(page, f"Refund {twice}")
        answer(page, "Record the refund")
        expect(page.get_by_text("Loading…")).to_have_count(0)
        expect(due).to_have_count(0)
        assert sale.in_ledger(order)["owed"] == 0

        for path, table in [
            ("sales", "Sales"),
            (f"sales/{sale.id}/orders", "Orders"),
            ("activity", "Activity"),
        ]:
            go(page, path)
            expect(rows(page, table).first).to_be_visible()
            assert_all_is_in_view(page)
