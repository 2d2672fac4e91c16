"""Runs a network on all words at once, on cases that carry balls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from starfree.core.errors import Undecided
from starfree.core.names import MARKERS
from starfree.models.domains import balls
from starfree.models.graph import Affine, Array, Block, Head, Norm
from starfree.models.rounding import FLOAT32, Precision
from starfree.models.transformer import Transformer
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.feed_forward import feed_forward
from starfree.translate.nearly_hard_to_brasp.heads import Fetcher
from starfree.translate.nearly_hard_to_brasp.levels import Choice, Levels, NotNearlyHard
from starfree.translate.nearly_hard_to_brasp.roundoff import (
    Extent,
    extent,
    joined,
    roundoff,
    widened,
)
from starfree.translate.nearly_hard_to_brasp.splits import Unbounded, split, tabulated
from starfree.translate.nearly_hard_to_brasp.tables import Sum, Table, exactly
from starfree.translate.transformer_to_brasp.builder import ProgramDraft
from starfree.translate.transformer_to_brasp.cases import TooMany, Variable


class CaseAnalysis:
    """Leaves the vectors that it needs in the draft.

    It is no `Interpreter`, because it takes a block's last maps and its skip connection as one
    step: float32 may add them up in any order.
    """

    def __init__(
        self, model: Transformer, draft: ProgramDraft, positions: int, precision: Precision
    ) -> None:
        self._model, self._draft = model, draft
        self._positions, self._precision = positions, precision
        # By reason, terms. If none holds at any position of a word, the balls are right on it.
        self.doubts: dict[str, list[int]] = defaultdict(list)
        self.errors: dict[str, float] = {}  # the greatest radius that each step gives

    def logits(self) -> Sum:
        network = self._model.network
        with self.step("the embedding"):
            x = self._embedding()
        for block in network.blocks:
            with self.step(block.name):
                x = self._normalised(block.after, self._block(block, x))
        with self.step("the read-out"):
            x = self._normalised(network.final_norm, x)
            return self._noted("the read-out", self._affine(network.output, x))

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Says where the translation gives up."""
        where = f"in {self._model.name}, {name}"
        try:
            yield
        except TooMany:
            raise Undecided(f"{where} has too many cases to translate") from None
        except Unbounded:
            raise Undecided(
                f"{where} has numbers that are too great for the error bounds"
            ) from None
        except NotNearlyHard:
            raise Undecided(f"{where} is not nearly hard: its scores are too close") from None

    def _noted(self, name: str, x: Sum) -> Sum:
        self.errors[name] = float(np.max(sum(t.radius.max(0) for t in x.values()), initial=0))
        return x

    def _embedding(self) -> Sum:
        model, draft, terms = self._model, self._draft, self._draft.terms
        layout, parts = model.layout, list[tuple[Variable, Array]]()
        letters = [letter for letter in layout.rows if letter is not None]
        atoms = {
            s: terms.atom("marker" if s in MARKERS else "symbol", s, "i") for s in letters if s
        }
        draft.one_of(list(atoms.values()), or_none=len(atoms) < len(letters))
        unnamed = terms.negate(terms.any(atoms.values()))
        cases = tuple(atoms[letter] if letter else draft.named(unnamed) for letter in letters)
        parts.append((cases, model.tensors["embedding.weight"][list(map(model.row, letters))]))
        for prop, row in zip(layout.props, model.tensors.get("props.weight", ()), strict=True):
            atom = terms.atom("prop", prop, "i")
            parts.append(((terms.negate(atom), atom), np.array([0 * row, row])))
        for number, table in enumerate(layout.positions):
            rows = model.tensors[f"positions.{number}.weight"]
            residues = tuple(terms.atom("mod", (len(rows), r), "i") for r in range(len(rows)))
            draft.one_of(residues)  # on the words that fit, an absolute table might as well repeat
            parts.append((residues, np.roll(rows, table.first, 0)))
        width = parts[0][1].shape[1]
        summands = [tables.total([(variable, exactly(rows))], width) for variable, rows in parts]
        x = tables.total((part for each in summands for part in each.items()), width)
        adding = Affine(np.tile(np.eye(width), len(parts)), np.zeros(width))
        return self._noted("the embedding", self._rounded(x, adding, summands))

    def _rounded(self, result: Sum, linear: Affine, inputs: Sequence[Sum | Extent]) -> Sum:
        """With room for float32's error in a map of these vectors, laid side by side."""
        if self._precision is not FLOAT32:
            return result
        extents = [x if isinstance(x, Extent) else extent(x) for x in inputs]
        return widened(result, roundoff(linear, joined(extents)))

    def _affine(self, linear: Affine, x: Sum) -> Sum:
        self._draft.budget.check()
        return self._rounded(tables.affine(linear, x), linear, [x])

    def _block(self, block: Block[Affine], x: Sum) -> Sum:
        read, width = self._normalised(block.before, x), tables.width_of(x)
        parts: list[Sum] = []
        last_maps: list[tuple[Affine, Sum | Extent]] = []
        for head in block.heads:
            with self.step(head.name):
                fetched = self._noted(head.name, self._fetched(head, read))
            parts.append(tables.affine(head.out, fetched))
            last_maps.append((head.out, fetched))
        if block.ffn:
            added, hidden = feed_forward(self._draft, block.ffn, read, self._precision)
            parts.append(self._noted(block.name, self._as_booleans(added)))
            last_maps.append((block.ffn.down, hidden))
        result = tables.total((part for each in [x, *parts] for part in each.items()), width)
        if self._precision is not FLOAT32 or not last_maps:
            return result
        # A bias is one more term, with the weight of a constant 1. Adding nothing rounds nothing.
        weight = np.column_stack(
            [*(m.weight for m, _ in last_maps), *(m.bias for m, _ in last_maps)]
        )
        ones = Extent(np.ones(len(last_maps)), np.zeros(len(last_maps)))
        whole = Affine(np.hstack([weight, np.diag(weight.any(1))]), np.zeros(width))
        return self._rounded(result, whole, [*(given for _, given in last_maps), ones, x])

    def _fetched(self, head: Head[Affine], x: Sum) -> Sum:
        draft, known = self._draft, (self._positions, self._precision)
        queries, keys, values = (self._affine(m, x) for m in (head.query, head.key, head.value))

        def choices() -> list[Choice]:
            return Levels(draft, head.rule, keys, *known).choices(queries)

        fetcher = Fetcher(draft, head.rule, choices, *known)
        fetched = fetcher.fetch(values)
        for reason, terms in fetcher.doubts.items():
            self.doubts[f"in {head.name}, {reason}"] += terms
        return fetched

    def _as_booleans(self, x: Sum) -> Sum:
        """A Boolean that several groups of hidden units make up is better read as one variable."""
        width, rest, parts = tables.width_of(x), np.ones(tables.width_of(x), bool), []
        shared = (k for variables, ks in tables.by_support(x).items() if variables[1:] for k in ks)
        for column in shared:
            with suppress(TooMany):
                variable, table = split(self._draft, tables.selected(x, [column]), most=4)
                if len(variable) <= 2:
                    parts.append((variable, table.placed([column], width)))
                    rest[column] = False
        kept = np.flatnonzero(rest)
        return tables.total(
            [*((v, t.columns(kept).placed(kept, width)) for v, t in x.items()), *parts], width
        )

    def _normalised(self, norm: Norm[Affine] | None, x: Sum) -> Sum:
        if norm is None:
            return x
        variable, table = split(self._draft, x)
        middle, radius = balls.normalise(norm, balls.Ball(*table[:2]), self._precision)
        bounded = (np.abs(middle) + radius < self._precision.largest).all(1, keepdims=True)
        reason = f"{norm.name} may divide by a number that is too near 0"
        self.doubts[reason] += (variable[k] for k in np.flatnonzero(~bounded))
        loose = table.loose.any(1, keepdims=True) | (self._precision is FLOAT32)
        middle, radius = np.where(bounded, middle, 0), np.where(bounded, radius, 0)
        result = Table(middle, radius, loose & (radius != 0))
        return self._noted(
            norm.name, tables.total([tabulated(self._draft, variable, result)], middle.shape[1])
        )
