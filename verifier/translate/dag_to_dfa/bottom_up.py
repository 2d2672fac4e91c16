"""Formulas to their minimal DFAs, by Büchi's construction: a product for each connective and a
subset construction for each quantifier, minimised at every step.

The innermost variable has the top track, where a projection finds it. A negation costs nothing: it
goes into the table of the product that uses it. An automaton is dropped after its last use.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from starfree.automata import atoms
from starfree.automata.graphs import reachable
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.languages.terms import TRUTH
from starfree.logic.dag import FormulaDag, Ref, Subformula, members
from starfree.translate.dag_to_dfa.contest import Pace


def _plan(dag: FormulaDag, roots: Sequence[Ref]) -> dict[int, list[Ref]]:
    """The nodes to build, with their operands. Unshared nested conjunctions are flattened."""
    uses = dag.uses(roots)
    plan: dict[int, list[Ref]] = {}
    wanted = [literal >> 1 for literal, _ in roots]
    while wanted:
        index = wanted.pop()
        if index in plan:
            continue
        node = dag.nodes[index]
        plan[index], stack = [], list(reversed(node.operands))
        while stack:
            dag.budget.tick()
            ref = stack.pop()
            if node.op == dag[ref].op == "and" and not ref[0] & 1 and uses[ref[0] >> 1] == 1:
                stack += dag.operands(ref)
            else:
                plan[index].append(ref)
                wanted.append(ref[0] >> 1)
    return plan


class _Factor(NamedTuple):
    """An operand of a product, with the product's track for each of its free variables."""

    size: int
    serial: int  # breaks ties
    automaton: Automaton
    negated: int
    tracks: Sequence[int]


class BottomUp:
    """Builds and caches the automata of nodes. If it is stopped, it loses only its last step."""

    def __init__(
        self, dag: FormulaDag, roots: Sequence[Ref], tracks: Tracks, empty: bool | None
    ) -> None:
        self.dag = dag
        self.budget = dag.budget
        self.tracks = tracks
        self.empty = empty
        self.plan = _plan(dag, roots)
        self.uses = Counter(ref[0] >> 1 for refs in (roots, *self.plan.values()) for ref in refs)
        self.built: dict[int, Automaton] = {}

    def result(self, root: Ref, pace: Pace) -> Automaton:
        """The automaton of a root. The last product also negates it, and sets the empty word."""
        index = root[0] >> 1
        if self.uses[index] > 1 or index in self.built or self.dag[root].op not in TRUTH:
            self.build(index, pace)
            return self.whole(root)
        for literal, _ in sorted(self.plan[index]):
            self.build(literal >> 1, pace)
        node = self.dag[root]
        table = [output ^ root[0] & 1 for output in TRUTH[node.op]]
        made = self.product(*self.last_two(node, self.plan[index], pace), table, self.empty)
        self.release(index)
        return made

    def build(self, wanted: int, pace: Pace = lambda _: None) -> Automaton:
        def unbuilt(index: int) -> list[int]:
            return [ref[0] >> 1 for ref in self.plan[index] if ref[0] >> 1 not in self.built]

        missing = () if wanted in self.built else reachable([wanted], unbuilt, self.budget)
        for done, index in enumerate(sorted(missing)):
            self.budget.check()
            pace(len(missing) - done)
            self.settle(index, self.construct(self.dag.nodes[index], self.plan[index]))
        return self.built[wanted]

    def lacks(self, index: int) -> bool:
        """Whether a node's automaton is still needed, and not yet built."""
        return self.uses[index] > 0 and index not in self.built

    def settle(self, index: int, automaton: Automaton) -> None:
        """Take this as a subformula's automaton, however it was found."""
        if index not in self.built:
            self.built[index] = automaton
            self.release(index)

    def release(self, user: int) -> None:
        """Drop the automata that only this node needed."""
        stack = list(self.plan[user])
        while stack:
            index = stack.pop()[0] >> 1
            self.uses[index] -= 1
            if not self.uses[index] and self.built.pop(index, None) is None:
                stack += self.plan[index]

    def whole(self, ref: Ref) -> Automaton:
        automaton = self.built[ref[0] >> 1]
        return automaton.complement(self.budget.check) if ref[0] & 1 else automaton

    def construct(self, node: Subformula, operands: list[Ref]) -> Automaton:
        if not operands:
            return self.atom(node)
        if node.op == "exists":
            return self.whole(operands[0]).exists(self.budget.check)
        if node.op == "nearest":  # the output is 1 for the value, else 2 for the blocker
            value, blocker = self.factors(node, operands)
            outcomes = self.product(value, blocker, (0, 2, 1, 1))
            return outcomes.nearest(node.label[0], node.label[1], self.budget.check)
        return self.product(*self.last_two(node, operands), TRUTH[node.op])

    def factors(self, node: Subformula, operands: list[Ref]) -> list[_Factor]:
        factors = []
        for serial, (literal, mask) in enumerate(operands):
            automaton = self.built[literal >> 1]
            tracks = [node.arity - 1 - variable for variable in reversed(members(mask))]
            factors.append(_Factor(automaton.size, serial, automaton, literal & 1, tracks))
        return factors

    def last_two(
        self, node: Subformula, operands: list[Ref], pace: Pace = lambda _: None
    ) -> tuple[_Factor, _Factor]:
        """Combine the smallest factors until two are left."""
        factors = self.factors(node, operands)
        heapq.heapify(factors)
        while len(factors) > 2:
            pace(len(factors) - 1)
            left, right = heapq.heappop(factors), heapq.heappop(factors)
            made = self.product(left, right, TRUTH[node.op])
            heapq.heappush(factors, _Factor(made.size, left.serial, made, 0, ()))
        return factors[0], factors[1]

    def product(
        self, left: _Factor, right: _Factor, table: Sequence[int], empty: bool | None = None
    ) -> Automaton:
        self.budget.check()
        signed = [table[row ^ (2 * left.negated + right.negated)] for row in range(4)]
        return left.automaton.product(
            right.automaton, signed, self.budget.check, left.tracks, right.tracks, empty
        )

    def atom(self, node: Subformula) -> Automaton:
        budget = self.budget
        match node.op:
            case "symbol" | "prop":
                return atoms.letter(self.tracks.of_atom(node.op, node.label), budget)
            case "mod":
                return atoms.modulo(node.label[0], node.label[1], budget)
            case "order":
                return atoms.not_before(bool(node.label), budget)
            case "offset":
                return atoms.offset(node.label, budget)
        return {"first": atoms.first, "last": atoms.last, "false": atoms.nothing}[node.op](budget)
