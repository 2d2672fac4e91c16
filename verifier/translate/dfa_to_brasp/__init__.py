"""A DFA to B-RASP, if its language is star-free or at least in AC⁰ (Krohn and Rhodes).

A run enters each strongly connected component at most once, so one latch says whether it is there.
That is all that a component of one state needs. In a larger one a cascade tells the state: see
`algebra.cascade`, and `levels.py` for its terms. Where the component has counters, the
cascade reads the position by a modulus: see `algebra.counters`.

Every attention is `rightmost [j<i, reset(j)] value(j)`, so the program is also a formula of past
LTL. The cascade of a component can be exponential in its size.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from starfree.automata.algebra.counters import Component, Components
from starfree.languages.brasp.program import Program
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import FALSE, TRUE
from starfree.translate.dfa_to_brasp.latches import Latches
from starfree.translate.dfa_to_brasp.levels import CascadeLatches


def dfa_to_brasp(
    components: Components, vocabulary: Vocabulary, eos: bool, tie: str = "rightmost"
) -> Program:
    """Each component's modulus must have outgrown its counters.

    With `eos` the program has that marker, and so a verdict on the empty word. The `tie` may be
    "leftmost" if each component is one state.
    """
    translator = _ComponentTranslator(components, after=not eos, set_once=tie == "leftmost")
    for component in components:
        translator.add(component)
    terms, budget = translator.terms, translator.latches.budget
    outputs = (
        terms.any(translator.verdicts[True]),
        terms.negate(terms.any(translator.verdicts[False])),
    )
    output = min(outputs, key=lambda term: len(terms.below([term], budget)))
    return Program(vocabulary, *translator.latches.operations(output, tie), eos=eos)


class _ComponentTranslator:
    """Adds the latches of one component after another, and collects the terms for each verdict."""

    def __init__(self, components: Components, after: bool, set_once: bool) -> None:
        self.guards = components.guards
        self.latches = Latches(self.guards)
        self.terms = self.latches.terms
        self.after = after  # whether the verdict is read after a letter, or before a marker
        self.set_once = set_once  # whether every latch must keep the first value that it is given
        self.entries: dict[int, int] = defaultdict(lambda: FALSE)  # the run enters at this state
        self.verdicts: dict[bool, list[int]] = {True: [], False: []}

    def add(self, component: Component) -> None:
        terms, guards, states = self.terms, self.guards, component.states
        entries = {state: self.entries[state] for state in states if state in self.entries}
        levels = None
        if len(states) > 1:
            levels = CascadeLatches(
                self.latches, component.cascade(), self._letters(component), entries
            )

        def among(some: Collection[int], after: bool = False) -> int:
            return levels.among(some, after) if levels else TRUE if some else FALSE

        def takes(edges: Iterable[tuple[int, int]]) -> int:
            """In one of these states, the letter is in its guard."""
            sources = defaultdict(list)
            for state, guard in edges:
                guards.budget.tick()
                sources[self.latches.letter(guard)].append(state)
            sources.pop(FALSE, None)
            return terms.any(terms.all((among(some), letter)) for letter, some in sources.items())

        own, exits = set(states), defaultdict(list)
        enters = terms.any(entries.values())
        leaves = takes((state, guards.leaving(state, own)) for state in states)
        inside = self._inside(enters, leaves, 0 in own)
        for state in states:
            for target, guard in guards.edges(state).items():
                if target not in own:
                    exits[target].append((state, guard))
        for target, edges in exits.items():
            crossing = terms.all((inside[0], takes(edges)))
            self.entries[target] = terms.any((self.entries[target], crossing))
        for verdict, found in self.verdicts.items():
            some = [state for state in states if guards.accepts[state] == verdict]
            found.append(terms.all((inside[self.after], among(some, self.after))))

    def _inside(self, enters: int, leaves: int, initial: bool) -> tuple[int, int]:
        """Whether the run is in a component before a position, and after it."""
        terms, latch = self.terms, self.latches.latch
        if not self.set_once:
            return latch("In", terms.any((enters, leaves)), enters, initial)
        came_before, came_after = latch("Came", enters, TRUE, initial)
        left_before, left_after = latch("Left", terms.all((came_before, leaves)), TRUE, False)
        before = terms.all((came_before, terms.negate(left_before)))
        return before, terms.all((came_after, terms.negate(left_after)))

    def _letters(self, component: Component) -> list[list[int]]:
        """For each class of letters, the guards of the component's edges or their negations."""
        own = set(component.states)
        edges = {
            self.latches.letter(guard): (state, target)
            for state in component.states
            for target, guard in self.guards.edges(state).items()
            if target in own
        }
        known = []
        for row in component.maps:
            self.guards.budget.check()
            known.append(
                [
                    term if row.get(state) == target else self.terms.negate(term)
                    for term, (state, target) in sorted(edges.items())
                ]
            )
        return known
