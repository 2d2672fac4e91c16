"""Boolean functions of the tracks, as BDDs in the kernel."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.automata.kernel._kernel import Diagrams
from starfree.runtime.budget import Budget

NO, YES = ~0, ~1


class Bdds:
    """A BDD manager. A function is a number, and `choose` is if-then-else."""

    def __init__(self, budget: Budget) -> None:
        self.diagrams = Diagrams(budget.check)
        self.variable = self.diagrams.variable
        self.choose = self.diagrams.choose

    def negate(self, function: int, negate: int = 1) -> int:
        return self.choose(function, NO, YES) if negate else function

    def connect(self, op: str, left: int, right: int) -> int:
        """`and` or `xor`."""
        if op == "and":
            return self.choose(left, right, NO)
        return self.choose(left, self.negate(right), right)

    def cube(self, tests: Sequence[tuple[int, bool]]) -> int:
        """Each of these tracks has its value."""
        result = YES
        for track, value in reversed(tests):
            result = self.choose(self.negate(self.variable(track), not value), result, NO)
        return result
