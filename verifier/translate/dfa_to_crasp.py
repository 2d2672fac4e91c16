"""A DFA to C-RASP with prefix counts only, if its language is definable there.

A run enters and leaves each strongly connected component at most once, so two counts say whether it
is there. Within it, one count for each round of `algebra.potentials` narrows down the state. The
counts drift once the run has left, and no longer matter.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import count
from typing import TypeAlias

from starfree.automata.algebra.potentials import Split, splits
from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.explicit import Letter
from starfree.languages.crasp.program import OUTPUT, CountingProgram
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import FALSE, TRUE, Node, Terms

_Fact: TypeAlias = tuple[int, int]  # whether it holds before the symbol here, and after it


def dfa_to_crasp(
    graph: StateGraph, classes: Sequence[Sequence[Letter]], vocabulary: Vocabulary
) -> CountingProgram:
    """`classes` has the letters of each column."""
    translator = _Translator(graph, classes)
    accepted = (translator.add(states) for states in graph.components)
    return CountingProgram(vocabulary, translator.terms, {OUTPUT: translator.terms.any(accepted)})


class _Translator:
    def __init__(self, graph: StateGraph, classes: Sequence[Sequence[Letter]]) -> None:
        self.terms = Terms()
        self._graph, self._classes = graph, classes
        self._entries: dict[int, int] = defaultdict(lambda: FALSE)  # the run enters at this state

    def add(self, states: list[int]) -> int:
        """The next component. Returns the term for "the run is now in a final state of it"."""
        terms, graph, own = self.terms, self._graph, set(states)
        came = (TRUE, TRUE) if 0 in own else self._once(terms.any(self._entries[s] for s in states))
        known: dict[int, _Fact] = dict.fromkeys(states, (TRUE, TRUE))  # the run is in its block
        for split in splits(graph, states):
            known = self._narrowed(known, _integers(split), came[0])

        def goes_to(targets: set[int]) -> int:
            moves = {s: [a for a in graph.letters if graph.rows[s][a] in targets] for s in states}
            return self._takes((known[s][0], letters) for s, letters in moves.items())

        exits = {target for state in states for target in graph.rows[state]} - own
        left = self._once(terms.all((came[0], goes_to(exits))))
        before, after = (terms.all((came[k], terms.negate(left[k]))) for k in (0, 1))
        for target in sorted(exits):
            crossing = terms.all((before, goes_to({target})))
            self._entries[target] = terms.any((self._entries[target], crossing))
        final = [known[state][1] for state in states if graph.accepts[state]]
        return terms.all((after, TRUE if len(final) == len(states) else terms.any(final)))

    def _narrowed(
        self, known: Mapping[int, _Fact], potential: Mapping[int, int], came: int
    ) -> dict[int, _Fact]:
        """Count the potential, and add its value to what is known of each state."""
        terms, rows = self.terms, self._graph.rows
        steps: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for state, (block, _) in known.items():
            self._graph.budget.tick()
            for letter, target in enumerate(rows[state]):
                if target in known:
                    steps[potential[target] - potential[state]][block].add(letter)
        events = {
            weight: terms.all((came, self._takes(by.items()))) for weight, by in steps.items()
        }
        for state, weight in potential.items():
            events[weight] = terms.any((events.get(weight, FALSE), self._entries[state]))
        counts = [(weight, self._count(e)) for weight, e in events.items() if weight and e != FALSE]
        narrowed = {}
        for state, (before, after) in known.items():
            sums = ([(weight, both[k]) for weight, both in counts] for k in (0, 1))
            was, is_now = (self._equal(weighted, potential[state]) for weighted in sums)
            narrowed[state] = terms.all((before, was)), terms.all((after, is_now))
        return narrowed

    def _takes(self, moves: Iterable[tuple[int, Iterable[int]]]) -> int:
        """One of these conditions holds, and the symbol is in one of its columns."""
        terms, cases = self.terms, []
        for condition, some in moves:
            self._graph.budget.tick()
            columns = sorted(some)
            symbols = (terms.atom("symbol", at.symbol) for k in columns for at in self._classes[k])
            here = TRUE if len(columns) == len(self._classes) else terms.any(symbols)
            cases.append(terms.all((condition, here)))
        return terms.any(cases)

    def _count(self, event: int) -> tuple[int, int]:
        """How often it has happened before this position, and up to it."""
        add, total = self.terms.add, self.terms.add(Node("count", (event,)))
        here = add(Node("if", (event, self._number(1), self._number(0))))
        return add(Node("subtract", (total, here))), total

    def _once(self, event: int) -> _Fact:
        """It has happened before this position if "it has happened" holds for the second time."""
        if event == FALSE:
            return FALSE, FALSE
        after = self._more_than(event, 0)
        return self._more_than(after, 1), after

    def _more_than(self, event: int, times: int) -> int:
        total = self.terms.add(Node("count", (event,)))
        return self.terms.add(Node("compare", (total, self._number(times)), ">"))

    def _equal(self, weighted: Iterable[tuple[int, int]], value: int) -> int:
        """The weighted sum is this value. Each summand stands on the side where it is positive."""
        add, sides = self.terms.add, (list[int](), list[int]())
        for weight, term in weighted:
            scaled = add(Node("scale", (term,), abs(weight))) if abs(weight) > 1 else term
            sides[weight < 0].append(scaled)
        if value:
            sides[value > 0].append(self._number(abs(value)))
        sums = (reduce(lambda *two: add(Node("add", two)), s or [self._number(0)]) for s in sides)
        return add(Node("compare", tuple(sums), "="))

    def _number(self, value: int) -> int:
        return self.terms.atom("number", value)


def _integers(split: Split) -> dict[int, int]:
    """One potential, in small integers, that makes the whole split. It is 0 at the first state."""
    forms = split.potentials
    values = dict.fromkeys(forms, 0)
    for variable in sorted({variable for form in forms.values() for variable in form}):
        scale = math.lcm(*(form.get(variable, 0).denominator for form in forms.values()))
        parts = {state: int(form.get(variable, 0) * scale) for state, form in forms.items()}
        cases = {(split.earlier[state], values[state], parts[state]) for state in forms}
        # The least factor that makes no two cases equal.
        factor = next(
            f for f in count() if len({(k, v + f * p) for k, v, p in cases}) == len(cases)
        )
        values = {state: values[state] + factor * parts[state] for state in forms}
    return values
