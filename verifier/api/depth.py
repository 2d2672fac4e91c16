"""Bounds on the attention depth that a star-free language needs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice

from starfree.api.procedure import Check
from starfree.automata.algebra.position_types import Types, confused, pumped_pairs
from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.algebra.telling_words import Letters, TellingWords
from starfree.automata.dfa import Dfa
from starfree.automata.explicit import Letter
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.options import Options
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import read
from starfree.inputs.raw import RawInput
from starfree.languages.brasp.program import Program
from starfree.languages.spec import Spec
from starfree.logic.witnesses import confirmed
from starfree.results.descriptions import AttentionDepth
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate import routes
from starfree.translate.class_routes import require_one_language
from starfree.translate.dfa_to_shallow import ShallowSearch

_SHORT_WORDS = 2_000
_PUMPED = (60_000, 400_000)  # letters, before the search for a program, and after it has failed
_DEEPEST = 5  # program that is searched for
_MOST_STATES, _MOST_COLUMNS, _MOST_LETTERS = 300, 24, 4_096  # of a DFA for that search


def bounds(spec: Spec, dfa: Dfa, options: Options, budget: Budget) -> Iterator[AttentionDepth]:
    """Ever closer bounds. The searches make a fixed effort, and end early only at a limit."""
    yield (known := AttentionDepth(at_least=0))
    graph, letters = StateGraph.of(dfa, budget)
    words, prover, stop = TellingWords(graph), _Prover(spec, options), None
    try:
        part = budget.share(0.4)
        program = _direct_program(spec, part)
        if prover.counterexample(program, part):
            raise InternalError("the program for the upper bound on the depth is wrong")
        yield (known := _with_program(known, program, budget))
    except EXHAUSTED as reached:
        stop = reached
    search = _Search(spec, dfa, prover, budget)
    searching = True  # for words; where none are found for one depth, none are for a greater one
    for depth in count():
        if depth == known.at_most or not (searching or search.reaches(depth)):
            break
        pair, types = None, Types(depth, budget)
        if searching:
            short = islice(words.short(), _SHORT_WORDS if len(letters) > 1 else dfa.states + 1)
            pair = confused(words, types, chain(short, pumped_pairs(words, types, _PUMPED[0])))
        if not pair and (found := search.program(depth)):
            yield _with_program(known, found, budget)
            return
        if searching and not pair:
            pair = confused(words, types, pumped_pairs(words, types, _PUMPED[1]))
        if searching := pair is not None:
            accepted, rejected = (
                confirmed(spec, [letters[k] for k in word], verdict, budget)
                for word, verdict in zip(pair, (True, False), strict=True)
            )
            yield (
                known := replace(known, at_least=depth + 1, accepted=accepted, rejected=rejected)
            )
    if stop:
        raise stop


def shallowest(spec: Spec, options: Options, budget: Budget) -> tuple[Spec, str]:
    """The program of the upper bound, and a note on how far its depth may be from the least."""
    require_one_language(spec, "a shallow program is sought")
    if spec.longest is not None:
        message = f"it covers words of up to {spec.longest} symbols, and depth is about all lengths"
        raise InputError(message, path=spec.name)
    dfa, known = routes.to_dfa(spec, signature_of([spec], options), budget), AttentionDepth()
    try:
        for closer in bounds(spec, dfa, options, budget):
            known = closer
    except EXHAUSTED:
        if known.program is None:
            raise
    assert known.program is not None
    least = (
        "the least" if known.at_least == known.at_most else f"and none has under {known.at_least}"
    )
    program = read(RawInput("brasp", spec.name, known.program), Options(), Budget())
    return program, f"the program has the attention depth {known.at_most}, {least}"


def _direct_program(spec: Spec, budget: Budget) -> Program:
    """The shallower of the cascade and, if it has the same means, the input's own program."""
    programs = []
    if spec.has_circuit and not routes.may_count(spec):
        own = routes.to_program(spec, budget)
        programs += [own] * (not own.judges_empty_word and own.at != "first")
    with suppress(*EXHAUSTED if programs else ()):
        programs.append(routes.to_unmarked(spec, budget.share(0.5)))
    return min(programs, key=lambda program: _depth_of(program, budget))


def _depth_of(program: Program, budget: Budget) -> int:
    return program.measures(budget)["attention_depth"]


def _with_program(known: AttentionDepth, program: Program, budget: Budget) -> AttentionDepth:
    depth = _depth_of(program, budget)
    if depth < (known.at_least or 0):
        raise InternalError("a proved program is shallower than the lower bound on the depth")
    return replace(known, at_most=depth, program=program.text(budget))


class _Prover:
    """Compares the text of a program with the input, by the ordinary check."""

    def __init__(self, spec: Spec, options: Options) -> None:
        self._spec, self._options = spec, options

    def counterexample(self, program: Program, budget: Budget) -> list[Letter] | None:
        budget.check()
        options = Options(timeout=budget.remaining(), memory=self._options.memory, jobs=1)
        written = RawInput("brasp", "the program", program.text(budget))
        result = Check("equiv", options).decide([self._spec, written])
        if word := result.counterexample:
            return list(map(Letter, word.symbols, word.props))
        if result.verdict != "proved":
            budget.check()
            raise Undecided(str(result.reason))
        return None


class _Search:
    """The search for a program, where the DFA is small enough for it."""

    def __init__(self, spec: Spec, dfa: Dfa, prover: _Prover, budget: Budget) -> None:
        self._prover, self._budget = prover, budget
        self._search: ShallowSearch | None = None
        signature = dfa.tracks.signature
        letters = max(len(signature.symbols), 1) << len(signature.props)
        if dfa.states <= _MOST_STATES and letters <= _MOST_LETTERS:
            graph, classes = StateGraph.listed(dfa, budget)
            self._columns = {letter: k for k, some in enumerate(classes) for letter in some}
            if len(classes) <= _MOST_COLUMNS:
                self._search = ShallowSearch(graph, classes, routes.closed(spec, signature))

    def reaches(self, depth: int) -> bool:
        return self._search is not None and depth <= _DEEPEST

    def program(self, depth: int) -> Program | None:
        if self._search is None or not self.reaches(depth):
            return None
        return self._search.program(depth, self._wrong_on, self._budget)

    def _wrong_on(self, program: Program) -> Letters | None:
        word = self._prover.counterexample(program, self._budget)
        return None if word is None else tuple(self._columns[letter] for letter in word)
