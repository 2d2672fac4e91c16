"""PySAT's solvers leave the caller's process as they found it."""

import signal

import pytest

import starfree
from starfree.core.options import SOLVERS


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="this system has no alarms")
@pytest.mark.parametrize("solver", SOLVERS)
def test_no_solver_takes_over_the_alarm(solver):
    rung = []
    handler = signal.signal(signal.SIGALRM, lambda *_: rung.append(True))
    signal.alarm(1000)
    try:
        assert not starfree.empty("ltl:p & X q", engine="bounded", solver=solver)
        signal.raise_signal(signal.SIGALRM)
    finally:
        left = signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
    assert rung
    assert 0 < left <= 1000
