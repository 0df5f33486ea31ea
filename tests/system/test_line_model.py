"""The design of the gate between line and public, checked in every order in which its steps can happen."""

import pytest

from support.line_model import Model, Want, search

# A hall of two, of which children may have one. Adults come in pairs.
HALL = {"stocks": (2, 1), "wants": (Want(2, (0,)), Want(1, (0, 1)))}


@pytest.fixture(autouse=True)
def programs_stay_healthy():
    """Replaces the fixture that would start a stack."""


@pytest.mark.parametrize(
    "model",
    [Model(workers=2), Model(late_payments=True), Model(stragglers=True), Model(**HALL)],
    ids=["two workers", "late payments", "stragglers", "a quota"],
)
def test_no_order_of_steps_breaks_a_promise(model):
    result = search(model)

    assert result.broken is None, "\n".join(result.story)
    assert result.states > 40_000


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


def test_items_that_share_a_quota_must_share_the_gate():
    assert search(Model(**HALL, shared_gate=False)).broken == "overtaken"


@pytest.mark.parametrize("safeguard", ["late_asks_redis", "late_asks_ledger"])
def test_a_late_payment_must_ask_both_redis_and_the_ledger(safeguard):
    assert search(Model(late_payments=True, **{safeguard: False})).broken == "overtaken"
