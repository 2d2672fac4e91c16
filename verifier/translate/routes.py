"""How an input of any kind reaches a formula, a program or a DFA."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.automata import atoms
from starfree.automata.dfa import Dfa
from starfree.automata.tracks import Tracks
from starfree.budget import Budget
from starfree.errors import InputError
from starfree.languages.brasp.program import Program
from starfree.languages.dfa.table import Table
from starfree.languages.fo.formula import Formula
from starfree.languages.ltl.formula import Temporal
from starfree.languages.spec import Spec, Vocabulary
from starfree.languages.transformer.model import Transformer
from starfree.names import listed
from starfree.translate.brasp_to_fo import brasp_to_fo
from starfree.translate.fo_to_shapes import fo_to_shapes
from starfree.translate.shapes import Shapes
from starfree.translate.shapes_to_dfa import shapes_to_automata
from starfree.words import EMPTY_WORD, Signature


def may_count(spec: Spec) -> bool:
    """Whether the input has a means to count by a modulus. Without one it is star-free."""
    if isinstance(spec, Program | Formula):
        return any(node.op == "mod" for node in spec.terms.nodes)
    if isinstance(spec, Transformer):
        return bool(spec.layout.positions)
    return spec.kind != "ltl"


def to_program(spec: Spec, budget: Budget) -> Program:
    if isinstance(spec, Program):
        return spec
    if isinstance(spec, Transformer):
        from starfree.translate.transformer_to_brasp import transformer_to_brasp

        return transformer_to_brasp(spec, budget)
    if isinstance(spec, Temporal):
        from starfree.translate.ltl_to_brasp import ltl_to_brasp

        return ltl_to_brasp(spec, budget)
    raise InputError(f"there is no translation from {spec.kind} to a program", path=spec.name)


def to_transformer(spec: Spec, budget: Budget) -> Transformer:
    if isinstance(spec, Transformer):
        return spec
    from starfree.translate.brasp_to_transformer import brasp_to_transformer

    return brasp_to_transformer(to_program(spec, budget), budget)


def to_formula(spec: Spec, budget: Budget) -> Formula:
    if isinstance(spec, Table):
        raise InputError("there is no translation from dfa to a formula", path=spec.name)
    return spec if isinstance(spec, Formula) else brasp_to_fo(to_program(spec, budget), budget)


def to_dfas(specs: Sequence[Spec], signature: Signature, budget: Budget) -> list[Dfa]:
    """DFAs over the same tracks. They are right on non-empty words; common parts are built once."""
    shapes = Shapes(budget)
    logical = [spec for spec in specs if spec.kind not in ("dfa", "re")]
    roots = [fo_to_shapes(to_formula(spec, budget), signature, shapes) for spec in logical]
    tracks = Tracks(signature, (shape.label for shape in shapes.shapes if shape.op == "prop"))
    built = dict(zip(logical, shapes_to_automata(shapes, roots, tracks), strict=True))
    for spec in specs:
        if isinstance(spec, Table):
            built[spec] = atoms.table(spec.transitions, spec.initial, spec.final, tracks, budget)
        elif spec.kind == "re":
            from starfree.translate.re_to_dfa import re_to_dfa

            built[spec] = re_to_dfa(spec, tracks, budget)
    return [Dfa(built[spec], tracks) for spec in specs]


def to_dfa(spec: Spec, signature: Signature, budget: Budget) -> Dfa:
    """The minimal DFA. It rejects the empty word if the input has no verdict on it."""
    (dfa,) = to_dfas([spec], signature, budget)
    accepted = spec.judges_empty_word and spec.evaluate(EMPTY_WORD, budget).accepted
    return dfa.with_empty_word(accepted, budget)


def to_table(spec: Spec, signature: Signature, budget: Budget) -> Table:
    if signature.props or not signature.symbols:
        problem = (
            f"has the propositions {listed(signature.props)}"
            if signature.props
            else "has no symbols"
        )
        hint = "--alphabet supplies symbols, and `--to dot` can show propositions"
        raise InputError(
            f"a DFA file reads symbols only, and this input {problem}", hint, spec.name
        )
    dfa, rows = to_dfa(spec, signature, budget), []
    for state in range(dfa.states):
        budget.tick()
        rows.append({symbol: ~leaf for symbol, leaf in dfa.successors(state).items()})
    vocabulary = Vocabulary(spec.vocabulary.source, signature.symbols)
    names = tuple(map(str, range(dfa.states)))
    return Table(vocabulary, names, tuple(rows), 0, frozenset(dfa.accepting))
