"""A proof by any part of the induction engine is one list of lemmas about the first circuit."""

from dataclasses import replace

import pytest
from helpers import seeded, stepping_text

import starfree
from starfree.circuit.graph import Circuit
from starfree.core.configuration import configured, current
from starfree.core.options import Options
from starfree.engines.induction import decide_miter, flatten
from starfree.engines.induction.evidence import Invariant
from starfree.engines.induction.recheck import follows
from starfree.engines.interface import Problem
from starfree.engines.miter import miter_of
from starfree.inputs.alphabets import signature_of
from starfree.runtime.budget import Budget

ONLY_IC3 = {"induction.max_effort": 0}
PAST, FUTURE = ("Y(a S b) | Y b", "Y(b | a & Y(a S b))"), ("X F a & F b", "F b & F X a")


def proof_of(*specs):
    signature = signature_of(specs, Options())
    problem = Problem("equiv", specs, signature)
    miter = miter_of(problem, Circuit(signature, Budget(20), marks_vectors=True))
    return decide_miter(problem, Options(), miter).proof, miter


@pytest.mark.parametrize("formulas", [PAST, FUTURE])
def test_an_invariant_comes_back_from_either_end(formulas):
    with configured(current().changed(ONLY_IC3)):
        proof, miter = proof_of(*(starfree.parse(text, "ltl") for text in formulas))
    assert isinstance(proof.rest, Invariant)
    assert proof.rest.backward == (formulas is FUTURE)
    assert follows(flatten.flattened(proof, miter))
    without = replace(proof, rest=replace(proof.rest, cubes=()))
    assert not follows(flatten.flattened(without, miter))


@seeded(40)
def test_a_proof_on_a_retimed_circuit_comes_back(rng, configure):
    """The other side is the program's own DFA, so the two are equal and share nothing."""
    configure({"circuit.fewest_steps": rng.randint(1, 2), **ONLY_IC3})
    program = starfree.parse(stepping_text(rng), "brasp")
    proof, miter = proof_of(program, starfree.convert(program, "dfa"))
    assert follows(flatten.flattened(proof, miter))


def test_a_cross_check_sees_a_wrong_invariant(monkeypatch):
    """IC3 has checked it on its own one-way circuit, so only the second check can."""
    monkeypatch.setattr(flatten, "_two_way", lambda _: [])
    with configured(current().changed(ONLY_IC3)), pytest.raises(starfree.InternalError):
        starfree.equivalent(*(f"ltl:{text}" for text in PAST), cross_check=True, jobs=1)
