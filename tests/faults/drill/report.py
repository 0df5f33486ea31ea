"""Prints what happened, and what should not have."""

from collections import Counter

from .checks import Violation
from .checks.outages import payments_delayed
from .checks.overtaken import is_entry, lines
from .evidence import Evidence, group
from .history import Call, Fault, Look, Recovery
from .phases import faults_by_phase
from .settle import is_at_rest

EXAMPLES = 3


def print_table(title: str, counts: Counter[str]) -> None:
    print(f"\n{title:<40}{counts.total():>10,}")
    for name, count in counts.most_common():
        print(f"  {name:<38}{count:>10,}")


def count_faults(faults: list[Fault]) -> Counter[str]:
    return Counter(f"{fault.kind} {fault.target.partition('-')[0]}" for fault in faults)


def print_lines(evidence: Evidence) -> None:
    draws = [sale["draw"] for sale in evidence.sales.values() if sale.get("draw")]
    print_table("Draws", Counter("with a beacon" if draw["beacon"] else "without one" for draw in draws))
    entries = [order for order in evidence.orders.values() if is_entry(evidence, order)]
    print_table("Entries", Counter("with a ticket" if order.ticket else "without one" for order in entries))
    served = (order for order in entries if order.pay_by)
    print_table(
        "Served from a line", Counter("with a ticket" if order.ticket else "without one" for order in served)
    )
    turns = (turn.way for line in lines(evidence) for turn in line.turns if line.waiting_through(turn))
    print_table("Holds made while others waited", Counter(turns))
    for phase, faults in faults_by_phase(evidence).items():
        print_table(f"Faults during the {phase}", count_faults(faults))


def print_counts(evidence: Evidence) -> None:
    purchases = evidence.calls("buy")
    print_table("Faults", count_faults(evidence.all(Fault)))
    print_table("Purchases with a verdict", Counter(call.outcome for call in purchases if call.is_verdict))
    print_table("Purchases without", Counter(call.outcome for call in purchases if not call.is_verdict))
    others = (call.action for call in evidence.all(Call) if call.action != "buy" and call.is_success)
    print_table("Other calls that succeeded", Counter(others))
    print_table("Orders", Counter(order.status for order in evidence.orders.values()))
    print_lines(evidence)

    slowest = max((recovery.ended - recovery.began for recovery in evidence.all(Recovery)), default=0)
    rest = next((look.at - evidence.calm_since for look in evidence.all(Look) if is_at_rest(look)), None)
    print(f"\n{'Sales':<40}{len(evidence.sales):>10,}")
    print(f"{'Events':<40}{len(evidence.order_events) + len(evidence.sale_events):>10,}")
    print(f"{'Payments in time that met an outage':<40}{len(payments_delayed(evidence)):>10,}")
    print(f"{'Slowest reopening after faults':<40}{slowest:>8.1f} s")
    print(f"{'At rest after the last fault':<40}{'never' if rest is None else f'{rest:.1f} s':>10}")


def print_violations(violations: list[Violation]) -> None:
    for (promise, rule), cases in group(violations, lambda case: (case.promise, case.rule)).items():
        print(f"\nBROKEN {promise}: {rule} ({len(cases):,})")
        for case in cases[:EXAMPLES]:
            print(f"  {case.detail}")
    print(f"\nViolations: {len(violations):,}" if violations else "\nEvery promise was kept.")
