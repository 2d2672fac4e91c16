"""`--engine evaluation` as a user meets it."""

import logging
import tracemalloc

import numpy as np
import pytest
from helpers import EXAMPLES, seeded, short_texts
from small_models import loaded, previous_is_a

import starfree
from starfree.api.procedure import Check
from starfree.core.options import Options

SOFTMAX = {
    "format": 2,
    "layers": [{"heads": [{"mask": "j<=i", "attention": "softmax", "scale": 1}]}],
}


def share_of_a(threshold, metadata=(), **tensors):
    """Uniform attention: it accepts where the share of a is above the threshold."""
    return loaded(previous_is_a(SOFTMAX | dict(metadata), output_bias=[-threshold], **tensors))


def equivalent(left, right, **options):
    return starfree.equivalent(left, right, **{"engine": "evaluation", "jobs": 1} | options)


def box(function, alphabet="a,b"):
    return starfree.blackbox(lambda words: [function("".join(w)) for w in words], alphabet)


def text(result):
    return "".join(result.counterexample.symbols)


@seeded(12)
def test_the_counterexample_is_the_first_in_order(rng, configure):
    configure({"evaluation.first_batch": rng.choice([1, 30]), "evaluation.batch": 30})
    configure({"evaluation.listed": rng.choice([8, 200]), "evaluation.alone": rng.choice([0, 9])})
    words = short_texts("abc", 5)[1:]
    wrong = rng.sample(words, 3)
    result = equivalent(box(wrong.__contains__, "a,b,c"), "re:!.*", max_length=5)
    assert text(result) == min(wrong, key=words.index)
    assert result.counterexample.shortest


@pytest.mark.parametrize("growth", [2, 16])
@pytest.mark.parametrize("length", [4, 9, 11])
def test_with_shared_prefixes_it_is_the_first_too(length, growth, configure):
    configure({"evaluation.growth": growth, "evaluation.first_batch": 8, "evaluation.batch": 64})
    model = share_of_a(1 / (length - 0.5))
    result = equivalent(model, "re:.*a.*", max_length=12)
    assert (text(result), result.counterexample.shortest) == ("a" + "b" * (length - 1), True)
    assert equivalent(model, "re:.*a.*", max_length=length - 1).verdict == "proved"


def test_only_what_the_question_reaches_is_run():
    seen = set()
    model = box(lambda word: seen.add(word) or True)
    result = equivalent(model, "re:.*", assume="re:(ab)*", max_length=200)
    assert result.verdict == "proved"
    assert seen == {"ab" * k for k in range(101)}


def test_a_sparse_language_is_covered_to_a_great_length():
    result = equivalent(share_of_a(1 / 149.5), "re:.*a.*", assume="re:ab*", max_length=300)
    assert (result.counterexample.length, result.counterexample.shortest) == (150, True)


def test_nothing_is_proved_without_a_greatest_length():
    finite = equivalent(box(lambda word: True), "re:.*", assume="re:ab|b")
    assert finite.verdict == "unknown"
    assert "--max-length" in finite.reason
    bounded = equivalent(box(lambda word: True), "re:.*", bound=4, max_length=5)
    assert (bounded.verdict, bounded.checked_up_to) == ("unknown", 4)


def test_a_position_table_is_searched_to_its_end():
    table = {"positions": [{"kind": "absolute", "first": 1}]}
    right, wrong = (share_of_a(t, table, positions_0_weight=np.zeros((7, 2))) for t in (0.1, 0.15))
    result = equivalent(right, "re:.*a.*")
    assert (result.verdict, result.checked_up_to) == ("unknown", 7)
    assert text(equivalent(wrong, "re:.*a.*")) == "abbbbbb"


def test_progress_is_reported_as_the_covered_length_grows():
    drafts = []
    options = Options(engine="evaluation", max_length=6, jobs=1)
    Check("equiv", options, drafts.append).decide([box(lambda word: True), "re:.*"])
    assert {draft.checked_up_to for draft in drafts} >= {1, 2, 3, 4, 5, 6}


def test_memory_does_not_grow_with_the_number_of_words(configure):
    configure(
        {"evaluation.first_batch": 2048, "evaluation.batch": 2048, "evaluation.listed": 2**14}
    )
    configure({"evaluation.search": False})
    peaks, model = [], share_of_a(0.01)
    for length in (3, 12, 16):
        tracemalloc.start()
        assert equivalent(model, "re:.*a.*", max_length=length)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_an_output_too_near_0_is_unknown_and_names_the_word(configure):
    configure({"evaluator.precisions": ()})
    result = equivalent(share_of_a(0.25), "re:.*a.*", max_length=4)
    assert (result.verdict, result.checked_up_to) == ("unknown", 3)
    assert '"abbb"' in result.reason


def test_a_failure_beyond_a_doubt_refutes_and_is_not_called_shortest(configure):
    configure({"evaluator.precisions": ()})
    result = equivalent(share_of_a(0.25), "re:.*a.*", max_length=5)
    assert (result.counterexample.length, result.counterexample.shortest) == (5, False)


def test_float32_needs_a_margin_that_real_arithmetic_does_not():
    narrow, wide = share_of_a(0.25 - 1e-9), share_of_a(0.2)
    assert equivalent(narrow, "re:.*a.*", max_length=4).verdict == "proved"
    result = equivalent(narrow, "re:.*a.*", max_length=4, arithmetic="float32")
    assert (text(result), result.counterexample.arithmetic) == ("abbb", "float32")
    result = equivalent(wide, "re:.*a.*", max_length=4, arithmetic="float32")
    assert result.verdict == "proved"
    assert "float32" in result.semantics


@pytest.mark.parametrize("arithmetic", [None, "float32"])
def test_a_compiled_model_with_ties(arithmetic):
    model, options = EXAMPLES / "dyck2.safetensors", {"max_length": 6, "arithmetic": arithmetic}
    assert equivalent(model, EXAMPLES / "dyck2.re", **options).verdict == "proved"
    bug = EXAMPLES / "dyck2_bug.brasp"
    assert text(equivalent(model, bug, **options)) == text(starfree.equivalent(model, bug))


def test_two_programs_and_two_models():
    pair = EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2_bug.brasp"
    assert equivalent(*pair).counterexample == starfree.equivalent(*pair).counterexample
    assert equivalent(pair[0], EXAMPLES / "dyck2.fo", max_length=5).verdict == "proved"
    assert text(equivalent(share_of_a(0.3), share_of_a(0.22))) == "abbb"
    assert starfree.subset(share_of_a(0.3), share_of_a(0.22), max_length=3).verdict == "proved"


def test_a_model_as_the_assumption():
    assumed = equivalent(share_of_a(0.3), "re:.*a.*", assume=share_of_a(0.22), max_length=6)
    assert (text(assumed), assumed.counterexample.accepted_by) == ("abbb", "right")
    assert equivalent(share_of_a(0.22), "re:.*", assume=share_of_a(0.3), max_length=3)
    assert text(starfree.empty("re:[ab]*bb", assume=share_of_a(0.3))) == "abb"


def test_a_specification_whose_automaton_is_out_of_reach(configure):
    configure({"evaluation.translation_seconds": 0.05})
    result = equivalent(share_of_a(0.3), "re:.*a.*|.*a.{40}b")
    assert (text(result), result.counterexample.shortest) == ("abbb", True)


def test_vectors_of_a_softmax_model():
    program = "brasp:alphabet a b\nY(i) := rightmost [j<=i, Q_a(j)] 1 : 0"
    assert equivalent(share_of_a(0.3), program, vectors="Y", max_length=3).verdict == "proved"
    found = starfree.equivalent(share_of_a(0.3), program, vectors="Y").counterexample
    assert ("".join(found.symbols), found.position) == ("abbb", 4)


def test_categorical_outputs_of_a_softmax_model():
    outputs = {"outputs": [{"name": "Most", "values": ["a", "b"]}]}
    tensors = {"output_weight": [[0, 1], [0, 0]], "output_bias": [0, 0.3]}
    model = loaded(previous_is_a(SOFTMAX | outputs, **tensors))
    program = 'brasp:alphabet a b\nSeen(i) := rightmost [j<=i, Q_a(j)] "a" : "b"'
    assert starfree.equivalent(model, program, max_length=3).verdict == "proved"
    found = starfree.equivalent(model, program).counterexample
    assert ("".join(found.symbols), found.values) == ("abbb", ("b", "a"))


def test_other_processes_share_the_words_and_the_order_holds(configure, monkeypatch, caplog):
    from starfree.engines.evaluation.helpers import Helpers

    configure({"evaluation.one_process": 0, "evaluation.search": False, "evaluation.batch": 256})
    collect, done = Helpers.collect, []

    def patient(self, wait):
        """So that a helper gets its share however slowly it starts."""
        for helper in self._helpers:
            if helper.job:
                helper.job.wait(60)
        done.extend((results := collect(self, wait)).values())
        return results

    monkeypatch.setattr(Helpers, "collect", patient)
    with caplog.at_level(logging.DEBUG):
        result = equivalent(share_of_a(1 / 13.5), "re:.*a.*", max_length=15, jobs=2)
    assert (text(result), result.counterexample.shortest) == ("a" + "b" * 13, True)
    assert any(findings.failure for findings in done)
    assert "given up" not in caplog.text


def test_the_words_of_a_helper_that_dies_are_checked_here(configure, monkeypatch):
    from starfree.engines.evaluation.helpers import Helpers

    configure({"evaluation.one_process": 0, "evaluation.search": False, "evaluation.batch": 256})
    offer, lost = Helpers.offer, []

    def fatal(self, stage, ranks, rate, found):
        if stage.longest >= 14 and not lost:
            (helper,) = self._helpers
            helper.worker.kill()
            helper.job.wait(60)
            lost.append(ranks)
            helper.ranks, helper.job = ranks, self._submit(helper.worker, stage, ranks, None)
            return range(0)
        return offer(self, stage, ranks, 0, found)

    monkeypatch.setattr(Helpers, "offer", fatal)
    result = equivalent(share_of_a(1 / 13.5), "re:.*a.*", max_length=14, jobs=2)
    assert lost
    assert text(result) == "a" + "b" * 13


@pytest.mark.parametrize(("length", "shortest"), [(10, True), (60, False)])
def test_slow_bounds_give_way_only_if_the_end_is_out_of_reach(length, shortest, configure):
    configure({"evaluation.trust_normwise": False, "evaluation.slow_share": -1})
    result = equivalent(share_of_a(1 / 8.5), "re:.*a.*", max_length=length, arithmetic="float32")
    assert (text(result), result.counterexample.shortest) == ("a" + "b" * 8, shortest)
    assert shortest or "with --arithmetic real this counterexample is the least" in result.notes


@pytest.mark.parametrize(("longest", "far_ahead"), [(60, 4), (20, 1000)], ids=["ahead", "in reach"])
def test_it_gets_the_core_of_an_enclosure_that_it_outruns(
    longest, far_ahead, configure, monkeypatch
):
    from starfree.engines.evaluation.helpers import Helpers
    from starfree.engines.portfolio import members

    def stuck(problem, options, budget, report):
        while True:
            budget.check()

    def start(self, free):
        raise starfree.InputError(f"{free} helper may start")

    configure({"portfolio.trial_seconds": 0, "portfolio.trial_share": 0})
    configure({"portfolio.one_process": 60, "evaluation.one_process": 0})
    configure({"nearly_hard.enabled": False, "portfolio.far_ahead": far_ahead})
    monkeypatch.setattr(members, "enclosure", stuck)
    monkeypatch.setattr(Helpers, "_start", start)
    question = share_of_a(0.001), "re:.*a.*"
    with pytest.raises(starfree.InputError, match="1 helper may start"):
        equivalent(*question, max_length=longest, engine="auto", jobs=2, timeout=10**4)
    configure({"portfolio.trial_seconds": 10**4})
    assert equivalent(*question, max_length=12, engine="auto", jobs=2)
