"""Working the console in a browser, by the names that its users see."""

import csv
import itertools
import re

from playwright.sync_api import expect

LEDGERS_OWN = ("id", "version", "updated_at")
PHONE = {"width": 360, "height": 740}


def sign_in(page, token):
    page.get_by_label("Your key").fill(token)
    page.keyboard.press("Enter")


def visit(page, stack, path):
    page.goto(f"{stack.merchant.url}/console/#/{path}")
    sign_in(page, stack.admin_token)
    expect(page.get_by_role("dialog")).to_have_count(0)


def field(within, label):
    return within.get_by_label(label, exact=True)


def fill(within, values):
    for label, value in values.items():
        field(within, label).fill(value)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def expect_blamed(control, words):
    expect(control).to_have_accessible_description(re.compile(re.escape(words)))
    expect(control).to_have_attribute("aria-invalid", "true")


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def turn_to(page, table, row):
    """Presses Next until the table has this row."""
    expect(rows(page, table).first).to_be_visible()
    for number in itertools.count(2):
        if row.count():
            return
        press(page, "Next")
        expect(page.get_by_role("navigation", name="Pages")).to_contain_text(f"Page {number}")


def tile(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def steps(page):
    """The titles in an order's history."""
    return page.get_by_role("list", name="History").locator("b")


def wait_for_names(page, sale_name):
    """An order's page is drawn again when it has read its sale, and a click at that moment is lost."""
    expect(page.get_by_role("link", name=sale_name, exact=True)).to_be_visible()


def terms(sale):
    return {name: value for name, value in sale.get().expect(200).items() if name not in LEDGERS_OWN}


def go(page, path):
    """Moves within the console, and returns once the view has changed."""
    move = """(hash) => new Promise((resolve) => {
        addEventListener("hashchange", resolve, { once: true });
        location.hash = hash;
    })"""
    page.evaluate(move, f"#/{path}")


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def answer(page, name):
    """Presses a dialog's button, and waits for the dialog to close."""
    press(page.get_by_role("dialog"), name)
    expect(page.locator("dialog")).to_have_count(0)


def lose_next_answer(page, method):
    """The next such request is carried out, but the page never hears of it."""
    lost = []

    def relay(route):
        if lost or route.request.method != method:
            return route.fallback()
        lost.append(route.fetch())
        return route.abort()

    page.route("**/admin/v1/**", relay)


def exported(page):
    """The rows of the file that Export CSV saves."""
    with page.expect_download() as download:
        press(page, "Export CSV")
    text = download.value.path().read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    return list(csv.DictReader(text[1:].splitlines()))


def assert_all_is_in_view(page):
    """No cell with anything in it is hidden, and nothing lies beyond the side of the screen."""
    strays = """() => [...document.querySelectorAll("td:not(:empty), dd, h1, button, a, input, select")]
        .filter((each) => !each.closest("[hidden], .dismiss, details"))
        .filter((each) => !each.checkVisibility() || each.getBoundingClientRect().right > innerWidth)
        .map((each) => each.outerHTML)"""
    assert page.evaluate(strays) == []
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
