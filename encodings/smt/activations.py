"""A transformer with long mantissas for z3, split on the values of its activations.

The simplex method drowns in dense rows of hundred-digit numbers, even on one position. So each
position lists the vectors that it can hold, computed exactly from the weights, with a literal for
each. What is left to the solver is which of them occur, and where each head attends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import TypeAlias, TypeVar

from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS
from starfree.models.domains.exact import Linear, Vector, table_row
from starfree.models.graph import Activate, Attend, Mixing, Operation, TermwiseDomain, run
from starfree.models.transformer import Transformer
from starfree.sat.gates import FALSE, TRUE, Gates, OpenWord

T = TypeVar("T", bound=Hashable)
_Point: TypeAlias = frozenset[tuple[int, int]]  # the coordinates that are not 0, with their values
_Best: TypeAlias = tuple[int, _Point] | None  # a score and the value that goes with it

_ZERO: _Point = frozenset()


def embeddings(model: Transformer, word: OpenWord) -> list[list[list[tuple[int, Vector]]]]:
    """For each position, markers included: the summands, each a choice of (literal, row)."""
    op, layout = model.exact(word.gates.budget).graph.embedding, model.layout
    positions = []
    for place in range(layout.bos + len(word.letters) + layout.eos):
        index = place - layout.bos
        letters, summands = {"EOS" if place else "BOS": TRUE}, []
        if 0 <= index < len(word.letters):
            symbols = word.signature.symbols
            letters = {s: word.symbol(s, index) for s in symbols} or {NO_SYMBOL: TRUE}
            for k, prop in enumerate(layout.props):
                holds = word.prop(prop, index)
                summands.append([(holds, table_row(op.props or {}, k)), (-holds, {})])
        summands.append([(on, table_row(op.embedding, model.row(s))) for s, on in letters.items()])
        fixed = [
            [(TRUE, table_row(t, (place + shift) % period))] for t, shift, period in op.positions
        ]
        positions.append(fixed + summands)
    return positions


def split_verdict(model: Transformer, word: OpenWord) -> int:
    """A literal for the model's verdict on the word, if that ends at its newest position."""
    gates, exact = word.gates, model.exact(word.gates.budget)
    stream = [
        _merged(
            gates,
            (
                (_add(_ZERO, 1, [row.items() for _, row in choice]), [on for on, _ in choice])
                for choice in product(*summands)
            ),
        )
        for summands in embeddings(model, word)
    ]
    reached: Operation = exact.graph.embedding
    for mixing in exact.graph.mixings:
        stream, reached = _mixed(reached, mixing, stream, gates), mixing.result
    points = stream[model.read_at].items()
    outputs = ((dict(_at(exact.graph.result, {reached: x})).get(0, 0), on) for x, on in points)
    return gates.any(on for output, on in outputs if output >= exact.least_true)


def _merged(gates: Gates, cases: Iterable[tuple[T, Sequence[int]]]) -> dict[T, int]:
    """For each value, the literal that one of its conjunctions holds."""
    ways: dict[T, list[int]] = defaultdict(list)
    for value, conjuncts in cases:
        gates.budget.tick()
        if (way := gates.all(conjuncts)) != FALSE:
            ways[value].append(way)
    return {value: gates.any(literals) for value, literals in ways.items()}


def _apply(linear: Linear, point: _Point) -> _Point:
    x = dict(point)
    sums = ((k, b + sum(w * x.get(c, 0) for c, w in row.items())) for k, (row, b) in linear.items())
    return frozenset(entry for entry in sums if entry[1])


def _add(point: _Point, scale: int, parts: Iterable[Iterable[tuple[int, int]]]) -> _Point:
    total = defaultdict(int, {k: scale * x for k, x in point})
    for part in parts:
        for k, x in part:
            total[k] += x
    return frozenset(entry for entry in total.items() if entry[1])


class _OnePoint(TermwiseDomain[Linear, _Point]):
    """The operations that act on each position by itself."""

    def affine(self, linear: Linear, x: _Point) -> _Point:
        return _apply(linear, x)

    def add(self, skip: int, x: _Point, parts: Sequence[_Point]) -> _Point:
        return _add(x, skip, parts)

    def activate(self, op: Activate, x: _Point) -> _Point:
        return frozenset(entry for entry in x if entry[1] > 0)


def _at(wanted: Operation, known: Mapping[Operation, _Point]) -> _Point:
    return run([wanted], _OnePoint(), known)[0]


def _mixed(
    reached: Operation, mixing: Mixing, given: Sequence[dict[_Point, int]], gates: Gates
) -> list[dict[_Point, int]]:
    """From the vectors that each position can hold at an operation, to those after the mixing."""

    @cache
    def entering(point: _Point) -> _Point:
        gates.budget.check()
        return _at(mixing.stream, {reached: point})

    stream = [_merged(gates, ((entering(x), [on]) for x, on in at.items())) for at in given]

    @cache
    def answers(point: _Point) -> list[list[dict[_Point, int]]]:
        return [_attend(head, mixing.stream, point, stream, gates) for head in mixing.heads]

    @cache
    def successor(point: _Point, *values: _Point) -> _Point:
        gates.budget.check()
        fetched = zip(mixing.heads, values, strict=True)
        return _at(mixing.result, dict([(mixing.stream, point), *fetched]))

    return [
        _merged(
            gates,
            (
                (
                    successor(point, *(value for value, _ in choice)),
                    [holds, *(on for _, on in choice)],
                )
                for point, holds in points.items()
                for choice in product(*(answer[i].items() for answer in answers(point)))
            ),
        )
        for i, points in enumerate(stream)
    ]


def _attend(
    head: Attend,
    source: Operation,
    asking: _Point,
    stream: Sequence[dict[_Point, int]],
    gates: Gates,
) -> list[dict[_Point, int]]:
    """What each position would fetch with the query of `asking`, by a running maximum."""
    before, here, after = MASKS[head.rule.mask]
    later_wins_ties = (head.rule.tie == "rightmost") == before
    query = _at(head.inputs[0], {source: asking})

    @cache
    def offer(point: _Point) -> tuple[int, _Point]:
        key, value = run(head.inputs[1:], _OnePoint(), {source: point})
        return sum(q * dict(key).get(k, 0) for k, q in query), value

    def better(old: _Best, new: tuple[int, _Point]) -> _Best:
        return new if old is None or new[0] + later_wins_ties > old[0] else old

    bests: list[dict[_Best, int]] = [{None: TRUE}]
    for points in stream if before else reversed(stream):
        pairs = product(bests[-1].items(), points.items())
        bests.append(
            _merged(gates, ((better(old, offer(new)), (a, b)) for (old, a), (new, b) in pairs))
        )
    seen = [bests[-1]] * len(stream) if before and after else bests[1:] if here else bests[:-1]
    return [
        _merged(gates, ((best[1] if best else _ZERO, [on]) for best, on in cases.items()))
        for cases in (seen if before else reversed(seen))
    ]
