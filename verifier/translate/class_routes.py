"""The routes to programs that keep to some means. Each is open to one class of languages only.

A language outside the class is refused with a witness.
"""

from __future__ import annotations

from starfree.automata.algebra.counters import Components
from starfree.automata.algebra.piecewise import r_trivial
from starfree.automata.algebra.potentials import crasp
from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.guards import Guards
from starfree.core.errors import InputError
from starfree.core.words import Signature
from starfree.languages.brasp.program import Program
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.spec import Spec
from starfree.logic.witnesses import (
    class_refusal,
    counting_witness,
    pattern_witness,
    stutter_witness,
)
from starfree.runtime.budget import Budget
from starfree.translate.dfa_to_brasp import dfa_to_brasp
from starfree.translate.dfa_to_brasp.non_strict import non_strict
from starfree.translate.dfa_to_crasp import dfa_to_crasp
from starfree.translate.routes import closed, may_count, require_no_props, to_dfa


def require_one_language(spec: Spec, purpose: str) -> None:
    spec.require_verdict()
    if len(spec.all_outputs) > 1:
        message = f"{purpose} for a language, and this input has several outputs"
        raise InputError(message, "name only one with `output`", spec.name)


def to_masked(spec: Spec, masks: str, budget: Budget) -> Program:
    """A program without positions, whose attentions are all "leftmost" or all "non-strict"."""
    require_one_language(spec, "masks are chosen")
    signature, eos = Signature(spec.alphabet, spec.props), spec.judges_empty_word
    dfa, vocabulary = to_dfa(spec, signature, budget), closed(spec, signature)
    dfa = dfa if eos else dfa.smallest(budget)
    components = Components(guards := Guards(dfa, budget))
    if masks == "leftmost":
        if any(len(component.states) > 1 for component in components):
            graph, letters = StateGraph.of(dfa, budget)
            found = r_trivial(graph)
            assert found is not None
            evidence = pattern_witness(spec, found, letters, budget)
            raise class_refusal(spec, "r_trivial", evidence, "leftmost attention is not enough")
        return dfa_to_brasp(components, vocabulary, eos, "leftmost")
    missing = "non-strict masks are not enough"
    if witness := stutter_witness(spec, guards):
        raise class_refusal(spec, "stutter_invariant", witness, missing)
    for component in components if may_count(spec) else ():
        for counter in component.counters():
            witness = counting_witness(spec, guards, counter, eos)
            raise class_refusal(spec, "star_free", witness, missing)
    return non_strict(dfa_to_brasp(components, vocabulary, eos), budget)


def to_counting(spec: Spec, signature: Signature, budget: Budget) -> CountingProgram:
    if isinstance(spec, CountingProgram):
        return spec
    require_no_props(spec, signature, "C-RASP")
    graph, classes = StateGraph.listed(to_dfa(spec, signature, budget).smallest(budget), budget)
    if found := crasp(graph):
        witness = pattern_witness(spec, found, [letters[0] for letters in classes], budget)
        raise class_refusal(spec, "crasp", witness, "prefix counts are not enough")
    return dfa_to_crasp(graph, classes, closed(spec, signature))
