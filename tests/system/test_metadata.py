"""The shop's own notes on a sale, an item and an order, which buyers never see."""

import json

from support.sale import assert_each_is_blamed, definition, item
from support.timing import eventually
from support.tools import events

NOTES = {"erp": "secret-7", "备注": 'a "quoted",\r\nsecond line \\ 🎉', "Empty": "", "=A1": "007"}
LARGEST = {f"{number:02}" + "k" * 126: "v" * 35 for number in range(50)}
LARGEST["00" + "k" * 126] += "v" * 42  # 8192 bytes in all.
BAD = [
    ([], "metadata"),
    ("erp=7", "metadata"),
    *(({"erp": value}, "metadata.erp` must be a string") for value in (7, True, None, {}, ["a"])),
    *(({key: "v"}, "keys of 1 to 128 bytes") for key in ("", "k" * 129, "a\nb")),
    ({str(number): "" for number in range(51)}, "at most 50 keys"),
    ({"k": "界" * 2730 + "ab"}, "has 8193 bytes"),
]


def test_metadata_comes_back_sorted_and_is_never_shown_to_buyers(new_sale):
    sale = new_sale(metadata=NOTES, items=[item("shoe", metadata=NOTES), item("hat")])
    order = sale.order("ann", sku="shoe", key="k")

    patched = sale.patch_order(order, {"metadata": NOTES}).expect(200)

    stored = sale.get().expect(200)
    for owner in (stored, stored["items"][0], patched, sale.in_ledger(order), *sale.ledger()):
        assert list(owner["metadata"].items()) == sorted(NOTES.items())
    assert stored["items"][1]["metadata"] == {}
    assert json.loads(sale.csv_rows()[0]["metadata"]) == NOTES
    seen = [sale.public(), sale.poll(order, wait=30, after_version=1).expect(200), sale.orders_of("ann")]
    seen += [sale.buy("ann", sku="shoe", key="k").expect(200), sale.buyer_cancels(order).expect(202)]
    assert "metadata" not in json.dumps(seen)
    assert "secret-7" not in json.dumps(seen)


def test_a_patch_of_a_sale_replaces_metadata_whole(new_sale):
    sale = new_sale(metadata=NOTES, items=[item(metadata=NOTES)])

    def after(patch):
        stored = sale.patch(patch).expect(200)
        return stored["metadata"], stored["items"][0]["metadata"], stored["version"]

    assert after({"metadata": dict(reversed(NOTES.items()))}) == (NOTES, NOTES, 1)
    assert after({"items": [{"sku": "shoe", "stock": 11}]}) == (NOTES, NOTES, 2)
    assert after({"metadata": {"a": "1"}}) == ({"a": "1"}, NOTES, 3)
    assert after({"items": [{"sku": "shoe", "metadata": {"b": "2"}}]}) == ({"a": "1"}, {"b": "2"}, 4)
    assert after({"metadata": None, "items": [{"sku": "shoe", "metadata": {}}]}) == ({}, {}, 5)


def test_an_orders_metadata_is_replaced_in_any_status_and_outlives_its_changes(new_sale):
    sale = new_sale(stock=0)
    order = sale.join("ann")
    steps = {
        "waiting": lambda: None,
        "pending_payment": lambda: sale.patch({"items": [{"sku": "shoe", "stock": 1}]}).expect(200),
        "expired": lambda: sale.expire(order),
        "paid": lambda: sale.pay(order).expect(200),
        "refunded": lambda: sale.refund(order, restock=True).expect(200),
    }
    notes = {}

    for status, step in steps.items():
        step()
        sale.wait_for(order, status)
        assert sale.in_ledger(order)["metadata"] == notes
        notes = {status: "seen"}
        assert sale.patch_order(order, {"metadata": notes}).expect(200)["metadata"] == notes

    assert sale.patch_order(order, {"metadata": None}).expect(200)["metadata"] == {}


def test_the_largest_metadata_is_kept(new_sale):
    sale = new_sale(metadata=LARGEST, items=[item(metadata=LARGEST)])
    order = sale.order("ann")

    sale.patch_order(order, {"metadata": LARGEST}).expect(200)

    stored = sale.get().expect(200)
    assert sum(map(len, [*LARGEST, *LARGEST.values()])) == 8192
    assert (
        stored["metadata"] == stored["items"][0]["metadata"] == sale.in_ledger(order)["metadata"] == LARGEST
    )


def test_bad_metadata_is_named_and_changes_nothing(sale):
    order, before = sale.in_ledger(sale.order("ann")), sale.get().expect(200)

    assert_each_is_blamed(lambda notes: sale.put(definition(metadata=notes)), BAD)
    assert_each_is_blamed(lambda notes: sale.patch({"items": [{"sku": "shoe", "metadata": notes}]}), BAD)
    assert_each_is_blamed(lambda notes: sale.patch_order(order, {"metadata": notes}), BAD)
    assert sale.put(definition(items=[item(metadata={"a": 1})])).blames("items[0].metadata.a")
    assert sale.buy("bob", metadata={"a": "1"}).blames("metadata")

    assert (sale.in_ledger(order), sale.get().json) == (order, before)


def test_patches_cannot_make_a_sale_too_large_to_announce(new_sale):
    items = [item(f"sku-{number}", metadata={"k": "v" * 8000}) for number in range(930)]
    sale = new_sale(items=items[:465])

    assert sale.patch({"items": items[465:]}).blames("shorten its `metadata`")
    assert sale.put(definition()).expect(200)["version"] == 2


def test_events_carry_metadata(stack, new_sale):
    sale = new_sale(metadata=NOTES, items=[item("shoe", metadata=NOTES), item("hat")])
    order = sale.order("ann", sku="shoe")
    sale.patch_order(order, {"metadata": NOTES}).expect(200)

    (of_order,) = eventually(lambda: events(stack, order["id"])[1:])
    (of_sale,) = eventually(lambda: events(stack, sale.id))

    shoe, hat = of_sale["data"]["items"]
    assert of_order["data"]["metadata"] == of_sale["data"]["metadata"] == shoe["metadata"] == NOTES
    assert "metadata" not in hat
