"""The checker's tests need no stack."""

import pytest


@pytest.fixture(autouse=True)
def programs_stay_healthy() -> None:
    """Takes the place of the fixture that would start one."""
