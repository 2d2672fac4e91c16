"""The induction engine. It builds no automaton of a program, and so goes where that is too large.

Sweeping merges what the two sides have in common. On the circuit that is left, IC3 looks for a
proof, and bounded search for the least counterexample. They take turns.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from starfree.circuit.graph import TRUE, Circuit
from starfree.circuit.simulation import Simulation, as_sample
from starfree.core.options import Options
from starfree.engines.best import BestResult
from starfree.engines.bounded import search
from starfree.engines.evidence import Invariant
from starfree.engines.induction.ic3 import reaching_word
from starfree.engines.induction.passes import Passes
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.engines.miter import Miter, miter_of
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.scheduler import Scheduler

# Another prover, for the reduced circuit.
Assistant: TypeAlias = Callable[[Miter], EngineResult]


_SWEEPING, _IC3, _ASSISTANT = "sweeping", "IC3", "the automaton of what differs"


def decide(
    problem: Problem,
    options: Options,
    budget: Budget,
    report: Report,
    assistant: Assistant | None = None,
) -> EngineResult:
    best = BestResult("induction", report)
    try:
        miter = miter_of(problem, Circuit(problem.signature, budget, marks_vectors=True))
        with Scheduler[EngineResult]() as scheduler:
            _Run(problem, options, miter, best, scheduler, assistant).finish()
    except EXHAUSTED as stop:
        return best.finding.stopped(stop)
    return best.finding


class _Run:
    def __init__(
        self,
        problem: Problem,
        options: Options,
        miter: Miter,
        best: BestResult,
        scheduler: Scheduler[EngineResult],
        assistant: Assistant | None,
    ) -> None:
        self._problem = problem
        self._options = options
        self._budget = miter.circuit.budget
        self._settings = self._budget.configuration.induction
        self._best = best
        self._scheduler = scheduler
        self._assistant = assistant
        self._passes = Passes(miter, recheck=options.cross_check)
        self._miter = miter
        self._size = math.inf  # of the circuit that the provers are at work on

    def finish(self) -> None:
        scheduler, best, passes = self._scheduler, self._best, self._passes
        scheduler.start(_SWEEPING, passes.run, 4)
        self._search(passes.reduced(), 1)
        last_stop = EngineResult("induction")
        name, due = (
            "",
            self._settings.first_wait if passes.size < self._settings.small_circuit else math.inf,
        )
        while scheduler and not best.settled:
            self._budget.check()
            name, found = scheduler.step()
            if found is not None:
                self._note(found)
                last_stop = found if found.reason else last_stop
            if best.finding.decided:
                scheduler.stop(_SWEEPING, _IC3, _ASSISTANT)
            elif name == _SWEEPING and (found is not None or scheduler.seconds[name] > due):
                due = 2 * max(scheduler.seconds[name], self._settings.first_wait)
                self._start_on(passes.reduced())
                if found is not None and not passes.spent:
                    scheduler.start(_SWEEPING, passes.run, 3)
        if best.finding.proved:
            best.finding = replace(best.finding, notes=self._remarks())
        account = (passes.account(), *[f"settled by {name}"] * best.settled)
        reason, limit = (None, None) if best.settled else (last_stop.reason, last_stop.limit)
        best.finding = replace(best.finding, account=account, reason=reason, limit=limit)

    def _note(self, found: EngineResult) -> None:
        self._best.note(replace(found, engine="induction", account=(self._passes.account(),)))

    def _start_on(self, miter: Miter) -> None:
        if len(miter.circuit.gates) >= self._settings.shrinkage * self._size:
            return
        self._size = len(miter.circuit.gates)
        self._search(miter, 2)
        self._scheduler.start(_IC3, partial(_by_reachability, miter), 4)
        if self._assistant is not None:
            self._scheduler.start(_ASSISTANT, partial(self._assistant, miter), 2)

    def _search(self, miter: Miter, weight: float) -> None:
        if not self._settings.use_search:
            return
        problem, safe_depth = self._problem, self._best.finding.safe_depth
        note = self._note
        work = partial(
            search.search,
            problem,
            self._options.solver,
            None,
            self._budget,
            note,
            safe_depth,
            miter,
        )
        self._scheduler.start("bounded search", work, weight)

    def _remarks(self) -> tuple[str, ...]:
        """Notes on sides that make the claim hold by themselves, if that is quick to see."""
        remarks, query = [], self._problem.query
        circuit, _, sides = self._miter
        for side, verdicts in enumerate(self._passes.verdicts if query != "empty" else ()):
            if len(verdicts) == 1 and (query == "equiv" or verdicts == {bool(side)}):
                always = True in verdicts
                circuit.budget = self._budget.share(0.25, self._settings.remark_seconds)
                with suppress(*EXHAUSTED):
                    if isinstance(reaching_word(circuit, sides[side] ^ always), Invariant):
                        words = "every" if always else "no"
                        remarks.append(
                            f"the {('left', 'right')[side]} side accepts {words} non-empty word"
                        )
        return tuple(remarks)


def _by_reachability(miter: Miter) -> EngineResult:
    circuit = miter.circuit
    try:
        word = reaching_word(circuit, miter.fails)
    except EXHAUSTED as stop:
        return EngineResult("induction").stopped(stop)
    if isinstance(word, Invariant):
        return EngineResult("induction", proof=word)
    run = Simulation(circuit, [as_sample(word, circuit.signature)], circuit.cone(miter.sides))
    left_accepts = run.of(miter.sides[0]) >> (len(word) - 1) == TRUE
    return EngineResult("induction", word=word, left_accepts=left_accepts, least=False)
