"""Constraints as SMT-LIB commands. Variable n is the Boolean constant `bn`."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal

from starfree.runtime.budget import Budget
from starfree.sat.gates import FALSE, TRUE, Constraint


def term(literal: int) -> str:
    if abs(literal) == TRUE:
        return "true" if literal == TRUE else "false"
    return f"b{literal}" if literal > 0 else f"(not b{-literal})"


def number(value: int) -> str:
    """An integer as a real. `Decimal` prints any number of digits, which `int` refuses to."""
    return f"{Decimal(value)}.0" if value >= 0 else f"(- {Decimal(-value)}.0)"


class Script:
    def __init__(self) -> None:
        self._declared = TRUE

    def declare(self, variable: int) -> str:
        """The declarations still missing, up to this variable."""
        fresh = range(self._declared + 1, variable + 1)
        self._declared = max(self._declared, variable)
        return "".join(f"(declare-const b{k} Bool)\n" for k in fresh)

    def commands(self, constraints: Iterable[Constraint], budget: Budget) -> str:
        parts = []
        for op, output, inputs in constraints:
            budget.tick()
            parts.append(self.declare(max(map(abs, (output, *inputs)))))
            value = " ".join(map(term, inputs or (TRUE,)))
            value = f"({op} {value})" if len(inputs) > 1 else value
            claim = f"(not {value})" if output == FALSE else f"(= {term(output)} {value})"
            parts.append(f"(assert {claim})\n")
        return "".join(parts)
