"""Checks as assertions, for pytest and unittest."""

from __future__ import annotations

from typing import Any

from starfree.api.checks import equivalent
from starfree.inputs.files import Input

__all__ = ["assert_compiled", "assert_equivalent"]


def assert_equivalent(left: Input, right: Input, **options: object) -> None:
    """Fail unless both are proved to accept the same words. Takes what `equivalent` takes.

    The `AssertionError` shows the counterexample and its traces, or why the verdict is unknown.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    result = equivalent(left, right, **options)
    if result.verdict != "proved":
        raise AssertionError(str(result))


def assert_compiled(sop: Any, compiled: Any, **options: Any) -> None:
    """Fail unless a tracr model is proved to compute a RASP program. See `tracr.verify`."""
    from starfree.tracr import verify

    __tracebackhide__ = True
    result = verify(sop, compiled, **options)
    if result.verdict != "proved":
        raise AssertionError(str(result))
