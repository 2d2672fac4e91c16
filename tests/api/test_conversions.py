"""Every kind to every kind."""

from itertools import combinations
from types import SimpleNamespace

import pytest
from dfa_generators import dfa, random_dfa
from helpers import EXAMPLES, command, parsed, refusal, seeded
from small_models import loaded, previous_is_a

import starfree
from starfree.api.conversions import conversion
from starfree.api.targets import Target
from starfree.core import input_limits
from starfree.core.options import Options
from starfree.fuzz.inputs.expressions import random_expression
from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import short_words
from starfree.fuzz.inputs.temporal import random_ltl
from starfree.fuzz.referee import as_word
from starfree.inputs.kinds import KINDS
from starfree.translate import routes

SOURCES = {
    "brasp": lambda rng: parsed(random_program(rng, size=rng.randint(1, 3))),
    "fo": lambda rng: parsed(random_formula(rng)),
    "ltl": lambda rng: parsed(random_ltl(rng)),
    "re": lambda rng: parsed(random_expression(rng, depth=3)),
    "dfa": lambda rng: random_dfa(rng, 4),
    "transformer": lambda rng: starfree.convert(SOURCES["brasp"](rng), "transformer"),
}


def through_a_file(spec, folder):
    starfree.save(spec, path := folder / f"output{KINDS[spec.kind][0]}")
    return starfree.load(path)


def verdicts(spec, empty_word):
    words = short_words(SimpleNamespace(symbols=spec.alphabet, props=spec.props), 70)
    return [spec.accepts(as_word(word)) for word in words[not empty_word :]]


def assert_same(source, output):
    assert (output.alphabet, output.props) == (source.alphabet, source.props)
    empty_word = source.judges_empty_word and output.kind != "ltl"
    assert verdicts(output, empty_word) == verdicts(source, empty_word)
    assert starfree.equivalent(source, output, jobs=1).verdict == "proved"


@pytest.mark.parametrize("kind", SOURCES)
@seeded(5)
def test_every_possible_conversion_keeps_the_language(kind, rng, tmp_path):
    source = SOURCES[kind](rng)
    while len(set(verdicts(source, False))) < 2:
        source = SOURCES[kind](rng)
    found = starfree.classify(source)
    possible = dict.fromkeys(KINDS, found.ac0) | {"ltl": found.star_free, "re": not source.props}
    possible["dfa"] = bool(source.alphabet) and not source.props
    for to in KINDS:
        if not possible[to]:
            reason = "symbols" if to in ("re", "dfa") else "not star-free"
            assert reason in refusal(starfree.convert, source, to).message
            continue
        output = through_a_file(starfree.convert(source, to), tmp_path)
        assert_same(source, output)
        if to == "re":
            assert ("*" not in str(output) and "+" not in str(output)) or not found.star_free


@seeded(80)
def test_the_cascade_of_a_random_dfa(rng):
    source = random_dfa(rng)
    while not (found := starfree.classify(source)).ac0 or found.modulus > 4:
        source = random_dfa(rng)
    program = starfree.convert(source, "brasp")
    assert ("%" in str(program)) != found.star_free
    assert_same(source, parsed(program))


@pytest.mark.parametrize(("one", "other"), list(combinations(KINDS, 2)))
def test_dyck_of_depth_2_in_six_forms(one, other):
    left, right = (EXAMPLES / f"dyck2{KINDS[kind][0]}" for kind in (one, other))
    assert starfree.equivalent(left, right).verdict == "proved"


def attentions(given, **options):
    return str(starfree.convert(given, "brasp", verify=True, **options)).count("rightmost")


def test_programs_are_small():
    assert attentions(dfa(range(9), "lr", lambda q, s: q + (1 if s == "l" else -1), 0, [0])) == 9
    assert attentions("re:(a|b)*a(a|b){5}") == 6
    assert attentions(EXAMPLES / "even_length.re") == 0
    assert attentions("re:" + ".*a.*b" * 10 + ".*") <= 21  # its only cycles are loops


def test_a_long_cycle_gives_a_program_that_is_easy_to_prove():
    program = starfree.convert("re:(a{40}b)*", "brasp")
    assert starfree.equivalent(program, "re:(a{40}b)*", engine="automaton", timeout=20)


def test_propositions_stay_symbolic():
    pairs = [(f"p{k}", f"q{k}") for k in range(20)]
    guard = " & ".join(f"({p}(x) | {q}(x))" for p, q in pairs)
    odd = " ^ ".join(f"{p}(y)" for p, _ in pairs)
    text = f"fo:forall x. {guard} -> exists y. x < y & ({odd})"
    for to in ("brasp", "ltl"):
        output = starfree.convert(text, to, verify=True, props=sum(pairs, ()), timeout=30)
        assert len(str(output)) < 20_000


@pytest.mark.parametrize("to", KINDS)
def test_an_absolute_table_is_verified_as_far_as_it_goes(to):
    table = {"positions": [{"kind": "absolute", "first": 1}]}
    model = loaded(previous_is_a(table, positions_0_weight=[[0, 0], [0, 0], [0, 1]]))
    assert "for lengths up to 3" in conversion(model, Target(to), Options(), verify=True).notes[-1]
    assert "absolute" in refusal(starfree.classify, model).message


def test_a_refusal_has_its_witness():
    for to in ("brasp", "fo", "transformer"):
        message = refusal(starfree.convert, EXAMPLES / "parity.json", to).message
        assert "not star-free, nor in AC0" in message
        assert '"a" is accepted, and "b" is rejected' in message
    assert "modulo 2" in refusal(starfree.convert, EXAMPLES / "even_length.re", "ltl").message
    for to in ("re", "dfa"):
        assert "--to hoa" in refusal(starfree.convert, "ltl:a U b", to).hint


def test_a_modulus_that_does_not_matter_is_no_bar_to_ltl():
    assert starfree.convert("brasp:Y(i) := rightmost [1, j % 2 = 0] 1 : 0", "ltl", verify=True)


@pytest.mark.parametrize(
    ("given", "to", "note"),
    [
        (EXAMPLES / "dyck2.re", "ltl", "the verdict on the empty word is lost"),
        (EXAMPLES / "parity.json", "re", "not star-free, so the expression has a star"),
        ("fo:exists x. Q_a(x)", "brasp", "the output is for {a} only"),
    ],
)
def test_a_loss_is_said(given, to, note):
    done = command("convert", given, "--to", to, "--verify")
    assert (done.returncode, note in done.stderr, "proved" in done.stderr) == (0, True, True)


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        ("alphabet a b\nQ_EOS(i)\nY(i) := 1", 'the word "b"'),
        ("alphabet a b\nY(i) := leftmost [1, Q_b(j)] 0 : 1", "loses the verdict on the empty word"),
        ("alphabet a\nQ_EOS(i)\nY(i) := 1", "changes the symbols"),
        ("alphabet a b\nQ_EOS(i)\nY(i) := leftmost [j<i, Q_b(j)] 0 : !(i % 9 = 1)", 'the word ""'),
    ],
)
def test_verify_catches_a_wrong_translation(wrong, fault, monkeypatch):
    real = routes.to_brasp
    monkeypatch.setattr(
        routes,
        "to_brasp",
        lambda spec, b: starfree.parse(wrong, "brasp") if spec.kind == "re" else real(spec, b),
    )
    with pytest.raises(starfree.InternalError, match=fault):
        starfree.convert("re:a*", "brasp", verify=True, alphabet="a,b")


def test_a_result_that_could_not_be_read_again_is_refused(monkeypatch):
    source = starfree.load(EXAMPLES / "dyck2.json")
    monkeypatch.setattr(input_limits, "TEXT_BYTES", 100)
    with pytest.raises(starfree.Undecided, match="would pass the limit"):
        starfree.convert(source, "fo")


def test_nothing_is_written_at_a_limit_or_unverified(tmp_path):
    path = tmp_path / "out.brasp"
    done = command("convert", "re:.*a.{40}b", "--to", "brasp", "-o", path, "--timeout", 0.5)
    assert (done.returncode, "time limit" in done.stderr, path.exists()) == (3, True, False)
    assert "cannot be verified" in str(refusal(starfree.convert, "re:a", "dot", verify=True))
