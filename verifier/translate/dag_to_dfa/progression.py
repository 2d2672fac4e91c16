"""A sentence that looks only ahead to its minimal DFA, by formula progression.

A state is what the rest of the word must satisfy: a Boolean function of *obligations*, which are
the letter and the temporal subformulas at the next position. This module gives the kernel each
obligation's *expansion*: `a U b` is `b`, or else `a` and `a U b` one position later. The kernel
then explores the states in one pass, and minimises.
"""

from __future__ import annotations

from functools import partial

from starfree.automata.bdds import NO, YES, Bdds
from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton, progression
from starfree.automata.tracks import Tracks
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref
from starfree.runtime.trampoline import Steps, finish
from starfree.translate.dag_to_dfa.contest import Pace

# A subformula at a position is a function of that position's letter and the next one's obligations
# (the views _FIRST and _LATER, by where the position is), or of its own obligations (_OWED).
_FIRST, _LATER, _OWED = range(3)

_Search = tuple[Ref, Ref]  # a value that must come no later than a blocker


def progress(dag: FormulaDag, sentence: Ref, tracks: Tracks, pace: Pace) -> Automaton:
    """The sentence may be a Boolean combination. The automaton rejects the empty word."""
    pace(0)  # its end cannot be foreseen, and it is most often the quickest
    return _Progression(dag, tracks).automaton(sentence)


class _Progression:
    """Gives each obligation a BDD variable, and computes its expansion."""

    def __init__(self, dag: FormulaDag, tracks: Tracks) -> None:
        self.dag = dag
        self.tracks = tracks
        self.bdds = Bdds(dag.budget)
        self.goes_on = FIRST_LETTER_TRACK + len(tracks.order)
        # Letters get the lowest variables in the order, where they are cheapest to expand.
        self.letter_shift = len(tracks.order) + 2 * len(dag.nodes) + 3
        self.known: dict[tuple[int, int], int] = {}
        self.obligations: dict[object, int] = {}  # a search or a subformula -> its track
        self.expansions: dict[int, int] = {}
        self.unexpanded: list[tuple[int, partial[Steps[int]]]] = []

    def automaton(self, sentence: Ref) -> Automaton:
        bdds, budget = self.bdds, self.dag.budget
        start = finish(self.view(sentence, _FIRST), budget)
        while self.unexpanded:
            track, expansion = self.unexpanded.pop()
            self.expansions[track] = finish(expansion(), budget)
        return progression(bdds.diagrams, start, self.goes_on, self.expansions)

    def obligation(self, key: object, rank: int, expansion: partial[Steps[int]]) -> int:
        if key not in self.obligations:
            self.obligations[key] = self.goes_on + 1 + rank
            self.unexpanded.append((self.obligations[key], expansion))
        return self.bdds.variable(self.obligations[key])

    def next(self, owed: int) -> int:
        """There is a next position, and this holds there."""
        return self.bdds.choose(self.bdds.variable(self.goes_on), owed, NO)

    def search(self, search: _Search, index: int, view: int) -> Steps[int]:
        """The value comes, here or later, with no blocker before it."""
        value, blocker = search
        if blocker == TRUE or self.needs_first(value):
            found: int = yield self.view(value, view)
            return found
        if view == _OWED:
            return self.obligation(search, 2 * index, partial(self.search, search, index, _LATER))
        later = self.next((yield self.search(search, index, _OWED)))
        later = self.bdds.choose((yield self.view(blocker, view)), NO, later)
        return self.bdds.choose((yield self.view(value, view)), YES, later)

    def needs_first(self, ref: Ref) -> bool:
        """Whether the ref can hold only at the first position, so that a search need not go on."""
        node = self.dag[ref]
        parts = node.operands if node.op == "and" and not ref[0] & 1 else ()
        return any(not part[0] & 1 and self.dag[part].op == "first" for part in parts)

    def view(self, ref: Ref, view: int) -> Steps[int]:
        key = (ref[0] >> 1, view)
        if key not in self.known:
            self.known[key] = yield self.subformula(*key)
        return self.bdds.negate(self.known[key], ref[0] & 1)

    def subformula(self, index: int, view: int) -> Steps[int]:
        bdds = self.bdds
        op, label, operands, _ = self.dag.nodes[index]
        if op in ("and", "xor"):
            left = yield self.view(operands[0], view)
            return bdds.connect(op, left, (yield self.view(operands[1], view)))
        if op in ("symbol", "prop"):
            tests = self.tracks.of_atom(op, label)
            if view == _OWED:
                self.expansions |= {t + self.letter_shift: bdds.variable(t) for t, _ in tests}
                tests = [(t + self.letter_shift, bit) for t, bit in tests]
            return bdds.cube(tests)
        if op in ("first", "false"):
            return YES if op == "first" and view == _FIRST else NO
        if op == "exists" or (op == "nearest" and not label[1]):
            blocker = FALSE if op == "exists" else operands[1]
            found: int = yield self.search((operands[0], blocker), index, view)
            return found
        if view == _OWED:
            return self.obligation(index, 2 * index + 1, partial(self.subformula, index, _LATER))
        if op == "last":
            return bdds.negate(self.next(YES))
        return self.next((yield self.search((operands[0], operands[1]), index, _OWED)))
