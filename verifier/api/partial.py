"""The claim that a side meets a program whose output is numerical, or unspecified in places."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple, cast

from starfree.api.claims import Posed, acceptor, fitted
from starfree.api.vectors import Pairs, Values, equalities, joining, require_same_types, values_of
from starfree.core.errors import InputError
from starfree.core.names import Namer, listed, quoted, spelled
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
from starfree.questions.claim import FAILS, Comparison, Outcome
from starfree.questions.judge import Failure
from starfree.results import Run
from starfree.runtime.budget import Budget
from starfree.translate.fo_vectors import FormulaVectors
from starfree.translate.routes import to_program

_NOTE_SHARE = 0.1  # of the time, for each search for an input that is left out
_VACUITY_SHARE = 0.5  # for the search for one that is not


class _Threshold(NamedTuple):
    """That a model's output, taken as a number, is too high for a value (1) or too low (-1)."""

    output: str
    value: str
    sign: int
    tolerance: float

    @property
    def name(self) -> str:
        return f"{self.output} {'above' if self.sign > 0 else 'below'} {self.value}"

    @property
    def bound(self) -> float:
        return float(self.value) + self.sign * self.tolerance


def is_partial(claim: Problem, pairs: Pairs) -> bool:
    return any(_specifying_side(claim, pair) is not None for pair in pairs)


def _specifying_side(claim: Problem, pair: tuple[str, str]) -> int | None:
    """The side whose headers say which values agree. Of two, it is the more tolerant."""
    scopes = list(map(_scope, claim.sides, pair))
    return max(
        (k for k, scope in enumerate(scopes) if scope.is_partial),
        key=lambda k: (scopes[k].tolerance is not None, scopes[k].tolerance or 0),
        default=None,
    )


def _scope(spec: Spec, vector: str) -> Scope:
    if isinstance(spec, ProgramBase) and vector == spec.categorical_output:
        return spec.scope
    return Scope()


def pose_partial(claim: Problem, pairs: Pairs, budget: Budget) -> Posed:
    """A pair that has an output with such headers must agree, and any other must be equal."""
    agreement = _Agreement(claim, pairs, budget)
    assumption = claim.assumption and acceptor(claim, claim.assumption, budget)
    outcomes = tuple(chain.from_iterable(agreement.comparisons.values()))
    posed = replace(claim, sides=tuple(agreement.sides), assumption=assumption, outcomes=outcomes)
    if not outcomes:  # nothing is specified, so the other side does not matter
        program = agreement.sides[_specifying_side(claim, pairs[0]) or 0]
        problem = joined(replace(posed, sides=(program, program)), budget)
    else:
        problem = posed if claim.why_inexact else joined(posed, budget)
    notes, obstacles = list[str](), list[str | None]()
    for pair in pairs:
        own, obstacle = _what_is_left_out(replace(claim, assumption=assumption), pair, budget)
        notes += own
        obstacles.append(obstacle)
    vacuous = [pair[0] for pair, obstacle in zip(pairs, obstacles, strict=True) if obstacle]
    obstacle = obstacles[0] if all(obstacles) else None
    if vacuous and not obstacle:
        notes.append(f"no position was found at which {listed(vacuous)} is specified")
    unique = tuple(dict.fromkeys(notes))
    return Posed(posed, problem, unique, joining(claim), agreement.present, obstacle)


class _Agreement:
    """Turns each pair of vectors into comparisons of outcomes, for which it adds to the sides.

    For each value of the other side, the specifying program gets a vector that says where it allows
    that value. A model's number has no values to list. Instead the model gets two outputs for each
    of the program's values, which say that its number is too high for that value, and too low.
    """

    def __init__(self, claim: Problem, pairs: Pairs, budget: Budget) -> None:
        self._claim, self._budget = claim, budget
        self.sides = [fitted(claim, side) for side in claim.sides]
        self._names = [[pair[k] for pair in pairs] for k in (0, 1)]
        self._tests: list[list[str]] = [[], []]  # the vectors that were added to each side
        self._thresholds: dict[tuple[str, str], list[_Threshold]] = {}
        left, right = (
            values_of(side, names, FormulaVectors(budget), budget)
            for side, names in zip(self.sides, self._names, strict=True)
        )
        values = dict(zip(pairs, zip(left, right, strict=True), strict=True))
        self.comparisons = {pair: self._compare(pair, both) for pair, both in values.items()}
        thresholds = list(chain.from_iterable(self._thresholds.values()))
        for k, side in enumerate(self.sides):
            if isinstance(side, Transformer) and thresholds:
                compared = {c.outcome(k).name for cs in self.comparisons.values() for c in cs}
                self.sides[k] = _with_thresholds(side, compared, thresholds)

    def _compare(self, pair: tuple[str, str], values: Sequence[Values]) -> list[Comparison]:
        if (side := _specifying_side(self._claim, pair)) is None:
            require_same_types(self._claim.sides, (pair,), values[:1], values[1:])
            return equalities(pair, values[0])
        program, other = self.sides[side], self.sides[1 - side]
        assert isinstance(program, ExtendedProgram)
        scope, theirs = program.scope, pair[1 - side]
        specified = _specified(program, values[side], scope)
        forbids_if = True  # the truth value at which an outcome of the other side forbids values
        if None in values[1 - side] and other.has_weights and scope.tolerance is not None:
            self._thresholds[pair] = [
                _Threshold(theirs, value, sign, scope.tolerance)
                for value in specified
                for sign in (1, -1)
            ]
            forbidden = {Outcome(t.name): [t.value] for t in self._thresholds[pair]}
            forbids_if = _polarity(other) > 0
        else:
            require_same_types(self._claim.sides, (pair,), values[:1], values[1:])
            free = _scope(other, theirs).unspecified
            forbidden = {
                Outcome(theirs, value): [v for v in specified if not _agree(v, value, scope)]
                for value in values[1 - side]
                if value is not None and value not in free
            }
        kept = [*self._names[side], *self._tests[side]]
        self.sides[side], tests = _with_tests(program, [*forbidden.values()], self._budget, kept)
        self._tests[side] += tests
        clash = (forbids_if, False) if side else (False, forbids_if)
        fails = tuple(int(case == clash) for case in product((False, True), repeat=2))
        return [
            Comparison(given, test, fails) if side else Comparison(test, given, fails)
            for given, test in zip(forbidden, map(Outcome, tests), strict=True)
        ]

    def present(self, failure: Failure, budget: Budget) -> Failure:
        """In terms of the pair that fails, and not of what was added to the sides."""
        found, runs = failure.counterexample, list(failure.runs)
        position = found.position or 0
        pair = next(
            pair
            for pair, comparisons in self.comparisons.items()
            if any(each.failing_positions(*runs) >> position - 1 & 1 for each in comparisons)
        )
        if (side := _specifying_side(self._claim, pair)) is not None and pair in self._thresholds:
            first, run = self._thresholds[pair][0], runs[1 - side]
            sign = _polarity(self.sides[1 - side])
            numbers = tuple(f"{first.bound + sign * x:.9g}" for x in run.margins[first.name])
            runs[1 - side] = replace(run, _vectors={first.output: numbers}, margins={})
        shown = tuple(map(_only, runs, pair))
        if side is not None:
            left, right = (str(run._value(str(run.output), position)) for run in shown)
            found = replace(found, accepted_by=None, vector=pair[0], values=(left, right))
        return Failure(found, shown)


def _what_is_left_out(
    claim: Problem, names: Sequence[str], budget: Budget
) -> tuple[list[str], str | None]:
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
    return notes, _vacuity(claim, with_gaps, budget) if with_gaps else None


def _vacuity(claim: Problem, programs: Sequence[ExtendedProgram], budget: Budget) -> str | None:
    """None once a word of the claim is found with a position that all these programs specify."""
    first, last = programs[0], programs[-1]
    (values,) = values_of(last, [last.all_outputs[0]], FormulaVectors(budget), budget)
    specified = _specified(last, values, last.scope)
    first, (is_specified,) = _with_tests(first, [list(first.scope.unspecified)], budget)
    last, (is_open,) = _with_tests(last, [specified], budget)
    outcomes = (Comparison(Outcome(is_specified), Outcome(is_open), FAILS["subset"]),)
    never = joined(replace(claim, sides=(first, last), outcomes=outcomes), budget)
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


def _specified(program: Spec, values: Values, scope: Scope) -> list[str]:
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


def _polarity(model: Spec) -> int:
    """-1 if the model's outputs hold at 0. A threshold's output then says that it is not passed."""
    return 1 if cast(Transformer, model).layout.accept == ">0" else -1


def _with_thresholds(
    model: Transformer, compared: Collection[str], thresholds: Sequence[_Threshold]
) -> Transformer:
    """The model with an output for each threshold, and those of its own that are `compared`.

    They are margins of the logits. The read-out stays as it is, and so do its float32 errors.
    """
    import numpy as np

    graph, layout = model.graph, model.layout
    rows = (
        np.eye(layout.logit_count) if graph.result is graph.logits else graph.result.linear.weight
    )
    own = [name for name in layout.outputs if name in compared]
    weight = [rows[k] for name in own for k in layout.output_rows[name]]
    bias = [0.0] * len(weight)
    for threshold in thresholds:
        sign = threshold.sign * _polarity(model)
        weight.append(sign * rows[layout.output_rows[threshold.output].start])
        bias.append(-sign * threshold.bound)
    layout = replace(
        layout,
        outputs=(*own, *(threshold.name for threshold in thresholds)),
        categories={name: values for name, values in layout.categories.items() if name in own},
        two_classes=(),
    )
    margins = Affine(np.array(weight), np.array(bias))
    return replace(model, layout=layout, margins=margins, _exact=[])


def _with_tests(
    program: ExtendedProgram, sets: list[list[str]], budget: Budget, kept: Iterable[str] = ()
) -> tuple[ExtendedProgram, list[str]]:
    """With a new vector for each set of values, which says that the output has none of them.

    Of the vectors that the outputs do not need, only those that are `kept` remain.
    """
    others = {*program.outputs, *map(program.vectors.__getitem__, kept)} - {program.output}
    program = replace(program, other_outputs=tuple(sorted(others)))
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
