"""Each switch is a change of the configuration that ends with its block."""

import pytest

from starfree.core.configuration import current
from starfree.fuzz.switches import SWITCHES, switched


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_changes_the_configuration_and_puts_it_back(name):
    usual = current()
    with switched([name]):
        assert current() != usual
    assert current() == usual
