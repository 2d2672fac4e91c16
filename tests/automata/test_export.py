"""Automata for other tools: SVG, HOA and MONA."""

import re
import shutil
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from dfa_generators import random_dfa
from generators import random_input
from helpers import EXAMPLES, needs, parsed, refusal, seeded, tool

import starfree
from starfree.fuzz.inputs.expressions import random_tree, tree_text
from starfree.fuzz.inputs.sample import short_words
from starfree.fuzz.peers import mona_shortest
from starfree.fuzz.referee import as_word

ODD = r'alphabet "\"" "\\" "<b>" "&lt;" "\\N" p' + '\nprops p "]"\nexists x. p(x) & Q_"<b>"(x)'


@needs("dot")
def test_svg_shows_odd_symbols_as_text():
    picture = ElementTree.fromstring(starfree.convert(f"fo:{ODD}", "svg"))
    texts = [element.text for element in picture.findall(".//{*}text")]
    assert '"<b>" {p}' in texts
    assert r'"\"", "&lt;", "\\", "\\N", p' in texts


@needs("dot")
def test_a_long_label_is_drawn():
    symbols = [f"symbol{k:04}" for k in range(2000)]
    drawing = starfree.convert("fo:true", "dot", alphabet=symbols)
    assert tool("dot", "-Tcanon", input=drawing).stdout.count("symbol") >= 1990


def test_svg_without_graphviz(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    error = refusal(starfree.convert, EXAMPLES / "dyck2.fo", "svg")
    assert "Graphviz" in error.message
    assert "--to dot" in error.hint


def test_labels_are_factored():
    assert "{(a | b) &amp; (c | d) &amp; (e ^ f)}" in starfree.convert(
        "ltl:G((a | b) & (c | d) & (e xor f))", "dot"
    )


def hoa_accepts(text, word):
    """Follow the automaton as autfilt prints it, each label a sum of products."""
    names, state = re.findall(r'"(\w+)"', re.search(r"(?m)^AP:.*", text)[0]), "0"
    states = dict(re.findall(r"(?s)State: (\d+)(.*?)(?=State:|--END)", text))
    for symbol, props in word:
        true = {"t"} | {"!" * (n not in (symbol, *props)) + str(k) for k, n in enumerate(names)}
        (state,) = (
            target
            for label, target in re.findall(r"\[(.*)\] (\d+)", states[state])
            if any(true.issuperset(cube.split("&")) for cube in label.split(" | "))
        )
    return states[state].startswith(" {0}")


@needs("autfilt")
@seeded(40)
def test_spot_reads_the_same_language_from_hoa(rng):
    spec = parsed(random_input(rng, rng.choice([None, ("ab", "pq"), ("", "pqr")])))
    done = tool("autfilt", "--aliases=drop", "--trust-hoa=no", input=starfree.convert(spec, "hoa"))
    assert (done.returncode, done.stderr) == (0, "")
    for word in short_words(SimpleNamespace(symbols=spec.alphabet, props=spec.props), 80)[1:]:
        assert hoa_accepts(done.stdout, word) == spec.accepts(as_word(word))


@needs("autfilt")
@pytest.mark.parametrize(
    ("given", "counts"),
    [(f"fo:{ODD}", "2 8"), ("ltl:F(" + " xor ".join(f"p{k}" for k in range(12)) + ")", "2 12")],
)
def test_hoa_is_short_and_keeps_names_apart(given, counts):
    text = starfree.convert(given, "hoa")
    assert len(text) < 2000
    assert tool("autfilt", "--stats=%s %x", input=text).stdout.strip() == counts


@needs("mona")
@seeded(25)
def test_mona_compares_a_dfa_with_an_expression(rng, tmp_path):
    left, path = random_dfa(rng), tmp_path / "question.mona"
    right = "re:" + tree_text(random_tree(rng, left.alphabet))
    found = starfree.subset(left, right, nonempty=True, emit=path).counterexample
    assert mona_shortest(tool("mona", "-q", path).stdout) == (found.length if found else None)


TEX_SIGNS = ["\\input{x}", "%", "$#&_^~", "a b", "\n", "]"]


def odd_picture():
    return starfree.convert("re:.a*", "tikz", alphabet=["a", *TEX_SIGNS])


def test_symbols_stay_text_in_tikz():
    labels = re.findall(r"node\[letters\] \{(.*)\} \(q", odd_picture())
    assert len(labels) == 4
    assert set(re.sub(r"\\symbol\{[0-9]+\}", "", "".join(labels))) <= set("abinputx, ")
    assert r"\symbol{92}input\symbol{123}x" in labels[0]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_takes_the_picture(tmp_path):
    opening = r"\documentclass{article}\usepackage{tikz}\begin{document}"
    (tmp_path / "x.tex").write_text(f"{opening}\n{odd_picture()}\\end{{document}}")
    assert tool("pdflatex", "-halt-on-error", "x.tex", cwd=tmp_path).returncode == 0
