"""A masked hard-attention transformer to B-RASP, from its weights alone and with no rounding.

Activations take finitely many values, so each coordinate is a case split over Boolean vectors
(`cases.py`), and each head is a few attention operations (`argmax.py`). Hidden units that read the
same variables are split together. In a sparse model these groups are small. In a dense one a layer
is one group, with a case for each vector that it can reach: doubly exponential in the depth.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeAlias

from starfree.core.names import MARKERS, Namer, is_plain
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.languages.transformer.exact import Linear, Vector
from starfree.languages.transformer.model import Transformer
from starfree.languages.transformer.network import Block, Head, Interpreter
from starfree.runtime.budget import Budget
from starfree.translate.transformer_to_brasp.argmax import Argmax
from starfree.translate.transformer_to_brasp.builder import ProgramDraft
from starfree.translate.transformer_to_brasp.cases import (
    ZERO,
    Form,
    TooMany,
    as_forms,
    by_support,
    split,
    tabulated,
    weighted_sum,
)

_Forms: TypeAlias = dict[int, Form]  # a missing coordinate is 0


def transformer_to_brasp(model: Transformer, budget: Budget) -> Program:
    """The program's last vectors are the model's outputs, in order.

    It rejects the words that are too long for an absolute position table.
    """
    exact = model.exact(budget)
    with closing(ProgramDraft(budget)) as draft:
        forms, outputs = _CaseSplits(draft).run(exact.network, _embedding(model, draft)), []
        for row in range(len(model.layout.outputs)):
            truths = split(draft, [forms.get(row, ZERO)], exact.least_true - 1, exact.least_true)
            outputs.append(
                draft.terms.all([truths.get((exact.least_true,), FALSE), _fits(model, draft)])
            )
    return _program(model, draft, outputs)


def _embedding(model: Transformer, draft: ProgramDraft) -> _Forms:
    tables, layout, terms = model.exact(draft.budget).tables, model.layout, draft.terms
    parts: list[_Forms] = []

    def add(cases: Sequence[int], rows: Sequence[Vector]) -> None:
        draft.budget.check()
        used = sorted(set().union(*rows))
        parts.append({k: tabulated(tuple(cases), (row.get(k, 0) for row in rows)) for k in used})

    letters = [letter for letter in layout.rows if letter is not None]
    atoms = {s: terms.atom("marker" if s in MARKERS else "symbol", s, "i") for s in letters}
    draft.one_of(list(atoms.values()))
    unnamed = terms.negate(terms.any(atoms[letter] for letter in letters if letter))
    cases = [atoms[letter] if letter else draft.named(unnamed) for letter in letters]
    add(cases, [tables["embedding.weight"][model.row(letter)] for letter in letters])
    for prop, row in zip(layout.props, tables.get("props.weight", ()), strict=True):
        atom = terms.atom("prop", prop, "i")
        add([terms.negate(atom), atom], [{}, row])
    for number, table in enumerate(layout.positions):
        rows = tables[f"positions.{number}.weight"]
        residues = [terms.atom("mod", (len(rows), r), "i") for r in range(len(rows))]
        draft.one_of(residues)  # on the words that fit, an absolute table might as well repeat
        add(residues, [rows[(r - table.first) % len(rows)] for r in range(len(rows))])
    return _CaseSplits(draft).add(1, {}, parts)


def _fits(model: Transformer, draft: ProgramDraft) -> int:
    if model.longest is None:
        return TRUE
    terms = draft.terms
    markers = [
        terms.atom("marker", marker, "j") for marker in MARKERS if marker in model.layout.rows
    ]
    surplus = terms.all(
        [terms.atom("mod", (model.longest + 1, 0), "j"), *map(terms.negate, markers)]
    )
    return terms.negate(draft.lookup("leftmost", "1", surplus, TRUE))


class _CaseSplits(Interpreter[Linear, _Forms]):
    """Runs the network on all words at once, and leaves the vectors that it needs in the draft."""

    def __init__(self, draft: ProgramDraft) -> None:
        self.draft = draft

    def affine(self, linear: Linear, x: _Forms) -> _Forms:
        result = {}
        for k, (weights, bias) in linear.items():
            self.draft.budget.check()
            result[k] = weighted_sum(((w, x[c]) for c, w in weights.items() if c in x), bias)
        return result

    def add(self, skip: int, x: _Forms, parts: Sequence[_Forms]) -> _Forms:
        added = defaultdict[int, list[tuple[int, Form]]](list, {k: [] for k in x if skip != 1})
        for part in parts:
            for k, form in part.items():
                added[k].append((1, form))
        return x | {k: weighted_sum([(skip, x.get(k, ZERO)), *new]) for k, new in added.items()}

    def attend(self, head: Head[Linear], queries: _Forms, keys: _Forms, values: _Forms) -> _Forms:
        assert head.rule.tie is not None
        dimensions = [(queries[k], keys[k]) for k in sorted(queries.keys() & keys.keys())]
        argmax, fetched = Argmax(self.draft, head.rule.tie, head.rule.mask, dimensions), _Forms()
        for group in by_support(values):
            fetched.update(zip(group, argmax.fetch([values[k] for k in group]), strict=True))
        return fetched

    def activate(self, activation: str, x: _Forms) -> _Forms:
        hidden = {k: form for k, form in x.items() if form.least >= 0}
        for group in by_support({k: f for k, f in x.items() if f.least < 0 < f.greatest}):
            cases = split(self.draft, [x[k] for k in group], floor=0)
            hidden.update(zip(group, as_forms(cases), strict=True))
        return hidden

    def block(self, block: Block[Linear], x: _Forms) -> _Forms:
        """A Boolean that several hidden units make up is better read as one vector."""
        x = super().block(block, x)
        for k in block.ffn.down if block.ffn else ():
            if len(x[k].tables) > 1:
                with suppress(TooMany):
                    if len(cases := split(self.draft, [x[k]], most=4)) <= 2:
                        (x[k],) = as_forms(cases)
        return x


def _program(model: Transformer, draft: ProgramDraft, outputs: Sequence[int]) -> Program:
    """The operations that the outputs need, renumbered and named."""
    layout, budget = model.layout, draft.budget
    names = [name if is_plain(name) else "Y" for name in layout.outputs]
    everything = (*draft.operations, *map(Operation, names, outputs))
    last = range(len(draft.operations), len(everything))
    needed = Program(model.vocabulary, draft.terms, everything).needed(budget, last)
    terms, index = Terms(), {old: new for new, old in enumerate(needed)}
    namer = Namer()
    names = [namer.fresh(name) for name in names]
    names[:0] = [namer.fresh(f"V{k + 1}") for k in range(len(needed) - len(names))]

    def atom(node: Node) -> int:
        return terms.add(node._replace(label=index[node.label]) if node.op == "vector" else node)

    operations = tuple(
        everything[old]
        .map(lambda term: terms.rewrite(draft.terms, term, atom, budget))
        ._replace(name=name)
        for old, name in zip(needed, names, strict=True)
    )
    caveat = (
        f"The model has no verdict on more than {model.longest} symbols, and this rejects them."
    )
    vocabulary = replace(model.vocabulary, caveat=None if model.longest is None else caveat)
    first, *others = (index[k] for k in last)
    return Program(
        vocabulary, terms, operations, first, layout.bos, layout.eos, layout.at, tuple(others)
    )
