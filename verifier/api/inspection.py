"""Questions about one input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from starfree.core.errors import InputError
from starfree.core.options import LIMITS, Options
from starfree.core.words import Word
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, read_alone
from starfree.results import Run
from starfree.results.descriptions import Info
from starfree.runtime.budget import EXHAUSTED, Budget, why

if TYPE_CHECKING:
    from starfree.models.transformer import Transformer


def run(spec: Input, word: str | Sequence[str] | Word, **options: object) -> Run:
    """Evaluate an input on one word. Raises `Undecided` at a limit."""
    given = Options.of(options, LIMITS)
    with Budget(given.timeout, given.memory) as budget:
        read = read_alone(spec, given, budget)
        found = read.evaluate(read.word(word), budget)
        if not read.has_weights:
            return found
        from starfree.models.attention import with_weights

        return with_weights(cast("Transformer", read), found, budget)


def info(spec: Input, **options: object) -> Info:
    """The alphabet, size and depth of an input, and the number of states of its minimal DFA."""
    return describe(spec, Options.of(options, LIMITS))


def describe(
    given: Input, options: Options, watch: Callable[[Info], None] = lambda _: None
) -> Info:
    from starfree.translate.routes import to_dfa

    with Budget(options.timeout, options.memory) as budget:
        spec = read_alone(given, options, budget)
        measures = spec.measures(budget)
        facts = Info(
            spec.kind,
            spec.alphabet,
            spec.props,
            spec.judges_empty_word,
            measures["size"],
            measures.get("attention_depth"),
            measures.get("quantifier_depth"),
            notes=tuple(spec.notes(budget)),
        )
    watch(facts)
    if spec.categorical_output is not None:
        note = f"the first output, {spec.categorical_output}, is categorical, so there is no DFA"
        return replace(facts, notes=(*facts.notes, note))
    try:
        spec.require_verdict()
    except InputError as refusal:
        return replace(facts, notes=(*facts.notes, refusal.message))
    try:
        return replace(facts, states=to_dfa(spec, signature_of([spec], options), budget).states)
    except EXHAUSTED as stop:
        return replace(facts, reason=why(stop))
