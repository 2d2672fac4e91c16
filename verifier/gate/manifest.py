"""From a manifest to its checks. Whatever is wrong with it is refused before any check runs."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from starfree.api.targets import ATTENTIONS, MASKS, Target
from starfree.core.errors import InputError, suggestion
from starfree.core.options import CHECKS, EQUIVALENCE, QUESTIONS, Options
from starfree.core.words import read_word
from starfree.gate.document import Document, Route
from starfree.gate.entry import Entry, ErrorLimit, Given
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import RawInput, fetch
from starfree.models.importers.folder import holds_model

_TEXT_KEYS = ("name", "query", "left", "right", "compile", "attention", "masks", "expect", "word")
_KEYS = (*_TEXT_KEYS, "shallow", *ErrorLimit._fields)
_NEEDS_COMPILE = {"attention": "transformer", "masks": "brasp", "shallow": "brasp"}  # and a kind
_NOT_FOR_ERRORS = ("emit", "certificate", "cross_check")
_OUTPUTS = ("emit", "certificate")  # the options that name a file to write
_CHOICES: dict[str, Collection[str]] = {
    "query": ("equiv", "subset", "empty", "errors"),
    "expect": ("proved", "refuted"),
    "compile": INPUT_KINDS,
    "attention": ATTENTIONS,
    "masks": MASKS,
}
_GROUPS = {option.name: option.metadata["group"] for option in fields(Options)}
_STEM = "{stem}"
_LABEL = 40  # characters of inline text in a check's name


def read_manifest(path: str, defaults: Mapping[str, object]) -> list[Entry]:
    """The checks in order. `defaults` are options, whose paths are not relative to the manifest."""
    document = Document(path)
    shared = dict(document.table)
    tables = shared.pop("check", [])
    _require_valid(document, (), shared, ("check", "attention"))
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        hint = "open each check with [[check]], in double brackets"
        raise document.key_error(("check",), "check must be an array of tables", hint)
    if not tables:
        hint = 'add a [[check]] with left = "a.brasp" and right = "a.fo"'
        raise document.key_error(("check",), "this manifest has no checks", hint)
    entries = []
    for index, table in enumerate(tables):
        entries += _Check(document, ("check", index), table, shared, defaults).entries()
    return entries


def input_at(folder: str, text: str) -> Given:
    """Inline text, or else a path from that folder."""
    kind, colon, _ = text.partition(":")
    return fetch(text) if colon and kind in INPUT_KINDS else Path(folder, text)


def _require_valid(
    document: Document, route: Route, table: Mapping[str, Any], keys: Collection[str]
) -> None:
    """Each key by itself: it is one of `keys` or an option, and its value has the right type."""
    for key, value in table.items():
        if key not in keys and key not in _GROUPS:
            known = [*keys, *_GROUPS]
            hint = suggestion(key, known) or f"the keys here are {', '.join(known)}"
            if key in _KEYS:
                hint = "it belongs under a [[check]]"
            elif key in ("junit", "dask", "remote"):
                hint = f"give --{key} on the command line"
            raise document.key_error((*route, key), f"unknown key {key}", hint)
        try:
            _require_value(key, value)
        except InputError as error:
            raise document.value_error((*route, key), error.message, error.hint) from None


def _require_value(key: str, value: object) -> None:
    if key in (*_TEXT_KEYS, "assume", *_OUTPUTS):
        if not isinstance(value, str):
            raise InputError(f"{key} takes a string, not {value!r:.60}")
        if key in _CHOICES and value not in _CHOICES[key]:
            message = f"{key} takes one of {', '.join(_CHOICES[key])}, not {value!r:.60}"
            raise InputError(message, suggestion(value, _CHOICES[key]))
        if key == "word":
            read_word(value, ())
        elif not value:
            raise InputError(f"{key} is empty")
        elif key != "name" and "\0" in value:
            raise InputError(f"{key} has a null character")
        elif key != "name" and value.endswith(":-") and value[:-2] in INPUT_KINDS:
            raise InputError("a manifest cannot read standard input")
    elif key == "shallow":
        if not isinstance(value, bool):
            raise InputError("shallow takes true or false")
    elif key == "max_error_rate":
        if isinstance(value, bool) or not (isinstance(value, int | float) and 0 <= value <= 1):
            raise InputError("max_error_rate takes a number from 0 to 1", "0.01 is one percent")
    elif key in ErrorLimit._fields:
        if type(value) is not int or value < 0:
            raise InputError(f"{key} takes a whole number, 0 or more")
    elif isinstance(value, dict) and key != "vectors":  # its keys would pass for a list of names
        raise InputError(f"the option {key} does not take a table")
    else:
        Options.of({key: value}, EQUIVALENCE)


class _Check:
    """One [[check]] table."""

    def __init__(
        self,
        document: Document,
        route: Route,
        table: Mapping[str, Any],
        shared: Mapping[str, Any],
        defaults: Mapping[str, object],
    ) -> None:
        _require_valid(document, route, table, _KEYS)
        self._document = document
        self._route = route
        self._table = table
        self._folder = os.path.dirname(document.path)
        self._query: str = table.get("query", "equiv")
        self._expect: str = table.get("expect", "proved")
        self._group = EQUIVALENCE if self._query in ("equiv", "errors") else CHECKS
        self._require_consistent()
        written = {key: value for key, value in {**shared, **table}.items() if key in _GROUPS}
        if "assume" in written:
            written["assume"] = input_at(self._folder, written["assume"])
        self._attention = table.get("attention", shared.get("attention"))
        self._output_folders = {key: self._folder if key in written else "" for key in _OUTPUTS}
        self._options = {**defaults, **written}
        if self._query == "errors":
            self._options |= dict.fromkeys(_NOT_FOR_ERRORS)
        if self._options.get("cross_check") and self._options.get("engine") not in (None, "auto"):
            key = "engine" if "engine" in table else "cross_check"
            hint = 'in this check, set cross_check = false or engine = "auto"'
            raise self._error(
                key, f"cross_check contradicts the engine {self._options['engine']}", hint
            )
        # Inherited, these are for the other checks: here they would replace the claim.
        if "compile" in table or self._group != EQUIVALENCE:
            for key in {*QUESTIONS, "horizon"}.difference(table):
                self._options.pop(key, None)

    def entries(self) -> list[Entry]:
        text, line = self._table["left"], self._document.line(self._route)
        left = input_at(self._folder, text)
        if isinstance(left, RawInput) or not glob.has_magic(text):
            return [self._entry(left, text, self._table.get("name"), line)]
        matches = set(glob.glob(text, root_dir=self._folder or None, recursive=True))
        if os.path.lexists(left):  # a name with brackets in it does not match itself
            matches.add(text)
        entries = []
        for match in sorted(matches):
            path = Path(self._folder, match)
            if not os.path.isdir(path) or holds_model(path):
                name = f"{self._table['name']}: {match}" if "name" in self._table else None
                entries.append(self._entry(path, match, name, line))
        if not entries:
            hint = f"paths are relative to the manifest's folder, {self._folder or '.'}"
            message = f"the pattern {text} matches no file"
            raise self._document.value_error((*self._route, "left"), message, hint)
        return entries

    def _entry(self, left: Given, written: str, name: str | None, line: int) -> Entry:
        inputs, labels = [left], [_label(left, written)]
        if (text := self._table.get("right")) is not None:
            right = input_at(self._folder, text)
            if isinstance(right, Path):
                text = self._with_stem("right", text, left)
                right = Path(self._folder, text)
            inputs.append(right)
            labels.append(_label(right, text))
        options = dict(self._options)
        for key, folder in self._output_folders.items():
            if isinstance(path := options.get(key), str):
                options[key] = os.path.join(folder, self._with_stem(key, path, left))
        target = self._target()
        if name is None and target:
            softmax = target[:2] == ("transformer", "softmax")
            name = f"compile {labels[0]} to {'softmax ' * softmax}{target.kind}"
        elif name is None:
            name = " ".join([self._query, *labels])
        checked = Options.of(options, self._group)
        return Entry(
            name=name,
            line=line,
            query=self._query,
            inputs=tuple(inputs),
            compile=target,
            expect=self._expect,
            word=self._table.get("word"),
            options=checked,
            error_limit=self._error_limit(checked),
        )

    def _error_limit(self, options: Options) -> ErrorLimit | None:
        if self._query != "errors":
            return None
        from starfree.api.errors import require_countable

        limit = ErrorLimit(**{k: v for k, v in self._table.items() if k in ErrorLimit._fields})
        try:
            require_countable(options, limit.samples, limit.seed)
        except InputError as error:
            raise self._error("max_length", error.message, error.hint) from None
        return limit

    def _target(self) -> Target | None:
        """An inherited attention is for the checks that compile to a transformer."""
        if (kind := self._table.get("compile")) is None:
            return None
        attention = self._attention if kind == "transformer" else self._table.get("attention")
        masks, shallow = self._table.get("masks"), self._table.get("shallow", False)
        try:
            target = Target.of(kind, attention, None, masks, shallow)
            if target.attention != "softmax":
                return target
            if (length := self._options.get("max_length")) is None:
                raise InputError("softmax is proved up to some length only", "give max_length")
            return Target.of(kind, attention, length, masks, shallow)
        except InputError as error:
            key = next(key for key in (*_NEEDS_COMPILE, "compile") if key in self._table)
            raise self._error(key, error.message, error.hint) from None

    def _with_stem(self, key: str, template: str, left: Given) -> str:
        if isinstance(left, Path):
            return template.replace(_STEM, left.stem)
        if _STEM in template:
            raise self._error(key, f"{key} has {_STEM}, but left is not a file")
        return template

    def _require_consistent(self) -> None:
        table, query = self._table, self._query
        if "left" not in table:
            raise self._error("left", "this check has no left", "give a file, pattern or KIND:TEXT")
        if "compile" in table:
            hint = "compile proves that left and its own conversion are equivalent"
            if "right" in table:
                raise self._error("right", "right contradicts compile", hint)
            for key, implied in (("query", "equiv"), ("expect", "proved")):
                if table.get(key, implied) != implied:
                    raise self._error(key, f'{key} = "{table[key]}" contradicts compile', hint)
        elif key := next(filter(_NEEDS_COMPILE.__contains__, table), ""):
            raise self._error(key, f"{key} needs compile", f'add compile = "{_NEEDS_COMPILE[key]}"')
        elif query == "empty" and "right" in table:
            raise self._error("right", 'right contradicts query = "empty"', "it has one input")
        elif query != "empty" and "right" not in table:
            hint = 'give right, or compile, or query = "empty"'
            raise self._error("right", "this check has nothing to compare left with", hint)
        if "word" in table and self._expect != "refuted":
            hint = 'a word is the expected counterexample: add expect = "refuted"'
            raise self._error("word", 'word contradicts expect = "proved"', hint)
        for key in table:
            if _GROUPS.get(key, CHECKS) > self._group:
                raise self._error(key, f'{key} contradicts query = "{query}"', "it is for equiv")
            if query == "errors" and key in ("expect", *_NOT_FOR_ERRORS):
                raise self._error(key, f'{key} contradicts query = "errors"', "it is for a proof")
            if query != "errors" and key in ErrorLimit._fields:
                raise self._error(key, f'{key} needs query = "errors"')

    def _error(self, key: str, message: str, hint: str | None = None) -> InputError:
        """At that key or, if it is missing, at the check."""
        return self._document.key_error((*self._route, key), message, hint)


def _label(given: Given, written: str) -> str:
    if isinstance(given, Path):
        return written
    text = " ".join(written.split())
    return f"'{text}'" if len(text) <= _LABEL else f"'{text[: _LABEL - 3]}...'"
