"""A sentence that looks only ahead to its minimal DFA, in one pass over the states.

A state is what the rest of the word owes, as a Boolean function of *debts*: the letter and the
temporal subformulas at the next position. The kernel needs each debt restated one step further on.
"""

from __future__ import annotations

from functools import partial

from starfree.automata.functions import NO, YES, Functions
from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton, progression
from starfree.automata.tracks import Tracks
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref
from starfree.runtime.trampoline import Steps, finish
from starfree.translate.dag_to_dfa.contest import Pace

# A subformula at a position is a function of that position's letter and the next one's debts (the
# views _FIRST and _LATER, by where the position is), or of its own debts (the view _OWED).
_FIRST, _LATER, _OWED = range(3)

_Search = tuple[Ref, Ref]  # a value that must come no later than a blocker


def progress(dag: FormulaDag, sentence: Ref, tracks: Tracks, pace: Pace) -> Automaton:
    """The sentence may be a Boolean combination. The automaton rejects the empty word."""
    pace(0)  # its end cannot be foreseen, and it is most often the quickest
    return _Progression(dag, tracks).automaton(sentence)


class _Progression:
    def __init__(self, dag: FormulaDag, tracks: Tracks) -> None:
        self.dag = dag
        self.tracks = tracks
        self.functions = Functions(dag.budget)
        self.goes_on = FIRST_LETTER_TRACK + len(tracks.order)
        # The debts of letters lie under those of subformulas, where they are cheapest to expand.
        self.letter_shift = len(tracks.order) + 2 * len(dag.nodes) + 3
        self.known: dict[tuple[int, int], int] = {}
        self.debts: dict[object, int] = {}  # a search or a subformula -> its track
        self.expansions: dict[int, int] = {}
        self.unexpanded: list[tuple[int, partial[Steps[int]]]] = []

    def automaton(self, sentence: Ref) -> Automaton:
        functions, budget = self.functions, self.dag.budget
        start = finish(self.view(sentence, _FIRST), budget)
        while self.unexpanded:
            track, expansion = self.unexpanded.pop()
            self.expansions[track] = finish(expansion(), budget)
        return progression(functions.diagrams, start, self.goes_on, self.expansions)

    def debt(self, key: object, rank: int, expansion: partial[Steps[int]]) -> int:
        if key not in self.debts:
            self.debts[key] = self.goes_on + 1 + rank
            self.unexpanded.append((self.debts[key], expansion))
        return self.functions.variable(self.debts[key])

    def next(self, owed: int) -> int:
        return self.functions.choose(self.functions.variable(self.goes_on), owed, NO)

    def search(self, search: _Search, index: int, view: int) -> Steps[int]:
        """The value comes, here or later, with no blocker before it."""
        value, blocker = search
        if blocker == TRUE or self.needs_first(value):
            found: int = yield self.view(value, view)
            return found
        if view == _OWED:
            return self.debt(search, 2 * index, partial(self.search, search, index, _LATER))
        later = self.next((yield self.search(search, index, _OWED)))
        later = self.functions.choose((yield self.view(blocker, view)), NO, later)
        return self.functions.choose((yield self.view(value, view)), YES, later)

    def needs_first(self, ref: Ref) -> bool:
        node = self.dag[ref]
        parts = node.operands if node.op == "and" and not ref[0] & 1 else ()
        return any(not part[0] & 1 and self.dag[part].op == "first" for part in parts)

    def view(self, ref: Ref, view: int) -> Steps[int]:
        key = (ref[0] >> 1, view)
        if key not in self.known:
            self.known[key] = yield self.subformula(*key)
        return self.functions.negate(self.known[key], ref[0] & 1)

    def subformula(self, index: int, view: int) -> Steps[int]:
        functions = self.functions
        op, label, operands, _ = self.dag.nodes[index]
        if op in ("and", "xor"):
            left = yield self.view(operands[0], view)
            return functions.connect(op, left, (yield self.view(operands[1], view)))
        if op in ("symbol", "prop"):
            tests = self.tracks.of_atom(op, label)
            if view == _OWED:
                self.expansions |= {t + self.letter_shift: functions.variable(t) for t, _ in tests}
                tests = [(t + self.letter_shift, bit) for t, bit in tests]
            return functions.cube(tests)
        if op in ("first", "false"):
            return YES if op == "first" and view == _FIRST else NO
        if op == "exists" or (op == "nearest" and not label[1]):
            blocker = FALSE if op == "exists" else operands[1]
            found: int = yield self.search((operands[0], blocker), index, view)
            return found
        if view == _OWED:
            return self.debt(index, 2 * index + 1, partial(self.subformula, index, _LATER))
        if op == "last":
            return functions.negate(self.next(YES))
        return self.next((yield self.search((operands[0], operands[1]), index, _OWED)))
