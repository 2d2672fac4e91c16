"""The parts of a model, as its owner describes them to `build`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Linear:
    """The map `weight @ x + bias`. The weight is out × in, as in `torch.nn.Linear`."""

    weight: object
    bias: object = None


@dataclass(frozen=True, eq=False)
class Rotary:
    """Turns pairs of a head's query and key coordinates by a frequency times the 0-based index.

    With n frequencies, the k-th pair is (k, n + k) if `pairs` is "halves", and (2k, 2k + 1) if it
    is "adjacent". Further coordinates stay as they are.
    """

    frequencies: object
    _: KW_ONLY
    pairs: str

    @staticmethod
    def from_base(size: int, base: float = 10000.0, *, pairs: str) -> Rotary:
        """The usual `1 / base ** (2k / size)`, in the float32 steps in which it is computed."""
        exponents = np.arange(0, size, 2, dtype=np.float32) / np.float32(max(size, 1))
        powers = float(np.float32(base)) ** exponents.astype(np.float64)
        return Rotary(1 / powers.astype(np.float32), pairs=pairs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Attention:
    """What every kind of head has. With several heads, each of the first four may be a list.

    With a `tie` it has hard attention. With a `scale` instead, it takes the softmax of
    `scale * score - slope * |i - j|`.

    Where the mask leaves no position, it gives the bias of its output map if `empty` is "bias",
    and nothing if it is "zero". `empty` must be given whenever the two differ.
    """

    mask: str | Sequence[str]
    tie: str | Sequence[str] | None = None
    scale: float | Sequence[float] | None = None
    slope: float | Sequence[float] | None = None
    rotary: Rotary | None = None
    empty: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Head(Attention):
    """A head that scores `query(x_i) · key(x_j)` and gives `out(value(x_j))`, or `value(x_j)`."""

    query: object
    key: object
    value: object
    out: object = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Bilinear(Attention):
    """A `Head` whose score is `x_i @ score @ x_j`."""

    score: object
    value: object
    out: object = None


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiHead(Attention):
    """Several heads, each with its share of the rows of three maps and of the columns of `out`.

    If `key` and `value` have rows for fewer heads, neighbouring heads share theirs.
    """

    query: object
    key: object
    value: object
    out: object
    heads: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Fused(Attention):
    """Several heads, laid out as in `torch.nn.MultiheadAttention`.

    The rows of `in_proj` are all queries, then all keys, then all values. `out_proj` reads the
    values of the heads side by side.
    """

    in_proj: object
    out_proj: object
    heads: int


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
    or the block read, and "after" if it applies to the sum. With a `gate`, the hidden units are
    `activation(gate(c)) * up(c)`. A `parallel` block reads x in place of c.
    """

    heads: Sequence[Attention] = ()
    _: KW_ONLY
    gate: object = None
    up: object = None
    down: object = None
    activation: str = "relu"  # or "gelu", "gelu_tanh", "silu" or "tanh"
    attention_norm: object = None
    ffn_norm: object = None
    norm_place: str | None = None
    parallel: bool = False


@dataclass(frozen=True, eq=False)
class Positions:
    """A table that is "absolute" or "periodic", and whose row 0 belongs to position `first`.

    The first symbol is at position 1, and BOS is at position 0.
    """

    table: object
    _: KW_ONLY
    kind: str
    first: int
