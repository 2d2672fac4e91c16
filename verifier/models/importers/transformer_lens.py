"""A state dict of TransformerLens, in the names of `HookedTransformer` or in those of version 4."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, product, takewhile
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.models.format.tensors import TensorChecker
from starfree.models.graph import Array
from starfree.models.importers.agreement import Trial, agreeing
from starfree.models.importers.answers import is_verdict, module_logits
from starfree.models.importers.arrays import float_types, floats
from starfree.models.importers.builder import assembled
from starfree.models.importers.huggingface.config import ACTIVATIONS
from starfree.models.importers.parts import Layer, Linear, MultiHead, Norm, Positions, Rotary
from starfree.models.importers.read_out import Ends
from starfree.models.transformer import Transformer

_BUFFERS = re.compile(r".*\.(mask|IGNORE|rotary_sin|rotary_cos|bias_mask|masked_bias|inv_freq)")
# Each map of the old names is in × out, with a leading axis for the heads if it has them.
_OLD_MAP = re.compile(r"_?([Wb])_(Q|K|V|O|in|out|gate|U)")
_OLD_NAMES = {"W_E": "weight", "W_pos": "weight", "w": "weight", "b": "bias"}
_BARE = ("none", "layer", "rms")  # what a norm without tensors may be
_OTHER_WAYS = "any other model comes in as an ONNX file"
_REFUSED = (
    *("attn_scores_soft_cap", "output_logits_soft_cap"),
    *("use_local_attn", "use_NTK_by_parts_rope"),
)
_CAUSES = (
    "the likely causes are the keywords activation, causal, eps, scale, rotary and parallel; a "
    "start token that only one of the two adds; or local attention, shortformer positions or a "
    "soft cap, which are not supported"
)


def from_transformer_lens(
    state: Mapping[str, object],
    tokens: str | Sequence[str],
    *,
    forward: Callable[[Any], object],
    causal: bool,
    activation: str | None = None,
    norm: str | None = None,
    eps: float = 1e-5,
    heads: int | None = None,
    scale: float | None = None,
    rotary: Rotary | None = None,
    parallel: bool = False,
    context: int | None = None,
    eos: bool = False,
    at: str = "last",
    read: str | None = None,
    tolerance: float | None = 1e-3,
    words: Iterable[str | Sequence[str] | Word] = (),
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer with these tensors, if it agrees with `forward` on sample words.

    `tokens`, `eos` and `read` are as for `from_module`. `forward` is as for `build`, with its
    logits in the order of the ids; or it is the PyTorch module itself, which is given ids.

    A state dict holds no settings. `activation` is needed if the blocks have an MLP. `norm` is
    "layer", "rms" or "none" for the norms that have no tensors. That and the number of `heads` are
    found by trying if they are left out. `scale` is 1 / sqrt(d_head) by default. `context`
    is `n_ctx`, for a model without a position table; by default the module or its mask says.
    """
    if not isinstance(state, Mapping) or not isinstance(causal, bool):
        raise InputError("state must be a state dict, and causal must be True or False")
    weights, settings = _State(state, eps), getattr(forward, "cfg", None)
    _require_as_set(settings, eps, activation)
    masks = (len(floats(state[key], key)) for key in state if str(key).endswith(".attn.mask"))
    context = context or getattr(settings, "n_ctx", None) or next(masks, None)
    ends = Ends.in_python(tokens, weights.rows("unembed"), eos, read)

    def layer(name: str, heads: int, bare: str) -> Layer:
        attention = MultiHead(
            query=weights.linear(f"{name}.attn.q"),
            key=weights.linear(f"{name}.attn.k"),
            value=weights.linear(f"{name}.attn.v"),
            out=weights.linear(f"{name}.attn.o"),
            heads=heads,
            mask="j<=i" if causal else "1",
            scale=(weights.rows(f"{name}.attn.q") / heads) ** -0.5 if scale is None else scale,
            rotary=rotary,
        )
        alone = Layer(
            [attention], attention_norm=weights.norm(f"{name}.ln1", bare), norm_place="before"
        )
        if f"{name}.mlp.in" not in weights:
            return alone
        if not isinstance(activation, str):
            raise InputError(f"{name} has an MLP", 'name its activation, as in activation="gelu"')
        return replace(
            alone,
            gate=weights.linear(f"{name}.mlp.gate") if f"{name}.mlp.gate" in weights else None,
            up=weights.linear(f"{name}.mlp.in"),
            down=weights.linear(f"{name}.mlp.out"),
            activation=ACTIVATIONS.get(activation, activation),
            ffn_norm=weights.norm(f"{name}.ln2", bare),
            parallel=parallel,
        )

    def model(heads: int, bare: str) -> Transformer:
        tables = [weights.take("pos_embed.weight", 2)] if "pos_embed" in weights else []
        return assembled(
            **ends.keywords(weights.take("embed.weight", 2), weights.linear("unembed")),
            layers=[layer(name, heads, bare) for name in weights.blocks],
            positions=[Positions(t, kind="absolute", first=ends.first_position) for t in tables],
            final_norm=weights.norm("ln_final", bare),
            at=at,
            context=None if tables else context,
            float_types=set(float_types(list(state.values()))),
        )

    def answer(word: Word) -> object:
        given = module_logits(forward, ends.ids(word)) if is_module else forward(word)
        return given if is_verdict(given) else ends.ordered(floats(given, "the result of forward"))

    if heads is not None and (type(heads) is not int or heads < 1):
        raise InputError(f"heads must be a whole number above 0; it is {heads!r:.60}")
    choices = product([heads] if heads else weights.head_counts(rotary), [norm] if norm else _BARE)
    candidates = {f'heads={count}, norm="{bare}"': model(count, bare) for count, bare in choices}
    for name in sorted(weights.left):
        raise InputError(f"the tensor {name} has no place in starfree's format", _OTHER_WAYS)
    is_module = hasattr(forward, "state_dict")
    return agreeing(candidates, answer, Trial(words, samples, seed, tolerance), lambda: _CAUSES)


def _require_as_set(settings: object, eps: float, activation: str | None) -> None:
    """These settings of a module may move its logits too little for the samples to show it."""
    for key in _REFUSED:
        if (getattr(settings, key, None) or 0) > 0:
            raise InputError(f"the module's setting {key} is not supported", _OTHER_WAYS)
    if (own := getattr(settings, "eps", eps)) != eps:
        raise InputError(f"the module's norms have the eps {own}", f"pass eps={own}")
    own = getattr(settings, "act_fn", None) or activation
    if (
        activation
        and len({ACTIVATIONS.get(name, name) for name in map(str, (own, activation))}) > 1
    ):
        raise InputError(f"the module has the activation {own}", f'pass activation="{own}"')


class _State:
    """The tensors under the new names, each map out × in."""

    def __init__(self, state: Mapping[str, object], eps: float) -> None:
        self._arrays: dict[str, Array] = {}
        self._eps, self._heads = eps, 0
        for key, tensor in state.items():
            if not _BUFFERS.fullmatch(name := str(key).replace("_orig_mod.", "")):
                self._add(name, floats(tensor, name))
        for name in (str(key).replace("W_gate", "b_in") for key in state if "W_gate" in str(key)):
            if floats(state.get(name, 0), name).any():
                message = f"{name} is added after the gate's product, which is not supported"
                raise InputError(message, _OTHER_WAYS)
        self._checker, self.left = TensorChecker(self._arrays), set(self._arrays)
        self.blocks = list(
            takewhile(lambda n: f"{n}.attn.q" in self, map("blocks.{}".format, count()))
        )

    def _add(self, name: str, array: Array) -> None:
        start, _, end = name.rpartition(".")
        if not (match := _OLD_MAP.fullmatch(end)):
            self._arrays[f"{start}.{_OLD_NAMES.get(end, end)}"] = array
            return
        kind, part = match.groups()
        name = start if part == "U" else f"{start}.{part.lower()}"
        if array.ndim == 3:
            self._heads = len(array) if part == "Q" else self._heads
            array = np.vstack(list(array)) if part == "O" else np.hstack(list(array))
        self._arrays |= (
            {f"{name}.weight": array.T} if kind == "W" else {f"{name}.bias": array.ravel()}
        )

    def __contains__(self, name: str) -> bool:
        return f"{name}.weight" in self._arrays

    def take(self, name: str, axes: int) -> Array:
        self.left.discard(name)
        return self._checker.checked(name, *[None] * axes)

    def rows(self, name: str) -> int:
        return len(self.take(f"{name}.weight", 2))

    def _bias(self, name: str) -> Array | None:
        return self.take(f"{name}.bias", 1) if f"{name}.bias" in self._arrays else None

    def linear(self, name: str) -> Linear:
        return Linear(self.take(f"{name}.weight", 2), self._bias(name))

    def norm(self, name: str, bare: str) -> Norm | None:
        """`bare` is its kind if it has no tensors."""
        if name not in self:
            return None if bare == "none" else Norm(kind=bare, eps=self._eps)
        gain, bias = self.take(f"{name}.weight", 1), self._bias(name)
        return Norm(gain, bias, kind="rms" if bias is None else "layer", eps=self._eps)

    def head_counts(self, rotary: Rotary | None) -> list[int]:
        """The old names keep the heads apart. The new ones allow any number that fits."""
        if self._heads or not self.blocks:
            return [self._heads]
        queries, keys = (self.rows(f"blocks.0.attn.{part}") for part in "qk")
        least = 2 * len(floats(rotary.frequencies, "rotary")) if rotary else 1
        sizes = range(max(least, 1), queries + 1)
        return [queries // size for size in sizes if queries % size == keys % size == 0] or [1]
