"""`from_module`: a model built on `torch.nn.TransformerEncoder` as a transformer of starfree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from starfree.core.errors import InputError
from starfree.core.options import READING, Options
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.models.graph import Array
from starfree.models.importers.agreement import Trial, agreeing
from starfree.models.importers.answers import module_logits
from starfree.models.importers.arrays import float_types, floats
from starfree.models.importers.builder import assembled
from starfree.models.importers.encoder_parts import OTHER_WAYS, Calls, EncoderParts
from starfree.models.importers.parts import Positions
from starfree.models.importers.read_out import Ends
from starfree.models.transformer import Transformer

_SQUASHED = 1e-2  # how near to 1 a sum of probabilities is, in half precision too


def from_module(
    module: nn.Module,
    tokens: str | Sequence[str],
    *,
    forward: Callable[[Tensor], Tensor] | None = None,
    eos: bool = False,
    read: str | None = None,
    positions: Tensor | None = None,
    causal: bool | None = None,
    at: str | None = None,
    scaled: bool | None = None,
    tolerance: float = 1e-3,
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer that this module computes, if their logits agree on sample words.

    `tokens` names the token ids as `--tokens` does. With `eos`, the token EOS ends each word.
    `read` is "classes" or "tokens", for a read-out with as many rows as there are ids.
    `forward`, by default the module itself, takes ids of the shape 1 × length and returns logits,
    at every position or for the whole word. `positions` is the position table, if the module holds
    none. Three things are found by trying, unless they are given: whether the mask is `causal`;
    `at`, which is "first", "last" or "mean"; and whether the embedding is `scaled` by sqrt(width).
    The other keywords are those of `starfree.weights.build`.
    """
    if not isinstance(module, nn.Module):
        raise InputError(f"expected a torch.nn.Module, and not a {type(module).__name__}")
    trial = Trial((), samples, seed, tolerance)
    names = Options.of({"tokens": tokens}, READING).tokens or ()
    parts = EncoderParts(module, len(names), positions)
    ends, returned = Ends.in_python(tokens, parts.output.out_features, eos, read), list[Array]()

    def logits(word: Word) -> Array:
        found = module_logits(forward or module, ends.ids(word), parts.embedding.weight.device)
        returned.append(ends.ordered(floats(found, "the module's result")))
        return returned[-1]

    masks, scales = ([given] if given is not None else [True, False] for given in (causal, scaled))
    with _evaluating(module):
        count = int(ends.tokens.bos is None and not eos) + 1  # symbols, to fill two positions
        calls = parts.calls(lambda: logits(Word(ends.tokens.symbols[:1] * count, ((),) * count)))
        candidates = {
            f'causal={c}, at="{a}", scaled={s}': _candidate(parts, ends, calls, c, a, s)
            for c, a, s in product(masks, [at] if at else ["last", "first", "mean"], scales[::-1])
        }
        return agreeing(candidates, logits, trial, lambda: _causes(parts, np.vstack(returned)))


def _candidate(
    parts: EncoderParts, ends: Ends, calls: Calls, causal: bool, at: str, scaled: bool
) -> Transformer:
    table: Tensor = parts.embedding.weight
    if scaled:  # in the module's own type, so these are the very numbers that it goes on with
        table = table * math.sqrt(table.shape[1])
    places = [] if parts.positions is None else [parts.positions]
    keywords = ends.keywords(table, parts.output)
    keywords["final_norm"] = parts.encoder.norm
    if calls.norm_is_first:
        keywords["embedding_norm"] = parts.norm
    elif parts.norm is not None:
        second = parts.encoder.norm is not None or (at == "mean" and not calls.norms_each_position)
        keywords["hidden_norm" if second else "final_norm"] = parts.norm
    if at == "mean" and calls.reads_each_position and "hidden_norm" not in keywords:
        # A mean of logits rounds differently from the logits of a mean.
        identity = torch.eye(parts.output.out_features, dtype=table.dtype)
        keywords |= {"projection": keywords["output"], "output": identity}
    return assembled(
        **keywords,
        layers=parts.layers("j<=i" if causal else "1"),
        positions=[Positions(p, kind="absolute", first=ends.first_position) for p in places],
        at=at,
        float_types=set(float_types([table, parts.output, *parts.encoder.parameters()])),
    )


def _causes(parts: EncoderParts, results: Array) -> str:
    """Why the module may fit no candidate. `results` has a row for each of its answers."""
    ending = None
    if results.shape[1] > 1 and abs(results.sum(1) - 1).max() < _SQUASHED and results.min() >= 0:
        ending = "softmax"
    elif results.max() <= 0 and abs(np.exp(results).sum(1) - 1).max() < _SQUASHED:
        ending = "log_softmax"
    elif 0 <= results.min() <= results.max() <= 1:
        ending = "a sigmoid"
    causes = []
    if ending:
        causes.append(f"it seems to end in {ending}: pass a forward that returns the logits")
    if not all(layer.self_attn.batch_first for layer in parts.encoder.layers):
        causes.append("if it takes ids as length × batch, pass forward=lambda ids: module(ids.T)")
    usual = f"the module does more than embed, encode, pool and read out; {OTHER_WAYS}"
    return "; ".join(causes) or usual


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
