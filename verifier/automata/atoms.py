"""The automata that constructions start from. In each, `~s` is the leaf of state s."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK, Automaton
from starfree.automata.tracks import Tracks
from starfree.runtime.budget import Budget

_REJECT, _ACCEPT = ~1, ~2  # every sketch has these two sinks


class _Sketch:
    def __init__(self, more_states: int = 0) -> None:
        """States 3 and up are the caller's, like the initial state 0."""
        self.nodes: list[tuple[int, int, int]] = []
        self.roots = [_REJECT, _REJECT, _ACCEPT] + [_REJECT] * more_states
        self.outputs = [0, 0, 1] + [0] * more_states

    def test(self, track: int, low: int, high: int) -> int:
        if low == high:
            return low
        self.nodes.append((track, low, high))
        return len(self.nodes) - 1

    def done(self, budget: Budget) -> Automaton:
        return Automaton.of(self.nodes, self.roots, self.outputs, budget.check)


def _sink(accept: bool) -> int:
    return _ACCEPT if accept else _REJECT


def nothing(budget: Budget) -> Automaton:
    return _Sketch().done(budget)


def nonempty(budget: Budget) -> Automaton:
    sketch = _Sketch()
    sketch.roots[0] = _ACCEPT
    return sketch.done(budget)


def somewhere(track: int, budget: Budget) -> Automaton:
    sketch = _Sketch()
    sketch.roots[0] = sketch.test(track, ~0, _ACCEPT)
    return sketch.done(budget)


def letter(tests: Sequence[tuple[int, bool]], budget: Budget) -> Automaton:
    """At x, each of these tracks has its value."""
    sketch, ref = _Sketch(), _ACCEPT
    for track, value in reversed(tests):
        ref = sketch.test(track, _REJECT, ref) if value else sketch.test(track, ref, _REJECT)
    sketch.roots[0] = sketch.test(0, ~0, ref)
    return sketch.done(budget)


def first(budget: Budget) -> Automaton:
    sketch = _Sketch()
    sketch.roots[0] = sketch.test(0, _REJECT, _ACCEPT)
    return sketch.done(budget)


def last(budget: Budget) -> Automaton:
    sketch = _Sketch(1)
    sketch.roots[0] = sketch.test(0, ~0, ~3)
    sketch.outputs[3] = 1
    return sketch.done(budget)


def modulo(modulus: int, remainder: int, budget: Budget) -> Automaton:
    sketch = _Sketch(modulus - 1)
    cycle = [0, *range(3, modulus + 2)]
    for read, state in enumerate(cycle):
        position = (read + 1) % modulus
        sketch.roots[state] = sketch.test(0, ~cycle[position], _sink(position == remainder))
    return sketch.done(budget)


def not_before(strict: bool, budget: Budget) -> Automaton:
    """x < y, or x <= y, with y on track 0 and x on track 1."""
    sketch = _Sketch()
    without_y, with_y = sketch.test(1, ~0, _ACCEPT), sketch.test(1, _REJECT, _sink(not strict))
    sketch.roots[0] = sketch.test(0, without_y, with_y)
    return sketch.done(budget)


def offset(distance: int, budget: Budget) -> Automaton:
    """y = x + distance, with y on track 0 and x on track 1."""
    steps = abs(distance)
    sketch = _Sketch(steps)
    only_x, only_y = ~3 if distance > 0 else _REJECT, ~3 if distance < 0 else _REJECT
    without_y, with_y = sketch.test(1, ~0, only_x), sketch.test(1, only_y, _sink(steps == 0))
    sketch.roots[0] = sketch.test(0, without_y, with_y)
    for state in range(3, 3 + steps):
        due = state == 2 + steps
        sketch.roots[state] = sketch.test(
            distance < 0, _REJECT if due else ~(state + 1), _sink(due)
        )
    return sketch.done(budget)


def table(
    transitions: Sequence[Mapping[str, int]],
    initial: int,
    final: Collection[int],
    tracks: Tracks,
    budget: Budget,
) -> Automaton:
    """A DFA given symbol by symbol. A missing transition rejects."""
    sketch, signature = _Sketch(len(transitions)), tracks.signature
    for state, row in enumerate(transitions):
        budget.tick()
        refs = [~(3 + row[symbol]) if symbol in row else _REJECT for symbol in signature.symbols]
        for track in reversed(range(FIRST_LETTER_TRACK, tracks.first_prop)):
            pairs = (refs[k : k + 2] for k in range(0, len(refs), 2))
            refs = [sketch.test(track, pair[0], pair[-1]) for pair in pairs]
        sketch.roots[3 + state], sketch.outputs[3 + state] = refs[0], int(state in final)
    sketch.roots[0], sketch.outputs[0] = sketch.roots[3 + initial], sketch.outputs[3 + initial]
    return sketch.done(budget)
