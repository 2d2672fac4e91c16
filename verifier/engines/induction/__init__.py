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

_SHRUNK = 0.9  # the size at which a reduced circuit is worth starting again on
_SMALL = 500  # nodes. In a small circuit, IC3 need not wait for the first pass to end.
_FIRST_LOOK = 0.1  # seconds that it waits then
_REMARK_SECONDS = 0.2

_SWEEPING, _IC3, _ASSISTANT = "sweeping", "IC3", "the automaton of what differs"


def decide(
    question: Problem,
    options: Options,
    budget: Budget,
    report: Report,
    assistant: Assistant | None = None,
) -> EngineResult:
    standing = BestResult("induction", report)
    try:
        goal = miter_of(question, Circuit(question.signature, budget, marks_vectors=True))
        with Scheduler[EngineResult]() as rota:
            _Run(question, options, goal, standing, rota, assistant).finish()
    except EXHAUSTED as stop:
        return standing.finding.stopped(stop)
    return standing.finding


class _Run:
    def __init__(
        self,
        question: Problem,
        options: Options,
        goal: Miter,
        standing: BestResult,
        rota: Scheduler[EngineResult],
        assistant: Assistant | None,
    ) -> None:
        self._question = question
        self._options = options
        self._budget = goal.circuit.budget
        self._standing = standing
        self._rota = rota
        self._assistant = assistant
        self._passes = Passes(goal, recheck=options.cross_check)
        self._goal = goal
        self._size = math.inf  # of the circuit that the provers are at work on

    def finish(self) -> None:
        rota, standing, passes = self._rota, self._standing, self._passes
        rota.start(_SWEEPING, passes.run, 4)
        self._search(passes.reduced(), 1)
        last_stop = EngineResult("induction")
        name, due = "", _FIRST_LOOK if passes.size < _SMALL else math.inf
        while rota and not standing.settled:
            self._budget.check()
            name, found = rota.step()
            if found is not None:
                self._note(found)
                last_stop = found if found.reason else last_stop
            if standing.finding.decided:
                rota.stop(_SWEEPING, _IC3, _ASSISTANT)
            elif name == _SWEEPING and (found is not None or rota.seconds[name] > due):
                due = 2 * max(rota.seconds[name], _FIRST_LOOK)
                self._start_on(passes.reduced())
                if found is not None and not passes.spent:
                    rota.start(_SWEEPING, passes.run, 3)
        if standing.finding.proved:
            standing.finding = replace(standing.finding, notes=self._remarks())
        account = (passes.account(), *[f"settled by {name}"] * standing.settled)
        reason, limit = (None, None) if standing.settled else (last_stop.reason, last_stop.limit)
        standing.finding = replace(standing.finding, account=account, reason=reason, limit=limit)

    def _note(self, found: EngineResult) -> None:
        self._standing.note(replace(found, engine="induction", account=(self._passes.account(),)))

    def _start_on(self, goal: Miter) -> None:
        if len(goal.circuit.gates) >= _SHRUNK * self._size:
            return
        self._size = len(goal.circuit.gates)
        self._search(goal, 2)
        self._rota.start(_IC3, partial(_by_reachability, goal), 4)
        if self._assistant is not None:
            self._rota.start(_ASSISTANT, partial(self._assistant, goal), 2)

    def _search(self, goal: Miter, weight: float) -> None:
        question, safe_depth = self._question, self._standing.finding.safe_depth
        note = self._note
        work = partial(
            search.search,
            question,
            self._options.solver,
            None,
            self._budget,
            note,
            safe_depth,
            goal,
        )
        self._rota.start("bounded search", work, weight)

    def _remarks(self) -> tuple[str, ...]:
        """Notes on sides that make the claim hold by themselves, if that is quick to see."""
        remarks, query = [], self._question.query
        circuit, _, sides = self._goal
        for side, verdicts in enumerate(self._passes.verdicts if query != "empty" else ()):
            if len(verdicts) == 1 and (query == "equiv" or verdicts == {bool(side)}):
                always = True in verdicts
                circuit.budget = self._budget.share(0.25, _REMARK_SECONDS)
                with suppress(*EXHAUSTED):
                    if isinstance(reaching_word(circuit, sides[side] ^ always), Invariant):
                        words = "every" if always else "no"
                        remarks.append(
                            f"the {('left', 'right')[side]} side accepts {words} non-empty word"
                        )
        return tuple(remarks)


def _by_reachability(goal: Miter) -> EngineResult:
    circuit = goal.circuit
    try:
        word = reaching_word(circuit, goal.fails)
    except EXHAUSTED as stop:
        return EngineResult("induction").stopped(stop)
    if isinstance(word, Invariant):
        return EngineResult("induction", proof=word)
    run = Simulation(circuit, [as_sample(word, circuit.signature)], circuit.cone(goal.sides))
    left_accepts = run.of(goal.sides[0]) >> (len(word) - 1) == TRUE
    return EngineResult("induction", word=word, left_accepts=left_accepts, least=False)
