"""A DFA with one column for each letter, for work that walks along words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, product
from typing import NamedTuple

from starfree.automata.dfa import Dfa
from starfree.automata.graphs import reachable
from starfree.core.errors import Undecided
from starfree.core.words import NO_SYMBOL, Signature
from starfree.runtime.budget import Budget

_MOST_LETTERS = 2**20


class Letter(NamedTuple):
    """What one position of a word holds."""

    symbol: str
    props: tuple[str, ...]


def letters_of(signature: Signature, budget: Budget) -> tuple[Letter, ...]:
    """Every letter, in the order in which words are compared."""
    symbols, props = signature.symbols or (NO_SYMBOL,), signature.props
    if len(symbols) << len(props) > _MOST_LETTERS:
        raise Undecided(f"{len(props)} propositions make too many letters to list")
    letters = []
    for symbol, *truths in product(symbols, *[(False, True)] * len(props)):
        budget.tick()
        letters.append(Letter(str(symbol), tuple(compress(props, truths))))
    return tuple(letters)


@dataclass(frozen=True)
class ExplicitDfa:
    """A complete DFA whose initial state is 0."""

    rows: Sequence[Sequence[int]]  # the next state, by state and letter
    final: frozenset[int]
    viable: frozenset[int]  # the states from which some word, perhaps the empty one, is accepted

    @staticmethod
    def of(dfa: Dfa, letters: Sequence[Letter], budget: Budget) -> ExplicitDfa:
        true_tracks = [{dfa.tracks.of_prop[prop] for prop in letter.props} for letter in letters]
        rows = []
        for state in range(dfa.states):
            after_symbol, row = dfa.successors(state), []
            for letter, true in zip(letters, true_tracks, strict=True):
                budget.tick()
                row.append(dfa.leaf(after_symbol[letter.symbol], true))
            rows.append(row)
        return ExplicitDfa.from_rows(rows, dfa.accepting, budget)

    @staticmethod
    def from_rows(
        rows: Sequence[Sequence[int]], final: Collection[int], budget: Budget
    ) -> ExplicitDfa:
        return ExplicitDfa(rows, frozenset(final), reaching(rows, final, budget))

    def legal_tokens(self, state: int, symbols: Sequence[str]) -> list[str]:
        """The symbols, one for each column, that lead to a viable state; then EOS if it accepts."""
        targets = zip(symbols, self.rows[state], strict=True)
        return [s for s, target in targets if target in self.viable] + ["EOS"] * (
            state in self.final
        )

    def legal_along(self, word: Iterable[str], symbols: Sequence[str]) -> Iterator[list[str]]:
        """Those after each prefix of the word, the empty one first."""
        column = {symbol: k for k, symbol in enumerate(symbols)}
        states = accumulate(word, lambda state, symbol: self.rows[state][column[symbol]], initial=0)
        return (self.legal_tokens(state, symbols) for state in states)


def reaching(rows: Sequence[Sequence[int]], goals: Iterable[int], budget: Budget) -> frozenset[int]:
    """The states from which one of the goals can be reached, in zero or more steps."""
    sources: dict[int, set[int]] = defaultdict(set)
    for state, row in enumerate(rows):
        budget.tick()
        for target in row:
            sources[target].add(state)
    return frozenset(reachable(goals, lambda state: list(sources[state]), budget))
