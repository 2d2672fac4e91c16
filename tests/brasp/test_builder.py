"""Programs from Python."""

import runpy

import pytest
from helpers import EXAMPLES, refusal

import starfree
from starfree.brasp import Builder

i, j = Builder.i, Builder.j


def test_an_induction_head():
    b = Builder("abc")
    previous = b.rightmost("Prev", j < i, True, b.token(j), "none")
    b.rightmost("Out", i >= j, previous(j) == b.token(i), b.token(j), "none")
    assert str(b.build()) == str(starfree.load(EXAMPLES / "induction.brasp"))


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda b, a, p: ~(a(i) | p(i)) & a(i - 2), "!(Q_a(i) | p(i)) & Q_a(i-2)"),
        (lambda b, a, p: a(i) ^ (p(i) & a(i + 1)) | False, "Q_a(i) ^ p(i) & Q_a(i+1)"),
        (lambda b, a, p: (a(i) == p(i)) != ~a(i - 1), "(Q_a(i) <-> p(i)) ^ !Q_a(i-1)"),
        (lambda b, a, p: True & ((i + 1) % 3 == 0) | (i % 2 != 0), "i % 3 = 2 | i % 2 = 1"),
        (lambda b, a, p: b.all([]) & ~b.any([]) & b.any([a(i), p(i)]), "Q_a(i) | p(i)"),
        (lambda b, a, p: b.choose(p(i), a(i), False) | a(i - 1), "p(i) & Q_a(i) | Q_a(i-1)"),
        (lambda b, a, p: b.choose(p(i), b.token(i), '"') != '"', "p(i) & Q_a(i)"),
        (lambda b, a, p: ~(b.token(i) == "a") & b.symbol('"')(i), "!Q_a(i)"),
    ],
)
def test_expressions(make, text):
    b = Builder('a"', props=["p"])
    b.define("Q_a", False)  # hides neither the symbol
    b.define("p", False)  # nor the proposition
    output = b.define("Y", make(b, b.symbol("a"), b.prop("p")))
    assert starfree.equivalent(b.build(output), f'brasp:alphabet a "\\""\nprops p\nY(i) := {text}')


def test_markers_outputs_and_the_end_that_is_read():
    b = Builder(["open", "close"], bos=True, eos=True, at="first")
    first = b.leftmost("First", i < j, True, b.token(j), "none")
    empty = b.define("Empty", b.symbol("EOS")(i + 1))
    program = b.build(empty, first)
    assert (program.accepts([]), program.accepts(["open"])) == (True, False)
    assert starfree.run(program, ["close"]).trace["First"] == ["close", "EOS", "none"]


def test_a_long_disjunction_needs_no_recursion():
    b = Builder("a")
    b.define("Y", b.any(i % 3000 == k for k in range(2, 3000)))
    assert [b.build().accepts(word) for word in ("a", "aa")] == [False, True]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b, a: a(i) and a(i), "no truth value"),
        (lambda b, a: a(i) & b.token(i) == "a", "in brackets"),
        (lambda b, a: b.token(i) & a(i), "bind more tightly"),
        (lambda b, a: b.token(i) == a(i), "one side of ="),
        (lambda b, a: b.token(i - 1), "only a Boolean vector"),
        (lambda b, a: a(0), "the builder's i or j"),
        (lambda b, a: b.define("Y", a), "read at a position"),
        (lambda b, a: b.define("Y", a(j)), "j can be read only"),
        (lambda b, a: b.define("a b", True), "a vector's name"),
        (lambda b, a: [b.define("Y", True) for _ in "12"], "already a vector Y"),
        (lambda b, a: b.define("Y", Builder().define("P", True)(i)), "another builder"),
        (lambda b, a: b.leftmost("Y", j < i - 1, True, True, False), "is no mask"),
        (lambda b, a: b.leftmost("Y", None, True, b.token(j), False), "the value and the default"),
        (lambda b, a: b.symbol("BOS"), "not among the builder's symbols"),
        (lambda b, a: i % 2 == 2, "no remainder"),
        (lambda b, a: b.build(a), "an output is a vector"),
        (lambda b, a: b.build(), "defines no vector"),
    ],
)
def test_mistakes_are_refused_where_they_are_made(mistake, message):
    b = Builder("ab")
    assert message in str(refusal(mistake, b, b.symbol("a")))


def test_the_examples_mean_what_they_say():
    examples = runpy.run_path(EXAMPLES / "build_programs.py")
    nested = "(ab|cd)*"
    assert starfree.equivalent(examples["dyck"](["ab", "cd"], 2), f"re:(a{nested}b|c{nested}d)*")
    recalled = starfree.run(examples["recall"]("ab", "01"), "a0b1a1ab").trace["Recalled"]
    assert "".join(recalled) == "????0?11"
