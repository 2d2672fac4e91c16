"""`errors`: how many words of each length refute a check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from starfree.api.arithmetic import rounding_obstacle
from starfree.api.procedure import Check
from starfree.core.errors import InputError, Undecided
from starfree.core.options import EQUIVALENCE, SAMPLES, Options
from starfree.core.words import EMPTY_WORD, Word
from starfree.inputs.files import Input
from starfree.questions.claim import Claim
from starfree.questions.judge import Way, admits, judge, legal_along
from starfree.results.errors import ErrorCount, Errors
from starfree.results.samples import Sample
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import Budget

_LONGEST = 10_000
_WORDS_KEPT = 20_000  # wrong ones, shared out among the lengths
_COUNTING_SHARE = 0.9  # of the time; the rest is for giving the answer


def errors(
    model: Input, spec: Input, *, samples: int = SAMPLES, seed: int = 0, **options: object
) -> Errors:
    """For each length up to `max_length`: how many words are counterexamples to `equivalent`.

    It takes the options of that check. The bounds are rigorous, and as close as the time allows.
    Where they do not meet, up to `samples` words are drawn for an estimate.
    """
    return count_errors((model, spec), Options.of(options, EQUIVALENCE), samples, seed)


def require_countable(options: Options, samples: int, seed: int) -> None:
    if options.max_length is None or options.max_length > _LONGEST:
        raise InputError(f"errors needs --max-length, of at most {_LONGEST:,}")
    if options.outputs or options.cross_check:
        raise InputError("--emit, --certificate and --cross-check are for a check, not for errors")
    if any(type(number) is not int or not 0 <= number < 2**64 for number in (samples, seed)):
        raise InputError("samples and seed are whole numbers, 0 or more")


def count_errors(
    inputs: Sequence[Input],
    options: Options,
    samples: int,
    seed: int,
    watch: Callable[[Errors], None] = lambda _: None,
) -> Errors:
    """`watch` is told what the answer would be if the work were cut short."""
    require_countable(options, samples, seed)
    with Budget(options.timeout, options.memory) as budget:
        require_room_to_import("numpy")
        from starfree.engines.census import Census

        posed, question = Check("equiv", options, budget=budget).pose(inputs)
        claim, problem = posed.claim, posed.problem
        if problem.assumption and not problem.has_automaton(problem.assumption):
            message = "words are counted only under an assumption that has an automaton"
            raise InputError(message, path=problem.assumption.name)
        if obstacle := posed.proof_obstacle or rounding_obstacle(problem, budget):
            raise Undecided(obstacle)
        met: dict[int, dict[Word, Sample]] = defaultdict(dict)

        def meet(word: Word) -> None:
            if len(met[len(word)]) * (options.max_length or 0) < _WORDS_KEPT:
                met[len(word)][word] = _labelled(claim, word, question.horizon, budget)

        rows = []
        if question.empty_word:
            failure, doubt = judge(claim, EMPTY_WORD, budget)
            rows.append(ErrorCount(0, 1, int(bool(failure)), int(bool(failure or doubt))))
            if failure:
                meet(EMPTY_WORD)
        census = Census(problem, options, meet, budget.share(_COUNTING_SHARE))

        def so_far() -> Errors:
            counts = (
                ErrorCount(
                    length,
                    tally.ceiling if tally.is_counted else None,
                    tally.wrong,
                    tally.ceiling - tally.right,
                    tally.drawn,
                    tally.drawn_wrong,
                )
                for length, tally in census.tallies.items()
            )
            words = tuple(word for length in sorted(met) for word in met[length].values())
            return Errors((*rows, *counts), words, replace(question, seconds=budget.elapsed()))

        for _ in census.take(samples, seed):
            watch(so_far())
        return so_far()


def _labelled(claim: Claim, word: Word, horizon: int | None, budget: Budget) -> Sample:
    """As `sample` would give it for the specification. That is the right side, if in doubt."""
    if claim.predicts and not claim.task:
        legal = tuple(map(tuple, legal_along(claim, word, budget)))
        return Sample(word.symbols, word.props, "EOS" in legal[-1], legal, horizon)
    spec = min(reversed(claim.sides), key=lambda side: side.is_model)
    accepted = bool(claim.task) or admits(replace(claim, assumption=spec), word, budget, Way.QUICK)
    return Sample(word.symbols, word.props, accepted)
