"""The DFA of a counting program, by derivatives: a state is the program that is left to run.

After a letter, each count has gone into the constant of its comparison, and a comparison that can
no longer change is a constant. The same program then often comes again. A *vector* has one node for
each symbol, which says what holds where the position has that symbol. The nodes are

    not, and, or  of nodes
    mod           (m, r): the position, counted from the next one as 0, is r modulo m
    previous      (its value at the next position, and then the vector that it follows)
    test          a form is at least 0

A *form* has a factor for each key: `(symbol, node)` counts the positions from the next one on that
have both, and `(_HERE, node)` is 1 where the node holds. So `(_HERE, TRUE)` is the constant.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from starfree.core.errors import Undecided
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget
from starfree.runtime.trampoline import Steps, finish

_HERE, _CHOICE = -1, -2  # `(_CHOICE, k)` is a min, a max or a conditional, until it is compared
_ONE = (_HERE, TRUE)
_Form: TypeAlias = dict[tuple[int, int], int]


def table_of(
    program: CountingProgram, symbols: Sequence[str], max_length: int | None, budget: Budget
) -> TransitionTable:
    """It is right on the non-empty words up to `max_length`. Without that, it may never end."""
    if not symbols:
        raise Undecided(f"{program.name} is audited only over an alphabet")
    derivatives = _Derivatives(symbols, budget)
    states = [(derivatives.of_program(program), False)]  # with the verdict on the word so far
    numbers, depths, rows = {states[0]: 0}, [0], list[dict[str, int]]()
    for (vector, _), depth in zip(states, depths, strict=True):
        rows.append({})
        for k, symbol in enumerate(symbols if depth != max_length else ()):
            if (state := derivatives.after(vector, k)) not in numbers:
                numbers[state] = len(states)
                states.append(state)
                depths.append(depth + 1)
            rows[-1][symbol] = numbers[state]
    final = frozenset(k for k, (_, accepted) in enumerate(states) if accepted)
    names = tuple(map(str, range(len(rows))))
    return TransitionTable(program.vocabulary, names, tuple(rows), 0, final)


class _Derivatives:
    def __init__(self, symbols: Sequence[str], budget: Budget) -> None:
        self._symbols, self._budget, self._terms = symbols, budget, Terms()
        self._choices: list[tuple[str, int, _Form, _Form]] = []

    def of_program(self, program: CountingProgram) -> tuple[int, ...]:
        made: dict[int, list[Any]] = {}  # by term and symbol: a node, or a form
        for term in program.terms.below([program.output], self._budget):
            op, operands, label, _ = program.terms.nodes[term]
            vectors = [made[k] for k in operands]
            if op == "symbol":
                made[term] = [int(symbol == label) for symbol in self._symbols]
            elif op == "count":
                made[term] = [dict.fromkeys(enumerate(vectors[0]), 1)] * len(self._symbols)
            elif op == "window":
                back = [self._previous(FALSE, vectors[0])]
                while len(back) < label[1]:
                    back.append(self._previous(FALSE, back[-1:] * len(self._symbols)))
                made[term] = [Counter((_HERE, k) for k in back[label[0] - 1 :])] * len(vectors[0])
            else:
                columns = ([vector[k] for vector in vectors] for k in range(len(self._symbols)))
                made[term] = [self._operation(op, label, parts) for parts in columns]
        return tuple(made[program.output])

    def _operation(self, op: str, label: Any, parts: list[Any]) -> int | _Form:
        self._budget.tick()
        if op in ("add", "subtract", "scale", "number"):
            factors = {"add": (1, 1), "subtract": (1, -1)}.get(op, (label,))
            return _sum(zip(factors, parts or [{_ONE: 1}], strict=True))
        if op in ("min", "max", "if"):
            *test, x, y = parts
            if test and (gap := _sum([(1, x), (-1, y)])).keys() <= {_ONE}:
                return _sum([(1, y), (gap.get(_ONE, 0), {(_HERE, test[0]): 1})])
            self._choices.append((op, test[0] if test else TRUE, x, y))
            return {(_CHOICE, len(self._choices) - 1): 1}
        if op == "compare":
            gaps = (_sum([(sign, parts[0]), (-sign, parts[1])]) for sign in (1, -1))
            at_least, at_most = (finish(self._compared(gap), self._budget) for gap in gaps)
            equal = self._terms.all([at_least, at_most])
            holds = {">=": at_least, "<": at_least, "<=": at_most, ">": at_most}.get(label, equal)
            return self._terms.negate(holds) if label in ("<", ">", "!=") else holds
        return self._terms.combine(op, parts) if parts else self._terms.add(Node(op, (), label))

    def _compared(self, form: _Form) -> Steps[int]:
        """The node for "at least 0", with a case for each side of each choice."""
        if (key := max((key for key in form if key[0] == _CHOICE), default=None)) is None:
            return self._test(form.items())
        op, test, *sides = self._choices[key[1]]
        cases = []
        for side in sides:
            swapped = _sum([(1, form), (-form[key], {key: 1}), (form[key], side)])
            cases.append((yield self._compared(swapped)))
        if op == "if":
            return self._terms.choose(test, *cases)
        return self._terms.combine("or" if (op == "max") == (form[key] > 0) else "and", cases)

    def _test(self, parts: Iterable[tuple[tuple[int, int], int]]) -> int:
        form = Counter[tuple[int, int]]()
        for (place, node), factor in parts:
            if self._terms.nodes[node].op == "not":  # the whole, less where its operand holds
                form[place, TRUE] += factor
                node, factor = self._terms.nodes[node].operands[0], -factor
            form[place, node] += factor * (node != FALSE)
        for sign, verdict, margin in ((1, TRUE, 0), (-1, FALSE, 1)):
            least = Counter[int]()  # of sign times what a position adds, by symbol, and for _HERE
            for (place, node), factor in form.items():
                least[place] += sign * factor if node == TRUE else min(0, sign * factor)
            if least.pop(_HERE, 0) >= margin and min(least.values(), default=0) >= 0:
                return verdict
        items = sorted((key, factor) for key, factor in form.items() if factor)
        return self._terms.add(Node("test", tuple(node for (_, node), _ in items), tuple(items)))

    def _previous(self, first: int, vector: Sequence[int]) -> int:
        self._budget.tick()
        if all(node == first for node in vector):
            return first
        return self._terms.add(Node("previous", tuple(vector), first))

    def after(self, vector: tuple[int, ...], symbol: int) -> tuple[tuple[int, ...], bool]:
        """The vector that is left after this symbol, and whether it held there."""
        value, left = {FALSE: 0, TRUE: 1}, {FALSE: FALSE, TRUE: TRUE}
        for term in self._terms.below(vector, self._budget):
            op, operands, label, _ = self._terms.nodes[term]
            values, rest = [value[k] for k in operands], [left[k] for k in operands]
            if op == "mod":
                modulus, remainder = label
                value[term] = int(remainder == 0)
                left[term] = self._terms.add(Node(op, (), (modulus, (remainder - 1) % modulus)))
            elif op == "previous":
                value[term], left[term] = label, self._previous(values[symbol], rest)
            elif op == "test":
                gain = sum(k * value[node] for (place, node), k in label if place == symbol)
                here = sum(k * value[node] for (place, node), k in label if place == _HERE)
                moved = [((place, left[node]), k) for (place, node), k in label]
                value[term], left[term] = int(gain + here >= 0), self._test([*moved, (_ONE, gain)])
            elif operands:
                value[term], left[term] = (self._terms.combine(op, k) for k in (values, rest))
        return tuple(left[node] for node in vector), value[vector[symbol]] == TRUE


def _sum(parts: Iterable[tuple[int, _Form]]) -> _Form:
    total = Counter[tuple[int, int]]()
    for factor, form in parts:
        total.update({key: factor * own for key, own in form.items()})
    return {key: factor for key, factor in total.items() if factor}
