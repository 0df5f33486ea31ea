"""No program crashed. Seckill's own audit raised an alarm only for lost data, and always for a ledger's."""

from ..evidence import Evidence
from ..history import Call, LedgerLoss, Mishap
from ..plan import LEDGER_LOSSES
from .terms import RECOVERY_SECONDS, Breaches, overlaps

ALARMS = ("Sanitizer", "runtime error:", "Assertion")
LEDGER_IS_BEHIND = ("held", "missing_in_ledger", "stale_in_ledger")


def check(evidence: Evidence) -> Breaches:
    for mishap in evidence.all(Mishap):
        yield "a process or a cure failed", f"{mishap.what} (seen at {evidence.when(mishap.at)})"
    for name, log in evidence.logs.items():
        for line in log.splitlines():
            if any(alarm in line for alarm in ALARMS):
                yield "a log has a sanitizer's report or a failed assertion", f"{name}: {line}"
    yield from check_audits(evidence)
    for loss in evidence.all(LedgerLoss):
        yield from check_alarm(evidence, loss)


def check_alarm(evidence: Evidence, loss: LedgerLoss) -> Breaches:
    behind = {
        order.content.sale
        for call, order in evidence.shown
        if order.version > 0 and order.updated_at > loss.backup_ended and call.received < loss.announced_until
    }
    for call in evidence.calls("audit"):
        if call.sale in behind and loss.lost_by < call.sent < loss.cure_began and call.answer.get("ok"):
            yield "the audit passed a sale of which the ledger had lost changes", evidence.describe(call)


def expected_problems(evidence: Evidence, audit: Call) -> list[str]:
    expected = ["closed_for_repair"]
    if overlaps(evidence, audit, LEDGER_LOSSES):
        expected += LEDGER_IS_BEHIND
    if overlaps(evidence, audit, ("empty",), RECOVERY_SECONDS):
        expected.append("stranded")
    return expected


def check_audits(evidence: Evidence) -> Breaches:
    last = {}
    for call in evidence.calls("audit"):
        last[call.sale] = call
        if not call.is_success or call.answer["ok"]:
            continue
        expected = expected_problems(evidence, call)
        problems = [problem for problem in call.answer["problems"] if problem["code"] not in expected]
        if problems or not call.answer["problems"]:
            yield "the audit found a problem", f"{evidence.describe(call)} and {problems[:1]}"
    for sale in evidence.sales:
        call = last.get(sale)
        if call is None or call.sent < evidence.calm_since or not call.answer.get("ok"):
            yield "the last audit is not ok", evidence.describe(call) if call else f"{sale} has none"
