"""A language, as its minimal complete DFA."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from starfree.automata import atoms
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.core.caching import cached_property
from starfree.runtime.budget import Budget

_Parts = tuple[list[tuple[int, int, int]], list[int], list[int]]  # nodes, roots and outputs


@dataclass(frozen=True)
class Dfa:
    """An automaton of the kernel, with the meaning of its tracks. State 0 is initial.

    Each state's transitions are one multi-terminal BDD over the tracks. A *ref* into such a diagram
    is either the index of an inner node, or a negative number `~state`, which is a leaf.
    """

    automaton: Automaton
    tracks: Tracks

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self._parts, self.tracks)

    @property
    def states(self) -> int:
        return self.automaton.states

    def with_empty_word(self, accepted: bool, budget: Budget) -> Dfa:
        """The same non-empty words, and this verdict on the empty one."""
        if self.automaton.accepts([]) == accepted:
            return self
        table = (accepted, 0, accepted, 1)
        return Dfa(self.automaton.product(atoms.nonempty(budget), table, budget.check), self.tracks)

    def smallest(self, budget: Budget) -> Dfa:
        """The same non-empty words, with the verdict on the empty one that takes fewer states."""
        both = (self.with_empty_word(verdict, budget) for verdict in (False, True))
        return min(both, key=lambda each: each.states)

    @cached_property
    def _parts(self) -> _Parts:
        return self.automaton.parts()

    @property
    def nodes(self) -> list[tuple[int, int, int]]:
        """(track, low, high), children first."""
        return self._parts[0]

    @property
    def accepting(self) -> list[int]:
        return [state for state, output in enumerate(self._parts[2]) if output]

    def leaf(self, ref: int, true: Container[int]) -> int:
        """The state that a diagram gives when just these tracks are true."""
        while ref >= 0:
            track, low, high = self.nodes[ref]
            ref = high if track in true else low
        return ~ref

    def successors(self, state: int) -> dict[str, int]:
        """For each symbol, a ref that tests only propositions. Without them it is a leaf."""
        return self.tracks.cofactors(self.nodes, self._parts[1][state])


def _unpickled(parts: _Parts, tracks: Tracks) -> Dfa:
    return Dfa(Automaton.of(*parts, lambda _: None), tracks)
