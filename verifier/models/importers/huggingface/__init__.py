"""Reads a Hugging Face folder as a transformer, without PyTorch, `transformers` or pickles."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from starfree.core.errors import InputError, located
from starfree.core.options import Options
from starfree.models.importers.arrays import matrix
from starfree.models.importers.builder import assembled
from starfree.models.importers.folder import CONFIG, TOKENIZER, json_object, unpack
from starfree.models.importers.huggingface.bert import BERT
from starfree.models.importers.huggingface.config import OTHER_MODELS, Config
from starfree.models.importers.huggingface.gpt2 import GPT2
from starfree.models.importers.huggingface.gpt_neox import GPT_NEOX
from starfree.models.importers.huggingface.llama import LLAMA, MISTRAL, QWEN2
from starfree.models.importers.huggingface.tokenizer import (
    read_tokenizer,
    token_names,
    with_template,
)
from starfree.models.importers.huggingface.weights import Parts, Weights
from starfree.models.importers.read_out import Ends
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

ARCHITECTURES = {
    "gpt2": GPT2,
    "llama": LLAMA,
    "mistral": MISTRAL,
    "qwen2": QWEN2,
    "gpt_neox": GPT_NEOX,
    "bert": BERT,
}


def read(name: str, content: bytes, options: Options, budget: Budget) -> Transformer:
    """The model in a folder, from what `folder.pack` made of it."""
    with located(name):
        files = unpack(content)
    with located(path := os.path.join(name, CONFIG)):
        given = json_object(files.get(CONFIG, b""))
        model_type = given.get("model_type", "gpt2")
        if not isinstance(model_type, str) or model_type not in ARCHITECTURES:
            message = f"the setting model_type = {json.dumps(model_type):.60} is not supported"
            raise InputError(message, f"these are: {', '.join(ARCHITECTURES)}; {OTHER_MODELS}")
    keys, prefix, buffers, parts_of, aliases = ARCHITECTURES[model_type]
    given |= {key: given.pop(alias) for alias, key in aliases.items() if alias in given}
    config, weights = Config(given, keys, path), Weights(name, files, prefix, buffers, budget)
    with located(weights.path):
        parts = parts_of(config, weights)
        weights.require_all_taken(model_type)
    with located(name):
        ends = _ends(name, files, config, parts, options)
        model = assembled(
            **ends.keywords(parts.embedding, parts.read_out.output),
            **parts.read_out.hidden,
            name=name,
            layers=parts.layers,
            positions=parts.positions(ends.first_position),
            embedding_norm=parts.embedding_norm,
            final_norm=parts.final_norm,
            at=parts.read_out.at,
            context=parts.context,
            float_types={*weights.float_types, str(config["dtype"] or config["torch_dtype"])},
            budget=budget,
        )
    if config["is_causal"] not in (None, model.layout.causal):
        raise config.unsupported("is_causal", OTHER_MODELS)
    return model


def _ends(
    folder: str, files: Mapping[str, bytes], config: Config, parts: Parts, options: Options
) -> Ends:
    count, head = len(parts.embedding), parts.read_out
    special, tokenizer = config.special_ids(count), None
    if TOKENIZER in files:
        with located(os.path.join(folder, TOKENIZER)):
            tokenizer = read_tokenizer(files[TOKENIZER])
            special = with_template(special, tokenizer)
    # A causal classifier is read at the last id that is not padding.
    skips_eos = not head.generates and head.at == "last" and special.pad in special.eos
    if skips_eos:
        special = special._replace(eos=tuple(k for k in special.eos if k != special.pad))
    tokens = token_names(count, special, tokenizer, options, head.generates)
    # What a tokenizer adds to a whole text, a causal language model is to produce itself.
    continues = head.generates and head.at == "last"
    by_tokenizer = bool(tokenizer and tokenizer.after) and not continues and tokens.eos is not None
    append_eos = by_tokenizer or (options.append_eos and tokens.eos is not None)
    if head.generates:
        return Ends.of(tokens, count, append_eos, "tokens")
    width = len(matrix(head.output.weight, "the classifier"))
    return Ends.of(
        tokens, width, append_eos, "classes" if width > 1 else None, config.labels(width)
    )
