"""A problem as gates over an open word."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from starfree.circuit.graph import Circuit, NodeMap
from starfree.circuit.one_way import mirrored, mirrorings
from starfree.engines.interface import Problem
from starfree.engines.miter import Miter, lower
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.logic.dag import FormulaDag, Ref
from starfree.runtime.budget import Budget
from starfree.sat.from_circuit import Unrolling
from starfree.sat.from_crasp import Counts
from starfree.sat.from_dag import Expansion
from starfree.sat.from_re import Stretches
from starfree.sat.gates import Gates, OpenWord
from starfree.translate.fo_to_dag import fo_to_dag
from starfree.translate.routes import to_formula

if TYPE_CHECKING:
    from starfree.models.transformer import Transformer


class Ending(NamedTuple):
    """Literals for a word that ends at the newest position."""

    ends: int
    fails: int
    left_accepts: int


# Encodes a transformer's verdict on a word that ends at its newest position.
Direct: TypeAlias = Callable[["Transformer", OpenWord], int]


class Blasting:
    backward = False  # `word` has the letters from the last to the first

    def __init__(self, problem: Problem, budget: Budget, direct: Direct | None = None) -> None:
        self._problem = problem
        self._direct = direct
        self.gates = Gates(budget)
        self.word = OpenWord(problem.signature, self.gates)
        circuit, dag = Circuit(problem.signature, budget), FormulaDag(budget)
        self._outputs: dict[Spec, int] = {}
        self._sentences: dict[Spec, Ref] = {}
        self._by_terms: dict[Spec, Stretches | Counts] = {}
        for spec in problem.inputs:
            if direct is not None and spec in problem.transformers:
                continue
            if isinstance(spec, CountingProgram):
                self._by_terms[spec] = Counts(spec, self.word)
            elif (output := lower(spec, circuit)) is not None:
                self._outputs[spec] = output
            elif isinstance(spec, Expression):
                self._by_terms[spec] = Stretches(spec, self.word)
            else:
                self._sentences[spec] = fo_to_dag(to_formula(spec, budget), circuit.signature, dag)
        self._unrolling = Unrolling(circuit, list(self._outputs.values()), self.word)
        self._expansion = Expansion(dag, self.word)

    def grow(self) -> Ending:
        self.word.grow()
        unrolled = self._unrolling.grow()
        expanded = self._expansion.grow(list(self._sentences.values()))
        verdicts = dict(zip(self._sentences, expanded, strict=True))
        verdicts |= {spec: unrolled[output] for spec, output in self._outputs.items()}
        verdicts |= {spec: terms.verdict() for spec, terms in self._by_terms.items()}
        for spec in self._problem.transformers:
            if self._direct is not None and spec not in verdicts:
                verdicts[spec] = self._direct(spec, self.word)
        sides, assumption = self._problem.sides, self._problem.assumption
        fails = self.gates.apply(self._problem.fails, verdicts[sides[0]], verdicts[sides[-1]])
        if assumption is not None:
            fails = self.gates.conjoin(fails, verdicts[assumption])
        return Ending(-self.word.present[-1], fails, verdicts[sides[0]])


class MiterBlasting:
    """The same, of a problem that is a circuit already.

    Its word grows at the front if that takes fewer promises, since the solver must guess those.
    """

    def __init__(self, miter: Miter, budget: Budget, free: Sequence[int]) -> None:
        circuit, self._outputs = miter.circuit, [miter.fails, miter.sides[0]]
        self.backward = mirrorings(circuit, miter.fails, NodeMap(circuit, free))[0]
        if self.backward:
            circuit, self._outputs = mirrored(circuit, self._outputs)
            assert circuit.origin is not None
            free = [circuit.origin.image[k] for k in free if k in circuit.origin.image]
        self.gates = Gates(budget)
        self.word = OpenWord(circuit.signature, self.gates)
        self._unrolling = Unrolling(circuit, self._outputs, self.word, free)

    def grow(self) -> Ending:
        self.word.grow()
        here = self._unrolling.grow()
        return Ending(-self.word.present[-1], *(here[k] for k in self._outputs))
