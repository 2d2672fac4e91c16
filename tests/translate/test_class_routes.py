"""`--to crasp` and `--masks`: a program for each language of the class, and for no other."""

import pytest
from dfa_generators import random_structured
from generators import random_input
from helpers import command, parsed, refusal, seeded, short_texts

import starfree


@seeded(60)
def test_a_counting_program_for_each_definable_language(rng):
    spec = random_structured(rng)
    if not starfree.classify(spec).crasp:
        assert "not definable in C-RASP" in refusal(starfree.convert, spec, "crasp").message
        return
    program = parsed(starfree.convert(spec, "crasp", verify=True))
    assert {node.op for node in program.terms.nodes}.isdisjoint({"window", "mod"})
    for word in short_texts(spec.alphabet, 3)[1:]:
        assert program.accepts(word) == spec.accepts(word), word


@pytest.mark.parametrize(
    "given", ["(ab|bbaa)*", "(a(a(ab)*b)*b)*", "c*(a|bb)(abc)*d(ba)*", "(aab)*", "(abac)*"]
)
def test_counts_in_several_rounds_and_components(given):
    program = starfree.convert(f"re:{given}", "crasp", verify=True)
    assert starfree.equivalent(program, f"re:{given}", max_length=10)


@seeded(60)
def test_masks(rng):
    spec = random_structured(rng, 5) if rng.random() < 0.6 else parsed(random_input(rng))
    found = starfree.classify(spec)
    classes = {
        "leftmost": (found.r_trivial, ("leftmost", "j<i")),
        "non-strict": (found.star_free and found.stutter_invariant, ("rightmost", "j<=i")),
    }
    for masks, (possible, kind) in classes.items():
        if not possible:
            assert "not enough" in refusal(starfree.convert, spec, "brasp", masks=masks).message
            continue
        program = parsed(starfree.convert(spec, "brasp", masks=masks, verify=True))
        assert {op.attention[:2] for op in program.operations if op.attention} <= {kind}
        assert "%" not in str(program)


@pytest.mark.parametrize("given", ["re:(a+b+)+", "re:[abc]*a[ac]*", "ltl:G(p -> q U r)", "re:a*"])
def test_languages_that_need_no_strict_mask(given):
    done = command("convert", given, "--to", "brasp", "--masks", "non-strict", "--verify")
    assert (done.returncode, "j<i" in done.stdout) == (0, False)


def test_masks_are_for_programs():
    assert "brasp" in refusal(starfree.convert, "re:a", "ltl", masks="leftmost").message
    assert "one of" in refusal(starfree.convert, "re:a", "brasp", masks="strict").message
