"""Turns optimisations off, or forces them on for inputs too small to need them.

A switch replaces one private name for a while, so the code that ships has no flag to test and no
user can leave one set. No switch may change an answer, though one may make it `unknown`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

from starfree.core.configuration import configured, current
from starfree.engines.interface import EngineResult
from starfree.runtime.budget import on_poll


class Switch(NamedTuple):
    target: str  # under `starfree`
    change: Callable[[Any], object]  # from its usual value


_Switches = dict[str, Switch | Mapping[str, object]]


def _to(target: str, value: object) -> Switch:
    return Switch(target, lambda _: value)


def _direction(backward: bool) -> Switch:
    return Switch(
        "engines.automaton.product.search_product",
        lambda f: lambda q, b, *_, **__: f(q, b, backward),
    )


def _no_pass(passes: Any) -> EngineResult:
    passes._effort = math.inf
    return EngineResult("induction")


def _unpaused(work: Callable[[Any], EngineResult]) -> Callable[[Any], EngineResult]:
    """It keeps its turn to the end, so that no right answer can hide a wrong one."""

    def whole(subject: object) -> EngineResult:
        on_poll.set(None)
        return work(subject)

    return whole


_OF_AUTOMATA: _Switches = {
    "forward-only": _direction(False),
    "mirrored-only": _direction(True),
    "first-construction": {"constructions.only": 0},
    "second-construction": {"constructions.only": 1},
    "last-construction": {"constructions.only": -1},
    "short-turns": {"constructions.quantum": 0.0},
    "no-direct-shapes": {"formulas.direct_lowering": False},
    "no-splitting": {"formulas.max_split_work": -1},
    "no-nearest": {"formulas.match_nearest": False},
    "few-props": {"constructions.many_props": 0},
    "narrow-connectives": {"constructions.connective_tracks": 1},
    "always-inclusions": {"expressions.subsets": 1, "expressions.subsets_per_state": 0},
    "no-absorbing": {"expressions.shorten_repeats": False},
}
_OF_CIRCUITS: _Switches = {
    "no-program-circuit": _to("circuit.from_brasp._WORK", -1),
    "no-position-automaton": _to("circuit.from_re._MOST_COPIES", 0),
    "no-arithmetic": {"smt.weight_limit": 0},
}
# On small inputs one part of these engines nearly always answers first. Each must have its turn.
OF_INDUCTION: _Switches = {
    "short-samples": _to("engines.induction.samples._LONGEST", 2),
    "sweeping-first": Switch("engines.induction.passes.Passes.run", _unpaused),
    "no-search": _to("engines.induction._Run._search", lambda *_: None),
}
OF_AUTO: _Switches = {
    "no-glance": {"portfolio.shallow_length": 0},
    "no-automata": {"portfolio.use_automata": False},
    "short-quantum": {"portfolio.quantum": 0.0002},
    "early-mirror": {"portfolio.automaton_alone": 0},
    "early-process": {"portfolio.one_process": 0.002},
}
_OF_PROOFS: _Switches = {
    "no-sweeping": _to("engines.induction.passes.Passes.run", _no_pass),
    "no-regions": _to("engines.induction.sweep.Sweep.pair_vectors", lambda _: None),
    "no-flat-sweep": _to("engines.induction.passes.merge_operands", lambda *_: None),
    "narrow-windows": _to("engines.induction.sweep._WINDOW", 4),
    "fresh-solvers": _to("engines.induction.ic3._STALE", 3),
}
_OF_CONVERSIONS: _Switches = {
    "no-short-terms": {"formulas.table_inputs": -1},
    "no-pruning": {"expressions.prune_size": 0},
    "no-kept-expression": {"expressions.keep_as_written": False},
    "no-direct-formula": {"formulas.direct_from_expression": False},
    "shallow-terms": {"formulas.max_depth": 1},
    "score-by-conjuncts": {"compiler.whole_score_splits": -1},
    "score-by-products": {"compiler.conjunct_splits": -math.inf},
    "no-inlining": {"compiler.inline_cost": 0},
    "few-cubes": {"compiler.max_cubes": 2},
    "few-queries": {"cases.few_queries": 0},
    "no-case-search": {"cases.max_searches": 0},
    "few-case-samples": {"cases.samples": 1},
}
GENERAL = _OF_AUTOMATA | _OF_CIRCUITS | _OF_PROOFS | _OF_CONVERSIONS
SWITCHES = GENERAL | OF_INDUCTION | OF_AUTO


@contextmanager
def switched(switches: Iterable[Switch | Mapping[str, object]]) -> Iterator[None]:
    """This holds for the whole process. Of two switches on one name, the later sees the earlier."""
    with ExitStack() as stack:
        for switch in switches:
            if not isinstance(switch, Switch):
                stack.enter_context(configured(current().changed(switch)))
                continue
            target, change = switch
            path, _, name = f"starfree.{target}".rpartition(".")
            owner = resolve_name(path)
            stack.enter_context(patch.object(owner, name, change(getattr(owner, name))))
        yield
