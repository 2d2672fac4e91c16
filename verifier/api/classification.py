"""What kind of transformer a language needs."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starfree.automata.algebra import local, piecewise, potentials, threshold
from starfree.automata.algebra.counters import Components
from starfree.automata.algebra.orders import is_ordered
from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.dfa import Dfa
from starfree.automata.explicit import Letter
from starfree.automata.guards import Guards
from starfree.core.errors import InputError
from starfree.core.options import LIMITS, Options
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, read_alone
from starfree.languages.spec import Spec
from starfree.logic.witnesses import counting_witness, pattern_witness, stutter_witness
from starfree.results.classes import CLASSES
from starfree.results.descriptions import AttentionDepth, Classification, Witness
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.translate.routes import may_count, to_dfa

TESTS = {
    "definite": local.definite,
    "strictly_local": local.strictly_local,
    "locally_testable": local.locally_testable,
    "threshold_testable": threshold.threshold_testable,
    "strictly_piecewise": piecewise.strictly_piecewise,
    "piecewise_testable": piecewise.piecewise_testable,
    "r_trivial": piecewise.r_trivial,
    "fo2": piecewise.fo2,
    "crasp": potentials.crasp,
}
_ORDERED_STATES = 1_000  # of a DFA whose pairs are tried before its cascade
_FIRST_SHARE = 0.15  # of the time that is left, for the first try at each class


def classify(spec: Input, *, depth: bool = False, **options: object) -> Classification:
    """Which classes is the language in? Each no has a witness.

    With `depth`, also bound the attention depth that it needs.
    """
    return examine(spec, Options.of(options, LIMITS), depth=depth)


def examine(
    given: Input,
    options: Options,
    watch: Callable[[Classification], None] = lambda _: None,
    depth: bool = False,
) -> Classification:
    """`watch` is told the answers so far."""
    with Budget(options.timeout, options.memory) as budget:
        spec = read_alone(given, options, budget)
        spec.require_verdict()
        if spec.longest is not None:
            message = f"its absolute position table covers words of up to {spec.longest} symbols"
            raise InputError(message, "a class is a matter of all lengths", spec.name)
        signature = signature_of([spec], options)
        known = Classification(signature.symbols, signature.props, notes=tuple(spec.notes(budget)))
    answers = _Answers(spec, known, watch)
    answers.update(attention_depth=AttentionDepth() if depth else None)
    try:
        if not may_count(spec):
            answers.settle("star_free", None)
        dfa = to_dfa(spec, signature, budget)
        stop = answers.decide_all(dfa, budget)
        if depth and answers.known.star_free:
            from starfree.api.depth import bounds

            for found in bounds(spec, dfa, options, budget):
                answers.update(attention_depth=found)
    except EXHAUSTED as reached:
        stop = reached
    return replace(answers.known, reason=why(stop) if stop else None)


class _Answers:
    """The answers so far, and the tests that add to them."""

    def __init__(
        self, spec: Spec, known: Classification, watch: Callable[[Classification], None]
    ) -> None:
        self.known = known
        self._spec, self._watch = spec, watch
        # By the verdict on the empty word.
        self._graphs: dict[bool, tuple[StateGraph, list[Letter]]] = {}

    def update(self, **fields: Any) -> None:
        self.known = replace(self.known, **fields)
        self._watch(self.known)

    def settle(self, name: str, witness: Witness | None) -> None:
        """Without a witness the language is in this class, and so in all the larger ones."""
        if witness:
            self.update(witnesses={**self.known.witnesses, name: witness}, **{name: False})
            return
        names = [name]
        for smaller in names:
            names += CLASSES[smaller].within
        self.update(**dict.fromkeys(names, True), **{"modulus": 1} if "star_free" in names else {})

    def decide_all(self, dfa: Dfa, budget: Budget) -> Exception | None:
        """Each class gets a part of the time, so that a hard one leaves the others answered.

        What is then left goes to those that are still open. Returns the limit that leaves one so.
        """
        stop = None
        for first in (True, False):
            for name in CLASSES:
                open_ = [key for key in CLASSES if getattr(self.known, key) is None]
                if name not in open_ or (name == "ac0" and "star_free" in open_):  # one search
                    continue
                waiting = max(1, len({*open_[open_.index(name) :]} - {"ac0"}))
                share = max(1 / waiting, _FIRST_SHARE) if first else 1 / waiting
                try:
                    self._decide(name, dfa, budget.share(share))
                except EXHAUSTED as reached:
                    stop = reached.with_traceback(None)  # which would hold on to the memory
        return stop if any(getattr(self.known, name) is None for name in CLASSES) else None

    def _decide(self, name: str, dfa: Dfa, budget: Budget) -> None:
        if name == "stutter_invariant":
            self.settle(name, stutter_witness(self._spec, Guards(dfa, budget)))
            return
        if name == "star_free" and dfa.states <= _ORDERED_STATES:
            with suppress(*EXHAUSTED):
                if is_ordered(self._graph(name, dfa, budget.share(0.5))[0]):
                    self.settle(name, None)
                    return
        if name in ("star_free", "ac0"):
            self._find_counters(Guards(dfa, budget))
            return
        plain = name.removeprefix("tier_")
        graph, letters = self._graph(name, dfa, budget)
        if name != plain and graph.neutral:
            graph, kept = graph.tier
            graph.budget, letters = budget, [letters[k] for k in kept]
        elif name != plain and plain in self.known.witnesses:
            self.settle(name, self.known.witnesses[plain])
            return
        found = TESTS[plain](graph)
        self.settle(name, found and pattern_witness(self._spec, found, letters, budget))

    def _graph(self, name: str, dfa: Dfa, budget: Budget) -> tuple[StateGraph, list[Letter]]:
        """An input with no verdict on the empty word is given the one that suits the class.

        That only matters to strict piecewiseness, and to whether a letter is neutral.
        """

        def with_verdict(accepted: bool) -> tuple[StateGraph, list[Letter]]:
            if accepted not in self._graphs:
                self._graphs[accepted] = StateGraph.of(
                    dfa.with_empty_word(accepted, budget), budget
                )
            self._graphs[accepted][0].budget = budget
            return self._graphs[accepted]

        if self._spec.judges_empty_word:
            return with_verdict(0 in dfa.accepting)
        return with_verdict(name == "strictly_piecewise" or not with_verdict(False)[0].neutral)

    def _find_counters(self, guards: Guards) -> None:
        components, spec = Components(guards), self._spec
        for counter in (counter for component in components for counter in component.counters()):
            name = "ac0" if counter.filler else "star_free"
            if name not in self.known.witnesses:
                self.settle(name, counting_witness(spec, guards, counter, spec.judges_empty_word))
            if counter.filler:
                return
        modulus = math.lcm(*(component.modulus for component in components))
        self.update(star_free=modulus == 1, ac0=True, modulus=modulus)
