"""A counter-free DFA to a star-free expression, one strongly connected component at a time.

A run passes through a sequence of components, which is a concatenation. Only staying inside one
needs a monoid, and that of a component can be exponentially smaller than that of the whole DFA.
"""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.graphs import strong_components
from starfree.automata.rows import StepLimit, SymbolDfa
from starfree.languages.re.builder import ExpressionBuilder
from starfree.languages.terms import FALSE
from starfree.translate.dfa_to_re.monoid import Monoid, Recogniser


def star_free_terms(rows: SymbolDfa, builder: ExpressionBuilder, limit: StepLimit) -> list[int]:
    """Two terms for the language: one lists the ways to accept, and one the ways to reject."""
    states = range(len(rows.next))
    found = strong_components(states, rows.next.__getitem__, builder.budget)
    components = [_Component(members, rows, builder, limit) for members in found]
    entries = {0}.union(*(component.exits for component in components))
    terms = []
    for final in (rows.final, frozenset(states) - rows.final):
        onward: dict[int, int] = {}  # state -> the words that are accepted from there
        for component in reversed(components):
            for entry in filter(entries.__contains__, component.members):
                onward[entry] = component.accepted_from(entry, final, onward)
        terms.append(onward[0])
    return [terms[0], builder.complement(terms[1])]


class _Component:
    """One strongly connected component: the words that stay in it, and its exits."""

    def __init__(
        self, members: list[int], rows: SymbolDfa, builder: ExpressionBuilder, limit: StepLimit
    ) -> None:
        self.members = members
        self.letters = rows.letters
        self.builder = builder
        self.index = {state: k for k, state in enumerate(members)}
        # The state outside, then the letter -> the members from which that letter leads there.
        self.exits: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        maps: list[list[int]] = [[] for _ in rows.letters]
        for state in members:
            builder.budget.tick()
            for letter, target in enumerate(rows.next[state]):
                maps[letter].append(self.index.get(target, len(members)))
                if target not in self.index:
                    self.exits[target][letter].append(state)
        self.recogniser = None
        if len(members) > 1:
            self.recogniser = Recogniser(Monoid(maps, limit), rows.letters, builder, limit)
        else:
            loops = (letter for letter, map_ in zip(rows.letters, maps, strict=True) if not map_[0])
            self.stay = builder.only(symbol for letter in loops for symbol in letter)

    def within(self, entry: int, goals: list[int]) -> int:
        """The words that lead from the entry to a goal without leaving."""
        if self.recogniser is None:
            return self.stay if goals else FALSE
        return self.recogniser.leading(self.index[entry], {self.index[goal] for goal in goals})

    def accepted_from(self, entry: int, final: frozenset[int], onward: dict[int, int]) -> int:
        builder = self.builder
        ways = [self.within(entry, [state for state in self.members if state in final])]
        for target, by_letter in self.exits.items():
            if onward[target] == FALSE:
                continue
            symbols: dict[tuple[int, ...], list[str]] = defaultdict(list)
            for letter, sources in by_letter.items():
                symbols[tuple(sources)] += self.letters[letter]
            for goals, group in symbols.items():
                inside = self.within(entry, list(goals))
                ways.append(builder.cat(inside, builder.one_of(group), onward[target]))
        return builder.any(ways)
