"""The two notations of the Scala B-RASP checker."""

import pytest
from helpers import parsed, refusal, seeded, short_texts

import starfree
from starfree.core import input_limits

SYMBOLS = ["01", "10", "11"]


def random_formula(rng, names, depth, variables):
    """Its text, and its truth as a function of the positions' symbols, the names, i and j."""
    op = rng.choice(["atom", "name", "!", "&", "|", *"YPHSXFGU"][: 13 if depth else 2])
    if op in ("atom", "name"):
        atom = rng.choice(
            names if op == "name" and names else ["sym(01)", "bit(0)", "bit(1)", "bos", "eos"]
        )
        at = rng.choice(variables)
        return f"{atom}@{at}", lambda rows, i, j: rows[atom][i if at == "i" else j]
    inner = variables if op in "!&|" else "ijj"
    (one, f), (other, g) = (random_formula(rng, names, depth - 1, inner) for _ in range(2))

    def holds(rows, i, j):
        away = range(i - 1, -1, -1) if op in "YPHS" else range(i + 1, len(rows["bos"]))
        if op in "!&|":
            left, right = f(rows, i, j), g(rows, i, j)
            return {"!": not left, "&": left and right, "|": left or right}[op]
        seen = [f(rows, i, k) for k in away]
        if op in "SU":
            return any(g(rows, i, k) and all(seen[:n]) for n, k in enumerate(away))
        return any(seen[:1]) if op in "YX" else any(seen) if op in "PF" else all(seen)

    return (f"(({one}) {op} ({other}))" if op in "&|SU" else f"({op}({one}))"), holds


@seeded(40)
def test_two_variable_ltl_follows_the_checkers_definitions(rng):
    past, lines, meanings = rng.random() < 0.6, [], {}
    for name in ["Y", "not", "f_2", "output"][rng.randrange(4) :]:
        text, meanings[name] = random_formula(rng, list(meanings), rng.randint(1, 3), "i")
        lines.append(f"{name} := {text}")
    logic = "past-strict" if past else "future-strict"
    spec = starfree.parse("\n".join([f"logic {logic}", "alphabet 01 10 11", *lines]), "ltl")
    printed = parsed(spec)
    for digits in short_texts("012", 3):
        word = [SYMBOLS[int(digit)] for digit in digits]
        marked = ["--", *word] if past else [*word, "--"]
        rows = {f"bit({k})": [symbol[k] == "1" for symbol in marked] for k in (0, 1)}
        rows["sym(01)"] = [symbol == "01" for symbol in marked]
        rows["bos"] = [True] + [False] * len(word)
        rows["eos"] = rows["bos"][::-1]
        for name, holds in meanings.items():
            rows[name] = [holds(rows, i, None) for i in range(len(marked))]
        assert spec.accepts(word) == printed.accepts(word) == rows["output"][-1 if past else 0]


def past(*lines, point="i = |w| (the final input position)"):
    return "\n".join(["ltl:# mine", "logic past-strict", *lines, f"evaluate at {point}"])


def test_a_file_of_the_checker():
    text = past("alphabet x ( ,#why", "a := sym(()@i", "output := !a@j S sym(x)@j", point="i = |w|")
    result = starfree.equivalent(text, 're:!(.*x"("*.)', at="first")
    assert (result.verdict, result.notes, result.alphabet) == ("proved", (), ("(", ",", "x"))


def test_what_the_checker_reads_in_a_surprising_way_gets_a_note():
    nested = starfree.info(past("alphabet a b", "output := Y(P(sym(a)@j))"))
    assert "anchored at i" in nested.notes[0]
    mirrored = past("alphabet a", "output := true", point="i = |w| on reverse(w)")
    assert "as it is given" in starfree.info(mirrored).notes[0]


@pytest.mark.parametrize(
    ("line", "column", "said"),
    [
        ("output := sym(a)@j", 11, "j can be read only"),
        ("output := sym(a)@k", 11, "positions are i and j"),
        ("output := sym(z)@i", 11, "not in the alphabet"),
        ("output := later@i", 11, "not defined"),
        ("output := a", 11, "name@i"),
        ("output := true S true S true", 23, "do not chain"),
        ("output := bit(x)@i", 11, "takes a number"),
    ],
)
def test_faults_are_located(line, column, said):
    error = refusal(starfree.info, past("alphabet a", line))
    assert (error.line, error.column, said in str(error)) == (4, column, True)


def test_a_formula_needs_its_output():
    assert "output :=" in refusal(starfree.info, past("alphabet a", "f := true")).message


def test_function_notation_has_bare_punctuation():
    text = 'alphabet x | ~ <s> a-b { } "," # why\nbar = symbol |\ns = symbol <s>\ny = bar | s'
    spec = starfree.parse(text, "brasp")
    assert spec.alphabet == (",", "<s>", "a-b", "x", "{", "|", "}", "~")
    assert [symbol for symbol in spec.alphabet if spec.accepts([symbol])] == ["<s>", "|"]
    assert "no brackets" in refusal(starfree.parse, "alphabet {a, b}\ny = bos", "brasp").hint
    assert "invisible" in refusal(starfree.parse, "alphabet a\u200b\ny = bos", "brasp").hint


CHAINS = {
    "two variables": (past("alphabet a b", "output := H(!{})"), "sym(b)@j", " | sym(b)@j)"),
    "functions": ("brasp:a = symbol a\nb = symbol b\ny = {}", "a", " & !b)"),
    "fo": ("fo:{}", "true", " & true)"),
    "ltl": ("ltl:{}", "a", " | a)"),
    "re": ("re:{}", "a", "|b)"),
}


@pytest.mark.parametrize(("frame", "first", "link"), CHAINS.values(), ids=CHAINS)
def test_a_chain_on_the_left_is_not_nesting(frame, first, link, monkeypatch):
    monkeypatch.setattr(input_limits, "NESTING", 50)
    assert starfree.run(frame.format("(" * 500 + first + link * 500), "a").accepted
    for deep in ("(" * 500 + first + link + ")" * 499, "(" * 600 + first + link * 500):
        assert "nesting" in refusal(starfree.info, frame.format(deep)).message


def test_a_chain_deeper_than_the_limit_is_decided():
    count = input_limits.NESTING + 100
    chain = "(" * count + "true" + " & !sym(b)@j)" * count
    assert starfree.equivalent(past("alphabet a b", f"output := H({chain})"), "re:a*.?")
