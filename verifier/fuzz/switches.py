"""Switches turn optimisations off, or force them on for inputs too small to need them.

A switch is a named change to the configuration. Each setting gets its own from its type, such as
`induction.candidates=1`, so a new setting is fuzzed without being listed here. No switch may change
an answer, though one may make it `unknown`.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from random import Random

from starfree.core.configuration import Configuration, configured, current
from starfree.core.errors import InputError, suggestion

_Settings = dict[str, object]  # by `section.field`

# Values and combinations that no type suggests. Saved cases use these names, so they all stay.
_NAMED: dict[str, _Settings] = {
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
    "no-program-circuit": {"circuit.max_split_work": -1},
    "anchored-scores": {"circuit.few_cases": -10_000},
    "no-position-automaton": {"circuit.max_copies": 0},
    "no-arithmetic": {"smt.weight_limit": 0},
    "short-samples": {"induction.longest_sample": 2},
    "sweeping-first": {"induction.sweeping_first": True},
    "no-enumeration": {"circuit.enumerated_positions": 0},
    "local-search": {"induction.free_part": 0.0, "induction.restored_nodes": 1},
    "no-search": {"induction.use_search": False},
    "no-glance": {"portfolio.shallow_length": 0},
    "no-automata": {"portfolio.use_automata": False},
    "short-quantum": {"portfolio.quantum": 0.0002},
    "early-mirror": {"portfolio.automaton_alone": 0},
    "early-process": {"portfolio.one_process": 0.002},
    "no-sweeping": {"induction.max_effort": 0},
    "no-regions": {"induction.use_regions": False},
    "no-flat-sweep": {"induction.use_flat_sweep": False},
    "narrow-windows": {"induction.first_gates": 4},
    "eager-splitting": {"circuit.narrow_hits": 0, "circuit.fewest_cases": 1},
    "split-by-distance": {"circuit.fewest_steps": 1},
    "fresh-solvers": {"induction.solver_calls": 3},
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
    "no-prefix-automaton": {"evaluation.translation_seconds": 0},
    "careful-pass": {"evaluation.trust_normwise": False},
    "small-batches": {"evaluation.first_batch": 3, "evaluation.batch": 7, "evaluation.listed": 16},
    "small-tiles": {"evaluation.tile": 1},
    "short-stages": {"evaluation.growth": 2},
    "early-search": {"evaluation.alone": 0},
    "early-workers": {"evaluation.one_process": 0},
    "short-windows": {"enclosure.first_window": 1},
    "no-proposals": {"enclosure.proposals": 0},
    "early-branching": {"enclosure.open_pieces": 1},
    "fine-bisection": {"enclosure.tolerance": 0.05},
    "few-noise-symbols": {"enclosure.symbols": 1},
    "always-a-sum": {"enclosure.missed_by_sum": 1e9},
    "few-cells": {"enclosure.batch": 2},
}
# On small inputs one part of these engines nearly always answers first. Each must have its turn, so
# the switches of a section are drawn more often for the engine that it is named after.
_ENGINE_SECTIONS = ("induction", "evaluation", "enclosure", "portfolio")
_INVALID = {"compiler.max_cubes=1"}  # an exclusive or needs two
_DEFAULTS = Configuration().settings()


def _other_values(default: object) -> Iterator[object]:
    """Limits and thresholds are set for large inputs. Small values bring them within reach."""
    if isinstance(default, bool):
        yield not default
    elif isinstance(default, int):
        yield from (value for value in (1, 3) if value < default)
    elif isinstance(default, float) and default:
        yield default / 16


def settings_of(switch: str) -> _Settings:
    """What a switch changes. A saved case may name a setting that is gone, which is passed over."""
    path, is_derived, value = switch.partition("=")
    if not is_derived and switch not in _NAMED:
        raise InputError(f"there is no switch {switch}", suggestion(switch, _NAMED))
    changes = {path: json.loads(value)} if is_derived else _NAMED[switch]
    return {path: value for path, value in changes.items() if path in _DEFAULTS}


_DERIVED = [
    f"{path}={json.dumps(value)}"
    for path, default in _DEFAULTS.items()
    for value in _other_values(default)
]
SWITCHES = (*filter(settings_of, _NAMED), *(each for each in _DERIVED if each not in _INVALID))


@cache
def engine_section(switch: str) -> str | None:
    """The section of the one engine, or of the portfolio, whose course this switch steers."""
    sections = (path.partition(".")[0] for path in settings_of(switch))
    return next((section for section in sections if section in _ENGINE_SECTIONS), None)


def random_switches(rng: Random, engine: str | None = None) -> tuple[str, ...]:
    """For a call of this engine, or for a conversion."""
    usual = rng.choice([0, 0.1, 0.3])

    def chance(switch: str) -> float:
        if switch not in _NAMED:  # there are many, and together they would leave little decided
            return usual / 8
        section = engine_section(switch)
        return 0.5 if usual and section and engine in (section, "auto") else usual

    return tuple(switch for switch in SWITCHES if rng.random() < chance(switch))


def switched(switches: Iterable[str]) -> AbstractContextManager[None]:
    """Work in the block runs under these switches. Of two on one setting, the later wins."""
    settings = {path: value for each in switches for path, value in settings_of(each).items()}
    return configured(current().changed(settings))
