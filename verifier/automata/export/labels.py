"""Guards as formulas over the propositions, factored so that they can be read.

If every path from a node to one leaf passes through a second node, the first is a conjunction or a
disjunction with the second. So a formula that names each proposition once comes back as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from starfree.automata.guards import ANY_LETTER, NO_LETTER, Guards


class Factor(NamedTuple):
    """The outermost operator of a guard's formula."""

    op: str  # "prop", "not" (a proposition), "and", "or" or "xor"
    operands: tuple[int, ...] = ()  # guards
    prop: str = ""


class GuardFormulas:
    """Factors guards into formulas. `xor` is turned off for a format that lacks it."""

    def __init__(self, guards: Guards, xor: bool = True) -> None:
        self.factors: dict[int, Factor] = {}  # operands first
        self._guards = guards
        self._xor = xor
        self._passes: dict[int, dict[int, int]] = {NO_LETTER: {}, ANY_LETTER: {}}

    def add(self, root: int) -> list[int]:
        """Factor a guard that tests only propositions. Returns what is new, operands first."""
        new, stack, split = [], [root], dict[int, Factor]()
        while stack:
            self._guards.budget.tick()
            guard = stack[-1]
            if guard < 0 or guard in self.factors:
                stack.pop()
            elif guard in split:
                self.factors[guard] = split[guard]
                new.append(guard)
            else:
                split[guard] = self._split(guard)
                stack += split[guard].operands
        return new

    def text(self, root: int, name: Callable[[str], str], aliases: Mapping[int, str]) -> str:
        """A guard that has been added, with brackets around each compound operand."""
        parts: list[str] = []
        stack: list[int | str] = [root]
        while stack:
            self._guards.budget.tick()
            item = stack.pop()
            if isinstance(item, str):
                parts.append(item)
                continue
            op, operands, prop = self.factors[item]
            if not operands:
                parts.append("!" * (op == "not") + name(prop))
            pieces: list[int | str] = []
            for operand in operands:
                bare = self.factors[operand].op in ("prop", "not") or self.factors[operand].op == op
                alone: list[int | str] = [operand] if bare else ["(", operand, ")"]
                pieces += [_SIGNS[op], *([aliases[operand]] if operand in aliases else alone)]
            stack += pieces[:0:-1]
        return "".join(parts)

    def _split(self, guard: int) -> Factor:
        guards = self._guards
        track, low, high = guards.nodes[guard]
        if low < 0 and high < 0:
            prop = guards.tracks.props[track - guards.tracks.first_prop]
            return Factor("prop" if high == ANY_LETTER else "not", prop=prop)
        for op, leaf in (("and", ANY_LETTER), ("or", NO_LETTER)):
            if len(operands := tuple(self._stretches(guard, leaf))) > 1:
                return Factor(op, operands)
        if self._xor and guards.negation(low) == high:
            return Factor("xor", (guards.node(track, NO_LETTER, ANY_LETTER), low))
        cases = guards.node(track, NO_LETTER, high), guards.node(track, low, NO_LETTER)
        return Factor("or", cases)

    def _stretches(self, guard: int, leaf: int) -> Iterable[int]:
        """The guard, cut at each node that all paths to the leaf pass through."""
        passes = self._passes[leaf]
        for ref in self._guards.below(guard, passes):
            if ref >= 0:
                ends = [end for end in self._guards.nodes[ref][1:] if end >= 0 or end == leaf]
                one, other = ends[0], ends[-1]
                while one != other:
                    self._guards.budget.tick()
                    one, other = min(one, other), passes[max(one, other)]
                passes[ref] = one
        while guard >= 0:
            yield self._guards.mapped(guard, {passes[guard]: leaf})
            guard = passes[guard]


_SIGNS = {"and": " & ", "or": " | ", "xor": " ^ "}
