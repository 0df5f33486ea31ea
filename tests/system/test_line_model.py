"""The design of the gate between line and public, checked in every order in which its steps can happen."""

import pytest

from support.line_model import Model, search


@pytest.fixture(autouse=True)
def programs_stay_healthy():
    """Replaces the fixture that would start a stack."""


@pytest.mark.parametrize(
    "model",
    [Model(workers=2), Model(late_payments=True), Model(stragglers=True)],
    ids=["two workers", "late payments", "stragglers"],
)
def test_no_order_of_steps_breaks_a_promise(model):
    result = search(model)

    assert result.broken is None, "\n".join(result.story)
    assert result.states > 100_000


@pytest.mark.parametrize(
    ("safeguard", "broken"),
    [
        ("gate", "overtaken"),
        ("bound", "rejected"),
        ("allowance", "rejected"),
        ("unheard_holds", "rejected"),
        ("stop", "overtaken"),
        ("skip", "stranded"),
    ],
)
def test_the_line_needs_each_safeguard(safeguard, broken):
    assert search(Model(**{safeguard: False})).broken == broken


@pytest.mark.parametrize("safeguard", ["late_asks_redis", "late_asks_ledger"])
def test_a_late_payment_must_ask_both_redis_and_the_ledger(safeguard):
    assert search(Model(late_payments=True, **{safeguard: False})).broken == "overtaken"
