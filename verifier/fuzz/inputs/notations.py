"""Writes random inputs in other tools' notations, so that those readers are fuzzed too."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

from starfree.fuzz.inputs.expressions import ANYTHING, SampleExpression
from starfree.fuzz.inputs.sample import SampleInput, Term
from starfree.fuzz.inputs.tables import SampleDfa
from starfree.fuzz.inputs.temporal import SampleLtl

_ALL_WORDS = ("repeat", ("class", "", True), 0, None)


class Inexpressible(Exception):
    """The notation has no way to write this input."""


class _Nfa(NamedTuple):
    """Its initial state is 0, and the label "" is an empty step."""

    arcs: list[tuple[int, str, int]]
    final: list[int]


def _plain(tree: Term, symbols: str) -> Term:
    """The expression in terms of single symbols, `or`, `cat` and `star` alone."""
    match tree:
        case ("class", members, negated):
            return ("or", *(s for s in symbols if (s in members) != negated))
        case ("repeat", body, least, most):
            body = _plain(body, symbols)
            more = [("star", body)] if most is None else [("or", ("cat",), body)] * (most - least)
            return ("cat", *[body] * least, *more)
        case ("or" | "cat" as op, *parts):
            return (op, *(_plain(part, symbols) for part in parts))
        case ("epsilon",):
            return ("cat",)
    if tree != ANYTHING:
        raise Inexpressible
    return _plain(_ALL_WORDS, symbols)


def _textbook(tree: Term, symbols: str) -> str:
    def text(term: Term) -> str:
        if isinstance(term, str):
            return term
        op, *parts = term
        if op == "star":
            return f"({text(parts[0])})*"
        if op == "cat":
            return "".join(f"({text(part)})" for part in parts) or "ε"
        return "Σ" if parts == list(symbols) else "+∪"[len(parts) % 2].join(map(text, parts)) or "∅"

    return text(_plain(tree, symbols))


def _python(tree: Term) -> str:
    match tree:
        case ("class", "", negated):
            return "." if negated else r"[^\s\S]"
        case ("class", members, negated):
            return f"[{'^' * negated}{members}]" if negated or members[1:] else str(members)
        case ("repeat", body, least, most):
            return f"(?:{_python(body)}){{{least or ''},{'' if most is None else most}}}"
        case ("or", *parts):
            return f"({'|'.join(_python(part) for part in parts)})"
        case ("cat" | "epsilon", *parts):
            return "".join(_python(part) for part in parts)
    if tree != ANYTHING:
        raise Inexpressible
    return r"\w*?"


def _dialect(name: str, text: Callable[[Term, str], str], sample: SampleInput) -> str:
    if not isinstance(sample, SampleExpression):
        raise Inexpressible
    body = text(sample.tree, sample.symbols)
    return "\n".join([*sample.headers(), f"dialect {name}", f"({body})"])


def _nfa(sample: SampleInput) -> _Nfa:
    """A DFA as it is, or an expression by Thompson's construction."""
    if isinstance(sample, SampleDfa):
        arcs = [(0, "", sample.initial + 1)]
        for state, row in enumerate(sample.rows):
            arcs += [
                (state + 1, s, q + 1) for s, q in zip(sample.symbols, row, strict=True) if q >= 0
            ]
        return _Nfa(arcs, [state + 1 for state in sample.final])
    if not isinstance(sample, SampleExpression):
        raise Inexpressible
    arcs, fresh = [], count(1)

    def extend(start: int, term: Term) -> int:
        """Add paths from `start` that spell the term, and return the state where they end."""
        end = next(fresh)
        arcs.append((start, term if isinstance(term, str) else "", end))
        if term[0] == "star":
            arcs.append((extend(end, term[1]), "", end))
        elif term[0] == "cat":
            for part in term[1:]:
                end = extend(end, part)
        elif term[0] == "or":
            fork, end = end, next(fresh)
            arcs.extend([(extend(fork, part), "", end) for part in term[1:]])
        return end

    return _Nfa(arcs, [extend(0, _plain(sample.tree, sample.symbols))])


def _automata_lib(sample: SampleInput) -> str:
    arcs, final = _nfa(sample)
    states = sorted({*final, *(state for arc in arcs for state in arc[::2])})
    transitions = {f"q{state}": defaultdict[str, list[str]](list) for state in states}
    for source, label, target in dict.fromkeys(arcs):
        transitions[f"q{source}"][label].append(f"q{target}")
    fields = {"states": list(transitions), "input_symbols": list(sample.symbols)}
    ends = {"initial_state": "q0", "final_states": [f"q{state}" for state in final]}
    return json.dumps({**fields, "transitions": transitions, **ends})


def _att(sample: SampleInput) -> str:
    arcs, final = _nfa(sample)
    arcs += [(10**6, symbol, 0) for symbol in sample.symbols]  # unreachable: it names the alphabet
    lines = [f"{source}\t{target}\t{label or '<eps>'}" for source, label, target in arcs]
    return "\n".join([*lines, *map(str, final)])


def _past_strict(sample: SampleInput) -> str:
    """This notation's operators are strict, and also see a marker before the word."""
    if not isinstance(sample, SampleLtl) or sample.at != "last" or sample.props:
        raise Inexpressible
    lines = ["logic past-strict", *sample.headers()]

    def define(term: Term) -> str:
        if isinstance(term, bool | str):
            body = f"sym({term})@i" if isinstance(term, str) else str(term).lower()
        elif term[0] in _PAST_STRICT:
            body = _PAST_STRICT[term[0]].format(*map(define, term[1:]))
        else:
            raise Inexpressible
        lines.append(f"f{len(lines)} := {body}")
        return f"f{len(lines) - 1}"

    root = define(sample.term)
    return "\n".join([*lines, f"output := {root}@i"])


_PAST_STRICT = {
    "!": "!{0}@i",
    "&": "{0}@i & {1}@i",
    "|": "{0}@i | {1}@i",
    "->": "!{0}@i | {1}@i",
    "^": "{0}@i & !{1}@i | !{0}@i & {1}@i",
    "<->": "{0}@i & {1}@i | !{0}@i & !{1}@i",
    "first": "Y(bos@j)",
    "Y": "Y({0}@j & !bos@j)",
    "WY": "Y({0}@j | bos@j)",
    "O": "{0}@i | P({0}@j & !bos@j)",
    "H": "{0}@i & H({0}@j | bos@j)",
    "since": "{0}@j S ({1}@j & !bos@j)",
    "S": "{1}@i | {0}@i & ({0}@j S ({1}@j & !bos@j))",
    "T": "{1}@i & ({0}@i | !((!{0}@j) S (!{1}@j & !bos@j)))",
}
# Each with its file's extension, and a writer that may raise `Inexpressible`.
NOTATIONS: dict[str, tuple[str, Callable[[SampleInput], str]]] = {
    "textbook": (".re", partial(_dialect, "textbook", _textbook)),
    "python": (".re", partial(_dialect, "python", lambda tree, _: _python(tree))),
    "nfa": (".json", _automata_lib),
    "att": (".att", _att),
    "past-strict": (".ltl", _past_strict),
}
