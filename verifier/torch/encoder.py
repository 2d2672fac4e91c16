"""`from_module`: a model built on `torch.nn.TransformerEncoder` as a transformer of starfree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import torch
from torch import Tensor, nn

from starfree.core.errors import InputError
from starfree.core.options import READING, UNUSED_TOKEN, Options
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.models.importers.tokens import output_tokens
from starfree.models.transformer import Transformer
from starfree.torch.encoder_parts import OTHER_WAYS, EncoderParts
from starfree.weights.answers import ask
from starfree.weights.builder import assembled
from starfree.weights.fidelity import require_agreement, require_tolerance
from starfree.weights.parts import Linear, Positions
from starfree.weights.samples import Sampler

_PROBES = 8  # random words on which the candidates are told apart


def from_module(
    module: nn.Module,
    tokens: str | Sequence[str],
    *,
    forward: Callable[[Tensor], Tensor] | None = None,
    eos: bool = False,
    positions: Tensor | None = None,
    tolerance: float = 1e-3,
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer that this module computes, if their logits agree on sample words.

    `tokens` names the token ids as `--tokens` does. With `eos`, the token EOS ends each word.
    `forward`, by default the module itself, takes ids of the shape 1 × length and returns logits,
    at every position or for the whole word. `positions` is the position table, if the module holds
    none. The mask, where the output is read, and a factor sqrt(width) on the embedding are found
    by trying. The other keywords are those of `starfree.weights.build`.
    """
    if not isinstance(module, nn.Module):
        raise InputError(f"expected a torch.nn.Module, and not a {type(module).__name__}")
    require_tolerance(tolerance)
    names = Options.of({"tokens": tokens}, READING).tokens or ()
    if eos and "EOS" not in names:
        raise InputError("eos=True needs the id of EOS in tokens")
    parts = EncoderParts(module, len(names), positions)
    outputs, select = _outputs(parts.output.out_features, names)
    ids = {name: k for k, name in enumerate(names)}

    def logits(word: Word) -> Tensor:
        letters = ["BOS"] * ("BOS" in ids) + [*word.symbols] + ["EOS"] * eos
        batch = torch.tensor([[ids[s] for s in letters]], device=parts.embedding.weight.device)
        try:
            found = (forward or module)(batch)
        except Exception as error:
            message = f"on ids of the shape {list(batch.shape)}, {type(error).__name__}: {error}"
            raise InputError(message, "pass forward=lambda ids: ..., which calls it") from error
        if not isinstance(found, Tensor) or found.numel() % parts.output.out_features:
            hint = "pass forward=lambda ids: ..., which returns them"
            raise InputError("the module does not return the logits of its read-out", hint)
        return select(found.double().reshape(-1, parts.output.out_features).T).T

    weight, bias = parts.output.weight, parts.output.bias
    read_out = Linear(select(weight.double()), None if bias is None else select(bias.double()))
    rows = [None if t == UNUSED_TOKEN or (t == "EOS" and not eos) else t for t in names]
    with _evaluating(module):
        model = _likeliest(list(_candidates(parts, rows, read_out, outputs)), logits, tolerance)
        require_agreement(model, logits, (), samples, seed, tolerance)
    return model


def _outputs(width: int, tokens: Sequence[str]) -> tuple[list[str], Callable[[Tensor], Tensor]]:
    """The names of the outputs, and how their rows follow from those of the read-out."""
    if width == 1:
        return ["Y"], lambda rows: rows
    if width == len(tokens) == 2:
        hint = "starfree.weights.build takes the read-out with the names of its rows"
        raise InputError("the two rows of the read-out may be two classes or the two tokens", hint)
    if width == len(tokens):
        names = output_tokens(tokens)
        return names, lambda rows: rows[[tokens.index(name) for name in names]]
    if width == 2:  # two classes, of which the second accepts
        return ["Y"], lambda rows: rows[1:] - rows[:1]
    message = f"the read-out has {width} rows, and not 1, 2 or one for each of {len(tokens)} tokens"
    raise InputError(message, OTHER_WAYS)


def _candidates(
    parts: EncoderParts, rows: Sequence[str | None], read_out: Linear, outputs: Sequence[str]
) -> Iterator[Transformer]:
    """One model for each choice that the module makes in its code, and not in its attributes."""
    weight, first = parts.embedding.weight, 0 if "BOS" in rows else 1
    embeddings = (weight, weight.double() * math.sqrt(weight.shape[1]))
    found = parts.positions
    tables = [] if found is None else [Positions(found, kind="absolute", first=first)]
    for embedding, mask, at in product(embeddings, ("j<=i", "1"), ("last", "first")):
        layers, norm = parts.layers(mask), parts.final_norm
        yield assembled(rows, embedding, layers, read_out, at, ">0", tables, None, outputs, norm)


def _likeliest(
    candidates: Sequence[Transformer], logits: Callable[[Word], Tensor], tolerance: float
) -> Transformer:
    """The first that agrees on most of a few words."""
    words = list(Sampler(candidates[0], 0).long(_PROBES))
    answers = [(word, ask(candidates[0], logits, word, tolerance)) for word in words]
    return min(candidates, key=lambda m: sum(bool(a.difference(m, word)) for word, a in answers))


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """No dropout and no gradients, and afterwards the module is as it was."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, training in modes.items():
            part.training = training
