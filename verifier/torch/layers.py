"""The layers of `starfree.torch`. Their parameters have the names of the file's tensors.

Hard attention lives on exact ties, and a matrix product may round two equal rows differently,
depending on where they lie in the batch. So whatever leads to an argmax is summed one coordinate
at a time, and equal inputs give equal bits. Matrix products serve softmax and the gradients.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from starfree.core.errors import InputError
from starfree.languages.brasp.program import MASKS
from starfree.languages.transformer import layout


class Mode(NamedTuple):
    hard: bool  # whether the values are those of hard attention
    temperature: float | None  # of the softmax, if there is one


def _with_gradient(value: Tensor, smooth: Tensor) -> Tensor:
    return value + (smooth - smooth.detach())


class LookupTable(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(tensors[f"{name}.weight"])


class Linear(LookupTable):
    def __init__(self, tensors: Mapping[str, Tensor], name: str) -> None:
        super().__init__(tensors, name)
        self.bias = nn.Parameter(tensors[f"{name}.bias"]) if f"{name}.bias" in tensors else None

    def forward(self, x: Tensor, mode: Mode) -> Tensor:
        if not mode.hard:
            return nn.functional.linear(x, self.weight, self.bias)
        with torch.no_grad():
            value = _ordered_product(x, self.weight)
            value = value if self.bias is None else value + self.bias
        if torch.is_grad_enabled():
            return _with_gradient(value, nn.functional.linear(x, self.weight, self.bias))
        return value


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


class Head(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor], name: str, rule: layout.HeadLayout) -> None:
        super().__init__()
        self.rule = rule
        self.query = Linear(tensors, f"{name}.query")
        self.key = Linear(tensors, f"{name}.key")
        self.value = Linear(tensors, f"{name}.value")
        self.out = Linear(tensors, f"{name}.out")

    def extra_repr(self) -> str:
        return f"mask={self.rule.mask!r}, tie={self.rule.tie!r}"

    def forward(self, x: Tensor, present: Tensor, mode: Mode) -> Tensor:
        """`x` is words × positions × width, and `present` is false in the padding."""
        j = torch.arange(x.shape[1], device=x.device)
        i, (before, here, after) = j[:, None], MASKS[self.rule.mask]
        allowed = ((j < i) & before | (j == i) & here | (j > i) & after) & present[:, None, :]
        queries, keys, values = self.query(x, mode), self.key(x, mode), self.value(x, mode)
        if mode.temperature is None:
            fetched = self._hard(queries, keys, values, allowed)
        elif mode.hard:
            shares = _softmax(queries, keys, allowed, mode.temperature)
            fetched = self._hard(queries, keys, values, allowed)
            fetched = _with_gradient(fetched, shares @ values.detach())
        else:
            fetched = _softmax(queries, keys, allowed, mode.temperature) @ values
        result: Tensor = self.out(fetched, mode)
        return result

    def _hard(self, queries: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> Tensor:
        scores, count = queries.new_zeros(allowed.shape), allowed.shape[-1]
        for query, key in zip(queries.detach().unbind(-1), keys.detach().unbind(-1), strict=True):
            scores += query[:, :, None] * key[:, None, :]
        if (allowed & ~scores.isfinite()).any():
            hint = "a weight is not finite, or the model needs .double()"
            raise InputError(f"an attention score is not finite in {scores.dtype}", hint)
        scores.masked_fill_(~allowed, -torch.inf)
        # argmax gives the first of equal maxima.
        leftmost = self.rule.tie == "leftmost"
        chosen = scores.argmax(-1) if leftmost else count - 1 - scores.flip(-1).argmax(-1)
        fetched = values.gather(1, chosen[:, :, None].expand_as(values))
        return fetched.masked_fill(~allowed.any(-1, keepdim=True), 0)


def _softmax(queries: Tensor, keys: Tensor, allowed: Tensor, temperature: float) -> Tensor:
    """A row with no allowed position is 0. It is never all -inf, whose softmax is NaN."""
    found = allowed.any(-1, keepdim=True)
    scores = (queries @ keys.mT).masked_fill(~allowed, -torch.inf).masked_fill(~found, 0)
    # With the greatest score at 0, a low temperature cannot overflow to +inf.
    scores = scores - scores.detach().amax(-1, keepdim=True)
    return (scores / temperature).softmax(-1) * found


class Block(nn.Module):
    def __init__(self, tensors: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        self.up = Linear(tensors, f"{name}.up")
        self.down = Linear(tensors, f"{name}.down")

    def forward(self, x: Tensor, mode: Mode) -> Tensor:
        result: Tensor = self.down(self.up(x, mode).relu(), mode)
        return result


class Layer(nn.Module):
    def __init__(
        self, tensors: Mapping[str, Tensor], name: str, rules: tuple[layout.HeadLayout, ...]
    ) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            Head(tensors, f"{name}.heads.{k}", rule) for k, rule in enumerate(rules)
        )
        self.ffn = Block(tensors, f"{name}.ffn") if f"{name}.ffn.up.weight" in tensors else None

    def forward(self, x: Tensor, present: Tensor, mode: Mode) -> Tensor:
        x = sum((head(x, present, mode) for head in self.heads), x)
        return x if self.ffn is None else x + self.ffn(x, mode)
