"""A float32 forward pass that uses the freedoms which the float32 bounds allow."""

import numpy as np
from softmax_models import activation

from starfree.models.domains.floats import Floats, greatest
from starfree.runtime.budget import Budget


class Shuffled(Floats):
    """float32, one operation at a time, with the terms of each sum in a random order."""

    def __init__(self, tokens, rng):
        super().__init__(tokens, Budget())
        self.order = np.random.default_rng(rng.getrandbits(32))
        self.one_pass = rng.random() < 0.5

    def total(self, terms):
        assert terms.dtype == np.float32
        return self.order.permuted(terms, axis=-1).cumsum(-1)[..., -1]

    def products(self, linear, x):
        return np.pad(x, ((0, 0), (0, 1)), constant_values=1)[:, None] * np.column_stack(linear)

    def affine(self, linear, x):
        return self.total(self.products(linear, x))

    def sum(self, op, stream, parts):
        terms = [stream[..., None], *map(self.products, op.maps, parts)]
        return self.total(np.concatenate(terms, -1))

    def activate(self, op, x):
        return activation(op.activation, x)

    def normalise(self, op, x):
        def mean(values):
            return self.total(values)[:, None] / x.shape[1]

        centre = mean(x) * (op.kind == "layer")
        variance = mean(x * x) - centre**2 if self.one_pass else mean((x - centre) ** 2)
        return (x - centre) / np.sqrt(variance + op.eps) * op.gain.weight + op.gain.bias

    def attend(self, op, queries, keys, values):
        j, rule = np.arange(len(keys)), op.rule
        scores = self.total(queries[:, None] * keys) * rule.scale
        scores -= abs(j[:, None] - j).astype(np.float32) * rule.slope
        scores[~rule.allows(j[:, None], j)] = -np.inf
        if not rule.softmax:
            chosen = greatest(scores, rule.allows(j[:, None], j), rule.tie)
            return np.where(chosen[:, None] >= 0, values[chosen], 0)
        weights = np.exp(scores - scores.max(1, keepdims=True, initial=-1e38))
        return self.total(weights[:, None] * values.T) / np.maximum(self.total(weights), 1)[:, None]
