"""The steps of a network that act on each position by itself, on affine forms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from starfree.engines.enclosure.activations import activate
from starfree.engines.enclosure.forms import Form, add
from starfree.engines.enclosure.norms import Normalised, normalise
from starfree.models.graph import Affine, Array, Block, Norm
from starfree.models.rounding import Precision


@dataclass(frozen=True)
class Steps:
    """Each result holds the real one and, with `FLOAT32`, every float32 one as well."""

    precision: Precision

    def read(self, norm: Norm[Affine] | None, x: Form) -> Form | Normalised:
        return x if norm is None else normalise(norm, x, self.precision)

    def affine(
        self, linear: Affine, x: Form | Normalised, among: int = 0, name_slack: bool = False
    ) -> Form:
        """`among` counts further terms that may be mixed into the same summation."""
        if isinstance(x, Normalised):
            result = x.mapped(linear)
        else:
            result = x.mapped(linear.weight, name_slack).plus(linear.bias)
        return result.widened(self._rounding(linear, x, among))

    def residual(self, block: Block[Affine], x: Form, parts: Sequence[Form]) -> Form:
        return add([x, *parts], self.precision, terms_of(block))

    def after(self, block: Block[Affine], x: Form) -> Form:
        """The norm that follows the block's sum, if it has one."""
        if block.after is None:
            return x
        width = x.centre.shape[1]
        identity = Affine(np.eye(width), np.zeros(width))
        return normalise(block.after, x, self.precision).mapped(identity).named()

    def blocks(self, blocks: Iterable[Block[Affine]], x: Form) -> Form:
        """Blocks that have no heads."""
        for block in blocks:
            if ffn := block.ffn:
                hidden = self.affine(ffn.up, self.read(block.before, x))
                hidden = activate(ffn.activation, hidden, self.precision)
                added = self.affine(ffn.down, hidden, terms_of(block), name_slack=True)
                x = self.residual(block, x, [added])
            x = self.after(block, x)
        return x

    def margins(self, norm: Norm[Affine] | None, output: Affine, x: Form, sign: Array) -> Form:
        """A form that is positive only where the output's logit has the given sign."""
        read = self.read(norm, x)
        if isinstance(read, Normalised):
            return read.signed(output, sign, self._rounding(output, read, 0))
        return self.affine(output, read).times(sign)

    def _rounding(self, linear: Affine, x: Form | Normalised, among: int) -> Array:
        magnitude = x.magnitude @ np.abs(linear.weight).T + np.abs(linear.bias)
        return self.precision.sum_error(linear.weight.shape[1] + 1 + among, magnitude)


def terms_of(block: Block[Affine]) -> int:
    """How many terms the sum that ends a block can have, if it is done all at once."""
    maps = [head.out for head in block.heads] + ([block.ffn.down] if block.ffn else [])
    return 1 + sum(linear.weight.shape[1] + 1 for linear in maps)
