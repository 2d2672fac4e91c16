"""The library's checks: what is compared, and what a result says."""

from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import families
import pytest
from helpers import EXAMPLES, each_engine, parsed, refusal

import starfree
from starfree.api import procedure as checking
from starfree.core.options import SOLVERS
from starfree.engines.interface import EngineResult

PROGRAM, FORMULA = EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.fo"
ALL_A, SOME_B = "fo:forall x. Q_a(x)", "fo:exists x. Q_b(x)"


def pair(name):
    return [starfree.parse(text, "brasp") for text in families.named(name)[:2]]


def test_the_fields_of_a_result():
    left = "fo:props p\nexists x, y. x < y & p(y) & Q_b(y)"
    result = starfree.subset(left, ALL_A)
    digests = [sha256(text.removeprefix("fo:").encode()).hexdigest() for text in (left, ALL_A)]
    assert result.to_json() | {"seconds": 0} == {
        "verdict": "refuted",
        "counterexample": {
            "length": 2,
            "symbols": ["a", "b"],
            "props": [[], ["p"]],
            "accepted_by": "left",
            "shortest": True,
            "replayed": True,
        },
        "checked_up_to": 2,
        "alphabet": ["a", "b"],
        "props": ["p"],
        "empty_word": True,
        "engine": "automaton",
        "seconds": 0,
        "notes": [],
        "query": "subset",
        "version": starfree.__version__,
        "inputs": [{"name": "<fo>", "kind": "fo", "sha256": digest} for digest in digests],
    }
    assert not result
    assert str(result.counterexample) == "a b{p}"
    assert not starfree.parse("forall x. Q_a(x)", "fo").accepts(result.counterexample)


def test_a_bounded_search_proves_only_a_narrowed_question():
    result = starfree.equivalent(PROGRAM, FORMULA, engine="bounded", bound=9)
    assert (result.verdict, result.checked_up_to) == ("unknown", 9)
    with pytest.raises(starfree.Undecided, match="bound of 9"):
        bool(result)
    narrowed = starfree.equivalent(PROGRAM, FORMULA, engine="bounded", bound=9, max_length=9)
    assert (narrowed.verdict, narrowed.to_json()["max_length"]) == ("proved", 9)
    assert "up to 9 only" in str(narrowed)
    assert starfree.equivalent(PROGRAM, FORMULA, engine="bounded", bound=8, max_length=9).reason


@each_engine
def test_the_least_word_does_not_follow_the_order_of_mention(engine):
    spec = 'fo:alphabet é Z "!"\nprops z a\nexists x. !Q_"!"(x) & (z(x) ^ a(x))'
    assert str(starfree.empty(spec, **engine).counterexample) == "Z{z}"


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver(solver):
    result = starfree.equivalent(*pair("dyck2_deeper_4"), engine="bounded", solver=solver)
    assert str(result.counterexample) == "aaaaabbbbb"


@pytest.mark.parametrize(
    "name",
    ["dyck1_16", "dyck2_5", "dyck2_deeper_5", "stair_40", "window_9", "recall_4", "counter_6"],
)
def test_the_benchmark_families(name):
    result = starfree.equivalent(*pair(name))
    assert result.verdict != "unknown"
    assert (result.counterexample and result.counterexample.length) == families.named(name).shortest


def test_a_long_word_is_replayed_on_a_formula():
    program, _ = pair("counter_7")
    found = starfree.empty(starfree.convert(program, "fo")).counterexample
    assert (found.length, found.replayed) == (1024, True)


def test_a_score_with_too_many_cases_for_a_circuit():
    props = [f"p{k}" for k in range(14)]
    same = " & ".join(f"({p}(i) <-> {p}(j))" for p in props)
    program = f"brasp:Y(i) := rightmost [j<i, {same}] p0(j) & !Q_a(j) : 0"
    result = starfree.empty(program, props=props, alphabet="a,b", engine="bounded")
    assert str(result.counterexample) == "b{p0} a{p0}"


def test_a_score_over_very_many_symbols():
    same = " | ".join(f"Q_{k}(i) & Q_{k}(j)" for k in range(1000))
    result = starfree.empty(f"brasp:Y(i) := rightmost [j<i, {same}] 1 : 0", engine="bounded")
    assert result.counterexample.symbols == ("0", "0")


def test_many_propositions_stay_symbolic():
    props = [f"{side}{k}" for side in "pq" for k in range(40)]
    same = " & ".join(f"(p{k}(x) <-> q{k}(x))" for k in range(40))
    assert starfree.info(f"fo:forall x. {same}", props=props).states == 2


def test_the_empty_word():
    nonempty_a = "fo:(exists x. true) & forall x. Q_a(x)"
    found = starfree.equivalent(ALL_A, nonempty_a).counterexample
    assert (bool(found), found.length, found.accepted_by) == (True, 0, "left")
    for result in (
        starfree.equivalent(ALL_A, nonempty_a, nonempty=True),
        starfree.equivalent(ALL_A, nonempty_a, assume="fo:exists x. true"),
        starfree.equivalent(PROGRAM, FORMULA),
    ):
        assert (result.verdict, result.empty_word) == ("proved", False)
    assert not starfree.equivalent(ALL_A, nonempty_a, assume="brasp:Y(i) := 1")


def test_the_alphabet_of_a_check():
    abc, abd = "fo:alphabet a b c\n∀x. !Q_c(x)", "fo:alphabet a b d\ntrue"
    assert starfree.equivalent(ALL_A, SOME_B).alphabet == ("a", "b")
    assert starfree.equivalent(abc, SOME_B).alphabet == ("a", "b", "c")
    assert starfree.equivalent(abc, abd, alphabet=["a", "b"])
    assert parsed(starfree.convert(abc, "fo", alphabet="b,a")).alphabet == ("a", "b")
    assert "has {c}, and only <fo> has {d}" in str(refusal(starfree.equivalent, abc, abd))
    assert "has {d}" in str(refusal(starfree.empty, abc, alphabet="a,d"))
    assert "1:11: the symbol b" in str(refusal(starfree.empty, SOME_B, alphabet="a"))
    assert "the symbol b" in str(refusal(starfree.subset, PROGRAM, SOME_B))


def test_an_assumption_adds_nothing_and_must_accept_something():
    assert starfree.empty("fo:props p\nexists x. p(x)", assume="fo:forall x. !p(x)")
    assert "adds no symbols" in str(refusal(starfree.empty, ALL_A, assume=SOME_B))
    assert "adds no propositions" in str(refusal(starfree.empty, ALL_A, assume="fo:props p\n1"))
    assert "accepts nothing" in str(refusal(starfree.empty, ALL_A, assume="fo:exists x. x < x"))


def test_a_void_assumption_is_refused_even_if_the_empty_word_differs():
    void = "brasp:Y(i) := 0"
    assert "nothing" in str(refusal(starfree.equivalent, "fo:true", "fo:false", assume=void))


def test_notes():
    assert "no word at all" in starfree.empty(PROGRAM, max_length=0).notes[0]
    assert starfree.subset("fo:exists x. x < x", ALL_A).notes == (
        "the left side accepts no non-empty word",
        "the right side accepts every non-empty word",
    )
    assert starfree.equivalent(PROGRAM, FORMULA).notes == ()
    (note,) = starfree.empty("brasp:P(i) := 1\nY(i) := 0").notes
    assert "last vector, Y" in note
    assert "--vectors" in note
    assert starfree.empty("brasp:P(i) := 1\nY(i) := 0\noutput Y").notes == ()


def test_vectors_by_other_names():
    left = "brasp:P(i) := rightmost [j<i, 1] Q_a(j) : 0\nY(i) := 0"
    right = "brasp:R(i) := leftmost [j<i, 1] Q_a(j) : 0\nY(i) := Q_b(i) & 0"
    assert starfree.equivalent(left, right, vectors="Y")
    found = starfree.equivalent(left, right, vectors="Y,P=R").counterexample
    assert (str(found), found.vector, found.position, found.accepted_by) == ("aba", "P", 3, "right")
    assert "no vector P" in str(refusal(starfree.equivalent, left, right, vectors="P"))
    assert "no definition of one" in str(refusal(starfree.equivalent, left, ALL_A, vectors="P"))
    assert "compares programs" in str(refusal(starfree.equivalent, left, "re:a*", vectors="P"))


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": 0},
        {"timeout": float("nan")},
        {"bound": -1},
        {"bound": True},
        {"engine": "fast"},
        {"solver": "kissat404"},
        {"alphabet": "a,EOS"},
        {"vectors": "Y"},
        {"max_len": 3},
    ],
)
def test_bad_options(options):
    assert next(iter(options)) in str(refusal(starfree.empty, ALL_A, **options))


def test_limits_end_in_unknown():
    result = starfree.equivalent(*pair("counter_26"), engine="automaton", memory=20)
    assert (result.verdict, result.reason) == ("unknown", "the memory limit of 20 MB was reached")
    for solver in ("cadical", "z3"):
        result = starfree.equivalent(*pair("counter_26"), timeout=0.5, solver=solver)
        assert (result.verdict, result.reason) == ("unknown", "the time limit of 0.5 s was reached")
    assert starfree.info(pair("window_64")[0], memory=20).states is None
    with pytest.raises(starfree.Undecided):
        starfree.convert(pair("window_64")[0], "dfa", timeout=0.2)


def test_a_word_that_the_evaluators_reject_is_never_reported(monkeypatch):
    wrong = EngineResult("bounded", word=starfree.Word(("l",), ((),)))
    monkeypatch.setattr(checking, "solve", lambda *_: wrong)
    with pytest.raises(starfree.InternalError):
        starfree.equivalent(PROGRAM, FORMULA)


def test_a_replay_that_meets_a_limit_says_so(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(checking, "judge", exhausted)
    found = starfree.empty(PROGRAM).counterexample
    assert (str(found), found.replayed) == ("lr", False)


def test_threads_share_inputs_and_print_nothing(capfd):
    sides = pair("dyck2_deeper_3")
    settings = [{}, {"engine": "automaton"}, {"engine": "bounded", "solver": "z3"}] * 4

    def check(options):
        return starfree.equivalent(sides[0], parsed(sides[1]), **options).counterexample

    with ThreadPoolExecutor(6) as pool:
        assert {str(found) for found in pool.map(check, settings)} == {"aaaabbbb"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("spec", "states"),
    [
        (PROGRAM, 5),
        (FORMULA, 4),
        ("fo:true", 1),
        ("brasp:Y(i) := 1", 2),
        ("fo:∃x. last(x) & x % 7 = 3", 7),
    ],
)
def test_states_of_the_minimal_dfa(spec, states):
    assert starfree.info(spec).states == states


def test_size_and_depth():
    assert (starfree.info(PROGRAM).size, starfree.info(PROGRAM).attention_depth) == (6, 5)
    assert starfree.info(FORMULA).quantifier_depth == 5


def test_the_translation_to_fo_is_linear():
    def size(steps):
        program = "Q_BOS(i)\nQ_EOS(i)\n" + families.dyck(2, steps).left
        return starfree.info(starfree.convert(f"brasp:{program}", "fo"), memory=20).size

    assert size(30) - size(20) == size(20) - size(10)


def test_saving(tmp_path):
    formula = starfree.convert(PROGRAM, "fo")
    starfree.save(formula, tmp_path / "out.fo")
    assert starfree.equivalent(tmp_path / "out.fo", PROGRAM)
    assert "the content is fo" in str(refusal(starfree.save, formula, tmp_path / "out.brasp"))
    error = refusal(starfree.save, formula, tmp_path / "no" / "out.fo")
    assert "cannot be written" in error.message
    assert error.hint == f"make the folder {tmp_path / 'no'} first"
    assert [path.name for path in tmp_path.iterdir()] == ["out.fo"]
    assert "propositions" in str(refusal(starfree.convert, "fo:props p\ntrue", "dfa"))
