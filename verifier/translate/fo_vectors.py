"""Definitions of FO[<] with one variable, compared as vectors.

While the miter is made as a program, a proposition stands in for each definition. The miter is then
translated to FO[<], and the definitions are put in.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from starfree.core.names import Namer
from starfree.languages.brasp.miter import MiterSide
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.fo.formula import Definition, Formula
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget
from starfree.translate.brasp_to_fo import brasp_to_fo


class FormulaVectors:
    """Collects the definitions of the sides that are formulas."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._terms = Terms()
        self._definitions: list[Definition] = []
        self._namer = Namer()

    def vectors(self, formula: Formula, names: Sequence[str]) -> MiterSide:
        """A program with a stand-in for each of these definitions.

        A stand-in's label is the index of its definition. A real proposition's is a string.
        """
        places = {d.name: len(self._definitions) + k for k, d in enumerate(formula.definitions)}
        self._copy(formula, lambda node: node)
        terms = Terms()
        operations = tuple(Operation(n, terms.atom("prop", places[n], "i")) for n in names)
        program = Program(formula.vocabulary, terms, operations)
        return MiterSide(program, [{None: k} for k in range(len(names))])

    def substituted(self, miter: Program) -> Program | Formula:
        """The miter with the definitions for their stand-ins, if there are any."""
        if not self._definitions:
            return miter

        def called(node: Node) -> Node:
            stands_in = node.op == "prop" and isinstance(node.label, int)
            return node._replace(op="call") if stands_in else node

        formula = brasp_to_fo(miter, self._budget)
        sentence = self._copy(formula, called)
        definitions = tuple(self._definitions)
        return replace(formula, terms=self._terms, definitions=definitions, sentence=sentence)

    def _copy(self, formula: Formula, change: Callable[[Node], Node]) -> int:
        """Append the formula's definitions, and return its sentence."""
        base, image = len(self._definitions), list[int]()
        for node in formula.terms.nodes:
            self._budget.tick()
            label = node.label + base if node.op == "call" else node.label
            moved = node._replace(operands=tuple(image[k] for k in node.operands), label=label)
            image.append(self._terms.add(change(moved)))
        for name, parameters, body in formula.definitions:
            self._definitions.append(Definition(self._namer.fresh(name), parameters, image[body]))
        return image[formula.sentence]
