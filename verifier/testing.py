"""Checks as assertions, for pytest and unittest."""

from __future__ import annotations

from starfree.api.checks import equivalent
from starfree.inputs.files import Input

__all__ = ["assert_equivalent"]


def assert_equivalent(left: Input, right: Input, **options: object) -> None:
    """Fail unless both are proved to accept the same words. Takes what `equivalent` takes.

    The `AssertionError` shows the counterexample and its traces, or why the verdict is unknown.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    result = equivalent(left, right, **options)
    if result.verdict != "proved":
        raise AssertionError(str(result))
