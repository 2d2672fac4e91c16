"""Turns a problem about models into problems about programs, its *parts*, and decides it by those.

A model that is not exact has a translation with error bounds. The parts then ask for a word that is
a counterexample, or on which the bounds leave that open. If there is none, the claim is proved. If
the judge confirms the least such word, it is the least counterexample. Otherwise the margins do not
suffice.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.engines.portfolio.cross_check import resting_on
from starfree.engines.portfolio.parts import (
    decide_all,
    in_question,
    parts_by_output,
    parts_by_token,
)
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.spec import Spec
from starfree.models.graph import Affine
from starfree.questions.claim import NEXT_TOKEN, Outcome
from starfree.questions.judge import judge
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_program

if TYPE_CHECKING:
    from starfree.translate.nearly_hard_to_brasp import Approximation


class Translation:
    """Making one does the work of translating, which may never end."""

    def __init__(self, problem: Problem, options: Options, budget: Budget) -> None:
        self._posed, self._options, self._budget = problem, options, budget
        if problem.greedy:
            problem = replace(problem, sides=(_choosing(problem), problem.sides[1]))
        self._problem = problem
        self._approximations: dict[Spec, Approximation] = {}
        for model in dict.fromkeys(problem.transformers):
            if not problem.is_exact(model):
                from starfree.translate.nearly_hard_to_brasp import nearly_hard_to_brasp

                self._approximations[model] = nearly_hard_to_brasp(
                    model, problem.max_length, problem.covers_float32(model), budget
                )
        # A program that counts has huge automata, and few lemmas that hold at every length.
        counts = any(each.counts for each in self._approximations.values())
        self._counts = counts and not options.cross_check
        self._parts = self._parts_of(surely=False)
        self._covered = EngineResult("translation")  # the lengths that have no counterexample

    def decide(self, race: Engine, report: Report) -> EngineResult:
        """`race` decides one part."""
        self._race = race
        try:
            if self._approximations:
                found = self._with_error_bounds(report)
            else:
                found = self._least(self._parts, report)
        except EXHAUSTED as stop:
            return self._covered.stopped(stop)
        shared = resting_on(self._shared()) if self._options.cross_check and found.proved else ()
        return replace(found, notes=(*shared, *found.notes))

    def _shared(self) -> Iterator[str]:
        for model in self._problem.transformers:
            how = "with error bounds" if model in self._approximations else "from weights to B-RASP"
            yield f"the translation of {model.name} {how}"
        if self._problem.outcomes:
            yield "the joining of both sides into one program"
        if self._problem.predicts:
            yield f"the automaton that says what may come next in {self._problem.sides[1].name}"

    def _with_error_bounds(self, report: Report) -> EngineResult:
        def progress(found: EngineResult) -> None:
            """A word counts only once the judge has confirmed it."""
            if found.safe_depth > self._covered.safe_depth:
                self._covered = EngineResult(found.engine, found.safe_depth)
                report(self._covered)

        found = self._least(self._parts, progress)
        if found.word is None:
            return found
        progress(found)
        if failure := judge(self._posed, found.word, self._budget).failure:
            return found.refuted(failure, found.least)
        reason = self._why_open(found.word)
        other = self._least(self._parts_of(surely=True), lambda _: None)
        if other.word and (failure := judge(self._posed, other.word, self._budget).failure):
            return replace(other, safe_depth=found.safe_depth).refuted(failure, least=False)
        return EngineResult(
            found.engine, found.safe_depth, reason=reason, in_doubt=True, account=found.account
        )

    def _least(self, parts: list[Problem], report: Report) -> EngineResult:
        return decide_all(parts, self._decided, self._options, self._budget, report)

    def _decided(
        self, part: Problem, options: Options, budget: Budget, report: Report
    ) -> EngineResult:
        short = (part.max_length or 0) <= budget.configuration.nearly_hard.bounded_first
        if self._counts and short and options.engine == "auto":
            found = self._race(part, replace(options, engine="bounded"), budget.share(0.5), report)
            if found.decided:
                return found
        return self._race(part, options, budget, report)

    def _parts_of(self, surely: bool) -> list[Problem]:
        """Each counterexample fails one of these. `surely` leaves out most open words."""
        problem, approximations, budget = self._problem, self._approximations, self._budget
        if problem.outcomes:
            from starfree.engines.outcomes import joined

            problem = joined(problem, budget, approximations, surely)
        if problem.greedy:
            return self._parts_by_token(surely)
        bounded = [spec for spec in dict.fromkeys(problem.inputs) if spec in approximations]
        acceptors = {model: _acceptor(model, approximations[model]) for model in bounded}
        nominal = replace(problem, arithmetic="real").map(lambda spec: acceptors.get(spec, spec))
        if problem.predicts:
            parts = parts_by_output(nominal, budget)
        else:
            parts = [nominal.map(lambda s: to_program(s, budget) if s.has_weights else s)]
        assumption = None if problem.assumption in approximations else parts[0].assumption
        for model in () if surely else bounded:
            outputs = model.output_names[: None if problem.predicts else 1]
            if unsure := _unsure(approximations[model], outputs):
                alone = Problem(
                    "empty", (unsure,), problem.signature, assumption, problem.max_length
                )
                parts.insert(0, alone)
        return list(map(self._swept, parts))

    def _parts_by_token(self, surely: bool) -> list[Problem]:
        from starfree.questions.positions import boolean_vectors

        problem, model = self._problem, self._problem.sides[0]
        outcomes = [Outcome(NEXT_TOKEN, token) for token in self._posed.sides[0].token_outputs]
        if (approximation := self._approximations.get(model)) is None:
            program, may_win = boolean_vectors(model, outcomes, self._budget)
            return parts_by_token(self._posed, program, may_win, self._budget)
        may_win = [approximation.may[NEXT_TOKEN, str(outcome.value)] for outcome in outcomes]
        parts = parts_by_token(self._posed, approximation.program, may_win, self._budget)
        if not surely and (unsure := _unsure(approximation, ())):
            asked = in_question(self._posed, self._budget)
            parts.insert(
                0, Problem("empty", (unsure,), problem.signature, asked, problem.max_length)
            )
        return parts

    def _swept(self, part: Problem) -> Problem:
        """A miter of programs that count, with the vectors merged that agree up to the length."""
        joined, longest, budget = part.sides[0], part.max_length, self._budget
        wanted = self._counts and budget.configuration.nearly_hard.sweep
        if wanted and longest and isinstance(joined, Program) and joined.seam:
            from starfree.translate.drafting.sweeping import swept

            with suppress(*EXHAUSTED):
                smaller = swept(joined, part.signature.symbols, longest, budget.share(0.5))
                return replace(part, sides=(smaller,))
        return part

    def _why_open(self, word: Word) -> str:
        from starfree.models.logits import named_word

        reasons: list[str] = []
        for model in self._problem.transformers:
            if (approximation := self._approximations.get(model)) is None:
                continue
            program = approximation.program
            trace = program.evaluate(word, self._budget).trace
            holds = {k: trace[program.operations[k].name] for k in program.outputs}
            start = f"on {named_word(model, word)}, the margins of {model.name} do not suffice"
            reasons += (
                f"{start}: {why}" for why, k in approximation.doubts.items() if any(holds[k])
            )
            for name in model.all_outputs:
                rows = (holds[k] for (output, _), k in approximation.may.items() if output == name)
                if any(sum(column) > 1 for column in zip(*rows, strict=True)):
                    cause = f"the error grows most in {approximation.noisiest}"
                    reasons.append(f"{start}: an output is within its error bound; {cause}")
        return reasons[0] if reasons else f'on the word "{word}", an output is too near 0 to sign'


def _choosing(problem: Problem) -> Spec:
    """The model with one categorical output in place of one for each token, and the same sums."""
    model = problem.transformers[0]
    tokens = model.token_outputs
    rows = [model.layout.output_rows[token][0] for token in tokens]
    layout = replace(
        model.layout, outputs=(NEXT_TOKEN,), categories={NEXT_TOKEN: tokens}, two_classes=()
    )
    if model.graph.result is not model.graph.logits:  # the rows are not those of the tensors
        weight, bias = (part[rows] for part in model.graph.result.linear)
        return replace(model, layout=layout, margins=Affine(weight, bias), _exact=[])
    read_out = {k: v[rows] for k, v in model.tensors.items() if k.startswith("output.")}
    return replace(model, layout=layout, tensors={**model.tensors, **read_out}, _exact=[])


def _acceptor(model: Spec, approximation: Approximation) -> Program:
    """A program with the model's Boolean outputs, on the words where those are sure."""
    program, terms = approximation.program, approximation.program.terms
    added = [
        Operation(name, terms.atom("vector", approximation.may[name, True], "i"))
        for name in model.output_names
    ]
    return _extended(program, added)


def _unsure(approximation: Approximation, outputs: tuple[str, ...]) -> Program | None:
    """A program that accepts where the bounds leave one of these outputs open, if they ever may."""
    program, terms = approximation.program, approximation.program.terms
    ways = [program.operations[k].value for k in approximation.doubts.values()]
    for name in outputs:
        false, true = (program.operations[approximation.may[name, v]].value for v in (False, True))
        ways += [terms.all([false, true])] * (false != terms.negate(true))
    return _extended(program, [Operation("Unsure", terms.any(ways))]) if ways else None


def _extended(program: Program, outputs: list[Operation]) -> Program:
    first, *others = range(len(program.operations), len(program.operations) + len(outputs))
    operations = (*program.operations, *outputs)
    return replace(program, operations=operations, named_output=first, other_outputs=tuple(others))
