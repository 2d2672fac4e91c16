"""Writes the certificate of a claim that has been proved.

Its proof is about the auditor's own lowering of the inputs, so that it can name the auditor's nodes
and owes nothing to the engines' translations. Any other proof has to be found again on that.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from starfree.core.caching import cached_property
from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.core.version import VERSION
from starfree.proof.auditor.certificate import FORMAT
from starfree.proof.auditor.question import Question
from starfree.proof.by_automata import DfaBuilder
from starfree.proof.by_lemmas import LemmaWriter
from starfree.runtime.budget import EXHAUSTED, Budget, as_undecided
from starfree.runtime.scheduler import Scheduler

_log = logging.getLogger(__name__)
_Proof = dict[str, Any]  # the fields of a certificate that follow its claim
_FAVOUR = 4  # times the time of the other methods
_PATIENCE = 3  # times as long as the first proof took; after that a favour ends


class Writer:
    """`claim` has the certificate's fields that say what the question is."""

    def __init__(self, claim: Mapping[str, Any], question: Question) -> None:
        self._claim, self._question = claim, question
        self._of_formulas = self._builder.of_formulas() if question.formulas.numbers else {}

    @cached_property
    def _builder(self) -> DfaBuilder:
        return DfaBuilder(self._question)

    @cached_property
    def lemmas(self) -> LemmaWriter:
        return LemmaWriter(self._question, self._builder.automata if self._of_formulas else None)

    def proof_again(self, options: Options, winner: str) -> _Proof:
        """`winner` is the method of the first proof."""
        if options.engine == "bounded" or (winner == "bounded" and options.engine == "auto"):
            return {"method": "bounded"}
        # Lemmas are the smaller proof, and the lookups of a shortcut are hard for automata.
        favoured = {"induction"} if "shortcuts" in self._claim else {"induction", winner}
        return _first_of(self._methods(options), favoured, self._question.circuit.budget)

    def content(self, proof: _Proof) -> bytes:
        version = 2 if "shortcuts" in self._claim or "kept" in proof else 1
        head = {"format": FORMAT, "version": version, "writer": f"starfree {VERSION}"}
        fields = {**head, **self._claim, "method": proof["method"], **self._of_formulas, **proof}
        return _text(fields).encode()

    def _methods(self, options: Options) -> dict[str, Callable[[], _Proof]]:
        methods: dict[str, Callable[[], _Proof]] = {}
        if options.engine in ("auto", "counting", "automaton"):
            methods["automaton"] = self._builder.chains
            if self._builder.can_mirror:
                methods["mirrored automaton"] = lambda: DfaBuilder(self._question, True).chains()
        if options.engine in ("auto", "counting", "induction"):
            methods["induction"] = lambda: self.lemmas.prove(options)
        return methods


def _first_of(
    methods: Mapping[str, Callable[[], _Proof]], favoured: set[str], budget: Budget
) -> _Proof:
    stops = [Undecided("no method applies")]

    def attempt(method: Callable[[], _Proof]) -> _Proof:
        """A method that gives up has an empty proof, and the others go on."""
        try:
            return method()
        except EXHAUSTED as stop:
            stops.append(as_undecided(stop).with_traceback(None))
            return {}

    proving = budget.elapsed()
    with Scheduler[_Proof]() as scheduler:
        for name in sorted(methods, key=lambda name: name not in favoured):
            weight = _FAVOUR if name in favoured else 1
            scheduler.start(name, partial(attempt, methods[name]), weight)
        while scheduler:
            name, found = scheduler.step()
            if scheduler.seconds[name] > _PATIENCE * proving:
                scheduler.weigh(name, 1)
            if found:
                _log.debug("the certificate comes from the %s engine", name)
                return found
            if found is not None:
                _log.debug("the %s engine writes no certificate: %s", name, stops[-1])
    raise stops[-1]


def _text(certificate: Mapping[str, Any]) -> str:
    """JSON with a line for each field, and for each node, lemma and automaton."""
    compact = json.JSONEncoder(separators=(",", ":")).encode

    def lines(items: list[Any], item: Callable[[Any], str] = compact) -> str:
        return "[\n" + ",\n".join(map(item, items)) + "\n]" if items else "[]"

    ways: dict[str, Callable[[Any], str]] = dict.fromkeys(
        ("shortcuts", "nodes", "lemmas", "automata"), lines
    )
    ways["chains"] = partial(lines, item=lines)
    fields = (f'"{key}":{ways.get(key, compact)(value)}' for key, value in certificate.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"
