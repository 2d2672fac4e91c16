"""A DFA to a regular expression, which has no star if the DFA is counter-free.

A language, its complement and its mirror image can differ exponentially in what they cost, so each
is tried, within a limit on the work that grows until one succeeds. The shortest result is kept.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from starfree.automata.dfa import Dfa
from starfree.automata.rows import StepLimit, SymbolDfa, TooMuchWork
from starfree.languages.re.builder import ExpressionBuilder
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Vocabulary
from starfree.runtime.budget import Budget
from starfree.translate.dfa_to_re.components import star_free_terms
from starfree.translate.dfa_to_re.elimination import eliminate_states
from starfree.translate.dfa_to_re.monoid import HasCounter
from starfree.translate.dfa_to_re.pruning import shortest

_GROWTH = 4  # each further attempt gets so many times as many steps


def dfa_to_re(dfa: Dfa, vocabulary: Vocabulary, budget: Budget) -> Expression:
    """The DFA is minimal and reads no propositions."""
    rows = SymbolDfa.of(dfa, budget)
    builder = ExpressionBuilder([symbol for letter in rows.letters for symbol in letter], budget)
    try:
        candidates = _without_stars(rows, builder)
    except HasCounter:
        candidates = _with_stars(rows, builder)
    root = shortest(candidates, builder, dfa)
    alphabet = dfa.tracks.signature.symbols or None
    return Expression(replace(vocabulary, alphabet=alphabet, mentions={}), builder.terms, root)


def _without_stars(rows: SymbolDfa, builder: ExpressionBuilder) -> list[int]:
    settings = builder.budget.configuration.expressions
    candidates, steps = list[int](), settings.first_steps
    while not candidates:
        with suppress(TooMuchWork):
            candidates += star_free_terms(rows, builder, StepLimit(steps, builder.budget))
        with suppress(TooMuchWork):
            limit = StepLimit(steps, builder.budget)
            mirrored = star_free_terms(rows.mirror(limit), builder, limit)
            candidates += map(builder.mirror, mirrored)
        steps *= _GROWTH
    return candidates


def _with_stars(rows: SymbolDfa, builder: ExpressionBuilder) -> list[int]:
    steps = builder.budget.configuration.expressions.first_steps + len(rows.next) ** 2
    try:
        mirrored = rows.mirror(StepLimit(steps, builder.budget))
    except TooMuchWork:
        return [eliminate_states(rows, builder)]
    candidates = []
    if len(rows.next) <= 2 * len(mirrored.next):
        candidates.append(eliminate_states(rows, builder))
    if len(mirrored.next) <= 2 * len(rows.next):
        candidates.append(builder.mirror(eliminate_states(mirrored, builder)))
    return candidates
