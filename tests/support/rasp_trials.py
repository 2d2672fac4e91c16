"""A random RASP program and tracr's model of it: the verdict against running both on every input.

    python tests/support/rasp_trials.py 200

runs so many. The tests run a few.
"""

import operator
import sys
from collections import Counter
from itertools import product
from random import Random

import jax
import numpy as np
from tracr.compiler import compiling
from tracr.rasp import rasp

import starfree.tracr

VOCAB, LONGEST, TOLERANCE = (0, 1, 2), 4, 1e-3
MAPS = [lambda x: x + 1, lambda x: x % 2, lambda x: x > 1, lambda x: min(x, 1), lambda x: 2 - x]
PAIRS = [operator.add, operator.sub, operator.eq, max, lambda x, y: x * y % 3]


def selector(rng, depth):
    keys, queries = categorical(rng, depth - 1), categorical(rng, depth - 1)
    one, other = (rasp.Select(keys, queries, rng.choice(list(rasp.Comparison))) for _ in "ab")
    return rng.choice([one, one, one, ~one, one & other, one | other])


def categorical(rng, depth):
    match rng.choice(["map", "pair", "width", "copy", "mean", "input"]) if depth > 0 else "input":
        case "map":
            return rasp.Map(rng.choice(MAPS), categorical(rng, depth - 1))
        case "pair":
            sides = categorical(rng, depth - 1), rng.choice([rasp.tokens, rasp.indices])
            return rasp.SequenceMap(rng.choice(PAIRS), *sides)
        case "width":
            return rasp.SelectorWidth(selector(rng, depth))
        case "copy":  # from at most one position
            source = rasp.Select(rasp.indices, categorical(rng, depth - 1), rasp.Comparison.EQ)
            return rasp.Aggregate(source, categorical(rng, depth - 1))
        case "mean":  # which tracr compiles wrongly where the values differ
            return rasp.Aggregate(selector(rng, depth), categorical(rng, depth - 1))
    return rng.choice([rasp.tokens, rasp.indices])


def numerical(rng, depth):
    marks = rasp.numerical(categorical(rng, depth - 1) == rng.choice(VOCAB))
    return rasp.numerical(rasp.Aggregate(selector(rng, depth), marks, default=0))


def random_program(rng):
    match rng.choice(["categorical"] * 3 + ["numerical", "linear", "threshold"]):
        case "numerical":
            return numerical(rng, 2)
        case "linear":
            sides = numerical(rng, 1), numerical(rng, 1)
            return rasp.numerical(rasp.LinearSequenceMap(*sides, 1, rng.choice([-1, 2])))
        case "threshold":
            return rasp.categorical(rasp.Map(lambda x: x > 0.4, numerical(rng, 1)))
    return rasp.Map(rng.choice(MAPS), categorical(rng, 2))


def compiled_program(rng):
    while True:
        sop, exactness = random_program(rng), rng.choice([100, 100, 100, 5])
        try:
            return sop, compiling.compile_rasp_to_model(
                sop, set(VOCAB), LONGEST, compiler_bos="BOS", mlp_exactness=exactness
            )
        except (NotImplementedError, ValueError, TypeError):  # tracr takes only part of RASP
            continue


def wrong_inputs(sop, compiled):
    """In order of length, and within a length in the order of the vocabulary."""
    slack = TOLERANCE if rasp.is_numerical(sop) else 0
    forward = jax.jit(lambda ids: compiled.forward(compiled.params, ids).unembedded_output)
    for length in range(1, LONGEST + 1):
        inputs = [list(tokens) for tokens in product(VOCAB, repeat=length)]
        ids = np.array([compiled.input_encoder.encode(["BOS", *tokens]) for tokens in inputs])
        for tokens, row in zip(inputs, np.asarray(forward(ids)).tolist(), strict=True):
            try:
                wanted = sop(tokens)
            except (ValueError, TypeError):
                continue
            given = compiled.output_encoder.decode(row[1:])
            pairs = zip(wanted, given, strict=True)
            if any(one is not None and abs(one - other) > slack for one, other in pairs):
                yield tokens


def trial(rng):
    """Bounded search on the two translations must agree with tracr's interpreter and model."""
    sop, compiled = compiled_program(rng)
    result = starfree.tracr.verify(sop, compiled, engine="bounded", timeout=60)
    least = next(wrong_inputs(sop, compiled), None)
    if result.verdict == "proved":
        assert least is None, f"{result}\nbut the two differ on {least}"
    elif (found := result.counterexample) is None:
        assert least is None or len(least) > (result.checked_up_to or 0), str(result)
    elif least != (tokens := list(map(int, found.symbols))):
        # Over the reals a tie may go the other way than in float32, and the result then says so.
        assert not found.shortest or "float32" in str(result), f"{result}\n{least} {tokens}"
        return "refuted by another input"
    return result.verdict


if __name__ == "__main__":
    outcomes = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        outcomes[outcome := trial(Random(seed))] += 1
        print(seed, outcome, dict(outcomes), flush=True)
