"""Enclosures of the residual stream at every cell of a trellis, layer by layer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.enclosure.attention import Attention, Fetched, Slots
from starfree.engines.enclosure.boxes import reduced
from starfree.engines.enclosure.pieces import MOST_BISECTIONS, Pieces
from starfree.engines.enclosure.trellis import BOS, EOS, Trellis
from starfree.models.domains.forms import Forms, Value, as_form
from starfree.models.domains.forms.form import Form, constant, stacked
from starfree.models.graph import Array, Mixing, Operation, Tokens, run
from starfree.models.rounding import Precision
from starfree.models.transformer import Transformer
from starfree.questions.expectation import Expectation
from starfree.runtime.budget import Budget


@dataclass(frozen=True, eq=False)
class Layer:
    """The heads of one mixing over a trellis, with the operations that follow up to the next."""

    trellis: Trellis
    domain: Forms
    mixing: Mixing
    end: Operation  # the next mixing's stream or, in the last layer, the input of the logits
    slots: Slots
    stream: Form  # by slot
    heads: tuple[Attention, ...]

    def batch_size(self, budget: Budget) -> int:
        """How many cells to give `attend` at once."""
        settings = budget.configuration.enclosure
        entries = max(self.stream.centre.size, len(self.trellis) // 2)
        return max(1, min(settings.batch, settings.batch_entries // entries))

    def attend(self, cells: Array, usable: Array, budget: Budget) -> tuple[Form, list[Fetched]]:
        """The stream plus what the heads add, at these cells. See `Attention.view`."""
        x, fetched = self.stream.rows(self.slots.of[cells]), []
        known: dict[Operation, Value] = {self.mixing.stream: x}
        for op, head in zip(self.mixing.heads, self.heads, strict=True):
            budget.check()
            fetched.append(head.view(cells, usable).fetch(x.symbols))
            known[op] = fetched[-1].form
        return as_form(run([self.mixing.result], self.domain, known)[0]), fetched

    def finish(self, x: Form) -> Value:
        """From the result of `attend`, or a part of it, to the `end`."""
        return run([self.end], self.domain, {self.mixing.result: x})[0]


def embed(
    model: Transformer, letters: Sequence[Letter], trellis: Trellis, precision: Precision
) -> Form:
    """What each cell starts as."""
    markers = {BOS: Letter("BOS", ()), EOS: Letter("EOS", ())}
    spelt = [markers.get(letter) or letters[letter] for letter in trellis.letter.tolist()]
    tokens = model.tokens_of(spelt, _places(trellis))
    return as_form(Forms(precision, tokens).lookup(model.graph.embedding))


def _places(trellis: Trellis) -> Array:
    """Of the cells in the model's sequence. Every path starts with a cell of the first position."""
    result: Array = trellis.position - trellis.position[0]
    return result


def enclose(
    expectation: Expectation,
    trellis: Trellis,
    precision: Precision,
    bisections: int,
    budget: Budget,
) -> Iterator[Layer]:
    """The layers in order, each with enclosures of what enters it at every cell.

    A cell whose enclosure is wide is bisected up to so many times in each layer. Its pieces
    become parallel edges, so each layer has a trellis of its own.
    """
    assert isinstance(expectation.model, Transformer)
    graph, mixings = expectation.model.graph, list(expectation.model.graph.mixings)
    if not mixings or mixings[0].stream is not graph.embedding:
        mixings.insert(0, Mixing(graph.embedding, (), graph.embedding))  # a layer without heads
    ends = [*(mixing.stream for mixing in mixings[1:]), graph.logits.inputs[0]]
    by_letter = Slots.by(trellis, trellis.letter)  # an embedding depends on nothing else
    x = embed(expectation.model, expectation.letters, trellis.select(by_letter.first), precision)
    inputs: Iterable[tuple[Array, Form]] = [(by_letter.first, x)]
    slots: Slots | None = by_letter
    for mixing, end in zip(mixings, ends, strict=True):
        yield (layer := _layer(mixing, end, trellis, slots, inputs, precision, budget))
        trellis, slots, inputs = layer.trellis, None, _outputs(layer, bisections, budget)


def _outputs(layer: Layer, bisections: int, budget: Budget) -> Iterator[tuple[Array, Form]]:
    """Batches of cells, each with a piece of the stream after the layer."""
    settings, size = budget.configuration.enclosure, len(layer.trellis)
    tolerance = settings.tolerance * 2.0 ** (-bisections / 2)
    for cells in np.array_split(np.arange(size), -(-size // layer.batch_size(budget))):
        x, _ = layer.attend(cells, layer.trellis.paths_of(cells), budget)
        pending = [(Pieces.whole(x), min(bisections, MOST_BISECTIONS) if layer.heads else 0)]
        while pending:
            budget.check()
            pieces, left = pending.pop()
            y = as_form(layer.finish(pieces.of(x)))
            if not layer.heads:  # it comes from the embedding alone, so only rounding is open
                y = constant(y.centre, y.radius)
            spread, scale = np.linalg.norm(y.radius, axis=1), np.linalg.norm(y.centre, axis=1)
            wide = ~(spread <= tolerance * scale) & (left > 0)
            if not wide.all():
                yield cells[pieces.row[~wide]], y.rows(~wide)
            halves = pieces.select(wide).bisected(x).batches(settings.batch) if wide.any() else []
            pending += [(each, left - 1) for each in halves]


def _layer(
    mixing: Mixing,
    end: Operation,
    trellis: Trellis,
    slots: Slots | None,
    inputs: Iterable[tuple[Array, Form]],
    precision: Precision,
    budget: Budget,
) -> Layer:
    """The inputs are the `slots` in order or, without those, pieces that each become a cell."""
    count, places = budget.configuration.enclosure.symbols, _places(trellis)
    is_mean = mixing.result in mixing.heads  # its values are the stream, and keep all its symbols
    wanted = [each for head in mixing.heads for each in head.inputs]
    cells, batches = [], []
    for batch, x in inputs:
        domain = Forms(precision, Tokens(None, places[batch], None))
        forms = list(map(as_form, run(wanted, domain, {mixing.stream: x})))
        if len(x.generators):
            stream = reduced(x, x.centre.shape[1])
            forms = [stream, *(stream if is_mean else reduced(form, count) for form in forms)]
        else:  # the embedding, which is known up to rounding
            forms = [constant(form.centre, form.radius) for form in (x, *forms)]
        cells.append(batch)
        batches.append(forms)
    order = np.arange(sum(map(len, cells)))
    if slots is None:
        order = np.argsort(np.concatenate(cells), kind="stable")
        trellis = trellis.select(np.concatenate(cells)[order])
        slots = Slots.by(trellis, np.arange(len(trellis)))
    stream, *projected = (stacked(forms).rows(order) for forms in zip(*batches, strict=True))
    heads = tuple(
        Attention(head.rule, trellis, slots, queries, keys, values, precision)
        for head, queries, keys, values in zip(
            mixing.heads, projected[::3], projected[1::3], projected[2::3], strict=True
        )
    )
    return Layer(trellis, Forms(precision), mixing, end, slots, stream, heads)
