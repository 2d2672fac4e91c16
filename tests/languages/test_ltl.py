"""LTL against its definitions: the evaluator, the printer, the engines and both translations."""

import pytest
from helpers import as_letters, each_engine, parsed, seeded

import starfree
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.inputs.temporal import random_ltl
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget
from starfree.translate.brasp_to_ltl import NeedsPositions, brasp_to_ltl


def assert_same_words(spec, oracle, most=60):
    for word in short_words(oracle, most)[1:]:
        assert spec.accepts(as_word(word)) == oracle.accepts(word), (str(oracle), word)


def operators(spec):
    return {spec.terms.nodes[k].op for k in spec.terms.below([spec.root], Budget())}


@seeded(150)
def test_the_evaluator_follows_the_definitions(rng):
    formula = random_ltl(rng)
    spec = parsed(formula)
    assert_same_words(spec, formula)
    for length in (9, 17, 33):
        word = rng.choices(letters(formula.symbols, formula.props), k=length)
        assert spec.accepts(as_word(word)) == formula.accepts(word)


@pytest.mark.parametrize("length", [64, 65, 50_000])
def test_until_and_since_reach_across_a_long_word(length):
    future, past = (starfree.parse(text, "ltl", alphabet="a,b,c") for text in ("a U b", "a S b"))
    for middle, accepted in [("a", True), ("c", False)]:
        word = "a" * (length // 3) + middle + "a" * (length - length // 3 - 1) + "b"
        assert (future.accepts(word), past.accepts(word[::-1])) == (accepted, accepted)


@pytest.mark.parametrize("dialect", [None, "spot", "ltlf2dfa", "black", "paper"])
@seeded(30)
def test_what_is_read_in_any_dialect_is_printed_with_its_meaning(rng, dialect):
    tense = rng.choice(["future", "past"]) if dialect == "ltlf2dfa" else "mixed"
    formula = random_ltl(rng, tense=tense, dialect=dialect)
    spec = parsed(formula)
    again = starfree.parse(str(spec), "ltl", dialect=dialect, next="weak", at="last")
    assert_same_words(spec, formula, 30)
    assert_same_words(again, formula, 30)
    assert (again.alphabet, again.props) == (spec.alphabet, spec.props)


@each_engine
@seeded(25)
def test_engines_find_the_least_difference(rng, engine):
    left = random_ltl(rng)
    right = left.mutated(rng)
    words = short_words(left)[1:]
    least = next((word for word in words if left.accepts(word) != right.accepts(word)), None)
    result = starfree.equivalent(parsed(left), parsed(right), bound=len(words[-1]), **engine)
    found = result.counterexample
    if least:
        assert as_letters(found) == least
    elif found:
        assert found.length > len(words[-1])
    else:
        assert result.verdict == ("unknown" if engine.get("engine") == "bounded" else "proved")


@seeded(100)
def test_a_formula_becomes_a_program_and_a_formula_again(rng):
    tense = rng.choice(["future", "past", "mixed"])
    formula = random_ltl(rng, tense=tense)
    program = parsed(starfree.convert(parsed(formula), "brasp"))
    back = parsed(brasp_to_ltl(program, Budget()))
    assert_same_words(program, formula)
    assert_same_words(back, formula)
    foreign = {"future": {"previous", "since"}, "past": {"next", "until"}, "mixed": set()}
    assert not operators(back) & foreign[tense]


@seeded(100)
def test_a_program_becomes_an_equivalent_formula(rng):
    while "%" in str(program := random_program(rng)):
        pass
    formula = parsed(brasp_to_ltl(parsed(program), Budget()))
    assert_same_words(formula, program)
    assert starfree.equivalent(formula, parsed(program), engine="automaton")


@pytest.mark.parametrize(
    "text",
    [
        "G(a -> F b)",
        "a U (b U c)",
        "(a U b) U c",
        "Y WY a",
        "H(a -> Y(b S c))",
        "(a R b) | X[!] G c",
    ],
)
def test_a_formula_comes_back_from_its_program_as_it_was(text):
    program = starfree.convert(f"ltl:{text}", "brasp")
    assert str(brasp_to_ltl(program, Budget())).splitlines()[-1] == text


@pytest.mark.parametrize("text", ["a W b", "!a M (b | c)", "a T !b", "!F a | WX G b", "!(a U b)"])
def test_derived_operators_are_printed(text):
    printed = str(starfree.parse(text, "ltl")).splitlines()[-1]
    assert printed == text


def test_mod_is_refused_only_where_the_output_reads_it():
    text = "E(i) := i % 2 = 0\nY(i) := Q_a(i) & i % 1 = 0 & (E(i) | !E(i))"
    assert str(brasp_to_ltl(starfree.parse(text, "brasp"), Budget())).endswith("\nQ_a\n")
    with pytest.raises(NeedsPositions):
        brasp_to_ltl(starfree.parse(f"{text}\noutput E", "brasp"), Budget())


def test_a_program_that_looks_left_from_its_end_marker_gives_a_past_formula():
    lines = [
        "Q_BOS(i)",
        "Q_EOS(i)",
        "P(i) := leftmost [j<i, !Q_c(j) & !Q_BOS(j)] Q_a(j) : Q_b(i)",
        "Y(i) := rightmost [j<i, Q_b(j)] P(j) : 0",
    ]
    formula = brasp_to_ltl(starfree.parse("\n".join(lines), "brasp"), Budget())
    assert operators(formula) & {"next", "until", "since"} == {"since"}


def test_only_steps_make_a_mask_strict():
    assert "<i" not in (text := str(starfree.convert("ltl:G(a -> (b S c) U a)", "brasp")))
    assert "i<j" not in text


def test_shared_subformulas_stay_shared():
    lines = [f"def f{k + 1} := (f{k} U b) & Y(f{k} | c);" for k in range(60)]
    spec = starfree.parse("\n".join(["def f0 := a;", *lines, "f60"]), "ltl")
    program = starfree.convert(spec, "brasp")
    for made in (spec, program, brasp_to_ltl(program, Budget())):
        assert len(str(made)) < 12_000
        assert parsed(made).accepts(starfree.Word(("",) * 2, (("c",), ("b",)))) is False


@pytest.mark.parametrize("link", ["a U ", "a -> ", "Y ", "a & "])
def test_long_chains_are_read_printed_and_translated(link):
    spec = starfree.parse(link.replace("a", "!c") * 5000 + "b", "ltl")
    word = starfree.Word(("",), (("b",),))
    for made in (spec, parsed(spec), parsed(starfree.convert(spec, "brasp"))):
        assert made.accepts(word) == (link != "Y ")


def test_many_propositions_cost_no_letters():
    atoms = [f"p{k}" for k in range(60)]
    left, right = " & ".join(f"G {p}" for p in atoms), f"!F !({' & '.join(atoms)})"
    assert starfree.equivalent(f"ltl:{left}", f"ltl:{right}")
