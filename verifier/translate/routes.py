"""How an input of any kind reaches each other kind.

    LTL ⇄ B-RASP ⇄ transformer        B-RASP → FO → DFA → B-RASP
    DFA ⇄ expression → FO

A direct translation is taken where there is one. All else passes through the minimal DFA, which
is also where a language is found to be beyond the target.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard, cast

from starfree.automata.dfa import Dfa
from starfree.automata.tracks import Tracks
from starfree.core.errors import InputError, Undecided
from starfree.core.names import listed
from starfree.core.words import EMPTY_WORD, Signature
from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.program import Program, ProgramBase
from starfree.languages.fo.formula import Formula
from starfree.languages.spec import Spec, Vocabulary
from starfree.logic.dag import FormulaDag, Ref
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import Budget
from starfree.translate.brasp_to_dag import brasp_to_dag
from starfree.translate.dag_to_dfa import dag_to_automata
from starfree.translate.fo_to_dag import fo_to_dag

if TYPE_CHECKING:
    from starfree.automata.explicit import ExplicitDfa, Letter
    from starfree.languages.crasp.program import CountingProgram
    from starfree.languages.dfa.table import TransitionTable
    from starfree.languages.ltl.formula import Temporal
    from starfree.languages.re.expression import Expression
    from starfree.models.transformer import Transformer
    from starfree.translate.fo_to_mona import MonaProgram

_MACHINES = ("dfa", "re", "crasp")  # the kinds that reach their DFA by way of no formula


def _is_transformer(spec: Spec) -> TypeGuard[Transformer]:
    """Without importing the class, which a check of other inputs has no use for."""
    return spec.has_weights


def _is_temporal(spec: Spec) -> TypeGuard[Temporal]:
    return spec.kind == "ltl"


def _is_expression(spec: Spec) -> TypeGuard[Expression]:
    return spec.kind == "re"


def may_count(spec: Spec) -> bool:
    """Whether the input has a means to count by a modulus. Without one it is star-free."""
    if isinstance(spec, ProgramBase | Formula):
        return any(node.op == "mod" for node in spec.terms.nodes)
    if _is_transformer(spec):
        return bool(spec.layout.positions)
    return not _is_temporal(spec)


def to_program(spec: Spec, budget: Budget) -> Program:
    """A Boolean program that accepts the same words."""
    spec.require_verdict()
    return Expansion(to_brasp(spec, budget), budget).program


def to_brasp(spec: Spec, budget: Budget) -> ProgramBase:
    """What comes by way of a DFA holds over the input's own alphabet, and not over a check's."""
    if isinstance(spec, ProgramBase):
        return spec
    if _is_transformer(spec):
        from starfree.translate.transformer_to_brasp import transformer_to_brasp

        return transformer_to_brasp(spec, budget)
    if _is_temporal(spec):
        from starfree.translate.ltl_to_brasp import ltl_to_brasp

        return ltl_to_brasp(spec, budget)
    if spec.is_model and not spec.has_dfa:
        raise Undecided(f"{spec.name} can only be run on words, so it has no exact translation")
    return _by_cascade(spec, budget, positions=True)


def to_acceptors(spec: Spec, budget: Budget) -> list[Program]:
    """For each of the input's `output_names`, a program that accepts by that output."""
    source = to_brasp(spec, budget)
    expansion = Expansion(source, budget)
    places = [expansion.columns[k][None] for k in source.outputs if not source.is_categorical(k)]
    return [replace(expansion.program, named_output=k, other_outputs=()) for k in places]


def to_unmarked(spec: Spec, budget: Budget) -> Program:
    """A program by way of the DFA, with no marker and no positions."""
    return _by_cascade(spec, budget, positions=False)


def _by_cascade(spec: Spec, budget: Budget, positions: bool) -> Program:
    """A program by way of the DFA. The one without `positions` has no marker either."""
    from starfree.automata.algebra.counters import Components
    from starfree.automata.guards import Guards
    from starfree.logic.witnesses import counting_witness, refusal
    from starfree.translate.dfa_to_brasp import dfa_to_brasp

    signature = Signature(spec.alphabet, spec.props)
    dfa, eos = to_dfa(spec, signature, budget), positions and spec.judges_empty_word
    if not eos:  # either verdict on the empty word will do
        dfa = dfa.smallest(budget)
    components = Components(guards := Guards(dfa, budget))
    for component in components if may_count(spec) else ():
        for counter in component.counters():
            if counter.filler or not positions:
                raise refusal(spec, counting_witness(spec, guards, counter, eos))
    return dfa_to_brasp(components, closed(spec, signature), eos)


def closed(spec: Spec, signature: Signature) -> Vocabulary:
    """What is made from a DFA holds for the DFA's alphabet only, and so declares it."""
    alphabet = signature.symbols or None
    return replace(spec.vocabulary, alphabet=alphabet, props=signature.props, mentions={})


def to_temporal(spec: Spec, budget: Budget) -> Temporal:
    if _is_temporal(spec):
        return spec
    from starfree.translate.brasp_to_ltl import NeedsPositions, brasp_to_ltl

    if isinstance(spec, ProgramBase) or _is_transformer(spec):
        with suppress(NeedsPositions):
            return brasp_to_ltl(to_program(spec, budget), budget)
    return brasp_to_ltl(to_unmarked(spec, budget), budget)


def to_expression(spec: Spec, signature: Signature, budget: Budget) -> Expression:
    """It has a star only if the language is not star-free."""
    from starfree.translate.dfa_to_re import dfa_to_re
    from starfree.translate.re_to_star_free import re_to_star_free

    require_no_props(spec, signature, "an expression")
    keep = budget.configuration.expressions.keep_as_written
    if keep and _is_expression(spec) and (plain := re_to_star_free(spec, budget)):
        return plain
    return dfa_to_re(to_dfa(spec, signature, budget), closed(spec, signature), budget)


def require_no_props(spec: Spec, signature: Signature, target: str) -> None:
    if signature.props:
        problem = f"this input has the propositions {listed(signature.props)}"
        hint = "--alphabet makes the atoms of an LTL formula symbols; `--to hoa` keeps propositions"
        raise InputError(f"{target} reads symbols only, and {problem}", hint, spec.name)


def to_transformer(spec: Spec, budget: Budget) -> Transformer:
    if _is_transformer(spec):
        return spec
    require_room_to_import("numpy")
    from starfree.translate.brasp_to_transformer import brasp_to_transformer

    return brasp_to_transformer(to_brasp(spec, budget), budget)


def to_softmax(spec: Spec, max_length: int | None, budget: Budget) -> Transformer:
    """A model with only softmax heads: the input if it is one, and else one for that length."""
    if _is_transformer(spec) and all(head.softmax for head in spec.layout.heads):
        return spec
    if max_length is None:
        message = "a model that is compiled to softmax is right up to some length only"
        raise InputError(message, "give --max-length", spec.name)
    require_room_to_import("numpy")
    from starfree.translate.brasp_to_transformer import brasp_to_transformer

    return brasp_to_transformer(to_brasp(spec, budget), budget, max_length)


def to_formula(spec: Spec, budget: Budget) -> Formula:
    if isinstance(spec, Formula):
        return spec
    if _is_expression(spec) and budget.configuration.formulas.direct_from_expression:
        from starfree.translate.re_to_fo import re_to_fo

        if formula := re_to_fo(spec, budget):
            return formula
    from starfree.translate.brasp_to_fo import brasp_to_fo

    return brasp_to_fo(to_program(spec, budget), budget)


def to_mona(spec: Spec, program: MonaProgram, signature: Signature, budget: Budget) -> str:
    """A sentence of that program. MONA can say what is not first-order."""
    if spec.kind in _MACHINES:
        return program.run(to_dfa(spec, signature, budget))
    return program.sentence(to_formula(spec, budget))


def _to_dag(spec: Spec, signature: Signature, dag: FormulaDag) -> Ref:
    if isinstance(spec, Formula) or not dag.budget.configuration.formulas.direct_lowering:
        return fo_to_dag(to_formula(spec, dag.budget), signature, dag)
    if _is_temporal(spec):
        from starfree.translate.ltl_to_dag import ltl_to_dag

        return ltl_to_dag(spec, signature, dag)
    return brasp_to_dag(to_program(spec, dag.budget), signature, dag)


def to_dfas(
    specs: Sequence[Spec],
    signature: Signature,
    budget: Budget,
    *,
    backward: bool = False,
    empty: bool | None = None,
) -> list[Dfa]:
    """DFAs over the same tracks. They are right on non-empty words; common parts are built once.

    With `backward` they read words from the end, or `Undecided` is raised. `empty` is the verdict
    on the empty word that the caller would like.
    """
    dag = FormulaDag(budget)
    logical = [spec for spec in specs if spec.kind not in _MACHINES]
    roots = [_to_dag(spec, signature, dag) for spec in logical]
    if backward:
        from starfree.logic.reversal import mirrored

        dag, roots = mirrored(dag, roots)
    props = [node.label for node in dag.nodes if node.op == "prop"]
    others = [spec for spec in specs if spec not in logical]
    if others:
        from starfree.translate.machine_to_dfa import guard_props, machine_to_dfa

        props += guard_props(others)
    tracks = Tracks(signature, props)
    built = dict(zip(logical, dag_to_automata(dag, roots, tracks, empty), strict=True))
    built |= {spec: machine_to_dfa(spec, tracks, budget, backward) for spec in others}
    return [Dfa(built[spec], tracks) for spec in specs]


def to_dfa(spec: Spec, signature: Signature, budget: Budget) -> Dfa:
    """The minimal DFA. It rejects the empty word if the input has no verdict on it."""
    accepted = spec.judges_empty_word and spec.evaluate(EMPTY_WORD, budget).accepted
    (dfa,) = to_dfas([spec], signature, budget, empty=accepted)
    return dfa.with_empty_word(accepted, budget)


def to_unrolled(spec: Spec, letters: Sequence[Letter], length: int, budget: Budget) -> ExplicitDfa:
    """For an input that `can_unroll`: an automaton for just its words of up to that length."""
    from starfree.translate.crasp_to_dfa import unrolled

    return unrolled(cast("CountingProgram", spec), letters, length, budget)


def to_table(spec: Spec, signature: Signature, budget: Budget) -> TransitionTable:
    from starfree.languages.dfa.table import TransitionTable

    require_no_props(spec, signature, "a DFA file")
    if not signature.symbols:
        message = "a DFA file reads symbols, and this input has no symbols"
        raise InputError(message, "--alphabet supplies some; `--to hoa` needs none", spec.name)
    dfa, rows = to_dfa(spec, signature, budget), []
    for state in range(dfa.states):
        budget.tick()
        rows.append({symbol: ~leaf for symbol, leaf in dfa.successors(state).items()})
    vocabulary = Vocabulary(spec.vocabulary.source, signature.symbols)
    names = tuple(map(str, range(dfa.states)))
    return TransitionTable(vocabulary, names, tuple(rows), 0, frozenset(dfa.accepting))
