"""Runs lark's LALR tables. Its own loop spends most of its time on rules that only pass a value on.

A rule `-> name` calls the builder's method of that name, with the values of its parts other than
the tokens that begin with `_`. A repetition gives each of its values. Any other rule has one value.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lark import Lark, Token

from starfree.budget import Budget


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
        self._table: dict[int, dict[str, Any]] = {  # the next state, or the rule to reduce by
            state: {str(symbol): made.get(step, step) for symbol, (_, step) in row.items()}
            for state, row in tables.states.items()
        }

    def parse(self, tokens: Iterable[Token], builder: object, budget: Budget) -> Any:
        table, states, values = self._table, [self._start], list[Any]()
        for token in _ended(tokens):
            budget.tick()
            kind = token.type
            while (step := table[states[-1]].get(kind)).__class__ is _Rule:
                name, size, method, kept, repeats = step
                if method or size != 1 or repeats:
                    parts = [values[place] for place in kept]
                    if repeats:
                        parts = _joined(parts)
                    if method:
                        value = getattr(builder, method)(*parts)
                    else:
                        value = parts if repeats else parts[0]
                    if size:
                        del states[-size:], values[-size:]
                    states.append(table[states[-1]][name])
                    values.append(value)
                else:
                    states[-1] = table[states[-2]][name]
                if kind == "$END" and states[-1] == self._end:
                    return values[-1]
            if step is None:
                raise Unexpected(token, {k for k in self._tokens if self._takes(states, k)})
            states.append(step)
            values.append(token)
        raise AssertionError("the end of the input is never shifted")

    def _takes(self, states: list[int], kind: str) -> bool:
        states = list(states)
        while isinstance(step := self._table[states[-1]].get(kind), _Rule):
            del states[len(states) - step.size :]
            states.append(self._table[states[-1]][step.name])
            if kind == "$END" and states[-1] == self._end:
                return True
        return step is not None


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


def _ended(tokens: Iterable[Token]) -> Iterator[Token]:
    last = Token("_NEWLINE", "", 0)
    for last in tokens:
        yield last
    yield Token("$END", "", (last.start_pos or 0) + len(last))
