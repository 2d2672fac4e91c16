"""Runs lark's LALR tables, and skips the rules that only pass a value on.

A rule `-> name` calls the builder's method of that name, with the values of its parts other than
the tokens that begin with `_`. A repetition gives each of its values. Any other rule has one value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from lark import Lark

from starfree.languages.syntax.scanner import Token
from starfree.runtime.budget import Budget

# In each state, for each symbol: the next state, or the rule to reduce by.
_Table = dict[int, dict[str, Any]]


class Unexpected(Exception):
    def __init__(self, token: Token, expected: set[str]) -> None:
        self.token = token
        self.expected = expected


class _Repetition(list[Any]):
    """The values of `x*` so far."""


class _Rule(NamedTuple):
    name: str
    size: int
    method: str | None
    kept: tuple[int, ...]  # the places of its values, counted from the top of the stack
    repeats: bool  # it is a repetition, or has one as a part


class Parser:
    def __init__(self, rules: str) -> None:
        rules = re.sub("//.*", "", rules)
        tokens = sorted(set(re.findall(r"\b[A-Z_]{2,}\b", rules)))
        lark = Lark(f"{rules}\n%declare {' '.join(tokens)}", parser="lalr", lexer="basic")
        tables = lark.parse_interactive("").parser_state.parse_conf
        made = {rule: _rule(rule) for rule in lark.rules}
        self._start, self._end = tables.start_state, tables.end_state
        self._tokens = [*tokens, "$END"]
        self._table: _Table = {
            state: {str(symbol): made.get(step, step) for symbol, (_, step) in row.items()}
            for state, row in tables.states.items()
        }

    def parse(self, tokens: Iterable[Token], builder: object, budget: Budget) -> Any:
        stacks, stack, values = (
            _Stacks(self._table, self._start, self._end, builder),
            0,
            list[Any](),
        )
        moves, last = stacks.moves, Token("_NEWLINE", "", 0)

        def ending() -> Iterator[Token]:
            yield Token("$END", "", last.offset + len(last))

        for last in chain(tokens, ending()):
            budget.tick()
            move = moves[stack].get(last.type) or stacks.move(stack, last.type, budget)
            reductions, stack, taken = move
            for method, kept, size, repeats in reductions:
                parts = (
                    _joined([values[k] for k in kept]) if repeats else map(values.__getitem__, kept)
                )
                values[len(values) - size :] = (method(*parts),) if method else (parts,)
            if not taken:
                expected = {kind for kind in self._tokens if stacks.move(stack, kind, budget).taken}
                raise Unexpected(last, expected)
            values.append(last)
        return values[0]


class _Move(NamedTuple):
    reductions: list[tuple[Callable[..., object] | None, tuple[int, ...], int, bool]]
    stack: int
    taken: bool


class _Stacks:
    """Each stack of states gets a number, and what a token does to it is worked out once."""

    def __init__(self, table: _Table, start: int, end: int, builder: object) -> None:
        self.table, self.end, self.builder = table, end, builder
        self.cells = [(0, start)]  # the stack below, and the top state
        self.numbers: dict[tuple[int, int], int] = {}
        self.moves: list[dict[str, _Move]] = [{}]

    def push(self, stack: int, symbol: str) -> int:
        cell = stack, self.table[self.cells[stack][1]][symbol]
        if cell not in self.numbers:
            self.numbers[cell] = len(self.cells)
            self.cells.append(cell)
            self.moves.append({})
        return self.numbers[cell]

    def move(self, stack: int, kind: str, budget: Budget) -> _Move:
        known, reductions = self.moves[stack], []
        while isinstance(step := self.table[self.cells[stack][1]].get(kind), _Rule):
            budget.tick()
            method = getattr(self.builder, step.method) if step.method else None
            if method or step.repeats or step.size > 1:
                method = method or (None if step.repeats else _same)
                reductions.append((method, step.kept, step.size, step.repeats))
            for _ in range(step.size):
                stack = self.cells[stack][0]
            stack = self.push(stack, step.name)
        if step is None:
            known[kind] = _Move(
                reductions, stack, kind == "$END" and self.cells[stack][1] == self.end
            )
        else:
            known[kind] = _Move(reductions, self.push(stack, kind), True)
        return known[kind]


def _same(value: object) -> object:
    return value


def _rule(rule: Any) -> _Rule:
    parts, name = rule.expansion, str(rule.origin.name)
    kept = [
        k - len(parts) for k, part in enumerate(parts) if not (part.is_term and part.filter_out)
    ]
    repeats = name.startswith("_") or any(not p.is_term and p.name.startswith("_") for p in parts)
    method = rule.alias and str(rule.alias)
    if not (method or name.startswith("_") or (len(kept) == 1 and not repeats)):
        raise ValueError(f"a rule for {name} must name a method, or have one value")
    return _Rule(name, len(parts), method, tuple(kept), repeats)


def _joined(parts: list[Any]) -> list[Any]:
    """The values, with each repetition opened. One in front is extended, in linear time overall."""
    joined = parts.pop(0) if parts and isinstance(parts[0], _Repetition) else _Repetition()
    for part in parts:
        joined += part if isinstance(part, _Repetition) else [part]
    return joined
