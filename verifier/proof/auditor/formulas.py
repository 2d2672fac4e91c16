"""FO[<], expressions and automata to a list of *formulas*, each of which has a DFA.

A formula is an operator with its label and its operands, which are earlier formulas. Its free
variables are numbered from the outermost in, and variable v has the track -1 - v, which is true at
its position only. The operators are

    constant, first, last, mod, order, offset     as in FO[<]
    holds                  a literal of the circuit holds at variable 0
    letter, epsilon        the words of one letter where a literal holds; the empty word
    table, nfa             an automaton that was given as an input
    not, product           the label of a product is a truth table
    exists                 binds its operand's last variable
    cat, star

Only the formulas of an expression say anything about the empty word.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from starfree.languages.fo import formula as fo
from starfree.languages.re.expression import Expression
from starfree.languages.terms import BINDERS, TRUTH
from starfree.proof.auditor.circuit import Circuit
from starfree.runtime.trampoline import Steps, finish


class Use(NamedTuple):
    """A formula, with these variables for its own, in the same order."""

    number: int
    variables: tuple[int, ...] = ()

    def renamed(self, names: Sequence[int] | Mapping[int, int]) -> Use:
        return Use(self.number, tuple(names[variable] for variable in self.variables))


class Formula(NamedTuple):
    """`arity` is the number of its free variables."""

    op: str
    label: Any
    operands: tuple[Use, ...]
    arity: int


class Formulas:
    """The list, operands first. Equal formulas are one."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.numbers: dict[Formula, int] = {}

    def make(self, op: str, label: object = None, *operands: Use, over: Sequence[int] = ()) -> Use:
        """Its variables are `over` and those of its operands, less the one that `exists` binds."""
        self.circuit.budget.tick()
        variables = sorted({*over, *(v for operand in operands for v in operand.variables)})
        own = {variable: k for k, variable in enumerate(variables)}
        free = tuple(variables[:-1] if op == "exists" else variables)
        formula = Formula(op, label, tuple(operand.renamed(own) for operand in operands), len(free))
        return Use(self.numbers.setdefault(formula, len(self.numbers)), free)

    def connect(self, op: str, *operands: Use) -> Use:
        if op == "not":
            return self.make(op, None, *operands)
        return self.make("product", TRUTH[op], *operands)

    def exists(self, variable: int, body: Use) -> Use:
        """No variable of the body is greater. An unused one is dropped: the word is not empty."""
        return self.make("exists", None, body) if variable in body.variables else body

    def expression(self, expression: Expression) -> Use:
        circuit, made = self.circuit, dict[int, Use]()
        for term, (op, operands, label, _) in expression.nodes(circuit.budget).items():
            parts = [made[operand] for operand in operands]
            if op == "class":
                listed = circuit.any(circuit.symbols[s] for s in label.listed(circuit.symbols))
                made[term] = self.make("letter", listed ^ label.negated)
            elif op == "repeat":
                made[term] = self._repeat(parts[0], *label)
            elif op == "cat":
                made[term] = reduce(partial(self.make, op, None), parts)
            elif op in ("and", "or"):
                made[term] = reduce(partial(self.connect, op), parts)
            elif op in ("false", "true"):
                made[term] = self.make("constant", op == "true")
            else:
                made[term] = self.make(op, None, *parts)  # `not` or `epsilon`
        return made[expression.root]

    def _repeat(self, body: Use, least: int, most: int | None) -> Use:
        if most is None:
            rest = self.make("star", None, body)
        else:
            rest = self._power(self.connect("or", body, self.make("epsilon")), most - least)
        return self.make("cat", None, self._power(body, least), rest) if least else rest

    def _power(self, base: Use, count: int) -> Use:
        if count < 2:
            return base if count else self.make("epsilon")
        half = self._power(base, count // 2)
        return reduce(partial(self.make, "cat", None), [half, half, *[base] * (count % 2)])


class LoweredFormula:
    """The terms of one input in FO[<]."""

    def __init__(self, source: fo.Formula, formulas: Formulas) -> None:
        self._source, self._formulas, self._budget = source, formulas, formulas.circuit.budget
        self._known: dict[tuple[int, tuple[int, ...]], Use] = {}
        self._free: list[frozenset[str]] = []
        source.terms.extend_free_variables(self._free, self._budget)

    def term(self, term: int, variables: Mapping[str, int]) -> Use:
        return finish(self._shared(term, variables), self._budget)

    def _shared(self, term: int, variables: Mapping[str, int]) -> Steps[Use]:
        """A term is lowered once for each order in which its free variables are bound."""
        used = sorted({variables[name] for name in self._free[term]})
        own = {name: used.index(variables[name]) for name in sorted(self._free[term])}
        if (key := (term, tuple(own.values()))) not in self._known:
            self._known[key] = yield self._lowered(term, own)
        return self._known[key].renamed(used)

    def _lowered(self, term: int, variables: dict[str, int]) -> Steps[Use]:
        op, operands, label, names = self._source.terms.nodes[term]
        formulas, parts = self._formulas, list[Use]()
        if op in BINDERS:
            body: Use = yield self._shared(operands[0], variables | {names[0]: len(variables)})
            if op == "exists":
                return formulas.exists(len(variables), body)
            counterexample = formulas.exists(len(variables), formulas.connect("not", body))
            return formulas.connect("not", counterexample)
        at = [variables[name] for name in names]
        if op == "call":
            _, parameters, root = self._source.definitions[label]
            parts.append((yield self._shared(root, dict(zip(parameters, at, strict=True)))))
            return parts[0]
        for operand in operands:
            parts.append((yield self._shared(operand, variables)))
        if operands:
            return formulas.connect(op, *parts)
        if op in ("symbol", "prop"):
            return formulas.make("holds", formulas.circuit.letter(op, label), over=at)
        if op == "compare":  # the label: does it hold if variable 0 is before, at, after 1?
            less, equal, greater = fo.COMPARISONS[label][:: 1 if at[0] < at[1] else -1]
            op, label = ("constant", equal) if at[0] == at[1] else ("order", (less, equal, greater))
        elif op == "offset":  # the label: the position of variable 0 less that of variable 1
            label = label if at[0] < at[1] else -label
            op, label = ("constant", label == 0) if at[0] == at[1] else (op, label)
        elif op in ("false", "true"):
            op, label = "constant", op == "true"
        return formulas.make(op, label, over=() if op == "constant" else at)
