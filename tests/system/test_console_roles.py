"""The console shows a key only what its role may do, and follows a key that changes."""

from playwright.sync_api import expect

from support.console import answer, fill, go, press, rows, sign_in, steps, tile, wait_for_names
from support.http import Endpoint
from support.programs import WORKER
from support.timing import eventually

PAYMENTS = [
    "More time to pay",
    "Adjust the total",
    "Record a payment",
    "Refund it",
    "Refund an unlisted payment",
    "Edit",
]

# What each role adds, on an unpaid order's page and on its sale's.
POWERS = {
    "read": ([], []),
    "payments": (PAYMENTS, []),
    "support": (["Cancel order"], ["Pause"]),
    "admin": (["Erase this buyer"], ["End sale", "Archive", "Copy for a rehearsal", "Restock"]),
}


def token_of(name):
    return f"the-token-of-{name}-0123456789"


class Office:
    """A worker with a file of keys."""

    def __init__(self, launch, path, **roles):
        self._path = path
        self._write(roles)
        self.url = launch(WORKER, SECKILL_ADMIN_KEYS_FILE=path).api.url

    def _write(self, roles):
        fresh = self._path.with_suffix(".new")
        fresh.write_text("".join(f"{name} {role} {token_of(name)}\n" for name, role in roles.items() if role))
        fresh.replace(self._path)

    def change(self, **roles):
        """A role of None withdraws the key."""
        self._write(roles)
        keys = {name: Endpoint(self.url, token_of(name)) for name in roles}
        eventually(
            lambda: {name: key.get("/admin/v1/key").json.get("role") for name, key in keys.items()} == roles
        )


def controls(page):
    return sorted(page.locator("main :is(button, .button):visible").all_inner_texts())


def test_each_role_is_offered_only_what_it_may_do(page, launch, tmp_path, sale):
    office = Office(launch, tmp_path / "keys", **{f"{role}-key": role for role in POWERS})
    order = sale.order("ann")
    sale.pay(order, amount=1).expect(200)
    on_order, on_sale = [], []
    page.goto(f"{office.url}/console/#/orders/{order['id']}")

    for role, (for_order, for_sale) in POWERS.items():
        on_order += for_order
        on_sale += for_sale
        sign_in(page, token_of(f"{role}-key"))
        expect(page.get_by_role("banner")).to_contain_text(f"{role}-key")
        expect(steps(page)).to_have_count(2)
        assert controls(page) == sorted(on_order)
        go(page, f"sales/{sale.id}")
        expect(tile(page, "Held")).to_have_text("1")
        assert controls(page) == sorted(on_sale)
        go(page, "sales")
        expect(rows(page, "Sales").first).to_be_visible()
        assert ("New sale" in controls(page)) == (role == "admin")
        go(page, "new")
        expect(page.get_by_text("Only an admin can create a sale")).to_have_count(int(role != "admin"))
        go(page, f"orders/{order['id']}")
        if role != "admin":
            with page.expect_event("load"):
                press(page, "Sign out")
    sale.refund(order).expect(200)


def test_a_key_that_is_demoted_or_withdrawn_meanwhile(page, launch, tmp_path, new_sale):
    sale = new_sale(name="Spring")
    office = Office(launch, tmp_path / "keys", maria="support", li="payments")
    order = sale.order("ann")
    page.goto(f"{office.url}/console/#/orders/{order['id']}")
    sign_in(page, token_of("maria"))
    wait_for_names(page, "Spring")

    press(page, "Cancel order")
    office.change(maria="payments", li="payments")
    press(page, "Cancel the order")
    expect(page.get_by_role("dialog")).to_contain_text("Your key's role is Payments, and this needs Support.")
    answer(page, "Keep it")
    expect(page.get_by_role("banner")).to_contain_text("maria Payments")
    expect(page.get_by_role("button", name="Cancel order")).to_have_count(0)
    wait_for_names(page, "Spring")

    press(page, "Record a payment")
    fill(page, {"Payment ID": "bank-1"})
    office.change(maria=None, li="payments")
    expect(page.get_by_role("dialog", name="Sign in")).to_contain_text(
        "The key of maria is no longer accepted."
    )
    sign_in(page, token_of("li"))
    answer(page, "Record the payment")

    expect(page.get_by_role("list", name="History").locator("li").last).to_contain_text("li · ")
    assert sale.in_ledger(order)["payments"][0]["id"] == "bank-1"
