"""The claim that a side meets a program whose output is numerical, or unspecified in places."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from starfree.api.claims import Posed, acceptor, fitted
from starfree.api.vectors import Pairs, joining, require_same_types, values_of
from starfree.core.errors import InputError
from starfree.core.names import Namer, quoted, spelled
from starfree.core.options import Options
from starfree.core.words import write_word
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.outcomes import joined
from starfree.engines.portfolio.strategy import solve
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.languages.brasp.program import Attention, Operation, ProgramBase
from starfree.languages.brasp.pruning import pruned
from starfree.languages.brasp.scope import Scope, as_number
from starfree.languages.spec import Spec
from starfree.languages.terms import FALSE, TRUE
from starfree.models.graph import Affine
from starfree.models.transformer import Transformer
from starfree.questions.claim import Outcome
from starfree.questions.judge import Failure
from starfree.results import Run
from starfree.runtime.budget import Budget
from starfree.translate.fo_vectors import FormulaVectors
from starfree.translate.routes import to_program

_NOTE_SHARE = 0.1  # of the time, for each search for an input that is left out
_VACUITY_SHARE = 0.5  # for the search for one that is not


def partial_side(problem: Problem, pairs: Pairs) -> int | None:
    """The side that specifies the other, if the pairs are just its output with such headers."""
    if len(pairs) != 1:
        return None
    scopes = [_scope(side, name) for side, name in zip(problem.sides, pairs[0], strict=True)]
    sides = [k for k, scope in enumerate(scopes) if scope.is_partial]
    return max(
        sides,
        key=lambda k: (scopes[k].tolerance is not None, scopes[k].tolerance or 0),
        default=None,
    )


def _scope(spec: Spec, vector: str) -> Scope:
    if isinstance(spec, ProgramBase) and vector == spec.categorical_output:
        return spec.scope
    return Scope()


def pose_partial(claim: Problem, pairs: Pairs, side: int, budget: Budget) -> Posed:
    """The claim becomes an inclusion of outcomes: the program allows each value of the other side.

    A model's number is compared through thresholds. For each of the program's values it gets two
    outputs, which say that it is too high for that value, and too low.
    """
    order = slice(None, None, 1 if side else -1)  # the other side first
    other, program = (fitted(claim, spec) for spec in claim.sides[order])
    theirs, ours = names = list(pairs[0])[order]
    assert isinstance(program, ExtendedProgram)
    scope, formulas = program.scope, FormulaVectors(budget)
    (values,), (given,) = (
        values_of(spec, [name], formulas, budget)
        for spec, name in ((program, ours), (other, theirs))
    )
    specified = _specified(program, values, scope)
    numerical = None in given and other.has_weights and scope.tolerance is not None
    if numerical:
        assert isinstance(other, Transformer)
        other, forbidden = _with_thresholds(other, theirs, specified, scope.tolerance or 0)
    else:
        require_same_types(claim.sides, pairs, *[[given], [values]][order])
        free = _scope(other, theirs).unspecified
        forbidden = {
            Outcome(theirs, value): [v for v in specified if not _agree(v, value, scope)]
            for value in given
            if value is not None and value not in free
        }
    program, allowing = _with_tests(program, list(forbidden.values()), budget)
    outcomes = tuple(zip(forbidden, map(Outcome, allowing), strict=True))
    assumption = claim.assumption and acceptor(claim, claim.assumption, budget)
    inclusion = replace(
        claim, query="subset", sides=(other, program), assumption=assumption, outcomes=outcomes
    )
    if not outcomes:  # nothing is specified, so the other side does not matter
        problem = joined(replace(inclusion, sides=(program, program)), budget)
    else:
        problem = inclusion if claim.why_inexact else joined(inclusion, budget)

    def present(failure: Failure, budget: Budget) -> Failure:
        found, runs = failure.counterexample, list(failure.runs)
        if numerical:  # its first margin is the number less the first threshold
            excess = runs[0].margins[outcomes[0][0].name]
            threshold = float(specified[0]) + (scope.tolerance or 0)
            numbers = tuple(f"{each + threshold:.9g}" for each in excess)
            runs[0] = replace(runs[0], _vectors={theirs: numbers})
        shown = [_only(run, name) for run, name in zip(runs, names, strict=True)][order]
        left, right = (str(run._value(str(run.output), found.position or 0)) for run in shown)
        found = replace(found, accepted_by=None, vector=pairs[0][0], values=(left, right))
        return Failure(found, tuple(shown))

    notes, obstacle = _what_is_left_out(replace(claim, assumption=assumption), pairs[0], budget)
    return Posed(inclusion, problem, notes, joining(claim), present, obstacle)


def _what_is_left_out(
    claim: Problem, names: Sequence[str], budget: Budget
) -> tuple[tuple[str, ...], str | None]:
    """Notes on the headers, and the reason that a proof would say nothing, if there is one."""
    notes, with_gaps = list[str](), []
    for side, name in zip(claim.sides, names, strict=True):
        scope = _scope(side, name)
        if scope.tolerance is not None:
            notes.append(f"numbers agree with {side.name} within {scope.tolerance:g}")
        if scope.unspecified:
            program = fitted(claim, side)
            assert isinstance(program, ExtendedProgram)
            if gaps := list(_left_out(claim, program, name, budget)):
                notes += gaps
                with_gaps.append(program)
    return tuple(dict.fromkeys(notes)), _vacuity(claim, with_gaps, budget) if with_gaps else None


def _vacuity(claim: Problem, programs: Sequence[ExtendedProgram], budget: Budget) -> str | None:
    """None once a word of the claim is found with a position that all these programs specify."""
    first, last = programs[0], programs[-1]
    (values,) = values_of(last, [last.all_outputs[0]], FormulaVectors(budget), budget)
    specified = _specified(last, values, last.scope)
    first, (is_specified,) = _with_tests(first, [list(first.scope.unspecified)], budget)
    last, (is_open,) = _with_tests(last, [specified], budget)
    outcomes = ((Outcome(is_specified), Outcome(is_open)),)
    never = joined(replace(claim, query="subset", sides=(first, last), outcomes=outcomes), budget)
    found = solve(never, Options(jobs=1), budget.share(_VACUITY_SHARE), lambda _: None)
    if found.proved:
        return "every position of every word is unspecified, so any model would pass"
    return None if found.decided else "no specified position was found, so any model may pass"


def _left_out(claim: Problem, program: ExtendedProgram, name: str, budget: Budget) -> Iterator[str]:
    """For each unspecified value that the output can have, the shortest input that shows it."""
    (values,) = values_of(program, [name], FormulaVectors(budget), budget)

    def search(wanted: str) -> EngineResult:
        others = [value for value in values if value is not None and value != wanted]
        tested, (test,) = _with_tests(program, [others], budget)
        somewhere = to_program(_accepting_where(tested, test), budget)
        problem = Problem("empty", (somewhere,), claim.signature, None, claim.max_length)
        return solve(problem, Options(jobs=1), budget.share(_NOTE_SHARE), lambda _: None)

    unspecified = [value for value in program.scope.unspecified if value in values]
    searches = {value: search(value) for value in unspecified}
    taken = {value: found for value, found in searches.items() if not found.proved}
    for value, found in taken.items():
        what = f"positions where {program.name} gives {quoted(value)} are left out"
        if found.word is None:
            yield f"{what}, and the search for such an input reached a limit"
        else:
            word = write_word(found.word, program.alphabet)
            yield f'{what}; {"the shortest" if found.least else "one"} such input is "{word}"'


def _only(run: Run, name: str) -> Run:
    """The run without the vectors that were made for the check, or by a translation."""
    heads = {head: at for head, at in run.attention.items() if head not in run._vectors}
    margins = {name: run.margins[name]} if name in run.margins else {}
    return replace(
        run, _vectors={name: run._vectors[name]}, attention=heads, margins=margins, output=name
    )


def _specified(program: Spec, values: Collection[str | None], scope: Scope) -> list[str]:
    specified = [v for v in values if v is not None and v not in scope.unspecified]
    for value in specified if scope.tolerance is not None else ():
        if as_number(value) is None:
            message = f"`tolerance` is for numbers, and the output can be {spelled(value)}"
            raise InputError(message, "name that value in `unspecified`", program.name)
    return specified


def _agree(wanted: str, given: str, scope: Scope) -> bool:
    if scope.tolerance is None or (number := as_number(given)) is None:
        return wanted == given
    return abs(number - float(wanted)) <= scope.tolerance


def _with_thresholds(
    model: Transformer, output: str, values: list[str], tolerance: float
) -> tuple[Transformer, dict[Outcome, list[str]]]:
    """The model with new outputs, and for each the value that it rules out where it holds.

    They are margins of the logits. The read-out stays as it is, and so do its float32 errors.
    """
    import numpy as np

    graph, (row,) = model.graph, model.layout.output_rows[output]
    logits = np.eye(model.layout.logit_count)
    number = (logits if graph.result is graph.logits else graph.result.linear.weight)[row]
    sides = [(value, sign) for value in values for sign in (1, -1)]
    names = tuple(f"{output} {'above' if sign > 0 else 'below'} {value}" for value, sign in sides)
    weight = np.outer([sign for _, sign in sides], number)
    bias = np.array([-sign * float(value) - tolerance for value, sign in sides])
    layout = replace(model.layout, outputs=names, categories={}, two_classes=(), accept=">0")
    ruled_out = {Outcome(name): [value] for name, (value, _) in zip(names, sides, strict=True)}
    return replace(model, layout=layout, margins=Affine(weight, bias), _exact=[]), ruled_out


def _with_tests(
    program: ExtendedProgram, sets: list[list[str]], budget: Budget
) -> tuple[ExtendedProgram, list[str]]:
    """With a new vector for each set of values, which says that the output has none of them."""
    program = pruned(program, budget)  # a copy, whose terms may grow
    terms, namer, operations = program.terms, Namer(program.vectors), list(program.operations)
    output = terms.atom("vector", program.output, "i")
    for values in sets:
        budget.tick()
        has = terms.any(terms.combine("equal", (output, terms.atom("value", v))) for v in values)
        operations.append(Operation(namer.fresh("Allowed"), terms.negate(has)))
    names = [operation.name for operation in operations[len(program.operations) :]]
    return replace(program, operations=tuple(operations)), names


def _accepting_where(program: ExtendedProgram, vector: str) -> ExtendedProgram:
    """It accepts the words that have a symbol at which the vector holds."""
    terms = program.terms
    markers = [
        terms.atom("marker", m, "j") for m, on in (("BOS", program.bos), ("EOS", program.eos)) if on
    ]
    hit = terms.all(
        [terms.atom("vector", program.vectors[vector], "j"), *map(terms.negate, markers)]
    )
    somewhere = Operation("", TRUE, Attention("leftmost", "1", hit, FALSE))
    operations = (*program.operations, somewhere)
    return replace(
        program, operations=operations, named_output=len(operations) - 1, other_outputs=()
    )
