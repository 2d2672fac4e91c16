"""Other tools, given what `--emit` and `convert` write, come to the same answers."""

import re

import pytest
import z3
from generators import random_input, random_pair
from helpers import EXAMPLES, needs, parsed, seeded, tool
from pysat.formula import CNF
from pysat.solvers import Solver

import starfree
from starfree.fuzz.peers import mona_shortest


def emitted(rng, path, **options):
    """Write a random question, and return the length of its shortest counterexample."""
    left, right, _ = random_pair(rng)
    check = rng.choice([starfree.equivalent, starfree.equivalent, starfree.subset])
    if rng.random() < 0.2:
        options["max_length"] = rng.randint(1, 4)
    if rng.random() < 0.2:
        options["assume"] = "fo:exists x. last(x) & x % 3 = 1"
    result = check(parsed(left), parsed(right), emit=path, nonempty=True, **options)
    assert result.verdict != "unknown"
    return result.counterexample.length if result.counterexample else None


@needs("mona")
@seeded(200)
def test_verdicts_and_shortest_lengths_agree_with_mona(rng, tmp_path):
    shortest = emitted(rng, tmp_path / "question.mona")
    assert mona_shortest(tool("mona", "-q", tmp_path / "question.mona").stdout) == shortest


@needs("mona")
@seeded(30)
def test_mona_finds_the_shortest_accepted_word(rng, tmp_path):
    spec = parsed(random_input(rng))
    starfree.save(starfree.convert(spec, "mona"), tmp_path / "spec.mona")
    said = tool("mona", "-q", tmp_path / "spec.mona").stdout
    if found := starfree.empty(spec, nonempty=True).counterexample:
        length = re.search(r"satisfying example of least length \((\d+)\)", said)[1]
        assert max(1, int(length)) == found.length
    else:
        assert "Formula is unsatisfiable" in said


@needs("berkeley-abc")
@seeded(60)
def test_abc_finds_the_same_length_in_the_circuit(rng, tmp_path):
    shortest = emitted(rng, tmp_path / "question.aig")
    script = f"read question.aig; bmc2 -F {(shortest or 6) + 2}"
    said = tool("berkeley-abc", "-c", script, cwd=tmp_path).stdout
    if shortest is None:
        assert "No output" in said
    else:
        assert re.search(rf"was asserted in frame\s+{shortest - 1}\b", said), said


@seeded(60)
def test_dimacs_is_satisfiable_up_to_the_bound(rng, tmp_path):
    shortest = emitted(rng, tmp_path / "question.cnf", bound=3)
    with Solver(bootstrap_with=CNF(from_file=str(tmp_path / "question.cnf"))) as solver:
        assert solver.solve() == (shortest is not None and shortest <= 3)


@seeded(30)
def test_smtlib_is_satisfiable_up_to_the_bound(rng, tmp_path):
    shortest = emitted(rng, tmp_path / "question.smt2", bound=3)
    solver = z3.Solver()
    solver.from_file(str(tmp_path / "question.smt2"))
    assert (solver.check() == z3.sat) == (shortest is not None and shortest <= 3)


@pytest.mark.parametrize(("nonempty", "satisfiable"), [(False, True), (True, False)])
def test_the_empty_word_is_part_of_an_emitted_question(tmp_path, nonempty, satisfiable):
    path = tmp_path / "question.cnf"
    starfree.empty("fo:forall x. false", emit=path, nonempty=nonempty)
    with Solver(bootstrap_with=CNF(from_file=str(path))) as solver:
        assert solver.solve() == satisfiable


@needs("dot")
def test_graphviz_shows_odd_symbols_as_text():
    spec = starfree.parse(r'alphabet "\"" "\\" "<b>" "&lt;" "\u001b"' + "\ntrue", "fo")
    drawn = tool("dot", "-Tsvg", input=starfree.convert(spec, "dot"))
    assert drawn.returncode == 0
    for shown in (r"\u001b", r"&quot;\&quot;&quot;", r"&quot;\\&quot;", "&lt;b&gt;", "&amp;lt;"):
        assert shown in drawn.stdout


def test_dot_has_each_state_and_guard():
    assert starfree.convert(EXAMPLES / "dyck2.fo", "dot").count("->") == 1 + 7
    drawing = starfree.convert("fo:props p\nforall x. p(x) -> Q_a(x)", "dot", alphabet="a,b")
    assert '0 -> 0 [label="a\\nb {!p}"]' in drawing
    assert '0 -> 1 [label="b {p}"]' in drawing
