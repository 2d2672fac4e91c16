"""Interpolants, and the proofs that are made of them."""

from collections import Counter
from random import Random

import families
import pytest
from helpers import parsed, seeded

import starfree
from starfree.circuit.graph import FALSE, TRUE, Circuit, negate, node_of
from starfree.circuit.kernel._kernel import TooManyConflicts, interpolant
from starfree.core.words import Signature
from starfree.engines.induction.flatten import flattened
from starfree.engines.induction.interpolation import interpolated
from starfree.engines.induction.recheck import follows
from starfree.engines.interface import Problem
from starfree.engines.miter import miter_of
from starfree.fuzz.inputs.programs import random_program
from starfree.runtime.budget import Budget


def graph_with_inputs(count):
    graph = Circuit(Signature((), ()), Budget(20))
    return graph, [graph.latch() for _ in range(count)]


def truth_table(graph, inputs, literal):
    """One bit for each assignment."""
    rows = range(2 ** len(inputs))
    tables = {k: sum((row >> at & 1) << row for row in rows) for at, k in enumerate(inputs)}
    tables[FALSE] = 0

    def table(k):
        return tables[node_of(k)] ^ (k != node_of(k)) * (2 ** len(rows) - 1)

    for node in graph.having(graph.cone([literal]), "and"):
        tables[node] = int.__and__(*map(table, graph.operands(node)))
    return table(literal)


@seeded(60)
def test_an_interpolant_lies_between_and_reads_only_what_is_shared(rng):
    graph, inputs = graph_with_inputs(11)

    def formula(literals):
        def clause():
            return graph.any(negate(k, rng.random() < 0.5) for k in rng.sample(literals, 3))

        literals += [graph.choose(*rng.sample(literals, 3)) for _ in range(2)]
        chosen = rng.choice([graph.all(clause() for _ in range(rng.randint(15, 35)))] * 8 + [None])
        return rng.choice([FALSE, TRUE, *literals]) if chosen is None else chosen

    a, b = formula(inputs[:8]), formula(inputs[3:])
    found = interpolant(graph, a, b, 10**6)
    of_a, of_b = (truth_table(graph, inputs, k) for k in (a, b))
    assert (found is None) == bool(of_a & of_b)
    if found is not None:
        between = truth_table(graph, inputs, found)
        assert not of_a & ~between
        assert not of_b & between
        assert set(graph.support(found)) <= set(graph.support(a)) & set(graph.support(b))


def test_too_few_conflicts_give_no_answer():
    graph, inputs = graph_with_inputs(12)
    parities = [FALSE, TRUE]
    for side, order in enumerate((inputs, Random(0).sample(inputs, 12))):
        for bit in order:
            parities[side] = graph.choose(bit, negate(parities[side]), parities[side])
    with pytest.raises(TooManyConflicts):
        interpolant(graph, *parities, 5)
    assert interpolant(graph, *parities, 10**6) is not None


def miter_for(*sides):
    signature = Signature(sides[0].alphabet, sides[0].props)
    return miter_of(Problem("equiv", sides, signature), Circuit(signature, Budget(20)))


def test_it_proves_nothing_false_and_its_proofs_are_lemmas():
    outcomes = Counter()
    for rng in map(Random, range(60)):
        left = random_program(rng, size=rng.randint(2, 4))
        sides = parsed(left), parsed(rng.choice([left, left.mutated(rng)]).rewritten(rng))
        miter = miter_for(*sides)
        proof = interpolated(miter.circuit, miter.fails)
        assert proof is None or follows(flattened(proof, miter))
        exact = starfree.equivalent(*sides, engine="automaton", nonempty=True)
        outcomes[proof is not None, exact.verdict] += 1
    assert not outcomes[True, "refuted"]
    assert outcomes[True, "proved"] >= 20, outcomes
    assert outcomes[False, "refuted"] >= 5, outcomes


def test_a_proof_about_wide_keys_has_a_certificate(tmp_path):
    sides = [starfree.parse(text, "brasp") for text in families.answered(16)[:2]]
    miter = miter_for(*sides)
    assert interpolated(miter.circuit, miter.fails) is not None
    assert starfree.equivalent(*sides, certificate=tmp_path / "proof", engine="induction")
    assert starfree.audit(tmp_path / "proof", *sides)
