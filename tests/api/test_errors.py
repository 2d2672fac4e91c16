"""`errors`, against running the model on every word."""

import csv
import json
from collections import Counter
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from enclosure_trials import FAMILIES, Automaton, of_family
from helpers import EXAMPLES, command, refusal, seeded
from softmax_models import forward, random_model, with_read_out, words_of

import starfree
from starfree.engines import census
from starfree.engines.census import Census
from starfree.results.errors import ErrorCount

DYCK, BUG = EXAMPLES / "dyck2.safetensors", EXAMPLES / "dyck2_bug.brasp"


def random_question(rng):
    """The inputs and options, and by length the number of words and the wrong ones."""
    symbols, longest = rng.choice([("ab", 6), ("ab", 6), ("abc", 4)])
    question = rng.choice(["accepts", "accepts", "greedy", "next_symbols"])
    model = of_family(rng, random_model(rng, symbols), rng.choice(FAMILIES))
    language, assumed = Automaton(rng, symbols), rng.random() < 0.3 and Automaton(rng, symbols)
    if not language.is_viable(""):
        language.final = {0}
    if assumed:
        assumed.final.add(assumed.after("a"))
    words = {n: words_of(symbols, n) for n in range(1, longest + 1)}
    at = 0 if model.layout.at == "first" else -1
    features = {n: forward(model, words[n])["features"][:, at] for n in words}
    names = ["Y"] if question == "accepts" else ["EOS", *symbols]
    weight = np.random.default_rng(rng.getrandbits(64)).normal(
        size=(len(names), features[1].shape[1])
    )
    bias = (rng.gauss(0, 0.3) - weight @ features[longest].mean(0)).astype(float)
    truth = {}
    for n in words:
        asked, wrong = 0, set()
        for word, logits in zip(words[n], features[n] @ weight.T + bias, strict=True):
            if assumed and not assumed.accepts(word):
                continue
            if question != "accepts" and not language.is_viable(word):
                continue
            legal = [language.accepts(word), *(language.is_viable(word + s) for s in symbols)]
            fails = any((logits > 0) != legal[: len(names)])
            asked += 1
            if not legal[logits.argmax()] if question == "greedy" else fails:
                wrong.add(word)
        truth[n] = asked, wrong
    if not any(asked for asked, _ in truth.values()):  # a question about no word is refused
        return random_question(rng)
    options = {
        "max_length": longest,
        "nonempty": True,
        "assume": assumed.spec() if assumed else None,
    }
    options |= {} if question == "accepts" else {question: True}
    return (with_read_out(model, names, weight, bias), language.spec()), options, truth


@seeded(10)
def test_the_bounds_meet_at_the_true_count(rng, monkeypatch):
    inputs, options, truth = random_question(rng)
    if rng.random() < 0.5:  # as on a slow machine, where the other methods come first
        list_for, first = Census._list, iter([0])
        monkeypatch.setattr(Census, "_list", lambda own, time: list_for(own, next(first, time)))
    found = starfree.errors(*inputs, **options, jobs=1)
    assert [(r.length, r.words, r.wrong_at_least, r.wrong_at_most) for r in found.lengths] == [
        (n, asked, len(wrong), len(wrong)) for n, (asked, wrong) in truth.items()
    ]
    met = {"".join(word.symbols): word.accepted for word in found.wrong_words}
    assert met == {word: inputs[1].accepts(word) for _, wrong in truth.values() for word in wrong}


def only(monkeypatch, method):
    for other in {"_list", "_by_automata", "_by_check", "_sample", "_by_cells"} - {method}:
        monkeypatch.setattr(Census, other, lambda *_: None)


@seeded(3)
def test_the_bounds_of_the_cells_alone_hold_the_true_count(rng, monkeypatch):
    only(monkeypatch, "_by_cells")
    monkeypatch.setattr("starfree.engines.census._MEMORIES", [rng.choice([0, 2])])
    inputs, options, truth = random_question(rng)
    for row in starfree.errors(*inputs, **options).lengths:
        assert row.wrong_at_least <= len(truth[row.length][1]) <= row.wrong_at_most


def test_cells_count_what_could_never_be_listed(monkeypatch):
    only(monkeypatch, "_by_cells")
    model = starfree.convert(
        "re:.*b", "transformer", attention="softmax", max_length=70, alphabet="a,b"
    )
    row = starfree.errors(model, "re:.*ab", max_length=70).lengths[-1]
    assert (row.words, row.wrong_at_least, row.wrong_at_most) == (2**70, 2**68, 2**68)


def test_samples_are_uniform_among_the_assumed_words(monkeypatch):
    only(monkeypatch, "_sample")
    box = starfree.blackbox(lambda words: [word[:1] == ("a",) for word in words], "a,b")
    row = starfree.errors(box, "re:!.*", assume="re:a.*|bbb.*", max_length=11).lengths[-1]
    assert 0 < row.wrong_at_least < 1024 < row.wrong_at_most == row.words == 1024 + 256
    assert row.estimate.sampled
    assert row.wrong_samples / row.samples == pytest.approx(0.8, abs=0.04)


def test_the_interval_is_wilsons():
    estimate = ErrorCount(40, 2**40, 0, 2**40, 263, 81).estimate  # Newcombe's (1998) example
    assert (estimate.low, estimate.high) == pytest.approx((0.2535, 0.3682), abs=1e-4)
    assert ErrorCount(40, 100, 0, 33, 263, 81).estimate.high == 0.33


def test_an_exact_model_is_counted_at_every_length():
    row = starfree.errors(DYCK, "re:(lr)*", max_length=60).lengths[-1]
    assert row.wrong_at_least == row.wrong_at_most == starfree.count(DYCK, 60) - 1


def test_a_black_box_against_a_counting_program():
    box = starfree.blackbox(lambda words: [w.count("a") >= w.count("b") for w in words], "a,b")
    found = starfree.errors(box, "crasp:Out = #a > #b", max_length=6)
    assert [row.wrong_at_most for row in found.lengths] == [0, 2, 0, 6, 0, 20]


def test_a_task():
    def says_a_once(words):
        return [[word[-1] == "=", 0, 0, word[-1] != "="] for word in words]

    box = starfree.blackbox(says_a_once, "a,b,=", outputs="a,b,=,EOS")
    task = starfree.task(lambda p: [p[0], "EOS"] if p and p[-1] == "a" else None, "a,b")
    found = starfree.errors(box, task, greedy=True, max_length=4)
    rows = [(row.words, row.wrong_at_least, row.wrong_at_most) for row in found.lengths]
    assert rows == [(1, 0, 0), (2, 1, 1), (4, 2, 2), (8, 4, 4)]
    assert Counter(word.symbols[0] for word in found.wrong_words) == {"b": 7}
    for assumed in ("re:a.*", starfree.convert("re:a.*", "transformer", alphabet="a,b,=")):
        rows = starfree.errors(box, task, greedy=True, max_length=3, assume=assumed).lengths
        assert [(row.words, row.wrong_at_most) for row in rows] == [(1, 0), (1, 0), (2, 0)]


def test_a_listing_of_prompts_may_end_just_as_its_time_does(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(census, "time", clock)
    monkeypatch.setattr(census, "_FEW", 0)

    def says_a_once(words):
        clock.now = 1000 * (len(words[0]) > 3 or clock.now > 0)
        return [[word[-1] == "=", 0, 0, word[-1] != "="] for word in words]

    box = starfree.blackbox(says_a_once, "a,b,=", outputs="a,b,=,EOS")
    task = starfree.task(lambda p: [p[0], "EOS"] if p else None, "a,b")
    found = starfree.errors(box, task, greedy=True, max_length=3)
    rows = [(row.words, row.wrong_at_least, row.wrong_at_most) for row in found.lengths]
    assert rows == [(2, 1, 1), (4, 2, 2), (8, 4, 4)]


def test_what_cannot_be_counted_is_refused():
    assert "--max-length" in refusal(starfree.errors, DYCK, BUG).message
    assert "--emit" in refusal(starfree.errors, DYCK, BUG, max_length=2, emit="a.cnf").message


def test_the_command_writes_each_format(tmp_path):
    pytest.importorskip("matplotlib")
    words, picture, spec = (tmp_path / name for name in ("w.jsonl", "e.svg", "$x^$<.brasp"))
    spec.write_bytes(BUG.read_bytes())
    asked = "errors", DYCK, spec, "--max-length", 6
    rows = json.loads(command(*asked, "--json", "--words", words).stdout)["lengths"]
    table = list(csv.DictReader(command(*asked, "--csv", "--plot", picture).stdout.splitlines()))
    assert [int(row["wrong_at_most"]) for row in table] == [row["wrong_at_most"] for row in rows]
    lines = list(map(json.loads, words.read_text().splitlines()))
    assert len(lines) == sum(row["wrong_at_least"] for row in rows) > 0
    assert all(line["accepted"] != starfree.load(DYCK).accepts(line["symbols"]) for line in lines)
    assert spec.name in "".join(ElementTree.parse(picture).getroot().itertext())
    assert command(*asked, "--words", spec).returncode == 2
