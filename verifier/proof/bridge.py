"""The auditor's circuit in the engines' form, and the way back."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from starfree.circuit import graph
from starfree.circuit.kernel._kernel import is_negated
from starfree.core.words import Signature
from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit


class Bridge:
    """`theirs` is the engines' circuit, with what has been loaded."""

    def __init__(self, ours: Circuit, signature: Signature) -> None:
        self._ours = ours
        budget = copy.copy(self._ours.budget)
        budget.configuration = budget.configuration.changed({"induction.lemmas_only": True})
        self.theirs = graph.Circuit(signature, budget, marks_vectors=True)
        self._there, self._back = {0: graph.FALSE}, {graph.FALSE: FALSE}  # by node
        letters = [(self.theirs.symbol(name), k) for name, k in self._ours.symbols.items()]
        letters += ((self.theirs.prop(name), k) for name, k in self._ours.props.items())
        for image, literal in letters:
            self._there.setdefault(literal >> 1, graph.negate(image, bool(literal & 1)))
            self._back[image] = literal

    def _image(self, literal: int) -> int:
        return graph.negate(self._there[literal >> 1], bool(literal & 1))

    def load(self, literals: Sequence[int]) -> list[int]:
        """Copy what the literals read, and give their images."""
        ours, theirs, there, image = self._ours, self.theirs, self._there, self._image
        nodes = [node for node in ours.cone(literals, there) if node not in there]
        for node in nodes:
            op, a, b = ours.nodes[node]
            if op == "latch":
                there[node] = theirs.latch()
            elif op == "input":  # a bit of the symbol, which a DFA reads
                spelled = (s for s in ours.symbols if (a, True) in theirs.signature.code(s))
                there[node] = theirs.any(map(theirs.symbol, spelled))
            elif op == "and":
                there[node] = (
                    theirs.vector(image(b)) if a == TRUE else theirs.conjoin(image(a), image(b))
                )
            else:
                there[node] = theirs.nearest(op, image(a), image(b))
            if op == "latch" or (op, a) == ("and", TRUE):  # hashing would not find these again
                self._back.setdefault(
                    graph.node_of(there[node]), 2 * node ^ is_negated(there[node])
                )
        for node in nodes:
            if ours.nodes[node][0] == "latch":
                theirs.feed(there[node], image(ours.nodes[node][2]))
        return list(map(image, literals))

    def exclusive(self, dfas: Iterable[Sequence[int]]) -> list[list[list[int]]]:
        """Tell the engine that a DFA is in one state at a time. Gives the cubes that say so."""
        lemmas = []
        for states in dfas:
            self.theirs.declare_exclusive(self.load(states))
            earlier = accumulate(states, self._ours.disjoin)
            lemmas.append([[some, state] for some, state in zip(earlier, states[1:], strict=False)])
        return lemmas

    def links(self) -> list[list[Any]]:
        """Lemmas for the lookups that are two nodes to the auditor and one to the engine."""
        lemmas = []
        for node in sorted(self._there):
            start = {"before": "left", "after": "right"}.get(self._ours.nodes[node][0])
            if start and (twin := self._back_of(self._there[node])) != 2 * node:
                lemmas.append([start, [[2 * node, twin ^ 1], [2 * node + 1, twin]]])
        return lemmas

    def cube(self, literals: Iterable[int]) -> list[int] | None:
        """A cube of the engine's as one of the auditor's, or None if it is plainly false."""
        cube = dict.fromkeys(self._back_of(literal) for literal in literals)
        false = FALSE in cube or any(literal ^ 1 in cube for literal in cube)
        return None if false else [literal for literal in cube if literal != TRUE]

    def _back_of(self, literal: int) -> int:
        """The engine's new nodes become new nodes of the auditor's circuit."""
        ours, theirs, back = self._ours, self.theirs, self._back
        stack = [graph.node_of(literal)]
        while stack:
            operands = () if stack[-1] in back else theirs.operands(stack[-1])
            if missing := [k for k in map(graph.node_of, operands) if k not in back]:
                stack += missing
            elif (node := stack.pop()) not in back:
                a, b = (back[graph.node_of(k)] ^ is_negated(k) for k in operands)
                op = theirs.op(node)
                back[node] = ours.conjoin(a, b) if op == "and" else ours.nearest(op, a, b)
        return back[graph.node_of(literal)] ^ is_negated(literal)
