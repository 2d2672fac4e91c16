"""Switches turn optimisations off, or force them on for inputs too small to need them.

A switch is a named change to the configuration. Saved cases refer to these names, so none may be
renamed. No switch may change an answer, though one may make it `unknown`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import AbstractContextManager

from starfree.core.configuration import configured, current

_Switches = dict[str, dict[str, object]]  # a name -> the settings that it changes

_OF_AUTOMATA: _Switches = {
    "forward-only": {"constructions.backward": False},
    "mirrored-only": {"constructions.backward": True},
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
    "no-program-circuit": {"circuit.max_split_work": -1},
    "anchored-scores": {"circuit.few_cases": -10_000},
    "no-position-automaton": {"circuit.max_copies": 0},
    "no-arithmetic": {"smt.weight_limit": 0},
}
# On small inputs one part of these engines nearly always answers first. Each must have its turn.
_OF_INDUCTION: _Switches = {
    "short-samples": {"induction.longest_sample": 2},
    "sweeping-first": {"induction.sweeping_first": True},
    "no-enumeration": {"circuit.enumerated_positions": 0},
    "local-search": {"induction.free_part": 0.0, "induction.restored_nodes": 1},
    "no-search": {"induction.use_search": False},
}
_OF_AUTO: _Switches = {
    "no-glance": {"portfolio.shallow_length": 0},
    "no-automata": {"portfolio.use_automata": False},
    "short-quantum": {"portfolio.quantum": 0.0002},
    "early-mirror": {"portfolio.automaton_alone": 0},
    "early-process": {"portfolio.one_process": 0.002},
}
_OF_PROOFS: _Switches = {
    "no-sweeping": {"induction.max_effort": 0},
    "no-regions": {"induction.use_regions": False},
    "no-flat-sweep": {"induction.use_flat_sweep": False},
    "narrow-windows": {"induction.first_gates": 4},
    "eager-splitting": {"circuit.narrow_hits": 0, "circuit.fewest_cases": 1},
    "fresh-solvers": {"induction.solver_calls": 3},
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
_OF_EVALUATION: _Switches = {
    "no-prefix-automaton": {"evaluation.translation_seconds": 0},
    "careful-pass": {"evaluation.trust_normwise": False},
    "small-batches": {"evaluation.first_batch": 3, "evaluation.batch": 7, "evaluation.listed": 16},
    "small-tiles": {"evaluation.tile": 1},
    "short-stages": {"evaluation.growth": 2},
    "early-search": {"evaluation.alone": 0},
    "early-workers": {"evaluation.one_process": 0},
}
_OF_ENCLOSURE: _Switches = {
    "short-windows": {"enclosure.first_window": 1},
    "no-proposals": {"enclosure.proposals": 0},
    "early-branching": {"enclosure.open_pieces": 1},
    "fine-bisection": {"enclosure.tolerance": 0.05},
    "few-noise-symbols": {"enclosure.symbols": 1},
    "few-cells": {"enclosure.batch": 2},
}
GENERAL = _OF_AUTOMATA | _OF_CIRCUITS | _OF_PROOFS | _OF_CONVERSIONS
SWITCHES = GENERAL | _OF_INDUCTION | _OF_AUTO | _OF_EVALUATION | _OF_ENCLOSURE
BY_ENGINE = {  # those that matter to only some engines, where they are drawn more often
    "induction": _OF_INDUCTION,
    "evaluation": _OF_EVALUATION,
    "enclosure": _OF_ENCLOSURE,
    "auto": _OF_INDUCTION | _OF_AUTO | _OF_EVALUATION | _OF_ENCLOSURE,
}


def switched(names: Iterable[str]) -> AbstractContextManager[None]:
    """Work in the block runs under these switches. Of two on one setting, the later wins."""
    settings = {path: value for name in names for path, value in SWITCHES[name].items()}
    return configured(current().changed(settings))
