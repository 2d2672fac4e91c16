"""Words as padded tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

from starfree.core.errors import InputError
from starfree.core.words import Word
from starfree.models import transformer as model

Words: TypeAlias = Iterable[str | Sequence[str] | Word]


@dataclass(frozen=True, eq=False)
class Batch:
    """Words that `Transformer.encode` has checked and padded. It has no public members."""

    _reading: object  # a batch suits every model that reads words the same way
    _rows: Tensor  # words × positions, markers included
    _props: Tensor  # words × positions × propositions
    _counts: Tensor  # of the positions of each word


def as_batch(spec: model.Transformer, words: Words | Batch) -> Batch:
    if not isinstance(words, Batch):
        return encode(spec, words)
    if words._reading != _reading(spec):
        raise InputError("this batch was encoded by a model that reads words differently")
    return words


def encode(spec: model.Transformer, words: Words) -> Batch:
    if isinstance(words, str | Tensor) or not isinstance(words, Iterable):
        raise InputError("expected a list of words", 'one word is given as ["abba"]')
    layout = spec.layout
    read = [spec.word(word) for word in words]
    length = max(map(len, read), default=1)
    if read and spec.longest is not None and length > spec.longest:
        raise InputError(
            f"the position table covers {spec.longest} symbols, and a word has {length}"
        )
    letters = [("BOS",) * layout.bos + w.symbols + ("EOS",) * layout.eos for w in read]
    row = {letter: spec.row(letter) for letter in set().union(*letters)}
    shape = (len(read), layout.bos + length + layout.eos)
    rows = [[row[letter] for letter in w] + [0] * (shape[1] - len(w)) for w in letters]
    props = torch.zeros(*shape, len(layout.props), dtype=torch.bool)
    for k, word in enumerate(read):
        if word and layout.props:
            truths = [[prop in true for prop in layout.props] for true in word.props]
            props[k, int(layout.bos) : layout.bos + len(word)] = torch.tensor(truths)
    return Batch(
        _reading(spec),
        torch.tensor(rows, dtype=torch.long).reshape(shape),
        props,
        torch.tensor([len(w) for w in letters], dtype=torch.long),
    )


def _reading(spec: model.Transformer) -> object:
    return spec.layout.rows, spec.layout.props, spec.longest
