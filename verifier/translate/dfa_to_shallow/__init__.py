"""A DFA to a B-RASP program of a given attention depth, if a search finds one.

The cascade only looks back, and pays a layer for each step of its construction. Here a program is
guessed from sample words, out of attentions that look either way, and a wrong guess gives another
sample. Nothing rests on the guessing, since only a program that has been proved is returned.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, islice

from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.algebra.telling_words import Letters, TellingWords
from starfree.automata.explicit import Letter
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget
from starfree.translate.dfa_to_shallow.clues import clues_by_depth
from starfree.translate.dfa_to_shallow.rules import VerdictRule, learn
from starfree.translate.dfa_to_shallow.samples import PackedWords

_SHORT_WORDS = 130
_POSITIONS = 24_000  # of all the first samples
_LONGEST = 40  # letters of one of those
_GUESSES = 6
# Rules that all give one verdict are less often right on the samples by chance, so they come first.
_VERDICTS = ((False,), (True,), (False, True))


class ShallowSearch:
    """`classes` has the letters that each column of the DFA stands for."""

    def __init__(
        self, graph: StateGraph, classes: Sequence[Sequence[Letter]], vocabulary: Vocabulary
    ) -> None:
        self._graph, self._classes, self._vocabulary = graph, classes, vocabulary
        self._source = TellingWords(graph)
        self._words = dict.fromkeys(
            islice(self._source.short(), min(_SHORT_WORDS, 5 ** len(classes)))
        )
        size = 0
        while size < _POSITIONS:
            word = self._source.pumped(2 + size % 2, 2)
            size += sum(map(len, self._add(word))) if len(word) <= _LONGEST else 1

    def _add(self, word: Letters) -> list[Letters]:
        added = [word, *islice(self._source.near_misses(word, range(len(word) + 1)), 2)]
        self._words |= dict.fromkeys(added)
        return added

    def program(
        self, depth: int, wrong_on: Callable[[Program], Letters | None], budget: Budget
    ) -> Program | None:
        """`wrong_on` proves a program, or gives a word that it is wrong on."""
        samples, vectors = self._prepared(depth)
        for verdicts in _VERDICTS:
            for _ in range(_GUESSES):
                accepted = samples.touched(samples.of_words(self._source.verdict))
                if (rules := learn(samples, accepted, vectors, verdicts, budget)) is None:
                    break
                if (word := wrong_on(guess := self._written(samples.terms, rules, budget))) is None:
                    return guess
                self._add(word)
                samples, vectors = self._prepared(depth)
        return None

    def _prepared(self, depth: int) -> tuple[PackedWords, dict[bool, list[int]]]:
        """The samples, and the vectors for the rules at the last position and those at any."""
        graph, samples = self._graph, PackedWords(Terms(), list(self._words))
        letters = [samples.terms.atom("letter", a) for a in graph.letters]
        left = list(islice(clues_by_depth(graph, samples, "j<i"), depth))
        vectors = {False: [*letters, *chain(*left)]}
        if depth:  # looking for a position takes the last layer
            right = islice(clues_by_depth(graph, samples, "i<j"), depth - 1)
            vectors[True] = [*letters, *chain(*chain(*zip(left, right, strict=False)))]
        return samples, vectors

    def _written(self, source: Terms, rules: list[VerdictRule], budget: Budget) -> Program:
        output = FALSE
        for literals, anywhere, verdict in reversed(rules):
            applies = source.all(literals)
            if anywhere:
                applies = source.add(Node("attend", (applies, TRUE), ("rightmost", "j<=i")))
            output = (
                source.any((applies, output))
                if verdict
                else source.all((source.negate(applies), output))
            )
        terms, operations = Terms(), list[Operation]()
        at = {variable: {FALSE: FALSE, TRUE: TRUE} for variable in "ij"}
        for term in (term for term in source.below([output], budget) if term > TRUE):
            op, operands, label, _ = source.nodes[term]
            for variable, image in at.items():
                if op == "attend":
                    image[term] = terms.atom("vector", len(operations), variable)
                elif op == "letter":
                    image[term] = terms.any(
                        self._is(terms, one, variable) for one in self._classes[label]
                    )
                else:
                    image[term] = terms.combine(op, [image[k] for k in operands])
            if op == "attend":
                score, value = (at["j"][k] for k in operands)
                attention = Attention(label[0], label[1], score, FALSE)
                operations.append(Operation(f"A{len(operations) + 1}", value, attention))
        return Program(self._vocabulary, terms, (*operations, Operation("Y", at["i"][output])))

    def _is(self, terms: Terms, letter: Letter, variable: str) -> int:
        tests = [terms.atom("symbol", letter.symbol, variable)] if letter.symbol else []
        for prop in self._vocabulary.props:
            holds = terms.atom("prop", prop, variable)
            tests.append(holds if prop in letter.props else terms.negate(holds))
        return terms.all(tests)
