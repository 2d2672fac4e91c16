"""Expands a sentence over the positions, once for each subformula and choice of its variables.

A quantifier is the disjunction over the positions so far and a promise for the later ones, so
nothing is encoded again when the word grows. What is first made for a word of n positions is used
only under `present[n - 1]`, so it may take those n positions for granted.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from starfree.logic.dag import FormulaDag, Ref, Subformula, members
from starfree.runtime.trampoline import Steps, finish
from starfree.sat.gates import FALSE, TRUE, OpenWord

_Places = tuple[int, ...]


class Expansion:
    def __init__(self, dag: FormulaDag, word: OpenWord) -> None:
        self._dag = dag
        self._word = word
        self._gates = word.gates
        self._known: dict[tuple[int, _Places], int] = {}
        self._scans: dict[tuple[int, int], int] = {}
        self._bounds: dict[int, list[tuple[int, float, float]]] = {}
        self._promises: list[tuple[int, Callable[[], Steps[int]]]] = []

    def grow(self, sentences: list[Ref]) -> list[int]:
        """Follow the word's growth, and return a literal for each sentence."""
        due, self._promises = self._promises, []
        for promised, rest in due:
            self._word.keep(promised, finish(rest(), self._gates.budget))
        return [finish(self._value(sentence, ()), self._gates.budget) for sentence in sentences]

    def _later(self, rest: Callable[[], Steps[int]]) -> int:
        self._promises.append((self._word.promise(), rest))
        return self._promises[-1][0]

    def _value(self, ref: Ref, places: _Places) -> Steps[int]:
        """The literal for an operand, when its parent's variables are at these positions."""
        index, node = ref[0] >> 1, self._dag[ref]
        if node.arity < len(places):
            places = tuple([places[variable] for variable in members(ref[1])])
        if (index, places) in self._known:
            made = self._known[index, places]
        elif not node.operands:
            made = self._atom(node, places)
        else:
            if node.op == "exists":
                made = yield self._exists(index, places, 0)
            elif node.op == "nearest":
                leftward, strict = node.label
                made = yield self._scan(index, places[0] + strict * (-1 if leftward else 1))
            else:
                made = yield self._value(node.operands[0], places)
                if node.op == "xor":
                    other = yield self._value(node.operands[1], places)
                    made = self._gates.choose(made, -other, other)
                elif made != FALSE:
                    made = self._gates.conjoin(made, (yield self._value(node.operands[1], places)))
            self._known[index, places] = made
        return -made if ref[0] & 1 else made

    def _atom(self, node: Subformula, places: _Places) -> int:
        match node.op:
            case "symbol":
                return self._word.symbol(node.label, places[0])
            case "prop":
                return self._word.prop(node.label, places[0])
            case "last":
                return -self._word.present[places[0] + 1]
            case "first":
                holds = places[0] == 0
            case "mod":
                holds = (places[0] + 1) % node.label[0] == node.label[1]
            case "order":
                holds = places[1] - places[0] >= node.label
            case "offset":
                holds = places[1] - places[0] == node.label
            case _:
                holds = False
        return TRUE if holds else FALSE

    def _exists(self, index: int, places: _Places, start: int) -> Steps[int]:
        """The body holds at some position from `start` on."""
        length, bounds = len(self._word.letters), self._range(index)
        low = max([start, *(places[variable] + least for variable, least, _ in bounds)])
        high = min([math.inf, *(places[variable] + most for variable, _, most in bounds)])
        cases = []
        for position in range(int(low), int(min(high + 1, length))):
            cases.append(
                (yield self._value(self._dag.nodes[index].operands[0], (*places, position)))
            )
        if high >= length and TRUE not in cases:
            cases.append(self._later(partial(self._exists, index, places, length)))
        return self._gates.any(cases)

    def _range(self, index: int) -> list[tuple[int, float, float]]:
        """What a quantifier's conjuncts demand: (v, least, most) for least <= y - v <= most."""
        if index not in self._bounds:
            dag, bounds = self._dag, []
            y = 1 << dag.nodes[index].arity
            for part in dag.conjuncts(dag.nodes[index].operands[0], y):
                op, label, _, _ = dag[part]
                if part[1] & y and (op == "order" or (op == "offset" and not part[0] & 1)):
                    span = (label, label if op == "offset" else math.inf)
                    least, most = (-math.inf, label - 1) if part[0] & 1 else span
                    bounds.append((members(part[1])[0], least, most))
            self._bounds[index] = bounds
        return self._bounds[index]

    def _scan(self, index: int, position: int) -> Steps[int]:
        """A `nearest` subformula, starting at this position."""
        if position < 0:
            return FALSE
        if (index, position) not in self._scans:
            if position == len(self._word.letters):
                self._scans[index, position] = self._later(partial(self._step, index, position))
            else:
                self._scans[index, position] = yield self._step(index, position)
        return self._scans[index, position]

    def _step(self, index: int, position: int) -> Steps[int]:
        _, (leftward, _), (value, blocker), _ = self._dag.nodes[index]
        found = yield self._value(value, (position,))
        blocked = yield self._value(blocker, (position,))
        beyond = FALSE
        if blocked != TRUE:
            beyond = yield self._scan(index, position + (-1 if leftward else 1))
        return self._gates.any((found, self._gates.conjoin(-blocked, beyond)))
