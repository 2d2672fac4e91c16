"""The automaton engine's kernel on the auditor's lowering, keeping every DFA on the way.

Formulas are built bottom-up. A verdict of the circuit is built top-down: each lookup has a track,
and the tracks are replaced by their definitions, outermost first.
"""

from __future__ import annotations

from typing import Any

from starfree.automata.bdds import NO, Bdds
from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton, chain, substitution
from starfree.automata.tracks import Tracks
from starfree.core.errors import Undecided
from starfree.proof.auditor.automata import STORED, Automata
from starfree.proof.auditor.certificate import StoredDfa, read_dfa
from starfree.proof.auditor.circuit import GATES
from starfree.proof.auditor.diagrams import Dfa
from starfree.proof.auditor.formulas import Formula
from starfree.proof.auditor.question import Question
from starfree.translate.nfa_to_dfa import nfa_to_dfa

_BEFORE, _HERE, _AFTER = -1, 0, 1  # where a substitution reads its definition
_ANY_SIZE = 2**31 - 1
_FEW_CLOCKS = 4


class DfaBuilder:
    """`automata` is the auditor's view of the same tracks and DFAs."""

    def __init__(self, question: Question, backward: bool = False) -> None:
        self._question, self._circuit, self._backward = question, question.circuit, backward
        self._budget, self._formulas = self._circuit.budget, list(question.formulas.numbers)
        tracked = self._tracked_nodes()
        self._kept = self._clocks(tracked)
        self._tracks = sorted(tracked, key=lambda node: node not in self._kept)
        self.automata = Automata(self._circuit, self._tracks)
        self._track_of = {node: k for k, node in enumerate(self.automata.tracks)}
        self._built: list[Automaton] = []
        latches = any(self._circuit.nodes[node][0] == "latch" for node in self._tracks)
        self.can_mirror = not (latches or self._formulas)

    def _tracked_nodes(self) -> list[int]:
        """Latches come first, since only the last track can be replaced, and a latch never is.

        A gate gets a track if it would otherwise read many, so that no definition is large.
        """
        circuit, limit = self._circuit, self._budget.configuration.certificates.gate_tracks
        roots = [verdict for verdict in self._question.verdicts if isinstance(verdict, int)]
        roots += (formula.label for formula in self._formulas if formula.op == "holds")
        cone, reads = circuit.cone(roots), dict[int, frozenset[int]]()
        tracked = [node for node in cone if circuit.nodes[node][0] == "latch"]
        for node in cone:
            op, a, b = circuit.nodes[node]
            reads[node] = reads[a >> 1] | reads[b >> 1] if op == "and" else frozenset()
            if op in GATES and (op != "and" or len(reads[node]) > limit):
                tracked.append(node)
                reads[node] = frozenset([node])
        return tracked

    def _clocks(self, tracked: list[int]) -> set[int]:
        """The tracks that only count the positions read so far. They are never replaced.

        Until the last of a chain of them was replaced, a DFA would have to recall as many letters.
        """
        nodes, behind = self._circuit.nodes, "after" if self._backward else "before"
        clocks = {0}
        for node in self._circuit.cone(2 * node for node in tracked):
            op, a, b = nodes[node]
            if op in ("and", behind) and a >> 1 in clocks and b >> 1 in clocks:
                clocks.add(node)
        many = len(clocks := clocks.intersection(tracked)) > _FEW_CLOCKS
        return clocks if many else set()

    def of_formulas(self) -> dict[str, Any]:
        """The certificate's fields for the formulas."""
        stored = []
        for formula in self._formulas:
            self._budget.check()
            if formula.op in STORED:
                self._built.append(self._construct(formula))
                stored.append(_stored(self._built[-1], formula.arity))
                dfa = read_dfa(stored[-1], range(-formula.arity, len(self._track_of)), formula.op)
            else:
                dfa = self.automata.own(formula)
                self._built.append(self._in_kernel(dfa, formula.arity))
            self.automata.dfas.append(dfa)
        return {"tracks": self._tracks, "automata": stored}

    def _construct(self, formula: Formula) -> Automaton:
        (op, label, operands, arity), poll = formula, self._budget.check
        parts = [self._built[operand.number] for operand in operands]
        if op == "product":
            left, right = ([arity - 1 - v for v in reversed(each.variables)] for each in operands)
            return parts[0].product(parts[1], label, poll, left, right)
        if op == "exists":
            return parts[0].exists(poll)
        if op == "nfa":
            return nfa_to_dfa(
                label, Tracks(self._question.signature, self._circuit.props), self._budget
            )
        made = chain(parts, len(parts), op == "star", _ANY_SIZE, poll)
        assert made is not None
        return made if op == "cat" else made.product(made, (0, 0, 0, 1), poll, empty=True)

    def _in_kernel(self, dfa: Dfa, arity: int) -> Automaton:
        found, stack = set[int](), list(dfa.roots)
        while stack:
            if (ref := stack.pop()) >= 0 and ref not in found:
                found.add(ref)
                stack += dfa.nodes[ref][1:]
        new = {ref: k for k, ref in enumerate(sorted(found))}
        nodes = [
            (
                track + (arity if track < 0 else FIRST_LETTER_TRACK),
                new.get(low, low),
                new.get(high, high),
            )
            for track, low, high in map(dfa.nodes.__getitem__, new)
        ]
        roots = [new.get(root, root) for root in dfa.roots]
        return Automaton.of(nodes, roots, dfa.accepts, self._budget.check)

    def chains(self) -> dict[str, Any]:
        """The certificate's fields for a proof by automata alone."""
        settings, backward, chains, size = self._budget.configuration, self._backward, [], 0
        if len(self._tracks) > settings.constructions.max_tracks:
            raise Undecided("there are too many lookups to give each a track")
        bdds, functions = Bdds(self._budget), {0: NO}
        for verdict in self._question.verdicts:
            if isinstance(verdict, int):
                automaton = self._in_kernel(self.automata.verdict(verdict, backward), 0)
            else:
                automaton = self._built[verdict.number]
            chains.append(steps := list[tuple[int, Automaton]]())
            for node in reversed(self._tracks):
                self._budget.check()
                if self._circuit.nodes[node][0] == "latch" or node in self._kept:
                    break
                track = FIRST_LETTER_TRACK + self._track_of[node]
                definition, source = self._definition(node, bdds, functions)
                new = substitution(
                    automaton, track, bdds.diagrams, definition, -source if backward else source
                )
                if new is not automaton:
                    steps.append((node, automaton := new))
                    size += new.size
                if size > settings.certificates.max_chain_size:
                    raise Undecided("the chain of automata is too large to keep")
        stored = [[(node, self._step(each)) for node, each in steps] for steps in chains]
        return {
            "method": "automata",
            "tracks": self._tracks,
            "backward": backward,
            **({"kept": sorted(self._kept)} if self._kept else {}),
            "chains": stored,
        }

    def _step(self, automaton: Automaton) -> StoredDfa:
        self._budget.check()
        return _stored(automaton, 0)

    def _definition(self, node: int, bdds: Bdds, functions: dict[int, int]) -> tuple[int, int]:
        """What a node is as a function of the tracks, and where that function is read."""

        def function(literal: int) -> int:
            return bdds.negate(functions[literal >> 1], literal & 1)

        op, a, b = self._circuit.nodes[node]
        for below in self._circuit.cone([2 * node, a, b], self._track_of):
            if below in self._track_of:
                functions[below] = bdds.variable(FIRST_LETTER_TRACK + self._track_of[below])
            elif below not in functions:
                left, right = map(function, self._circuit.nodes[below][1:])
                functions[below] = bdds.connect("and", left, right)
        if op == "and":
            return bdds.connect(op, function(a), function(b)), _HERE
        onward = bdds.choose(function(a), function(b), functions[node])
        return onward, _BEFORE if op == "before" else _AFTER


def _stored(automaton: Automaton, arity: int) -> StoredDfa:
    nodes, roots, outputs = automaton.parts()
    cells = [cell for node in nodes for cell in node]
    cells[::3] = [k - (arity if k < FIRST_LETTER_TRACK else FIRST_LETTER_TRACK) for k in cells[::3]]
    return {
        "nodes": cells,
        "roots": roots,
        "accepting": [k for k, out in enumerate(outputs) if out],
    }
