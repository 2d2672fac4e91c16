"""Counting programs wherever an input goes."""

import json
from itertools import product
from math import comb

import pytest
from helpers import EXAMPLES, seeded, short_texts
from pysat.formula import CNF
from pysat.solvers import Cadical153

import starfree
from starfree.automata.explicit import Letter
from starfree.fuzz.counting_draws import varied_program
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_unrolled

DYCK, DYCK2, NESTED = (EXAMPLES / f"{name}.crasp" for name in ("dyck", "dyck2", "nested"))
OTHERS = [EXAMPLES / f"dyck2.{end}" for end in ("brasp", "fo", "json", "ltl", "re", "safetensors")]


@pytest.mark.parametrize("other", OTHERS, ids=lambda path: path.suffix)
def test_a_check_against_each_other_kind(other):
    assert starfree.equivalent(DYCK2, other).verdict == "proved"
    assert starfree.subset(other, DYCK).verdict == "proved"
    for engine in ("counting", "bounded"):
        found = starfree.equivalent(DYCK, other, engine=engine).counterexample
        assert ("".join(found.symbols), found.accepted_by) == ("lllrrr", "left")


@pytest.mark.parametrize("engine", ["automaton", "induction"])
def test_the_engines_for_dfas_take_what_is_shown_to_be_regular(engine):
    assert starfree.equivalent(DYCK2, OTHERS[0], engine=engine).verdict == "proved"
    assert "not shown to be regular" in starfree.subset(OTHERS[0], DYCK, engine=engine).reason


@pytest.mark.parametrize("even", ["crasp:Out = % 2 = 1", "re:l(..)*r"])
def test_a_congruence_is_proved_of_a_nested_count(even):
    assert starfree.subset(DYCK, even).verdict == "proved"


def test_an_assumption_and_propositions():
    shallow = "crasp:Out = #(2 < #l - #r) = 0"
    assert starfree.equivalent(DYCK, OTHERS[0], assume=shallow).verdict == "proved"
    found = starfree.subset(NESTED, "brasp:alphabet l r\nprops p\nY(i) := !p(i)").counterexample
    assert (found.symbols, found.props) == (("l", "r"), ((), ("p",)))
    with pytest.raises(starfree.InputError, match="accepts nothing"):
        starfree.equivalent(DYCK, NESTED, assume="crasp:Out = #l + #r < #l")


def test_a_cross_check_needs_a_second_engine():
    assert starfree.subset(NESTED, DYCK, cross_check=True, max_length=9).engine.count("+") == 1
    assert starfree.subset(NESTED, DYCK, cross_check=True, timeout=1).verdict == "unknown"


@pytest.mark.parametrize(("bound", "refuted"), [(3, False), (4, True)])
def test_an_emitted_question_has_the_same_answer(tmp_path, bound, refuted):
    starfree.subset(DYCK, NESTED, emit=(path := tmp_path / "question.cnf"), bound=bound)
    with Cadical153(bootstrap_with=CNF(from_file=str(path))) as solver:
        assert solver.solve() == refuted


def test_a_regular_language_is_described_and_converted():
    assert starfree.info(DYCK2).states == 5
    assert starfree.info("crasp:Out = % 3 = 1").states == 3
    assert starfree.classify(DYCK2).star_free
    assert starfree.convert(DYCK2, "ltl", verify=True).accepts("llrlrr")
    assert "not shown to be regular" in starfree.info(DYCK).reason
    with pytest.raises(starfree.Undecided, match="not shown to be regular"):
        starfree.convert(DYCK, "re")


def test_a_certificate_needs_finite_configurations_or_a_length(tmp_path):
    path = tmp_path / "proof.cert"
    assert "not shown to be regular" in starfree.subset(NESTED, DYCK, certificate=path).reason
    assert starfree.equivalent(DYCK2, OTHERS[0], certificate=path).verdict == "proved"
    assert starfree.audit(path, DYCK2, OTHERS[0]).valid
    assert starfree.equivalent(DYCK, DYCK2, max_length=5, certificate=path).verdict == "proved"
    assert starfree.audit(path, DYCK, DYCK2).valid
    forged = json.loads(path.read_text())
    forged["options"]["max_length"] = 6
    assert starfree.audit(json.dumps(forged).encode(), DYCK, DYCK2).valid is False


@seeded(20)
def test_the_unrolling_and_the_auditors_table_accept_the_same_short_words(rng):
    from starfree.proof.auditor.counting import table_of

    sample = varied_program(rng, "ab")
    program = starfree.parse(str(starfree.parse(bytes(sample), "crasp")), "crasp")
    unrolled = to_unrolled(program, [Letter(s, ()) for s in "ab"], 5, Budget())
    table = table_of(program, "ab", 6, Budget())
    for text in short_texts("ab", 6)[1:]:
        state, accepted = 0, sample.accepts([(symbol, ()) for symbol in text])
        for symbol in text:
            state = unrolled.rows[state]["ab".index(symbol)]
        assert (state in unrolled.final) == (accepted and len(text) <= 5)
        assert table.accepts(text) == accepted


def test_counts_are_exact():
    assert starfree.count(DYCK, 60) == comb(60, 30) // 31
    assert starfree.count(NESTED, "0..9") == 4


def test_samples_are_uniform_and_rightly_labelled():
    program = starfree.load(DYCK)
    words = starfree.sample(DYCK, 6, 600, seed=1, rejected=0.5)
    assert all(program.accepts(word) == word.accepted for word in words)
    texts = [str(word) for word in words if word.accepted]
    balanced = filter(program.accepts, map("".join, product("lr", repeat=6)))
    assert all(40 < texts.count(text) < 80 for text in balanced)


def test_the_horizon_decides_what_is_viable():
    (word,) = starfree.sample(NESTED, 4, next_symbols=True)
    assert (word.horizon, word.next_symbols[2]) == (10, ("l", "r"))
    (word,) = starfree.sample(NESTED, 4, next_symbols=True, horizon=4)
    assert word.next_symbols == (("l",), ("l", "r"), ("r",), ("r",), ("EOS",))


def test_a_trained_model_against_a_counting_program():
    """It has learnt brackets to depth 2, so it is right where the assumption keeps to those."""
    model, asked = EXAMPLES / "gpt2_dyck2", {"next_symbols": True, "tokens": "l,r,BOS,EOS"}
    found = starfree.equivalent(model, DYCK, max_length=8, **asked).counterexample
    assert (found.symbols, found.vector) == (("l", "l"), "l")
    low = "crasp:Out = #l - #r < 2"
    for engine in ("evaluation", "enclosure"):
        found = starfree.equivalent(model, DYCK2, max_length=8, assume=low, engine=engine, **asked)
        assert found.verdict == "proved"
