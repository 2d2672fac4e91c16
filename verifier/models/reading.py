"""Settles how a model is read: what its token ids are, and what its read-out's rows mean.

Each answer comes from the model's own files or from an option. Where two are possible, the model
is refused, and the hint names the option that chooses.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import BOS_AND_EOS, MARKERS, is_unused_token, unused_token
from starfree.core.options import UNUSED_TOKEN

CLASS = "label"  # the name of the categorical output of a model with more than two classes


@dataclass(frozen=True)
class TokenNames:
    """The name of each token id: a symbol, "BOS", "EOS", "BOS+EOS", or "id N" if it is unused."""

    names: tuple[str, ...]

    @staticmethod
    def of(given: Iterable[str]) -> TokenNames:
        """From the names as `--tokens` has them."""
        names = (unused_token(k) if name == UNUSED_TOKEN else name for k, name in enumerate(given))
        return TokenNames(tuple(names))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        special = (*MARKERS, BOS_AND_EOS)
        return tuple(n for n in self.names if n not in special and not is_unused_token(n))

    @cached_property
    def bos(self) -> int | None:
        return self._id("BOS")

    @cached_property
    def eos(self) -> int | None:
        return self._id("EOS")

    def _id(self, marker: str) -> int | None:
        return next((k for k, n in enumerate(self.names) if n in (marker, BOS_AND_EOS)), None)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The name of each id's output. To produce an id that has both roles is to end."""
        return tuple("EOS" if name == BOS_AND_EOS else name for name in self.names)

    @cached_property
    def output_order(self) -> list[int]:
        """The ids, with EOS first, since a model accepts by its first output."""
        eos = self.eos
        return sorted(range(len(self)), key=lambda k: k != eos)


def outputs_of(width: int, tokens: TokenNames, append_eos: bool, said: str | None) -> str:
    """What a read-out of so many rows has: "one" output, "classes", or one for each of "tokens"."""
    if said == "tokens" and width != len(tokens):
        message = f"it has {width} outputs, and not one for each of its {len(tokens)} tokens"
        raise InputError(message, "name each id in order, with - for one that is unused")
    if width < 1 or (said == "classes" and width == 1):
        raise InputError(f"it has {'one' if width else 'no'} output, and so no classes")
    eos_is_output = tokens.eos is not None and not append_eos  # it has no other use
    if said is None and width == len(tokens) > 1 and not eos_is_output:
        message = f"its {width} outputs may be {width} classes, or one for each token"
        raise InputError(message, "say which, with --read classes or --read tokens")
    kind = said or ("one" if width == 1 else "tokens" if width == len(tokens) else "classes")
    if append_eos and tokens.eos is None:
        raise InputError("--append-eos needs the id of EOS", "name it in --tokens")
    if eos_is_output and kind != "tokens":
        unnamed = "BOS" if tokens.bos == tokens.eos else UNUSED_TOKEN
        raise InputError(
            f"id {tokens.eos} is EOS, which is no output of this model and is not put in",
            f"--append-eos puts it after the word; if the model gets none, name that id {unnamed}"
            " in --tokens",
        )
    return kind
