"""`simplify` keeps every surviving vector, gets what it should, and trusts no sample."""

import families
import pytest
from helpers import EXAMPLES, command, parsed, seeded

import starfree
from starfree.fuzz.inputs.categorical import random_categorical_program
from starfree.fuzz.inputs.programs import random_program

FEW_SAMPLES = {"simplifier.random_words": 20, "simplifier.short_positions": 100}
NO_SAMPLES = {
    "simplifier.random_words": 2,
    "simplifier.short_positions": 0,
    "simplifier.longest_word": 3,
    "simplifier.neighbours": 0,
    "simplifier.passes": 2,
}


def simplified(text):
    return str(starfree.simplify(f"brasp:{text}")).split("\n\n")[-1].strip().splitlines()


def attentions(program):
    return sum(operation.attention is not None for operation in program.operations)


@pytest.mark.parametrize("generator", [random_program, random_categorical_program])
@seeded(8)
def test_surviving_vectors_keep_their_values_even_with_poor_samples(rng, generator, configure):
    configure(rng.choice([FEW_SAMPLES, NO_SAMPLES]))
    sample = generator(rng, size=3)
    program = parsed(sample.rewritten(rng) if generator is random_program else sample)
    smaller = parsed(starfree.simplify(program))
    assert smaller.all_outputs == program.all_outputs
    assert attentions(smaller) <= attentions(program)
    assert starfree.equivalent(program, smaller, jobs=1)
    kept = [name for name in smaller.vectors if name in program.vectors]
    assert starfree.equivalent(program, smaller, vectors=kept, jobs=1)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Dead(i) := Q_b(i)\nY(i) := (Q_a(i) & 1) | (Q_a(i) & Q_b(i))", "Y(i) := Q_a(i)"),
        (
            "S(i) := rightmost [j<i, Q_a(j)] 1 : 0\nY(i) := S(i) | Q_a(i)",
            "Y(i) := rightmost [j<=i, Q_a(j)] 1 : 0",
        ),
        (
            "A(i) := leftmost [j<i, Q_a(j)] 1 : 0\nB(i) := rightmost [j<i, Q_a(j)] 0 : 1\n"
            "Y(i) := A(i) ^ B(i)",
            "Y(i) := 1",
        ),
        (
            'C(i) := if Q_a(i) then "a" else token(i)\nY(i) := leftmost [j<i, 1] C(j) : "none"',
            'Y(i) := leftmost [j<i, 1] token(j) : "none"',
        ),
    ],
)
def test_what_is_simplified(text, wanted):
    assert simplified(f"alphabet a b\n{text}") == [wanted]


def test_an_open_alphabet_stays_open():
    text = "Y(i) := Q_a(i) | Q_b(i)"
    assert simplified(text) == [text]
    assert simplified(f"alphabet a b\n{text}") == ["Y(i) := 1"]


def test_a_vector_that_no_sample_makes_true_is_kept():
    smaller = starfree.simplify("brasp:alphabet a b\nY(i) := Q_a(i-30) & i % 40 = 0")
    assert smaller.accepts("a" * 40)


def test_a_refactoring_is_undone(configure):
    configure(FEW_SAMPLES)
    plain, refactored = (starfree.parse(text, "brasp") for text in families.refactored(10)[:2])
    assert attentions(starfree.simplify(refactored)) <= attentions(plain) < attentions(refactored)


def test_a_search_that_is_cut_short_gives_what_it_has(configure):
    configure({"simplifier.step_share": 0})
    text = "alphabet a\nDead(i) := 1\nY(i) := leftmost [j<i, Q_a(j)] Q_a(j) : 1"
    assert simplified(text) == text.splitlines()[-1:]


def test_the_command_simplifies_weights(tmp_path):
    done = command("simplify", EXAMPLES / "dyck2.safetensors", "-o", tmp_path / "small.brasp")
    assert (done.returncode, "proved equal on all outputs" in done.stderr) == (0, True)
    smaller = starfree.load(tmp_path / "small.brasp")
    assert starfree.equivalent(smaller, EXAMPLES / "dyck2.brasp")
    whole = starfree.convert(EXAMPLES / "dyck2.safetensors", "brasp")
    assert len(smaller.operations) < len(whole.operations)
