"""Turns optimisations off, or forces them on for inputs too small to need them.

A switch replaces one private name for a while, so the code that ships has no flag to test and no
user can leave one set. No switch may change an answer, though one may make it `unknown`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

from starfree.core.configuration import configured, current
from starfree.engines.interface import EngineResult
from starfree.runtime.budget import on_poll
from starfree.translate.fo_to_dag import fo_to_dag
from starfree.translate.routes import to_formula


class Switch(NamedTuple):
    target: str  # under `starfree`
    change: Callable[[Any], object]  # from its usual value


class Setting(NamedTuple):
    path: str
    value: Any


def _to(target: str, value: object) -> Switch:
    return Switch(target, lambda _: value)


def _direction(backward: bool) -> Switch:
    return Switch(
        "engines.automaton.product._decide", lambda f: lambda q, b, *_, **__: f(q, b, backward)
    )


def _construction(k: int) -> Switch:
    return _to("translate.dag_to_dfa.race", lambda cs, _: cs[k % len(cs)](lambda _: None))


def _by_formula(spec: Any, signature: Any, shapes: Any) -> object:
    return fo_to_dag(to_formula(spec, shapes.budget), signature, shapes)


def _no_pass(passes: Any) -> EngineResult:
    passes._effort = math.inf
    return EngineResult("induction")


def _unpaused(work: Callable[[Any], EngineResult]) -> Callable[[Any], EngineResult]:
    """It keeps its turn to the end, so that no right answer can hide a wrong one."""

    def whole(subject: object) -> EngineResult:
        on_poll.set(None)
        return work(subject)

    return whole


_OF_AUTOMATA = {
    "forward-only": _direction(False),
    "mirrored-only": _direction(True),
    "first-construction": _construction(0),
    "second-construction": _construction(1),
    "last-construction": _construction(-1),
    "short-turns": Setting("constructions.quantum", 0.0),
    "no-direct-shapes": _to("translate.routes._to_dag", _by_formula),
    "no-splitting": _to("logic.miniscoping._WORK", -1),
    "no-nearest": _to("logic.miniscoping.Quantifiers._nearest", lambda *_: None),
    "few-props": _to("translate.dag_to_dfa._FEW_PROPS", 0),
    "narrow-connectives": _to("translate.dag_to_dfa.top_down._WIDEST", 1),
    "always-inclusions": _to("translate.re_to_dfa._modest", lambda _: 1),
    "no-absorbing": _to("translate.re_to_dfa.Compiler._absorbs", lambda *_: False),
}
_OF_CIRCUITS = {
    "no-program-circuit": _to("circuit.from_brasp._WORK", -1),
    "no-position-automaton": _to("circuit.from_re._MOST_COPIES", 0),
    "no-arithmetic": Setting("smt.weight_limit", 0),
}
# On small inputs one part of these engines nearly always answers first. Each must have its turn.
OF_INDUCTION = {
    "short-samples": _to("engines.induction.samples._LONGEST", 2),
    "sweeping-first": Switch("engines.induction.passes.Passes.run", _unpaused),
    "no-search": _to("engines.induction._Run._search", lambda *_: None),
}
OF_AUTO = {
    "no-glance": Setting("portfolio.shallow_length", 0),
    "no-automata": Setting("portfolio.use_automata", False),
    "short-quantum": Setting("portfolio.quantum", 0.0002),
    "early-mirror": Setting("portfolio.automaton_alone", 0),
    "early-process": Setting("portfolio.one_process", 0.002),
}
_OF_PROOFS = {
    "no-sweeping": _to("engines.induction.passes.Passes.run", _no_pass),
    "no-regions": _to("engines.induction.sweep.Sweep.pair_vectors", lambda _: None),
    "no-flat-sweep": _to("engines.induction.passes.merge_operands", lambda *_: None),
    "narrow-windows": _to("engines.induction.sweep._WINDOW", 4),
    "fresh-solvers": _to("engines.induction.ic3._STALE", 3),
}
_OF_CONVERSIONS = {
    "no-short-terms": _to("logic.simplification._INPUTS", -1),
    "no-pruning": _to("translate.dfa_to_re.pruning._MOST_SIZE", 0),
    "no-kept-expression": _to("translate.re_to_star_free.re_to_star_free", lambda *_: None),
    "no-direct-formula": _to("translate.re_to_fo.re_to_fo", lambda *_: None),
    "shallow-terms": _to("translate.ltl_to_brasp._DEEP", 1),
    "score-by-conjuncts": Setting("compiler.whole_score_splits", -1),
    "score-by-products": Setting("compiler.conjunct_splits", -math.inf),
    "no-inlining": Setting("compiler.inline_cost", 0),
    "few-cubes": Setting("compiler.max_cubes", 2),
    "few-queries": Setting("cases.few_queries", 0),
    "no-case-search": Setting("cases.max_searches", 0),
    "few-case-samples": Setting("cases.samples", 1),
}
GENERAL = _OF_AUTOMATA | _OF_CIRCUITS | _OF_PROOFS | _OF_CONVERSIONS
SWITCHES = GENERAL | OF_INDUCTION | OF_AUTO


@contextmanager
def switched(switches: Iterable[Switch | Setting]) -> Iterator[None]:
    """This holds for the whole process. Of two switches on one name, the later sees the earlier."""
    with ExitStack() as stack:
        for switch in switches:
            if isinstance(switch, Setting):
                stack.enter_context(configured(current().changed({switch.path: switch.value})))
                continue
            target, change = switch
            path, _, name = f"starfree.{target}".rpartition(".")
            owner = resolve_name(path)
            stack.enter_context(patch.object(owner, name, change(getattr(owner, name))))
        yield
