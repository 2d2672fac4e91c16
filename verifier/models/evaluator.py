"""Runs a transformer on one word. Every sign that it reports is certain.

A model with hard attention, ReLU and no norm is run in whole numbers (`integers.py`). Any other is
run on float64 balls (`floats.py`). Where those leave a sign open, it is run again in Arb's matrices
(`matrices.py`), and then on fractions and ever narrower balls (`reals.py`). If that does not settle
it either, there is no answer.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.models.logits import Logits, named_word
from starfree.models.transformer import Array, Transformer
from starfree.results import Run
from starfree.runtime.budget import Budget


def evaluate(model: Transformer, word: Word, budget: Budget) -> Run:
    layout = model.layout
    for logits in _ever_sharper(model, word, budget):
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
    }
    margins = {name: reading.margins for name, reading in readings.items()}
    output = model.categorical_output
    accepted = not output and bool(verdict)
    return Run(accepted, word, vectors, layout.bos, layout.eos, attention, margins, output)


def approximate_logits(model: Transformer, word: Word, budget: Budget) -> Array:
    """The rows of the read-out at each position, as floats, for a comparison with a tolerance."""
    for logits in _ever_sharper(model, word, budget):
        if not logits.open_heads and (logits.radius < np.inf).all():
            break
    return np.array([logits.as_floats(row) for row in logits.middle])


def _ever_sharper(model: Transformer, word: Word, budget: Budget) -> Iterator[Logits]:
    if model.has_dfa:
        from starfree.models.domains.integers import integer_logits

        yield integer_logits(model, word, budget)
        return
    from starfree.models.domains.floats import BallInterpreter

    settings = budget.configuration.evaluator
    if settings.float64_first:
        yield BallInterpreter(budget).logits(model, word)
    if settings.matrices and all(head.softmax for head in model.layout.heads):
        from starfree.models.domains.matrices import matrix_logits

        bits = settings.bits_per_layer * (len(model.layout.layers) + 2)
        yield matrix_logits(model, word, bits, budget)
    from starfree.models.domains.reals import real_logits

    for bits in settings.precisions:
        yield real_logits(model, word, bits, budget)
