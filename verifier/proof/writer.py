"""Writes the certificate of a claim that has been proved.

The engines prove the claim once more, this time on the auditor's own lowering of the inputs. So the
certificate can name the auditor's nodes, and owes nothing to the engines' translations.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.core.version import VERSION as STARFREE_VERSION
from starfree.proof.auditor.certificate import FORMAT, VERSION
from starfree.proof.auditor.question import Question
from starfree.proof.by_automata import DfaBuilder
from starfree.proof.by_lemmas import by_lemmas
from starfree.runtime.budget import EXHAUSTED, Budget, as_undecided
from starfree.runtime.scheduler import Scheduler

_log = logging.getLogger(__name__)
_Proof = dict[str, Any]  # the fields of a certificate that follow its claim
_WINNER_WEIGHT = 4  # times the time of the others, for the method that proved the claim
_PATIENCE = 3  # times as long as the first proof took; after that its favour ends


def certificate_of(
    claim: Mapping[str, Any], question: Question, options: Options, winner: str
) -> bytes:
    """`winner` is the engine that found the first proof. Its method gets most of the time."""
    builder = DfaBuilder(question)
    shared = builder.of_formulas()
    methods: dict[str, Callable[[], _Proof]] = {}
    if options.engine in ("auto", "counting", "automaton"):
        methods["automaton"] = partial(builder.chains, backward=False)
        if builder.can_mirror:
            methods["mirrored automaton"] = partial(builder.chains, backward=True)
    if options.engine in ("auto", "counting", "induction"):
        methods["induction"] = partial(by_lemmas, question, builder.automata, options)
    bounded = options.engine == "bounded" or (winner == "bounded" and options.engine == "auto")
    proof = (
        {"method": "bounded"} if bounded else _first_of(methods, winner, question.circuit.budget)
    )
    head = {"format": FORMAT, "version": VERSION, "writer": f"starfree {STARFREE_VERSION}"}
    return _text({**head, **claim, "method": proof["method"], **shared, **proof}).encode()


def _first_of(methods: Mapping[str, Callable[[], _Proof]], winner: str, budget: Budget) -> _Proof:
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
        for name in sorted(methods, key=lambda name: not name.endswith(winner)):
            weight = _WINNER_WEIGHT if name.endswith(winner) else 1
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

    ways: dict[str, Callable[[Any], str]] = dict.fromkeys(("nodes", "lemmas", "automata"), lines)
    ways["chains"] = partial(lines, item=lines)
    fields = (f'"{key}":{ways.get(key, compact)(value)}' for key, value in certificate.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"
