"""Checks as assertions, for pytest and unittest."""

from __future__ import annotations

from typing import Any

from starfree.api.checks import equivalent
from starfree.inputs.files import Input
from starfree.results import Result

__all__ = ["assert_compiled", "assert_equivalent", "assert_solves"]


def assert_equivalent(left: Input, right: Input, **options: object) -> None:
    """Fail unless both are proved to accept the same words. Takes what `equivalent` takes.

    The `AssertionError` shows the counterexample and its traces, or why the verdict is unknown.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    _require_proof(equivalent(left, right, **options))


def assert_solves(model: Input, task: Input, **options: object) -> None:
    """Fail unless greedy decoding is proved to answer every prompt of a `starfree.task`.

    It takes the options of `equivalent`, usually `max_length`. The `AssertionError` shows the
    prompt, its answer, and what the model produced. A language may stand in place of the task.
    """
    __tracebackhide__ = True
    _require_proof(equivalent(model, task, **options | {"greedy": True}))


def assert_compiled(sop: Any, compiled: Any, **options: Any) -> None:
    """Fail unless a tracr model is proved to compute a RASP program. See `tracr.verify`."""
    from starfree.tracr import verify

    __tracebackhide__ = True
    _require_proof(verify(sop, compiled, **options))


def _require_proof(result: Result) -> None:
    __tracebackhide__ = True
    if result.verdict != "proved":
        raise AssertionError(str(result))
    if result.max_length == 0 and not result.empty_word:
        raise AssertionError(f"no word was compared:\n{result}")
