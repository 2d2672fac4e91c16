"""Gives a parsed formula its meaning, beside the other inputs of a check.

Those decide which atoms are symbols, which names are declared, and whether a plain `X` is safe.
Wherever another tool would have read the text in another way, the formula carries a remark.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.names import listed, quoted
from starfree.core.options import Options
from starfree.languages.ltl import operators
from starfree.languages.ltl.dialects import BLACK, LTLF2DFA, PAPER
from starfree.languages.ltl.formula import Temporal
from starfree.languages.ltl.reader import NO_MARKERS
from starfree.languages.ltl.unbound import UnboundFormula
from starfree.languages.spec import Spec
from starfree.languages.syntax.headers import Item, distinct
from starfree.languages.syntax.scanner import CONSTANTS, too_deep
from starfree.languages.terms import FALSE, TRUE, Terms
from starfree.runtime.budget import Budget

_ENDS = {"first": "WY", "start": "WY", "last": "WX"}  # each is this weak step to false
_SPOT_SPLITS = re.compile("[FGX][A-Za-z_][A-Za-z0-9_]*")
_LTLF2DFA_KNOWS = re.compile("(?:W?[XY]|[FGOH])*(?i:last|start|true|false)")


class _Setting(NamedTuple):
    """What the inputs of a check have, all together."""

    symbols: frozenset[str]
    props: frozenset[str]
    strong_next: bool  # whether one of them is written with `X[!]`


def bind_together(
    sides: Sequence[Spec | UnboundFormula], beside: Sequence[Spec], options: Options, budget: Budget
) -> tuple[Spec, ...]:
    """The sides, with each unbound formula bound. With `beside`, it is their assumption."""
    setting = _setting([*sides, *beside], options)
    labels = [side.vocabulary.source.name for side in sides]
    if beside or len(set(labels)) < len(labels):
        labels = ["the assumption"] if beside else ["the left side", "the right side"]
    return tuple(
        side if isinstance(side, Spec) else _Binding(side, setting, budget).formula(label)
        for side, label in zip(sides, labels, strict=True)
    )


def _setting(inputs: Sequence[Spec | UnboundFormula], options: Options) -> _Setting:
    symbols, props = set(options.alphabet or ()), set[str]()
    for given in inputs:
        symbols.update(given.vocabulary.symbols)
        props.update(given.vocabulary.props)
        if isinstance(given, UnboundFormula):
            symbols.update(given.narrowed or given.options.alphabet or ())
    return _Setting(frozenset(symbols), frozenset(props), any(map(_has_strong_next, inputs)))


def _has_strong_next(given: Spec | UnboundFormula) -> bool:
    if isinstance(given, UnboundFormula):
        return any(node.op == "X[!]" for node in given.terms.nodes)
    return isinstance(given, Temporal) and given.strong_next


class _Binding:
    def __init__(self, unbound: UnboundFormula, setting: _Setting, budget: Budget) -> None:
        self.unbound, self.setting, self.budget = unbound, setting, budget
        self.dialect = unbound.dialect
        self.source = unbound.vocabulary.source
        self.terms = Terms()
        self.own_symbols = set(unbound.vocabulary.alphabet or ())
        self.own_props = set(unbound.vocabulary.props)
        self.declared = setting.symbols | setting.props
        self.atoms: dict[str, dict[str, int]] = {"symbol": {}, "prop": {}}  # name -> offset
        self.remarks = list(unbound.remarks)
        self.names = {
            term: str(node.label)
            for term, node in enumerate(unbound.terms.nodes)
            if node.op == "name"
        }
        self.splits = self._splits()
        self.end_words: dict[str, str] = {}

    def formula(self, label: str) -> Temporal:
        unbound = self.unbound
        at = self._position()
        step = self._plain_next()
        image = [FALSE, TRUE]
        for term, (op, operands, text, _) in enumerate(unbound.terms.nodes[2:], 2):
            self.budget.tick()
            if operands:
                prefixes, inner = [op], [image[k] for k in operands]
            else:
                prefixes, text = self.splits.get(term, ([], text))
                inner = [self._atom(op, text, unbound.offsets[term])]
            for prefix in reversed(prefixes):
                inner = [operators.apply(self.terms, step if prefix == "X" else prefix, inner)]
            image.append(inner[0])
        mentioned = map(Item._make, self.atoms["symbol"].items())
        symbols = distinct(self.source, mentioned, input_limits.SYMBOLS, "symbols")
        props = [Item(name, 0) for name in unbound.vocabulary.props]
        props += map(Item._make, self.atoms["prop"].items())
        vocabulary = replace(
            unbound.vocabulary,
            props=distinct(self.source, props, input_limits.PROPOSITIONS, "propositions"),
            mentions={symbol: self.atoms["symbol"][symbol] for symbol in symbols},
        )
        if vocabulary.alphabet:
            vocabulary.require_within(vocabulary.alphabet, "add it to `alphabet`, or to `props`")
        self._remark_on_names()
        remarks = [f"is read at the {at} position", *self.remarks]
        formula = Temporal(
            vocabulary,
            self.terms,
            image[unbound.root],
            at,
            tuple((name, image[term]) for name, term in unbound.definitions.items()),
            frozenset(self.atoms["prop"]) - self.declared,
            _has_strong_next(unbound),
            remarks=tuple(f"{label} {remark}" for remark in remarks),
        )
        return formula.over(unbound.narrowed) if unbound.narrowed else formula

    def _splits(self) -> dict[int, tuple[list[str], str]]:
        """The names such as `GFa`, each with its operators and its atom."""
        if self.dialect.foreign:
            return {}
        unary = {
            text: op
            for text, op in self.dialect.operators.items()
            if operators.plain(op) in operators.UNARY and text.isalpha() and text != "not"
        }
        prefix = re.compile("|".join(unary))
        glued = re.compile(f"((?:{prefix.pattern})++)([a-z][0-9]*)")
        splits = {}
        for term, name in self.names.items():
            if name not in self.declared and (match := glued.fullmatch(name)):
                if len(match[1]) > input_limits.NESTING:
                    raise too_deep(self.source, self.unbound.offsets[term])
                if match[2] in self.unbound.definitions:
                    message = f"{name} runs an operator into the defined name {match[2]}"
                    hint = f"write {match[1]} {match[2]}"
                    raise self.source.error(self.unbound.offsets[term], message, hint)
                splits[term] = [unary[text] for text in prefix.findall(match[1])], match[2]
        return splits

    def _operators(self, terms: Iterable[int]) -> dict[str, int]:
        """The operators of these terms, each with the first place where it is known to be."""
        found: dict[str, int] = {}
        for term in terms:
            self.budget.tick()
            offset = self.unbound.offsets.get(term, len(self.source.text))
            ops = (
                self.splits[term][0] if term in self.splits else [self.unbound.terms.nodes[term].op]
            )
            for op in ops:
                found[op] = min(found.get(op, offset), offset)
        return found

    def _position(self) -> str:
        """Where the formula is read. For LTLf2DFA that is also which of two logics it is in."""
        unbound = self.unbound
        used = self._operators(unbound.terms.below([unbound.root], self.budget))
        future, past = (
            [offset for op, offset in used.items() if operators.plain(op) in tense]
            for tense in (operators.FUTURE, operators.PAST)
        )
        backward = bool(past and not future)
        if self.dialect is LTLF2DFA:
            if future and past:
                message = "LTLf2DFA has no formula with both past and future operators"
                raise self.source.error(max(min(future), min(past)), message, "drop the dialect")
            if not future and not past:
                starts = any(name.lower() == "start" for name in self.names.values())
                likely = starts or self.source.name.lower().endswith(".pltl")
                backward = unbound.at == "last" if unbound.at else likely
            word = "start" if backward else "last"
            self.end_words = {n: _ENDS[word] for n in self.names.values() if n.lower() == word}
        elif not self.dialect.foreign:
            self.end_words = {n: _ENDS[n] for n in self.names.values() if n in _ENDS}
        self.end_words = {n: op for n, op in self.end_words.items() if n not in self.declared}
        if self.dialect is PAPER and not used.keys().isdisjoint(("strict G", "strict H")):
            self.remarks.append("has G or H, taken to be strict as the duals of F and P")
        return unbound.at or ("last" if backward else "first")

    def _plain_next(self) -> str:
        """The operator that a plain `X` stands for."""
        if self.unbound.next:
            return "WX" if self.unbound.next == "weak" else "X[!]"
        used = self._operators(range(len(self.unbound.terms.nodes)))
        if "X" not in used:
            return "X[!]"
        hint = "say which with `next weak` or `next strong` (a header, or --next)"
        if "X[!]" in used and "WX" in used:
            message = "a plain X is weak beside X[!] and strong beside WX, and this input has both"
            raise self.source.error(used["X"], message, hint)
        if "X[!]" in used or "WX" in used:
            return "WX" if "X[!]" in used else "X[!]"
        if self.setting.strong_next:
            message = "this X may be weak, as in Spot, since the other side has X[!]"
            raise self.source.error(used["X"], message, hint)
        self.remarks.append("has a plain X, taken to be strong; in Spot it is weak (--next weak)")
        return "X[!]"

    def _atom(self, op: str, text: str, offset: int) -> int:
        symbols = self.setting.symbols
        if op == "constant":
            if text in symbols:
                hint = f"write {quoted(text)} for the symbol, and ⊤ or ⊥ for a constant"
                if text in "01":
                    hint = f"write {quoted(text)} for the symbol, and true or false for a constant"
                raise self.source.error(offset, f"{text} is both a constant and a symbol", hint)
            return CONSTANTS[text.lower()]
        if op == "name" and text in self.end_words:
            return operators.apply(self.terms, self.end_words[text], [FALSE])
        if op == "name" and text not in self.declared:
            if text.startswith("Q_") and text[2:] in symbols:  # in a tool's dialect
                op, text = "symbol", text[2:]
            elif text.isdecimal() and not symbols:
                hint = f"the constants are 0 and 1; an atom is {quoted(text)}"
                raise self.source.error(offset, f"{text} is not a truth value", hint)
        if op != "symbol":
            theirs = text in self.setting.props and text not in self.own_symbols
            op = "prop" if text in self.own_props or theirs or not symbols else "symbol"
        if op == "symbol":
            self.source.refuse_marker(text, offset, NO_MARKERS)
        self.atoms[op].setdefault(text, offset)
        return self.terms.atom(op, text)

    def _remark_on_names(self) -> None:
        def remark(names: Iterable[str], reading: str) -> None:
            if chosen := [name[:40] for name in names]:
                shown = chosen[0] if len(chosen) == 1 else listed(chosen)
                self.remarks.append(f"has {shown}, {reading}")

        for step, end in [("WY", "first"), ("WX", "last")]:
            words = (name for name, op in self.end_words.items() if op == step)
            remark(words, f"taken to hold at the {end} position only; an atom would be declared")
        atoms = [
            name
            for term, name in self.names.items()
            if term not in self.splits and name not in self.declared and name not in self.end_words
        ]
        if self.dialect is BLACK:
            remark((n for n in atoms if n.lower() in CONSTANTS), "which BLACK takes for an atom")
        if self.unbound.chosen:
            return
        if self.unbound.vocabulary.mentions and not self.own_symbols:
            remark(atoms, "not declared, and so like the atoms with Q_ a symbol")
        split = (self.names[term] for term in self.splits)
        remark(split, "split into operators and an atom; a name that is declared or quoted is not")
        remark(filter(_SPOT_SPLITS.fullmatch, atoms), "taken whole, where Spot would split it")
        remark(filter(_LTLF2DFA_KNOWS.fullmatch, atoms), "an atom here but not in LTLf2DFA")
