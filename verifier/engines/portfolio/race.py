"""The members of the plan that work on one problem, and what they have found between them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from starfree.core.options import Options
from starfree.engines.best import BestResult
from starfree.engines.interface import EngineResult, Problem, Report, rival_at_work
from starfree.engines.portfolio.plan import TRANSLATION, Member, plan
from starfree.runtime.budget import Budget


class Race:
    """A `Portfolio` starts its members, and tells it what they find."""

    def __init__(self, problem: Problem, options: Options, budget: Budget, report: Report) -> None:
        self.options, self.budget = options, budget.share(1)  # a copy, which may be cut short
        self.latest: dict[str, EngineResult] = {}  # of the members that have started, by name
        self.ended: set[str] = set()
        self.provers: dict[str, EngineResult] = {}  # in a cross-check: a proof by each engine
        self._settings, self._is_cut_short = budget.configuration.portfolio, False
        self._pose(problem)
        engine = "bounded" if options.engine == "auto" else options.engine
        self.standing = BestResult(engine, report)

    def _pose(self, problem: Problem) -> None:
        """The members that start from now on get this problem."""
        self.problem, self._rows = problem, plan(problem, self.options, self.budget)
        self.waiting = [r for r in self._rows if not r.obstacle and r.name not in self.latest]

    def run(self, member: Member) -> EngineResult:
        """In a thread that is the member's own."""
        others = [row for row in self._rows if row.name != member.name]
        rival_at_work.set(lambda: any(map(self._needs_a_core, others)))
        return member.run(self.problem, self.options, self.budget, partial(self.note, member))

    def _needs_a_core(self, member: Member) -> bool:
        """The translation does for the races on its parts."""
        found = self.latest.get(member.name)
        has_stopped = member.obstacle or (found and (found.reason or found.proved))
        return (member.movable or member.name == TRANSLATION) and not has_stopped

    def is_outrun(self, member: Member) -> bool:
        """Whether another is far ahead of it, or would settle the problem with its core."""
        far = (self.latest[member.name].safe_depth + 1) * self._settings.far_ahead
        others = (found for name, found in self.latest.items() if name != member.name)
        return any(f.safe_depth >= far or (f.end_in_reach and not f.reason) for f in others)

    def leads(self, member: Member) -> bool:
        """Whether it is well ahead of all others, and none of them needs a core of its own."""
        own = self.latest[member.name].safe_depth
        return not any(
            self._needs_a_core(row) or (found.safe_depth + 1) * self._settings.well_ahead > own
            for row in self._rows
            if row.name != member.name and (found := self.latest.get(row.name))
        )

    @property
    def settled(self) -> bool:
        return self.standing.settled or (self.options.first and self.standing.finding.decided)

    def needs(self, member: Member) -> bool:
        """In a cross-check, an engine that has its proof need not find another."""
        return member.engine not in self.provers

    def note(self, member: Member, found: EngineResult) -> None:
        self.latest[member.name] = found
        if isinstance(found.prepared, Problem):
            self._pose(found.prepared)
        found = replace(found, prepared=None)
        self._make_room_after_doubt()
        # What the translation reports has been through a cross-check of its own.
        if found.proved and self.options.cross_check and member.name != TRANSLATION:
            self.standing.require_no_word(found)
            self.provers.setdefault(member.engine, found)
            if len(self.provers) > 1:
                from starfree.engines.portfolio.cross_check import agreement

                self.standing.note(agreement(self.problem, self.provers, self.budget))
        elif found.decided or found.safe_depth > self.standing.finding.safe_depth:
            self.standing.note(found)

    def _make_room_after_doubt(self) -> None:
        """Once float32's bounds stay open on a word, a proof is unlikely, unless a translation is
        still at work. Most of the time is then kept for the question over the reals."""
        translating = TRANSLATION in self.latest and not self.latest[TRANSLATION].reason
        cleared = self.standing.finding.safe_depth  # a doubt that another has cleared is none
        stands = any(f.in_doubt and f.safe_depth >= cleared for f in self.latest.values())
        if self._is_cut_short or translating or not stands:
            return
        if any(map(self.problem.covers_float32, self.problem.inputs)) and not self.problem.task:
            self._is_cut_short = True
            self.budget.cut(self._settings.after_doubt)

    def outcome(self) -> EngineResult:
        """The best finding, with the members' reasons for giving up."""
        if (finding := self.standing.finding).proved:
            return finding
        stopped = {name: found for name, found in self.latest.items() if found.reason}
        reasons = {
            n: str(f.reason) for n, f in stopped.items() if not (f.limit and self._is_cut_short)
        }
        parts = [
            text if name == TRANSLATION else f"{name}: {text}" for name, text in reasons.items()
        ]
        if len(set(reasons.values())) == 1:
            parts = list(reasons.values())[:1]
        if self.provers:
            absent = [row for row in self._rows if row.name == "enclosure" and row.obstacle]
            alone = f"only the {next(iter(self.provers))} engine proved it"
            parts = [alone, *parts, *(f"{row.name}: {row.obstacle}" for row in absent)]
        in_doubt = any(found.in_doubt for found in self.latest.values())
        return replace(finding, reason="; ".join(parts), in_doubt=in_doubt)
