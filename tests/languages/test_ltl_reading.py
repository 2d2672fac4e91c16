"""What LTL text means in each dialect and beside another side, and how faults are reported."""

import sys

import pytest
from helpers import command, parsed, refusal, seeded, tool

import starfree
from starfree.core import input_limits


def notes(*sides, **options):
    check = starfree.equivalent if sides[1:] else starfree.empty
    return "\n".join(check(*sides, **options).notes)


@pytest.mark.parametrize(
    ("dialect", "text", "meaning"),
    [
        (None, "a U b S c W d", "a U (b S (c W d))"),
        (None, "!a U X b & c xor d | a -> b -> c", "((((!a) U (X[!] b)) & c) ^ d | a) -> (b -> c)"),
        (None, "GFa & Xp1 & WXb & wXc", "G F a & X[!] p1 & WX b & WX c"),
        (None, "Z a ∧ ⊤ and TRUE", "at last\nWY a"),
        (None, "X a & X[!] b", "WX a & X[!] b"),
        (None, "Xa & WX b", "X[!] a & WX b"),
        (None, "next weak\nX a | WX b", "WX(a | b)"),
        (None, "O a", "F a"),
        (None, "O a & F b", "a & F b"),
        (None, "H(last -> a)", "at last\na"),
        (None, "def unused := F b;\nO a", "F a"),
        (None, "def ab := a & b; def f := F ab; f & !ab;", "F(a & b) & !(a & b)"),
        (None, "G(first | start -> a)", "a"),
        (None, "props last\nlast", '"last"'),
        (None, "props Fa\nFa", '"Fa"'),
        (None, "next & at\n| dialect", '("next" & "at") | "dialect"'),
        ("spot", "next U at", '"next" U "at"'),
        ("spot", "X a", "WX a"),
        ("spot", "Grant & Ya & G1 & last & not", 'G rant & "Ya" & "G1" & "last" & "not"'),
        ("spot", "a -> b <-> c", "a -> (b <-> c)"),
        ("spot", "a <-> b -> c", "a <-> (b -> c)"),
        ("spot", r"[]<>a /\ b \/ c * ()d + 0", "(G F a & b) | (c & WX d)"),
        ("spot", "◇□a ⇒ ○Ⓧb\u0305", "F G a -> WX X[!] !b"),
        ("spot", "a=0 Ub /* remark */ V c=1", "!a U (b R c)"),
        ("spot", "X[2]a | X [2!] b | X[0] c", "WX WX a | X[!] X[!] b | c"),
        ("spot", "F[1:2]a & G[0..1!]b & F[1:]c", "WX(a | WX a) & b & X[!] b & WX F c"),
        ("spot", "XX[!]a & GFALSE | Q_1 & x.y", '"Q_1" & "x.y"'),
        ("spot", "FalseU a", "a"),
        ("ltlf2dfa", "a -> b -> c", "(a -> b) -> c"),
        ("ltlf2dfa", "a <-> b -> c <-> d", "(a <-> (b -> c)) & (a <-> d)"),
        ("ltlf2dfa", "a R b U c R d", "(a R b) U (c R d)"),
        ("ltlf2dfa", "GF(a) & XWX b", "G F a & X[!] WX b"),
        ("ltlf2dfa", "a P b", "a T b"),
        ("ltlf2dfa", "F(LAST & start)", 'F(last & "start")'),
        ("ltlf2dfa", "O(Start & last)", 'O(start & "last")'),
        ("ltlf2dfa", "start", "WX false"),
        ("black", "a & b -> c", "a & (b -> c)"),
        ("black", "a THEN b IFF c THEN d", "((a -> b) <-> c) -> d"),
        ("black", "a U b U c", "(a U b) U c"),
        ("black", "a & b U c | d", "a & ((b U c) | d)"),
        ("black", "NOT a OR wX b AND (c V d)", "!a | (WX b & (c R d))"),
        ("black", "O a & Z False", "a"),
        ("black", r"Fa & {x \} #y} & true & True", '"Fa" & "x } #y" & "true"'),
        ("paper", "a S b", "a since b"),
        ("paper", "P a & Hb", "Y O a & WY H b"),
        ("paper", "P(a U b) | F c", "at last\nY O(a until b)"),
        ("paper", "at first\nF a & G b", "X[!] F a & WX G b"),
    ],
)
def test_meanings(dialect, text, meaning):
    meant = starfree.parse(f"dialect starfree\nnext strong\n{meaning}", "ltl")
    assert starfree.equivalent(
        starfree.parse(text, "ltl", dialect=dialect), parsed(meant), next="strong"
    )


@seeded(40)
def test_black_groups_by_precedence_climbing_with_a_floor_that_rises_by_one(rng):
    precedence = {"|": 20, "&": 30, "->": 40, "<->": 40, "U": 50, "S": 50}
    signs = rng.choices(list(precedence), k=rng.choice([3, 6, 120]))
    words = ["p0", *(word for k, sign in enumerate(signs, 1) for word in (sign, f"p{k}"))]
    text = " ".join(words)

    def climb(left, floor):
        while words and precedence[words[0]] >= floor:
            sign, right = words.pop(0), words.pop(0)
            if words and precedence[words[0]] > precedence[sign]:
                right = climb(right, floor + 1)
            left = f"({left} {sign} {right})"
        return left

    meant = starfree.parse(climb(words.pop(0), 0), "ltl", at="first")
    assert str(starfree.parse(text, "ltl", dialect="black")) == str(meant)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a U b", "is read at the first position"),
        ("a S b", "is read at the last position"),
        ("X a", "plain X, taken to be strong"),
        ("Grant", "Grant, taken whole, where Spot would split it"),
        ("Ya", "Ya, split into operators and an atom"),
        ("Q_1 U b", "b, not declared, and so like the atoms with Q_ a symbol"),
        ("F last", "last, taken to hold at the last position"),
        ("F(a & LAST)", "LAST, an atom here but not in LTLf2DFA"),
        ("a -> b -> c", "LTLf2DFA and BLACK would group differently"),
        ("a <-> b <-> c", "which LTLf2DFA would"),
        ("a R b U c", "LTLf2DFA, BLACK and Lydia would"),
        ("a & b U c", "which Lydia would"),
        ("a &\n(b U c U d)", "line 2 the chain `_ U _ U _`, which BLACK and Lydia would"),
        ("a & b -> c", "which BLACK would"),
        ("a & b U c | d", "which BLACK and Lydia would"),
        ("dialect black\na & b U c | d", "as BLACK's parser does"),
        ("dialect black\ntrue", "which BLACK takes for an atom"),
        ("dialect paper\nH a", "taken to be strict"),
    ],
)
def test_a_reading_that_is_in_doubt_has_a_note(text, note):
    assert note in notes(f"ltl:{text}")


@pytest.mark.parametrize(
    "text",
    [
        "a | b & c | d & a",
        "(a U b) & c",
        "a -> (b -> c)",
        "a ^ b -> c",
        "X a & WX b",
        "next strong\nX a",
        "props Grant Fa last\nGrant & Fa & last",
        '"Grant" & "Fa"',
        "dialect spot\nGrant -> X a -> b",
    ],
)
def test_a_reading_that_is_not_in_doubt_has_only_its_position(text):
    assert notes(f"ltl:{text}") == "<ltl> is read at the first position"


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("", (1, 1), "there must be one formula"),
        ("a U", (1, 4), "expected a formula"),
        ("G(a -> F b", (1, 2), "never closed"),
        ("a\nb", (2, 1), "join several with &"),
        ("a -> b <-> c", (1, 8), "mixed without brackets"),
        ("X[!] a & WX b & X c", (1, 17), "next weak"),
        ("GF(a)", (1, 3), "G F"),
        ("[]<>a", (1, 1), "`dialect spot`"),
        ("a AND b", (1, 3), "`dialect black`"),
        ("a P b", (1, 3), "`dialect ltlf2dfa`"),
        ("P a", (1, 3), "`dialect paper`"),
        ("alphabet U a\nF U", (2, 3), 'an atom of that name is "U"'),
        ("alphabet req ack\nG(req -> F akc)", (2, 12), "did you mean ack?"),
        ("alphabet 0 1\nF 1", (2, 3), 'write "1" for the symbol'),
        ("F 2", (1, 3), "not a truth value"),
        ("F Q_EOS", (1, 3), "no markers"),
        ('F "a', (1, 3), "closes on its own line"),
        ("def f = a; f", (1, 5), "def name := formula;"),
        ("def F := a; b", (1, 5), "another name"),
        ("def f := a\ndef g := b; g", (2, 1), "ends with ;"),
        ("def f := a; def f := b; f", (1, 17), "already defined"),
        ("def f := a | X f; f", (1, 5), "already an atom"),
        ("def f := a; Gf", (1, 13), "write G f"),
        ("dialect nusmv\na", (1, 9), "takes spot or"),
        ("next\na", (1, 1), "names nothing"),
        pytest.param(f"dialect spot\nF[{' ' * 9000}?] a", (2, 1), "F[n:m]", id="spaces"),
        ("dialect spot\nF[2] a", (2, 1), "F[n:m]"),
        ("dialect spot\nX[100001] a", (2, 1), "the limit for a repeat count"),
        ("dialect spot\n{a;b}", (2, 1), "PSL"),
        ("dialect spot\nY a", (2, 3), "expected an operator"),
        ("dialect ltlf2dfa\nGrant", (2, 1), "lower case"),
        ("dialect ltlf2dfa\nF(a & Y b)", (2, 7), "both past and future"),
        ("dialect black\n{}", (2, 1), "at least one character"),
        ("dialect paper\na W b", (2, 3), "expected an operator"),
    ],
)
def test_errors_are_located(text, place, said):
    error = refusal(starfree.parse, text, "ltl")
    assert (error.line, error.column) == place
    assert said in str(error)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("F " * (input_limits.NESTING + 1) + "a", "nesting"),
        ("F" * (input_limits.NESTING + 1) + "a", "nesting"),
        ("(" * (input_limits.NESTING + 1) + "a", "nesting"),
        ("&".join(f"p{k}" for k in range(input_limits.PROPOSITIONS + 1)), "propositions"),
        ("|".join(f"p{k}" for k in range(200_000)) + " (", "propositions"),
        ("Q_a&" + "&".join(f"p{k}" for k in range(input_limits.SYMBOLS)), "symbols"),
        ("def f := a;" * (input_limits.DEFINITIONS + 1), "definitions"),
    ],
    ids=range(7),
)
def test_limits_are_named(text, limit):
    message = refusal(starfree.parse, text, "ltl").message
    assert "limit" in message
    assert limit in message


def test_atoms_are_symbols_once_any_side_has_symbols():
    exclusive = starfree.parse("G !(a & b)", "ltl")
    assert exclusive.props == ("a", "b")
    assert not starfree.equivalent(exclusive, "ltl:true")
    for other, options in [
        ("fo:alphabet a b\ntrue", {}),
        ("ltl:Q_a | !a", {}),
        ("ltl:1", {"alphabet": "a,b"}),
    ]:
        for spec in (exclusive, parsed(exclusive), "ltl:G !(a & b)"):
            result = starfree.equivalent(spec, other, **options)
            assert (result.verdict, result.alphabet, result.props) == ("proved", ("a", "b"), ())


def test_what_the_other_side_declares_is_an_atom():
    other = "fo:alphabet start Fa\nprops p\nexists x. Q_start(x) & p(x) | Q_Fa(x)"
    assert starfree.equivalent("ltl:F(start & p | Fa)", other)
    assert starfree.equivalent("ltl:alphabet start Fa\nF(start & p | Fa)", other)
    error = refusal(starfree.equivalent, "ltl:F 1", "fo:alphabet 0 1\ntrue")
    assert "both a constant and a symbol" in error.message


def test_a_name_can_be_a_symbol_and_a_proposition():
    spec = parsed(starfree.parse("alphabet a b\nprops a\nQ_a & !a", "ltl"))
    assert [spec.accepts(word) for word in ("a", "a{a}", "b")] == [True, False, False]


def test_an_assumption_is_read_over_the_letters_of_the_check():
    assert starfree.equivalent("ltl:alphabet a b c\nF a", "ltl:!G b", assume="ltl:G !c")
    assert starfree.equivalent("ltl:F p", "ltl:F q", assume="ltl:G(p <-> q)")
    assert "adds no" in str(refusal(starfree.empty, "ltl:F p", assume="ltl:G q"))


def test_a_plain_next_is_refused_beside_a_side_that_is_written_for_spot():
    for plain in ("ltl:X a", starfree.parse("X a", "ltl")):
        assert "other side has X[!]" in refusal(starfree.equivalent, plain, "ltl:X[!] a").message
        assert starfree.equivalent(plain, "ltl:X[!] a", next="strong")
        assert not starfree.equivalent(plain, "ltl:X[!] a", dialect="spot")


def test_headers_beat_options():
    assert starfree.equivalent("ltl:dialect spot\nX a", "ltl:!X !a", next="strong")
    assert starfree.equivalent("ltl:at first\nO a", "ltl:dialect black\na", at="last")
    assert starfree.equivalent("ltl:O a", "ltl:a", dialect="black")
    assert starfree.equivalent("ltl:O a", "ltl:F H(first -> a) & F O a", at="first")


def test_each_side_is_told_where_it_is_read():
    assert notes("ltl:F a", "ltl:O a").splitlines() == [
        "the left side is read at the first position",
        "the right side is read at the last position",
    ]


def test_an_alphabet_given_on_loading_stays():
    narrow = starfree.parse("alphabet a b c\nF c | G a", "ltl", alphabet="a,b")
    for spec in (narrow, parsed(narrow)):
        result = starfree.equivalent(spec, "ltl:G !b")
        assert (result.verdict, result.alphabet) == ("proved", ("a", "b"))


def test_a_word_may_have_undeclared_atoms_as_its_symbols():
    spec = starfree.parse("def asked := O req;\nH(ack -> asked)", "ltl")
    words = ["req ack", "ack req", "{req,ack}", "{ack}"]
    assert [spec.accepts(word) for word in words] == [True, False, True, False]
    assert "no verdict on the empty word" in refusal(spec.accepts, "").message


@pytest.mark.parametrize("header", ["alphabet", "props"])
def test_awkward_names_survive_printing_and_translation(header):
    names = ["U", "true", "0", "last", "Fa", "Q_a", "next", "def", "f1", "a b", "#", "Y", "not"]
    atoms = [f'"{name}"' for name in names]
    shared = "(" + " | ".join(atoms) + ")"
    text = f"{header} {' '.join(atoms)} z\ndef leftmost := {shared};\nleftmost U Y(leftmost & WX ⊥)"
    spec = starfree.parse(text, "ltl")
    assert starfree.equivalent(spec, parsed(spec), next="strong")
    assert starfree.equivalent(spec, parsed(starfree.convert(spec, "brasp")))


def test_a_converted_formula_keeps_its_propositions_beside_symbols():
    result = starfree.equivalent(starfree.convert("ltl:F a", "ltl"), "re:.*a.*")
    assert (result.counterexample.symbols, result.counterexample.props) == (("a",), ((),))


def test_a_trace_shows_subformulas_and_definitions():
    run = starfree.run("ltl:def asked := O req;\nH(ack -> asked) | !Y WY ack", "ack req req")
    assert run.trace == {
        "O req": [False, True, True],
        "H(ack -> O req)": [False, False, False],
        "WY ack": [True, True, False],
        "Y WY ack": [False, True, True],
        "asked": [False, True, True],
        "formula": [True, False, False],
    }


@pytest.mark.parametrize(
    "check",
    [
        ["ltl:X a", "ltl:X[!] a", "--dialect", "spot"],
        ["ltl:F(p & X start)", "fo:alphabet start stop\nprops p\nfalse"],
        ["ltl:X a", "ltl:false", "--next", "weak"],
        ["ltl:props p\nF(p & q & a)", "fo:alphabet a b\nprops q\nfalse"],
    ],
)
def test_the_replay_command_reads_a_formula_as_the_check_did(check):
    said = command("equiv", *check).stdout
    replay = next(line for line in said.splitlines() if line.startswith("replay: "))
    again = replay.replace("replay: starfree", '"$0" -m starfree')
    assert tool("bash", "-c", again, sys.executable).stdout.startswith("accepted")


@pytest.mark.parametrize("atom", ["a", "b", "e", "g", "y", "A", "via"])
@pytest.mark.parametrize("bar", ["\u0304", "\u0305"])
def test_spot_negates_with_a_macron(atom, bar):
    written, plain = f"ltl:G{atom}{bar} | {atom}{bar}Uc", f"ltl:G !{atom} | !{atom} U c"
    assert starfree.equivalent(written, plain, dialect="spot")
    assert starfree.parse('"a\u0304" & c', "ltl", dialect="spot").props == ("c", "ā")


@pytest.mark.parametrize("word", ["props", "alphabet", "at", "next", "dialect"])
@pytest.mark.parametrize("rest", ["U a", "Ua", "xor a", "+ a", "/\\ a", "W a\n& b", "\n& a", ""])
def test_spot_has_no_headers(word, rest):
    assert starfree.equivalent(f"ltl:{word} {rest}", f'ltl:"{word}" {rest}', dialect="spot")


def test_a_header_that_names_operators_is_still_a_header():
    assert starfree.parse("props U a\nG a", "ltl", dialect="spot").props == ("U", "a")


def test_a_chain_of_p_gets_a_note():
    def notes(text):
        return " ".join(starfree.info(f"ltl:{text}", dialect="ltlf2dfa").notes)

    assert "LTLf2DFA itself reads each later P as S" in notes("a P b P c")
    assert "LTLf2DFA" not in notes("a P (b P c) & a P b")
