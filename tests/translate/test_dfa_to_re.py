"""DFA files, and the way from a DFA to an expression."""

import json

import pytest
from helpers import parsed, refusal, seeded, short_texts

import starfree
from starfree.core.words import Signature
from starfree.fuzz.inputs.expressions import random_expression
from starfree.fuzz.inputs.tables import random_table
from starfree.runtime.budget import Budget
from starfree.translate.dfa_to_re import dfa_to_re
from starfree.translate.re_to_star_free import re_to_star_free
from starfree.translate.routes import to_dfa


def to_expression(spec):
    budget = Budget(30)
    dfa = to_dfa(spec, Signature(spec.alphabet, ()), budget)
    return parsed(dfa_to_re(dfa, spec.vocabulary, budget))


def is_counter_free(spec):
    """By brute force: the powers of every element of the transition monoid become constant."""
    document = json.loads(str(starfree.convert(spec, "dfa")))
    rows = document["transitions"]
    elements = [tuple(rows)]
    for element in elements:
        products = {tuple(rows[state][s] for state in element) for s in document["input_symbols"]}
        elements += products.difference(elements)
        step, power = dict(zip(rows, element, strict=True)), element
        for _ in rows:
            power = tuple(step[state] for state in power)
        if power != tuple(step[state] for state in power):
            return False
    return True


def check_conversion(spec, star_free):
    made = to_expression(spec)
    assert made.has_star(Budget()) != star_free
    assert not star_free or not {"*", "+"} & set(str(made))
    for word in short_texts(spec.alphabet, 4):
        assert made.accepts(word) == spec.accepts(word)
    assert starfree.equivalent(made, spec, engine="automaton")


@seeded(40)
def test_an_expression_has_a_star_only_if_the_dfa_has_a_counter(rng):
    table = parsed(random_table(rng, rng.choice(["a", "ab", "abc"]), 4))
    check_conversion(table, is_counter_free(table))


@seeded(60)
def test_the_constructions_are_right_without_pruning(rng, configure):
    configure({"expressions.prune_size": 0})
    while not is_counter_free(table := parsed(random_table(rng))):
        if rng.random() < 0.1:
            check_conversion(table, star_free=False)
    check_conversion(table, star_free=True)


@seeded(20)
def test_a_star_free_expression_comes_back_from_its_dfa(rng):
    spec = parsed(random_expression(rng, depth=3, stars=False))
    check_conversion(spec, star_free=True)


@seeded(40)
def test_stars_come_off_classes(rng):
    stars = rng.sample(["a*", ".+", "[^a]{2,}", "(a|c)*", "[b-c]+", "!(b*)"], 2)
    text = str(random_expression(rng, "abc", depth=2, stars=False)) + rng.choice("|& ").join(stars)
    spec = starfree.parse(text, "re")
    made = parsed(re_to_star_free(spec, Budget()))
    assert not made.has_star(Budget())
    assert starfree.equivalent(made, spec, engine="automaton")
    assert re_to_star_free(starfree.parse(text + "(a|bc)*", "re"), Budget()) is None


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("a*b*", "!(![] ba ![])"),
        (".*bab.*", "![] bab ![]"),
        (".*a.{9}", "![] a.{9}"),
        ("a|ab|abb", "ab{0,2}"),
        ("a*(ba*ba*)*", "(a | ba*b)*"),
        ("a&b", "[]"),
        ("a{0}", "()"),
        ("(a|b)*", "![]"),
    ],
)
def test_the_result_is_fit_to_read(given, written):
    spec = starfree.parse(given, "re", alphabet=["a", "b"])
    assert str(to_expression(spec)) == f"alphabet a b\n\n{written}\n"


def test_deep_brackets_share_their_subterms():
    spec = starfree.parse("(l" * 12 + "r)*" * 12, "re")
    made = to_expression(spec)
    assert len(str(made)) < 3000
    assert not made.has_star(Budget())
    assert made.accepts(("l" * 12 + "r" * 12) * 100)
    assert starfree.equivalent(made, spec, engine="automaton")


def test_a_language_of_lengths_needs_no_symbols():
    spec = starfree.parse("exists x. last(x) & x % 3 = 0", "fo")
    assert starfree.equivalent(to_expression(spec), "re:(...)+")


TABLE = """{"states": ["q10", 1, "q1"], "input_symbols": ["a", "1", "]"],
"transitions": {"q10": {"a": 1, "]": "q1"}, "1": {"1": "q10"}},
"initial_state": "q10", "final_states": ["q1", 1]}"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1": "q10"', '"1": ^10', "10 is not in `states`"),
        ('"1": "q10"', '"1": [^null]', "a string or an integer"),
        ('"1": "q10"', '^"q10": 1', "q10 is not in {"),
        ('"1": "q10"', '"1": 1, ^"\\u0031": 1', "given twice"),
        ('"1": {"1": "q10"}', '^"a": {}', "a is not in `states`"),
        ('"1": {"1": "q10"}', '"1": ^[]', "must be an object"),
        ('["q1", 1]', '["q1", ^0]', "0 is not in `states`"),
        ('["q1", 1]', '["q1", ^true]', "a string or an integer"),
        ('["q1", 1]', '^"q1"', "must be a list"),
        ('"1", "]"]', '"1", "]", ^"EOS"]', "not a symbol"),
        ('"1", "]"]', '"1", "]", ^""]', "at least one character"),
        ('1, "q1"]', '1, "q1", ^"1"]', "listed twice"),
        ('"initial_state": "q10"', '"initial_state": ^null', "a string or an integer"),
        ('"initial_state"', '^"states": [], "initial_state"', "given twice"),
        ('"initial_state"', '^"initial"', "unknown field"),
    ],
)
def test_an_error_in_a_dfa_file_points_at_its_place(old, new, message):
    marked = TABLE.replace(old, new)
    error = refusal(starfree.parse, marked.replace("^", ""), "dfa")
    assert message in error.message
    assert marked.split("\n")[error.line - 1][error.column - 1] == "^"
