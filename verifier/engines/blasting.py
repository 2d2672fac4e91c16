"""A question as gates over an open word."""

from __future__ import annotations

from typing import NamedTuple

from starfree.budget import Budget
from starfree.circuit.from_brasp import TooManyCases, from_brasp
from starfree.circuit.from_dfa import from_dfa
from starfree.circuit.graph import Circuit
from starfree.engines.question import Question
from starfree.languages.brasp.program import Program
from starfree.languages.dfa.table import Table
from starfree.languages.spec import Spec
from starfree.sat.from_circuit import Unrolling
from starfree.sat.from_shapes import Expansion
from starfree.sat.gates import Gates, OpenWord
from starfree.translate.fo_to_shapes import fo_to_shapes
from starfree.translate.routes import to_dfas, to_formula
from starfree.translate.shapes import Shapes


def lower(spec: Spec, circuit: Circuit) -> int | None:
    """The input's verdict at the last position, or None if it has no circuit of a sensible size."""
    if isinstance(spec, Table):
        return from_dfa(to_dfas([spec], circuit.signature, circuit.budget)[0], circuit)
    try:
        return from_brasp(spec, circuit) if isinstance(spec, Program) else None
    except TooManyCases:
        return None


class Ending(NamedTuple):
    """Literals for a word that ends at the newest position."""

    ends: int
    fails: int
    left_accepts: int


class Blasting:
    def __init__(self, question: Question, budget: Budget) -> None:
        self._question = question
        self.gates = Gates(budget)
        self.word = OpenWord(question.signature, self.gates)
        circuit, shapes = Circuit(question.signature, budget), Shapes(budget)
        self._verdicts = [lower(spec, circuit) for spec in question.inputs]
        self._unrolling = Unrolling(
            circuit, [k for k in self._verdicts if k is not None], self.word
        )
        self._expansion = Expansion(shapes, self.word)
        self._sentences = [
            fo_to_shapes(to_formula(spec, budget), question.signature, shapes)
            for spec, verdict in zip(question.inputs, self._verdicts, strict=True)
            if verdict is None
        ]

    def grow(self) -> Ending:
        self.word.grow()
        unrolled, expanded = self._unrolling.grow(), iter(self._expansion.grow(self._sentences))
        verdicts = [next(expanded) if k is None else unrolled[k] for k in self._verdicts]
        count = len(self._question.sides)
        fails = self.gates.apply(self._question.fails, verdicts[0], verdicts[count - 1])
        return Ending(
            -self.word.present[-1], self.gates.all([fails, *verdicts[count:]]), verdicts[0]
        )
