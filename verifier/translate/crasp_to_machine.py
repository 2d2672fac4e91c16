"""Counting programs to a counter machine, which keeps only the linear forms that are compared.

Each term is lowered once for each letter, so that what depends on the symbol here folds away. An
integer becomes a linear form, and all the counts of a comparison become one register. So `#a < #b`
needs only the difference, and programs that count the same thing in other ways share it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import gcd, prod
from typing import Any, NamedTuple, TypeAlias

from starfree.languages.crasp.program import CountingProgram
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.logic.counting.machine import Machine

_COUNT, _BIT, _CHOICE, _CONSTANT = range(4)


class _Unknown(NamedTuple):
    """What a linear form is over. A count is of its letter, where `node` holds."""

    kind: int
    node: int = TRUE
    letter: int = 0


_Form: TypeAlias = dict[_Unknown, int]  # no factor is 0
_ONE = _Unknown(_CONSTANT)


class _Choice(NamedTuple):
    op: str  # min, max or if
    test: int
    then: _Form
    otherwise: _Form
    cases: int  # how many forms without a choice it may come to


class CraspLowering:
    """Adds programs to a machine. `symbols` has the symbol of each of the machine's letters."""

    def __init__(self, machine: Machine, symbols: Sequence[str]) -> None:
        self._machine, self._symbols = machine, symbols
        self._choices: dict[int, _Choice] = {}
        self._most_cases = machine.budget.configuration.counting.most_cases

    def verdict(self, program: CountingProgram) -> list[int]:
        """For each letter, the node that says whether a word that ends in it is accepted."""
        lowered: dict[int, list[Any]] = {}
        for term in program.terms.below([program.output], self._machine.budget):
            node = program.terms.nodes[term]
            operands = [lowered[k] for k in node.operands]
            if node.op == "symbol":
                lowered[term] = [TRUE if s == node.label else FALSE for s in self._symbols]
            elif node.op in ("count", "window") or not operands:
                lowered[term] = [self._for_all_letters(node, *operands)] * len(self._symbols)
            else:
                lowered[term] = _by_letter(self._operation(node), operands)
        return lowered[program.output]

    def _for_all_letters(self, node: Node, operand: Sequence[int] = ()) -> int | _Form:
        if node.op == "number":
            return _combined((node.label, {_ONE: 1}))
        if node.op == "count":
            return _combined(*((1, self._unit(_COUNT, k, at)) for at, k in enumerate(operand)))
        if node.op == "window":
            back = [self._machine.add("switch", operand)]
            for _ in range(node.label[1]):
                back.append(self._machine.add("previous", back[-1:]))
            return _combined(*((1, self._unit(_BIT, k)) for k in back[node.label[0] :]))
        return self._machine.add(node.op, (), node.label)

    def _unit(self, kind: int, node: int, letter: int = 0) -> _Form:
        """A count or a bit. That of a negation is the whole less that of its operand."""
        if node == FALSE:
            return {}
        whole = _Unknown(kind, TRUE, letter) if kind == _COUNT else _ONE
        op, operands, _, _ = self._machine.nodes[node]
        if op == "not":
            return {whole: 1, _Unknown(kind, operands[0], letter): -1}
        return {whole if node == TRUE else _Unknown(kind, node, letter): 1}

    def _operation(self, node: Node) -> Callable[..., int | _Form]:
        op, label = node.op, node.label
        operations: dict[str, Callable[..., int | _Form]] = {
            "add": lambda x, y: _combined((1, x), (1, y)),
            "subtract": lambda x, y: _combined((1, x), (-1, y)),
            "scale": lambda x: _combined((label, x)),
            "min": lambda x, y: self._choice(op, self._compare("<=", x, y), x, y),
            "max": lambda x, y: self._choice(op, self._compare(">=", x, y), x, y),
            "if": lambda test, x, y: self._choice(op, test, x, y),
            "compare": lambda x, y: self._compare(label, x, y),
        }
        return operations.get(op, lambda *operands: self._machine.add(op, operands))

    def _choice(self, op: str, test: int, then: _Form, otherwise: _Form) -> _Form:
        if test in (FALSE, TRUE):
            return then if test == TRUE else otherwise
        difference = _combined((1, then), (-1, otherwise))
        if difference.keys() <= {_ONE}:
            return _combined((1, otherwise), (difference.get(_ONE, 0), self._unit(_BIT, test)))
        node = self._machine.add("if", (test, self._node(then), self._node(otherwise)))
        cases = min(self._cases(then) + self._cases(otherwise), self._most_cases + 1)
        self._choices.setdefault(node, _Choice(op, test, then, otherwise, cases))
        return {_Unknown(_CHOICE, node): 1}

    def _cases(self, form: _Form) -> int:
        return prod(self._choices[key.node].cases for key in form if key.kind == _CHOICE)

    def _compare(self, sign: str, left: _Form, right: _Form) -> int:
        def at_least(x: _Form, y: _Form) -> int:
            return self._nonnegative(_combined((1, x), (-1, y)))

        if sign in ("=", "!="):
            holds = self._machine.add("and", [at_least(left, right), at_least(right, left)])
        else:
            holds = at_least(left, right) if sign in (">=", "<") else at_least(right, left)
        return self._machine.add("not", [holds]) if sign in ("!=", "<", ">") else holds

    def _nonnegative(self, form: _Form) -> int:
        machine, unknowns = self._machine, sorted(form.keys() - {_ONE})
        if not unknowns:
            return TRUE if form.get(_ONE, 0) >= 0 else FALSE
        if 1 < self._cases(form) <= self._most_cases:
            return self._by_cases(form, unknowns[-1])
        if form[unknowns[0]] < 0:
            return machine.add("not", [self._nonnegative(_combined((-1, form), (-1, {_ONE: 1})))])
        divisor = gcd(*(form[key] for key in unknowns))
        form = {key: factor // divisor for key, factor in form.items() if factor // divisor}
        if len(unknowns) == 1 and unknowns[0].kind == _BIT and form.get(_ONE) == -1:
            return unknowns[0].node
        return machine.add("nonnegative", [self._node(form)])

    def _by_cases(self, form: _Form, chosen: _Unknown) -> int:
        """Compare each side of a choice by itself, since those comparisons may become settled."""
        op, test, *sides, _ = self._choices[chosen.node]
        factor, rest = form[chosen], {key: k for key, k in form.items() if key != chosen}
        then, otherwise = (self._nonnegative(_combined((1, rest), (factor, x))) for x in sides)
        if op == "if":
            return self._machine.choose(test, then, otherwise)
        either = (op == "max") == (factor > 0)
        return self._machine.add("or" if either else "and", [then, otherwise])

    def _node(self, form: _Form) -> int:
        terms = {key.node: k for key, k in form.items() if key.kind in (_BIT, _CHOICE)}
        if counts := sorted(key for key in form if key.kind == _COUNT):
            unit = gcd(*(form[key] for key in counts)) * (1 if form[counts[0]] > 0 else -1)
            gains: list[dict[int, int]] = [{} for _ in self._symbols]
            for key in counts:
                gains[key.letter][key.node] = form[key] // unit
            gain = self._machine.add("switch", [self._sum(g.pop(TRUE, 0), g) for g in gains])
            terms[self._machine.add("total", [gain])] = unit
        return self._sum(form.get(_ONE, 0), terms)

    def _sum(self, constant: int, terms: dict[int, int]) -> int:
        operands = sorted(terms)
        return self._machine.add("sum", operands, (constant, tuple(terms[k] for k in operands)))


def _combined(*parts: tuple[int, _Form]) -> _Form:
    """The sum of these forms, each times its factor."""
    total: _Form = {}
    for factor, form in parts:
        for key, own in form.items():
            total[key] = total.get(key, 0) + factor * own
    return {key: factor for key, factor in total.items() if factor}


def _by_letter(operation: Callable[..., int | _Form], operands: list[list[Any]]) -> list[Any]:
    """The operation for each letter. Letters that have the very same operands share its result."""
    results: dict[tuple[int, ...], int | _Form] = {}
    each = []
    for parts in zip(*operands, strict=True):
        if (key := tuple(map(id, parts))) not in results:
            results[key] = operation(*parts)
        each.append(results[key])
    return each
