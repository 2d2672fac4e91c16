"""Proofs by induction on the length of a word.

The linear `facts` say how the counts are related. What is left is mostly a case analysis on the
machine's own comparisons, which Spacer finds quickly if it may use their truth values alone
(predicate abstraction). Each attempt has more facts and more predicates than the one before, and
only the last gives Spacer the integers.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cache, partial

from starfree.core.errors import InternalError
from starfree.engines.counting.encoding import StepEncoding, bound
from starfree.engines.counting.evidence import CounterInvariant
from starfree.engines.counting.facts import Between, Facts
from starfree.engines.counting.ghosts import add_clock, add_periods
from starfree.engines.counting.probe import failing_letters
from starfree.engines.counting.product import ENGINE, ProductMachine
from starfree.engines.counting.recheck import flaw_of
from starfree.engines.interface import EngineResult
from starfree.smt.integers import HornSolver, joined

_log = logging.getLogger(__name__)
_GLANCE = 500  # configurations that are first searched for a counterexample
_FIRST_SLICE = 4.0  # seconds for an attempt. Spacer cannot be resumed, so they double.


def findings(product: ProductMachine, max_length: int | None) -> Iterator[EngineResult]:
    if failing_letters(product, 1, _GLANCE):
        return  # there is no invariant, and the other methods need the time
    machine, seconds = product.machine, _FIRST_SLICE
    nodes = machine.terms.below([product.fails], machine.budget)
    clock = add_clock(machine, nodes)
    ghosts = [*clock, *add_periods(machine, nodes)]
    step = StepEncoding(machine, product.fails, ghosts)
    attempts = list(_attempts(step, Facts(step, clock)))
    while attempts:
        for attempt in list(attempts):
            found = attempt(seconds)
            _log.debug("an attempt at an invariant gives %.60s", found)
            if isinstance(found, str):
                if flaw := flaw_of(machine, product.fails, ghosts, found):
                    raise InternalError(f"the counting engine's invariant {flaw}")
                yield EngineResult(ENGINE, proof=CounterInvariant(found))
                return
            if not found:
                attempts.remove(attempt)
        seconds *= 2


def _attempts(step: StepEncoding, facts: Facts) -> Iterator[Callable[[float], str | bool]]:
    nodes = step.machine.nodes

    @cache
    def known(level: int) -> str:
        guards = facts.phases()[: None if level else 1] + facts.single_tests() * (level > 1)
        return facts.inductive([*facts.control(), *guards], paired=level > 0)

    def attempt(level: int, integers: bool, seconds: float) -> str | bool:
        tests = [
            facts.holds(Between(register, mark + shift))
            for register, marks in facts.steps.items()
            if level or nodes[register].op != "previous"
            for mark in sorted(marks)
            for shift in ((0, -1, 1) if level and nodes[register].op == "total" else (0,))
        ]
        comparisons = (k for k in step.nodes if nodes[k].op == "nonnegative")
        tests += [f"n{k}" for k in comparisons if not is_threshold(nodes[k].operands[0])]
        arguments = {f"p{k}": (test, "Bool") for k, test in enumerate(dict.fromkeys(tests))}
        arguments |= {f"a{r}": (r, "Int") for r in step.sorts if integers}
        return _by_spacer(step, known(level), arguments, seconds)

    def is_threshold(form: int) -> bool:
        return [nodes[k].op for k in nodes[form].operands] == ["total"]

    for level, integers in ((0, False), (1, False), (2, False), (2, True)):
        yield partial(attempt, level, integers)


def _by_spacer(
    step: StepEncoding, known: str, arguments: Mapping[str, tuple[str, str]], seconds: float
) -> str | bool:
    """An invariant that adds to `known` a formula over these terms, each given with its sort.

    If none is found, says whether more time might help.
    """
    terms = {name: term for name, (term, _) in arguments.items()}
    held = step.at_rest(f"(inv {' '.join(terms.values())})" if terms else "inv")
    before = joined("and", [held, known, step.is_letter])
    variables = " ".join(f"({name} {sort})" for name, sort in step.sorts.items()) + " (letter Int)"
    sorts = {name: sort for name, (_, sort) in arguments.items()}
    with closing(HornSolver(sorts, step.machine.budget)) as solver:
        solver.require(step.at_start(held))
        for premise, conclusion in (("true", step.afterwards(held)), (f"n{step.root}", "false")):
            clause = step.during(f"(=> (and {before} {premise}) {conclusion})")
            solver.require(f"(forall ({variables}) {clause})")
        found = solver.relation(seconds)
    if isinstance(found, bool):
        return found
    return f"(and {known} {step.at_rest(bound(terms, found))})"
