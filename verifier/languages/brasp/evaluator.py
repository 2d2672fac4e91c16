"""Runs a B-RASP program on a word. A vector is the set of positions where it is true."""

from __future__ import annotations

from collections.abc import Callable

from starfree.core.words import Word
from starfree.languages.bitsets import AtomBits, connect, highest, lowest
from starfree.languages.brasp.attended import AttendedPositions, SeenScores
from starfree.languages.brasp.program import MASKS, Attention, Mask, Program
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.results import Run
from starfree.runtime.budget import Budget

# Takes the set of positions j where an atom holds to the set of positions i that attend to one.
_Fetch = Callable[[int], int]


def evaluate(program: Program, word: Word, budget: Budget) -> Run:
    machine = _Machine(program, word, budget)
    for _, value, attention in program.operations:
        bits = machine.value(value) if attention is None else machine.attend(attention, value)
        machine.vectors.append(bits)
    read_at = 0 if program.at == "first" else machine.positions.count - 1
    accepted = bool(machine.vectors[program.output] >> read_at & 1)
    shown = program.vectors.items()
    vectors = {name: machine.vectors[index] for name, index in shown}
    scores = {name: machine.scores[index] for name, index in shown if index in machine.scores}
    attended = AttendedPositions(scores, machine.positions.count, program.bos)
    return Run(accepted, word, vectors, program.bos, program.eos, attended)


class _Machine:
    def __init__(self, program: Program, word: Word, budget: Budget) -> None:
        self.terms = program.terms
        self.budget = budget
        self.positions = AtomBits(word, program.bos, program.eos)
        self.all = self.positions.all
        self.last = 1 << (self.positions.count - 1)
        self.vectors: list[int] = []
        self.scores: dict[int, SeenScores] = {}  # by operation, for the trace

    def atom(self, node: Node) -> int:
        if node.op == "vector":
            return self.vectors[int(node.label)]
        if node.op == "marker":
            return 1 if node.label == "BOS" else self.last
        return self.positions.where(node.op, node.label)

    def value(self, root: int, at_i: _Fetch = int, at_j: _Fetch = int) -> int:
        bits = {FALSE: 0, TRUE: self.all}
        for term in self.terms.below([root], self.budget):
            node = self.terms.nodes[term]
            if node.op == "not":
                bits[term] = bits[node.operands[0]] ^ self.all
            elif node.operands:
                left, right = node.operands
                bits[term] = connect(node.op, bits[left], bits[right], self.all)
            elif node.variables:
                bits[term] = (at_i if node.variables == ("i",) else at_j)(self.atom(node))
        return bits[root]

    def attend(self, attention: Attention, value: int) -> int:
        tie, mask, score, default = attention
        result = served = 0
        seen = self.scores[len(self.vectors)] = SeenScores(attention, [])
        for group in self.groups(score):
            hits = self.value(score, at_i=self.constant_from(lowest(group)))
            seen.groups.append((group, hits))
            fetch = self.selection(hits, tie, MASKS[mask])
            found = group & fetch(self.all)
            result |= found & self.value(value, at_j=fetch)
            served |= found
        if default is not None:
            return result | ~served & self.value(default)
        fetch = self.selection(self.all, tie, MASKS[mask])
        unmasked = fetch(self.all)
        at_eos = self.value(value, at_j=self.constant_from(highest(self.last)))
        return result | ~served & (unmasked & self.value(value, at_j=fetch) | ~unmasked & at_eos)

    def groups(self, score: int) -> list[int]:
        """The positions i, split so that those of one group give every j the same score."""
        groups = [self.all]
        for term in self.terms.below([score], self.budget):
            if self.terms.nodes[term].variables == ("i",):
                self.budget.check()
                bits = self.atom(self.terms.nodes[term])
                groups = [
                    part for group in groups for part in (group & bits, group & ~bits) if part
                ]
        return groups

    def constant_from(self, position: int) -> _Fetch:
        return lambda bits: self.all if bits >> position & 1 else 0

    def selection(self, hits: int, tie: str, mask: Mask) -> _Fetch:
        """Attention to `hits`. Positions that find none fetch 0."""
        if not hits:
            return lambda bits: 0
        rightmost = tie == "rightmost"
        if not (mask.after if rightmost else mask.before):  # each i takes the hit nearest to it
            return lambda bits: self.nearest(hits, bits, mask)
        chosen = highest(hits) if rightmost else lowest(hits)  # the same for each i that sees it
        earlier, here = (1 << chosen) - 1, 1 << chosen
        sees = mask.after * earlier | mask.here * here | mask.before * (self.all ^ earlier ^ here)
        return lambda bits: sees if bits & here else 0

    def nearest(self, hits: int, bits: int, mask: Mask) -> int:
        """Copy each hit's bit onward up to the next hit, twice as far in each round."""

        def onward(positions: int, distance: int) -> int:
            return positions << distance & self.all if mask.before else positions >> distance

        copied, clear, distance = hits & bits, self.all ^ hits, 1
        while clear and copied:  # `clear` has the positions with no hit within `distance`
            copied |= clear & onward(copied, distance)
            clear &= onward(clear, distance)
            distance *= 2
        return copied if mask.here else onward(copied, 1)
