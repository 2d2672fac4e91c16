"""What an input is converted to, as the library, the command, the gate and the service name it."""

from __future__ import annotations

from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.options import EQUIVALENCE, Options
from starfree.inputs.kinds import BINARY_KINDS, INPUT_KINDS

TARGETS = (*INPUT_KINDS, "dot", "svg", "tikz", "hoa", "mona")
WITH_VECTORS = ("brasp", "transformer", "onnx")  # the other targets hold only a language
ATTENTIONS = ("hard", "softmax")
MASKS = ("non-strict", "leftmost")
LEARNING = ("next_symbols", "greedy", "arithmetic")  # the options of a check that `convert` takes


class Target(NamedTuple):
    """A kind and, for a model, its attention. Softmax is right up to `max_length` symbols."""

    kind: str
    attention: str | None = None  # None keeps a model as it is, and compiles to hard attention
    max_length: int | None = None
    masks: str | None = None  # what the attentions of a program keep to
    shallow: bool = False  # by way of the shallowest program that a search finds
    # The check by which a model's DFA is learnt, up to `max_length`.
    next_symbols: bool = False
    greedy: bool = False
    arithmetic: str | None = None

    @property
    def drops_empty_word(self) -> bool:
        """Whether no output of this sort has a verdict on it."""
        return self.shallow or self.kind in ("ltl", "crasp")

    @staticmethod
    def of(
        kind: str,
        attention: str | None = None,
        max_length: object = None,
        masks: str | None = None,
        shallow: bool = False,
        **check: object,
    ) -> Target:
        """Check what a caller has asked for."""
        if kind not in TARGETS:
            raise InputError(f"cannot convert to {kind!r}", f"the targets are {', '.join(TARGETS)}")
        if attention not in (None, *ATTENTIONS):
            raise InputError(f"attention takes one of hard, softmax, not {attention!r:.60}")
        if attention and kind not in BINARY_KINDS:
            raise InputError(f"{kind} has no attention", "that option is for transformer and onnx")
        if masks not in (None, *MASKS):
            raise InputError(f"masks takes one of {', '.join(MASKS)}, not {masks!r:.60}")
        if masks and kind != "brasp":
            raise InputError(f"masks are chosen for brasp, not for {kind}", "convert in two steps")
        if shallow and (masks or kind not in WITH_VECTORS):
            raise InputError(f"shallow is for {', '.join(WITH_VECTORS)}, with no choice of masks")
        if kind == "onnx" and attention == "hard":
            raise InputError("an ONNX model is written with softmax", "leave the attention out")
        attention = "softmax" if kind == "onnx" else attention
        given = Options.of({"max_length": max_length, **check}, EQUIVALENCE)
        if (length := given.max_length) is None and any(check.values()):
            raise InputError("a DFA is learnt only up to a length", "give --max-length")
        if length is not None and not 0 < length <= input_limits.NUMBER:
            raise InputError(f"the length must be from 1 to the limit of {input_limits.NUMBER:,}")
        learning = (getattr(given, name) for name in LEARNING)
        return Target(kind, attention, length, masks, bool(shallow), *learning)
