"""Enclosures of the residual stream at every cell of a trellis, layer by layer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.enclosure.attention import Attention, Fetched, Slots
from starfree.engines.enclosure.boxes import hull
from starfree.engines.enclosure.joint import Reach
from starfree.engines.enclosure.pieces import Pieces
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
        hidden = 4 * self.stream.centre.shape[1] ** 2  # about the entries of a block's generators
        entries = max(self.stream.centre.size, len(self.trellis) // 2, hidden)
        return max(1, min(settings.batch, settings.batch_entries // entries))

    def attend(
        self, cells: Array, usable: Array, budget: Budget, part: Form | None = None
    ) -> tuple[Form, list[Fetched]]:
        """The stream plus what the heads add, at these cells. See `Attention.view`.

        With a `part` of each cell's stream, it is about only the words whose stream is in that.
        """
        x, fetched = part or self.stream.rows(self.slots.of[cells]), []
        queries: Sequence[Form | None] = [None] * len(self.heads)
        if part:
            asking, places = (
                [op.inputs[0] for op in self.mixing.heads],
                _places(self.trellis)[cells],
            )
            own = part.rows(slice(None))
            queries = _projected(asking, self.mixing, own, places, self.domain.precision)
        known: dict[Operation, Value] = {self.mixing.stream: x}
        for op, head, query in zip(self.mixing.heads, self.heads, queries, strict=True):
            budget.check()
            fetched.append(head.view(cells, usable, query).fetch(x.symbols))
            known[op] = fetched[-1].form
        return as_form(run([self.mixing.result], self.domain, known)[0]), fetched

    def reach(self, fetched: Sequence[Fetched], budget: Budget) -> Reach | None:
        """It pays where the boxes have many axes, and the values are known but for rounding."""
        axes = sum(head.axes.shape[1] for head in fetched)
        if axes < budget.configuration.enclosure.many_axes or len(self.stream.generators):
            return None
        return Reach(fetched) if fetched else None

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


class _Streams(NamedTuple):
    """For each of some cells, a run of rows of the form. A cell may come several times."""

    cells: Array
    starts: Array
    form: Form


def enclose(
    expectation: Expectation,
    trellis: Trellis,
    precision: Precision,
    bisections: int,
    budget: Budget,
    parallel: int = 0,
) -> Iterator[Layer]:
    """The layers in order, each with enclosures of what enters it at every cell.

    A cell whose enclosure is wide is bisected up to so many times in each layer, and its pieces
    are joined again after it. Those of the first `parallel` bisections stay apart, as parallel
    edges, so each layer has a trellis of its own.
    """
    assert isinstance(expectation.model, Transformer)
    graph, mixings = expectation.model.graph, list(expectation.model.graph.mixings)
    if not mixings or mixings[0].stream is not graph.embedding:
        mixings.insert(0, Mixing(graph.embedding, (), graph.embedding))  # a layer without heads
    ends = [*(mixing.stream for mixing in mixings[1:]), graph.logits.inputs[0]]
    by_letter = Slots.by(trellis, trellis.letter)  # an embedding depends on nothing else
    x = embed(expectation.model, expectation.letters, trellis.select(by_letter.first), precision)
    inputs: Iterable[_Streams] = [_Streams(by_letter.first, np.arange(len(x.centre)), x)]
    slots: Slots | None = by_letter
    for mixing, end in zip(mixings, ends, strict=True):
        yield (layer := _layer(mixing, end, trellis, slots, inputs, precision, budget))
        trellis, slots, inputs = layer.trellis, None, _outputs(layer, bisections, parallel, budget)


def _outputs(layer: Layer, bisections: int, parallel: int, budget: Budget) -> Iterator[_Streams]:
    """Pieces of the stream after the layer."""
    settings, size = budget.configuration.enclosure, len(layer.trellis)
    bisections *= bool(layer.heads)
    batch = max(1, min(layer.batch_size(budget), 4 * settings.batch >> bisections))
    for cells in np.array_split(np.arange(size), -(-size // batch)):
        x, fetched = layer.attend(cells, layer.trellis.paths_of(cells), budget)
        pieces, reach = Pieces.whole(x), layer.reach(fetched, budget)
        edges, depth, done = pieces.row << parallel, 0, list[tuple[Array, Form]]()
        while len(pieces.row):
            budget.check(sum(8 * form.generators.nbytes for _, form in done))
            batches = pieces.batches(settings.batch)
            y = stacked([as_form(layer.finish(each.of(x, reach))) for each in batches])
            if not layer.heads:  # it comes from the embedding alone, so only rounding is open
                y = constant(y.centre, y.radius)
            # What the lines through the norms and the activations leave out.
            error = np.linalg.norm(y.leading(len(x.generators)).slack, axis=1)
            allowed = settings.tolerance / 2**bisections * np.linalg.norm(y.centre, axis=1)
            wide = ~(error <= allowed) & (depth < bisections)
            done.append((edges[~wide], y.rows(~wide)))
            pieces, edges = pieces.select(wide), edges[wide]
            for _ in range(2 * bool(wide.any())):  # two at a time, since each try costs a pass
                pieces = pieces.bisected(x)
                edges = (edges[:, None] + [0, (depth < parallel) << depth]).ravel()
                depth += 1
        edges = np.concatenate([own for own, _ in done])
        order = np.argsort(edges, kind="stable")
        edges, starts = np.unique(edges[order], return_index=True)
        yield _Streams(cells[edges >> parallel], starts, stacked([y for _, y in done]).rows(order))


def _projected(
    wanted: Sequence[Operation], mixing: Mixing, x: Form, places: Array, precision: Precision
) -> list[Form]:
    """Queries, keys or values, from the stream."""
    domain = Forms(precision, Tokens(None, places, None))
    return list(map(as_form, run(wanted, domain, {mixing.stream: x})))


def _layer(
    mixing: Mixing,
    end: Operation,
    trellis: Trellis,
    slots: Slots | None,
    inputs: Iterable[_Streams],
    precision: Precision,
    budget: Budget,
) -> Layer:
    """The inputs are the `slots` in order or, without those, runs that each become a cell."""
    count, places = budget.configuration.enclosure.symbols, _places(trellis)
    is_mean = mixing.result in mixing.heads  # its values are the stream, and keep all its symbols
    wanted = [each for head in mixing.heads for each in head.inputs]
    cells, batches = [], []
    for batch, starts, x in inputs:
        own = places[batch].repeat(np.diff(starts, append=len(x.centre)))
        forms = _projected(wanted, mixing, x, own, precision)
        if len(x.generators):
            stream = hull(x, starts)
            forms = [stream, *(stream if is_mean else hull(form, starts) for form in forms)]
            forms[3::3] = (values if is_mean else values.leading(count) for values in forms[3::3])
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
