"""`classify --depth`: both bounds, and their evidence."""

import json

import pytest
from dfa_generators import random_structured
from helpers import command, refusal, seeded

import starfree
from starfree.automata.algebra.position_types import Types
from starfree.runtime.budget import Budget


def last_type(word, depth):
    """Straight from the definition."""

    def orders(types):
        return tuple(dict.fromkeys(types)), tuple(dict.fromkeys(reversed(types)))

    types, numbers = list(word), {}
    for _ in range(depth):
        types = [(t, orders(types[:k]), orders(types[k + 1 :])) for k, t in enumerate(types)]
        types = [numbers.setdefault(t, t) for t in types]
    return types[-1]


def check_evidence(spec, depth):
    program = starfree.parse(depth.program, "brasp")
    facts = starfree.info(program)
    assert (facts.attention_depth, facts.empty_word) == (depth.at_most, False)
    assert "%" not in depth.program
    assert starfree.equivalent(program, spec)
    if depth.at_least:
        assert starfree.run(spec, depth.accepted).accepted
        assert not starfree.run(spec, depth.rejected).accepted
        words = (zip(w.symbols, w.props, strict=True) for w in (depth.accepted, depth.rejected))
        assert len({last_type(word, depth.at_least - 1) for word in words}) == 1


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("re:[ab]*a", 0),
        ("re:[ab]*a[ab]*", 1),
        ("re:(ab)*", 2),
        ("re:!(.*000.*) & [01]*", 2),  # looking only back takes 3
        ("re:0*1*0*1*", 2),
        ("re:(a(ab)*b)*", 3),
        ("ltl:G(p -> X[!] q)", 2),
        ("re:(w0(r0|i[01])*|w1(r1|i[01])*)+", 3),  # the flip-flop
    ],
)
def test_the_bounds_meet(given, wanted):
    depth = starfree.classify(given, depth=True, timeout=600).attention_depth
    assert (depth.at_least, depth.at_most) == (wanted, wanted)
    check_evidence(given, depth)


@seeded(4)
def test_the_evidence_holds_for_random_languages(rng):
    while not starfree.classify(spec := random_structured(rng, 3)).star_free:
        pass
    check_evidence(spec, starfree.classify(spec, depth=True, timeout=600).attention_depth)


def random_program(rng, depth):
    """Each attention reads, at both i and j, any vectors of the layers before it."""
    lines, names = ["alphabet a b"], ["Q_a", "Q_b"]

    def formula(variables):
        atoms = [
            f"{rng.choice('! ')}{rng.choice(names[-4:])}({rng.choice(variables)})" for _ in "ab"
        ]
        return f"({rng.choice('&|^').join(atoms)})"

    for layer in range(depth):
        heads = [f"V{layer}{k}" for k in range(3)]
        for name in heads:
            tie, mask = (
                rng.choice(["leftmost", "rightmost"]),
                rng.choice(["1", "j<i", "i<j", "j<=i"]),
            )
            lines.append(
                f"{name}(i) := {tie} [{mask}, {formula('ijj')}] {formula('ij')} : {formula('i')}"
            )
        names += heads
    return starfree.parse("\n".join([*lines, f"Y(i) := {formula('i')}"]), "brasp")


@seeded(20)
def test_a_program_gives_one_verdict_to_words_of_one_type(rng):
    depth = rng.randint(0, 2)
    program, types, verdicts = random_program(rng, depth), Types(depth, Budget()), {}
    for _ in range(150):
        word = "".join(rng.choice(["a", "b", "ab"]) * rng.randint(1, 4) for _ in range(3))
        verdict = program.accepts(word)
        assert verdicts.setdefault(types.at_end(word.encode()), verdict) == verdict


def test_the_command():
    said = json.loads(command("classify", "re:(ab)*", "--depth", "--json").stdout)
    assert said["attention_depth"].items() >= {"at_least": 2, "at_most": 2}.items()
    assert "attention_depth" not in starfree.classify("re:(ab)*").to_json()
    assert "none without positions" in str(starfree.classify("re:(aa)*", depth=True))


def test_a_conversion_by_the_shallowest_program():
    given = "re:!(.*000.*) & [01]*"
    cascade, shallow = (starfree.convert(given, "brasp", shallow=s, verify=True) for s in (0, 1))
    assert starfree.info(cascade).attention_depth > starfree.info(shallow).attention_depth == 2
    done = command("convert", "re:(ab)*", "--to", "brasp", "--shallow")
    assert "depth 2, the least" in done.stderr
    assert "the verdict on the empty word is lost" in done.stderr
    assert "not star-free" in str(refusal(starfree.convert, "re:(aa)*", "brasp", shallow=True))
    assert "shallow is for" in str(refusal(starfree.convert, given, "dfa", shallow=True))
