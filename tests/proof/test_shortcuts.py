"""The shortcuts for wide scores: they keep a program's meaning, and cannot be forged."""

import json
from collections import Counter
from itertools import combinations

import families
import pytest
from circuit_definitions import value_at_end
from helpers import seeded, short_texts

import starfree
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.languages.brasp.program import MASKS
from starfree.proof.advice import Adviser
from starfree.proof.auditor.certificate import Refused
from starfree.proof.auditor.question import Question
from starfree.runtime.budget import Budget

SIGNATURE = Signature(("a", "b", "c"), ())


LEFT, RIGHT = "rightmost [j<i, 1] {0}(j) : 0", "leftmost [i<j, 1] {0}(j) : 0"
READERS = [
    LEFT,
    RIGHT,
    "leftmost [1, 1] {0}(j) : 0",
    "rightmost [1, 1] {0}(j) : 0",
    "leftmost [j<i, 1] {0}(j) : 0",
    "rightmost [j<i, Q_a(j)] {0}(j) : 0",
    "rightmost [j<i, 1] {0}(j) ^ {0}(i) : 0",
    "{0}(i-1)",
]


def program(wide, readers=(), markers=(), at="last"):
    lines = ["alphabet a b c", *(f"Q_{marker}(i)" for marker in markers)]
    lines += ["A(i) := Q_a(i) | Q_b(i)", "B(i) := Q_b(i)"]
    lines += (f"P{s}(i) := rightmost [j<i, 1] Q_{s}(j) : 0" for s in "ab")
    lines.append(f"V0(i) := {wide}")
    lines += (f"V{k + 1}(i) := {reader.format(f'V{k}')}" for k, reader in enumerate(readers))
    return "\n".join([*lines, f"at {at}"])


def random_program(rng):
    """An attention whose score compares, and some operations that read it."""
    x, y, z = rng.sample(["Q_a", "Q_c", "A", "B", "Pa", "Pb"], 3)
    sign, high = rng.choice(["", "!"]), f"({x}(j) & !{x}(i))"
    scores = [
        f"{high} | (({x}(j) <-> {x}(i)) & ({sign}{y}(j) {rng.choice('&|')} !{y}(i)))",
        f"({x}(i) <-> {x}(j)) & ({y}(i) <-> {sign}{y}(j))",
        f"({x}(i) & {y}(j)) | ({sign}{y}(i) & !{x}(j))",
    ]
    head = f"{rng.choice(['leftmost', 'rightmost'])} [{rng.choice([*MASKS])}, {rng.choice(scores)}]"
    wide = f"{head} {rng.choice(['1', f'{z}(i)', f'{z}(j)'])} : {rng.choice(['0', '0', 'B(i)'])}"
    markers = rng.sample(["BOS", "EOS"], rng.choice([0, 0, 1, 2]))
    readers = rng.choices(READERS, k=rng.randrange(3))
    return program(wide, readers, markers, rng.choice(["first", "last", "last"]))


def assert_lowered_rightly(text, advice, rng):
    spec = starfree.parse(text, "brasp")
    question = Question("empty", [spec], SIGNATURE, Options(), None, Budget(30), False, advice)
    longer = ("".join(rng.choices("abc", k=k)) for k in (3, 3, 3, 4, 4, 4, 5, 5, 6, 8))
    for word in [*short_texts("abc", 2)[1:], *longer]:
        letters = [dict(SIGNATURE.code(symbol)) for symbol in word]
        accepted = value_at_end(question.circuit, question.verdicts[0], letters)
        assert accepted == spec.accepts(word), (text, word)


@seeded(2)
def test_the_writers_shortcuts_follow_the_evaluator(rng, configure):
    configure({"circuit.few_cases": -len(SIGNATURE.symbols) * 2})
    taken = Counter()
    while min(taken[kind] for kind in ("exclusions", "anchor", "key")) < 3:
        assert_lowered_rightly(random_program(rng), adviser := Adviser(SIGNATURE, 1000), rng)
        taken.update(["programs", *(kind for each in adviser.shortcuts for kind in each)])
        assert taken["programs"] < 1000


@seeded(1)
@pytest.mark.parametrize("markers", [(), ("BOS", "EOS")])
@pytest.mark.parametrize(("at", "inward"), [("first", RIGHT), ("last", LEFT)])
def test_an_anchor_is_where_the_attention_is_read(markers, at, inward, rng):
    wide = "rightmost [1, (Q_a(i) <-> Q_a(j)) & (B(i) <-> B(j))] Pa(j) ^ !A(i) : 0"
    readers = READERS + ["leftmost [i<j, 1] {0}(j)", "rightmost [j<i, 1] {0}(j)"] * len(markers[:1])
    anchors = []

    def wherever_allowed(pairs, score, anchored, reads_j):
        anchors.append(anchored)
        return {"anchor": anchored}

    for reader in readers:
        for chain in ([reader], [inward, reader], [reader, inward], [reader, inward, inward]):
            assert_lowered_rightly(program(wide, chain, markers, at), wherever_allowed, rng)
    assert set(anchors) == {False, True}


@seeded(1)
@pytest.mark.parametrize("kind", ["exclusions", "anchor", "key"])
def test_any_shortcut_is_refused_or_follows_the_evaluator(kind, rng):
    def at_random(pairs, score, *_):
        at_i, at_j = (
            [pairs.nodes[k >> 1][1] ^ rng.randrange(2) for k in pairs.parts([score], variable)]
            for variable in "ij"
        )
        cubes = [list(pair) for pair in combinations(at_i, 2)][:1]
        forged = {
            "exclusions": [(rng.choice(["here", "left", "right"]), cubes)],
            "anchor": True,
            "key": rng.sample(at_j, len(at_j))[rng.random() < 0.2 :],
        }
        return {kind: forged[kind]}

    outcomes = set()
    for _ in range(40):
        text = random_program(rng)
        for _ in range(16 if kind == "key" else 1):  # few orders are right
            try:
                assert_lowered_rightly(text, at_random, rng)
                outcomes.add("taken")
            except Refused:
                outcomes.add("refused")
    assert outcomes == {"taken", "refused"}


def certified(name, path, **options):
    pair = [f"brasp:{text}" for text in families.named(name)[:2]]
    assert starfree.equivalent(*pair, certificate=path, **{"jobs": 1} | options)
    return pair, json.loads(path.read_text())


@pytest.mark.parametrize(
    ("name", "kind"), [("keyed_16", "anchor"), ("ordered_12", "key"), ("registers_8", "exclusions")]
)
def test_a_wide_score_gets_a_certificate(name, kind, tmp_path):
    pair, data = certified(name, tmp_path / "p.cert", engine="induction")
    assert data["version"] == 2
    assert any(kind in shortcut for shortcut in data["shortcuts"])
    assert starfree.audit(tmp_path / "p.cert", *pair)


@pytest.mark.parametrize(
    ("forge", "reason"),
    [
        (lambda key: {"key": key[::-1]}, "the order of a key"),
        (lambda key: {"key": [key[0] ^ 1, *key[1:]]}, "the order of a key"),
        (lambda key: {"key": key[:-1]}, "not what its score reads"),
        (lambda key: {"key": [*key, -2]}, "not what its score reads"),
        (lambda key: {"anchor": True}, "read at other positions"),
        (lambda key: {"exclusions": [["left", [key[:2]]]]}, "an exclusion does not follow"),
        (lambda key: {"exclusions": [["here", [[2, 10**6]]]]}, "unknown node"),
    ],
)
def test_a_forged_shortcut_is_refused(forge, reason, tmp_path):
    pair, data = certified("ordered_8", tmp_path / "p.cert", engine="induction")
    (shortcut,) = data["shortcuts"]
    data["shortcuts"] = [{"score": shortcut["score"], **forge(shortcut["key"])}]
    found = starfree.audit(json.dumps(data).encode(), *pair)
    assert found.valid is False
    assert reason in found.reason


def test_exclusions_follow_symbols_through_lookups(tmp_path):
    """Each part at i says which symbol was two steps back, so there are 20 cases, and not 2^20."""
    symbols = [f"s{k}" for k in range(20)]
    lines = [f"alphabet {' '.join(symbols)}"]
    for s in symbols:
        lines += [f"P{s}(i) := {LEFT.format(f'Q_{s}')}", f"R{s}(i) := {LEFT.format(f'P{s}')}"]
    score = " | ".join(f"(R{s}(i) & Q_{s}(j))" for s in symbols)
    lines += [f"Seen(i) := rightmost [j<i, {score}] Q_s0(j) : 0"]
    text = "brasp:" + "\n".join([*lines, "Y(i) := rightmost [1, Seen(j) & !Rs0(j)] 1 : 0"])
    assert starfree.empty(text, certificate=tmp_path / "p.cert", jobs=1)
    (shortcut,) = json.loads((tmp_path / "p.cert").read_text())["shortcuts"]
    assert [start for start, _ in shortcut["exclusions"]] == ["left", "left", "here"]
    assert starfree.audit(tmp_path / "p.cert", text)


def test_tracks_that_count_positions_are_kept(tmp_path):
    pair, data = certified("window_18", tmp_path / "p.cert", engine="automaton")
    assert starfree.audit(tmp_path / "p.cert", *pair)
    for kept in (data["kept"][1:], [*data["kept"], 1]):
        assert starfree.audit(json.dumps(data | {"kept": kept}).encode(), *pair).valid is False
