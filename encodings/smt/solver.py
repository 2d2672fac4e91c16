"""z3, given text: a term built through its Python API costs a hundred times as much."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import z3

from starfree.core.errors import Undecided
from starfree.runtime.address_space import Headroom, require_room
from starfree.runtime.budget import Budget
from starfree.sat.gates import TRUE, Constraint
from starfree.smt.text import Script

_SLICE = 1.0  # seconds until the first look at the budget; z3 loses work at each, so they double
_BATCH = 20_000  # constraints parsed between looks at the budget
_CONTEXT_BYTES = 48 * 2**20  # with the stack of its timer's thread
_BYTES_PER_CHARACTER = 50  # of text, once it is terms and clauses


@contextmanager
def allocating() -> Iterator[None]:
    try:
        yield
    except z3.Z3Exception as error:
        if "memory" not in str(error) and "bad_alloc" not in str(error):
            raise
        raise MemoryError from None


class Z3Solver:
    def __init__(self, logic: str = "QF_FD") -> None:
        require_room(_CONTEXT_BYTES)
        self._logic = logic
        self._context = z3.Context()  # a context must not be shared between threads
        self._script = Script()
        self.start_over()
        self._headroom = Headroom()

    @allocating()
    def start_over(self) -> None:
        self._solver = z3.SolverFor(self._logic, ctx=self._context)
        self._solver.set(ctrl_c=False)

    def add(self, constraints: Sequence[Constraint], budget: Budget) -> None:
        for start in range(0, len(constraints), _BATCH):
            batch = constraints[start : start + _BATCH]
            self._read(self._script.commands(batch, budget))

    @allocating()
    def _read(self, text: str) -> None:
        self._headroom.require(_BYTES_PER_CHARACTER * len(text))
        self._solver.from_string(text)

    def _term(self, literal: int) -> Any:
        if abs(literal) == TRUE:
            return z3.BoolVal(literal == TRUE, self._context)
        variable = z3.Bool(f"b{abs(literal)}", self._context)
        return variable if literal > 0 else z3.Not(variable)

    @allocating()
    def solve(self, assumptions: Sequence[int], budget: Budget) -> bool:
        terms = [self._term(literal) for literal in assumptions]
        seconds = _SLICE
        while True:
            budget.check()
            self._headroom.require()
            self._solver.set(timeout=1 + int(1000 * min(seconds, budget.remaining())))
            seconds *= 2
            answer = self._solver.check(*terms)
            if answer != z3.unknown:
                return bool(answer == z3.sat)
            reason = self._solver.reason_unknown()
            if "timeout" not in reason and "cancel" not in reason:
                raise Undecided(f"z3 gave up: {reason}")

    @allocating()
    def values(self, literals: Sequence[int]) -> list[bool]:
        model = self._solver.model()
        return [z3.is_true(model.eval(self._term(k), model_completion=True)) for k in literals]

    def close(self) -> None:
        del self._solver, self._context
