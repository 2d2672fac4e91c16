"""Reads a Hugging Face GPT-2 folder as a transformer of format 2, without torch or pickles."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from starfree.core.errors import InputError, located
from starfree.core.options import Options
from starfree.models.format.layout import (
    HeadLayout,
    LayerLayout,
    Layout,
    NormLayout,
    Positions,
)
from starfree.models.format.reader import decoded, stored_tensors
from starfree.models.format.tensors import TensorChecker, assemble
from starfree.models.importers.folder import CONFIG, TOKENIZER, WEIGHTS, json_object, unpack
from starfree.models.importers.fused import StoredMap, split_heads
from starfree.models.importers.gpt2_config import Gpt2Config, read_config
from starfree.models.importers.tokenizer import (
    SpecialIds,
    read_tokenizer,
    token_names,
    with_template,
)
from starfree.models.reading import Tokens
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget

# Older files store the causal mask, which `transformers` ignores when it loads them.
_MASK_BUFFER = re.compile(r"(transformer\.)?h\.\d+\.attn\.(masked_)?bias")


def read(name: str, content: bytes, options: Options, budget: Budget) -> Transformer:
    """The model in a folder, from what `folder.pack` made of it."""
    with located(name):
        files = unpack(content)
    with located(os.path.join(name, CONFIG)):
        given = json_object(files.get(CONFIG, b""))
        config = read_config(files[CONFIG])
    ids = (given.get(f"{role}_token_id") for role in ("bos", "eos", "pad"))
    bos, eos, pad = (k if type(k) is int and 0 <= k < config.vocab_size else None for k in ids)
    special, tokenizer = SpecialIds(bos, () if eos is None else (eos,), pad), None
    if TOKENIZER in files:
        with located(os.path.join(name, TOKENIZER)):
            tokenizer = read_tokenizer(files[TOKENIZER])
            special = with_template(special, tokenizer)
    with located(os.path.join(name, WEIGHTS)):
        source = TensorChecker(_arrays(stored_tensors(files.get(WEIGHTS, b""), budget)))
    with located(name):
        generates = "score.weight" not in source.tensors
        tokens = token_names(config.vocab_size, special, tokenizer, options, generates)
    with located(os.path.join(name, WEIGHTS)):
        tensors = _body(source, config)
        outputs, tensors["output.weight"] = _read_out(source, config, tokens)
        for unknown in sorted(source.tensors.keys() - source.taken.keys()):
            hint = f"check n_layer in {CONFIG}; a model with other parts comes in as an ONNX file"
            raise InputError(f"the tensor {unknown} is no part of this GPT-2", hint)
        return assemble(name, _layout(config, tokens, outputs), tensors)


def _arrays(stored: Mapping[str, dict[str, Any]]) -> dict[str, Array]:
    """The weights, by their names without the prefix."""
    arrays = {}
    for key, view in stored.items():
        if (name := key.removeprefix("transformer.")) in arrays:
            raise InputError(f"the tensor {name} is there with the prefix transformer. and without")
        if not _MASK_BUFFER.fullmatch(key):
            arrays[name] = decoded(key, view)
    return arrays


def _layout(config: Gpt2Config, tokens: Tokens, outputs: Sequence[str]) -> Layout:
    norm, bos = NormLayout("layer", float(config.layer_norm_epsilon)), tokens.bos is not None
    heads = [HeadLayout("j<=i", None, config.scale(k)) for k in range(config.n_layer)]
    return Layout(
        alphabet=tokens.symbols,
        accept=">0",
        layers=tuple(
            LayerLayout((h,) * config.n_head, config.activation, norm, norm) for h in heads
        ),
        rows=tokens.rows(append_eos=False),
        bos=bos,
        at="last",
        positions=(Positions("absolute", 0 if bos else 1),),
        outputs=tuple(outputs),
        final_norm=norm,
    )


def _body(source: TensorChecker, config: Gpt2Config) -> dict[str, Array]:
    """All tensors but the read-out, under starfree's names."""
    width, hidden = config.n_embd, config.n_inner or 4 * config.n_embd

    def stored(name: str, *shape: int) -> StoredMap:  # GPT-2's weights are in × out
        weight = source.take(f"{name}.weight", *shape, hint=f"that shape follows from {CONFIG}")
        return StoredMap(weight.T, source.take(f"{name}.bias", shape[-1], hint=None))

    # Of two tied tensors, a file may keep either one.
    tied = config.tie_word_embeddings and "wte.weight" not in source.tensors
    embedding = "lm_head" if tied and "lm_head.weight" in source.tensors else "wte"
    tensors = {
        "embedding.weight": _table(source, embedding, config.vocab_size, width),
        "positions.0.weight": _table(source, "wpe", config.n_positions, width),
        **stored("ln_f", width).named("final_norm"),
    }
    for number in range(config.n_layer):
        theirs, ours = f"h.{number}", f"layers.{number}"
        inward = stored(f"{theirs}.attn.c_attn", width, 3 * width)
        outward = stored(f"{theirs}.attn.c_proj", width, width)
        for k, head in enumerate(split_heads(inward, outward, config.n_head, theirs)):
            tensors |= head.named(f"{ours}.heads.{k}")
        tensors |= stored(f"{theirs}.ln_1", width).named(f"{ours}.attention_norm")
        tensors |= stored(f"{theirs}.ln_2", width).named(f"{ours}.ffn_norm")
        tensors |= stored(f"{theirs}.mlp.c_fc", width, hidden).named(f"{ours}.ffn.up")
        tensors |= stored(f"{theirs}.mlp.c_proj", hidden, width).named(f"{ours}.ffn.down")
    return tensors


def _table(source: TensorChecker, name: str, rows: int, width: int) -> Array:
    return source.take(f"{name}.weight", rows, width, hint=f"that shape follows from {CONFIG}")


def _read_out(source: TensorChecker, config: Gpt2Config, tokens: Tokens) -> tuple[list[str], Array]:
    """The names of the outputs, and their rows."""
    if "score.weight" in source.tensors:  # a classifier
        hint = "a classifier needs num_labels = 1, or else comes in as an ONNX file"
        return ["Y"], source.take("score.weight", 1, config.n_embd, hint=hint)
    tied = config.tie_word_embeddings and "lm_head.weight" not in source.tensors
    table = _table(source, "wte" if tied else "lm_head", config.vocab_size, config.n_embd)
    return [tokens.outputs[k] for k in tokens.output_order], table[tokens.output_order]
