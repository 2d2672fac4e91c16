"""Which arithmetic a verdict covers, and what a check does where float32 stands in its way."""

from __future__ import annotations

from dataclasses import replace

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.engines.portfolio.strategy import solve
from starfree.questions.claim import Claim, has_softmax
from starfree.questions.judge import judge
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_table

_LANGUAGE_SHARE = 0.5  # of the time, for showing that float32 does not change a language


def require_arithmetic(claim: Claim) -> None:
    for spec in claim.inputs:
        if claim.arithmetic == "float32" and spec.is_model and not spec.has_weights:
            message = f"--arithmetic needs the weights, and this model is checked {spec.semantics}"
            raise InputError(message, "leave the option out", spec.name)
        half = spec.float_type in ("float16", "bfloat16")
        if claim.arithmetic is None and half and has_softmax(spec):
            message = f"its weights are {spec.float_type}, and no verdict covers a run in that type"
            hint = (
                "--arithmetic float32 covers a run in float32, and --arithmetic real only the reals"
            )
            raise InputError(message, hint, spec.name)


def semantics_of(claim: Claim) -> str | None:
    """What the models among the inputs are taken to compute, if there are any."""
    models = (spec for spec in claim.inputs if spec.semantics)
    each = (f"{spec.semantics}{' and float32' * claim.covers_float32(spec)}" for spec in models)
    return "; ".join(dict.fromkeys(each)) or None


def rounding_obstacle(claim: Problem, budget: Budget) -> str | None:
    """Why float32 might change the language of a model that stands in the claim as its DFA."""
    for index, spec in enumerate(claim.inputs):
        if not (claim.covers_float32(spec) and claim.is_exact(spec)):
            continue
        # A prefix is viable by words of any length.
        length = None if index == 1 and not claim.task else claim.max_length
        sides = spec, to_table(spec, claim.signature, budget)
        same = Problem("equiv", sides, claim.signature, None, length, arithmetic="float32")
        options, share = Options(jobs=1), budget.share(_LANGUAGE_SHARE)
        changes = spec.judges_empty_word and any(judge(same, EMPTY_WORD, budget))
        if changes or not solve(same, options, share, lambda _: None).proved:
            return f"float32 rounding may change which words {spec.name} accepts"
    return None


def over_the_reals(
    problem: Problem,
    found: EngineResult,
    empty_word_doubt: str | None,
    options: Options,
    budget: Budget,
    report: Report,
) -> EngineResult:
    """For a problem that float32 has left open on some word: the least counterexample over the
    reals, or else the reason, with what the reals would give."""
    if not any(map(problem.covers_float32, problem.inputs)):
        return found
    if found.word is not None and (found.least or options.first):
        return found

    def is_better(other: EngineResult) -> bool:
        return other.word is not None and (found.word is None or len(other.word) <= len(found.word))

    def refutation(other: EngineResult) -> EngineResult:
        """It is not known to be the least, since an open word may fail in some float32 run."""
        return replace(other, safe_depth=found.safe_depth, least=False)

    def report_refutation(draft: EngineResult) -> None:
        if is_better(draft):
            report(refutation(draft))

    over_reals = replace(problem, arithmetic="real")
    doubt = empty_word_doubt and judge(over_reals, EMPTY_WORD, budget).doubt
    real = found if found.proved else solve(over_reals, options, budget, report_refutation)
    if is_better(real):
        is_least = real.least and not doubt
        notes = ("with --arithmetic real this counterexample is the least",) * is_least
        return replace(refutation(real), notes=notes)
    if found.word is not None:
        return found
    said = "proved" if real.proved and not doubt else f"unknown too: {doubt or real.reason}"
    if not (real.proved or doubt) and real.safe_depth > found.safe_depth:
        said = f"unknown too, but has no counterexample of length {real.safe_depth} or less"
    reason = f"{empty_word_doubt or found.reason}; with --arithmetic real the claim is {said}"
    return replace(found, proof=None, reason=reason)
