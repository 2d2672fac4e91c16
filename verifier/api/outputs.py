"""Whether a converted input is the same as its source: in its verdicts, and in all its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from starfree.api.procedure import Check
from starfree.core.options import Options
from starfree.inputs.writing import write_file
from starfree.languages.spec import Spec
from starfree.results import Result


def kept_outputs(source: Spec, converted: Spec) -> tuple[tuple[str, str], ...]:
    """Each output with its counterpart, or none if `equiv` alone covers what the conversion keeps.

    If one is missing they are paired by name, so that the check says which.
    """
    ours, theirs = source.all_outputs, converted.all_outputs
    if len(ours) < 2 or converted.kind not in ("brasp", "transformer"):
        return ()
    return tuple(zip(ours, theirs if len(theirs) == len(ours) else ours, strict=True))


def check_outputs(
    source: Spec,
    converted: Spec,
    options: Options,
    watch: Callable[[Result], None] = lambda _: None,
    write: Callable[[str, bytes], None] = write_file,
) -> Result:
    """`equiv`, and then, if there are several outputs to keep, all of those at every position.

    The result is that of the first check that does not end in a proof, or else of the last.
    """
    pairs = kept_outputs(source, converted)
    if options.vectors or not pairs:
        return Check("equiv", options, watch, write).decide([source, converted])
    spent = 0.0
    if source.categorical_output is None:

        def unless_proved(draft: Result) -> None:  # half a proof must not pass for a whole one
            if draft.verdict != "proved":
                watch(draft)

        first = Check("equiv", options, unless_proved, write).decide([source, converted])
        if first.verdict != "proved":
            return first
        spent, options = first.seconds, replace(options, emit=None)
    rest = replace(options, vectors=pairs, timeout=max(options.timeout - spent, 1e-3))
    second = Check("equiv", rest, watch, write).decide([source, converted])
    return replace(second, seconds=spent + second.seconds)
