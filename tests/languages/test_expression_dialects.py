"""Expressions in the notation of textbooks and of Python, with and without saying so."""

import re
import shlex

import pytest
from helpers import command, parsed, refusal, seeded, short_texts

import starfree
from starfree.core.words import Signature
from starfree.fuzz.inputs.expressions import random_expression
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_table

ESCAPES = r"\d \w \W \s \S \n \. \x61 \141 \u00e9 é \N{SPACE} {} (?#c) ()"
ESCAPES += r" \D \u212a \t"
CLASSES = r"[ab] [^a] [a-z] []a] [^\w] [\s1] [^\S\n] [\x00-a] [A-] [^\W\d] [^^] [à-ÿ] [\dÉ]"
# The Kelvin sign is a k without case, and Unicode composes both it and e with an accent.
ODD = "éÉ٣\u212ae\u0301\xa0\u2028\f"
ITEMS = [*"aaabkA1 .!&~#]}{-", *ODD, *ESCAPES.split(), *CLASSES.split()]
ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B"]
REPEATS = ["*", "+", "?", "{2}", "{,2}", "{1,}", "{0}", "{1,2}", "{,}", "*?", "+?", "??", "{2}?"]
GROUPS = ["(", "(?:", "(?i:", "(?s:", "(?m:", "(?x:", "(?-i:", "(?a:", "(?u:"]
SYMBOLS = [*"abA1 \n", *ODD]


def random_pattern(rng, depth, assertions):
    def piece():
        if assertions and rng.random() < 0.2:
            return rng.choice(ANCHORS)
        if depth and rng.random() < 0.45:
            opening = rng.choice(GROUPS + ["(?=", "(?!", "(?<=", "(?<!"] * 2 * assertions)
            item = f"{opening}{random_pattern(rng, depth - 1, assertions)})"
        else:
            item = rng.choice(ITEMS)
        return item + rng.choice(REPEATS) * (rng.random() < 0.4)

    count = rng.choice([1, 1, 2])
    return "|".join("".join(piece() for _ in range(rng.randint(0, 3))) for _ in range(count))


def python(pattern, **options):
    return starfree.parse(pattern, "re", dialect="python", **options)


def valid_pattern(rng, assertions):
    """One that Python takes, and that has a word among the short ones that the test tries."""
    words = sorted({*short_texts(SYMBOLS, 2), *short_texts(rng.sample(SYMBOLS, 6), 3)})
    while True:
        flags = rng.choice(["", "", "(?i)", "(?ms)", "(?x)", "(?ai)"])
        text = flags + random_pattern(rng, 2, assertions)
        try:
            pattern = re.compile(text)
        except re.error:
            continue
        if not re.search(r"[*+?}]\+", text) and any(map(pattern.fullmatch, words[1:])):
            return pattern, words


@seeded(15)
@pytest.mark.parametrize("assertions", [False, True])
def test_patterns_match_what_python_matches(rng, assertions):
    pattern, words = valid_pattern(rng, assertions)
    words = words + ["".join(rng.choices("aaab \n1", k=rng.randint(4, 7))) for _ in range(100)]
    spec = python(pattern.pattern)
    expected = [word for word in words if pattern.fullmatch(word)]
    for word in words[::10] + expected[:10]:
        assert spec.accepts(list(word)) == bool(pattern.fullmatch(word)), (pattern, word)
    # Another side may bring symbols that the pattern was read without.
    signature = Signature(tuple(sorted({*SYMBOLS, *spec.alphabet})), ())
    table = to_table(spec, signature, Budget())
    accepted = [w for w in words if table.evaluate(spec.word(list(w)), Budget()).accepted]
    assert accepted == expected, pattern
    narrowed = spec.over(tuple(symbol for symbol in signature.symbols if symbol != "\u212a"))
    assert starfree.equivalent(parsed(narrowed), narrowed, engine="automaton"), pattern


@pytest.mark.parametrize(
    ("left", "right", "alphabet", "word"),
    [
        ("a.b", "(?s)a.b", None, "a\nb"),
        ("[^a]*", "(?:(?!a).)*", None, "\n"),
        (r"\w+|é", "[a-zA-Z0-9_]+|é", None, "0é"),
        (r"\d", "[0-9]", "0,1,٣", "٣"),
        (r"(?=\d).", r"(?a)\d|\b\B٣", None, "٣"),
        ("(?i)é", "é", None, "É"),
        (r"[^\r]", "(?s).", None, "\r"),
        (r"[\Wé]", r"\W", None, "é"),
        (r"[\u2126a]", "a", None, "\u2126"),
        ("e\u0301", r"\xe9", None, "é"),
        ("\u2028|a", "a", None, "\u2028"),
        ("alphabet “a” “-” “−”\n−", "-", None, "-"),
    ],
)
def test_patterns_that_python_tells_apart(left, right, alphabet, word):
    result = starfree.equivalent(f"re:{left}", f"re:{right}", dialect="python", alphabet=alphabet)
    assert result.counterexample.symbols == tuple(word)


def test_a_pattern_and_its_words_are_not_composed():
    assert python("e\u0301").accepts("e\u0301")
    assert not python("\u2126").accepts("\u03a9")
    assert "U+2126" in refusal(starfree.convert, python("\u2126"), "dfa").message
    assert "U+2126" in refusal(str, python("\u2126")).message


def test_a_certificate_covers_the_classes_of_an_assertion(tmp_path):
    sides, path = (python(r"(?=\w)."), python(r"\w|é")), tmp_path / "proof"
    assert starfree.equivalent(*sides, certificate=path)
    assert starfree.audit(path, *sides)


@pytest.mark.parametrize(
    ("pattern", "ours"),
    [
        (r"^wow!.*$", r'wow "!" [^"\n"]*'),
        (r"(x|)y", "x?y"),
        (r"(?P<n>\d)+? #", '[0-9]+ " " "#"'),
        ("# a comment\n#\\d", '"#" [0-9]'),
        ("(?x) a+ # why\n  b\n", "a+b"),
        (r"(?s)(?=.*a)(?!.*bb).{3,}", ".*a.* & !(.*bb.*) & .{3,}"),
        (r"(?s)((?!ab).)*", "!(.*ab.*)"),
        (r"(?s).*(?<=\bab)", '(.*[^a-zA-Z0-9"_"])?ab'),
        ("a^b", "[]"),
        (" ", '" "'),
        ("", "()"),
    ],
)
def test_patterns(pattern, ours):
    assert starfree.equivalent(python(pattern), f"re:{ours}")
    assert starfree.equivalent(f"re:dialect python\n{pattern or '()'}\r\n", f"re:{ours}")


def test_the_alphabet_is_the_declared_one_or_else_ascii():
    assert python(r"\s.").alphabet == ("\t", "\n", *map(chr, range(32, 127)))
    assert set(python(r"\r[^é]").alphabet) - set(python("").alphabet) == {"\r", "é"}
    beside = starfree.equivalent(python(r"\w*"), "fo:alphabet a b\ntrue")
    assert (beside.verdict, beside.alphabet) == ("proved", ("a", "b"))
    assert starfree.equivalent(python(r"[\u0100-\uffff]", alphabet="a,ā"), "re:ā")
    assert "not in the alphabet" in refusal(python, "alphabet a\nab").message
    assert "alphabet lacks" in starfree.equivalent(python(r"\d"), python("[0-9]")).notes[0]


@pytest.mark.parametrize("to", ["fo", "re", "brasp", "dfa"])
def test_a_converted_pattern_is_not_taken_to_hold_for_other_symbols(to):
    converted = starfree.convert("re:a.", to, dialect="python", verify=True)
    assert starfree.equivalent(f"{to}:{converted}", "re:a.", dialect="python")
    assert "not in the alphabet" in refusal(starfree.equivalent, converted, python(r"a\r")).message


@pytest.mark.parametrize(
    ("pattern", "column", "said"),
    [
        (r"(a)\1", 4, "backreference is not regular"),
        (r"(?P<n>a)(?P=n)", 9, "backreference"),
        (r"(a)?(?(1)b|c)", 5, "conditional"),
        (r"(?>a*)a", 1, "atomic"),
        (r"a*+a", 2, "possessive"),
        (r"(?au)\w", 5, "Python's re refuses"),
        (r"ab(c", 3, "missing )"),
        (r"a{100001}", 2, "100,000"),
        (r"a{99999999999}", 1, "too large"),
        (r"[\u0100-\uffff]", 1, "--alphabet"),
        (r"\ud800", 1, "cannot be a symbol"),
        ("(" * 5000 + ")" * 5000, 1, "too deeply"),
        ("a\nb", 1, "one line"),
        ("alphabet soup", 14, "no pattern follows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_refused(pattern, column, said):
    error = refusal(python, pattern)
    assert (error.column, said in str(error)) == (column, True), str(error)


def test_the_replay_line_keeps_the_dialect():
    lines = command("empty", "re:a! b", "--dialect", "python").stdout.splitlines()
    assert command(*shlex.split(lines[-1])[2:]).returncode == 0


@pytest.mark.parametrize(
    ("text", "ours"),
    [
        ("(x + y)* y", "(x|y)*y"),
        ("Σ*aΣ* & Σ*bΣ*", ".*a.* & .*b.*"),
        ("ϵ+a ∪ λb + εc + ∅ + Ø", "a?|b|c"),
        ("{0,1}*1{0,1}{00, 1}", "[01]*1[01](00|1)"),
        ("a⁺·b^+∘c^*a¹²b^3c^{2}a{2,3}", "a+b+c*a{12}b{3}cca{2,3}"),
        ("¬(a∗) ∩ Σb", "!(a*) & .b"),
        ('"Σ"[^0]', '"Σ"[^0]'),
    ],
)
def test_textbook_notation(text, ours):
    spec = starfree.parse(text, "re", dialect="textbook")
    for form in (spec, f"re:dialect Textbook # why\n{text}", parsed(spec)):
        assert starfree.equivalent(form, f"re:{ours}")
    assert starfree.equivalent(f"re:{spec}", spec, dialect="textbook")


def test_what_a_textbook_may_mean_otherwise():
    assert "a⁺" in refusal(starfree.info, "re:(ab)+", dialect="textbook").hint
    assert "a power is a number" in refusal(starfree.info, "re:aⁿbⁿ", dialect="textbook").hint
    assert "any symbol" in starfree.info("re:a.b", dialect="textbook").notes[0]
    assert "a set" in starfree.info("re:a{0,1}", dialect="textbook").notes[0]


def test_the_option_applies_to_the_sides_that_have_that_dialect():
    assert starfree.equivalent("re:(a+b)*a", "ltl:F(a & last)", dialect="textbook")
    assert starfree.equivalent("re:a+", "ltl:[]a", dialect="spot")
    assert starfree.equivalent("re:dialect python\na+", "re:aa*", dialect="textbook")
    assert starfree.equivalent("re:dialect spot", "re:d ialectspot").notes


LOOKALIKES = {
    "textbook": ["Σ*aΣ* & Σ*bΣ*", "ϵ|a", "λ", "Ø", "(x + y)* y", "(0+1)*1", "a²", "a∪b", "{a,b}*"],
    "python": [
        *("wow!.*", "a~b", "AT&T", "issue #[0-9]", '".*"', "x;", "a+?", r"id=\d+", "(x|)y", "^a$"),
        'alphabet n e w y o r k " "\nnew york',
        'alphabet a " "\n[a ]+',
    ],
}


@pytest.mark.parametrize(
    ("dialect", "text"), [(name, text) for name in LOOKALIKES for text in LOOKALIKES[name]]
)
def test_another_notation_gets_a_note_or_a_refusal_that_names_it(dialect, text):
    try:
        said = " ".join(starfree.empty(f"re:{text}").notes)
    except starfree.InputError as error:
        said = error.hint
    else:
        assert not starfree.empty(f"re:dialect starfree\n{text}").notes
        assert not starfree.empty(f"re:{starfree.parse(text, 're')}").notes
    assert f"`dialect {dialect}`" in said


@pytest.mark.parametrize(
    ("text", "dialect", "said"),
    [
        ("a.(b|c)*.a", None, "concatenation"),
        ("a | epsilon", None, "the empty word is written"),
        ("a + epsilon", "textbook", "the empty word is written"),
        (r"a|\epsilon", None, "the empty word is written"),
        ("a|$", None, "the empty word is written"),
        ("a+$", "textbook", "the empty word is written"),
        *(("a{n}b{n}", dialect, "C-RASP") for dialect in (None, "textbook", "python")),
    ],
)
def test_habits_from_elsewhere_get_a_note_or_a_hint(text, dialect, said):
    try:
        found = " ".join(starfree.empty(f"re:{text}", dialect=dialect).notes)
    except starfree.InputError as error:
        found = error.hint
    assert said in found


def test_a_space_is_doubted_if_any_side_declares_it():
    other = 'fo:alphabet a b " "\ntrue'
    assert "python" in starfree.subset(other, starfree.parse("a b", "re")).notes[0]
    assert "python" in starfree.empty("re:a b", alphabet=["a", "b", " "]).notes[0]
    assert not starfree.empty("re:a b").notes
    assert not starfree.subset(other, 're:a " " b').notes


@pytest.mark.parametrize(
    "text",
    ["a+b+", "[ab]+c", "(a|b)+c", "a & !b # no #1", "alphabet λ Σ\nλΣ*", '"Σ"', "a* b", ".*a.b"],
)
def test_our_notation_gets_no_note(text):
    assert not starfree.empty(f"re:{text}").notes


@seeded(15)
def test_printed_expressions_get_no_note(rng):
    text = str(random_expression(rng, "abc")).rpartition("\n")[2] or "a+bc"
    symbols = rng.sample(["Σ", "λ", " ", "é", "²", ".*", "a", "b"], 3)
    odd = re.sub("[abc]", lambda match: f'"{symbols["abc".index(match[0])]}"', text)
    spec = starfree.parse(odd, "re")
    for printed in (spec, starfree.convert(starfree.convert(spec, "dfa", alphabet=symbols), "re")):
        assert not starfree.empty(f"re:{printed}", alphabet=symbols).notes
