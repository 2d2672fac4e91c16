"""Passes over a program, which replace each operation by the best candidate that is proved."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence

import numpy as np

from starfree.core.words import Signature
from starfree.languages.brasp.program import Operation, ProgramBase
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.simplifier.candidates import Candidates
from starfree.simplifier.netlist import Netlist
from starfree.simplifier.peephole import size
from starfree.simplifier.samples import SampleWords
from starfree.simplifier.simulation import Column, PositionSimulation
from starfree.simplifier.steps import StepQuestion, Window, window_of

_log = logging.getLogger(__name__)

# The depths of the windows. Steps that need only a shallow one are cheap to prove, and go first.
_SHALLOW = (0, 1, 2)
_ANY = (*_SHALLOW, 3, 5, math.inf)


class Simplifier:
    """`symbols` is the alphabet that the steps are proved for."""

    def __init__(self, program: ProgramBase, symbols: tuple[str, ...], budget: Budget) -> None:
        self.netlist = Netlist(program, budget)
        self.symbols = symbols
        self.samples = SampleWords(Signature(symbols, program.props), self.netlist.settings)
        self.rejected: set[tuple[int, Operation]] = set()  # replacements that were not proved
        self.undecided: set[int] = set()  # operations with a step that ran out of time
        self.step_seconds = budget.remaining() * self.netlist.settings.step_share

    def run(self) -> str | None:
        """Change the netlist, and say why if a limit ended that early."""
        try:
            for depths in (_SHALLOW, _ANY):
                for _ in range(self.netlist.settings.passes):
                    if not _Pass(self, depths).progresses():
                        break
        except EXHAUSTED as stop:
            return why(stop)
        return None


class _Pass:
    def __init__(self, search: Simplifier, depths: Sequence[float]) -> None:
        self._search = search
        self._net = net = search.netlist
        self._depths = depths
        self._simulation = PositionSimulation(
            net.program, net.terms, search.samples.words, net.budget
        )
        self._vectors: dict[int, Column] = {}
        self._candidates = Candidates(net, self._simulation, self._vectors)
        self._random = np.random.default_rng(0)

    def progresses(self) -> bool:
        """Whether an operation was replaced, or something learnt that may allow that next time."""
        net, progress = self._net, False
        for index, old in enumerate(net.operations):
            if not net.references[index]:
                continue
            self._vectors[index] = self._run(old)
            steps = [] if index in self._search.undecided else self._steps(index)
            if steps and self._proves(index, old, steps[-1]):
                net.replace(index, steps[-1])
            else:
                self._search.rejected.update((index, step) for step in steps[-2:])
            progress |= bool(steps)
            self._candidates.offer(net.terms.atom("vector", index, "i"))
        return progress

    def _steps(self, index: int) -> list[Operation]:
        """Ever cheaper operations that fit the samples. The netlist is left as it was."""
        net, old = self._net, self._net.operations[index]
        plain = net.inlined(old, self._is_alias)
        steps = [plain] if plain != old and (index, plain) not in self._search.rejected else []
        try:
            net.replace(index, steps[-1] if steps else old)
            while better := self._best(index):
                steps.append(better)
                net.replace(index, better)
        finally:
            net.replace(index, old)
        return steps

    def _is_alias(self, index: int) -> bool:
        return size(self._net.terms, self._net.operations[index].value, self._net.budget) <= 1

    def _run(self, operation: Operation) -> Column:
        attended = self._candidates.attended(operation.attention)
        return self._simulation.run(operation, self._vectors, attended)

    def _best(self, index: int) -> Operation | None:
        net = self._net
        savings = {
            new: net.saving(index, new) for new in map(net.tidied, self._candidates.of(index))
        }
        for new in sorted(savings, key=savings.__getitem__, reverse=True):
            if savings[new] <= 0:
                break
            if (
                (index, new) not in self._search.rejected
                and np.array_equal(self._run(new), self._vectors[index])
                and self._likely_window(net.operations[index], new, self._depths[-1:])
            ):
                return new
        return None

    def _likely_window(
        self, old: Operation, new: Operation, depths: Sequence[float]
    ) -> Window | None:
        """The first window in which the two agree when the cut points are noise."""
        run, count = self._simulation.run, len(self._simulation.everywhere)
        for depth in depths:
            window = window_of(self._net, [old, new], depth)
            if not window.cut:
                return window
            vectors = {k: self._random.random(count) < 0.5 for k in window.cut}
            for k in window.inside:
                vectors[k] = run(self._net.operations[k], vectors)
            if np.array_equal(run(old, vectors), run(new, vectors)):
                return window
        return None

    def _proves(self, index: int, old: Operation, new: Operation) -> bool:
        net, search = self._net, self._search
        if (window := self._likely_window(old, new, self._depths)) is None:
            return False
        budget = net.budget.share(1, search.step_seconds)
        try:
            question = StepQuestion(net, search.symbols, window)
            found = question.decide(old, new, net.program.is_categorical(index), budget)
        except EXHAUSTED:
            net.budget.check()
            search.undecided.add(index)
            return False
        _log.debug(
            "a step for %s in a window of %d: proved %s", old.name, len(window.inside), found.proved
        )
        if found.word and not window.cut:
            search.samples.learn(found.word)
        if not found.decided:
            search.undecided.add(index)
        return found.proved
