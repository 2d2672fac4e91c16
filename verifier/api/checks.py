"""The three checks.

Each takes inputs from `load` or `parse`, or else paths or `KIND:TEXT`, and the options of
`starfree.core.options` as keywords. A limit gives the verdict `unknown`, and never an exception.
"""

from __future__ import annotations

from starfree.core.options import CHECKS, EQUIVALENCE, Options
from starfree.inputs.files import Input
from starfree.results import Result
from starfree.results.unfinished import cut_result
from starfree.runtime.budget import why


def equivalent(left: Input, right: Input, **options: object) -> Result:
    """Do both accept the same words?"""
    return _check("equiv", (left, right), Options.of(options, EQUIVALENCE))


def subset(left: Input, right: Input, **options: object) -> Result:
    """Does `right` accept every word that `left` accepts?"""
    return _check("subset", (left, right), Options.of(options, CHECKS))


def empty(spec: Input, **options: object) -> Result:
    """Does `spec` accept nothing?"""
    return _check("empty", (spec,), Options.of(options, CHECKS))


def _check(query: str, inputs: tuple[Input, ...], options: Options) -> Result:
    try:
        from starfree.api.procedure import Check
    except MemoryError as stop:  # under a cap, even importing can run out
        return cut_result(None, query, options, why(stop), 0.0)
    return Check(query, options).decide(inputs)
