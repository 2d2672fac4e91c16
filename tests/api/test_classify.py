"""`classify` against the transition monoid, and what its witnesses show."""

import json

import pytest
from dfa_generators import classes_by_monoid, dfa, random_dfa
from generators import random_input
from helpers import EXAMPLES, command, parsed, seeded

import starfree


def joined(*words):
    return starfree.Word(
        tuple(s for word in words for s in word.symbols),
        tuple(p for word in words for p in word.props),
    )


def check_witnesses(spec, found, rng):
    answers = {name: getattr(found, name) for name in ("star_free", "stutter_invariant", "ac0")}
    assert set(found.witnesses) == {name for name, answer in answers.items() if answer is False}
    for name, witness in found.witnesses.items():

        def verdict(blocks, witness=witness):
            return spec.accepts(joined(witness.prefix, *blocks, witness.suffix))

        assert spec.accepts(witness.accepted)
        assert not spec.accepts(witness.rejected)
        loop, period = [witness.loop], witness.period
        if name == "stutter_invariant":
            assert len(witness.loop) == 1
            assert verdict(loop) != verdict(loop * 2)
            continue
        verdicts = [verdict(loop * n) for n in range(1, 2 * period + 1)]
        assert verdicts[:period] == verdicts[period:]
        assert len(set(verdicts)) == 2
        if name == "ac0":
            assert len(witness.filler) == len(witness.loop)
            for n, wanted in enumerate(verdicts, 1):
                blocks = loop * n + [witness.filler] * rng.randint(1, 4)
                assert verdict(rng.sample(blocks, len(blocks))) == wanted


@seeded(300)
def test_classes_agree_with_the_monoid(rng):
    spec = random_dfa(rng, 4 if rng.random() < 0.9 else 5)
    found, wanted = starfree.classify(spec), classes_by_monoid(spec)
    assert {name: getattr(found, name) for name in wanted} == wanted
    check_witnesses(spec, found, rng)


@seeded(60)
def test_programs_and_formulas_are_in_ac0_and_have_true_witnesses(rng):
    spec = parsed(random_input(rng))
    found = starfree.classify(spec)
    assert found.ac0
    check_witnesses(spec, found, rng)


@pytest.mark.parametrize(
    ("given", "star_free", "stutter_invariant", "modulus", "need"),
    [
        ("re:a+b+", True, True, 1, "needs no positions and no strict mask"),
        (EXAMPLES / "just_a.brasp", True, False, 1, "needs a strict mask, and no positions"),
        (EXAMPLES / "dyck2.json", True, False, 1, "needs a strict mask, and no positions"),
        (EXAMPLES / "even_length.re", False, False, 2, "needs positions"),
        (EXAMPLES / "parity.json", False, False, None, "no masked hard-attention transformer"),
        ("re:.*b(a{12})*", False, False, 12, "a period of 12"),
        ("re:(a{4})*b(a{9})*", False, False, 36, "a period of 36"),
        ("re:(a+ba+b)*", False, False, None, "no masked hard-attention transformer"),
        ("re:((ab)+c(ab)+c)*", False, False, 2, "a period of 2"),
        ("fo:exists x. x % 2 = 0", True, False, 1, "needs a strict mask"),
    ],
)
def test_what_a_transformer_needs(given, star_free, stutter_invariant, modulus, need):
    found = starfree.classify(given)
    assert (found.star_free, found.stutter_invariant) == (star_free, stutter_invariant)
    assert (found.ac0, found.modulus) == (modulus is not None, modulus)
    assert need in str(found)


def test_a_huge_monoid_is_not_listed():
    """The two letters generate all 12! permutations."""
    swap = {0: 1, 1: 0}
    spec = dfa(range(12), "ab", lambda q, s: (q + 1) % 12 if s == "a" else swap.get(q, q), 0, [0])
    assert starfree.classify(spec, timeout=20).ac0 is False


def test_letters_are_not_listed():
    props = [f"p{k}" for k in range(40)]
    every = " & ".join(f"{p}(x)" for p in props)
    found = starfree.classify(f"fo:exists x. x % 3 = 0 & {every}", props=props, timeout=20)
    assert (found.star_free, found.modulus) == (False, 3)
    assert len(max(found.witnesses["star_free"].accepted.props, key=len)) == 40


def test_a_limit_keeps_what_is_known():
    done = command("classify", "ltl:F(a & " + "X[!]" * 40 + "last)", "--timeout", 0.5, "--json")
    said = json.loads(done.stdout)
    assert (done.returncode, said["star_free"], said["stutter_invariant"]) == (3, True, None)
    assert "time limit" in said["reason"]


def test_a_witness_that_the_evaluator_denies_is_an_error(monkeypatch):
    spec = starfree.load(EXAMPLES / "parity.json")
    monkeypatch.setattr(type(spec), "evaluate", lambda self, word, _: starfree.Run(True, word))
    with pytest.raises(starfree.InternalError, match="disagree"):
        starfree.classify(spec)


def test_a_limit_before_the_input_is_read_leaves_every_answer_open():
    done = command("classify", "re:" + "a|" * 50_000 + "(aa)*", "--timeout", 0.001, "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 3
    assert [found[k] for k in ("star_free", "stutter_invariant", "ac0", "modulus")] == [None] * 4
