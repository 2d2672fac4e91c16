"""Recursion on an explicit stack, so that nothing depends on Python's recursion limit."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar, cast

from starfree.runtime.budget import Budget

T = TypeVar("T")

# A recursive function, written as a generator: `result = yield self.call(...)`.
Steps: TypeAlias = Generator[Any, T, T]


def finish(call: Steps[T], budget: Budget) -> T:
    stack = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
            budget.tick()
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return cast(T, result)
