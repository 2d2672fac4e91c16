"""The evaluation engine on a task, which has no automaton and is known only by its functions.

The same two parts share the time as for a language. `listing` takes every prompt in order, so it
alone proves and finds the least counterexample. `search` tries chosen longer ones (`proposals`).
Both force the right answer on the model, so that one run scores all its tokens (`scoring`).
"""

from __future__ import annotations

import math
from dataclasses import replace

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.engines.evaluation.tasks.listing import Listing
from starfree.engines.evaluation.tasks.scoring import PromptScorer
from starfree.engines.evaluation.tasks.search import PromptSearch
from starfree.engines.evaluation.turns import Turns
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.questions.judge import Failure
from starfree.runtime.budget import EXHAUSTED, Budget

_NAME = "evaluation"


def decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    return _TaskEvaluation(problem, options, budget, report).run()


class _TaskEvaluation:
    def __init__(self, problem: Problem, options: Options, budget: Budget, report: Report) -> None:
        self._problem, self._budget, self._report = problem, budget, report
        self._settings = budget.configuration.evaluation
        limits = problem.max_length, options.bound, problem.sides[0].longest
        self._limit = min((n for n in limits if n is not None), default=math.inf)
        self._scorer = PromptScorer(problem, budget)
        self._listing = Listing(self._scorer, budget)
        self._search = PromptSearch(self._scorer, 0, not options.first, self._note, budget)
        self._failure: Failure | None = None  # the shortest that the search has found
        self._unconfirmed: Failure | None = None  # one of a float32 run, which awaits the judge

    def run(self) -> EngineResult:
        try:
            self._alternate()
        except EXHAUSTED as stop:
            result = self._so_far()
            return result if result.word is not None else self._explained(result.stopped(stop))
        result, longest = self._so_far(), self._problem.max_length
        if result.word is not None or result.reason:
            return result
        if not (self._listing.prompts or self._scorer.has_empty_prompt):
            message = f"it has no prompt of up to {result.safe_depth} symbols"
            raise InputError(message, "any model would pass", self._scorer.task.name)
        if self._listing.exhausted or result.safe_depth == longest:
            return replace(result, proof=SearchedDepth(result.safe_depth))
        reason = (
            f"no prompt of up to {result.safe_depth} symbols fails, and longer ones were not run"
        )
        return replace(result, reason=reason)

    def _alternate(self) -> None:
        listing, settings, budget = self._listing, self._settings, self._budget
        turns, reported = Turns(budget), None
        while not (listing.failure or listing.exhausted or listing.depth >= self._limit):
            budget.check()
            last = self._failure.counterexample.length if self._failure else self._limit
            is_near = listing.seconds_to(last) < budget.remaining() / 2
            share = settings.search_shares[0 if is_near else -1]
            longest = min(last - bool(self._failure), settings.longest)
            with turns.next(share, listing.depth + 1 < longest) as searches:
                if searches:
                    self._search.step(range(listing.depth + 2, int(longest) + 1))
                else:
                    listing.step()
            if (result := self._so_far()) != reported:
                self._report(reported := result)
            if self._failure:
                turns.begin_grace()
            if turns.grace_is_over and not is_near:
                return

    def _note(self, failure: Failure | None) -> None:
        """A failure that the search found, or None if the judge does not confirm the last."""
        if failure and failure.counterexample.replayed:
            self._failure = failure
        self._unconfirmed = failure
        self._report(self._so_far())

    def _so_far(self) -> EngineResult:
        listing = self._listing
        result = EngineResult(_NAME, listing.proved_depth)
        if failure := listing.failure or self._failure or self._unconfirmed:
            return result.refuted(failure, least=bool(listing.failure) and not listing.doubt)
        return replace(result, reason=listing.doubt, in_doubt=bool(listing.doubt))

    def _explained(self, result: EngineResult) -> EngineResult:
        reasons = [self._listing.doubt, result.reason]
        if tried := self._search.prompts:
            longest = self._search.longest
            reasons.append(f"{tried:,} chosen prompts of up to {longest} symbols were right")
        return replace(result, reason="; ".join(filter(None, reasons)), in_doubt=False)
