"""The DFA of an input that is no formula: a table, an NFA, an expression or a counting program."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.automata import atoms
from starfree.automata.dfa import Dfa
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.rows import mirror_image
from starfree.automata.tracks import Tracks
from starfree.languages.crasp.program import CountingProgram
from starfree.languages.dfa.nfa import Nfa
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.runtime.budget import Budget


def guard_props(specs: Sequence[Spec]) -> list[str]:
    """The propositions that the NFAs among them read, in order."""
    guards = (node for spec in specs if isinstance(spec, Nfa) for node in spec.terms.nodes)
    return [node.label for node in guards if node.op == "prop"]


def machine_to_dfa(spec: Spec, tracks: Tracks, budget: Budget, backward: bool) -> Automaton:
    if isinstance(spec, CountingProgram):
        from starfree.translate.crasp_to_dfa import as_table

        spec = as_table(spec, tracks.signature.symbols, budget)
    if isinstance(spec, TransitionTable):
        built = atoms.table(spec.transitions, spec.initial, spec.final, tracks, budget)
        return mirror_image(Dfa(built, tracks), budget) if backward else built
    if isinstance(spec, Nfa):
        from starfree.translate.nfa_to_dfa import nfa_to_dfa

        return nfa_to_dfa(spec, tracks, budget, backward)
    from starfree.translate.re_to_dfa import re_to_dfa

    assert isinstance(spec, Expression)
    return re_to_dfa(spec, tracks, budget, backward)
