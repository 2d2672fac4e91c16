"""An LALR(1) parser, which calls a builder as it reduces and makes no syntax tree.

A rule `-> name` calls the builder's method of that name, with the values of its parts other than
the tokens that begin with `_`. A repetition gives each of its values. Any other rule has one value.

Most of an ordinary LR parser's time goes on rules that only pass a value on. This one numbers each
stack of states that it meets, and works out once what a token does to that stack.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from starfree.languages.syntax.scanner import Token
from starfree.languages.syntax.tables import Tables
from starfree.runtime.budget import Budget


class Unexpected(Exception):
    """A syntax error: the token that came, and the terminals that could have."""

    def __init__(self, token: Token, expected: set[str]) -> None:
        self.token = token
        self.expected = expected


def parse(tables: Tables, tokens: Iterable[Token], builder: object, budget: Budget) -> Any:
    """What the builder makes of the start rule."""
    stacks, stack, values = _Stacks(tables, builder, budget), 0, list[Any]()
    moves, last = stacks.moves, Token("_NEWLINE", "", 0)

    def ending() -> Iterator[Token]:
        yield Token("$END", "", last.offset + len(last))

    for last in chain(tokens, ending()):
        budget.tick()
        reductions, stack, taken = moves[stack].get(last.type) or stacks.move(stack, last.type)
        for method, kept, size, repeats in reductions:
            parts = _joined([values[k] for k in kept]) if repeats else map(values.__getitem__, kept)
            values[len(values) - size :] = (method(*parts),) if method else (parts,)
        if not taken:
            terminals = (*tables.terminals, "$END")
            raise Unexpected(last, {kind for kind in terminals if stacks.move(stack, kind).taken})
        values.append(last)
    return values[0]


class _Move(NamedTuple):
    """What one token does: the reductions that make a value, and the stack that is left."""

    reductions: list[tuple[Callable[..., object] | None, list[int], int, bool]]
    stack: int
    taken: bool  # false for a syntax error


class _Stacks:
    """Stacks of states, interned as linked lists. Number 0 holds only the start state."""

    def __init__(self, tables: Tables, builder: object, budget: Budget) -> None:
        self.tables, self.builder, self.budget = tables, builder, budget
        self.cells = [(0, tables.start)]  # the stack below, and the top state
        self.numbers: dict[tuple[int, int], int] = {}
        self.moves: list[dict[str, _Move]] = [{}]

    def push(self, stack: int, symbol: str) -> int:
        cell = stack, self.tables.actions[self.cells[stack][1]][symbol]
        if cell not in self.numbers:
            self.numbers[cell] = len(self.cells)
            self.cells.append(cell)
            self.moves.append({})
        return self.numbers[cell]

    def move(self, stack: int, kind: str) -> _Move:
        known, reductions, actions = self.moves[stack], [], self.tables.actions
        while (action := actions[self.cells[stack][1]].get(kind)) is not None and action < 0:
            self.budget.tick()
            rule = self.tables.rules[~action]
            method = getattr(self.builder, rule.method) if rule.method else None
            if method or rule.repeats or rule.size > 1:
                method = method or (None if rule.repeats else _same)
                reductions.append((method, rule.kept, rule.size, rule.repeats))
            for _ in range(rule.size):
                stack = self.cells[stack][0]
            stack = self.push(stack, rule.name)
        if action is None:
            ended = kind == "$END" and self.cells[stack][1] == self.tables.end
            known[kind] = _Move(reductions, stack, ended)
        else:
            known[kind] = _Move(reductions, self.push(stack, kind), True)
        return known[kind]


class _Repetition(list[Any]):
    """The values of `x*` so far."""


def _same(value: object) -> object:
    return value


def _joined(parts: list[Any]) -> list[Any]:
    """The values, with each repetition opened. One in front is extended, in linear time overall."""
    joined = parts.pop(0) if parts and isinstance(parts[0], _Repetition) else _Repetition()
    for part in parts:
        joined += part if isinstance(part, _Repetition) else [part]
    return joined
