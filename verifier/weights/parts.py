"""The parts of a model, as its owner describes them to `build`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True, eq=False)
class Linear:
    """The map `weight @ x + bias`. The weight is out × in, as in `torch.nn.Linear`."""

    weight: object
    bias: object = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Head:
    """A head that scores `query(x_i) · key(x_j)` and gives `out(value(x_j))`, or `value(x_j)`.

    With a `tie` it has hard attention. With a `scale` instead, it takes the softmax of
    `scale * score - slope * |i - j|`.

    Where the mask leaves no position, it gives the bias of `out` if `empty` is "bias", and nothing
    if it is "zero". `empty` must be given whenever the two differ.
    """

    query: object
    key: object
    value: object
    out: object = None
    mask: str
    tie: str | None = None
    scale: float | None = None
    slope: float | None = None
    empty: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Bilinear:
    """A `Head` whose score is `x_i @ score @ x_j`."""

    score: object
    value: object
    out: object = None
    mask: str
    tie: str | None = None
    scale: float | None = None
    slope: float | None = None
    empty: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Fused:
    """Several heads, laid out as in `torch.nn.MultiheadAttention`.

    The rows of `in_proj` are all queries, then all keys, then all values. `out_proj` reads the
    values of the heads side by side. `mask`, `tie`, `scale` and `slope` are each one for all heads,
    or a list.
    """

    in_proj: object
    out_proj: object
    heads: int
    mask: str | Sequence[str]
    tie: str | Sequence[str] | None = None
    scale: float | Sequence[float] | None = None
    slope: float | Sequence[float] | None = None
    empty: str | None = None


@dataclass(frozen=True, eq=False)
class Norm:
    """A norm of the kind "layer" or "rms". Without a `weight` it has no gain of its own."""

    weight: object = None
    bias: object = None
    _: KW_ONLY
    kind: str
    eps: float


@dataclass(frozen=True, eq=False)
class Layer:
    """`c = x + the sum of the heads`, and then `c + down(activation(up(c)))` if there is a block.

    Each of the two sums may have a norm. `norm_place` is "before" if that applies to what the heads
    or the block read, and "after" if it applies to the sum.
    """

    heads: Sequence[Head | Bilinear | Fused] = ()
    _: KW_ONLY
    up: object = None
    down: object = None
    activation: str = "relu"  # or "gelu" or "gelu_tanh"
    attention_norm: object = None
    ffn_norm: object = None
    norm_place: str | None = None


@dataclass(frozen=True, eq=False)
class Positions:
    """A table that is "absolute" or "periodic", and whose row 0 belongs to position `first`.

    The first symbol is at position 1, and BOS is at position 0.
    """

    table: object
    _: KW_ONLY
    kind: str
    first: int
