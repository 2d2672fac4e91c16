"""What the readers accept, and what they say when they do not."""

import gc
import json

import pytest
import scaling
from helpers import EXAMPLES, parsed, refusal

import starfree
from starfree.core import input_limits

SAME = [
    ("brasp:Y(i) = ▶_j [j ≤ i, ¬Q_a(j)] ⊤ : ⊥", "fo:∃x. ¬Q_a(x)"),
    ("brasp:Y(i) := ◀\ufe0e [i ≥ j, TRUE] Q_a(j) : False", "fo:exists x. first(x) and Q_a(x)"),
    ("brasp:at first\nY(i) := leftmost [j>i, 1] Q_b(j) : 0", "fo:∃x y. first(x) ∧ y = x + 1 ∧ Q_b(y)"),
    ("brasp:Y(i) := (Q_a(i) # why\n  || Q_b(i))", "fo:true"),
    ("brasp:P(i) := Q_a(i)\nP(i) := ~P(i)\nZ(i) := 0\noutput P", "brasp:Y(i) := Q_b(i)"),
    # Whatever the simulator takes for a name.
    ("brasp:1(i) := Q_a(i)\nnot(i) := !1(i)\nat (i) := not(i)&1", "brasp:Y(i) := Q_b(i)"),
    ("brasp:Q_a(i) := !Q_a(i)\nQ_new(i) := Q_a(i)", "brasp:Y(i) := Q_b(i)"),
    ("brasp:Q_a(i) := 0\nQ_a(i)\nQ_b(i)\nY(i) := Q_a(i)", "brasp:Y(i) := Q_a(i)"),
    ("brasp:नाम?'(i) := Q_a(i)\nY(i) := नाम?'(i)", "brasp:Y(i) := Q_a(i)"),
    ("brasp:s = bos\nx = symbol a\nat = rightmost(const true, x@j & !s@j)", "fo:∃x,y. y=x+1 & last(y) & Q_a(x)"),
    ("brasp:Y(i) := 0 # a comment ends at\u2028Z(i) := 1", "fo:true"),
    ("fo:false -> false -> false", "fo:true"),
    ("fo:true | true ^ true", "fo:true"),
    ("fo:true ^ true & false", "fo:true"),
    ("fo:false <=> true && false", "fo:true"),
    ("fo:! exists x. Q_a(x) | Q_b(x)", "fo:false"),
    ("fo:def first(x) := last(x); def s := ∃x. first(x) & Q_a(x); s;", "brasp:Y(i) := Q_a(i)"),
    ("fo:exists x. Q_a(x) & exists x. Q_b(x)", "fo:exists x, y. x ≠ y & Q_a(x) & Q_b(y)"),
    ('fo:props last "not"\nexists x. last(x) & "not"(x)', 'fo:props "not" last\n∃y. "last"(y) & "not"(y)'),
    ("brasp:props last\ndef(i) := last(i)", "fo:props last\n∃x. last(x) & ∀y. y <= x"),
]  # fmt: skip


@pytest.mark.parametrize(("left", "right"), SAME)
def test_spellings(left, right):
    assert starfree.equivalent(left, right, alphabet="a,b", nonempty=True)
    for kind in {left.partition(":")[0], "fo"}:
        printed = parsed(starfree.convert(left, kind))
        assert starfree.equivalent(printed, right, alphabet="a,b", nonempty=True)


def test_odd_symbols_survive_printing():
    text = r'Y(i) := Q_#(i) | Q_((i) | Q_"\""(i) | Q_" #"(i) | Q_"\u001b"(i) | Q_ℓ(i) & 0'
    program = starfree.parse(text, "brasp")
    assert program.alphabet == ("\x1b", " #", '"', "#", "(", "ℓ")
    for kind in ("brasp", "fo", "dfa"):
        converted = starfree.convert(program, kind)
        assert "\x1b" not in str(converted)
        assert parsed(converted).alphabet == program.alphabet
        assert starfree.equivalent(parsed(converted), program)


def test_marks_are_part_of_a_symbol():
    heart, keycap = "❤\ufe0f", "1\ufe0f\u20e3"
    assert starfree.parse(f"exists x. Q_{heart}(x)", "fo").alphabet == (heart,)
    assert starfree.parse(f"alphabet {keycap}\nY(i) := Q_{keycap}(i)", "brasp").alphabet == (
        keycap,
    )
    assert "30 accents" in str(refusal(starfree.parse, "true # a" + "\u0301\u0316" * 16, "fo"))
    for kind in ("fo", "dfa"):
        printed = parsed(starfree.convert('fo:exists x. Q_"\\n\\u0303"(x)', kind))
        assert printed.alphabet == ("\n\u0303",)


def test_a_proposition_from_elsewhere_does_not_hide_first_or_last():
    assert starfree.parse("exists x. first(x)", "fo", props="first").accepts("{}")
    assert not starfree.empty("brasp:props last\nY(i) := !last(i)", assume="fo:forall x. last(x)")


def test_accents_are_composed():
    assert starfree.parse("Y(i) := Q_e\u0301(i)", "brasp").accepts("\xe9")
    assert starfree.parse("Y(i) := Q_\xe9(i)", "brasp").accepts("e\u0301")


def test_a_header_beats_the_option():
    assert starfree.parse("Y(i) := Q_a(i)", "brasp", at="first").accepts("ab")
    assert not starfree.parse("at last\nY(i) := Q_a(i)", "brasp", at="first").accepts("ab")
    assert starfree.parse("Y(i) := p(i)", "brasp", props="p,q").props == ("p", "q")
    assert starfree.parse("props p\nY(i) := p(i)", "brasp", props="q").props == ("p",)


DFA = {
    "states": ["s", 1],
    "input_symbols": ["a"],
    "transitions": {"s": {"a": 1}},
    "initial_state": "s",
    "final_states": [1],
}


def test_a_dfa_may_be_partial_and_have_numbered_states():
    table = starfree.parse(json.dumps(DFA), "dfa")
    assert [table.accepts("a" * n) for n in range(3)] == [False, True, False]
    assert starfree.equivalent(table, "fo:exists x. first(x) & last(x)")


def dfa(**changes):
    return "dfa:" + json.dumps(DFA | changes)


FAULTS = [
    ("brasp:", 1, 1, "defines no vector"),
    ("brasp:Prev(i) := 1\nY(i) := Perv(i)", 2, 9, "did you mean Prev?"),
    ("brasp:Y(i) := rightmost [j<i, 1] Y(j) : 0", 1, 28, "Y is not defined"),
    ("brasp:Y(i) := Q_a(j)", 1, 9, "j can be read only"),
    ("brasp:Y(i) := leftmost [1, 1] 1 : j % 2 = 0", 1, 29, "j can be read only"),
    ("brasp:Y(i) := leftmost [1, 1] 1", 1, 9, "Q_EOS"),
    ("brasp:Y(i) := leftmost [i<i, 1] 1 : 0", 1, 19, "the masks are"),
    ("brasp:Y(i) := leftmost [0, 1] 1 : 0", 1, 19, "the masks are"),
    ("brasp:Y(i) := Q_a(k)", 1, 9, "the positions are i and j, not k"),
    ("brasp:Y(i) := !Q_a(n-1)", 1, 10, "the positions are i and j, not n-1"),
    ("brasp:Y(i) := not(1) & Q_a(index)", 1, 18, "the positions are i and j, not index"),
    ("brasp:Y(k) := 1", 1, 1, "write Y(i)"),
    ("brasp:Y(j) := 1", 1, 1, "write Y(i)"),
    ("brasp:Y(i)", 1, 1, "no definition"),
    ("brasp:Y(i) := (1 & 1\nZ(i) := 0", 1, 9, "never closed"),
    ("brasp:Y(i) := 1 &\n 1", 1, 12, "only while a bracket is open"),
    ("brasp:Y(i) := 1)", 1, 10, "found `)`"),
    ("brasp:Y(i) := Q_a", 1, 12, "with its position"),
    ("brasp:Y(i) := 1#no", 1, 10, "a space before"),
    ("brasp:Y(i) := 2", 1, 9, "not a truth value"),
    ("brasp:Y(i) := i % 0 = 0", 1, 13, "at least 1"),
    ("brasp:Y(i) := i % 2 = 2", 1, 17, "less than the modulus"),
    ("brasp:alphabet a\n\nY(i) := Q_z(i)", 3, 9, "z is not in the alphabet {a}"),
    ("brasp:alphabet a (\nY(i) := 1", 1, 12, "in quotes"),
    ("brasp:at middle\nY(i) := 1", 1, 4, "first or last"),
    ("brasp:Y(i) := 1\noutput Z", 2, 8, "Z is not defined"),
    ("brasp:x = bos\nY(i) := 1", 2, 2, "function notation"),
    ("brasp:x = bos@j", 1, 9, "j can be read only"),
    ("fo:", 1, 1, "one sentence"),
    ("fo:exists x. x < y", 1, 15, "y is free"),
    ("fo:(exists x. true) & Q_a(x)", 1, 24, "x is free"),
    ("fo:def p(x) := Q_a(x);\nexists x. p(x, x)", 2, 11, "takes 1 variable"),
    ("fo:def p(x) := p(x);\ntrue", 1, 13, "p is not defined"),
    ("fo:def p(x, x) := true; true", 1, 10, "two parameters"),
    ("fo:def p := true; def p := true; p", 1, 20, "already defined"),
    ("fo:exists x. true -> true <-> true", 1, 24, "mixed without brackets"),
    ("fo:exists x Q_a(x)", 1, 13, "exists x, y."),
    ("fo:exists x. Q_EOS(x)", 1, 11, "no markers"),
    ('fo:exists x. Q_"\\d"(x)', 1, 11, "unknown escape"),
    ("fo:exists x. Q_“ab(x)", 1, 13, "quotes must be straight"),
    ("dfa:{", 1, 2, "not JSON"),
    ("dfa:" + "[" * 100_000, 1, 1, "too deep"),
    (dfa(final_states=["q9"]), 1, 117, "q9 is not in `states`"),
    (dfa(transitions={"s": {"b": 1}}), 1, 68, "b is not in {a}"),
    (dfa(states=["s", 1, "1"]), 1, 21, "listed twice"),
    (dfa(final=[]), 1, 121, "unknown field"),
]


@pytest.mark.parametrize(("given", "line", "column", "said"), FAULTS, ids=lambda v: str(v)[:30])
def test_faults_are_located(given, line, column, said):
    error = refusal(starfree.empty, given)
    assert (error.line, error.column) == (line, column)
    assert said in str(error)


def test_a_message_shows_the_line_and_keeps_escapes_off_the_terminal(tmp_path):
    (tmp_path / "p.fo").write_bytes(b"true\n\t& \x1b[2J")
    assert str(refusal(starfree.load, tmp_path / "p.fo")).splitlines() == [
        rf"{tmp_path}/p.fo:2:4: unexpected character \x1b",
        r"     & \x1b[2J",
        "       ^",
        "hint: this text has a terminal's colour codes in it; save it without them",
    ]
    (tmp_path / "p.fo").write_bytes(b"true\n# caf\xe9")
    assert "p.fo:2:6: this is not UTF-8" in str(refusal(starfree.load, tmp_path / "p.fo"))


def names(count):
    return " ".join(f"s{k}" for k in range(count))


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize(
    ("kind", "make", "name"),
    [
        ("brasp", lambda n: f"Y(i) := {'(' * n}1{')' * n}", "NESTING"),
        ("brasp", lambda n: f"Y(i) := {'!' * n}Q_a(i)", "NESTING"),
        ("fo", lambda n: "exists x. " * n + "Q_a(x)", "NESTING"),
        ("fo", lambda n: f"alphabet {names(n)}\ntrue", "SYMBOLS"),
        ("fo", lambda n: f"props {names(n)}\ntrue", "PROPOSITIONS"),
        ("brasp", lambda n: f"Y(i) := i % {n} = 1", "NUMBER"),
        ("fo", lambda n: f"exists x, y. y = x + {n} | x = y", "NUMBER"),
    ],
)
def test_limits_from_both_sides(kind, make, name):
    limit = getattr(input_limits, name)
    inside = parsed(starfree.parse(make(limit), kind))
    assert starfree.empty(inside, nonempty=True).counterexample.length == 1
    assert f"{limit:,}" in str(refusal(starfree.parse, make(limit + 1), kind))


@pytest.mark.usefixtures("low_limits")
def test_printing_does_not_double_the_nesting():
    depth = input_limits.NESTING * 3 // 4
    deep = starfree.parse(f"Y(i) := {'0 | 1 & (' * depth}Q_a(i){')' * depth}", "brasp")
    assert parsed(deep).accepts("a")


@pytest.mark.parametrize(
    ("kind", "line"),
    [("brasp", "Y(i) := 1"), ("brasp", "Y (i)\t≔ 1"), ("brasp", "y\t= 1"), ("fo", "def d ≔ 1;")],
)
@pytest.mark.usefixtures("low_limits")
def test_too_many_operations(kind, line):
    error = refusal(starfree.parse, f"{line}\n" * (input_limits.DEFINITIONS + 1), kind)
    assert (error.line, f"{input_limits.DEFINITIONS:,}" in error.message) == (
        input_limits.DEFINITIONS + 1,
        True,
    )


@pytest.mark.parametrize(
    ("alphabet", "text", "symbols", "props"),
    [
        ("a b", "ab a,b", "abab", [()] * 4),
        ("up a", "up, a up", ["up", "a", "up"], [()] * 3),
        ('a "," "("', 'a","(', "a,(", [()] * 3),
        ("a b", "a{q, p}b{}a", "aba", [("p", "q"), (), ()]),
    ],
)
def test_words(alphabet, text, symbols, props):
    run = starfree.run(f"fo:alphabet {alphabet}\nprops p q\ntrue", text)
    assert run.word == starfree.Word(tuple(symbols), tuple(props))


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("lxr", "position 2 of the word has x"),
        ("l{p}", "lacks: {p}"),
        ("{}", "no symbol"),
        ("l{p", "<word>:1:2:"),
        ("", "no verdict on the empty word"),
    ],
)
def test_bad_words(word, said):
    assert said in str(refusal(starfree.run, EXAMPLES / "dyck2.brasp", word))


def test_reading_a_long_text_leaves_the_collector_on():
    text = scaling.chain("previous", 3000)
    assert len(starfree.parse(text, "brasp").operations) == 3001
    refusal(starfree.parse, text + "Y(i) := )", "brasp")
    assert gc.isenabled()


@pytest.mark.parametrize("count", ["# [j<=i] Q_a(j) > 3", "#[j ≤ i] Q_a(j)", "#a > #b"])
def test_a_count_is_not_silently_a_comment(count):
    assert "C-RASP" in starfree.info(f"brasp:P(i) := 1\nY(i) := Q_a(i) {count}").notes[-1]
    assert "C-RASP" in refusal(starfree.info, f"brasp:Y(i) := {count}").hint
    assert not starfree.info(f"brasp:# C(i) := {count}\nY(i) := Q_a(i) # [mask, score]").notes
