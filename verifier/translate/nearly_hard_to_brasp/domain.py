"""The domain in which a model runs on all words at once, on cases that carry balls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeAlias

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
    Sum,
)
from starfree.models.rounding import FLOAT32, Precision
from starfree.models.transformer import Transformer
from starfree.translate.drafting.cases import TooMany
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.drafting.embedding import embedding_cases
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.feed_forward import Hidden, feed_forward
from starfree.translate.nearly_hard_to_brasp.heads import Fetcher
from starfree.translate.nearly_hard_to_brasp.levels import Choice, Levels, NotNearlyHard
from starfree.translate.nearly_hard_to_brasp.roundoff import WeightedSum, products_of, rounded
from starfree.translate.nearly_hard_to_brasp.splits import Unbounded, split, tabulated
from starfree.translate.nearly_hard_to_brasp.tables import Table, Tables, exactly

_Value: TypeAlias = Tables | Hidden


class BallCases(Domain[Affine, _Value]):
    """Leaves the vectors that it needs in the draft. It has no rule for a gate or a rotation."""

    description = "the translation with error bounds"

    def __init__(
        self, model: Transformer, draft: ProgramDraft, positions: int, precision: Precision
    ) -> None:
        self._model, self._draft = model, draft
        self._positions, self._precision = positions, precision
        # By reason, terms. If none holds at any position of a word, the balls are right on it.
        self.doubts: dict[str, list[int]] = defaultdict(list)
        self.errors: dict[str, float] = {}  # the greatest radius that each step gives

    def outputs(self) -> Tables:
        """The rows that the layout's outputs name."""
        result = self._model.graph.run(self)
        with self.step("the read-out"):
            return self._noted("the read-out", self._computed(result))

    def apply(self, op: Operation, inputs: Sequence[_Value]) -> _Value:
        self._draft.budget.check()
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

    def _noted(self, name: str, x: Tables) -> Tables:
        self.errors[name] = float(np.max(sum(t.radius.max(0) for t in x.values()), initial=0))
        return x

    def lookup(self, op: Lookup[Affine]) -> Tables:
        width, parts = op.embedding.weight.shape[1], []
        for variable, table, rows in embedding_cases(op, self._model.layout, self._draft):
            parts.append((variable, exactly(table.weight[rows] * (np.array(rows) >= 0)[:, None])))
        products = (WeightedSum(np.eye(width), [table]) for _, table in parts)
        x = rounded(tables.total(parts, width), products, self._precision)
        return self._noted("the embedding", x)

    def project(self, op: Project[Affine], x: _Value) -> _Value:
        graph = self._model.graph
        if op is graph.result and op is not graph.logits:  # margins are no part of the model's run
            return tables.affine(op.linear, self._computed(x))
        if isinstance(x, Hidden) and x.activation:
            return rounded(*self._mapped(op.name, op.linear, x), self._precision)
        return Hidden(self._computed(x), op.linear)

    def activate(self, op: Activate, x: _Value) -> Hidden:
        if not isinstance(x, Hidden) or x.activation:
            raise self.refusal(op)
        return x._replace(activation=op.activation)

    def _computed(self, x: _Value) -> Tables:
        if not isinstance(x, Hidden):
            return x
        if x.activation:
            identity = Affine(np.eye(len(x.up.bias)), np.zeros(len(x.up.bias)))
            return feed_forward(self._draft, x, identity, self._precision)[0]
        return rounded(tables.affine(x.up, x.x), products_of(x.up, x.x), self._precision)

    def _mapped(self, name: str, linear: Affine, x: _Value) -> tuple[Tables, list[WeightedSum]]:
        """`linear(x)` before its roundoff, and the products that it sums."""
        if isinstance(x, Hidden) and x.activation:
            written, products = feed_forward(self._draft, x, linear, self._precision)
            return self._noted(name, self._as_booleans(written)), products
        x = self._computed(x)
        return tables.affine(linear, x), products_of(linear, x)

    def sum(self, op: Sum[Affine], stream: _Value, parts: Sequence[_Value]) -> Tables:
        x = self._computed(stream)
        # A coordinate to which nothing is added is not rounded.
        written = np.any([linear.weight.any(1) | (linear.bias != 0) for linear in op.maps], 0)
        summands, products = [*x.items()], [WeightedSum(np.diag(written * 1.0), x.values())]
        for linear, part in zip(op.maps, parts, strict=True):
            added, own = self._mapped(op.name, linear, part)
            summands += added.items()
            products += own
        return rounded(tables.total(summands, len(written)), products, self._precision)

    def attend(self, op: Attend, queries: _Value, keys: _Value, values: _Value) -> Tables:
        draft, known = self._draft, (self._positions, self._precision)
        asked, offered = self._computed(queries), self._computed(keys)

        def choices() -> list[Choice]:
            return Levels(draft, op.rule, offered, *known).choices(asked)

        fetcher = Fetcher(draft, op.rule, choices, *known)
        fetched = fetcher.fetch(self._computed(values))
        for reason, terms in fetcher.doubts.items():
            self.doubts[f"in {op.name}, {reason}"] += terms
        return self._noted(op.name, fetched)

    def _as_booleans(self, x: Tables) -> Tables:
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

    def normalise(self, op: Normalise[Affine], x: _Value) -> Tables:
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
