"""z3 on integers: queries in linear arithmetic, and Horn clauses for Spacer, given as text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import z3

from starfree.runtime.budget import Budget
from starfree.smt.solver import Z3Solver, allocating


def integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def joined(op: str, parts: Iterable[str]) -> str:
    """`and`, `or` or `+` of any number of terms."""
    terms = list(parts) or [{"and": "true", "or": "false", "+": "0"}[op]]
    return terms[0] if len(terms) == 1 else f"({op} {' '.join(terms)})"


class IntegerSolver(Z3Solver):
    """`sorts` gives each constant's sort, `Int` or `Bool`."""

    def __init__(self, sorts: Mapping[str, str], budget: Budget, logic: str = "QF_LIA") -> None:
        super().__init__(logic)
        self._sorts, self._budget = sorts, budget
        self._read("".join(f"(declare-const {name} {sort})" for name, sort in sorts.items()))

    def require(self, formula: str) -> None:
        self._read(f"(assert {formula})")

    @allocating()
    def example(self, formula: str, wanted: Sequence[str] = ()) -> list[int] | None:
        """The `wanted` constants in a model of this and of all that is required, if any."""
        self._solver.push()
        try:
            self.require(formula)
            if not self.solve([], self._budget):
                return None
            model = self._solver.model()
            values = (model.eval(self._constant(name), model_completion=True) for name in wanted)
            return [int(z3.is_true(v)) if z3.is_bool(v) else v.as_long() for v in values]
        finally:
            self._solver.pop()

    def _constant(self, name: str) -> z3.ExprRef:
        return (z3.Int if self._sorts[name] == "Int" else z3.Bool)(name, self._context)


class HornSolver(IntegerSolver):
    """Seeks the relation `inv`, whose parameters are the constants of `sorts`."""

    def __init__(self, sorts: Mapping[str, str], budget: Budget) -> None:
        super().__init__(sorts, budget, "HORN")
        self._solver.set("engine", "spacer")
        for rewrite in ("slice", "inline_linear", "inline_eager", "subsumption_checker"):
            self._solver.set(f"xform.{rewrite}", False)  # these may leave quantifiers in it
        self._read(f"(declare-fun inv ({' '.join(sorts.values())}) Bool)")

    @allocating()
    def relation(self, seconds: float) -> str | bool:
        """Its definition; or False if there is none, and True if more time might still find one."""
        self._budget.check()
        self._solver.set(timeout=1 + int(1000 * min(seconds, self._budget.remaining())))
        answer = self._solver.check()
        if answer != z3.sat:
            reason = self._solver.reason_unknown() if answer == z3.unknown else ""
            return "timeout" in reason or "cancel" in reason
        parameters = list(map(self._constant, self._sorts))
        sorts = [parameter.sort() for parameter in parameters]
        applied = z3.Function("inv", *sorts, z3.BoolSort(self._context))(*parameters)
        return str(self._solver.model().eval(applied).sexpr())
