"""Which engines run on a problem, in which order, and with how much of the time.

The *symbolic* engines (bounded, automaton, induction) need inputs that have a DFA; of a counting
program, the last two seek one. The counting engine is for those programs alone. Evaluation and
enclosure need only a model that can be run or bounded, and never cover all lengths. The member
`translation` turns a problem about a model into problems for the symbolic ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.engines.interface import Engine, Problem
from starfree.engines.portfolio import members
from starfree.runtime.budget import Budget
from starfree.runtime.child import can_fork
from starfree.runtime.cores import cores

TRANSLATION, ON_WEIGHTS = "translation", "bounded on the weights"
_SYMBOLIC = ("bounded", "automaton", "induction")


class Member(NamedTuple):
    """A row of the plan."""

    name: str
    engine: str  # the value of the option `engine` that asks for it
    run: Engine
    wanted: bool  # by the options and the settings
    obstacle: str | None  # why it cannot take the problem
    weight: float = 1  # its share of the time follows this, over the time that it still needs
    # Seconds that the rows below wait, unless it ends before.
    head_start: float = 0
    movable: bool = False  # to a second process, once it has had `one_process` seconds
    trial: float = math.inf  # seconds, after which it is dropped if another has outrun it
    threaded: bool = False  # so in a second process it can use the core of the first too


def can_fork_for(problem: Problem) -> bool:
    """A copy of this process costs next to nothing, and a circuit needs no other library in it."""
    return can_fork() and problem.miter is not None


def _table(problem: Problem, options: Options, budget: Budget) -> list[Member]:
    settings, seconds, chosen = budget.configuration.portfolio, budget.remaining(), options.engine
    auto, checked = chosen == "auto", options.cross_check
    helps = auto and not checked  # a member that cannot be one of the two in a cross-check
    exact, weights = problem.why_inexact is None, bool(problem.transformers)
    circuits = [spec.has_circuit for spec in problem.inputs]

    direct = problem.why_inexact or ("it asks what comes next" if problem.predicts else None)
    symbolic = direct or ("it has weights" if weights else None)
    counts = any(spec.can_unroll for spec in problem.inputs)
    counting = (symbolic if auto else direct) if counts else "no input is a counting program"
    to_count = counts or chosen == "counting"
    # Of counting programs alone, the search of the configurations sees all that DFAs would show.
    by_dfas = not helps or (settings.use_automata and not all(s.can_unroll for s in problem.inputs))
    to_bound = chosen == "bounded" or (helps and options.bound is not None)
    translates = bool(direct if chosen == "bounded" else symbolic)
    bounds = chosen == "enclosure" or (auto and not exact)
    enclosure = members.enclosure_obstacle(problem) if bounds else None
    evaluates = not (auto and exact) or (weights and settings.use_evaluation)
    trial = math.inf if checked else max(seconds * settings.trial_share, settings.trial_seconds)
    forks = can_fork_for(problem) and (options.jobs or cores()) > 1

    # fmt: off
    return [
        Member("bounded", "bounded", members.bounded, to_bound,
               direct if chosen == "bounded" else symbolic, head_start=seconds / 2),
        Member("simulation", "auto", members.simulation, helps and all(circuits),
               symbolic, head_start=math.inf),
        Member("configurations", "counting", members.counting("search"), to_count,
               counting, head_start=settings.counting_alone),
        Member("flows", "counting", members.counting("parikh"), to_count,
               counting, head_start=settings.counting_alone),
        Member("probe", "counting", members.counting("probe"), to_count,
               counting, head_start=settings.counting_alone),
        Member("invariants", "counting", members.counting("invariants"), to_count,
               counting, settings.invariants_weight, settings.one_process, movable=True),
        Member("automaton", "automaton", members.automaton, by_dfas,
               symbolic, head_start=settings.quantum if forks else settings.automaton_alone),
        Member("mirrored automaton", "automaton", members.mirrored, by_dfas,
               symbolic, settings.mirror_weight),
        # On a circuit that the simulation has lowered, it searches for counterexamples as it goes.
        Member("induction", "induction", members.induction, any(circuits) or not helps,
               symbolic, settings.induction_weight, math.inf if problem.miter else 0, movable=True),
        Member("bounded", "bounded", members.open_ended,
               (helps or (auto and counts)) and not to_bound,
               symbolic, movable=True),
        Member(TRANSLATION, chosen if chosen in _SYMBOLIC else "auto", members.translation,
               translates and (exact or not auto or budget.configuration.nearly_hard.enabled),
               members.translation_obstacle(problem), settings.translation_weight),
        Member("evaluation", "evaluation", members.evaluation, evaluates,
               None, head_start=seconds * settings.before_z3 if exact else 0),
        Member("enclosure", "enclosure", members.enclosure, bounds,
               enclosure, settings.enclosure_weight, movable=True, trial=trial, threaded=True),
        Member(ON_WEIGHTS, "auto", members.bounded_on_weights, helps and weights, direct),
    ]
    # fmt: on


def plan(problem: Problem, options: Options, budget: Budget) -> list[Member]:
    """The rows that the options ask for, in the order in which they start.

    Some have an obstacle. If all do, the option `engine` is at fault.
    """
    table = _table(problem, options, budget)
    rows = [row for row in table if row.wanted and options.engine in ("auto", row.engine)]
    if all(row.obstacle for row in rows):
        hint = "leave out --engine" + ", or choose evaluation or enclosure" * (
            options.engine in _SYMBOLIC
        )
        raise InputError(f"the {options.engine} engine does not apply: {rows[-1].obstacle}", hint)
    return rows
