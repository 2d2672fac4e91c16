"""The induction engine on the auditor's circuit, and its proof as the lemmas of a certificate."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from starfree.core.errors import InternalError, Undecided
from starfree.core.options import Options
from starfree.engines.induction import decide_miter
from starfree.engines.induction.evidence import OrderedLemmas
from starfree.engines.interface import Problem
from starfree.engines.miter import Miter
from starfree.proof.auditor.automata import Automata
from starfree.proof.auditor.question import Question
from starfree.proof.bridge import Bridge


class LemmaWriter:
    """`miter` is the question, for the engines. Only one proof of it can be written."""

    def __init__(self, question: Question, automata: Automata | None = None) -> None:
        """`automata` has the DFAs of the question's formulas, if there are any."""
        self._question, circuit = question, question.circuit
        fails, verdicts = question.in_circuit(automata or Automata(circuit, ()))
        self._first_node = len(circuit.nodes)
        self._bridge = bridge = Bridge(circuit, question.signature)
        sides = question.parts if any(question.parts) else [[verdict] for verdict in verdicts[:2]]
        smaller, larger = sorted(sides, key=lambda side: len(circuit.cone(side)))
        bridge.load(smaller)
        bridge.theirs.begin_second_side()
        bridge.load(larger)
        goal, *accepted = bridge.load([fails, *verdicts[:2]])
        self._exclusive = bridge.exclusive(question.states)
        self.miter = Miter(bridge.theirs, goal, tuple(accepted))

    def prove(self, options: Options) -> dict[str, Any]:
        question = self._question
        problem = Problem("empty", (), question.signature, max_length=question.max_length)
        found = decide_miter(problem, replace(options, cross_check=False), self.miter)
        if found.word is not None:
            raise InternalError(f"the auditor's lowering has a counterexample: {found.word}")
        if not isinstance(found.proof, OrderedLemmas):
            raise Undecided(found.reason or "the induction engine gave up")
        return self.fields(found.proof)

    def fields(self, proof: OrderedLemmas) -> dict[str, Any]:
        """The certificate's fields for a proof of the miter."""
        circuit, bridge = self._question.circuit, self._bridge
        bridge.theirs = proof.circuit  # a second process has added its nodes to a copy
        lemmas = [["left", cubes] for cubes in self._exclusive] + bridge.links()
        for lemma in proof.lemmas:
            circuit.budget.tick()
            cubes = [cube for cube in map(bridge.cube, lemma.cubes) if cube is not None]
            lemmas += [[lemma.start or "here", cubes]] if cubes else []
        return {
            "method": "lemmas" if proof.rest is None else "bounded",
            "first_node": self._first_node,
            "nodes": circuit.nodes[self._first_node :],
            "lemmas": lemmas,
        }
