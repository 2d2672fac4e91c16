"""What one run of a model gives, in any arithmetic, and what can be read from it for certain."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from starfree.core.errors import Undecided
from starfree.core.words import Word, write_word
from starfree.models.format.layout import Layout
from starfree.models.format.wiring import MEAN
from starfree.models.transformer import Array, Transformer
from starfree.results import Run


class OutputValues(NamedTuple):
    """One output at each position."""

    values: Array  # Booleans, or for a categorical output the index of its value
    certain: Array
    margins: list[float]  # the logit, or the lead of the greatest row over the next


class Logits(NamedTuple):
    """Each row of the read-out is within `radius` of `middle`. Both are positions × rows.

    They hold floats, or Python's integers or fractions. A radius in floats has room for the
    roundings of the comparisons that are made here.
    """

    middle: Array
    radius: Array
    attention: Mapping[str, Array]  # the index that each position attends to most, or -1
    open_heads: Sequence[str] = ()  # the hard heads whose choice is not certain somewhere
    labels: Array | None = None  # entries with the same label are known to be equal
    unit: int = 1  # the entry that stands for 1

    @np.errstate(all="ignore")
    def read(self, layout: Layout, output: str) -> OutputValues:
        rows = layout.output_rows[output]
        middle, radius = self.middle[:, rows], self.radius[:, rows]
        if output not in layout.categories:
            middle, radius = middle[:, 0], radius[:, 0]
            truths = middle > 0 if layout.accept == ">0" else middle >= 0
            return OutputValues(
                truths, (abs(middle) > radius) | (radius == 0), self.as_floats(middle)
            )
        winners = middle.argmax(1)  # the first of equal ones
        best = np.arange(len(middle))[:, None], winners[:, None]
        leads, errors = middle[best] - middle, radius[best] + radius
        labels = np.indices(middle.shape)[1] if self.labels is None else self.labels[:, rows]
        certain = (leads > errors) | (errors == 0) | (labels == labels[best])
        lead = np.sort(leads, 1)[:, min(1, len(rows) - 1)]
        return OutputValues(winners, certain.all(1), self.as_floats(lead))

    def as_floats(self, numbers: Array) -> list[float]:
        def nearest(number: Any) -> float:
            try:
                return float(number / self.unit)
            except OverflowError:  # JSON has no infinity
                return sys.float_info.max if number > 0 else -sys.float_info.max

        return [nearest(number) for number in numbers.tolist()]


def named_word(model: Transformer, word: Word) -> str:
    return f'the word "{write_word(word, model.alphabet)}"' if word else "the empty word"


def read_run(model: Transformer, word: Word, attempts: Iterable[Logits]) -> Run:
    """The run, from the first of some ever sharper logits in which every output is certain."""
    layout = model.layout
    for logits in attempts:
        readings = {name: logits.read(layout, name) for name in layout.outputs}
        for name in layout.categories:  # no claim is about its value at a marker
            readings[name].certain[: layout.bos] = True
            readings[name].certain[layout.bos + len(word) :] = True
        unsure = [name for name, reading in readings.items() if not reading.certain.all()]
        if not unsure and not logits.open_heads:
            break
    if unsure:
        position = int(readings[unsure[0]].certain.argmin()) + 1 - layout.bos
        what = "a tie to call" if unsure[0] in layout.categories else "0 to sign"
        problem = f"the output {unsure[0]} at position {position} is too near {what}"
        if logits.open_heads:
            problem += f", since two scores of {logits.open_heads[0]} are too near to order"
        raise Undecided(f"on {named_word(model, word)}, {problem}")
    vectors: dict[str, int | tuple[str, ...]] = {}
    for name, (values, _, _) in readings.items():
        if name in layout.categories:
            vectors[name] = tuple(layout.categories[name][k] for k in values)
        else:
            bits = np.packbits(values, bitorder="little").tobytes()
            vectors[name] = int.from_bytes(bits, "little")
    verdict = readings[layout.outputs[0]].values[0 if layout.at == "first" else -1]
    attention = {
        name: [j + 1 - layout.bos if j >= 0 else None for j in chosen.tolist()]
        for name, chosen in logits.attention.items()
        if name != MEAN
    }
    margins = {name: reading.margins for name, reading in readings.items()}
    output = model.categorical_output
    accepted = model.gives_verdict and bool(verdict)
    return Run(accepted, word, vectors, layout.bos, layout.eos, attention, margins, output)
