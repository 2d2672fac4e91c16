"""The words of a language, as `count` and `sample` need them: by its DFA, or by its counts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias, cast

from starfree.automata.counting import UniformWords, WordGraph
from starfree.automata.explicit import Letter, letters_of
from starfree.automata.layers import LayeredWords, layers
from starfree.core.words import Signature
from starfree.languages.spec import Spec
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_dfa import LazyAutomaton, State
from starfree.translate.routes import to_dfa, to_unrolled

if TYPE_CHECKING:
    from starfree.languages.crasp.program import CountingProgram

# From a word to the legal next symbols after each of its prefixes, the empty one first.
Continuations: TypeAlias = Callable[[Sequence[Letter]], tuple[tuple[str, ...], ...]]


class RegularWords:
    def __init__(self, spec: Spec, signature: Signature, budget: Budget) -> None:
        self.signature = signature
        self._graph = WordGraph(to_dfa(spec, signature, budget), budget)

    def counts(self) -> Iterator[int]:
        """Of the accepted words of length 0, 1, 2 and so on."""
        return (row[0] for row in self._graph.counts(self._graph.final))

    def accepts(self, word: Sequence[Letter]) -> bool:
        return self._graph.states_along(word)[-1] in self._graph.final

    def uniform(self, accepted: bool, longest: int) -> UniformWords:
        graph = self._graph
        goals = graph.final if accepted else {*range(graph.dfa.states)} - graph.final
        return UniformWords(graph, goals, longest)

    def continuations(self, horizon: int) -> Continuations:
        """A DFA needs no horizon."""
        following = self._graph.continuations()
        return lambda word: tuple(following[state] for state in self._graph.states_along(word))


class CountingWords:
    """The same of a counting program, whose states are listed length by length."""

    def __init__(self, spec: Spec, signature: Signature, budget: Budget) -> None:
        self.signature, self._spec, self._budget = signature, spec, budget
        self._letters = letters_of(signature, budget)
        self._columns = {letter: k for k, letter in enumerate(self._letters)}
        symbols = [letter.symbol for letter in self._letters]
        self._automaton = LazyAutomaton(cast("CountingProgram", spec), symbols, budget)

    def counts(self) -> Iterator[int]:
        for layer in layers(self._automaton.start, self._automaton.successors, self._budget):
            yield sum(words for (_, verdict), words in layer.items() if verdict)

    def accepts(self, word: Sequence[Letter]) -> bool:
        state = self._automaton.start
        for letter in word:
            state = self._automaton.successors(state)[self._columns[letter]]
        return bool(state[1])

    def uniform(self, accepted: bool, longest: int) -> LayeredWords[State]:
        start, successors, budget = self._automaton.start, self._automaton.successors, self._budget
        counts = list(islice(layers(start, successors, budget), longest + 1))
        return LayeredWords(counts, successors, self._letters, lambda s: s[1] == accepted, budget)

    def continuations(self, horizon: int) -> Continuations:
        dfa = to_unrolled(self._spec, self._letters, horizon, self._budget)
        symbols = [letter.symbol for letter in self._letters]
        return lambda word: tuple(map(tuple, dfa.legal_along((c.symbol for c in word), symbols)))


Words: TypeAlias = RegularWords | CountingWords
Uniform: TypeAlias = UniformWords | LayeredWords[State]
