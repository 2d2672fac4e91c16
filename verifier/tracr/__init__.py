"""Checks a model that tracr has compiled against its RASP program, on all inputs.

tracr is google-deepmind/tracr. It is imported only here, and only once a caller has passed in
something that it made. What `program` and `model` return can be saved, and checked without it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from starfree.api.procedure import Check
from starfree.core.options import CHECKS, Options
from starfree.languages.spec import Spec
from starfree.results import Result
from starfree.results.unfinished import unanswered
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.tracr.programs import interpreted, is_numerical, lowered
from starfree.tracr.values import Symbols, agree, label
from starfree.tracr.weights import applied, imported, inputs_of

__all__ = ["model", "program", "verify"]

_TOLERANCE = 1e-3


def program(
    sop: Any, *, vocab: Iterable[Any], max_seq_len: int, tolerance: float = _TOLERANCE
) -> Spec:
    """A RASP program as B-RASP, for inputs of up to `max_seq_len` symbols from `vocab`.

    Its output `Out` is categorical. It is unspecified where the program gives `None`, and on inputs
    where it raises. A numerical output stands for the numbers within `tolerance` of it.
    """
    with Budget() as budget:
        return lowered(sop, Symbols(vocab), max_seq_len, tolerance, budget)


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
    try:
        sides = [lowered(sop, symbols, longest, tolerance, budget), imported(compiled, budget)]
    except EXHAUSTED as stop:
        return replace(unanswered("equiv", given), reason=why(stop), seconds=budget.elapsed())
    result = Check("equiv", given, budget=budget).decide(sides)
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
