"""Enclosures of the residual stream at every cell of a trellis, layer by layer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.enclosure.attention import Attention, Fetched
from starfree.engines.enclosure.boxes import reduced
from starfree.engines.enclosure.forms import Form, constant, stacked
from starfree.engines.enclosure.pieces import MOST_BISECTIONS, Pieces
from starfree.engines.enclosure.steps import Steps, terms_of
from starfree.engines.enclosure.trellis import BOS, EOS, Trellis
from starfree.models.graph import Affine, Array, Block
from starfree.models.transformer import Transformer
from starfree.questions.expectation import Expectation
from starfree.runtime.budget import Budget


@dataclass(frozen=True, eq=False)
class Layer:
    """A block of heads over a trellis, with the blocks that follow it up to the next such block."""

    trellis: Trellis
    steps: Steps
    block: Block[Affine]
    rest: tuple[Block[Affine], ...]
    stream: Form  # before the block, by cell
    heads: tuple[Attention, ...]

    def batch_size(self, budget: Budget) -> int:
        """How many cells to give `attend` at once."""
        settings = budget.configuration.enclosure
        entries = len(self.trellis) * self.stream.centre.shape[1]
        return max(1, min(settings.batch, settings.batch_entries // entries))

    def attend(self, cells: Array, usable: Array, budget: Budget) -> tuple[Form, list[Fetched]]:
        """The stream plus what the heads add, at these cells. See `Attention.view`."""
        x, fetched = self.stream.rows(cells), []
        for head in self.heads:
            budget.check()
            fetched.append(head.view(cells, usable).fetch(x.symbols))
        parts = [
            self.steps.affine(head.out, each.form, terms_of(self.block))
            for head, each in zip(self.block.heads, fetched, strict=True)
        ]
        return self.steps.residual(self.block, x, parts), fetched

    def finish(self, x: Form) -> Form:
        """From the result of `attend`, or a part of it, to the stream after the layer."""
        return self.steps.blocks(self.rest, self.steps.after(self.block, x))


def embed(model: Transformer, letters: Sequence[Letter], trellis: Trellis, steps: Steps) -> Form:
    """What each cell starts as."""
    markers = {BOS: Letter("BOS", ()), EOS: Letter("EOS", ())}
    pairs = np.column_stack([trellis.letter, trellis.position])
    distinct, index = np.unique(pairs, axis=0, return_inverse=True)
    sums, errors = [], []
    for letter, position in distinct.tolist():
        symbol, props = markers.get(letter) or letters[letter]
        summands = model.summands(symbol, position, props)
        rows = np.array([model.tensors[name][row] for name, row in summands], np.float64)
        sums.append(rows.sum(0))
        errors.append(steps.precision.sum_error(len(rows), np.abs(rows).sum(0)))
    return constant(np.array(sums), np.array(errors)).rows(index.ravel())


def enclose(
    expectation: Expectation, trellis: Trellis, steps: Steps, bisections: int, budget: Budget
) -> Iterator[Layer]:
    """The layers in order, each with enclosures of what enters it at every cell.

    A cell whose enclosure is wide is bisected up to so many times in each layer. Its pieces
    become parallel edges, so each layer has a trellis of its own.
    """
    assert isinstance(expectation.model, Transformer)
    first, *later = _runs(expectation.model.network.blocks)
    x = embed(expectation.model, expectation.letters, trellis, steps)
    layer = _layer(first, trellis, [(np.arange(len(trellis)), x)], steps, budget)
    for blocks in later:
        yield layer
        layer = _layer(blocks, layer.trellis, _outputs(layer, bisections, budget), steps, budget)
    yield layer


def _runs(blocks: Sequence[Block[Affine]]) -> list[list[Block[Affine]]]:
    """The blocks of each layer. The first layer may start with a block that does nothing."""
    runs: list[list[Block[Affine]]] = [] if blocks and blocks[0].heads else [[Block("")]]
    for block in blocks:
        if block.heads:
            runs.append([])
        runs[-1].append(block)
    return runs


def _outputs(layer: Layer, bisections: int, budget: Budget) -> Iterator[tuple[Array, Form]]:
    """Batches of cells, each with a piece of the stream after the layer."""
    settings, size = budget.configuration.enclosure, len(layer.trellis)
    tolerance = settings.tolerance * 2.0 ** (-bisections / 2)
    for cells in np.array_split(np.arange(size), -(-size // layer.batch_size(budget))):
        x, _ = layer.attend(cells, layer.trellis.leading_to(cells), budget)
        pending = [(Pieces.whole(x), min(bisections, MOST_BISECTIONS) if layer.heads else 0)]
        while pending:
            budget.check()
            pieces, left = pending.pop()
            y = layer.finish(pieces.of(x))
            spread, scale = np.linalg.norm(y.radius, axis=1), np.linalg.norm(y.centre, axis=1)
            wide = ~(spread <= tolerance * scale) & (left > 0)
            if not wide.all():
                yield cells[pieces.row[~wide]], y.rows(~wide)
            halves = pieces.select(wide).bisected(x).batches(settings.batch) if wide.any() else []
            pending += [(each, left - 1) for each in halves]


def _layer(
    blocks: Sequence[Block[Affine]],
    trellis: Trellis,
    inputs: Iterable[tuple[Array, Form]],
    steps: Steps,
    budget: Budget,
) -> Layer:
    block, *rest = blocks
    count = budget.configuration.enclosure.symbols
    maps = [each for head in block.heads for each in (head.query, head.key, head.value)]
    cells, batches = [], []
    for batch, x in inputs:
        read = steps.read(block.before, x)
        forms = [steps.affine(each, read) for each in maps]
        if len(x.generators):
            forms = [reduced(x, x.centre.shape[1]), *(reduced(form, count) for form in forms)]
        else:  # the embedding, which is known up to rounding
            forms = [constant(form.centre, form.radius) for form in (x, *forms)]
        cells.append(batch)
        batches.append(forms)
    order = np.argsort(np.concatenate(cells), kind="stable")
    trellis = trellis.select(np.concatenate(cells)[order])
    stream, *projected = (stacked(forms).rows(order) for forms in zip(*batches, strict=True))
    heads = tuple(
        Attention(head.rule, trellis, queries, keys, values, steps.precision)
        for head, queries, keys, values in zip(
            block.heads, projected[::3], projected[1::3], projected[2::3], strict=True
        )
    )
    return Layer(trellis, steps, block, tuple(rest), stream, heads)
