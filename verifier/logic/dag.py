"""The formula DAG: first-order formulas in which equal subformulas are stored once.

B-RASP, LTL and FO[<] are all lowered to this form before an automaton is built. Subformulas that
differ only in the names of their variables are one node, so `P(x)` and `P(y)` share an automaton.

A node's free variables are 0, 1, ... A *ref* applies a node to actual variables. It is a pair of a
literal (twice the node's index, plus one if negated) and a set of variables, as a bit mask. A set
is enough because variables are numbered from the outermost quantifier in, and no renaming changes
their order. The operators are:

    symbol, prop, mod, first, last   atoms of one variable
    order, offset                    v1 - v0 >= label (0 or 1), and v1 - v0 = label
    and, xor
    exists                           binds a variable numbered above the node's own
    nearest                          "since" or "until". It has one variable, the label (leftward,
                                     strict), and two operands: the value holds at some position
                                     on that side, and the blocker holds at none that is nearer

All of this is about non-empty words. Callers decide the empty word by evaluation.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from starfree.automata.graphs import reachable
from starfree.runtime.budget import Budget

Ref: TypeAlias = tuple[int, int]
FALSE, TRUE = (0, 0), (1, 0)


class Subformula(NamedTuple):
    """A node of the DAG, with `arity` free variables."""

    op: str
    label: Any
    operands: tuple[Ref, ...]
    arity: int


def negated(ref: Ref, negate: int = 1) -> Ref:
    return ref[0] ^ negate, ref[1]


def members(mask: int) -> list[int]:
    """The variables in a mask, outermost first."""
    return [level for level in range(mask.bit_length()) if mask >> level & 1]


@lru_cache(maxsize=1024)
def spread(local: int, scope: int) -> int:
    """The variables that a subformula's own stand for, when it is applied to `scope`."""
    return sum(1 << level for k, level in enumerate(members(scope)) if local >> k & 1)


@lru_cache(maxsize=1024)
def squeeze(mask: int, scope: int) -> int:
    """The inverse of `spread`."""
    return sum(1 << k for k, level in enumerate(members(scope)) if mask >> level & 1)


class FormulaDag:
    """The nodes, operands first, and constructors that fold constants away."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.nodes: list[Subformula] = [Subformula("false", None, (), 0)]
        self._index: dict[Subformula, int] = {}

    def __getitem__(self, ref: Ref) -> Subformula:
        return self.nodes[ref[0] >> 1]

    def make(self, op: str, label: object, mask: int, operands: tuple[Ref, ...] = ()) -> Ref:
        """Find or add a node, and apply it to `mask`. Its operands use its own variables."""
        self.budget.tick()
        node = Subformula(op, label, operands, mask.bit_count())
        index = self._index.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
        return 2 * index, mask

    def operands(self, ref: Ref, bound: int = 0) -> list[Ref]:
        """The operands of `and` or `xor`, or those of `exists` with its variable as `bound`."""
        return [(literal, spread(local, ref[1] | bound)) for literal, local in self[ref].operands]

    def _binary(self, op: str, a: Ref, b: Ref) -> Ref:
        mask = a[1] | b[1]
        return self.make(op, None, mask, ((a[0], squeeze(a[1], mask)), (b[0], squeeze(b[1], mask))))

    def conjoin(self, a: Ref, b: Ref) -> Ref:
        a, b = (a, b) if a < b else (b, a)
        if a in (FALSE, negated(b)):
            return FALSE
        return b if a in (TRUE, b) else self._binary("and", a, b)

    def disjoin(self, a: Ref, b: Ref) -> Ref:
        return negated(self.conjoin(negated(a), negated(b)))

    def differ(self, a: Ref, b: Ref) -> Ref:
        flip = (a[0] ^ b[0]) & 1
        a, b = sorted((negated(a, a[0] & 1), negated(b, b[0] & 1)))
        return negated(FALSE if a == b else b if a == FALSE else self._binary("xor", a, b), flip)

    def connect(self, op: str, left: Ref, right: Ref) -> Ref:
        match op:
            case "and":
                return self.conjoin(left, right)
            case "or" | "implies":
                return self.disjoin(negated(left, op == "implies"), right)
            case _:
                return negated(self.differ(left, right), op == "iff")

    def all(self, refs: Iterable[Ref]) -> Ref:
        result = TRUE
        for ref in refs:
            result = self.conjoin(result, ref)
        return result

    def choose(self, test: Ref, then: Ref, otherwise: Ref) -> Ref:
        if then == otherwise:
            return then
        return self.disjoin(self.conjoin(test, then), self.conjoin(negated(test), otherwise))

    def nearest(self, leftward: bool, strict: bool, value: Ref, blocker: Ref) -> Ref:
        """`value` holds on that side, with no `blocker` nearer. Both read only variable 0."""
        if value == FALSE or (not strict and TRUE in (value, blocker)):
            return value
        if value == TRUE:
            return negated(self.make("first" if leftward else "last", None, 1))
        blocker = FALSE if blocker == value else blocker
        return self.make("nearest", (leftward, strict), 1, (value, blocker))

    def somewhere(self, body: Ref) -> Ref:
        """The sentence that `body`, which reads only variable 0, holds at some position."""
        return self.make("exists", None, 0, (body,)) if body[1] else body

    def at(self, end: str, ref: Ref) -> Ref:
        """The sentence that says `ref` of the first or the last position."""
        node, flip = self[ref], ref[0] & 1
        if not ref[1]:
            return ref
        if node[:2] == ("nearest", (end == "last", False)) and node.operands[1] == FALSE:
            return negated(self.somewhere(node.operands[0]), flip)
        there = self.conjoin(self.make(end, None, 1), negated(ref, flip))
        return negated(self.somewhere(there), flip)

    def children(self, index: int) -> list[int]:
        """The indices of a node's operands."""
        return [literal >> 1 for literal, _ in self.nodes[index].operands]

    def uses(self, roots: Iterable[Ref]) -> Counter[int]:
        """How often each subformula is a root, or an operand of a subformula under the roots."""
        tops = [literal >> 1 for literal, _ in roots]
        below = reachable(tops, self.children, self.budget)
        return Counter(chain(tops, *below.values()))

    def below(self, roots: Iterable[Ref]) -> list[int]:
        """The indices of the roots and all the subformulas under them, operands first."""
        return sorted(self.uses(roots))

    def conjuncts(self, ref: Ref, variable: int | None = None) -> list[Ref]:
        """Flatten a conjunction, as far as it mixes `variable` (a one-bit mask) with others.

        With no variable given, it is flattened as far as it reads any.
        """

        def opened(part: Ref) -> list[Ref]:
            wanted = part[1] if variable is None else is_mixed(part, variable)
            is_conjunction = not part[0] & 1 and self[part].op == "and"
            return self.operands(part)[::-1] if wanted and is_conjunction else []

        return [part for part, below in reachable([ref], opened, self.budget).items() if not below]


def is_mixed(ref: Ref, variable: int) -> bool:
    """Whether the ref reads this variable and also another."""
    return bool(ref[1] & variable) and ref[1] != variable
