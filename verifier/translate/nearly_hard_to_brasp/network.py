"""Runs a network on all words at once, on cases that carry balls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np

from starfree.core.errors import Undecided
from starfree.models.domains import balls
from starfree.models.graph import (
    Activate,
    Affine,
    Attend,
    Domain,
    Lookup,
    Normalise,
    Operation,
    Project,
)
from starfree.models.graph import Sum as BlockSum
from starfree.models.rounding import FLOAT32, Precision
from starfree.models.transformer import Transformer
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.feed_forward import FeedForward, feed_forward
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
from starfree.translate.transformer_to_brasp.cases import TooMany
from starfree.translate.transformer_to_brasp.embedding import embedding_cases


class _Deferred(NamedTuple):
    """`activation(linear(x))`, put off so that a feed-forward network is split as a whole."""

    linear: Affine
    x: Sum
    activation: str | None = None


class CaseAnalysis(Domain[Affine, Sum | _Deferred]):
    """Leaves the vectors that it needs in the draft."""

    description = "the translation with error bounds"

    def __init__(
        self, model: Transformer, draft: ProgramDraft, positions: int, precision: Precision
    ) -> None:
        self._model, self._draft = model, draft
        self._positions, self._precision = positions, precision
        # By reason, terms. If none holds at any position of a word, the balls are right on it.
        self.doubts: dict[str, list[int]] = defaultdict(list)
        self.errors: dict[str, float] = {}  # the greatest radius that each step gives

    def logits(self) -> Sum:
        result = self._model.graph.run(self)
        with self.step("the read-out"):
            return self._noted("the read-out", self._computed(result))

    def apply(self, op: Operation, inputs: Sequence[Sum | _Deferred]) -> Sum | _Deferred:
        with self.step(op.name):
            return super().apply(op, inputs)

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

    def lookup(self, op: Lookup[Affine]) -> Sum:
        width, summands = op.embedding.weight.shape[1], []
        for variable, table, rows in embedding_cases(op, self._model.layout, self._draft):
            chosen = table.weight[rows] * (np.array(rows) >= 0)[:, None]
            summands.append(tables.total([(variable, exactly(chosen))], width))
        x = tables.total((part for each in summands for part in each.items()), width)
        adding = Affine(np.tile(np.eye(width), len(summands)), np.zeros(width))
        return self._noted("the embedding", self._rounded(x, adding, summands))

    def project(self, op: Project[Affine], x: Sum | _Deferred) -> _Deferred:
        return _Deferred(op.linear, self._computed(x))

    def activate(self, op: Activate, x: Sum | _Deferred) -> _Deferred:
        if not (isinstance(x, _Deferred) and op.name.startswith("layers.")):
            raise self.refusal(op)
        return x._replace(activation=op.activation)

    def _rounded(self, result: Sum, linear: Affine, inputs: Sequence[Sum | Extent]) -> Sum:
        """With room for float32's error in a map of these vectors, laid side by side."""
        if self._precision is not FLOAT32:
            return result
        extents = [x if isinstance(x, Extent) else extent(x) for x in inputs]
        return widened(result, roundoff(linear, joined(extents)))

    def _computed(self, x: Sum | _Deferred) -> Sum:
        if not isinstance(x, _Deferred):
            return x
        assert x.activation is None  # only `sum` reads hidden units
        self._draft.budget.check()
        return self._rounded(tables.affine(x.linear, x.x), x.linear, [x.x])

    def sum(
        self, op: BlockSum[Affine], stream: Sum | _Deferred, parts: Sequence[Sum | _Deferred]
    ) -> Sum:
        x, added = self._computed(stream), []
        last_maps: list[tuple[Affine, Sum | Extent]] = []
        for linear, part in zip(op.maps, parts, strict=True):
            if isinstance(part, _Deferred):
                ffn = FeedForward(part.linear, str(part.activation), linear)
                written, hidden = feed_forward(self._draft, ffn, part.x, self._precision)
                added.append(self._noted(op.name, self._as_booleans(written)))
                last_maps.append((linear, hidden))
            else:
                added.append(tables.affine(linear, part))
                last_maps.append((linear, part))
        width = tables.width_of(x)
        result = tables.total((part for each in [x, *added] for part in each.items()), width)
        if self._precision is not FLOAT32:
            return result
        # A bias is one more term, with the weight of a constant 1. Adding nothing rounds nothing.
        weight = np.column_stack(
            [*(m.weight for m, _ in last_maps), *(m.bias for m, _ in last_maps)]
        )
        ones = Extent(np.ones(len(last_maps)), np.zeros(len(last_maps)))
        whole = Affine(np.hstack([weight, np.diag(weight.any(1))]), np.zeros(width))
        return self._rounded(result, whole, [*(given for _, given in last_maps), ones, x])

    def attend(
        self, op: Attend, queries: Sum | _Deferred, keys: Sum | _Deferred, values: Sum | _Deferred
    ) -> Sum:
        draft, known = self._draft, (self._positions, self._precision)
        asked, offered = self._computed(queries), self._computed(keys)

        def choices() -> list[Choice]:
            return Levels(draft, op.rule, offered, *known).choices(asked)

        fetcher = Fetcher(draft, op.rule, choices, *known)
        fetched = fetcher.fetch(self._computed(values))
        for reason, terms in fetcher.doubts.items():
            self.doubts[f"in {op.name}, {reason}"] += terms
        return self._noted(op.name, fetched)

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

    def normalise(self, op: Normalise[Affine], x: Sum | _Deferred) -> Sum:
        variable, table = split(self._draft, self._computed(x))
        middle, radius = balls.normalise(op, balls.Ball(*table[:2]), self._precision)
        bounded = (np.abs(middle) + radius < self._precision.largest).all(1, keepdims=True)
        reason = f"{op.name} may divide by a number that is too near 0"
        self.doubts[reason] += (variable[k] for k in np.flatnonzero(~bounded))
        loose = table.loose.any(1, keepdims=True) | (self._precision is FLOAT32)
        middle, radius = np.where(bounded, middle, 0), np.where(bounded, radius, 0)
        result = Table(middle, radius, loose & (radius != 0))
        return self._noted(
            op.name, tables.total([tabulated(self._draft, variable, result)], middle.shape[1])
        )
