"""FO[<] to its minimal DFA, by Büchi's construction: a product for each connective and a subset
construction for each quantifier, minimised at every step.

The innermost variable has the top track, where a projection finds it. A negation costs nothing: it
goes into the table of the product that uses it. An automaton is dropped after its last use.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from starfree.automata import atoms
from starfree.automata._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.translate.shapes import Ref, Shape, Shapes, members


def shapes_to_automata(shapes: Shapes, roots: Sequence[Ref], tracks: Tracks) -> list[Automaton]:
    """An automaton for each sentence. What it says of the empty word is arbitrary."""
    plan = _plan(shapes, roots)
    uses = Counter(ref[0] >> 1 for operands in (roots, *plan.values()) for ref in operands)
    builder = _Builder(shapes, tracks)
    for index, operands in sorted(plan.items()):
        shapes.budget.check()
        builder.built[index] = builder.build(shapes.shapes[index], operands)
        for literal, _ in operands:
            uses[literal >> 1] -= 1
            if not uses[literal >> 1]:
                del builder.built[literal >> 1]
    return [builder.whole(root) for root in roots]


def _plan(shapes: Shapes, roots: Sequence[Ref]) -> dict[int, list[Ref]]:
    """The shapes to build, with their operands. A conjunction takes in those that only it uses."""
    uses = Counter(literal >> 1 for literal, _ in roots)
    for index in range(max(uses, default=0), 0, -1):
        shapes.budget.tick()
        if index in uses:
            uses.update(literal >> 1 for literal, _ in shapes.shapes[index].operands)
    plan: dict[int, list[Ref]] = {}
    wanted = [literal >> 1 for literal, _ in roots]
    while wanted:
        index = wanted.pop()
        if index in plan:
            continue
        shape = shapes.shapes[index]
        plan[index], stack = [], list(reversed(shape.operands))
        while stack:
            shapes.budget.tick()
            ref = stack.pop()
            if shape.op == shapes[ref].op == "and" and not ref[0] & 1 and uses[ref[0] >> 1] == 1:
                stack += shapes.operands(ref)
            else:
                plan[index].append(ref)
                wanted.append(ref[0] >> 1)
    return plan


class _Factor(NamedTuple):
    size: int
    serial: int  # breaks ties
    automaton: Automaton
    negated: int
    tracks: Sequence[int]


class _Builder:
    def __init__(self, shapes: Shapes, tracks: Tracks) -> None:
        self.budget = shapes.budget
        self.tracks = tracks
        self.built: dict[int, Automaton] = {}

    def whole(self, ref: Ref) -> Automaton:
        automaton = self.built[ref[0] >> 1]
        return automaton.complement(self.budget.check) if ref[0] & 1 else automaton

    def build(self, shape: Shape, operands: list[Ref]) -> Automaton:
        if not operands:
            return self.atom(shape)
        if shape.op == "exists":
            return self.whole(operands[0]).exists(self.budget.check)
        factors = []
        for serial, (literal, mask) in enumerate(operands):
            automaton = self.built[literal >> 1]
            tracks = [shape.arity - 1 - variable for variable in reversed(members(mask))]
            factors.append(_Factor(automaton.size, serial, automaton, literal & 1, tracks))
        if shape.op == "nearest":  # the output is 1 for the value, else 2 for the blocker
            leftward, strict = shape.label
            outcomes = self.product(factors[0], factors[1], (0, 2, 1, 1))
            return outcomes.nearest(leftward, strict, self.budget.check)
        heapq.heapify(factors)  # smallest first
        while len(factors) > 1:
            left, right = heapq.heappop(factors), heapq.heappop(factors)
            made = self.product(left, right, (0, 0, 0, 1) if shape.op == "and" else (0, 1, 1, 0))
            heapq.heappush(factors, _Factor(made.size, left.serial, made, 0, ()))
        return factors[0].automaton

    def product(self, left: _Factor, right: _Factor, table: Sequence[int]) -> Automaton:
        self.budget.check()
        signed = [table[row ^ (2 * left.negated + right.negated)] for row in range(4)]
        poll = self.budget.check
        return left.automaton.product(right.automaton, signed, poll, left.tracks, right.tracks)

    def atom(self, shape: Shape) -> Automaton:
        budget = self.budget
        match shape.op:
            case "symbol":
                return atoms.letter(self.tracks.of_symbol(shape.label), budget)
            case "prop":
                return atoms.letter([(self.tracks.of_prop[shape.label], True)], budget)
            case "mod":
                return atoms.modulo(shape.label[0], shape.label[1], budget)
            case "order":
                return atoms.not_before(bool(shape.label), budget)
            case "offset":
                return atoms.offset(shape.label, budget)
        return {"first": atoms.first, "last": atoms.last, "false": atoms.nothing}[shape.op](budget)
