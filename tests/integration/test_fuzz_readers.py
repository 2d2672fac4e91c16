"""Any bytes, read as any kind of input, as a manifest or as a word, give a result or an `Error`.

Random bytes stop at the first token, so most examples are sound files with a few edits.
"""

import json
import os
import re
import shutil
from collections import Counter
from dataclasses import fields
from random import Random

import pytest
from helpers import EXAMPLES, ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import starfree
from starfree.core.options import DIALECTS, Options
from starfree.fuzz.cases import load_case
from starfree.fuzz.generation import random_sample
from starfree.gate.manifest import read_manifest
from starfree.inputs.kinds import KINDS, kind_of
from starfree.runtime.budget import Budget

fuzzed = settings(
    max_examples=100 * int(os.environ.get("STARFREE_TEST_EFFORT", "1")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

PAGES = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs").glob("*.md")))
ODD = [
    *"\0\t\r\n\x0b\x1b\x85\xa0\u0301\u2028\ufeff\U0001f600²٣ǅ“”\"\\#'?_-,;:.@%^{}()[]<>",
    *["\\u", '"\\ud800"', '""', "\ud800", "9" * 5000, "100001", "-1", "1e999", "NaN", "null"],
    *["\nalphabet ", "\nprops ", "\nat first\n", "\nnext weak\n", "\noutput ", "def ", ":=", "Q_"],
    *["BOS", "Q_EOS(i)", "X[", "F[1:2]", "G[2:1!]", "/*", "*/", "{2,1}", "[b-a]", "=0", "const "],
    *(f"\ndialect {name}\n" for name in DIALECTS),
]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 2**70, 0.5, float("inf"), "a", "0", "BOS", "absolute"])
    | st.sampled_from(["", *ODD]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a0", max_size=1), inner),
    max_leaves=4,
)
OPTIONS = st.just({}) | st.fixed_dictionaries(
    {},
    optional={
        "alphabet": st.sampled_from(["a", "a,b", "l,r", "0,1"]),
        "props": st.sampled_from(["p", "a", "Y"]),
        "at": st.sampled_from(["first", "last"]),
        "next": st.sampled_from(["weak", "strong"]),
        "dialect": st.sampled_from(DIALECTS),
    },
)


def sound_files(kind):
    files = [path.read_bytes() for path in sorted(EXAMPLES.iterdir()) if kind_of(path.name) == kind]
    files += [text.encode() for text in re.findall(rf"(?ms)^```{kind}\n(.*?)^```", PAGES)]
    names = [("ab", "")] * 6 + [("ab", "p"), ("", "pq")] * 3 * (kind not in ("re", "dfa", "crasp"))
    return files + [bytes(random_sample(Random(k), kind, each)) for k, each in enumerate(names)]


def edited(texts):
    """One of the texts, with a few runs of tokens dropped or replaced."""
    split = [re.findall(r"(?s)\w+|.", text) for text in texts]
    pieces = st.sampled_from(sorted({token for tokens in split for token in tokens}))
    new = st.lists(pieces | st.sampled_from(ODD) | st.text(max_size=2), max_size=3)
    edits = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3), new), min_size=1, max_size=3)

    def apply(tokens, changes):
        tokens = list(tokens)
        for place, count, inserted in changes:
            start = place * 7919 % (len(tokens) + 1)
            tokens[start : start + count] = inserted
        return "".join(tokens)

    jumble = st.lists(pieces | st.sampled_from(ODD), max_size=8).map("".join)
    return st.one_of(*[st.builds(apply, st.sampled_from(split), edits)] * 2, jumble)


def encoded(texts):
    codecs = st.sampled_from(["utf-8"] * 6 + ["utf-8-sig", "utf-16"])
    return st.builds(lambda text, codec: text.encode(codec, "surrogatepass"), texts, codecs)


@st.composite
def changed_json(draw, value):
    """The value with one part replaced or left out."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 7)) == 7:
        return draw(VALUES)
    key, copy = (
        draw(st.sampled_from(list(value if type(value) is dict else range(len(value))))),
        value.copy(),
    )
    if draw(st.integers(0, 5)) == 5:
        del copy[key]
    else:
        copy[key] = draw(changed_json(value[key]))
    return copy


@st.composite
def changed_weights(draw, file):
    end = 8 + int.from_bytes(file[:8], "little")
    header, data = json.loads(file[8:end]), file[end:]
    match draw(st.sampled_from(["layout"] * 4 + ["header", "header", "data", "cut"])):
        case "layout":
            layout = draw(changed_json(json.loads(header["__metadata__"]["starfree"])))
            header["__metadata__"]["starfree"] = json.dumps(layout)
        case "header":
            header = draw(changed_json(header))
        case "data":
            start, new = draw(st.integers(0, len(data) - 8)), draw(st.binary(max_size=8))
            data = data[:start] + new + data[start + len(new) :]
        case "cut":
            return file[: draw(st.integers(0, len(file)))]
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def contents(kind):
    files = sound_files(kind)
    if kind == "transformer":
        return st.sampled_from(files).flatmap(changed_weights)
    texts = edited([file.decode() for file in files])
    if kind == "dfa":
        texts |= st.sampled_from([*map(json.loads, files)]).flatmap(changed_json).map(json.dumps)
    return encoded(texts) | texts


def attempt(call, *arguments, **options):
    """The result, or None after an `InputError` whose text a terminal can show."""
    try:
        return call(*arguments, **options)
    except starfree.InputError as error:
        shown = str(error)
    assert shown.replace("\n", "").isprintable()
    return None


@pytest.mark.parametrize("kind", [*KINDS, "crasp"])
def test_inputs(kind):
    verdicts = Counter()

    @fuzzed
    @given(contents(kind) | st.sampled_from(sound_files(kind)), OPTIONS)
    def what_is_read_can_be_written_and_checked(content, options):
        if (spec := attempt(starfree.parse, content, kind, **options)) is None:
            return
        again = starfree.parse(spec.content(Budget()), kind)
        assert (again.alphabet, again.props) == (spec.alphabet, spec.props)
        limits = {"max_length": 2, "timeout": 5, "jobs": 1}
        result = attempt(starfree.equivalent, spec, again, **limits)
        if result is None:  # the copy must not be the cause
            assert attempt(starfree.equivalent, spec, spec, **limits) is None
        verdicts["refused" if result is None else result.verdict] += 1
        assert not verdicts["refuted"]

    what_is_read_can_be_written_and_checked()
    assert verdicts["proved"] >= max(5, 0.9 * verdicts.total()), verdicts


@fuzzed
@given(st.binary(max_size=40), st.sampled_from(list(KINDS)))
def test_any_bytes(content, kind):
    spec = attempt(starfree.parse, content, kind)
    assert spec is None or spec.kind == kind


@fuzzed
@given(
    edited(["abba", "a{p,q} b {p}", 'open, "a b"{"q"} close']),
    st.sampled_from(["brasp:alphabet a b\nprops p q\nY(i) := p(i)", "ltl:p U q", "re:.*", "fo:1"]),
)
def test_words(text, spec):
    if (run := attempt(starfree.run, spec, text)) is not None:
        assert str(run).startswith("accepted" if run.accepted else "rejected")


MANIFESTS = [
    (EXAMPLES / "starfree.toml").read_text(),
    *re.findall(r"(?ms)^```toml\n(.*?)^```", PAGES),
]
TOML_VALUES = [
    "1",
    "-1",
    "true",
    "inf",
    '""',
    '"*"',
    '"**/["',
    '"{stem}"',
    '"\\u0000"',
    '"re:a"',
    "[]",
]
TOML_VALUES += [
    '[1, "a"]',
    "[[]]",
    '[["a", 1]]',
    "{}",
    "{a = 1}",
    "1979-05-27",
    '"refuted"',
    '"a,b"',
]
KEYS = ["left", "right", "name", "query", "expect", "word", "compile", "check", "left.x", '"a b"']
KEYS += [option.name for option in fields(Options)]
SETTINGS = st.dictionaries(st.sampled_from(KEYS), st.sampled_from(TOML_VALUES), max_size=2).map(
    lambda table: (
        "[[check]]\n"
        + "".join(
            f"{k} = {v}\n" for k, v in ({"left": '"re:a"', "right": '"re:a"'} | table).items()
        )
    )
)


@fuzzed
@given(encoded(edited(MANIFESTS)) | encoded(SETTINGS) | st.binary(max_size=20))
def test_manifests(tmp_path_factory, content):
    folder = tmp_path_factory.getbasetemp() / "manifests"
    if not folder.exists():
        shutil.copytree(EXAMPLES, folder)
    (folder / "fuzzed.toml").write_bytes(content)
    assert attempt(read_manifest, str(folder / "fuzzed.toml"), {}) != []


SAVED = sorted((ROOT / "tests" / "data").glob("*/case.json"))


@fuzzed
@given(
    st.sampled_from(SAVED).flatmap(
        lambda p: st.tuples(st.just(p), changed_json(json.loads(p.read_text())))
    )
)
def test_saved_cases(tmp_path_factory, change):
    original, index = change
    folder = tmp_path_factory.getbasetemp() / original.parent.name
    shutil.copytree(original.parent, folder, dirs_exist_ok=True)
    (folder / "case.json").write_text(json.dumps(index))
    case = attempt(load_case, folder)
    assert case is None or "left" in case.sides
