"""The activation functions: one record each, from which every domain takes what it needs.

To add one, add its record to `ACTIVATIONS`. The tests prove each record's facts in Arb.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from starfree.models.graph import Array

INF = math.inf
_ERF_END, _ERF_STEPS = (
    6,
    2**12,
)  # of a table: erf is 1 in float64 from there on; points in each unit

# Bounds on a quantity, as (low, high, bound): between low and high it is at most the bound. The
# first holds everywhere, and each later one is no greater than those before it.
Pieces: TypeAlias = tuple[tuple[float, float, float], ...]


class Primitives(NamedTuple):
    """What a formula may use besides `+` and `*`, for one kind of number."""

    relu: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    normal_cdf: Callable[[Any], Any]  # (1 + erf(x / √2)) / 2
    root_of_2_over_pi: Any = math.sqrt(2 / math.pi)


def _sigmoid(x: Array) -> Array:
    result: Array = np.negative(x)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.divide(1, result, out=result)


def erf(x: Array) -> Array:
    """The error function, which numpy lacks: a cubic about the nearest point of a table.

    The fourth derivative is below 4.5, so that is off by less than 2⁻⁵⁴, besides rounding.
    """
    values, slopes = _erf_table()
    offset = np.clip(x, -_ERF_END, _ERF_END, dtype=np.float64)
    point = np.rint(offset * _ERF_STEPS)
    with np.errstate(invalid="ignore"):  # for a NaN any entry will do
        index = point.astype(np.intp) + _ERF_END * _ERF_STEPS
    point /= _ERF_STEPS
    offset -= point
    result: Array = ((point * point * (2 / 3) - 1 / 3) * offset - point) * offset + 1
    result *= offset * slopes.take(index, mode="clip")
    result += values.take(index, mode="clip")
    return result.astype(x.dtype, copy=False)


@cache
def _erf_table() -> tuple[Array, Array]:
    points = np.arange(-_ERF_END * _ERF_STEPS, _ERF_END * _ERF_STEPS + 1) / _ERF_STEPS
    values = np.fromiter(map(math.erf, points.tolist()), np.float64)
    return values, 2 / math.sqrt(math.pi) * np.exp(-(points**2))


_NUMPY = Primitives(
    lambda x: np.maximum(x, 0), _sigmoid, np.tanh, lambda x: (1 + erf(x * math.sqrt(0.5))) / 2
)


class Activation(NamedTuple):
    """A function f with |f(x)| ≤ |x|, and the facts that bounds on it rest on.

    Far from 0 it is close to its `outline`, which is linear between its `kinks`.
    """

    formula: Callable[[Any, Primitives], Any]
    slope: Pieces  # |f'|
    curvature: Pieces  # |f''|, or nothing if f is its outline
    under: Pieces  # outline - f
    over: Pieces = ((-INF, INF, 0),)  # f - outline
    outline: Callable[[Array], Array] = _NUMPY.relu
    kinks: tuple[float, ...] = (0,)
    # Computing f(x) calls one elementary function, whose error is multiplied by |x| plus this.
    error_floor: float = 0

    def __call__(self, x: Array) -> Array:
        """f in the precision of the array, to within `Precision.activation_error`."""
        result: Array = self.formula(x, _NUMPY)
        return result


def bound_between(pieces: Pieces, low: Array, high: Array) -> Array:
    """The least bound that holds on each interval."""
    bounds = np.full(low.shape, float(pieces[0][2]))
    for start, end, bound in pieces[1:]:
        bounds[(start <= low) & (high <= end)] = bound
    return bounds


def _falling(everywhere: float, *further: tuple[float, float]) -> Pieces:
    """One bound for all x, and lesser ones that hold from some distance from 0 on."""
    sides = (((-INF, -start, bound), (start, INF, bound)) for start, bound in further)
    return ((-INF, INF, everywhere), *(piece for both in sides for piece in both))


def _gelu_tanh(x: Any, use: Primitives) -> Any:
    """x/2 · (1 + tanh(z)) for z = √(2/π) · (x + 0.044715 x³), as x · sigmoid(2z)."""
    factor = 2 * use.root_of_2_over_pi
    return x * use.sigmoid((x * x * (factor * 0.044715) + factor) * x)


_GELU = Activation(
    lambda x, use: x * use.normal_cdf(x),
    slope=((-INF, INF, 1.13), (-INF, 0, 0.51), (-INF, -0.5, 0.14), (-INF, -3, 0.013)),
    curvature=_falling(0.8, (2.9, 0.05)),
    under=_falling(0.171, (9, 1e-17)),
)
_TANH_GAP = _falling(0.24, (4, 7e-4), (21, 1e-17))

ACTIVATIONS = {
    "relu": Activation(
        lambda x, use: use.relu(x),
        slope=((-INF, INF, 1), (-INF, 0, 0)),
        curvature=(),
        under=_falling(0),
    ),
    "gelu": _GELU,
    "gelu_tanh": _GELU._replace(formula=_gelu_tanh),
    "silu": Activation(
        lambda x, use: x * use.sigmoid(x),
        slope=((-INF, INF, 1.101), (-INF, 0, 0.51), (-INF, -1, 0.101), (-INF, -6, 0.013)),
        curvature=_falling(0.501, (2, 0.052), (8, 0.0021)),
        under=_falling(0.279, (8, 0.0028), (44, 1e-17)),
    ),
    "tanh": Activation(
        lambda x, use: use.tanh(x),
        slope=_falling(1.001, (1, 0.43), (2, 0.072), (4, 0.0014)),
        curvature=_falling(0.78, (2, 0.14), (4, 0.003)),
        under=_TANH_GAP,
        over=_TANH_GAP,
        outline=lambda x: np.clip(x, -1, 1),
        kinks=(-1, 1),
        error_floor=1,
    ),
}
