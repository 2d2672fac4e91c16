"""Reads a DFA."""

from __future__ import annotations

import json
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, listed, spelled
from starfree.core.options import Options
from starfree.languages.dfa.places import Path, offset_of, repeated_key
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

_FIELDS = ("states", "input_symbols", "transitions", "initial_state", "final_states")
_IGNORED = ("allow_partial",)  # automata-lib's switch; here every DFA may be partial


def read(source: Source, options: Options, budget: Budget) -> TransitionTable:
    return _Reader(source, budget).table()


def _likely_fix(text: str, offset: int) -> str | None:
    found = text[offset : offset + 1]
    if not text.strip():
        return "the file is empty"
    if found == "," or (found in ("]", "}") and text[:offset].rstrip().endswith(",")):
        return "JSON allows a comma only between two items"
    if found in ("/", "#"):
        return "JSON has no comments"
    return 'a string is in "double quotes"' if found == "'" else None


class _Reader:
    def __init__(self, source: Source, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.states: dict[str, int] = {}
        self.repeats = False  # some object has a key twice

    def error(
        self, path: Path, message: str, hint: str | None = None, *, key: bool = False
    ) -> InputError:
        return self.source.error(offset_of(path, key, self.source.text, self.budget), message, hint)

    def members(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        self.budget.tick()
        found = dict(pairs)
        self.repeats |= len(found) < len(pairs)
        return found

    def document(self) -> dict[str, Any]:
        try:
            document = json.loads(self.source.text, object_pairs_hook=self.members)
        except json.JSONDecodeError as error:
            hint = _likely_fix(self.source.text, error.pos)
            raise self.source.error(error.pos, f"this is not JSON: {error.msg}", hint) from None
        except (RecursionError, ValueError):
            raise self.source.error(0, "a value is too deep or too long for a DFA") from None
        if self.repeats and (offset := repeated_key(self.source.text, self.budget)):
            raise self.source.error(offset, "this key is given twice in one object")
        hint = f"a DFA is an object with the fields {', '.join(_FIELDS)}"
        if not isinstance(document, dict):
            raise self.error((), "this is not a DFA", hint)
        for field in document:
            if field not in _FIELDS + _IGNORED:
                message = f"unknown field {spelled(field)}"
                raise self.error((field,), message, suggestion(field, _FIELDS) or hint, key=True)
        for field in _FIELDS:
            if field not in document:
                raise self.error((), f"the field {field} is missing", hint)
            if field != "initial_state":
                self.require((field,), document[field], dict if field == "transitions" else list)
        return document

    def require(self, path: Path, value: object, shape: type) -> None:
        if not isinstance(value, shape):
            wanted = "a list" if shape is list else "an object, with an object for each state"
            raise self.error(path, f"{path[0]} must be {wanted}")

    def name(self, path: Path, value: object) -> str:
        self.budget.tick()
        if isinstance(value, bool) or not isinstance(value, str | int):
            several = isinstance(value, list) and path[0] in ("transitions", "initial_state")
            hint = "a DFA has one state here; a list belongs to an NFA" if several else None
            raise self.error(path, f"a name in {path[0]} must be a string or an integer", hint)
        return str(value)

    def state(self, path: Path, value: object, *, key: bool = False) -> int:
        name = self.name(path, value)
        if name not in self.states:
            message = f"the state {spelled(name)} is not in `states`"
            raise self.error(path, message, suggestion(name, self.states), key=key)
        return self.states[name]

    def symbol(self, path: Path, value: object, *, key: bool = False) -> str:
        name = self.name(path, value)
        if name in MARKERS:
            raise self.error(path, f"{name} is not a symbol", key=key)
        try:
            return checked(name)
        except InputError as error:
            raise self.error(path, error.message, key=key) from None

    def row(self, path: Path, given: dict[str, object], symbols: dict[str, None]) -> dict[str, int]:
        self.require(path, given, dict)
        targets: dict[str, int] = {}
        for key, target in given.items():
            symbol = self.symbol((*path, key), key, key=True)
            if symbol not in symbols or symbol in targets:
                fault = "given twice" if symbol in targets else f"not in {listed(symbols)}"
                raise self.error((*path, key), f"the symbol {spelled(symbol)} is {fault}", key=True)
            targets[symbol] = self.state((*path, key), target)
        return targets

    def table(self) -> TransitionTable:
        document = self.document()
        for k, value in enumerate(document["states"]):
            if (name := self.name(("states", k), value)) in self.states:
                raise self.error(("states", k), f"the state {spelled(name)} is listed twice")
            self.states[name] = k
        given = enumerate(document["input_symbols"])
        symbols = dict.fromkeys(self.symbol(("input_symbols", k), value) for k, value in given)
        if not 0 < len(symbols) <= input_limits.SYMBOLS:
            message = f"a DFA needs a symbol, and the limit is {input_limits.SYMBOLS:,} symbols"
            raise self.error(("input_symbols",), message)
        transitions: list[dict[str, int]] = [{} for _ in self.states]
        for name, row in document["transitions"].items():
            state = self.state(("transitions", name), name, key=True)
            transitions[state] = self.row(("transitions", name), row, symbols)
        final = enumerate(document["final_states"])
        return TransitionTable(
            Vocabulary(self.source, tuple(symbols)),
            tuple(self.states),
            tuple(transitions),
            self.state(("initial_state",), document["initial_state"]),
            frozenset(self.state(("final_states", k), value) for k, value in final),
        )
