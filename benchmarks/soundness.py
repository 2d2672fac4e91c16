"""The induction engine against the automaton engine, on random pairs of programs.

On small programs one part of the induction engine nearly always answers first. So each pair is also
given to sweeping alone and to IC3 alone, mostly with simulation so poor that it proposes false
equalities everywhere. IC3 gets the circuit that sweeping has left. Its proof is checked again in
PySAT with all the lemmas of sweeping, and every word is replayed.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter

import starfree
from starfree.circuit.graph import Circuit
from starfree.core.configuration import configured, current
from starfree.core.options import Options
from starfree.engines.induction.evidence import Invariant
from starfree.engines.induction.flatten import flattened
from starfree.engines.induction.ic3 import reaching_word
from starfree.engines.induction.passes import Passes
from starfree.engines.induction.recheck import follows
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.miter import miter_of
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.inputs.alphabets import signature_of
from starfree.runtime.budget import Budget

_SECONDS = 10
_ALWAYS: dict[str, object] = {"induction.batch_positions": 16, "induction.always_rechecked": 0}
_VARIATIONS: list[dict[str, object]] = [  # each is taken half of the time
    {"circuit.few_cases": -10_000},
    {"circuit.narrow_hits": 0, "circuit.fewest_cases": 1},
    {"circuit.fewest_steps": 1},
    {"circuit.enumerated_positions": 0},
    {"induction.free_part": 0.0, "induction.restored_nodes": 1},
    {"induction.solver_calls": 20},
    {"induction.longest_sample": 3},
]


def random_pair(rng: random.Random) -> list[starfree.Spec]:
    """A program against a rewrite of itself, of a mutation, or of one that shows only late."""
    while True:  # most programs are constant
        left = random_program(rng, size=rng.randint(2, 7))
        if len({left.accepts(word) for word in short_words(left, 16)[1:]}) > 1:
            break
    factor = tuple(rng.choices(letters(left.symbols, left.props), k=rng.randint(4, 12)))
    right = rng.choice([left, left.mutated(rng), left.trapped(rng, factor)])
    for _ in range(rng.randint(1, 2)):
        right = right.rewritten(rng)
    return rng.sample([starfree.parse(str(side), "brasp") for side in (left, right)], 2)


def examine(sides: list[starfree.Spec], swept: bool) -> tuple[str, bool]:
    """The true verdict, and whether all parts of the induction engine are right about it."""
    left, right = sides
    exact, ours = (
        starfree.equivalent(left, right, engine=engine, nonempty=True, timeout=_SECONDS)
        for engine in ("automaton", "induction")
    )
    if "unknown" in (exact.verdict, ours.verdict):
        return "unknown", True
    problem = Problem("equiv", (left, right), signature_of((left, right), Options()))
    miter = miter_of(problem, Circuit(problem.signature, Budget(_SECONDS), marks_vectors=True))
    passes, agrees = Passes(miter), ours.counterexample == exact.counterexample
    if swept:
        agrees &= bool(exact) or not passes.run(lambda _: None).proved
    reduction = passes.reduced()
    found = reaching_word(reduction.miter.circuit, reduction.miter.fails)
    if isinstance(found, Invariant):
        proof = reduction.lifted(EngineResult("induction", proof=found)).proof
        assert proof is not None
        return exact.verdict, agrees and bool(exact) and follows(flattened(proof, miter))
    return exact.verdict, agrees and left.accepts(found) != right.accepts(found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, outcomes = parser.parse_args(), Counter[str]()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.pairs):
        rng, settings = random.Random(seed), dict(_ALWAYS)
        for variation in _VARIATIONS:
            settings |= variation if rng.random() < 0.5 else {}
        with configured(current().changed(settings)):
            try:
                verdict, right = examine(random_pair(rng), swept=rng.random() < 0.7)
            except starfree.Undecided:
                verdict, right = "unknown", True
        outcomes[verdict if right else "wrong"] += 1
        if not right or outcomes.total() % 1000 == 0:
            print(f"after seed {seed}: {dict(outcomes)}", flush=True)
    print(dict(outcomes))
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
