"""Each switch is a change of the configuration that ends with its block."""

from helpers import refusal

from starfree.core.configuration import current
from starfree.fuzz.switches import SWITCHES, settings_of, switched


def test_a_switch_changes_the_configuration_and_puts_it_back():
    usual = current().settings()
    for name in SWITCHES:
        with switched([name]):
            assert current().settings() != usual, name
        assert current().settings() == usual


def test_every_flag_and_number_has_a_switch():
    varied = {path for name in SWITCHES for path in settings_of(name)}
    for path, default in current().settings().items():
        if (not isinstance(default, tuple) and default not in (0, 1)) or type(default) is bool:
            assert path in varied


def test_a_saved_switch_outlives_its_setting():
    assert settings_of("no-sweeping") == settings_of("induction.max_effort=0") != {}
    assert settings_of("induction.long_gone=1") == {}
    assert "no-sweeping" in str(refusal(settings_of, "no-sweping"))
