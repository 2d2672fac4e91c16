"""The syntax of counting programs, their evaluator and their printer."""

import pytest

import starfree


def program(rules):
    return starfree.parse(f"ALPHABET: a b\n{rules}", "crasp")


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        ("#a", [1, 2, 2, 3, 3, 3]),
        ("#b - #a - 1", [-2, -3, -2, -3, -2, -1]),
        ("#<(1) a", [0, 1, 1, 0, 1, 0]),
        ("#<(2,4) a", [0, 0, 1, 2, 2, 2]),
        ("max(#a - 2 * #b, -1)", [1, 2, 0, 1, -1, -1]),
        ("min(#a, 2) * 3", [3, 6, 6, 6, 6, 6]),
        ("b ? #a : -#a", [-1, -2, 2, -3, 3, 3]),
        ("% 3 = 0", [True, False, False, True, False, False]),
        ("#a != #b + 1", [False, True, False, True, False, True]),
        ('"a" | #b >= 3', [True, True, False, True, False, True]),
    ],
)
def test_each_form_has_its_values(rule, values):
    trace = starfree.run(program(f"Out = a\nX = {rule}"), "aababb").trace["X"]
    assert [(type(v), v) for v in trace] == [(type(v), v) for v in values]


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ("!a & b | a", "((!a) & b) | a"),
        ("!#a = 2", "!((#a) = 2)"),
        ("#!a + #b", "(#(!a)) + (#b)"),
        ("0 < #!a & b", "(0 < #(!a)) & b"),
        ("#!!a < 1 | b", "(#(!(!a)) < 1) | b"),
        ("#a & b", "#(a & b)"),
        ("#!a & b | a", "#(((!a) & b) | a)"),
        ("#<(1,5) a & b", "#<(1,5) (a & b)"),
        ("1 + #a & b + 2", "(1 + #(a & b)) + 2"),
        ("#a & b = 0", "#(a & b) = 0"),
        ("a & #a | b < 3 & b", "(a & (#(a | b) < 3)) & b"),
        ("1 - 2 * #a - #b", "(1 - (2 * #a)) - #b"),
        ("a ? 1 : b ? 2 : 3 + #a", "a ? 1 : (b ? 2 : (3 + #a))"),
        ("b & a ? 1 : 2 < #a", "b & ((a ? 1 : 2) < #a)"),
        ("0 < #b & a ? 1 : 2", "((0 < #b) & a) ? 1 : 2"),
        ("0 < #b ? 1 : 1 < #a ? 2 : 3", "(0 < #b) ? 1 : ((1 < #a) ? 2 : 3)"),
    ],
)
def test_operators_group_by_precedence_and_then_by_type(bare, bracketed):
    read = program(f"X = {bare}\nY = {bracketed}")
    assert read.rules["X"] == read.rules["Y"]
    assert str(starfree.parse(str(read), "crasp")) == str(read)


@pytest.mark.parametrize(
    ("rules", "place", "words"),
    [
        ("Out = (#a < #b", (2, 7), "never closed"),
        ("Out = #a", (2, 1), "must be a Boolean"),
        ("Out = 0 < Count\nCount = #Out", (2, 11), "Out uses Count uses Out"),
        ("Out = Cuont = 0\nCount = #a", (2, 7), "Count"),
        ("Out = a\nOut = b", (3, 1), "already defined"),
        ("out = a", (2, 1), "capital"),
        ("Out = c", (2, 7), "not in the alphabet"),
        ("Out = a < 1", (2, 9), "needs an integer"),
        ("Out = #1 = 0", (2, 7), "quotes"),
        ("Out = #a * #b = 0", (2, 10), "must be a number"),
        ("Out = #<(0) a = 1", (2, 10), "at least 1"),
        ("Out = #<(3,2) a = 1", (2, 10), "nearer"),
        ("Out = % 2 = 2", (2, 13), "remainder"),
        ("Out = a /* b", (2, 9), "*/"),
        ("# a comment\nOut = a", (2, 1), "a comment is written"),
        ("Out = #a < 1" + "0" * 100, (2, 12), "limit"),
    ],
)
def test_an_error_has_its_place(rules, place, words):
    with pytest.raises(starfree.InputError) as caught:
        program(rules)
    assert (caught.value.line, caught.value.column) == place
    assert words in str(caught.value)


def test_a_file_as_people_save_it():
    text = (
        "\ufeff// Two\r\nALPHABET: a, b\r\n/* x\r\n y */\r\nOut=(Low\xa0&\r\n b) // z\r\nLow = #a<2"
    )
    read = starfree.parse(text.encode(), "crasp")
    assert [read.accepts(word) for word in ("ab", "aab", "ba")] == [True, False, False]


def test_only_a_mix_without_brackets_gets_a_note():
    assert "line 2" in program("X = a & b | a").remarks[0]
    assert not program("Out = (a & b) | a").remarks


def test_a_program_without_an_output_loads_and_has_no_verdict():
    with pytest.raises(starfree.InputError, match="no rule Out"):
        program("X = a").accepts("a")


def test_long_chains_of_rules_and_brackets_need_no_recursion():
    rules = "\n".join(f"C{k} = C{k + 1} + 1" for k in range(3000))
    read = program(f"Out = {'!(' * 3000}C0 = 3001{')' * 3000}\n{rules}\nC3000 = #a")
    assert starfree.parse(str(read), "crasp").accepts("ab")
