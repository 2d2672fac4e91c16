"""The forward pass in PyTorch, on a batch of words.

Hard attention lives on exact ties, and a matrix product may round two equal rows differently,
depending on where they lie in the batch. So whatever leads to an argmax is summed one coordinate
at a time, and equal inputs give equal bits. Matrix products serve softmax and the gradients.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from starfree.core.errors import InputError
from starfree.models.activations import ACTIVATIONS, Primitives
from starfree.models.format.layout import Layout
from starfree.models.graph import (
    Activate,
    Attend,
    Lookup,
    Multiply,
    Normalise,
    Rotate,
    TermwiseDomain,
    Tokens,
)
from starfree.torch.layers import Linear

_PRIMITIVES = Primitives(torch.relu, torch.sigmoid, torch.tanh, torch.special.ndtr)


class Forward(TermwiseDomain[Linear, Tensor]):
    """A value is words × positions × width, and `present` is false in the padding."""

    def __init__(
        self,
        layout: Layout,
        tokens: Tokens,
        present: Tensor,
        temperature: float | None,
        straight_through: bool,
    ) -> None:
        if temperature is None and straight_through:
            raise InputError("straight_through needs the temperature of its softmax")
        if temperature is not None and not (
            isinstance(temperature, int | float) and 0 < temperature < math.inf
        ):
            raise InputError(f"temperature must be a number above 0; it is {temperature!r:.60}")
        self._tokens, self._present = tokens, present
        self._temperature = temperature
        self._hard = temperature is None or straight_through  # whether an argmax gives the values
        self._ordered = self._hard and any(not head.softmax for head in layout.heads)
        self._ordered |= self._hard and layout.real_step is None

    def lookup(self, op: Lookup[Linear]) -> Tensor:
        first, *others = op.summands(self._tokens)
        return self.add(1, first, others)

    def affine(self, linear: Linear, x: Tensor) -> Tensor:
        if not self._ordered:
            return cast(Tensor, linear(x))
        with torch.no_grad():
            value = _ordered_product(x, linear.weight)
            value = value if linear.bias is None else value + linear.bias
        return _with_gradient(value, linear(x)) if torch.is_grad_enabled() else value

    def add(self, skip: int, x: Tensor, parts: Sequence[Tensor]) -> Tensor:
        return sum(parts, x).masked_fill(~self._present[:, :, None], 0)

    def multiply(self, op: Multiply, left: Tensor, right: Tensor) -> Tensor:
        return left * right

    def rotate(self, op: Rotate, x: Tensor) -> Tensor:
        frequencies, partners = op.planes(x.shape[-1])
        angles = self._tokens.place.to(x)[:, None] * x.new_tensor(frequencies)
        return cast(Tensor, x * angles.cos() + x[..., partners] * angles.sin())

    def activate(self, op: Activate, x: Tensor) -> Tensor:
        return cast(Tensor, ACTIVATIONS[op.activation].formula(x, _PRIMITIVES))

    def normalise(self, op: Normalise[Linear], x: Tensor) -> Tensor:
        if op.kind == "layer":
            x = x - self._mean(x)
        # The padding may be all 0, whose norm is not defined if eps is.
        square = (self._mean(x * x) + op.eps).masked_fill(~self._present[:, :, None], 1)
        return cast(Tensor, op.gain(x / square.sqrt()))

    def _mean(self, x: Tensor) -> Tensor:
        if self._ordered:
            return sum(x.unbind(-1), x.new_zeros(()))[..., None] / x.shape[-1]
        return x.mean(-1, keepdim=True)

    def attend(self, op: Attend, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        j = torch.arange(keys.shape[1], device=keys.device)
        allowed = op.rule.allows(j[:, None], j) & self._present[:, None, :]
        if op.rule.softmax:
            scores = queries @ keys.mT * op.rule.scale
            scores = scores - (j[:, None] - j).abs().to(scores) * op.rule.slope
            return _softmax(scores, allowed, 1) @ values
        if self._temperature is None:
            return _hard(op.rule.tie, queries, keys, values, allowed)
        shares = _softmax(queries @ keys.mT, allowed, self._temperature)
        if not self._hard:
            return shares @ values
        fetched = _hard(op.rule.tie, queries, keys, values, allowed)
        return _with_gradient(fetched, shares @ values.detach())


def _with_gradient(value: Tensor, smooth: Tensor) -> Tensor:
    return value + (smooth - smooth.detach())


def _ordered_product(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T`, summed from the first coordinate to the last."""
    columns = x.flatten(0, -2).T.contiguous()
    total = x.new_zeros(len(weight), columns.shape[1])
    for k, used in enumerate((weight != 0).sum(0).tolist()):
        if 4 * used > len(weight):
            total += weight[:, k, None] * columns[k]
        elif used:  # compiled models are wide and sparse
            rows = weight[:, k].nonzero()[:, 0]
            total[rows] += weight[rows, k, None] * columns[k]
    return total.T.reshape(*x.shape[:-1], len(weight))


def _hard(
    tie: str | None, queries: Tensor, keys: Tensor, values: Tensor, allowed: Tensor
) -> Tensor:
    scores, count = queries.new_zeros(allowed.shape), allowed.shape[-1]
    for query, key in zip(queries.detach().unbind(-1), keys.detach().unbind(-1), strict=True):
        scores += query[:, :, None] * key[:, None, :]
    if (allowed & ~scores.isfinite()).any():
        hint = "a weight is not finite, or the model needs .double()"
        raise InputError(f"an attention score is not finite in {scores.dtype}", hint)
    scores.masked_fill_(~allowed, -torch.inf)
    # argmax gives the first of equal maxima.
    leftmost = tie == "leftmost"
    chosen = scores.argmax(-1) if leftmost else count - 1 - scores.flip(-1).argmax(-1)
    fetched = values.gather(1, chosen[:, :, None].expand_as(values))
    return fetched.masked_fill(~allowed.any(-1, keepdim=True), 0)


def _softmax(scores: Tensor, allowed: Tensor, temperature: float) -> Tensor:
    """A row with no allowed position is 0. It is never all -inf, whose softmax is NaN."""
    found = allowed.any(-1, keepdim=True)
    scores = scores.masked_fill(~allowed, -torch.inf).masked_fill(~found, 0)
    # With the greatest score at 0, a low temperature cannot overflow to +inf.
    scores = scores - scores.detach().amax(-1, keepdim=True)
    return (scores / temperature).softmax(-1) * found
