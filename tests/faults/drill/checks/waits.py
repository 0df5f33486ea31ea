"""Promise 6: a gateway that is running answers, and soon, whatever else is not."""

from ..evidence import Evidence
from ..history import Call, Fault, Stall
from .terms import Breaches

# A purchase may wait out a read of the sale (2 s), the batch before its own (2 s) and its deadline (3 s).
# The rest is slack for a busy machine.
LONGEST_WAIT_SECONDS = 10
NOTICE_SECONDS = 1  # For a thawed gateway to run its timers, and for the drill to see what they closed.


def overlap(call: Call, began: float, ended: float) -> float:
    return min(call.received, ended) - max(call.sent, began)


def check(evidence: Evidence) -> Breaches:
    for call in evidence.calls("buy", "poll", "cancel", "view"):
        waited = call.received - call.sent - call.asked.get("wait", 0)
        is_answered = call.status not in (0, 408)
        if is_answered and waited <= LONGEST_WAIT_SECONDS:
            continue
        own_faults = (fault for fault in evidence.all(Fault) if fault.target == call.server)
        if any(overlap(call, fault.began, fault.ended + NOTICE_SECONDS) >= 0 for fault in own_faults):
            continue
        stalled = sum(max(overlap(call, stall.began, stall.ended), 0) for stall in evidence.all(Stall))
        if waited - stalled > LONGEST_WAIT_SECONDS:
            yield "a running gateway kept a buyer waiting", f"{evidence.describe(call)} after {waited:.1f} s"
        elif not is_answered and not stalled:
            yield "a running gateway gave no answer", evidence.describe(call)
