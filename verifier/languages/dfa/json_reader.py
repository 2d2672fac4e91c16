"""Reads a DFA or an NFA from JSON, with the field names of automata-lib."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, listed, spelled
from starfree.languages.dfa.nfa import EMPTY_STEP, automaton_of
from starfree.languages.dfa.places import Path, offset_of, repeated_key
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

_FIELDS = ("states", "input_symbols", "transitions", "initial_state", "final_states")
_IGNORED = ("allow_partial",)  # automata-lib's switch; here every DFA may be partial
_EPSILONS = ("ε", "ϵ", "λ", "eps", "epsilon", "lambda")
_OTHER_FORMATS = {  # each by a field that gives it away
    "stack_symbols": ("a pushdown automaton", "only finite automata are read"),
    "tape_symbols": ("a Turing machine", "only finite automata are read"),
    "model_type": ("the configuration of a model", "give the folder that it is in"),
}


def read_json(source: Source, budget: Budget) -> Spec:
    return _Reader(source, budget).automaton()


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
        for field, (form, remedy) in _OTHER_FORMATS.items():
            if field in document:
                raise self.error((field,), f"this is {form}", remedy, key=True)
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
            several = isinstance(value, list) and path == ("initial_state",)
            hint = 'add one initial state, with steps on "" to these' if several else None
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

    def row(self, path: Path, given: Any, symbols: Collection[str]) -> dict[str, list[int]]:
        self.require(path, given, dict)
        row: dict[str, list[int]] = {}
        for key, value in given.items():
            here = (*path, key)
            symbol = key if key == EMPTY_STEP else self.symbol(here, key, key=True)
            if symbol in row or (symbol not in symbols and symbol != EMPTY_STEP):
                fault = "given twice" if symbol in row else f"not in {listed(symbols)}"
                hint = 'an empty step is written ""' if symbol.lower() in _EPSILONS else None
                raise self.error(here, f"the symbol {spelled(symbol)} is {fault}", hint, key=True)
            if isinstance(value, list):
                row[symbol] = [self.state((*here, k), target) for k, target in enumerate(value)]
            else:
                row[symbol] = [self.state(here, value)]
        return row

    def automaton(self) -> Spec:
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
        transitions: list[dict[str, list[int]]] = [{} for _ in self.states]
        for name, row in document["transitions"].items():
            state = self.state(("transitions", name), name, key=True)
            transitions[state] = self.row(("transitions", name), row, symbols)
        final = enumerate(document["final_states"])
        return automaton_of(
            Vocabulary(self.source, tuple(symbols)),
            self.states,
            transitions,
            self.state(("initial_state",), document["initial_state"]),
            [self.state(("final_states", k), value) for k, value in final],
            self.budget,
        )
