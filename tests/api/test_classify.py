"""`classify` against the transition monoid, and what its witnesses show."""

import json
import re
from collections import Counter

import pytest
from class_definitions import subregular_classes
from dfa_generators import classes_by_monoid, dfa, random_dfa, random_structured
from generators import random_input
from helpers import EXAMPLES, command, parsed, seeded

import starfree
from starfree.api import classification
from starfree.automata.algebra.state_graph import StateGraph
from starfree.core.words import Signature
from starfree.results.classes import CLASSES
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_dfa


def joined(*words):
    return starfree.Word(
        tuple(s for word in words for s in word.symbols),
        tuple(p for word in words for p in word.props),
    )


def instance(pattern, n):
    while "^n" in pattern:
        pattern = re.sub(r"\(([^()]*)\)\^n", lambda match: f"{match[1]} " * n, pattern)
    return pattern


def check_witnesses(spec, found, rng):
    answers = {name: getattr(found, name) for name in CLASSES}
    assert set(found.witnesses) == {name for name, answer in answers.items() if answer is False}
    for name, witness in found.witnesses.items():

        def verdict(blocks, witness=witness):
            return spec.accepts(joined(witness.prefix, *blocks, witness.suffix))

        assert spec.accepts(witness.accepted)
        assert not spec.accepts(witness.rejected)
        if witness.least_n:
            n = witness.least_n + rng.randint(0, 3)
            assert all(spec.accepts(instance(p, n)) for p in witness.accepted_patterns)
            assert not spec.accepts(instance(witness.rejected_pattern, n))
        if witness.loop is None:
            continue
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


def windows(word, width, threshold):
    """How often each factor of that width occurs between two markers, up to a threshold."""
    padded = ("<",) * width + tuple(word) + (">",) * width
    counts = Counter(padded[k : k + width] for k in range(len(padded) - width + 1))
    return {factor: min(count, threshold) for factor, count in counts.items()}


def subsequences(word, most):
    found = {()}
    for symbol in word:
        found |= {(*some, symbol) for some in found if len(some) < most}
    return found


def check_that_the_class_confuses(name, witness, neutral):
    """With n large enough, a window of 3 symbols or subsequences of 3 show no difference."""
    if name == "strictly_piecewise":
        rest = iter(witness.accepted.symbols)
        assert all(symbol in rest for symbol in witness.rejected.symbols)
        return
    patterns = (witness.rejected_pattern, *witness.accepted_patterns)
    rejected, *accepted = (instance(p, witness.least_n + 4).replace(" ", "") for p in patterns)
    if name.startswith("tier_"):
        assert not neutral.intersection(rejected + accepted[0])
    match name.removeprefix("tier_"):
        case "definite":
            assert rejected[-3:] == accepted[0][-3:]
        case "strictly_local":
            assert set(windows(rejected, 3, 1)) <= {f for w in accepted for f in windows(w, 3, 1)}
        case "locally_testable":
            assert windows(rejected, 3, 1) == windows(accepted[0], 3, 1)
        case "threshold_testable":
            assert windows(rejected, 3, 3) == windows(accepted[0], 3, 3)
        case _:
            assert subsequences(rejected, 3) == subsequences(accepted[0], 3)


@seeded(250)
def test_classes_agree_with_the_monoid(rng):
    spec = random_dfa(rng, 4) if rng.random() < 0.3 else random_structured(rng)
    found, wanted = starfree.classify(spec), classes_by_monoid(spec) | subregular_classes(spec)
    assert {name: getattr(found, name) for name in wanted} == wanted
    for name, (_, larger) in CLASSES.items():
        assert all(wanted[other] for other in larger if wanted[name]), name
    check_witnesses(spec, found, rng)
    # `classify` skips the tests whose answers follow from others.
    minimal = to_dfa(spec, Signature(spec.alphabet, ()), Budget())
    graph, letters = StateGraph.of(minimal, Budget())
    for name, test in classification.TESTS.items():
        assert (test(graph) is None) == wanted[name], name
    neutral = {letters[k].symbol for k in graph.neutral}
    for name, witness in found.witnesses.items():
        if witness.loop is None:
            check_that_the_class_confuses(name, witness, neutral)


@pytest.mark.parametrize(
    ("given", "least"),
    [
        ("re:.*ab", "definite"),
        ("re:(ab)*", "definable in C-RASP, strictly local"),
        ("re:[abc]*ab[abc]*", "locally testable"),
        ("re:([bc]|a[c]*b)*", "strictly local on a tier"),
        ("re:alphabet a b c\n.*ab.*ab.*", "threshold testable"),
        ("re:alphabet a b c d\n.*a d*b.*a d*b.*", "threshold testable on a tier"),
        ("re:alphabet a b c\n!(.*a.*b.*c.*)", "strictly piecewise"),
        ("re:alphabet a b c\n.*a.*b.*c.*", "piecewise testable"),
        # With no verdict on the empty word, that word is in no class's way.
        ("ltl:alphabet a b c\nG(a -> G !b)", "strictly piecewise, strictly local on a tier"),
        ("ltl:alphabet a b c\nat last\n!b S a", "strictly local on a tier, definable in FO2"),
    ],
)
def test_the_least_classes(given, least):
    assert f"least classes      {least}\n" in str(starfree.classify(given))


def test_threshold_testability_needs_two_different_idempotents():
    """Every local monoid commutes, and yet a and e cannot be exchanged."""
    spec = starfree.parse("c*ad*bc*ed*", "re")
    found = starfree.classify(spec)
    assert not subregular_classes(starfree.convert(spec, "dfa"))["threshold_testable"]
    check_that_the_class_confuses(
        "threshold_testable", found.witnesses["threshold_testable"], set()
    )


def test_a_limit_on_one_class_leaves_the_others_answered(monkeypatch):
    def endless(graph):
        while True:
            graph.budget.check()

    monkeypatch.setitem(classification.TESTS, "piecewise_testable", endless)
    found = starfree.classify("re:(ab)*", timeout=1)
    assert [name for name in CLASSES if getattr(found, name) is None] == ["piecewise_testable"]
    assert "time limit" in found.reason
    assert "unknown            piecewise testable" in str(found)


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
    done = command("classify", "ltl:F(a & " + "X[!]" * 40 + "last)", "--timeout", 2, "--json")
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
    assert {found[name] for name in (*CLASSES, "modulus")} == {None}
