"""What the system tests share. They see the programs only from outside, as a buyer, shop or operator does."""

import pytest

pytest.register_assert_rewrite(
    "support.http", "support.programs", "support.sale", "support.stack", "support.tools"
)
