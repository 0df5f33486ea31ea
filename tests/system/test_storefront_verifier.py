"""deploy/verify-draw and the same check in a browser, on draws that these tests make up and tamper with."""

import hashlib
import json
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from support.browser import page_in
from support.line import line_of, list_of, places
from support.programs import ROOT, environment
from support.storefront import serving

VERIFIER = [sys.executable, ROOT / "deploy/verify-draw"]
ASCII_TERMINAL = environment({"PYTHONIOENCODING": "ascii"})
SECRET = "0123456789abcdef" * 4
A, B, C, D, E = (digit * 32 for digit in "abcde")
LINES = [f"0 {E} 1 shoe", f"1 {A} 1 hat", f"1 {A} 1 shoe", f"1 {B} 10 shoe", f"1 {B} 2 shoe"]
LINES += [f"1 {C} 1 hat", f"1 {D} 1 shoe", f"1 {D} 1 shoe"]
LIST = "".join(f"{line}\n" for line in LINES).encode()


@pytest.fixture(autouse=True)
def programs_stay_healthy():
    """These tests need no stack."""


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def drawn(text=LIST, **changes):
    """The public sale of a draw among these entries."""
    draw = {"state": "drawn", "commitment": sha256(SECRET.encode()), "secret": SECRET}
    draw |= {"entries": text.count(b"\n"), "entries_hash": sha256(text), "beacon": None, "beacon_value": None}
    return {"id": "winter", "draw": draw | changes}


def run(*arguments):
    return subprocess.run([*VERIFIER, *arguments], capture_output=True, encoding="utf-8", env=ASCII_TERMINAL)


@pytest.fixture
def verify(tmp_path):
    def on_files(sale, text, *ticket):
        (tmp_path / "sale").write_text(json.dumps(sale))
        (tmp_path / "list").write_bytes(text)
        return run(tmp_path / "sale", tmp_path / "list", *ticket)

    return on_files


def reason_of(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
    return result.stderr


# These rankings were computed with sha256sum and `openssl dgst -sha256 -mac HMAC`.
RANKINGS = {
    "no beacon": (drawn(), [0, 6, 7, 5, 1, 2, 3, 4]),
    "a beacon": (drawn(beacon="drand round 7", beacon_value="七 7"), [0, 1, 2, 6, 7, 5, 3, 4]),
}


def ranked(numbers):
    """What the verifier prints if these lines of LINES rank in this order."""
    lines = [LINES[number] for number in numbers]
    skus = [line.split()[3] for line in lines]
    return [f"{skus[: i + 1].count(skus[i])} {line}" for i, line in enumerate(lines)]


UNSORTED = b"".join(reversed(LIST.splitlines(keepends=True)))
WITH_A_TAB, LATIN_1 = (LIST + f"1 {E} 1 ".encode() + sku for sku in (b"a\tb\n", b"caf\xe9\n"))
MALFORMED = LIST + b"2 somebody 1 shoe\n"
TAMPERINGS = {
    "no draw": ({"id": "winter", "draw": None}, LIST, "has no draw"),
    "open": (drawn(state="open", secret=None, entries=None), LIST, "not drawn yet: it is open"),
    "closed": (drawn(state="closed", secret=None), LIST, "not drawn yet: it is closed"),
    "another secret": (drawn(secret="f" * 64), LIST, "does not match the commitment"),
    "a value of no beacon": (drawn(beacon_value="7"), LIST, "names no beacon"),
    "a beacon left out": (drawn(beacon="drand round 7"), LIST, "has no beacon value"),
    "an entry less": (drawn(), LIST.partition(b"\n")[2], "has 7 entries, not 8"),
    "an entry more": (drawn(), LIST + f"1 {E} 1 hat\n".encode(), "has 9 entries, not 8"),
    "another count": (drawn(entries=9), LIST, "has 8 entries, not 9"),
    "another entry": (drawn(), LIST.replace(b" 10 ", b" 11 "), "does not match the draw's entries_hash"),
    "unsorted": (drawn(UNSORTED), UNSORTED, "not sorted at line 3"),
    "malformed": (drawn(MALFORMED), MALFORMED, "line 9 of the list is not"),
    "a control character": (drawn(WITH_A_TAB), WITH_A_TAB, "line 9 of the list is not"),
    "Latin-1": (drawn(LATIN_1), LATIN_1, "not UTF-8"),
    "CRLF": (drawn(), LIST.replace(b"\n", b"\r\n"), "line ends"),
    "no last line end": (drawn(), LIST[:-1], "line ends"),
    "a blank last line": (drawn(), LIST + b"\n", "line ends"),
    "a byte order mark": (drawn(), b"\xef\xbb\xbf" + LIST, "encoding"),
}


@pytest.mark.parametrize("name", RANKINGS)
def test_each_item_has_places_by_tier_then_by_hmac_then_by_line(verify, name):
    sale, numbers = RANKINGS[name]
    result = verify(sale, LIST)
    assert (result.returncode, result.stdout.splitlines(), result.stderr) == (0, ranked(numbers), "")


def test_a_ticket_gets_only_its_own_lines(verify):
    sale, numbers = RANKINGS["no beacon"]
    assert verify(sale, LIST, A).stdout.splitlines() == [line for line in ranked(numbers) if A in line]
    for ticket in ("f" * 32, A[:8], ""):
        assert "is not in the list" in reason_of(verify(sale, LIST, ticket))


def test_a_draw_that_nobody_entered_is_sound(verify):
    result = verify(drawn(b""), b"")
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("name", TAMPERINGS)
def test_a_failed_check_is_named(verify, name):
    sale, text, reason = TAMPERINGS[name]
    assert reason in reason_of(verify(sale, text))


def test_bad_arguments_are_explained(verify, tmp_path):
    for sale in ([], {"code": "sale_not_found"}, drawn(secret=None)):
        assert "is not the JSON of a public sale" in reason_of(verify(sale, LIST))
    assert "is not the JSON of a public sale" in reason_of(run(tmp_path / "list", tmp_path / "sale"))
    assert "cannot read" in reason_of(run(tmp_path / "none", tmp_path / "list"))
    usage = run(tmp_path / "sale")
    assert (usage.returncode, usage.stderr) == (2, run("--help").stdout)


def serving_files(directory):
    return serving(partial(SimpleHTTPRequestHandler, directory=directory))


def test_urls_are_read_as_files_are(verify, tmp_path):
    expected = verify(drawn(), LIST).stdout
    with serving_files(tmp_path) as url:
        assert run(f"{url}/sale", f"{url}/list").stdout == expected
        assert "404" in reason_of(run(f"{url}/sale", f"{url}/none"))


# In the browser.

VERIFY = """async ([sale, text, orders, stopsAt]) => {
    const {verifyDraw} = await import("/public/seckill.js");
    const stopper = new AbortController();
    window.progress = [];
    const onProgress = (done) => (progress.push(done), done > stopsAt && stopper.abort());
    const list = Uint8Array.from(text, (byte) => byte.charCodeAt(0));
    return verifyDraw(sale, list, orders, {onProgress, signal: stopper.signal}).then(
        (entries) => entries.map((e) => `${e.place} ${e.tier} ${e.ticket} ${e.quantity} ${e.sku}`),
        (error) => `${error.name} ${error.code}: ${error.message}`,
    );
}"""


@pytest.fixture(scope="module")
def page(browser):
    with serving_files(ROOT / "deploy/storefront") as url, page_in(browser) as page:
        page.goto(url)
        yield page


def in_browser(page, sale, text, orders=(), stops_at=1):
    return page.evaluate(VERIFY, [sale, text.decode("latin-1"), list(orders), stops_at])


def order_of(line, place=None):
    tier, ticket, quantity, sku = line.removesuffix("\n").split(" ", 3)
    return {"tier": int(tier), "ticket": ticket, "quantity": int(quantity), "sku": sku, "place": place}


@pytest.mark.parametrize("name", RANKINGS)
def test_a_browser_finds_the_same_places(page, name):
    sale, numbers = RANKINGS[name]
    for line in LINES:
        order = order_of(line)
        own = [placed for placed in ranked(numbers) if order["ticket"] in placed]
        assert sorted(in_browser(page, sale, LIST, [order])) == sorted(own)
    assert in_browser(page, sale, LIST) == in_browser(page, drawn(b""), b"") == []


def test_both_take_the_rest_of_a_line_as_its_sku_and_sort_by_bytes(page, verify):
    # Some share a first or a last word. In UTF-16, the last two would be the other way round.
    skus = [
        "AJ1 High/42",
        "AJ1 Low 42",
        "AJ2 Low 42",
        'T&C "1"',
        "a\u2028b",
        "a\u2028c",
        "红色",
        "\uff21",
        "👟",
    ]
    orders = [order_of(f"1 {ticket} 1 {sku}") | {"id": ticket + sku} for ticket in (A, B) for sku in skus]
    text = list_of(orders)
    sale = drawn(text)
    by_id = places("winter", sale["draw"], orders)
    expected = sorted(f"{by_id[order['id']]} {line_of(order).decode()[:-1]}" for order in orders)
    assert sorted(by_id.values()) == [1] * len(skus) + [2] * len(skus)

    assert sorted(verify(sale, text).stdout.split("\n")[:-1]) == expected
    assert sorted(in_browser(page, sale, text, orders)) == expected

    *rest, fullwidth, emoji = text.splitlines(keepends=True)
    by_utf16 = b"".join([*rest, emoji, fullwidth])
    assert "not sorted at line 18" in reason_of(verify(drawn(by_utf16), by_utf16))
    assert "not sorted at line 18" in in_browser(page, drawn(by_utf16), by_utf16)


def test_a_browser_fails_the_same_draws(page):
    for sale, text, reason in TAMPERINGS.values():
        verdict = in_browser(page, sale, text)
        assert verdict.startswith("DrawError")
        assert reason in verdict or reason in ("line ends", "encoding"), "a browser does not save the list"


def test_a_browser_fails_a_draw_that_wrongs_its_buyer(page):
    def verdict(order):
        return in_browser(page, drawn(), LIST, [order])

    assert verdict(order_of(LINES[0], place=1)) == [f"1 {LINES[0]}"]
    assert verdict(order_of(LINES[0], place=2)).endswith("the draw gives place 1, but the order has 2")
    for missing in (f"1 {'f' * 32} 1 shoe", f"1 {E} 1 shoe", f"0 {E} 2 shoe", f"0 {E} 1 hat"):
        assert verdict(order_of(missing)).endswith("is not in the list")


def test_a_long_list_leaves_the_page_usable_and_can_be_stopped(page, verify):
    lines = sorted(f"1 {sha256(str(number).encode())[:32]} 1 shoe\n" for number in range(30_000))
    text, order = "".join(lines).encode(), order_of(lines[12_345])
    sale = drawn(text)
    page.evaluate(
        "window.turns = new Set(), window.timer = setInterval(() => turns.add(window.progress?.at(-1)))"
    )

    assert in_browser(page, sale, text, [order]) == verify(sale, text, order["ticket"]).stdout.splitlines()
    progress, turns = page.evaluate("clearInterval(timer), [progress, turns.size]")
    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx(1)
    assert turns > 10, "the page's timers did not run meanwhile"
    assert in_browser(page, sale, text, [order], stops_at=0.2).startswith("AbortError")
