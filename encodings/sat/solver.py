"""PySAT's solvers, made to respect a budget."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

import pysat.solvers

from starfree.runtime.address_space import Headroom
from starfree.runtime.budget import Budget
from starfree.runtime.interrupts import keyboard_safe
from starfree.sat.gates import Constraint, clauses

_BACKENDS = {"cadical": "cadical195"}
_CONFLICTS_PER_POLL = 2000  # of the budget, in a search that is limited by its conflicts
_FEWEST_CONFLICTS = 20  # in one slice
_CONSTRAINT_BYTES = 600  # in a solver, with its variable


class Clauses:
    """A solver that takes DIMACS clauses."""

    def __init__(self, name: str) -> None:
        self._headroom = Headroom()
        self._solver = pysat.solvers.Solver(name=_BACKENDS.get(name, name))
        self._conflicts = 1000

    def require(self, clause: Sequence[int]) -> None:
        self._solver.add_clause(clause)

    def at_most_one(self, literals: Sequence[int], fresh: Iterator[int]) -> None:
        earlier = next(fresh)  # one of the earlier literals holds
        for literal in literals:
            now = next(fresh)
            for clause in ([-earlier, -literal], [-earlier, now], [-literal, now]):
                self.require(clause)
            earlier = now

    def solve(self, assumptions: Sequence[int], budget: Budget) -> bool:
        while True:
            budget.check()
            began, known = time.monotonic(), self._conflicts_so_far()
            answer = self._slice(assumptions, self._conflicts)
            slices = (time.monotonic() - began) / budget.configuration.circuit.slice_seconds
            if slices > 1:  # in a large formula, one conflict may take milliseconds
                spent = self._conflicts_so_far() - known
                self._conflicts = max(_FEWEST_CONFLICTS, int(spent / slices))
            elif answer is None:
                self._conflicts *= 2
            if answer is not None:
                return answer

    def _conflicts_so_far(self) -> int:
        return int(self._solver.accum_stats()["conflicts"])

    def solve_within(
        self, assumptions: Sequence[int], conflicts: int, budget: Budget
    ) -> bool | None:
        """None if so many conflicts do not settle it."""
        for spent in range(0, conflicts, _CONFLICTS_PER_POLL):
            budget.check()
            answer = self._slice(assumptions, min(_CONFLICTS_PER_POLL, conflicts - spent))
            if answer is not None:
                return answer
        return None

    def implied(self, literal: int) -> set[int]:
        """What unit propagation adds once the literal is assumed. CaDiCaL does not offer this."""
        with keyboard_safe():
            return set(self._solver.propagate([literal])[1])

    def _slice(self, assumptions: Sequence[int], conflicts: int) -> bool | None:
        self._headroom.require()
        self._solver.conf_budget(conflicts)
        with keyboard_safe():
            answer: bool | None = self._solver.solve_limited(list(assumptions))
        return answer

    def values(self, literals: Sequence[int]) -> list[bool]:
        model = self._solver.get_model()  # it leaves out the variables that no clause has
        return [(abs(k) <= len(model) and model[abs(k) - 1] > 0) == (k > 0) for k in literals]

    def core(self) -> list[int]:
        """Assumptions of the last call that are enough to make it unsatisfiable."""
        return list(self._solver.get_core() or ())

    def close(self) -> None:
        self._solver.delete()


class SatSolver(Clauses):
    def __init__(self, name: str, mostly_unsatisfiable: bool = False) -> None:
        super().__init__(name)
        if mostly_unsatisfiable and name == "cadical":
            # Its stable mode serves to find models, and eliminating variables shortens proofs.
            self._solver.configure({"stabilize": 0, "elimint": 500})

    def add(self, constraints: Sequence[Constraint], budget: Budget) -> None:
        self._headroom.require(_CONSTRAINT_BYTES * len(constraints))
        self._solver.append_formula(clauses(constraints, budget))
