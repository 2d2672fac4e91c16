"""The two ends of a model that takes token ids, in the terms of the weights format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.core.names import BOS_AND_EOS
from starfree.core.options import READING, Options
from starfree.core.words import Word
from starfree.models.graph import Array
from starfree.models.importers.arrays import stored_map, stored_table
from starfree.models.importers.parts import Linear
from starfree.models.reading import CLASS, TokenNames, outputs_of


@dataclass(frozen=True)
class Ends:
    """What the rows of the embedding and of the read-out stand for."""

    tokens: TokenNames
    append_eos: bool
    outputs: Sequence[str | dict[str, object]]  # as the metadata has them
    order: Sequence[int]  # the owner's rows of the read-out, in the order of `outputs`
    has_verdict: bool

    @staticmethod
    def of(
        tokens: TokenNames,
        width: int,
        append_eos: bool,
        said: str | None,
        labels: Sequence[str] = (),
    ) -> Ends:
        """For a read-out of `width` rows. `labels` names them if they are more than two classes."""
        if outputs_of(width, tokens, append_eos, said) == "tokens":
            order = tokens.output_order
            names = [tokens.outputs[k] for k in order]
            return Ends(tokens, append_eos, names, order, tokens.eos is not None)
        output: str | dict[str, object] = "Y" if width == 1 else {"name": "Y", "classes": 2}
        if width > 2:
            output = {"name": CLASS, "values": list(labels or map(str, range(width)))}
        return Ends(tokens, append_eos, [output], range(width), True)

    @staticmethod
    def in_python(tokens: str | Sequence[str], width: int, eos: bool, read: str | None) -> Ends:
        """From the keywords of `from_module`, by which a row for each id means just that."""
        options = Options.of({"tokens": tokens or (), "append_eos": eos, "read": read}, READING)
        names = TokenNames.of(options.tokens or ())
        if eos and names.eos is None:
            raise InputError("eos=True needs the id of EOS in tokens")
        try:
            return Ends.of(
                names, width, eos, read or ("tokens" if width == len(names) > 2 else None)
            )
        except InputError as error:
            hint = re.sub(r"--read (\w+)", r'read="\1"', error.hint or "")
            hint = hint.replace("--append-eos", "eos=True").replace("--tokens", "tokens")
            raise InputError(error.message, hint or None) from None

    @property
    def first_position(self) -> int:
        """The position of the first id, since the first symbol is at 1."""
        return int(self.tokens.bos is None)

    def ids(self, word: Word) -> list[int]:
        """What the owner's model is given for a word."""
        tokens, by_name = self.tokens, {name: k for k, name in enumerate(self.tokens.names)}
        ids = [tokens.bos, *(by_name[s] for s in word.symbols), *[tokens.eos] * self.append_eos]
        return [k for k in ids if k is not None]

    def ordered(self, logits: Array) -> Array:
        """The owner's logits, as positions × rows in the order of `outputs`."""
        if logits.size % len(self.order):
            shape = list(logits.shape)
            raise InputError(f"forward does not return the logits of the read-out, but {shape}")
        return logits.reshape(-1, len(self.order))[:, self.order]

    def keywords(self, embedding: object, output: object) -> dict[str, Any]:
        """Those of `assembled` that concern the two ends."""
        names, table = self.tokens.names, stored_table(embedding, "embedding")
        used = {*self.tokens.symbols, "BOS", *["EOS"] * self.append_eos}
        rows = ["BOS" if name == BOS_AND_EOS else name if name in used else None for name in names]
        if self.append_eos and BOS_AND_EOS in names:  # in a file, each marker has its own row
            rows, table = [*rows, "EOS"], np.vstack([table, table[names.index(BOS_AND_EOS)]])
        weight, bias = stored_map(output, "output")
        return {
            "rows": rows,
            "tokens": names,
            "embedding": table,
            "output": Linear(weight[self.order], None if bias is None else bias[self.order]),
            "outputs": self.outputs,
            "accept": ">0",
            "has_verdict": self.has_verdict,
        }
