"""From one kind of input to another, or to a picture or another tool's format."""

from __future__ import annotations

from starfree import limits
from starfree.alphabets import signature_of
from starfree.budget import Budget
from starfree.errors import InputError, Undecided
from starfree.files import KINDS, Input, read_alone
from starfree.languages.spec import Spec
from starfree.options import LIMITS, Options
from starfree.words import Signature

TARGETS = (*KINDS, "dot", "mona")


def convert(spec: Input, to: str, **options: object) -> Spec | str:
    """The same language as another kind, or as text for `dot` and `mona`.

    Raises `Undecided` at a limit.
    """
    given = Options.of(options, LIMITS)
    if to not in TARGETS:
        raise InputError(f"cannot convert to {to!r}", f"the targets are {', '.join(TARGETS)}")
    with Budget(given.timeout, given.memory) as budget:
        source = read_alone(spec, given, budget)
        converted = _convert(source, to, signature_of([source], given), budget)
    if (
        max(len(getattr(converted, part, ())) for part in ("operations", "definitions"))
        > limits.DEFINITIONS
    ):
        raise Undecided(f"the result would pass the limit of {limits.DEFINITIONS:,} definitions")
    return converted


def _convert(spec: Spec, to: str, signature: Signature, budget: Budget) -> Spec | str:
    from starfree.automata.dot import write_dot
    from starfree.translate import routes
    from starfree.translate.fo_to_mona import MonaProgram

    match to:
        case "brasp":
            return routes.to_program(spec, budget)
        case "fo":
            return routes.to_formula(spec, budget)
        case "transformer":
            return routes.to_transformer(spec, budget)
        case "dfa":
            return routes.to_table(spec, signature, budget)
        case "dot":
            return write_dot(routes.to_dfa(spec, signature, budget), budget)
        case _:
            program = MonaProgram(signature, budget)
            sentence = program.sentence(routes.to_formula(spec, budget))
            return program.text(
                sentence, ["The models are the accepted words, but for the empty one."]
            )
