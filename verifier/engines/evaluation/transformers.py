"""Runs a transformer on a batch: first fast, and then with more care where a sign is still open."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import Letter
from starfree.core.caching import cached_property
from starfree.engines.evaluation.batch import Batch, Outputs, Request, Runner, Scores, TooSlow
from starfree.engines.evaluation.bounds import Bounder, TriePass
from starfree.engines.evaluation.exact_batch import ExactBatch
from starfree.engines.evaluation.tokens import Tokeniser
from starfree.engines.evaluation.trie import Trie
from starfree.models.float32 import out_of_range
from starfree.models.graph import Array
from starfree.models.rounding import upward
from starfree.models.transformer import Transformer
from starfree.questions.claim import Outcome
from starfree.questions.logits import row_of
from starfree.questions.margins import Margins, signed
from starfree.runtime.budget import Budget

# Once the quickest pass leaves this share of a batch open, the next one has to run most of its trie
# anyway, and later batches start there.
_MOSTLY_OPEN = 0.25


class _Wanted(NamedTuple):
    margins: Margins
    signs: Array  # by case and outcome

    def only(self, cases: Array) -> _Wanted:
        return self._replace(signs=self.signs[cases])


class TransformerRunner(Runner):
    """With `float32`, a sign is sure only if every float32 evaluation has it too."""

    def __init__(
        self,
        model: Transformer,
        letters: Sequence[Letter],
        request: Request,
        float32: bool,
        budget: Budget,
    ) -> None:
        self._at_last_symbol = request.at_last_symbol
        follows = (model.layout.eos and not request.at_last_symbol) or request.everywhere
        self.shares_prefixes = model.layout.causal and not follows
        self._model, self._float32 = model, float32
        self._outcomes, self._everywhere = request.named(model), request.everywhere
        self._rows = model.layout.output_rows
        self._in_range = not (float32 and out_of_range(model))
        self._tokeniser = Tokeniser(model, letters)
        self._bounder, self._skips_quickest = Bounder(model, float32), False
        self._seconds = {False: 0.0, True: 0.0}  # that the passes have taken, by `is_slow`

    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        return Outputs(*self._ever_closer(batch, careful, None, budget))

    def score(
        self, batch: Batch, margins: Margins, wanted: Array, careful: Array, budget: Budget
    ) -> Scores:
        return Scores(*self._ever_closer(batch, careful, _Wanted(margins, wanted), budget))

    @np.errstate(all="ignore")
    def _ever_closer(
        self, batch: Batch, careful: Array, wanted: _Wanted | None, budget: Budget
    ) -> tuple[Array, Array]:
        """The outputs or, if something is wanted of them, its margin; and which cases are sure."""
        passes = self._bounder.passes(batch.words.shape[1], budget)
        if self._skips_quickest and careful.any():
            next(passes)
        values, sure = self._bounded(next(passes), batch, wanted, budget)
        if self._model.has_dfa and not self._float32:
            if (cases := careful & ~sure).any():
                trie, read = self._trie(batch.only(cases), budget)
                values[cases] = self._exactly(trie, read, wanted and wanted.only(cases), budget)
            return values, sure | cases
        self._skips_quickest |= (careful & ~sure).sum() > _MOSTLY_OPEN * careful.sum()
        while (cases := careful & ~sure).any() and (closer := next(passes, None)):
            part = batch.only(cases), wanted and wanted.only(cases)
            values[cases], sure[cases] = self._bounded(closer, *part, budget)
        return values, sure & self._in_range

    def _bounded(
        self, one: TriePass, batch: Batch, wanted: _Wanted | None, budget: Budget
    ) -> tuple[Array, Array]:
        """As `_ever_closer`, in one pass. A batch that is too large is halved."""
        trie, read = self._trie(batch, budget)
        if len(trie.depth) > one.nodes and len(batch.words) > 1:
            first = batch.rows < len(batch.words) // 2
            halves = (
                self._bounded(one, batch.only(k), wanted and wanted.only(k), budget)
                for k in (first, ~first)
            )
            values, sure = map(np.concatenate, zip(*halves, strict=True))
            return values, sure
        if one.is_slow and self._seconds[True] > self.patience + self._seconds[False]:
            raise TooSlow
        began = time.monotonic()
        found = one.bound(trie, self._tokeniser.at_nodes(trie), budget)
        self._seconds[one.is_slow] += time.monotonic() - began
        values, sure = self._read(*found, read, wanted)
        return values, sure & (one.is_slow or budget.configuration.evaluation.trust_normwise)

    def _exactly(self, trie: Trie, read: Array, wanted: _Wanted | None, budget: Budget) -> Array:
        exact, columns = self._model.exact(budget), []
        end = exact.graph.run(ExactBatch(trie, self._tokeniser.at_nodes(trie), budget))

        def of_rows(rows: Sequence[int]) -> Array:
            return np.array([end.columns.get(k, [0] * end.size) for k in rows], object)

        if wanted:
            logits = of_rows(self._own_rows).T[end.which[read[:, 0]]]
            return np.where(
                wanted.margins.are_met(wanted.signs, logits, exact.least_true), 1.0, -1.0
            )
        for outcome in self._outcomes:
            rows = of_rows(self._rows[outcome.name])
            if outcome.value is None:
                columns.append(rows[0] >= exact.least_true)
            else:  # the first of equal rows wins
                columns.append(self._own(outcome)[rows.argmax(axis=0)])
        holds = np.column_stack(columns)[end.which[read]].reshape(len(read), -1)
        return np.where(holds, 1.0, -1.0)

    def _trie(self, batch: Batch, budget: Budget) -> tuple[Trie, Array]:
        """With the nodes that are read, by case and position."""
        layout = self._model.layout
        words = self._tokeniser.with_markers(batch.words)
        tile = max(budget.configuration.evaluation.tile, words.shape[1] // 4)
        trie = Trie(words, layout.causal, tile)
        budget.check(8 * trie.offset.nbytes)
        if self._everywhere:
            return trie, trie.node[batch.rows, layout.bos : words.shape[1] - layout.eos]
        at = batch.lengths + layout.bos - 1
        if not self._at_last_symbol:
            at = 0 * at if layout.at == "first" else at + layout.eos
        return trie, trie.node[batch.rows, at, None]

    @cached_property
    def _own_rows(self) -> list[int]:
        return [row_of(self._model, outcome) for outcome in self._outcomes]

    def _read(
        self, middle: Array, radius: Array, read: Array, wanted: _Wanted | None
    ) -> tuple[Array, Array]:
        """From the read-out and its error, by row and node."""
        if wanted:
            own = np.ix_(np.array(self._own_rows), read[:, 0])
            accept = self._model.layout.accept
            return wanted.margins.least(wanted.signs, middle[own].T, radius[own].T, accept)
        leads, errors = zip(*(self._lead(t, middle, radius) for t in self._outcomes), strict=True)
        logits = np.array(leads)
        sure = (np.abs(logits) > np.array(errors)).all(axis=0)[read].all(axis=1)
        logits = signed(logits > 0, logits).T[read]
        return logits.reshape(len(read), -1), sure

    def _lead(self, outcome: Outcome, middle: Array, radius: Array) -> tuple[Array, Array]:
        """A logit and its error. That of a value is its row's lead over the other values' rows."""
        rows = self._rows[outcome.name]
        if outcome.value is None:
            return middle[rows.start], radius[rows.start]
        own = self._own(outcome)
        ours, others = (middle[rows][mask].max(axis=0, initial=-np.inf) for mask in (own, ~own))
        return ours - others, upward(2 * radius[rows].max(axis=0))

    def _own(self, outcome: Outcome) -> Array:
        """Which row of a categorical output is that of the outcome's value, if any."""
        return np.array([v == outcome.value for v in self._model.layout.categories[outcome.name]])
