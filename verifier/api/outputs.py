"""Whether a converted input is the same as its source: in its verdicts, and in all its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from starfree.api.procedure import Check
from starfree.api.vectors import Pairs
from starfree.core.options import Options
from starfree.languages.spec import Spec
from starfree.results import Result


def check_outputs(
    source: Spec,
    converted: Spec,
    options: Options,
    watch: Callable[[Result], None] = lambda _: None,
    pairs: Pairs | None = None,
) -> Result:
    """`equiv`, and then, if both keep several outputs, all of those at every position.

    `pairs` names other vectors for the second check. The result is that of the first check that
    does not end in a proof, or else of the last.
    """
    if pairs is None:
        ours, theirs = source.all_outputs, converted.all_outputs
        pairs = tuple(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) > 1 else ()
    if options.vectors or not pairs:
        return Check("equiv", options, watch).decide([source, converted])
    spent = 0.0
    if source.categorical_output is None:

        def unless_proved(draft: Result) -> None:  # half a proof must not pass for a whole one
            if draft.verdict != "proved":
                watch(draft)

        first = Check("equiv", options, unless_proved).decide([source, converted])
        if first.verdict != "proved":
            return first
        spent = first.seconds
    rest = replace(options, vectors=pairs, timeout=max(options.timeout - spent, 1e-3))
    second = Check("equiv", rest, watch).decide([source, converted])
    return replace(second, seconds=spent + second.seconds)
