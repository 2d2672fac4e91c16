"""`build`: from the parts of a model to a transformer that is compared with its owner's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from starfree.core.errors import InputError
from starfree.core.names import MARKERS
from starfree.core.words import NO_SYMBOL, Word
from starfree.languages.spec import Spec
from starfree.models.format.layout import FORMAT
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.importers.agreement import Trial, agreeing
from starfree.models.importers.arrays import each, float_types, floats, stored_map, stored_table
from starfree.models.importers.layers import add_layer, add_norm
from starfree.models.importers.parts import Layer, Positions
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget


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
    embedding_norm: object = None,
    final_norm: object = None,
    projection: object = None,
    hidden: object = None,
    hidden_activation: str | None = None,
    hidden_norm: object = None,
    tolerance: float | None = None,
    words: Iterable[str | Sequence[str] | Word] = (),
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer with these weights, if it agrees with `forward` on sample words.

    `rows` says what each row of `embedding` stands for: a symbol, "BOS", "EOS", or None for
    padding. `props` gives the vector that each true proposition adds. `outputs` names the rows of
    `output`. A word is accepted if the first of them satisfies `accept` (">0" or ">=0") at the
    position `at`: "first", "last", or "mean" for the mean of all. After the layers come
    `final_norm`, the map `projection`, that mean, the map `hidden` with its activation,
    `hidden_norm` and `output`.

    `forward` is your model. It takes a `Word` without markers, and returns a Boolean verdict or
    the pair (verdict, Boolean outputs at every position). It is called on `words` and on about
    `samples` others, drawn with `seed`. A disagreement is an `InputError`, and so is a `forward`
    that says the same everywhere. With a `tolerance`, `forward` returns logits instead: those at
    every position, or those at `at`. Each must be within `tolerance * (1 + |logit|)`, or less
    if the logits vary little.
    """
    if at is None:
        raise InputError("at must be one of first, last, mean")
    parts: dict[str, Any] = {
        "embedding": embedding,
        "positions": positions,
        "props": props,
        "layers": layers,
        "embedding_norm": embedding_norm,
        "final_norm": final_norm,
        "projection": projection,
        "hidden": hidden,
        "hidden_norm": hidden_norm,
        "output": output,
    }
    model = assembled(
        **parts,
        rows=rows,
        at=at,
        accept=accept,
        outputs=outputs,
        hidden_activation=hidden_activation,
        float_types=set(float_types(parts)),
    )
    return agreeing({"": model}, forward, Trial(words, samples, seed, tolerance))


def assembled(
    *,
    rows: Sequence[str | None],
    embedding: object,
    layers: Sequence[Layer],
    output: object,
    at: str | None,
    accept: str,
    outputs: Sequence[str | Mapping[str, object]],
    positions: Sequence[Positions] = (),
    props: Mapping[str, object] | None = None,
    embedding_norm: object = None,
    final_norm: object = None,
    hidden: object = None,
    hidden_activation: str | None = None,
    hidden_norm: object = None,
    projection: object = None,
    name: str = "<weights>",
    float_types: Collection[str] = (),
    budget: Budget | None = None,
    **reading: object,
) -> Transformer:
    """The transformer of `build`, not yet compared with anything. Every importer ends here.

    `reading` has further keys of the metadata. `float_types` are those that the tensors had.
    """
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
    described = [
        add_layer(tensors, layer, f"layers.{number}")
        for number, layer in enumerate(each(layers, Layer, "layers"))
    ]
    if (hidden is None) != (hidden_activation is None):
        raise InputError("hidden and hidden_activation go together")
    for key, linear in {"projection": projection, "hidden": hidden}.items():
        tensors |= {} if linear is None else stored_map(linear, key).named(key)
    tensors |= stored_map(output, "output").named("output")
    optional = {"at": "last" if at == "mean" else at, "hidden": hidden_activation, **reading}
    entry = {
        "format": FORMAT,
        "alphabet": [row for row in named if row not in (*MARKERS, NO_SYMBOL)],
        "rows": rows,
        "bos": "BOS" in named,
        "eos": "EOS" in named,
        "projection": projection is not None,
        "mean": at == "mean",
        "accept": accept,
        "layers": described,
        "props": list(props),
        "positions": [{"kind": table.kind, "first": table.first} for table in tables],
        "outputs": outputs,
        "embedding_norm": add_norm(tensors, embedding_norm, "embedding_norm"),
        "final_norm": add_norm(tensors, final_norm, "final_norm"),
        "hidden_norm": add_norm(
            tensors, hidden_norm, "hidden_norm", tensors["output.weight"].shape[1]
        ),
        **{key: value for key, value in optional.items() if value is not None},
    }
    return assemble(name, read_layout(entry), tensors, float_types, budget)
