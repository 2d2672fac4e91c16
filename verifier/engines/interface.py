"""What an engine is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

from starfree.core.errors import Limit
from starfree.core.options import Options
from starfree.core.words import Signature, Word
from starfree.engines.evidence import Evidence
from starfree.languages.spec import Spec
from starfree.results import Run
from starfree.runtime.budget import Budget, as_undecided

if TYPE_CHECKING:
    from starfree.engines.miter import Miter
    from starfree.models.transformer import Transformer

# Where each claim fails, by the verdicts of the first and the last side: 00, 01, 10, 11.
_FAILS = {"equiv": (0, 1, 1, 0), "subset": (0, 0, 1, 0), "empty": (0, 0, 0, 1)}


class Track(NamedTuple):
    """A Boolean vector, or the positions where a categorical one has this value."""

    name: str
    value: str | None = None

    def holds(self, run: Run, position: int) -> bool:
        return run._value(self.name, position) == (True if self.value is None else self.value)


@dataclass(frozen=True)
class Problem:
    """A claim about the non-empty words: `query` of the sides, where the assumption holds."""

    query: str
    sides: tuple[Spec, ...]
    signature: Signature
    assumption: Spec | None = None
    max_length: int | None = None
    # In place of acceptance: after each viable prefix of the right side's language, the left side's
    # outputs name the symbols that may follow. See `engines.expectation`.
    next_symbols: bool = False
    # In place of acceptance: these tracks of the left and the right side agree at every position.
    # Only evaluation takes this. Sides that have programs are joined into a miter instead.
    tracks: tuple[tuple[Track, Track], ...] = ()
    # The same problem as a circuit, once it has been lowered for all the engines that read one.
    miter: Miter | None = field(default=None, compare=False)

    @property
    def inputs(self) -> tuple[Spec, ...]:
        """The sides, and then the assumption if there is one."""
        return self.sides if self.assumption is None else (*self.sides, self.assumption)

    def map(self, change: Callable[[Spec], Spec]) -> Problem:
        """The same question, of inputs with the same languages."""
        assumption = None if self.assumption is None else change(self.assumption)
        return replace(self, sides=tuple(map(change, self.sides)), assumption=assumption)

    @property
    def transformers(self) -> list[Transformer]:
        return [cast("Transformer", spec) for spec in self.inputs if spec.has_weights]

    @property
    def fails(self) -> tuple[int, ...]:
        return _FAILS[self.query]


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
    notes: tuple[str, ...] = ()  # on a proof
    account: tuple[str, ...] = ()  # of the work that was done, for `verbose`

    @property
    def proved(self) -> bool:
        return self.proof is not None

    @property
    def decided(self) -> bool:
        return self.proved or self.word is not None

    def stopped(self, stop: BaseException) -> EngineResult:
        """This result, with one of the `EXHAUSTED` exceptions as the reason that it is the last."""
        cause = as_undecided(stop)
        return replace(self, reason=str(cause), limit=cause.limit)


# Told what the answer would be if the engine were stopped now.
Report: TypeAlias = Callable[[EngineResult], None]

# Each engine's `decide`. When its budget is spent it does not raise, but gives what it has found.
Engine: TypeAlias = Callable[[Problem, Options, Budget, Report], EngineResult]
