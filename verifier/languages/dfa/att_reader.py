"""Reads an acceptor in AT&T's text format, as OpenFst, foma and HFST write it.

A line is an arc, `source target label [label] [weight]`, or a final state, `state [weight]`. The
state that the first line starts with is initial. The format declares no alphabet. As in OpenFst,
only tabs and spaces part the fields, so that a label may be any other white space.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import checked
from starfree.core.options import Options
from starfree.languages.dfa.nfa import EMPTY_STEP, automaton_of
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.runtime.budget import Budget

_EMPTY_STEPS = ("<eps>", "<epsilon>", "@0@", "@_epsilon_symbol_@", "ε")  # or in ASCII capitals
_SPELLED_OUT = {"@_SPACE_@": " ", "@_TAB_@": "\t"}
_SPECIAL = re.compile(r"@_\w+_@|@[PNRDCU]\..+@|<(?:phi|rho|sigma)>")  # wildcards and flags
_LINE = r"(?m)^[^\S\n]*+[^\s#].*"
_FIELD = re.compile(r"[^ \t]+")
# OpenFst refuses a state that touches other white space, so such a line was typeset.
_TYPESET = re.compile(r"[ \t]*+[0-9]*+(?:[ \t]++[0-9]++)?[^\S \t]")
_ARC_ON_SPACE = re.compile(r"([0-9]+)\t([0-9]+)\t( )\t( )(?:\t(\S+))?\s*")  # as foma writes it
_FORM = "a line is `source target label`, `source target label label`, or a final state"


class _Line(NamedTuple):
    fields: list[str]
    match: re.Match[str]

    def offset(self, field: int) -> int:
        text, end = self.match[0], 0
        for earlier in self.fields[:field]:
            end = text.index(earlier, end) + len(earlier)
        return self.match.start() + text.index(self.fields[field], end)


def _fields(line: str) -> list[str]:
    if space := "\t \t " in line and _ARC_ON_SPACE.fullmatch(line):
        return list(filter(None, space.groups()))
    return line.split() if _TYPESET.match(line) else _FIELD.findall(line)


def read_att(source: Source, options: Options, budget: Budget) -> Spec:
    return _Reader(source.verbatim(), budget).automaton(options.alphabet or ())


class _Reader:
    def __init__(self, source: Source, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.states: dict[str, int] = {}
        self.rows: list[dict[str, dict[int, None]]] = []  # by state and label, the targets
        self.final: dict[int, bool] = {}
        self.labels: dict[str, int] = {}  # each with its first offset

    def lines(self) -> Iterator[_Line]:
        for match in find_in_lines(_LINE, self.source.text, self.budget):
            yield _Line(_fields(match[0]), match)

    def error(self, line: _Line, field: int, message: str, hint: str | None) -> InputError:
        return self.source.error(line.offset(field), message, hint)

    def automaton(self, alphabet: Collection[str]) -> Spec:
        # A fourth field is a weight in the acceptor form, and the output label otherwise.
        labels = 1 if any(len(line.fields) == 3 for line in self.lines()) else 2
        for line in self.lines():
            state = self.state(line, 0)
            if len(line.fields) <= 2:
                self.final[state] = self.is_present(line, 1)
            else:
                self.arc(line, state, labels)
        remarks = self.settle_zero(alphabet)
        if not self.states:  # as `fstprint` writes the empty language
            self.states, self.rows = {"0": 0}, [{}]
            remarks = (f"{self.source.name} has no state, so it accepts no word",)
        symbols = self.symbols()
        mentions = {symbol: self.labels[label] for label, symbol in symbols.items() if symbol}
        rows: list[dict[str, dict[int, None]]] = [{} for _ in self.rows]
        for row, given in zip(rows, self.rows, strict=True):
            self.budget.tick()
            for label, targets in given.items():
                row.setdefault(symbols.get(label, EMPTY_STEP), {}).update(targets)
        final = (state for state, accepts in self.final.items() if accepts)
        vocabulary = Vocabulary(self.source, mentions=mentions)
        made = automaton_of(vocabulary, self.states, rows, 0, final, self.budget)
        return replace(made, remarks=remarks)

    def state(self, line: _Line, field: int) -> int:
        name = line.fields[field].lstrip("0") or "0"
        if name not in self.states:
            if not (name.isascii() and name.isdigit()):
                several = name == "--" and "a file holds one automaton, and `--` starts another"
                message = f"a state is a number, not {name[:40]}"
                raise self.error(line, field, message, several or _FORM)
            self.states[name] = len(self.rows)
            self.rows.append({})
        return self.states[name]

    def arc(self, line: _Line, state: int, labels: int) -> None:
        target, label = self.state(line, 1), line.fields[2]
        if len(line.fields) > 3 + labels:
            raise self.error(line, 3 + labels, "this arc has too many fields", _FORM)
        if labels == 2 and line.fields[3] != label:
            message = "the two labels differ, so this is a transducer or has weights"
            hint = "`fstproject` makes an acceptor, and `fstmap --map_type=rmweight` drops weights"
            if line.fields[3].isdigit():
                hint += "; if these numbers are output labels, print with `fstprint --acceptor`"
            raise self.error(line, 3, message, hint)
        if label not in self.labels:
            self.labels[label] = line.offset(2)
            if len(self.labels) > input_limits.SYMBOLS:
                raise self.error(line, 2, f"the limit is {input_limits.SYMBOLS:,} symbols", None)
        if self.is_present(line, 2 + labels):
            self.rows[state].setdefault(label, {})[target] = None

    def is_present(self, line: _Line, field: int) -> bool:
        """In the tropical semiring the weight 0 is free, and Infinity is as good as absent."""
        if field >= len(line.fields):
            return True
        try:
            weight = float(line.fields[field])
        except ValueError:
            message = f"expected a weight, found {line.fields[field][:40]}"
            raise self.error(line, field, message, _FORM) from None
        if weight not in (0, math.inf):
            hint = "`fstmap --map_type=rmweight` leaves the words that have any weight"
            raise self.error(line, field, "weighted automata are not supported", hint)
        return weight == 0

    def settle_zero(self, alphabet: Collection[str]) -> tuple[str, ...]:
        """Without a symbol table, OpenFst's labels are numbers and 0 is the empty step."""
        numbered = all(label.isascii() and label.isdigit() for label in self.labels)
        if "0" not in self.labels or "0" in alphabet or not numbered:
            return ()
        remedy = "if 0 is a symbol, name it in --alphabet"
        if self.labels.keys() <= {"0", "1"}:
            message = "the label 0 may be a symbol, or OpenFst's empty step"
            raise self.source.error(self.labels["0"], message, f"{remedy}; or else write <eps>")
        where = self.source.place(self.labels.pop("0"))
        return (f"{where}: the label 0 is taken for the empty step, as in OpenFst; {remedy}",)

    def symbols(self) -> dict[str, str]:
        """The symbol of each label. Labels that the other tools tell apart must stay apart."""
        spellings: dict[str, str] = {}
        for label, offset in self.labels.items():
            if spellings.setdefault(checked(label), label) != label:
                message = f"{label[:40]} is also written with other code points, as another label"
                hint = "symbols are compared in composed form, so rename one, or write both alike"
                raise self.source.error(offset, message, hint)
        return {label: self.symbol(label) for label in self.labels}

    def symbol(self, label: str) -> str:
        if (label.lower() if label.isascii() else label) in _EMPTY_STEPS:
            return EMPTY_STEP
        self.source.refuse_marker(label, self.labels[label], "an automaton has no markers")
        if label not in _SPELLED_OUT and _SPECIAL.fullmatch(label):
            message = f"the wildcard or flag {label[:40]} is not supported"
            raise self.source.error(self.labels[label], message, "write an arc for each symbol")
        return _SPELLED_OUT.get(label) or checked(label)
