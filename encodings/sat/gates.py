"""Hashed gates over DIMACS literals, and a word of unknown letters and unknown length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from starfree.core.words import Signature
from starfree.runtime.budget import Budget

TRUE, FALSE = 1, -1


class Constraint(NamedTuple):
    """`output` equals the `and` of the inputs, or their `ite` (if, then, else)."""

    op: str
    output: int
    inputs: tuple[int, ...]


class Solver(Protocol):
    def add(self, constraints: Sequence[Constraint], budget: Budget) -> None: ...

    def solve(self, assumptions: Sequence[int], budget: Budget) -> bool: ...

    def values(self, literals: Sequence[int]) -> list[bool]:
        """Their values in the model of the last call, which was satisfiable."""

    def close(self) -> None: ...


class Gates:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.variables = TRUE
        self._pending = [Constraint("and", TRUE, ())]
        self._known: dict[tuple[str, tuple[int, ...]], int] = {}

    def take(self) -> list[Constraint]:
        """The constraints made since the last call."""
        taken, self._pending = self._pending, []
        return taken

    def fresh(self) -> int:
        self.variables += 1
        return self.variables

    def tie(self, output: int, *conjuncts: int) -> None:
        self._pending.append(Constraint("and", output, conjuncts))

    def require(self, *disjuncts: int) -> None:
        self.tie(FALSE, *(-literal for literal in disjuncts))

    def _gate(self, op: str, inputs: tuple[int, ...]) -> int:
        output = self._known.get((op, inputs))
        if output is None:
            self.budget.tick()
            output = self._known[op, inputs] = self.fresh()
            self._pending.append(Constraint(op, output, inputs))
        return output

    def conjoin(self, a: int, b: int) -> int:
        if a in (FALSE, -b) or b == FALSE:
            return FALSE
        if a in (TRUE, b):
            return b
        return a if b == TRUE else self._gate("and", (a, b) if a < b else (b, a))

    def all(self, literals: Iterable[int]) -> int:
        distinct = set(literals) - {TRUE}
        if FALSE in distinct or any(-literal in distinct for literal in distinct):
            return FALSE
        if len(distinct) <= 1:
            return max(distinct, default=TRUE)
        return self._gate("and", tuple(sorted(distinct)))

    def any(self, literals: Iterable[int]) -> int:
        return -self.all(-literal for literal in literals)

    def choose(self, test: int, then: int, otherwise: int) -> int:
        if test < 0:
            test, then, otherwise = -test, otherwise, then
        if test == TRUE or then == otherwise:
            return then
        if then < 0:
            return -self.choose(test, -then, -otherwise)
        if then in (TRUE, test):
            return -self.conjoin(-test, -otherwise)
        if otherwise in (FALSE, test):
            return self.conjoin(test, then)
        if otherwise in (TRUE, -test):
            return -self.conjoin(test, -then)
        return self._gate("ite", (test, then, otherwise))

    def apply(self, table: Sequence[int], a: int, b: int) -> int:
        """The operator whose values on 00, 01, 10 and 11 are `table`."""
        rows = [TRUE if value else FALSE for value in table]
        return self.choose(a, self.choose(b, rows[3], rows[2]), self.choose(b, rows[1], rows[0]))


class OpenWord:
    """A non-empty word whose first `len(letters)` positions have variables. They count from 0.

    `present[p]` says that position p exists. Whatever depends on later positions is a *promise*: a
    variable that is false if the word ends here, and is defined when the next position is added.
    """

    def __init__(self, signature: Signature, gates: Gates) -> None:
        self.signature = signature
        self.gates = gates
        self.letters: list[list[int]] = []
        self.present = [TRUE]
        self._prop_bit = {prop: signature.width + k for k, prop in enumerate(signature.props)}

    def grow(self) -> None:
        bits = self.signature.width + len(self.signature.props)
        self.letters.append([self.gates.fresh() for _ in range(bits)])
        self.present.append(self.gates.fresh())
        self.gates.require(-self.present[-1], self.present[-2])

    def symbol(self, name: str, position: int) -> int:
        bits = self.letters[position]
        return self.gates.all(bits[k] if on else -bits[k] for k, on in self.signature.code(name))

    def prop(self, name: str, position: int) -> int:
        return self.letters[position][self._prop_bit[name]]

    def promise(self) -> int:
        promised = self.gates.fresh()
        self.gates.require(-promised, self.present[-1])
        return promised

    def keep(self, promised: int, value: int) -> None:
        """Define a promise that was made just before the last `grow`."""
        self.gates.tie(promised, self.present[-2], value)


def clauses(constraints: Iterable[Constraint], budget: Budget) -> Iterator[list[int]]:
    """Tseitin's encoding."""
    for op, output, inputs in constraints:
        budget.tick()
        if op == "ite":
            test, then, otherwise = inputs
            for sign in (1, -1):
                yield [-test, -sign * then, sign * output]
                yield [test, -sign * otherwise, sign * output]
        else:
            yield [output, *(-literal for literal in inputs)]
            if output != FALSE:
                yield from ([-output, literal] for literal in inputs)
