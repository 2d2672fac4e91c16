"""Checks a model that tracr has compiled against its RASP program, on all inputs.

tracr is google-deepmind/tracr. It is imported only here, and only once a caller has passed in
something that it made. What `program` and `model` return can be saved, and checked without it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from starfree.api.procedure import Check
from starfree.core.errors import InputError
from starfree.core.options import CHECKS, Options
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.results.unfinished import unanswered
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.tracr.programs import interpreted, is_numerical, lowered
from starfree.tracr.values import RaspVocabulary, agree, label
from starfree.tracr.weights import applied, imported, inputs_of

__all__ = ["model", "program", "verify"]

_TOLERANCE = 1e-3
_SHORT = 16  # up to this length, a check is not preceded by shorter ones
_SHORT_SHARE = 0.2  # of the time, for each of those


def program(
    sop: Any, *, vocab: Iterable[Any], max_seq_len: int, tolerance: float = _TOLERANCE
) -> Spec:
    """A RASP program as B-RASP, for inputs of up to `max_seq_len` symbols from `vocab`.

    Its output `Out` is categorical. It is unspecified where the program gives `None`, and on inputs
    where it raises. A numerical output stands for the numbers within `tolerance` of it.
    """
    with Budget() as budget:
        return lowered(sop, RaspVocabulary(vocab), max_seq_len, tolerance, budget)


def model(compiled: Any) -> Spec:
    """The transformer with the weights that are in `compiled.params` now."""
    with Budget() as budget:
        return imported(compiled, budget)


def verify(sop: Any, compiled: Any, *, tolerance: float = _TOLERANCE, **options: object) -> Result:
    """Does the model give the program's output, at every position of every input that it takes?

    The other keywords are those of `starfree.subset`, such as `timeout` and `max_length`.
    """
    given = Options.of(options, CHECKS)
    symbols, longest = inputs_of(compiled)
    if given.max_length is None:
        given = replace(given, max_length=longest)
    budget = Budget(given.timeout, given.memory)

    def check(weights: Spec, options: Options, budget: Budget) -> Result:
        length = min(options.max_length or 1, longest)
        sides = [lowered(sop, symbols, length, tolerance, budget), weights]
        return Check("equiv", options, budget=budget).decide(sides)

    try:
        result = _short_inputs_first(partial(check, imported(compiled, budget)), given, budget)
    except EXHAUSTED as stop:
        result = replace(unanswered("equiv", given), reason=why(stop))
    if (found := result.counterexample) and found.position:
        tokens = symbols.tokens(found)
        wanted, got = (
            run(each, tokens)[found.position - 1]
            for run, each in ((interpreted, sop), (applied, compiled))
        )
        if agree(wanted, got, tolerance if is_numerical(sop) else 0):
            note = f"there the model's own apply gives {label(got)}: float32 rounds in its favour"
            result = replace(result, notes=(*result.notes, note))
    return replace(result, seconds=budget.elapsed())


def _short_inputs_first(
    check: Callable[[Options, Budget], Result], options: Options, budget: Budget
) -> Result:
    """Both translations grow steeply with the length, and most faults show on a short input."""
    whole = options.max_length or 0
    for length in (whole // 16, whole // 4) if whole > _SHORT else ():
        brief = replace(options, max_length=length, cross_check=False)
        # An error may come of the length alone, as an assumption that accepts nothing so short.
        with suppress(InputError, *EXHAUSTED):
            if (result := check(brief, budget.share(_SHORT_SHARE))).verdict == "refuted":
                return replace(result, max_length=whole)
    return check(options, budget)
