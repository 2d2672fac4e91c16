"""Boolean signals in a transformer's residual stream, each scheduled as early as it can be.

A signal is one coordinate that holds 0 or 1. A *literal* is twice a signal's number, plus one for
"1 minus it". A *cube* is a conjunction of literals, which one ReLU computes: relu(sum - n + 1). A
sum of disjoint cubes is therefore one feed-forward block.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from starfree.runtime.budget import Budget

Cube: TypeAlias = frozenset[int]
Cover: TypeAlias = tuple[Cube, ...] | None  # disjoint cubes, or None where they would be too many


class BooleanFunction(NamedTuple):
    """A Boolean function that has no coordinate yet: where it is true, and where it is false."""

    on: Cover
    off: Cover

    @staticmethod
    def of(literal: int) -> BooleanFunction:
        return BooleanFunction((frozenset([literal]),), (frozenset([literal ^ 1]),))

    def __invert__(self) -> BooleanFunction:
        return BooleanFunction(self.off, self.on)

    @property
    def literal(self) -> int | None:
        """The literal that this is, if it is one. 0 and 1 are the constants."""
        for negated, cover in enumerate(self):
            if cover == ():
                return negated
            if cover is not None and len(cover) == 1 and len(cover[0]) <= 1:
                return max(cover[0], default=1) ^ negated
        return None


NEVER, ALWAYS = BooleanFunction((), (frozenset(),)), BooleanFunction((frozenset(),), ())


class Selection(NamedTuple):
    """What a head attends to. Its score sums the products of these literals, at i and at j."""

    tie: str
    mask: str
    products: tuple[tuple[int, int], ...]


class Signal(NamedTuple):
    """An `input` (an atom's op and label), a `block` (its cubes), or a `head` (a selection)."""

    source: str
    detail: Any
    reads: tuple[int, ...] = ()  # literals. A head's first is what it copies


class Network:
    """Layer L's heads write at time 2L + 1, and its block at time 2L + 2. Inputs are there at 0."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.settings = budget.configuration.compiler
        self.signals = [Signal("false", None)]
        self.ready = [0]
        self._index: dict[Signal, int] = {}
        self._symbols: set[int] = set()
        self._conjuncts: dict[BooleanFunction, list[BooleanFunction]] = {}
        self._stored: dict[BooleanFunction, int] = {}

    def add(self, signal: Signal) -> int:
        """The literal of a signal, which is new unless the network has the same one."""
        self.budget.tick()
        if signal not in self._index:
            latest = max((self.ready[literal >> 1] for literal in signal.reads), default=0)
            parity = {"input": None, "head": 1, "block": 0}[signal.source]
            self.ready.append(0 if parity is None else latest + 1 + (latest % 2 == parity))
            self._index[signal] = len(self.signals)
            self.signals.append(signal)
        return 2 * self._index[signal]

    def input(self, op: str, label: object) -> BooleanFunction:
        literal = self.add(Signal("input", (op, label)))
        if op in ("symbol", "marker"):
            self._symbols.add(literal)
        return BooleanFunction.of(literal)

    def is_symbol(self, function: BooleanFunction) -> bool:
        return function.literal in self._symbols

    def store(self, function: BooleanFunction) -> int:
        """A literal for the function, from a block if need be."""
        if (literal := function.literal) is not None:
            return literal
        on, off = function
        negated = on is None or (off is not None and _cost(off) < _cost(on))
        cubes = off if negated else on
        assert cubes is not None
        literal = self.block(cubes) ^ negated
        self._stored.update({function: literal, ~function: literal ^ 1})
        return literal

    def block(self, cubes: tuple[Cube, ...]) -> int:
        """The literal of a sum of disjoint cubes."""
        return self.add(Signal("block", cubes, tuple(sorted(frozenset[int]().union(*cubes)))))

    def shared(self, function: BooleanFunction) -> BooleanFunction:
        """The function, in a form that is cheap to read many times and adds little depth."""
        if min(map(_cost, function)) <= self.settings.inline_cost:
            return function
        if function not in self._stored:
            if function in self._conjuncts:
                return self._cube(self._conjuncts[function])
            if ~function in self._conjuncts:
                return ~self._cube(self._conjuncts[~function])
        return self.stored(function)

    def fetch(self, selection: Selection, value: BooleanFunction) -> BooleanFunction:
        """The value at the attended position, and false where the mask is empty."""
        if value.literal == 0:
            return NEVER
        reads = (self.store(value), *(literal for pair in selection.products for literal in pair))
        return BooleanFunction.of(self.add(Signal("head", selection, reads)))

    def all(self, functions: Iterable[BooleanFunction]) -> BooleanFunction:
        parts, result = list(functions), ALWAYS
        for part in parts:
            both = self._product(result.on, part.on)
            result = BooleanFunction(
                both, self._union(result.off, self._product(result.on, part.off))
            )
        flat = [conjunct for part in parts for conjunct in self._conjuncts.get(part, [part])]
        if len(flat) > self.settings.max_conjuncts:
            flat = [self.stored(part) for part in parts]
        if result.on is None and result.off is None:
            return self._cube(flat)
        result = _simplest(result)
        if result.literal is None and len(flat) <= self.settings.max_conjuncts:
            self._conjuncts[result] = flat
        return result

    def _cube(self, parts: list[BooleanFunction]) -> BooleanFunction:
        """A conjunction as one cube, so that a chain of them does not become a chain of blocks."""
        on = ALWAYS.on
        for part in parts:
            on = self._product(
                on, (part if part.on and len(part.on) == 1 else self.stored(part)).on
            )
        result = _simplest(BooleanFunction(on, None))
        if result.literal is None and len(parts) <= self.settings.max_conjuncts:
            self._conjuncts[result] = parts
        return result

    def any(self, functions: Iterable[BooleanFunction]) -> BooleanFunction:
        return ~self.all(~function for function in functions)

    def any_exclusive(
        self, products: Sequence[tuple[BooleanFunction, BooleanFunction]]
    ) -> BooleanFunction:
        """Whether one of these products holds, of which no two can. Any number take one block."""
        if len(products) <= self.settings.max_cubes:
            return self.any(map(self.all, products))
        cubes = [cube for pair in products for cube in self._cube(list(pair)).on or ()]
        return self.stored(BooleanFunction(tuple(cubes), None))

    def choose(
        self, test: BooleanFunction, then: BooleanFunction, otherwise: BooleanFunction
    ) -> BooleanFunction:
        parts = [test, then, otherwise]
        for too_large in sorted(range(3), key=lambda k: -_cost(parts[k].on) - _cost(parts[k].off)):
            if any(cover is not None for cover in self._chosen(*parts)):
                break
            parts[too_large] = self.stored(parts[too_large])
        return _simplest(self._chosen(*parts))

    def _chosen(
        self, test: BooleanFunction, then: BooleanFunction, otherwise: BooleanFunction
    ) -> BooleanFunction:
        on, off = (
            self._union(self._product(test.on, a), self._product(test.off, b))
            for a, b in zip(then, otherwise, strict=True)
        )
        return BooleanFunction(on, off)

    def stored(self, function: BooleanFunction) -> BooleanFunction:
        return _simplest(BooleanFunction.of(self.store(function)))

    def _product(self, left: Cover, right: Cover) -> Cover:
        if left == () or right == ():
            return ()
        if left is None or right is None:
            return None
        self.budget.tick()
        cubes = (self._consistent(a | b) for a in left for b in right)
        return self._union((), [cube for cube in cubes if cube is not None])

    def _consistent(self, cube: Cube) -> Cube | None:
        symbols = cube & self._symbols
        if len(symbols) > 1 or any(literal ^ 1 in cube for literal in cube):
            return None
        return frozenset(k for k in cube if k ^ 1 not in self._symbols) if symbols else cube

    def _union(self, left: Cover, right: Sequence[Cube] | None) -> Cover:
        if left is None or right is None or len(left) + len(right) > self.settings.max_cubes:
            return None
        return (*left, *right)


def _cost(cover: Cover) -> float:
    return float("inf") if cover is None else sum(1 + len(cube) for cube in cover)


def _simplest(function: BooleanFunction) -> BooleanFunction:
    """A constant or a literal in its standard form, and any other function as it is."""
    literal = function.literal
    if literal is None:
        return function
    return BooleanFunction.of(literal) if literal > 1 else (NEVER, ALWAYS)[literal]
