"""Regular expressions: their meaning, their text, the engines, and the way to FO[<]."""

import re

import pytest
from helpers import command, each_engine, parsed, refusal, seeded, short_texts

import starfree
from starfree.core import input_limits
from starfree.core.words import Signature
from starfree.engines.automaton import product as automaton
from starfree.engines.interface import Problem
from starfree.fuzz.inputs.expressions import matches, random_expression, random_tree, tree_text
from starfree.fuzz.inputs.tables import random_table
from starfree.runtime.budget import Budget
from starfree.translate.re_to_fo import re_to_fo

LONGEST = {"a": 9, "ab": 5, "abc": 4}


def expression(text, **options):
    return starfree.parse(text, "re", **options)


def language(spec, symbols, longest):
    return {word for word in short_texts(symbols, longest) if spec.accepts(word)}


@seeded(60)
def test_the_evaluator_the_printer_and_the_dfa_follow_the_definitions(rng):
    symbols = rng.choice(list(LONGEST))
    tree = random_tree(rng, symbols)
    spec = expression(tree_text(tree), alphabet=list(symbols))
    expected = {word for word in short_texts(symbols, LONGEST[symbols]) if matches(tree, word)}
    for form in (spec, parsed(spec), starfree.convert(spec, "dfa")):
        assert language(form, symbols, LONGEST[symbols]) == expected
    assert starfree.equivalent(spec, parsed(spec), engine="automaton")
    assert str(parsed(parsed(spec))) == str(parsed(spec))


@seeded(40)
def test_the_evaluator_agrees_with_python(rng):
    text = tree_text(random_tree(rng, "abc", depth=3, boolean=False))
    spec, pattern = expression(text), re.compile(text.replace("[]", "(?!)"))
    longer = ["".join(rng.choices("aaabc", k=rng.randint(4, 9))) for _ in range(40)]
    for word in short_texts("abc", 3) + longer:
        assert spec.accepts(word) == bool(pattern.fullmatch(word))


@seeded(40)
@pytest.mark.parametrize("circuit", [True, False], ids=["circuit", "stretches"])
def test_bounded_search_agrees_with_the_automata(rng, circuit, configure):
    if not circuit:
        configure({"circuit.max_copies": 0})
    symbols = rng.choice(["ab", "abc"])
    left, right = (parsed(random_expression(rng, symbols)) for _ in range(2))
    table = starfree.convert(left, "dfa")
    assert starfree.equivalent(left, table, engine="bounded", max_length=8)
    exact, searched = (
        starfree.subset(left, right, engine=engine, max_length=8, nonempty=True)
        for engine in ("automaton", "bounded")
    )
    assert (searched.verdict, searched.counterexample) == (exact.verdict, exact.counterexample)


@seeded(40)
def test_a_star_free_expression_becomes_a_formula(rng):
    spec = expression(
        str(random_expression(rng, depth=3, stars=False)) + rng.choice(["", "a*", "[^a]+"])
    )
    formula = parsed(re_to_fo(spec, Budget()))
    assert language(formula, "ab", 4) == language(spec, "ab", 4)
    assert starfree.equivalent(formula, spec, engine="automaton")


def test_the_formula_shares_subterms_and_refuses_a_real_star():
    doubled = "".join(f"def x{k + 1} := <x{k}> b <x{k}>;" for k in range(50))
    assert len(str(re_to_fo(expression(f"def x0 := a; {doubled} <x50>"), Budget()))) < 10_000
    assert len(str(re_to_fo(expression("(ab){500,100000}"), Budget()))) < 10_000
    assert re_to_fo(expression("(ab)*"), Budget()) is None


SAME = [
    ("!ab", "(!a)b"),
    ("!a*", "!(a*)"),
    ("a~b", "a(!b)"),
    ("a|b&b", "a|(b&b)"),
    ("ab&a.", "ab"),
    ("a{2}{3}", "aaaaaa"),
    ("a{ 2 , }", "aaa*"),
    ("a{0}", "ε"),
    ("∅", "[]"),
    ("[]*", "()"),
    ("![]", ".*"),
    ("[^]", "."),
    ("[a-d]", "a|b|c|d"),
    ("alphabet a b c\n[^a]", "b|c"),
    ('["("-"+"]', '"(" | ")" | "*" | "+"'),
    ("def", "d e f"),
    ("true | 0", "t r u e | [0]"),
    ("def x := ab;\ndef y' ≔ <x><x>; # twice\n< y' >;", "abab"),
    ("a # one\r\n\tb", "ab"),
    ("(a*){100000}", "a*"),
    ("(a?){100000}", "a{0,100000}"),
]


@pytest.mark.parametrize(("left", "right"), SAME)
def test_notation(left, right):
    assert starfree.equivalent(expression(left), expression(right), engine="automaton")
    assert starfree.equivalent(parsed(expression(left)), expression(right), engine="automaton")


@pytest.mark.parametrize(
    "text",
    ["p r o p s", "(alphabet) | a", '"ε" "ab" "#" " " "\\n" "_"', '["ε""ab"0-9]', "ᄀ ᅡ", '"q́"+'],
)
def test_awkward_symbols_survive_printing(text):
    spec = expression(text)
    assert parsed(spec).alphabet == spec.alphabet
    assert starfree.equivalent(parsed(spec), spec)


def test_printing_keeps_names_and_drops_what_the_alphabet_lost():
    text = "alphabet a b c\n\ndef pair := [ab]c;\n\n<pair> <pair> | !(a*)\n"
    assert str(expression(text)) == text
    narrowed = expression(text + "| [^c]c?", alphabet=["a", "b"])
    assert "c" not in str(narrowed)
    assert language(parsed(narrowed), "ab", 3) == language(narrowed, "ab", 3)


ERRORS = [
    ("", 1, "expected an expression", "()"),
    ("^ab", 1, "found `^`", "whole word"),
    ("ab$", 3, "unexpected `$`", "whole word"),
    (r"a\d", 2, r"`\d`", "[0-9]"),
    (r"a\.", 2, r"`\.`", '"."'),
    ("a_", 2, "unexpected `_`", '"_"'),
    ("a-b", 2, "unexpected `-`", '"-"'),
    ("a|", 3, "expected an expression", "()"),
    ("a||b", 3, "expected an expression", "once"),
    ("(a|)", 4, "expected an expression", "()"),
    ("*a", 1, "expected an expression", '"*"'),
    ("a(b", 2, "never closed", ")"),
    ("a[b", 2, "never closed", "]"),
    ("ab)", 3, "unexpected `)`", '")"'),
    ("[a.]", 3, "unexpected `.`", '"."'),
    ("[a-]", 4, "expected a symbol", "range"),
    ("[d-a]", 2, "backwards", "a-d"),
    ('["ab"-c]', 2, "single characters", ""),
    ("a{,3}", 2, "unexpected `{`", "{2,5}"),
    ("a{3,2}", 2, "greater", "{2,3}"),
    ("a{100001}", 2, "100,000", ""),
    ("a{1," + "9" * 5000 + "}", 2, "100,000", ""),
    ("a#b", 2, "unexpected `#`", "space"),
    ('a"b', 2, 'unexpected `"`', "closes"),
    ('""', 1, "at least one character", ""),
    ("“a", 1, "unexpected character", "straight"),
    ("q́", 2, "accent", "quotes"),
    ('a"EOS"', 2, "not a symbol", "markers"),
    ("def pair := ab; <pare>", 17, "not defined", "pair"),
    ("def x := a<x>; b", 11, "not defined", "before its uses"),
    ("def x := a; def x := b; a", 13, "already defined", ""),
    ("def x := a;", 12, "expected an expression", "followed by"),
    ("def x := a", 11, "expected `;`", ""),
    ("def x = a; b", 7, "unexpected `=`", ":="),
    ("a; b", 4, "unexpected `b`", "def"),
    ("alphabet a b\nab[a-c]", 6, "not in the alphabet", ""),
    ("alphabet req ack\n(req|ack)*", 2, "not in the alphabet", 'quotes: "req"'),
    ("alphabet a ack\na ack", 4, "not in the alphabet", 'quotes: "ack"'),
    ("[一-龥]", 2, "4,096", ""),
    ("(" * (input_limits.NESTING + 1), input_limits.NESTING + 1, "20,000", ""),
    ("!" * (input_limits.NESTING + 1), input_limits.NESTING + 1, "20,000", ""),
]


@pytest.mark.parametrize(("text", "column", "message", "hint"), ERRORS, ids=lambda v: str(v)[:20])
def test_errors(text, column, message, hint):
    error = refusal(expression, text)
    assert (error.line, error.column) == (text.count("\n") + 1, column)
    assert message in error.message
    assert hint in (error.hint or "")


def test_too_many_definitions():
    assert "200,000" in refusal(expression, "def x := a;" * (input_limits.DEFINITIONS + 1)).message


def test_what_looks_like_a_lazy_repeat_gets_a_note():
    result = starfree.equivalent("re:a+?", "re:a*")
    assert result
    assert any("lazy" in note for note in result.notes)
    assert not starfree.equivalent("re:(a+)?b", "re:a*b").notes


@pytest.mark.usefixtures("low_limits")
def test_nesting_up_to_the_limit_needs_no_recursion():
    spec = expression("!(a|" * input_limits.NESTING + "b" + ")" * input_limits.NESTING)
    assert [spec.accepts(word) for word in ("", "a", "b")] == [False, False, True]
    assert starfree.equivalent(parsed(spec), "re:b", engine="automaton")
    assert starfree.equivalent(spec, "re:b", engine="bounded", max_length=2)


@pytest.mark.parametrize(
    ("text", "accepted", "rejected"),
    [
        (".*a.{5000}", "ab" * 5000 + "a", "ab" * 5000),
        ("a{20000}", "a" * 20000, "a" * 19999),
        ("((a|aa)*b?)*c", "a" * 20000 + "c", "a" * 20000),
        ("(!(.*bb.*) c)* & !(.* !(.*c.*) bb .*)", "abc" * 7000, "abc" * 7000 + "bbc"),
        ("(a?){3000}a{3000}", "a" * 6000, "a" * 6001),
    ],
    ids=lambda text: text[:16],
)
def test_long_words(text, accepted, rejected):
    assert expression(text).accepts(accepted)
    assert not expression(text).accepts(rejected)


@pytest.mark.parametrize(
    ("left", "right", "word"),
    [
        ("(a|b)*a(a|b){40}", "(a|b)*a(a|b){39}a", "a" * 40 + "b"),
        ("b(.*a.{24} & !(.*b.{23}))", "b.*aa.{22}a", "b" + "a" * 24 + "b"),
        ("((a{1000}){1000}){1000} | ab", "[]", "ab"),
    ],
)
def test_bounded_search_builds_no_huge_dfa(left, right, word):
    result = starfree.equivalent(f"re:{left}", f"re:{right}", engine="bounded", bound=50)
    assert str(result.counterexample) == word


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (".*a.{40}.*", "b*a.{40,}"),
        (".*a.{30,}b.*", "b*a.{30}a*b.*"),
        ("(a*b*){1000}", "!((.*ba){1000}.*)"),
        ("(a{0,200}b?){0,100} & a*", "a{0,20000}"),
        ("(a|aa|aaa){2000,} | b", "a{2000,} | b"),
    ],
)
def test_runs_that_add_nothing_do_not_multiply_the_subsets(left, right):
    assert starfree.equivalent(f"re:{left}", f"re:{right}", engine="automaton", memory=300)


@seeded(40)
def test_dropping_included_runs_keeps_the_language(rng, configure):
    spec = parsed(random_expression(rng, "ab", depth=5))
    plain = starfree.convert(spec, "dfa")
    configure({"expressions.subsets": 1, "expressions.subsets_per_state": 0})
    assert starfree.equivalent(spec, plain, engine="automaton")


@seeded(30)
def test_expressions_and_dfa_files_can_be_read_from_the_end(rng):
    sides = (
        parsed(random_expression(rng, "abc")),
        parsed(random_table(rng, "abc")),
    )
    question = Problem(rng.choice(["equiv", "subset"]), sides, Signature(tuple("abc"), ("p",)))
    forward = automaton.decide(question, None, Budget(), lambda _: None)
    assert forward.decided
    assert automaton.decide(question, None, Budget(), lambda _: None, backward=True) == forward


def test_a_window_at_the_end_is_small_when_read_from_the_end():
    sides = expression("(a|b)*a(a|b){40}"), expression("!(.*b.{40} | .{0,40})")
    question = Problem("equiv", sides, Signature(("a", "b"), ()))
    assert automaton.decide(question, None, Budget(30, 200), lambda _: None, backward=True).proved


def test_a_huge_dfa_ends_in_unknown():
    huge = "re:.*a.{40} & .{40}b.*"
    assert starfree.empty(huge, engine="automaton", timeout=0.3).verdict == "unknown"


@each_engine
def test_propositions_of_the_other_side_are_never_listed(engine):
    props = " ".join(f"p{k}" for k in range(60))
    formula = f"fo:props {props}\nexists x. last(x) & Q_b(x) & !(p7(x) & p59(x))"
    result = starfree.equivalent("re:[ab]*b", formula, **engine)
    assert str(result.counterexample) == "b{p59,p7}"


@each_engine
def test_without_symbols_a_word_is_its_length(engine):
    result = starfree.equivalent("re:(..)*", "re:.{0,4} & !(.|...)", **engine)
    assert len(result.counterexample) == 6


def test_the_command_shows_where_an_expression_is_wrong():
    done = command("empty", r"re:a\d+")
    assert done.returncode == 2
    assert done.stderr.startswith("<re>:1:2: ")
