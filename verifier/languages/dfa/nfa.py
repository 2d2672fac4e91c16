"""A nondeterministic automaton, whose edges are guarded by Boolean terms.

The atoms of a guard are `symbol`, `prop` and, as in an expression, `class`. The automaton stays as
it was written, so that a word can be run on it even where its DFA is out of reach.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from starfree.core.options import Options
from starfree.core.words import Word
from starfree.languages.bitsets import AtomBits, connect
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.terms import Terms
from starfree.results import Run
from starfree.runtime.budget import Budget

EMPTY_STEP = ""  # in place of a symbol, as automata-lib writes it


class Edge(NamedTuple):
    guard: int | None  # None for an empty step, which reads no position
    target: int


@dataclass(frozen=True, eq=False, repr=False)
class Nfa(Spec):
    """It accepts a word if some path that reads the word ends in a final state."""

    kind = "dfa"
    states: tuple[str, ...]
    terms: Terms
    edges: tuple[Sequence[Edge], ...]  # those that leave each state
    initial: int
    final: frozenset[int]

    def read_with(self, options: Options) -> Self:
        return self

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": len(self.states)}

    def closure(self, states: Iterable[int], budget: Budget) -> set[int]:
        """These states, and all that empty steps lead to."""
        found = set(states)
        stack = list(found)
        while stack:
            budget.tick()
            for guard, target in self.edges[stack.pop()]:
                if guard is None and target not in found:
                    found.add(target)
                    stack.append(target)
        return found

    def evaluate(self, word: Word, budget: Budget) -> Run:
        letters = list(zip(word.symbols, word.props, strict=True))
        bits = {letter: bit for bit, letter in enumerate(dict.fromkeys(letters))}
        holds = where_true(self.terms, Word.of_letters(list(bits)), budget)
        reached = self.closure([self.initial], budget)
        for bit in map(bits.__getitem__, letters):
            edges = (edge for state in reached for edge in self.edges[state])
            taken = (to for guard, to in edges if guard is not None and holds[guard] >> bit & 1)
            reached = self.closure(taken, budget)
        return Run(not self.final.isdisjoint(reached), word)

    def text(self, budget: Budget) -> str:
        from starfree.languages.dfa.printer import write_nfa

        return write_nfa(self, budget)


def where_true(terms: Terms, word: Word, budget: Budget) -> list[int]:
    """For each guard, the positions of the word whose letters satisfy it, as bits."""
    positions = AtomBits(word)
    holds = [0, positions.all]
    for op, operands, label, _ in terms.nodes[2:]:
        budget.tick()
        if op == "not":
            holds.append(holds[operands[0]] ^ positions.all)
        elif operands:
            holds.append(connect(op, holds[operands[0]], holds[operands[1]], positions.all))
        elif op == "class":
            holds.append(sum(positions.where("symbol", s) for s in {*word.symbols} if label.has(s)))
        else:
            holds.append(positions.where(op, label))
    return holds


def automaton_of(
    vocabulary: Vocabulary,
    states: Iterable[str],
    rows: Sequence[Mapping[str, Collection[int]]],
    initial: int,
    final: Iterable[int],
    budget: Budget,
) -> TransitionTable | Nfa:
    """From each state's targets for each symbol. It is a table if it is deterministic."""
    table, forks = [], not vocabulary.symbols  # a table needs a symbol
    for row in rows:
        budget.tick()
        forks = forks or any(len(row[symbol]) > (symbol != EMPTY_STEP) for symbol in row)
        table.append({symbol: target for symbol in row for target in row[symbol]})
    if not forks:
        return TransitionTable(vocabulary, tuple(states), tuple(table), initial, frozenset(final))
    terms, edges = Terms(), []
    guards = {symbol: terms.atom("symbol", symbol) for symbol in vocabulary.symbols}
    for row in rows:
        budget.tick()
        edges.append([Edge(guards.get(symbol), target) for symbol in row for target in row[symbol]])
    return Nfa(vocabulary, tuple(states), terms, tuple(edges), initial, frozenset(final))
