"""The LALR(1) tables of a grammar, which lark computes when the package is built.

This is the only module that uses lark. lark has no public way to list its tables, so `_compute`
reads them from an interactive parser. pyproject.toml therefore pins a range of lark's releases,
and `.ci/lark` tests both ends of it. setup.py runs this file alone, so it imports nothing of ours.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

_BOOLEAN = os.path.join(os.path.dirname(__file__), "boolean.lark")


class Rule(NamedTuple):
    """One production of the grammar."""

    name: str  # of the nonterminal on its left
    size: int  # how many parts it has on its right
    method: str | None  # of the builder, if the production has an alias
    kept: list[int]  # the places of its values, counted back from the top of the stack
    repeats: bool  # it is a repetition, or has one as a part


class Tables(NamedTuple):
    """In `actions[state][symbol]`, n is a shift to state n, and ~n a reduction by rule n."""

    grammar: str  # the text that the tables were computed from
    terminals: list[str]
    rules: list[Rule]
    actions: list[dict[str, int]]
    start: int
    end: int


def tables_of(path: str | os.PathLike[str]) -> Tables:
    """Those that the build stored. A checkout has none, or has them for a grammar since edited."""
    grammar = grammar_text(path)
    with suppress(FileNotFoundError):
        stored = Tables(*json.loads(_read(_stored_at(path))))
        if stored.grammar == grammar:
            return stored._replace(rules=[Rule(*rule) for rule in stored.rules])
    return _compute(grammar)


def store_tables(path: str | os.PathLike[str]) -> None:
    """Write the tables beside a .lark file, unless it is only a part of other grammars."""
    if re.search("(?m)^start:", grammar := grammar_text(path)):
        tables = _compute(grammar)
        with open(_stored_at(path), "w", encoding="utf-8") as file:
            json.dump(tables, file)


def grammar_text(path: str | os.PathLike[str]) -> str:
    """The rules of a .lark file, and the Boolean ones if it leaves `formula` undefined."""
    text = _read(path)
    if not re.search(r"(?m)^\??formula:", text) and " formula" in re.sub("//.*", "", text):
        text += _read(_BOOLEAN)
    return re.sub("//.*", "", text)


def _stored_at(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[0] + ".tables"


def _read(path: str | os.PathLike[str]) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def _compute(grammar: str) -> Tables:
    from lark import Lark

    terminals = sorted(set(re.findall(r"\b[A-Z_]{2,}\b", grammar)))
    lark = Lark(f"{grammar}\n%declare {' '.join(terminals)}", parser="lalr", lexer="basic")
    parser = lark.parse_interactive("").parser_state.parse_conf
    reductions = {rule: ~number for number, rule in enumerate(lark.rules)}
    actions = [
        {str(symbol): reductions.get(step, step) for symbol, (_, step) in row.items()}
        for _, row in sorted(parser.states.items())
    ]
    rules = list(map(_rule, lark.rules))
    return Tables(grammar, terminals, rules, actions, parser.start_state, parser.end_state)


def _rule(rule: Any) -> Rule:
    parts, name = rule.expansion, str(rule.origin.name)
    kept = [
        k - len(parts) for k, part in enumerate(parts) if not (part.is_term and part.filter_out)
    ]
    repeats = name.startswith("_") or any(not p.is_term and p.name.startswith("_") for p in parts)
    method = rule.alias and str(rule.alias)
    if not (method or name.startswith("_") or (len(kept) == 1 and not repeats)):
        raise ValueError(f"a rule for {name} must name a method, or have one value")
    return Rule(name, len(parts), method, kept, repeats)
