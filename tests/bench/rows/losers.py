"""What each request of a buyer with no order costs, in sales that have winners."""

import json
from collections.abc import Iterator
from statistics import median

from ..bench import Bench
from ..checks import check_answered, require
from ..client import call
from ..meter import Meter
from ..results import Comparison, Measure, Round, Table
from ..sale import Sale

WINNERS, PUBLIC_ITEMS = 500, 20


def ask(bench: Bench, method: str, url: str, body: object, answer: int | str) -> Round:
    """`answer` is the status of a success, or else the refusal's code."""
    meter = Meter(bench.stack.pids("server", "redis"), bench.stack.redis)
    totals = bench.load.ask(method, url, *([json.dumps(body)] if body else []))
    result = meter.read(totals.replies, totals.duration_us / 1e6, totals)
    check_answered(totals)
    sample = call(method, url.replace("@", "0"), bench.load.first_token(), body)
    require(answer in (sample.status, sample.json().get("code")), f"{url} was answered with {sample}")
    require(totals.refusals == totals.replies * isinstance(answer, str), f"{url} had other answers too")
    return result


def losers(bench: Bench) -> Iterator[Table]:
    stack = bench.stack
    sold_out, one_left = Sale(stack, "sold-out", WINNERS), Sale(stack, "one-left", WINNERS, per_buyer_limit=2)
    for sale in sold_out, one_left:
        sale.sell_out()
    one_left.change(items=[{"sku": one_left.skus[0], "price": 129900, "stock": WINNERS + 1}])
    order_url = f"{sold_out.purchase_url}/{next(sold_out.orders())['id']}"
    unknown_url = f"{stack.gateway_urls[0]}/v1/sales/unknown"
    requests: dict[str, tuple[str, str, object, int | str]] = {
        "Reading the sale": ("GET", sold_out.public_url, None, 200),
        "Listing their orders": ("GET", sold_out.purchase_url, None, 200),
        "Reading another's order": ("GET", order_url, None, "order_not_found"),
        "Cancelling it": ("POST", f"{order_url}/cancel", None, "order_not_found"),
        "Asking for a purchase token": ("POST", f"{sold_out.public_url}/tokens", None, 201),
        "Buying what is sold out": ("POST", sold_out.purchase_url, {"quantity": 1}, "sold_out"),
        "Buying more than is left": ("POST", one_left.purchase_url, {"quantity": 2}, "insufficient_stock"),
        "Buying past the limit": ("POST", one_left.purchase_url, {"quantity": 3}, "limit_reached"),
        "Buying at another price": ("POST", one_left.purchase_url, {"expected_amount": 1}, "price_changed"),
        "An unknown sale": ("GET", unknown_url, None, "sale_not_found"),
        "Another unknown sale each time": ("GET", f"{unknown_url}-@", None, "sale_not_found"),
    }
    stack.stop_worker()  # Its polling would count among Redis's commands.
    lines = []
    for name, request in requests.items():
        rounds = [ask(bench, *request) for _ in range(bench.rounds)]
        costs = (f"{median(each.cpu_us[process] for each in rounds):.2f}" for process in ("server", "redis"))
        commands = median(each.redis_commands for each in rounds)
        lines.append([name, f"{median(each.rate for each in rounds):,.0f}", *costs, f"{commands:.4f}"])
    stack.start_worker()
    yield Table("A buyer with no order", ["", "A second", "Server", "Redis", "Redis commands"], lines)


def public_sale(bench: Bench) -> Iterator[Comparison]:
    sale = Sale(bench.stack, "public", 1000, item_count=PUBLIC_ITEMS)

    def read_fixed_reply() -> Round:
        meter = Meter({"server": bench.nginx.pid}, bench.stack.redis)
        totals = bench.load.ask("GET", bench.nginx.fixed_reply_url)
        check_answered(totals)
        return meter.read(totals.replies, totals.duration_us / 1e6, totals)

    title = f"Public sale of {PUBLIC_ITEMS} items"
    comparison = Comparison(title, "nginx, fixed reply", [Measure(("server",), is_charted=True)])
    comparison.take_turns(
        lambda: ask(bench, "GET", sale.public_url, None, 200), read_fixed_reply, 1, 3 * bench.rounds
    )
    yield comparison
