"""The small automata that constructions start from, one for each atomic formula.

A free variable is a track that is true at its position: x has track 0 unless it says otherwise. A
transition is a diagram (see `Dfa`), in which the leaf `~s` leads to state s.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton
from starfree.automata.tracks import Tracks
from starfree.core.words import NO_SYMBOL
from starfree.runtime.budget import Budget

_REJECT, _ACCEPT = ~1, ~2  # the leaves of the two sink states


class _AtomBuilder:
    """An automaton being written out. State 0 is initial, 1 always rejects and 2 always accepts."""

    def __init__(self, more_states: int = 0) -> None:
        """`more_states` are numbered from 3. Each but state 2 leads to state 1 until it is set."""
        self.nodes: list[tuple[int, int, int]] = []
        self.roots = [_REJECT, _REJECT, _ACCEPT] + [_REJECT] * more_states
        self.outputs = [0, 0, 1] + [0] * more_states

    def test(self, track: int, low: int, high: int) -> int:
        """The diagram that goes on as `high` if the track is true, and else as `low`."""
        if low == high:
            return low
        self.nodes.append((track, low, high))
        return len(self.nodes) - 1

    def done(self, budget: Budget) -> Automaton:
        return Automaton.of(self.nodes, self.roots, self.outputs, budget.check)


def _sink(accept: bool) -> int:
    return _ACCEPT if accept else _REJECT


def nothing(budget: Budget) -> Automaton:
    return _AtomBuilder().done(budget)


def nonempty(budget: Budget) -> Automaton:
    atom = _AtomBuilder()
    atom.roots[0] = _ACCEPT
    return atom.done(budget)


def somewhere(track: int, budget: Budget) -> Automaton:
    """The track is true at some position."""
    atom = _AtomBuilder()
    atom.roots[0] = atom.test(track, ~0, _ACCEPT)
    return atom.done(budget)


def letter(tests: Sequence[tuple[int, bool]], budget: Budget) -> Automaton:
    """At x, each of these tracks has its value."""
    atom, ref = _AtomBuilder(), _ACCEPT
    for track, value in reversed(tests):
        ref = atom.test(track, _REJECT, ref) if value else atom.test(track, ref, _REJECT)
    atom.roots[0] = atom.test(0, ~0, ref)
    return atom.done(budget)


def first(budget: Budget) -> Automaton:
    """x is the first position."""
    atom = _AtomBuilder()
    atom.roots[0] = atom.test(0, _REJECT, _ACCEPT)
    return atom.done(budget)


def last(budget: Budget) -> Automaton:
    """x is the last position."""
    atom = _AtomBuilder(1)
    atom.roots[0] = atom.test(0, ~0, ~3)
    atom.outputs[3] = 1
    return atom.done(budget)


def modulo(modulus: int, remainder: int, budget: Budget) -> Automaton:
    """x, counted from 1, has this remainder."""
    atom = _AtomBuilder(modulus - 1)
    cycle = [0, *range(3, modulus + 2)]
    for read, state in enumerate(cycle):
        position = (read + 1) % modulus
        atom.roots[state] = atom.test(0, ~cycle[position], _sink(position == remainder))
    return atom.done(budget)


def not_before(strict: bool, budget: Budget) -> Automaton:
    """x < y, or x <= y, with y on track 0 and x on track 1."""
    atom = _AtomBuilder()
    without_y, with_y = atom.test(1, ~0, _ACCEPT), atom.test(1, _REJECT, _sink(not strict))
    atom.roots[0] = atom.test(0, without_y, with_y)
    return atom.done(budget)


def offset(distance: int, budget: Budget) -> Automaton:
    """y = x + distance, with y on track 0 and x on track 1."""
    steps = abs(distance)
    atom = _AtomBuilder(steps)
    only_x, only_y = ~3 if distance > 0 else _REJECT, ~3 if distance < 0 else _REJECT
    without_y, with_y = atom.test(1, ~0, only_x), atom.test(1, only_y, _sink(steps == 0))
    atom.roots[0] = atom.test(0, without_y, with_y)
    for state in range(3, 3 + steps):
        due = state == 2 + steps
        atom.roots[state] = atom.test(distance < 0, _REJECT if due else ~(state + 1), _sink(due))
    return atom.done(budget)


def table(
    transitions: Sequence[Mapping[str, int]],
    initial: int,
    final: Collection[int],
    tracks: Tracks,
    budget: Budget,
) -> Automaton:
    """A DFA given symbol by symbol. A missing transition rejects."""
    atom, symbols = _AtomBuilder(len(transitions)), tracks.signature.symbols or (NO_SYMBOL,)
    for state, row in enumerate(transitions):
        budget.tick()
        refs = [~(3 + row[symbol]) if symbol in row else _REJECT for symbol in symbols]
        for track in reversed(range(FIRST_LETTER_TRACK, tracks.first_prop)):
            pairs = (refs[k : k + 2] for k in range(0, len(refs), 2))
            refs = [atom.test(track, pair[0], pair[-1]) for pair in pairs]
        atom.roots[3 + state], atom.outputs[3 + state] = refs[0], int(state in final)
    atom.roots[0], atom.outputs[0] = atom.roots[3 + initial], atom.outputs[3 + initial]
    return atom.done(budget)
