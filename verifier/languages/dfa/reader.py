"""Reads a DFA."""

from __future__ import annotations

import json
from typing import Any

from starfree import limits
from starfree.budget import Budget
from starfree.errors import InputError, suggestion
from starfree.languages.dfa.table import Table
from starfree.languages.source import Source
from starfree.languages.spec import Vocabulary
from starfree.names import MARKERS, checked, listed, spelled
from starfree.options import Options

_FIELDS = ("states", "input_symbols", "transitions", "initial_state", "final_states")
_IGNORED = ("allow_partial",)  # automata-lib's switch; here every DFA may be partial


def read(source: Source, options: Options, budget: Budget) -> Table:
    return _Reader(source, budget).table()


class _Reader:
    def __init__(self, source: Source, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.states: dict[str, int] = {}

    def error(self, field: str, value: object, message: str, hint: str | None = None) -> InputError:
        """An error at the value's first place in the field. `json` keeps no positions."""
        text = self.source.text
        start = max(text.find(f'"{field}"'), 0)
        spelling = json.dumps(value, ensure_ascii=False) if isinstance(value, str | int) else ""
        return self.source.error(max(text.find(spelling, start), start), message, hint)

    def members(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        self.budget.tick()
        found: dict[str, object] = {}
        for key, value in pairs:
            if key in found:
                raise self.source.error(
                    None, f"the key {spelled(key)} is given twice in one object"
                )
            found[key] = value
        return found

    def document(self) -> dict[str, Any]:
        try:
            document = json.loads(self.source.text, object_pairs_hook=self.members)
        except json.JSONDecodeError as error:
            raise self.source.error(error.pos, f"this is not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise self.source.error(0, "a value is too deep or too long for a DFA") from None
        hint = f"a DFA is an object with the fields {', '.join(_FIELDS)}"
        if not isinstance(document, dict):
            raise self.source.error(0, "this is not a DFA", hint)
        for key in document:
            if key not in _FIELDS + _IGNORED:
                message = f"unknown field {spelled(key)}"
                raise self.error(key, None, message, suggestion(key, _FIELDS) or hint)
        for key in _FIELDS:
            if key not in document:
                raise self.source.error(0, f"the field {key} is missing", hint)
            if key != "initial_state":
                self.require(key, document[key], dict if key == "transitions" else list)
        return document

    def require(self, field: str, value: object, shape: type) -> None:
        if not isinstance(value, shape):
            wanted = "a list" if shape is list else "an object, with an object for each state"
            raise self.error(field, value, f"{field} must be {wanted}")

    def name(self, field: str, value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.error(field, None, f"a name in {field} must be a string or an integer")
        return str(value)

    def state(self, field: str, value: object) -> int:
        name = self.name(field, value)
        if name not in self.states:
            message = f"the state {spelled(name)} is not in `states`"
            raise self.error(field, value, message, suggestion(name, self.states))
        return self.states[name]

    def symbol(self, field: str, value: object) -> str:
        name = self.name(field, value)
        if name in MARKERS:
            raise self.error(field, value, f"{name} is not a symbol")
        try:
            return checked(name)
        except InputError as error:
            raise self.error(field, value, error.message) from None

    def table(self) -> Table:
        document = self.document()
        for value in document["states"]:
            if (name := self.name("states", value)) in self.states:
                raise self.error("states", value, f"the state {spelled(name)} is listed twice")
            self.states[name] = len(self.states)
        symbols = dict.fromkeys(self.symbol("input_symbols", s) for s in document["input_symbols"])
        if not 0 < len(symbols) <= limits.SYMBOLS:
            message = f"a DFA needs a symbol, and the limit is {limits.SYMBOLS:,} symbols"
            raise self.error("input_symbols", None, message)
        transitions: list[dict[str, int]] = [{} for _ in self.states]
        for state, row in document["transitions"].items():
            self.require("transitions", row, dict)
            targets = transitions[self.state("transitions", state)]
            for key, target in row.items():
                self.budget.tick()
                symbol = self.symbol("transitions", key)
                if symbol not in symbols or symbol in targets:
                    fault = "given twice" if symbol in targets else f"not in {listed(symbols)}"
                    raise self.error("transitions", key, f"the symbol {spelled(symbol)} is {fault}")
                targets[symbol] = self.state("transitions", target)
        return Table(
            Vocabulary(self.source, tuple(symbols)),
            tuple(self.states),
            tuple(transitions),
            self.state("initial_state", document["initial_state"]),
            frozenset(self.state("final_states", state) for state in document["final_states"]),
        )
