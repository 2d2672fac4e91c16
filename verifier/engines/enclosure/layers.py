"""Enclosures of the residual stream at every cell of a trellis, layer by layer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.enclosure.attention import Attention, Fetched, Slots
from starfree.engines.enclosure.batches import for_each
from starfree.engines.enclosure.boxes import hull
from starfree.engines.enclosure.joint import Reach
from starfree.engines.enclosure.pieces import Pieces
from starfree.engines.enclosure.ranges import Ranges
from starfree.engines.enclosure.trellis import BOS, EOS, Trellis
from starfree.models.domains.forms import Forms, Value, as_form
from starfree.models.domains.forms.form import Form, constant, stacked
from starfree.models.graph import Affine, Array, Graph, Mixing, Operation, Rotate, Tokens, run
from starfree.models.rounding import Precision
from starfree.models.transformer import Transformer
from starfree.questions.expectation import Expectation
from starfree.runtime.budget import Budget

_NEARLY_ALL = 0.9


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

    def batch_size(self, budget: Budget, last: int = -1) -> int:
        """How many cells to give `attend` at once, if they depend on none after the `last`."""
        settings = budget.configuration.enclosure
        hidden = 4 * self.stream.centre.shape[1] ** 2  # about the entries of a block's generators
        entries = max(
            self.stream.centre[: self.slots.of[last]].size, len(self.trellis) // 2, hidden
        )
        return max(1, min(settings.batch, settings.batch_entries // entries))

    def batches(self, budget: Budget) -> list[Array]:
        """All cells."""
        size = len(self.trellis)
        return np.array_split(np.arange(size), -(-size // self.batch_size(budget)))

    def attend(self, cells: Array, usable: Array, budget: Budget) -> tuple[Form, list[Fetched]]:
        """The stream plus what the heads add, at these cells. See `Attention.view`."""
        x, fetched = self.stream.rows(self.slots.of[cells]), []
        known: dict[Operation, Value] = {self.mixing.stream: x}
        for op, head in zip(self.mixing.heads, self.heads, strict=True):
            budget.check()
            fetched.append(head.view(cells, usable).fetch(x.symbols))
            known[op] = fetched[-1].form
        return as_form(run([self.mixing.result], self.domain, known)[0]), fetched

    def reach(self, fetched: Sequence[Fetched], budget: Budget) -> Reach | None:
        """It pays where the boxes have many axes, and the values are known but for rounding."""
        axes = sum(head.axes.shape[1] for head in fetched)
        if axes < budget.configuration.enclosure.many_axes or len(self.stream.generators):
            return None
        return Reach(fetched) if fetched else None

    def dominant_letters(self, budget: Budget) -> list[int]:
        """Those that get nearly all the weight of a head at the last cells, the most often first.

        Such a head mostly tells whether the letter has occurred at all.
        """
        cells, letters = self.batches(budget)[-1][-16:], self.trellis.letter[self.slots.first]
        counts: Counter[int] = Counter()
        for head in self.heads:
            for weights in head.view(cells, self.trellis.paths_of(cells)).weights:
                shares = np.bincount(letters[: len(weights)] - EOS, weights)[-EOS:]
                counts.update(np.flatnonzero(shares > _NEARLY_ALL).tolist())
        return [letter for letter, _ in counts.most_common()]

    def finish(self, x: Form) -> Value:
        """From the result of `attend`, or a part of it, to the `end`."""
        return run([self.end], self.domain, {self.mixing.result: x})[0]


def embed(
    model: Transformer, letters: Sequence[Letter], trellis: Trellis, precision: Precision
) -> Form:
    """What each cell starts as."""
    markers = {BOS: Letter("BOS", ()), EOS: Letter("EOS", ())}
    spelt = [markers.get(letter) or letters[letter] for letter in trellis.letter.tolist()]
    tokens = model.tokens_of(spelt, trellis.places)
    return as_form(Forms(precision, tokens).lookup(model.graph.embedding))


class Stage(NamedTuple):
    """What a `Layer` computes."""

    mixing: Mixing
    end: Operation

    def entering(self, x: Form, places: Array, precision: Precision, budget: Budget) -> list[Form]:
        """The stream `x`, and then each head's query, key and value."""
        forms = self._inputs({self.mixing.stream: x}, places, precision)
        if not len(x.generators):  # the embedding, which is known up to rounding
            return [constant(form.centre, form.radius) for form in (x, *forms)]
        if self.mixing.result in self.mixing.heads:  # a mean, whose values are the stream
            return [hull(x)] * (1 + len(forms))
        return self._shortened([hull(form) for form in (x, *forms)], budget)

    def after(
        self, before: Layer, x: Form, places: Array, pieces: int, budget: Budget
    ) -> list[Form]:
        """What is `entering`, from a result of `before.attend`. A wide row is cut into pieces."""
        precision, settings = before.domain.precision, budget.configuration.enclosure
        wide = x.span.max(1) > settings.narrow * np.abs(x.centre).max(1)
        wide &= pieces > 1
        parts = []
        if not wide.all():
            y = as_form(before.finish(x.rows(~wide) if wide.any() else x))
            y = y if before.heads else constant(y.centre, y.radius)  # only rounding is open
            parts.append(self.entering(y, places[~wide], precision, budget))
        if wide.any():
            parts.append(self._in_pieces(before, x.rows(wide), places[wide], pieces, budget))
        order = np.argsort(np.argsort(wide, kind="stable"))
        return [stacked(forms).rows(order) for forms in zip(*parts, strict=True)]

    def ranges(self, before: Layer) -> Ranges:
        """From a result of `before.attend` to what is `entering`, but for rotary positions."""
        inputs = (each for head in self.mixing.heads for each in head.inputs)
        unturned = (op.inputs[0] if isinstance(op, Rotate) else op for op in inputs)
        ops = list(dict.fromkeys([self.mixing.stream, *unturned]))
        width = before.stream.centre.shape[1]
        return Ranges(before.mixing.result, width, ops, before.domain.precision)

    def _in_pieces(
        self, before: Layer, x: Form, places: Array, pieces: int, budget: Budget
    ) -> list[Form]:
        mixing, precision = self.mixing, before.domain.precision
        ranges = self.ranges(before)
        known = dict(zip(ranges.operations, ranges.boxes(x, pieces, budget), strict=True))
        forms = [known[mixing.stream], *self._inputs(known, places, precision)]
        return forms if mixing.result in mixing.heads else self._shortened(forms, budget)

    def _inputs(
        self, known: Mapping[Operation, Form], places: Array, precision: Precision
    ) -> list[Form]:
        wanted = [each for head in self.mixing.heads for each in head.inputs]
        return list(map(as_form, run(wanted, Forms(precision, Tokens(None, places, None)), known)))

    @staticmethod
    def _shortened(forms: list[Form], budget: Budget) -> list[Form]:
        count = budget.configuration.enclosure.symbols
        forms[3::3] = (values.leading(count) for values in forms[3::3])
        return forms

    def layer(
        self, trellis: Trellis, slots: Slots, forms: Sequence[Form], precision: Precision
    ) -> Layer:
        """With what is `entering` in each slot."""
        heads = tuple(
            Attention(head.rule, trellis, slots, queries, keys, values, precision)
            for head, queries, keys, values in zip(
                self.mixing.heads, forms[1::3], forms[2::3], forms[3::3], strict=True
            )
        )
        return Layer(trellis, Forms(precision), self.mixing, self.end, slots, forms[0], heads)


def stages(graph: Graph[Affine]) -> list[Stage]:
    mixings = list(graph.mixings)
    if not mixings or mixings[0].stream is not graph.embedding:
        mixings.insert(0, Mixing(graph.embedding, (), graph.embedding))  # a layer without heads
    ends = [*(mixing.stream for mixing in mixings[1:]), graph.logits.inputs[0]]
    return list(map(Stage, mixings, ends))


def enclose(
    expectation: Expectation, trellis: Trellis, precision: Precision, pieces: int, budget: Budget
) -> Iterator[Layer]:
    """The layers in order, each with enclosures of what enters it at every cell.

    A cell goes through each layer in up to so many pieces, which are joined again after it.
    """
    model, places = expectation.model, trellis.places
    assert isinstance(model, Transformer)
    first, *later = stages(model.graph)
    slots = Slots.by(trellis, trellis.letter)  # an embedding depends on nothing else
    x = embed(model, expectation.letters, trellis.select(slots.first), precision)
    forms = first.entering(x, places[slots.first], precision, budget)
    yield (layer := first.layer(trellis, slots, forms, precision))

    def through(before: Layer, stage: Stage, cells: Array) -> list[Form]:
        x, fetched = before.attend(cells, trellis.paths_of(cells), budget)
        x = Pieces.whole(x).of(x, before.reach(fetched, budget))
        return stage.after(before, x, places[cells], pieces, budget)

    for stage in later:
        batches = for_each(partial(through, layer, stage), layer.batches(budget))
        forms = list(map(stacked, zip(*batches, strict=True)))
        yield (layer := stage.layer(trellis, Slots.each(trellis), forms, precision))
