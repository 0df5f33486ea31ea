"""No program crashed, and Seckill's own audit raised no alarm."""

from ..evidence import Evidence
from ..history import Mishap
from .terms import Breaches

ALARMS = ("Sanitizer", "runtime error:", "Assertion")


def check(evidence: Evidence) -> Breaches:
    for mishap in evidence.all(Mishap):
        yield "a process failed by itself", f"{mishap.what} (seen at {evidence.when(mishap.at)})"
    for name, log in evidence.logs.items():
        for line in log.splitlines():
            if any(alarm in line for alarm in ALARMS):
                yield "a log has a sanitizer's report or a failed assertion", f"{name}: {line}"
    yield from check_audits(evidence)


def check_audits(evidence: Evidence) -> Breaches:
    last = {}
    for call in evidence.calls("audit"):
        last[call.sale] = call
        if not call.is_success or call.answer["ok"]:
            continue
        problems = [problem for problem in call.answer["problems"] if problem["code"] != "closed_for_repair"]
        if problems or not call.answer["problems"]:
            yield "the audit found a problem", f"{evidence.describe(call)} and {problems[:1]}"
    for sale in evidence.sales:
        call = last.get(sale)
        if call is None or call.sent < evidence.calm_since or not call.answer.get("ok"):
            yield "the last audit is not ok", evidence.describe(call) if call else f"{sale} has none"
