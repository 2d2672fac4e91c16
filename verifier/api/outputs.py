"""Whether a converted input is the same as its source: in its verdicts, and in all its outputs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from starfree.api.procedure import Check
from starfree.core.options import SECOND_CERTIFICATE, Options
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
    """`in_two_checks`, in this process. `watch` is told the drafts of the result."""

    def unless_proved(draft: Result) -> None:  # half a proof must not pass for a whole one
        if draft.verdict != "proved":
            watch(draft)

    def check(options: Options, is_last: bool) -> Result:
        watcher = watch if is_last else unless_proved
        return Check("equiv", options, watcher, write).decide([source, converted])

    return in_two_checks(source, converted, options, check)


def in_two_checks(
    source: Spec, converted: Spec, options: Options, check: Callable[[Options, bool], Result]
) -> Result:
    """`equiv`, and then, if there are several outputs to keep, all of those at every position.

    `check` runs `equiv` on the two with the given options, and is told whether that is the last.
    The result is that of the first check that does not end in a proof, or else of the last.
    """
    pairs = kept_outputs(source, converted)
    if options.vectors or not pairs:
        return check(options, True)
    spent = 0.0
    if source.categorical_output is None:
        first = check(options, False)
        if first.verdict != "proved":
            return first
        spent, options = first.seconds, replace(options, emit=None)
        if options.certificate is not None:
            options = replace(options, certificate=options.certificate + SECOND_CERTIFICATE)
    second = check(
        replace(options, vectors=pairs, timeout=max(options.timeout - spent, 1e-3)), True
    )
    return replace(second, seconds=spent + second.seconds)
