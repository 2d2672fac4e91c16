"""numpy's threads, which would spin beside our second process."""

import pytest
from helpers import EXAMPLES
from threadpoolctl import ThreadpoolController

import starfree
from starfree.engines.portfolio import members
from starfree.runtime.blas import one_thread


@pytest.fixture
def count(monkeypatch):
    """It reads the number of threads, which starts as 2."""
    libraries = ThreadpoolController().select(internal_api="openblas")
    if not libraries.info():
        pytest.skip("numpy does not use OpenBLAS")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with libraries.limit(limits=2):
        yield lambda: min(library["num_threads"] for library in libraries.info())


@pytest.mark.parametrize("chosen", [False, True])
def test_a_model_is_checked_on_one_thread_unless_the_user_has_chosen(chosen, count, monkeypatch):
    seen, evaluation = [], members.evaluation
    monkeypatch.setattr(members, "evaluation", lambda *a: seen.append(count()) or evaluation(*a))
    if chosen:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    sides = EXAMPLES / "dyck2.safetensors", EXAMPLES / "dyck2.re"
    assert starfree.equivalent(*sides, engine="evaluation", max_length=3)
    assert (seen, count()) == ([2 if chosen else 1], 2)


def test_the_count_comes_back_after_the_last_of_two_calls_that_overlap(count):
    first, second = one_thread(), one_thread()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert count() == 1
    assert count() == 2
