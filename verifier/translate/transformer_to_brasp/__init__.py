"""A masked hard-attention transformer to B-RASP, from its weights alone and with no rounding.

Activations take finitely many values, so each coordinate is a case split over Boolean vectors
(`drafting/cases.py`), and each head is a few attention operations (`argmax.py`). Hidden units that
read the same variables are split together. In a sparse model these groups are small. In a dense one
a layer is one group, with a case for each vector that it can reach: doubly exponential in depth.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeAlias

from starfree.core.names import MARKERS, Namer, is_plain
from starfree.languages.brasp.extended import classified
from starfree.languages.brasp.program import Operation, ProgramBase
from starfree.languages.brasp.pruning import pruned
from starfree.languages.terms import TRUE
from starfree.models.domains.exact import Linear, table_row
from starfree.models.format.layout import Layout
from starfree.models.graph import Activate, Attend, Lookup, Sum, TermwiseDomain
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget
from starfree.translate.drafting.cases import (
    ZERO,
    CaseSum,
    TooMany,
    as_forms,
    by_support,
    split,
    tabulated,
    weighted_sum,
)
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.drafting.embedding import embedding_cases
from starfree.translate.transformer_to_brasp.argmax import Argmax
from starfree.translate.transformer_to_brasp.read_out import argmax, threshold
from starfree.translate.transformer_to_brasp.top_level import LevelledHead, drop_lower_levels

_Forms: TypeAlias = dict[int, CaseSum]  # a missing coordinate is 0


def transformer_to_brasp(model: Transformer, budget: Budget) -> ProgramBase:
    """The program has the model's outputs, in order.

    Its Boolean outputs are false on the words that are too long for an absolute position table.
    """
    exact, layout = model.exact(budget), model.layout
    with closing(ProgramDraft(budget)) as draft:
        splits = _CaseSplits(draft, layout)
        forms, outputs = exact.graph.run(splits), []
        draft.stage = "Read"
        for name, places in layout.output_rows.items():
            rows = [forms.get(k, ZERO) for k in places]
            if name in layout.categories:
                term = argmax(draft, rows, layout.categories[name])
            else:
                holds = threshold(draft, rows[0], exact.least_true)
                term = draft.terms.all([holds, _fits(model, draft)])
            outputs.append(Operation(name if is_plain(name) else "Y", term))
        last = range(len(draft.operations), len(draft.operations) + len(outputs))
        draft.operations += outputs
        drop_lower_levels(draft, list(splits.levelled.values()), last)
    return _program(model, draft, last)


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


class _CaseSplits(TermwiseDomain[Linear, _Forms]):
    """Runs the network on all words at once, and leaves the vectors that it needs in the draft."""

    def __init__(self, draft: ProgramDraft, layout: Layout) -> None:
        self.draft, self._layout = draft, layout
        self.levelled: dict[object, LevelledHead] = {}

    def lookup(self, op: Lookup[Linear]) -> _Forms:
        parts = []
        for variable, table, chosen in embedding_cases(op, self._layout, self.draft):
            self.draft.budget.check()
            rows = [table_row(table, row) for row in chosen]
            used = sorted(set().union(*rows))
            parts.append({k: tabulated(variable, (row.get(k, 0) for row in rows)) for k in used})
        return self.add(1, {}, parts)

    def affine(self, linear: Linear, x: _Forms) -> _Forms:
        result = {}
        for k, (weights, bias) in linear.items():
            self.draft.budget.check()
            result[k] = weighted_sum(((w, x[c]) for c, w in weights.items() if c in x), bias)
        return result

    def add(self, skip: int, x: _Forms, parts: Sequence[_Forms]) -> _Forms:
        added = defaultdict[int, list[tuple[int, CaseSum]]](list, {k: [] for k in x if skip != 1})
        for part in parts:
            for k, form in part.items():
                added[k].append((1, form))
        return x | {k: weighted_sum([(skip, x.get(k, ZERO)), *new]) for k, new in added.items()}

    def attend(self, op: Attend, queries: _Forms, keys: _Forms, values: _Forms) -> _Forms:
        assert op.rule.tie is not None
        self.draft.stage = _stage(op.name)
        dimensions = [(queries[k], keys[k]) for k in sorted(queries.keys() & keys.keys())]
        chooser = Argmax(self.draft, op.rule.tie, op.rule.mask, dimensions, self.levelled)
        fetched = _Forms()
        for group in by_support(values):
            fetched.update(zip(group, chooser.fetch([values[k] for k in group]), strict=True))
        return fetched

    def activate(self, op: Activate, x: _Forms) -> _Forms:
        self.draft.stage = _stage(op.name)
        hidden = {k: form for k, form in x.items() if form.least >= 0}
        for group in by_support({k: f for k, f in x.items() if f.least < 0 < f.greatest}):
            cases = split(self.draft, [x[k] for k in group], floor=0)
            hidden.update(zip(group, as_forms(cases), strict=True))
        return hidden

    def sum(self, op: Sum[Linear], stream: _Forms, parts: Sequence[_Forms]) -> _Forms:
        """A Boolean that several hidden units make up is better read as one vector."""
        x = super().sum(op, stream, parts)
        for k in op.maps[-1] if isinstance(op.inputs[-1], Activate) else ():
            if len(x[k].tables) > 1:
                with suppress(TooMany):
                    if len(cases := split(self.draft, [x[k]], most=4)) <= 2:
                        (x[k],) = as_forms(cases)
        return x


def _stage(name: str) -> str:
    """`layers.0.heads.1` is L0H1, and the feed-forward block of that layer is L0F."""
    if not name.startswith("layers."):
        return "Read"
    layer, *head = (part for part in name.split(".") if part.isdigit())
    return f"L{layer}H{head[0]}" if head else f"L{layer}F"


def _program(model: Transformer, draft: ProgramDraft, outputs: range) -> ProgramBase:
    """The operations that the outputs need, numbered within each part of the model."""
    layout = model.layout
    caveat = f"The model has no verdict on more than {model.longest} symbols"
    caveat += "." if layout.categories else ", and this rejects them."
    whole = replace(
        draft.program(),
        vocabulary=replace(model.vocabulary, caveat=None if model.longest is None else caveat),
        named_output=outputs[0],
        other_outputs=tuple(outputs[1:]),
        bos=layout.bos,
        eos=layout.eos,
        at=layout.at,
    )
    program, namer, counts = pruned(whole, draft.budget), Namer(), Counter[str]()
    inner, last = program.operations[: -len(outputs)], program.operations[-len(outputs) :]
    names = [namer.fresh(operation.name) for operation in last]  # first, so that they keep theirs
    operations = []
    for operation in inner:
        counts[stage := operation.name] += 1
        operations.append(operation._replace(name=namer.fresh(f"{stage}_{counts[stage]}")))
    operations += (op._replace(name=name) for op, name in zip(last, names, strict=True))
    return classified(replace(program, operations=tuple(operations)))
