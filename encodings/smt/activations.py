"""A transformer with long mantissas for z3, split on the values of its activations.

The simplex method drowns in dense rows of hundred-digit numbers, even on one position. So each
position lists the vectors that it can hold, computed exactly from the weights, with a literal for
each. What is left to the solver is which of them occur, and where each head attends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import TypeAlias, TypeVar

from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS
from starfree.models.domains.exact import Linear, Vector
from starfree.models.graph import Block, Head, Interpreter
from starfree.models.transformer import Transformer
from starfree.sat.gates import FALSE, TRUE, Gates, OpenWord

T = TypeVar("T", bound=Hashable)
_Point: TypeAlias = frozenset[tuple[int, int]]  # the coordinates that are not 0, with their values
_Best: TypeAlias = tuple[int, _Point] | None  # a score and the value that goes with it

_ZERO: _Point = frozenset()


def embeddings(model: Transformer, word: OpenWord) -> list[list[list[tuple[int, Vector]]]]:
    """For each position, markers included: the summands, each a choice of (literal, row)."""
    tables, layout, length = model.exact(word.gates.budget).tables, model.layout, len(word.letters)
    positions = []
    for position in range(1 - layout.bos, length + 1 + layout.eos):
        letters, summands = {"EOS" if position else "BOS": TRUE}, []
        if 1 <= position <= length:
            symbols = word.signature.symbols
            letters = {s: word.symbol(s, position - 1) for s in symbols} or {NO_SYMBOL: TRUE}
            for prop, row in zip(layout.props, tables.get("props.weight", ()), strict=True):
                holds = word.prop(prop, position - 1)
                summands.append([(holds, row), (-holds, {})])
        rows = tables["embedding.weight"]
        summands.append([(holds, rows[model.row(s)]) for s, holds in letters.items()])
        fixed = [[(TRUE, tables[name][k])] for name, k in model.position_rows(position)]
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
    for block in exact.network.blocks:
        stream = _block(block, stream, gates)
    points = stream[0 if model.layout.at == "first" else -1].items()
    outputs = ((dict(_apply(exact.network.output, point)).get(0, 0), on) for point, on in points)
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


class _OnePoint(Interpreter[Linear, _Point]):
    """Runs a block at one position, given the values that its heads fetch there."""

    def __init__(self, fetched: Iterable[_Point]) -> None:
        self._fetched = iter(fetched)

    def head(self, head: Head[Linear], x: _Point) -> _Point:
        return _apply(head.out, self.attend(head, x, x, x))

    def attend(self, head: Head[Linear], queries: _Point, keys: _Point, values: _Point) -> _Point:
        return next(self._fetched)

    def affine(self, linear: Linear, x: _Point) -> _Point:
        return _apply(linear, x)

    def add(self, skip: int, x: _Point, parts: Sequence[_Point]) -> _Point:
        return _add(x, skip, parts)

    def activate(self, activation: str, x: _Point) -> _Point:
        return frozenset(entry for entry in x if entry[1] > 0)


def _block(
    block: Block[Linear], stream: Sequence[dict[_Point, int]], gates: Gates
) -> list[dict[_Point, int]]:
    @cache
    def answers(point: _Point) -> list[list[dict[_Point, int]]]:
        return [_attend(head, _apply(head.query, point), stream, gates) for head in block.heads]

    @cache
    def successor(point: _Point, *values: _Point) -> _Point:
        gates.budget.check()
        return _OnePoint(values).block(block, point)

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
    head: Head[Linear], query: _Point, stream: Sequence[dict[_Point, int]], gates: Gates
) -> list[dict[_Point, int]]:
    """What each position would fetch with this query: a running maximum along the word."""
    before, here, after = MASKS[head.rule.mask]
    later_wins_ties = (head.rule.tie == "rightmost") == before

    @cache
    def offer(point: _Point) -> tuple[int, _Point]:
        key = dict(_apply(head.key, point))
        return sum(q * key.get(k, 0) for k, q in query), _apply(head.value, point)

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
