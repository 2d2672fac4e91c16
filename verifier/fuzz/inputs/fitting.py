"""Fits a random model's read-out to a specification, with next to no margin.

A random model is wrong on the first few words, which tests little. One that is right, or wrong on
a single word, by a margin such as 1e-10 shows any bound of an engine that is not rigorous.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeAlias

import numpy as np

from starfree.fuzz.inputs.models import Array, Model
from starfree.fuzz.inputs.programs import SampleProgram
from starfree.fuzz.inputs.sample import Letters

Demands: TypeAlias = Mapping[Letters, bool]  # whether an output must hold, on each word that counts

_DIGITS = (1, 1, 2, 2, 3, 5, 7, 10, 13, 20)  # of the margin: 20 leaves it to rounding


def fitted(rng: Random, model: Model, outputs: Mapping[str, Demands]) -> tuple[Model, int]:
    """The model with these outputs, and the length up to which it meets their demands.

    In half of the cases one output is then moved to just miss a demand. Each output has some.
    """
    width = model.tensors["output.weight"].shape[1]
    bare = _with_read_out(model, list(map(str, range(width))), np.eye(width), np.zeros(width))
    place = 0 if model.metadata["at"] == "first" else -1
    words = {word for demands in outputs.values() for word in demands}
    features = {word: np.array(bare.forward(word)[0][place], float) for word in words}
    shortest = max(min(map(len, demands)) for demands in outputs.values())
    spoiled = rng.choice(list(outputs)) if rng.random() < 0.5 else None
    for length in range(max(map(len, words)), shortest - 1, -1):
        rows, biases, separated = [], [], True
        for name, demands in outputs.items():
            points = np.array([features[word] for word in demands if len(word) <= length])
            holds = np.array([demands[word] for word in demands if len(word) <= length])
            rows.append(_direction(rng, points, holds))
            scores = points @ rows[-1]
            lowest, highest = scores[holds].min(initial=np.inf), scores[~holds].max(initial=-np.inf)
            separated &= lowest > highest
            margin = min(10.0 ** -rng.choice(_DIGITS), abs(lowest - highest) / 2)
            margin *= -1 if name == spoiled else 1
            choices = np.array([margin - lowest, -margin - highest])
            biases.append(rng.choice(list(choices[np.isfinite(choices)])))
        if separated:
            break
    return _with_read_out(model, list(outputs), np.array(rows), np.array(biases)), length


def barely_greedy(rng: Random, model: Model, outputs: Mapping[str, Demands], length: int) -> Model:
    """With one output raised until, where it is not legal, it just loses or just wins."""
    names, raised = list(outputs), rng.randrange(len(outputs))
    room = []
    for word in (word for word, holds in outputs[names[raised]].items() if not holds):
        logits, legal = model.forward(word)[0][-1], [outputs[name][word] for name in names]
        room += [logits[legal].max() - logits[raised]] if len(word) <= length else []
    bias = model.tensors["output.bias"].copy()
    bias[raised] += min(room, default=0) + _slightly(rng)
    return _with_read_out(model, names, model.tensors["output.weight"], bias)


@dataclass(frozen=True)
class NumericalProgram(SampleProgram):
    """Its output is one of two numbers, as its last vector fails or holds. None is unspecified."""

    numbers: tuple[float | None, ...]
    tolerance: float

    def __str__(self) -> str:
        test, (no, yes) = self.operations[-1].name, self.numbers
        headers = f'tolerance {self.tolerance}\nunspecified "None"'
        return f'{headers}\n{super().__str__()}\nOut(i) := if {test}(i) then "{yes}" else "{no}"'


def barely_near(
    rng: Random, model: Model, program: SampleProgram, words: Sequence[Letters]
) -> SampleProgram:
    """A numerical program whose tolerance the model just meets on these words, or just misses."""
    taken: tuple[list[float], list[float]] = [], []
    for word in words:
        truths = program.trace(word)[program.operations[-1].name]["BOS" in program.markers :]
        rows = model.forward(word)[0][model.metadata["bos"] :][: len(word)]
        for holds, row in zip(truths, rows, strict=False):
            taken[holds].append(float(row[0]))
    kept = [each if rng.random() < 0.85 else [] for each in taken]
    numbers = tuple((min(each) + max(each)) / 2 if each else None for each in kept)
    reach = max((max(each) - min(each) for each in kept if each), default=0) / 2
    return NumericalProgram(**vars(program), numbers=numbers, tolerance=abs(reach + _slightly(rng)))


def _slightly(rng: Random) -> float:
    """A margin that float64 is sure to see, and float32 may not."""
    return rng.choice([-1, 1]) * 10.0 ** -rng.randint(1, 8)


def _direction(rng: Random, points: Array, holds: Array) -> Array:
    """The weights of a least-squares classifier, or random ones if there is only one class."""
    if len(set(holds)) == 1:
        return np.array([rng.gauss(0, 1) for _ in points[0]])
    with_bias = np.column_stack([points, np.ones(len(points))])
    return np.linalg.lstsq(with_bias, holds - 0.5, rcond=1e-4)[0][:-1]


def _with_read_out(model: Model, names: list[str], weight: Array, bias: Array) -> Model:
    tensors = model.tensors | {"output.weight": weight, "output.bias": bias}
    return replace(model, metadata=model.metadata | {"outputs": names}, tensors=tensors)
