"""The embedding as case splits: for each summand, the terms that say which row a position takes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from starfree.core.names import MARKERS
from starfree.models.format.layout import Layout
from starfree.models.graph import Lookup
from starfree.translate.drafting.cases import Variable
from starfree.translate.drafting.draft import ProgramDraft

Map = TypeVar("Map")


def embedding_cases(
    op: Lookup[Map], layout: Layout, draft: ProgramDraft
) -> Iterator[tuple[Variable, Map, list[int]]]:
    """As `Lookup.choices`: a variable, a table, and the row of each case or -1 for none."""
    terms = draft.terms
    rows = {letter: k for k, letter in enumerate(layout.rows) if letter is not None}
    atoms = {s: terms.atom("marker" if s in MARKERS else "symbol", s, "i") for s in rows if s}
    draft.one_of(list(atoms.values()), or_none=len(atoms) < len(rows))
    unnamed = terms.negate(terms.any(atoms.values()))
    yield (
        tuple(atoms[s] if s else draft.named(unnamed) for s in rows),
        op.embedding,
        [*rows.values()],
    )
    for k, prop in enumerate(layout.props):
        assert op.props is not None
        atom = terms.atom("prop", prop, "i")
        yield (terms.negate(atom), atom), op.props, [-1, k]
    for table, shift, period in op.positions:
        residues = tuple(terms.atom("mod", (period, r), "i") for r in range(period))
        draft.one_of(residues)  # on the words that fit, an absolute table might as well repeat
        # A program counts the first symbol as 1, with or without BOS.
        yield residues, table, [(r - 1 + layout.bos + shift) % period for r in range(period)]
