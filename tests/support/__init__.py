"""What the system and fault tests share. They see the programs from outside, as a buyer or operator does."""

import pytest

pytest.register_assert_rewrite(
    "upgrade.cases",
    "support.http",
    "support.line",
    "support.programs",
    "support.sale",
    "support.stack",
    "support.tools",
)
