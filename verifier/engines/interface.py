"""What an engine is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

from starfree.core.errors import Limit
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.evidence import Evidence
from starfree.questions.claim import Claim
from starfree.questions.judge import Failure
from starfree.runtime.budget import Budget, as_undecided

if TYPE_CHECKING:
    from starfree.engines.miter import Miter
    from starfree.engines.portfolio.translation import Translation


@dataclass(frozen=True)
class Problem(Claim):
    """A claim as an engine gets it, which is about the non-empty words only."""

    # The same problem as a circuit, once it has been lowered for all the engines that read one.
    miter: Miter | None = field(default=None, compare=False)


@dataclass(frozen=True)
class EngineResult:
    """With neither a proof nor a word, the engine is still at work, or has stopped for `reason`."""

    engine: str
    safe_depth: int = 0  # no non-empty word of at most this length is a counterexample
    proof: Evidence | None = None
    word: Word | None = None
    left_accepts: bool = False
    least: bool = True
    reason: str | None = None
    limit: Limit | None = None  # the resource that ran out, if that was the reason
    in_doubt: bool = False  # whether the reason is a word on which the bounds stay open
    end_in_reach: bool = False  # whether it expects to settle the problem in time, given all cores
    notes: tuple[str, ...] = ()  # on a proof or a word
    account: tuple[str, ...] = ()  # of the work that was done, for `verbose`
    # What the judge said of the word, if the engine has asked it.
    failure: Failure | None = field(default=None, compare=False)
    # From a step that prepares the problem for the engines that start after it.
    prepared: Problem | Translation | None = field(default=None, compare=False)

    @property
    def proved(self) -> bool:
        return self.proof is not None

    @property
    def decided(self) -> bool:
        return self.proved or self.word is not None

    def refuted(self, failure: Failure, least: bool) -> EngineResult:
        """This result, with a word that the judge has confirmed."""
        found = failure.counterexample
        word, left = Word(found.symbols, found.props), found.accepted_by == "left"
        return replace(self, word=word, left_accepts=left, least=least, failure=failure)

    def stopped(self, stop: BaseException) -> EngineResult:
        """This result, with one of the `EXHAUSTED` exceptions as the reason that it is the last."""
        cause = as_undecided(stop)
        return replace(self, reason=str(cause), limit=cause.limit)


# Told what the answer would be if the engine were stopped now.
Report: TypeAlias = Callable[[EngineResult], None]

# Each engine's `decide`. When its budget is spent it does not raise, but gives what it has found.
Engine: TypeAlias = Callable[[Problem, Options, Budget, Report], EngineResult]

# A portfolio sets this in the thread of each of its engines.
rival_at_work: ContextVar[Callable[[], bool]] = ContextVar("rival_at_work", default=lambda: False)


def has_rival() -> bool:
    """Whether an engine that may need a core of its own is at work on the same problem."""
    return rival_at_work.get()()
