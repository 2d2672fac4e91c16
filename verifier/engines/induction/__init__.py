"""The induction engine. It builds no automaton of a program, and so goes where that is too large.

Sweeping (passes.py) merges what the two sides have in common. On the circuit that is left, IC3 and
interpolation look for a proof, and bounded search for the least counterexample. They take turns.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

from starfree.circuit.graph import Circuit, negate
from starfree.core.options import Options
from starfree.engines.best import BestResult
from starfree.engines.bounded.enumeration import shortest_words
from starfree.engines.bounded.localisation import search_locally
from starfree.engines.induction.evidence import Invariant, OrderedLemmas
from starfree.engines.induction.flatten import flattened
from starfree.engines.induction.ic3 import reaching_word
from starfree.engines.induction.interpolation import interpolated
from starfree.engines.induction.passes import Passes, Reduction
from starfree.engines.induction.recheck import require_valid
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.engines.miter import Miter, miter_of, replayed, shared_part
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.scheduler import Scheduler

# Another prover, for the reduced circuit.
Assistant: TypeAlias = Callable[[Miter], EngineResult]

_log = logging.getLogger(__name__)
_SWEEPING, _IC3, _SEARCH = "sweeping", "IC3", "bounded search"
_INTERPOLATION, _ASSISTANT = "interpolation", "the automaton of what differs"
# Sweeping has stalled near the top if most of one side is merged, and its time has grown by a
# factor with no step forward. Parts are as in `Passes.progress`.
_MOST, _STEP_FORWARD, _STALL = 0.35, 0.01, 1.3
_LOCAL = 0.75  # of the nodes, that the sides share if they differ only in a small part


class _Advance(NamedTuple):
    """Sweeping had merged this part of the nodes after so many seconds."""

    part: float
    seconds: float


def decide(
    problem: Problem,
    options: Options,
    budget: Budget,
    report: Report,
    assistant: Assistant | None = None,
) -> EngineResult:
    best = BestResult("induction", report)
    try:
        miter = problem.miter or miter_of(
            problem, Circuit(problem.signature, budget, marks_vectors=True)
        )
        return _Run(problem, options, miter, best, assistant).finish()
    except EXHAUSTED as stop:
        return best.finding.stopped(stop)


def decide_miter(problem: Problem, options: Options, miter: Miter) -> EngineResult:
    """The same, of a problem that is a circuit already. It raises when the budget is spent."""
    return _Run(problem, options, miter, BestResult("induction", lambda _: None), None).finish()


class _Run:
    def __init__(
        self,
        problem: Problem,
        options: Options,
        miter: Miter,
        best: BestResult,
        assistant: Assistant | None,
    ) -> None:
        self._problem = problem
        self._options = options
        self._miter = miter
        self._budget = miter.circuit.budget
        self._settings = self._budget.configuration.induction
        self._best = best
        self._assistant = None if self._settings.lemmas_only else assistant
        self._scheduler = Scheduler[EngineResult](follows_progress=True)
        self._passes = Passes(miter)
        self._size = math.inf  # of the circuit that the provers are at work on
        self._size_for_ic3 = math.inf
        self._advance = _Advance(0, 0)  # the last one

    def finish(self) -> EngineResult:
        with self._scheduler as scheduler:
            try:
                name, last = self._take_turns()
            finally:
                seconds = {part: round(spent, 2) for part, spent in scheduler.seconds.items()}
                _log.debug("seconds by part: %s", seconds)
        found, account = self._best.finding, self._passes.account()
        if found.word is not None and found.least:
            return replace(found, account=(account, f"settled by {name}"))
        if not last.proved:
            return replace(found, account=(account,), reason=last.reason, limit=last.limit)
        # A second check takes longer than the first, so a large circuit has one only on request.
        if self._options.cross_check:
            assert last.proof is not None
            require_valid(flattened(last.proof, self._miter))
        elif self._passes.size <= self._settings.always_rechecked:
            assert isinstance(last.proof, OrderedLemmas)
            require_valid(last.proof)
        if self._settings.lemmas_only:
            assert last.proof is not None
            last = replace(last, proof=flattened(last.proof, self._miter))
        # In one piece: the first report of a proof ends the portfolio.
        self._note(replace(last, notes=self._remarks(), account=(account, f"settled by {name}")))
        return self._best.finding

    def _take_turns(self) -> tuple[str, EngineResult]:
        """Gives the part that ran last, and a proof or else the last reason for giving up."""
        scheduler, passes, settings = self._scheduler, self._passes, self._settings
        name, last_stop = _SEARCH, EngineResult("induction")
        if settings.use_search and self._problem.miter is None:  # else the portfolio has done it
            self._note(shortest_words(self._miter, self._problem.max_length))
        self._sweep()
        due = settings.first_wait * max(0.2, passes.size / settings.small_circuit)
        while scheduler and not self._best.settled:
            self._budget.check()
            stalled = self._has_stalled()
            weight = 1 if stalled else settings.favour
            scheduler.weigh(_SWEEPING, weight if passes.is_pairing else settings.disfavour)
            name, found = scheduler.step()
            if found is not None and found.proved:
                return name, found
            if found is not None:
                self._note(found)
                last_stop = found if found.reason else last_stop
            if self._best.finding.decided:
                scheduler.stop(_IC3, _INTERPOLATION, _ASSISTANT)
            waits = self._size == math.inf and (stalled or self._best.finding.decided)
            if name == _SWEEPING and (found is not None or waits or scheduler.seconds[name] > due):
                due = 2 * max(
                    scheduler.seconds[name], due if found is None else 0, settings.first_wait
                )
                self._start_on(passes.reduced())
                if found is not None:
                    self._sweep()
        return name, last_stop

    def _has_stalled(self) -> bool:
        seconds, part = self._scheduler.seconds.get(_SWEEPING, 0), self._passes.progress
        if part > self._advance.part + _STEP_FORWARD:
            self._advance = _Advance(part, seconds)
        return part > _MOST and seconds > _STALL * self._advance.seconds

    def _sweep(self) -> None:
        """Start the next pass, if there is any use in it."""
        passes = self._passes
        if passes.is_pairing or not (passes.spent or self._best.finding.decided):
            self._scheduler.start(_SWEEPING, partial(passes.run, self._note), 1)

    def _note(self, found: EngineResult) -> None:
        self._best.note(replace(found, engine="induction"))

    def _start_on(self, reduction: Reduction) -> None:
        miter, start = reduction.miter, self._scheduler.start
        settings, size = self._settings, len(miter.circuit)
        if size >= settings.shrinkage * self._size:
            return
        self._size = size
        _log.debug("the provers start on a reduced circuit of %d nodes", size)
        if settings.use_search:
            # Sides that agree on samples of both kinds are seldom told apart by a search, unless
            # they are alike but for a small part.
            tested = all(len(verdicts) > 1 for verdicts in self._passes.verdicts)
            doubted = self._best.finding.decided or not tested or shared_part(miter) > _LOCAL
            start(
                _SEARCH, partial(self._search, reduction), 1 if doubted else settings.search_weight
            )
        if self._best.finding.decided:
            return
        # IC3 loses all that it has learnt, so after a while only a far smaller circuit is worth it.
        is_young = self._scheduler.seconds.get(_IC3, 0) < 4 * settings.first_wait
        if is_young or size < settings.shrinkage**3 * self._size_for_ic3:
            self._size_for_ic3, weight = size, min(1.5, settings.reachable_nodes / size)
            start(_IC3, lambda: reduction.lifted(_by_reachability(miter)), weight)
        if size <= settings.reachable_nodes:
            start(_INTERPOLATION, lambda: reduction.lifted(_by_interpolation(miter)), 1)
        if (assistant := self._assistant) is not None:
            start(_ASSISTANT, lambda: reduction.lifted(assistant(miter)), 1)

    def _search(self, reduction: Reduction) -> EngineResult:
        solver, depth = self._options.solver, self._best.finding.safe_depth
        found = search_locally(self._problem, reduction.miter, solver, self._note, depth)
        return reduction.lifted(found)

    def _remarks(self) -> tuple[str, ...]:
        """Notes on sides that make the claim hold by themselves, if that is quick to see."""
        remarks, query = [], self._problem.query
        circuit, _, sides = self._miter
        for side, verdicts in enumerate(self._passes.verdicts if query != "empty" else ()):
            if len(verdicts) == 1 and (query == "equiv" or verdicts == {bool(side)}):
                always = True in verdicts
                share = self._budget.share(0.25, self._settings.remark_seconds)
                with suppress(*EXHAUSTED):
                    alone, (other,) = circuit.copied([negate(sides[side], always)], budget=share)
                    if isinstance(reaching_word(alone, other), Invariant):
                        name, words = ("left", "right")[side], "every" if always else "no"
                        remarks.append(f"the {name} side accepts {words} non-empty word")
        return tuple(remarks)


def _by_interpolation(miter: Miter) -> EngineResult:
    try:
        return EngineResult("induction", proof=interpolated(miter.circuit, miter.fails))
    except EXHAUSTED as stop:
        return EngineResult("induction").stopped(stop)


def _by_reachability(miter: Miter) -> EngineResult:
    circuit = miter.circuit
    try:
        found = reaching_word(circuit, miter.fails)
    except EXHAUSTED as stop:
        return EngineResult("induction").stopped(stop)
    if isinstance(found, Invariant):
        return EngineResult("induction", proof=found)
    _, left_accepts = replayed(miter, found)
    return EngineResult("induction", word=found, left_accepts=left_accepts, least=False)
