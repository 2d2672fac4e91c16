"""A sentence whose subformulas have one variable to its minimal DFA, from the outside in.

Each `nearest` gets a track, as if its truth were written in the word. The sentence is then a
two-state automaton over those tracks. Each track is replaced by its definition in turn, outermost
first. No automaton on the way has a free variable, and none tells apart words that the sentence
treats alike.
"""

from __future__ import annotations

from typing import NamedTuple

from starfree.automata import atoms
from starfree.automata.bdds import NO, YES, Bdds
from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton, substitution
from starfree.automata.tracks import Tracks
from starfree.core.errors import Undecided
from starfree.logic.dag import FormulaDag, Ref
from starfree.runtime.trampoline import Steps, finish
from starfree.translate.dag_to_dfa.contest import Pace

_BEFORE, _HERE, _AFTER = -1, 0, 1


class _Bit(NamedTuple):
    """The truth of a subformula at a position, as a BDD over that position's tracks."""

    function: int
    reads: frozenset[int] = frozenset()  # the tracks, but for those of the letter


def substitute(dag: FormulaDag, sentence: int, tracks: Tracks, pace: Pace) -> Automaton:
    """The automaton of the `exists` node with this index."""
    body = dag.nodes[sentence].operands[0]
    defined = _TrackDefinitions(dag, body, tracks)
    defined.define(finish(defined.bit(body), dag.budget).function, _HERE)
    automaton = atoms.somewhere(defined.track - 1, dag.budget)
    while defined.definitions:
        dag.budget.check()
        pace(len(defined.definitions))
        function, source = defined.definitions.pop()
        diagrams = defined.bdds.diagrams
        automaton = substitution(automaton, defined.track, diagrams, function, source)
    return automaton


class _TrackDefinitions:
    """Defines each track as a function of the tracks, read here or at a neighbouring position."""

    def __init__(self, dag: FormulaDag, body: Ref, tracks: Tracks) -> None:
        self.dag = dag
        self.tracks = tracks
        self.settings = dag.budget.configuration.constructions
        self.bdds = Bdds(dag.budget)
        self.definitions: list[tuple[int, int]] = []
        self.known: dict[int, _Bit] = {}
        self.uses = dag.uses([body])
        self.height: dict[int, int] = {}
        for index in sorted(self.uses):
            dag.budget.tick()
            op, _, operands, _ = dag.nodes[index]
            below = max((self.height[literal >> 1] for literal, _ in operands), default=0)
            self.height[index] = below + (op in ("nearest", "exists"))

    @property
    def track(self) -> int:
        """The next one to be defined."""
        return FIRST_LETTER_TRACK + len(self.tracks.order) + len(self.definitions)

    def define(self, function: int, source: int) -> _Bit:
        if len(self.definitions) == self.settings.max_tracks:
            raise Undecided("there are too many subformulas to give each a track")
        made = _Bit(self.bdds.variable(self.track), frozenset([self.track]))
        self.definitions.append((function, source))
        return made

    def latch(self, value: _Bit, blocker: int, source: int) -> _Bit:
        """The value holds on that side, with no blocker nearer."""
        further = self.bdds.choose(blocker, NO, self.bdds.variable(self.track))
        return self.define(self.bdds.choose(value.function, YES, further), source)

    def bit(self, ref: Ref) -> Steps[_Bit]:
        index, op = ref[0] >> 1, self.dag[ref].op
        if op in ("first", "last"):  # a new track each time, which is removed at once
            function, reads = self.define(YES, _BEFORE if op == "first" else _AFTER)
            return _Bit(self.bdds.negate(function, ~ref[0] & 1), reads)
        if index not in self.known:
            bit = yield self.subformula(index)
            shared, single = self.settings.shared_connective_tracks, self.settings.connective_tracks
            if len(bit.reads) > (shared if self.uses[index] > 1 else single):
                bit = self.define(bit.function, _HERE)
            self.known[index] = bit
        function, reads = self.known[index]
        return _Bit(self.bdds.negate(function, ref[0] & 1), reads)

    def subformula(self, index: int) -> Steps[_Bit]:
        bdds = self.bdds
        op, label, operands, _ = self.dag.nodes[index]
        if not operands:
            return _Bit(NO if op == "false" else bdds.cube(self.tracks.of_atom(op, label)))
        bits: dict[Ref, _Bit] = {}
        for operand in sorted(operands, key=lambda ref: -self.height[ref[0] >> 1]):
            bits[operand] = yield self.bit(operand)  # the deepest is removed last
        first, second = bits[operands[0]], bits[operands[-1]]
        reads = first.reads | second.reads
        if op == "exists":
            before, after = self.latch(first, NO, _BEFORE), self.latch(first, NO, _AFTER)
            elsewhere = bdds.choose(before.function, YES, after.function)
            return self.define(bdds.choose(first.function, YES, elsewhere), _HERE)
        if op != "nearest":
            return _Bit(bdds.connect(op, first.function, second.function), reads)
        leftward, strict = label
        latch = self.latch(first, second.function, _BEFORE if leftward else _AFTER)
        return latch if strict else _Bit(self.definitions[-1][0], reads | latch.reads)
