import json
import tracemalloc
from collections import Counter
from itertools import product

import pytest
from helpers import command

import starfree
from starfree import InputError, Word
from starfree.automata import counting

DYCK = "re:(l(lr)*r)*"


def words(spec, length):
    letters = [
        (symbol, tuple(p for p, true in zip(spec.props, truths, strict=True) if true))
        for symbol in spec.alphabet or [""]
        for truths in product((0, 1), repeat=len(spec.props))
    ]
    for word in product(letters, repeat=length):
        yield Word(tuple(s for s, _ in word), tuple(p for _, p in word))


SPECS = [
    ("re", "(a|bc)*c?"),
    ("ltl", "G(p -> F(q & !r))"),
    ("fo", "alphabet a b c\nprops p\nexists x. Q_a(x) & forall y. x < y -> p(y)"),
]


@pytest.mark.parametrize(("kind", "text"), SPECS)
def test_count_agrees_with_enumeration(kind, text):
    spec = starfree.parse(text, kind)
    counts = [sum(map(spec.accepts, words(spec, n))) for n in (1, 2, 3)]
    assert [starfree.count(spec, n) for n in (1, 2, 3)] == counts
    assert starfree.count(spec, "1..3") == starfree.count(spec, range(1, 4)) == sum(counts)


def test_count_is_exact_beyond_floats():
    assert starfree.count(DYCK, 200) == 2**99
    assert starfree.count("ltl:" + " | ".join(f"p{k}" for k in range(40)), 2) == 2**80 - 2**40


def test_the_empty_word_counts_only_where_it_has_a_verdict():
    assert starfree.count(DYCK, 0) == 1
    assert starfree.count("ltl:G p", (0, 2)) == 2
    with pytest.raises(InputError, match="no verdict on the empty word"):
        starfree.count("ltl:G p", 0)


@pytest.mark.parametrize(("kind", "text"), SPECS)
def test_words_of_one_length_are_uniform(kind, text):
    spec = starfree.parse(text, kind)
    accepted = {(w.symbols, w.props) for w in words(spec, 2) if spec.accepts(w)}
    drawn = Counter(
        (w.symbols, w.props) for w in starfree.sample(spec, 2, 200 * len(accepted), seed=1)
    )
    assert set(drawn) == accepted
    assert 140 < min(drawn.values()) <= max(drawn.values()) < 260


def test_they_stay_uniform_when_the_counts_are_rounded(monkeypatch):
    monkeypatch.setattr(counting, "_BITS_PER_STATE", 0)
    monkeypatch.setattr(counting, "_LEAST_PRECISION", 1)
    spec = starfree.parse("a(b|c|ab)*|b*c", "re")
    accepted = {w.symbols for w in words(spec, 5) if spec.accepts(w)}
    drawn = Counter(w.symbols for w in starfree.sample(spec, 5, 200 * len(accepted), seed=1))
    assert set(drawn) == accepted
    assert 140 < min(drawn.values()) <= max(drawn.values()) < 260


def test_a_long_word_takes_memory_in_proportion():
    spec = starfree.parse("(a|b|c)*", "re")
    starfree.sample(spec, 1)  # so that imports are not counted
    tracemalloc.start()
    (word,) = starfree.sample(spec, 20_000, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(word.symbols) == 20_000
    assert peak < 20_000 * 600  # exact counts alone would take 2,000 bytes a letter


def test_lengths_are_uniform_among_those_that_have_a_word():
    lengths = Counter(map(len, starfree.sample(DYCK, (1, 9), 1200, seed=1)))
    assert set(lengths) == {2, 4, 6, 8}
    assert min(lengths.values()) > 240


def test_labels_are_right_and_rejected_words_include_near_misses():
    spec = starfree.parse(DYCK[3:], "re")
    drawn = starfree.sample(spec, 30, 200, seed=2, rejected=0.25)
    assert all(len(word) == 30 and spec.accepts(word) == word.accepted for word in drawn)
    rejected = [str(word) for word in drawn if not word.accepted]
    flip = {"l": "r", "r": "l"}
    near = [
        w for w in rejected if any(spec.accepts(w[:k] + flip[w[k]] + w[k + 1 :]) for k in range(30))
    ]
    assert len(rejected) == 50
    assert 15 < len(near) < 35


def test_a_seed_fixes_the_words():
    first, again, other = (starfree.sample(DYCK, "2..40", 5, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_next_symbols_follow_each_prefix():
    (word,) = starfree.sample("re:ab|abcd|ac", 4, next_symbols=True)
    assert word.next_symbols == (("a",), ("b", "c"), ("c", "EOS"), ("d",), ("EOS",))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"length": 3}, "accepts no word of such a length"),
        ({"length": 0, "rejected": 1}, "rejects no word of such a length"),
        ({"length": "5..2"}, "a length is a number or a range"),
        ({"length": -1}, "a length is a number or a range"),
        ({"length": 10**9}, "the limit for a length"),
        ({"length": 2, "rejected": float("nan")}, "from 0 to 1"),
        ({"length": 2, "n": -1}, "0 or more"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        starfree.sample(DYCK, **arguments)


def test_the_commands():
    huge = command("count", "re:(a|b)*", "--length", "20000", "--json")
    assert len(huge.stdout) == len('{"count": }\n') + 6021  # the digits of 2 to the 20,000
    drawn = command("sample", "re:ab", "--length", "1..5", "-n", "2", "--next-symbols")
    line = {"symbols": ["a", "b"], "accepted": True, "next_symbols": [["a"], ["b"], ["EOS"]]}
    assert list(map(json.loads, drawn.stdout.splitlines())) == [line, line]
