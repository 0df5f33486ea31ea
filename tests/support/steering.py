"""Hooks that Schemathesis loads in its own process. They supply the ids and values that it cannot guess."""

import itertools
import json
import os
import re

import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

TARGETS = json.loads(os.environ["TARGETS"])  # Real path parameters, by operation; "others" for the rest.
PUTS_PER_SALE = int(os.environ["PUTS_PER_SALE"])
WELL_FORMED = {"sale": "[A-Za-z0-9][A-Za-z0-9._-]{0,63}", "order": "[0-9a-z]{1,32}"}

# Refusals for rules that a schema cannot express, and that the OpenAPI files give only in words.
RULES_IN_WORDS = (
    "is not in this sale",
    "times the price",
    "`restock` is required for the accepted payment",
    "must be the `next` of an earlier page",
    "cannot go with `If-Match`",
    "must be later than `starts_at`",
    "must be null unless `entry` is `draw`",
    "is required when `entry` is `draw`",
    "must be before `ends_at`",
    "must be in the future",
    "must be at least 1 in a draw",
    "no shard sees the whole line",
    "must be in the years 1970 to 9999",
    "sku` repeats",
    "is not in SECKILL_REDIS_POOLS",
    "is only for the scope `sale`",
    "must not be above the rate",
    "is left out, which would",
    "with no decimal point",
    "with no sign, fraction or exponent",
    "a number is too long",
    "].price` is required",
    "].stock` is required",
    "`draw.closes_at` is required",
    "`eligible.claim` is required",
    "`eligible.any_of` is required",
    "`lines` cannot go with",
    "more items than the sale's `max_lines`",
    "cannot be true for an order of several lines",
    "cannot enter a draw",
    "units in all",
    "which is not in `items`",
    "]` repeats",
    "id` repeats",
    "].skus` is required",
    "may be null only if",
    "no shard sees all that a quota",
    "each shard has only a part",
    "would make the `total`",
    "`pay_by` must be in the next",
    "is required with `amount` or `lines`",
    "`amount` is required with `lines`",
    "`restock` cannot be",
    "which is not in this order",
    "a string contains \\u0000",
)

puts = itertools.count()
answered_ids = set()


def steer_path(case):
    """Puts real ids in the path, but keeps a malformed id and one that a link took from an answer."""
    operation = case.operation.definition.raw["operationId"]
    target = TARGETS.get(operation, TARGETS["others"])
    if operation == "putSale":
        target = {"sale": f"generated-{next(puts) // PUTS_PER_SALE}"}
    kept = answered_ids if case.meta and case.meta.phase.name == "stateful" else ()
    for name, value in list(case.path_parameters.items()):
        if re.fullmatch(WELL_FORMED[name], str(value)) and value not in kept:
            case.path_parameters[name] = target[name]


@schemathesis.hook
def before_call(context, case, kwargs):
    steer_path(case)
    if isinstance(case.body, dict) and re.fullmatch("[A-Za-z]{3}", str(case.body.get("currency"))):
        case.body["currency"] = "CNY"  # A random code is seldom in ISO 4217.
    if all(re.search("[1-9]", str(case.query.get(name))) for name in ("wait", "after_version")):
        del case.query["wait"]  # The order will not change, so a long poll would last its whole wait.
    if "If-None-Match" in case.headers and case.meta and case.meta.phase.data.parameter_location != "header":
        case.headers.pop("If-Match", None)  # A failed precondition would hide the answer to the body.


@schemathesis.hook
def after_call(context, case, response):
    answered_ids.update(re.findall(r'"id":"([^"]+)"', response.text))


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if not isinstance(failure, RejectedPositiveData):
        return True
    detail = response.json()["detail"]
    is_ascii = json.dumps([case.query, case.body], ensure_ascii=False, default=str).isascii()
    if " bytes" in detail and not is_ascii:
        return False  # `maxLength` can only count characters.
    return not any(rule in detail for rule in RULES_IN_WORDS)
