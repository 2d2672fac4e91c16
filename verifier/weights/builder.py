"""`build`: from the parts of a model to a transformer that is compared with its owner's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from starfree.core.errors import InputError
from starfree.core.names import MARKERS
from starfree.core.words import NO_SYMBOL, Word
from starfree.languages.spec import Spec
from starfree.models.format.layout import FORMAT
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.transformer import Transformer
from starfree.weights.arrays import each, floats, stored_map, stored_table
from starfree.weights.fidelity import require_agreement
from starfree.weights.layers import add_layer, add_norm
from starfree.weights.parts import Layer, Positions


def build(
    *,
    rows: Sequence[str | None],
    embedding: object,
    layers: Sequence[Layer],
    output: object,
    at: str,
    accept: str,
    forward: Callable[[Word], object],
    positions: Sequence[Positions] = (),
    props: Mapping[str, object] | None = None,
    outputs: Sequence[str | Mapping[str, object]] = ("Y",),
    final_norm: object = None,
    tolerance: float | None = None,
    words: Iterable[str | Sequence[str] | Word] = (),
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer with these weights, if it agrees with `forward` on sample words.

    `rows` says what each row of `embedding` stands for: a symbol, "BOS", "EOS", or None for
    padding. `props` gives the vector that each true proposition adds. `outputs` names the rows of
    `output`. A word is accepted if the first of them satisfies `accept` (">0" or ">=0") at the
    position `at` ("first" or "last").

    `forward` is your model. It takes a `Word` without markers, and returns a Boolean verdict or
    the pair (verdict, Boolean outputs at every position). It is called on `words` and on about
    `samples` others, drawn with `seed`. A disagreement is an `InputError`, and so is a `forward`
    that says the same everywhere. With a `tolerance`, `forward` returns logits instead: those at
    every position, or those at `at`. Each must be within `tolerance * (1 + |logit|)`.
    """
    model = assembled(
        rows, embedding, layers, output, at, accept, positions, props, outputs, final_norm
    )
    require_agreement(model, forward, words, samples, seed, tolerance)
    return model


def assembled(
    rows: Sequence[str | None],
    embedding: object,
    layers: Sequence[Layer],
    output: object,
    at: str,
    accept: str,
    positions: Sequence[Positions],
    props: Mapping[str, object] | None,
    outputs: Sequence[str | Mapping[str, object]],
    final_norm: object,
) -> Transformer:
    """The transformer of `build`, not yet compared with anything."""
    if not isinstance(props := {} if props is None else props, Mapping):
        raise InputError("props must map each proposition to the vector that it adds")
    named = [row for row in each(rows, object, "rows") if row is not None]
    if not all(isinstance(row, str) for row in named):
        raise InputError('each of rows must be a symbol, "BOS", "EOS" or None')
    tables = each(positions, Positions, "positions")

    tensors = {"embedding.weight": stored_table(embedding, "embedding")}
    for k, table in enumerate(tables):
        tensors[f"positions.{k}.weight"] = stored_table(table.table, f"positions.{k}")
    if props:
        tensors["props.weight"] = floats(list(props.values()), "props")
    width = tensors["embedding.weight"].shape[1]
    described = [
        add_layer(tensors, layer, f"layers.{number}", width)
        for number, layer in enumerate(each(layers, Layer, "layers"))
    ]
    tensors |= stored_map(output, "output").named("output")
    entry = {
        "format": FORMAT,
        "alphabet": [row for row in named if row not in (*MARKERS, NO_SYMBOL)],
        "rows": rows,
        "bos": "BOS" in named,
        "eos": "EOS" in named,
        "at": at,
        "accept": accept,
        "layers": described,
        "props": list(props),
        "positions": [{"kind": table.kind, "first": table.first} for table in tables],
        "outputs": outputs,
        "final_norm": add_norm(tensors, final_norm, "final_norm", width),
    }
    return assemble("<weights>", read_layout(entry), tensors)
