"""Everything about a model but its tensors: what the `starfree` entry of a file's metadata says."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from starfree.core.caching import cached_property
from starfree.core.words import NO_SYMBOL
from starfree.languages.brasp.program import MASKS

FORMAT = 2  # the newest
ACTIVATIONS = ("relu", "gelu", "gelu_tanh")
NORMS = ("layer", "rms")


class HeadLayout(NamedTuple):
    """A hard head takes the unmasked position of greatest `query · key`, and `tie` says which.

    A softmax head has no `tie`. Its score is `scale * query · key - slope * |i - j|`.
    """

    mask: str  # a key of MASKS
    tie: str | None
    scale: float = 1.0
    slope: float = 0.0

    @property
    def softmax(self) -> bool:
        return self.tie is None

    def allows(self, i: Any, j: Any) -> Any:
        """Whether i may attend to j. They are numbers, or arrays of numpy or PyTorch."""
        before, here, after = MASKS[self.mask]
        return (j < i) & before | (j == i) & here | (j > i) & after

    def to_json(self) -> dict[str, Any]:
        if not self.softmax:
            return {"mask": self.mask, "tie": self.tie}
        slope = {"slope": self.slope} if self.slope else {}
        return {"mask": self.mask, "attention": "softmax", "scale": self.scale, **slope}


class NormLayout(NamedTuple):
    """A norm "before" a block changes only what the block reads. One "after" it follows the sum."""

    kind: str  # one of NORMS
    eps: float
    place: str = "before"


class LayerLayout(NamedTuple):
    """A layer is two residual blocks: its heads, and then a feed-forward network."""

    heads: tuple[HeadLayout, ...]
    activation: str = "relu"  # one of ACTIVATIONS
    attention_norm: NormLayout | None = None
    ffn_norm: NormLayout | None = None

    @property
    def norms(self) -> dict[str, NormLayout]:
        both = {"attention_norm": self.attention_norm, "ffn_norm": self.ffn_norm}
        return {key: norm for key, norm in both.items() if norm}

    def to_json(self) -> dict[str, Any]:
        return {
            "heads": [head.to_json() for head in self.heads],
            **({} if self.activation == "relu" else {"activation": self.activation}),
            **{key: norm._asdict() for key, norm in self.norms.items()},
        }


class Positions(NamedTuple):
    """A position table, whose row 0 belongs to position `first`."""

    kind: str  # "periodic" or "absolute"
    first: int


@dataclass(frozen=True)
class Layout:
    """The shape of a model. `metadata.read_layout` makes one from JSON, and checks it."""

    alphabet: tuple[str, ...]
    accept: str  # ">=0" or ">0"
    layers: tuple[LayerLayout, ...]
    rows: tuple[str | None, ...]  # what each embedding row stands for
    bos: bool = False
    eos: bool = False
    at: str | None = None  # left open, it is the last position
    props: tuple[str, ...] = ()
    positions: tuple[Positions, ...] = ()
    outputs: tuple[str, ...] = ("Y",)
    # The values of each categorical output. It has a row for each value, and takes the value of
    # the greatest row. The first wins a tie.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    final_norm: NormLayout | None = None  # before the read-out

    @cached_property
    def output_rows(self) -> dict[str, range]:
        """The rows of the read-out that belong to each output. A Boolean one has a single row."""
        rows, start = {}, 0
        for name in self.outputs:
            rows[name] = range(start, start + (len(self.categories.get(name, ())) or 1))
            start = rows[name].stop
        return rows

    @property
    def heads(self) -> list[HeadLayout]:
        return [head for layer in self.layers for head in layer.heads]

    @property
    def causal(self) -> bool:
        """Whether the outputs at a position depend on no later position."""
        return not any(MASKS[head.mask].after for head in self.heads)

    @property
    def real_step(self) -> str | None:
        """The first step that needs real arithmetic, in words. Without one, integers suffice."""
        return next(self._real_steps(), None)

    def _real_steps(self) -> Iterator[str]:
        for number, layer in enumerate(self.layers):
            if any(head.softmax for head in layer.heads):
                yield f"softmax in layers.{number}"
            if layer.norms:
                yield f"a norm in layers.{number}"
            if layer.activation != "relu":
                yield f"GELU in layers.{number}"
        if self.final_norm:
            yield "a final norm"

    @property
    def semantics(self) -> str:
        """The attention and the arithmetic that a verdict on this model is about."""
        kinds = {"softmax" if head.softmax else "hard attention" for head in self.heads}
        attention = " and ".join(sorted(kinds)) or "hard attention"
        return f"{attention}, {'real' if self.real_step else 'exact'} arithmetic"

    @property
    def format(self) -> int:
        """The oldest format that can hold the model."""
        return 2 if self.real_step or self.categories else 1

    def to_json(self) -> dict[str, Any]:
        outputs = [
            {"name": name, "values": self.categories[name]} if name in self.categories else name
            for name in self.outputs
        ]
        norm = self.final_norm
        optional = {
            "bos": self.bos,
            "eos": self.eos,
            "at": self.at,
            "props": list(self.props),
            "rows": self.rows != usual_rows(self.alphabet, self.bos, self.eos) and list(self.rows),
            "positions": [table._asdict() for table in self.positions],
            "outputs": outputs != ["Y"] and outputs,
            "final_norm": norm and {"kind": norm.kind, "eps": norm.eps},
        }
        return {
            "format": self.format,
            "alphabet": list(self.alphabet),
            "accept": self.accept,
            "layers": [layer.to_json() for layer in self.layers],
            **{key: value for key, value in optional.items() if value},
        }


def usual_rows(alphabet: tuple[str, ...], bos: bool, eos: bool) -> tuple[str, ...]:
    return (alphabet or (NO_SYMBOL,)) + ("BOS",) * bos + ("EOS",) * eos
