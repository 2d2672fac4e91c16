"""A draw is a case whose inputs are still syntax trees, so that it can be shrunk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from starfree.fuzz.cases import Case, CaseSide, Trial, file_name
from starfree.fuzz.inputs.notations import NOTATIONS, Inexpressible
from starfree.fuzz.inputs.sample import (
    Letters,
    SampleInput,
    spliced,
)
from starfree.fuzz.referee import as_word
from starfree.fuzz.switches import engine_section
from starfree.inputs.kinds import require_kind
from starfree.inputs.raw import RawInput


class DrawnSide(NamedTuple):
    """A `CaseSide` whose input is still a tree."""

    sample: SampleInput
    route: tuple[str, ...] = ()
    declares: bool = True  # its alphabet; if not, the other side does
    notation: str | None = None  # to write it in, if that can express it

    def file(self, role: str) -> RawInput:
        if self.notation is not None:
            extension, write = NOTATIONS[self.notation]
            with suppress(Inexpressible):
                content = f"{write(self.sample)}\n".encode()
                return RawInput(require_kind(extension), role + extension, content)
        kind, content = self.sample.kind, bytes(self.sample)
        if not (self.declares or self.sample.needs_alphabet):
            content = content.partition(b"\n")[2]
        return RawInput(kind, file_name(role, kind), content)


@dataclass(frozen=True)
class Draw:
    """A `Case` whose inputs are still trees."""

    query: str
    sides: dict[str, DrawnSide]
    options: dict[str, Any]
    words: tuple[Letters, ...]
    switches: tuple[str, ...]
    trials: tuple[Trial, ...]
    peers: tuple[str, ...]

    def case(self) -> Case:
        sides = {}
        for role, side in self.sides.items():
            sample = side.sample
            longest = 8 if sample.kind in ("fo", "transformer") else 24  # the definitions are slow
            words = [w for w in self.words if len(w) <= longest and (w or sample.judges_empty)]
            verdicts = {as_word(word): bool(sample.accepts(word)) for word in words}
            sides[role] = CaseSide(side.file(role), side.route, verdicts)
        given = tuple(map(as_word, self.words))
        return Case(self.query, sides, self.options, given, self.switches, self.trials, self.peers)

    def smaller(self) -> Iterator[Draw]:
        """Draws with one thing less. Those that make every later attempt cheaper come first."""
        return (draw for draw in self._smaller() if draw._is_well_posed())

    def _is_well_posed(self) -> bool:
        assumed = self.sides["assume"].sample.props if "assume" in self.sides else ""
        vectors = self.options.get("vectors", ())
        return assumed in props_of(self.sides) and shared_vectors(self.sides).issuperset(vectors)

    def _smaller(self) -> Iterator[Draw]:
        yield from (replace(self, trials=less) for less in _fewer(self.trials))
        yield from (replace(self, peers=less) for less in _fewer(self.peers))
        if "assume" in self.sides:
            yield replace(self, sides=_without(self.sides, "assume"))
        if len(self.sides) > 1:
            for side in self.sides.values():
                yield replace(self, query="empty", sides={"left": side._replace(declares=True)})
        yield from (replace(self, options=_without(self.options, name)) for name in self.options)
        yield from (replace(self, switches=less) for less in _fewer(self.switches))
        for k, trial in enumerate(self.trials):
            # Without the others, a fault may show only when its part happens to answer first.
            steadying = tuple(name for name in trial.switches if engine_section(name))
            general = tuple(name for name in trial.switches if not engine_section(name))
            plainer = [trial._replace(switches=less + steadying) for less in _fewer(general)]
            if "solver" in trial.options:
                plainer.append(trial._replace(options=_without(trial.options, "solver")))
            yield from (replace(self, trials=spliced(self.trials, k, new)) for new in plainer)
        for role, side in self.sides.items():
            yield from [self._with(role, side._replace(notation=None))] * bool(side.notation)
            yield from (self._with(role, side._replace(route=less)) for less in _fewer(side.route))
            yield from (self._with(role, side._replace(sample=s)) for s in side.sample.smaller())
        yield from (replace(self, words=less) for less in _fewer(self.words))

    def _with(self, role: str, side: DrawnSide) -> Draw:
        return replace(self, sides={**self.sides, role: side})


def props_of(sides: dict[str, DrawnSide]) -> str:
    """The propositions of the check. A side has all of the draw's, or none."""
    return max(side.sample.props for role, side in sides.items() if role != "assume")


def shared_vectors(sides: dict[str, DrawnSide]) -> set[str]:
    """The vectors that both sides have."""
    if "right" not in sides or sides["left"].route or sides["right"].route:
        return set()
    left, right = (getattr(sides[role].sample, "vectors", ()) for role in ("left", "right"))
    return set(left) & set(right)


def _fewer(parts: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    if len(parts) > 1:
        yield ()
    yield from (spliced(parts, k) for k in range(len(parts)))


def _without(table: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name != key}
