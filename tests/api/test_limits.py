"""Each limit, for each kind: an input at the limit is read, and one just past it is refused.

All of this runs in one other process, under the system's caps on CPU time and address space.
The limits on sheer size take long to reach, so they are lowered unless STARFREE_TEST_EFFORT is
above 1. One input of each such limit is always tried at the full size, but for the weights.
"""

import json
import math
import multiprocessing
import resource
import site
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count as count_from

import numpy as np
import pytest
from helpers import EFFORT, LOW_LIMITS, ROOT, command, refusal
from safetensors.numpy import save

import starfree
from starfree.core import input_limits
from starfree.inputs.kinds import KINDS
from starfree.runtime.budget import on_poll

ADDRESS_SPACE = 4 * 2**30
SECONDS_TO_READ, SECONDS_TO_REFUSE = 90, 15


def names(count, prefix="s"):
    return [f"{prefix}{k}" for k in range(count)]


def listed(header, rest):
    return lambda n: f"alphabet a\n{header} {' '.join(names(n - (header == 'alphabet')))}\n{rest}"


def used(start, atom, sign):
    return lambda n: start + sign.join(atom.format(name) for name in ["a", *names(n - 1)])


def nested(before, opening, inside, closing=""):
    return lambda n: before + opening * n + inside + closing * n


def defined(line, last=""):
    return lambda n: "".join(map(line.format, range(n))) + last


def weights(size):
    """A file of that many bytes, of which nearly all are the embeddings."""
    width = size // 4 // input_limits.SYMBOLS - 8
    about = {
        "format": 1,
        "alphabet": ["a", *names(input_limits.SYMBOLS - 2)],
        "accept": ">=0",
        "layers": [],
    }
    rows = {"embedding.weight": input_limits.SYMBOLS - 1, "output.weight": 1}
    tensors = {name: np.zeros((count, width), np.float32) for name, count in rows.items()}
    content = save(tensors, {"starfree": json.dumps(about)})
    header, slack = int.from_bytes(content[:8], "little"), size - len(content)
    start = (header + slack).to_bytes(8, "little") + content[8 : 8 + header] + b" " * slack
    return start + memoryview(content)[8 + header :]


def padded(text):
    return lambda n: text + " " * (n - len(text))


def dfa(symbols):
    rows = {"q": dict.fromkeys(symbols, "q")}
    fields = {"states": ["q"], "input_symbols": symbols, "transitions": rows}
    return json.dumps(fields | {"initial_state": "q", "final_states": ["q"]})


def model(symbols=1, props=0, outputs=1, rows=0, first=1, kind="periodic"):
    about = {"format": 1, "alphabet": ["a", *names(symbols - 1)], "accept": ">0", "layers": []}
    shapes = {"embedding.weight": symbols, "output.weight": outputs}
    about["outputs"] = names(outputs)
    if props:
        about["props"], shapes["props.weight"] = names(props), props
    if rows:
        about["positions"], shapes["positions.0.weight"] = [{"kind": kind, "first": first}], rows
    tensors = {name: np.ones((count, 1), np.float32) for name, count in shapes.items()}
    return save(tensors, {"starfree": json.dumps(about)})


# Each makes an input of the given size that accepts the word `a`.
CASES = {
    input_limits.NESTING: {
        "brasp brackets": nested("Y(i) := ", "(", "Q_a(i)", ")"),
        "brasp negations": nested("Y(i) := ", "!", "Q_a(i)"),
        "brasp function brackets": nested("x = symbol a\ny = ", "(", "x", ")"),
        "fo brackets": nested("exists x. ", "(", "true", ")"),
        "fo negations": nested("", "!", "exists x. Q_a(x)"),
        "fo quantifiers": nested("", "exists x. ", "Q_a(x)"),
        "ltl brackets": nested("", "(a U ", "a", ")"),
        "ltl prefixes": nested("", "F ", "a"),
        "ltl glued prefixes": nested("", "G", "a"),
        "re brackets": nested("", "(a|", "a", ")"),
        "re negations": nested("", "!", "a"),
    },
    input_limits.SYMBOLS: {
        "brasp declared symbols": listed("alphabet", "Y(i) := 1"),
        "brasp used symbols": used("Y(i) := ", "Q_{}(i)", "|"),
        "fo declared symbols": listed("alphabet", "true"),
        "fo used symbols": used("exists x. ", "Q_{}(x)", "|"),
        "ltl declared symbols": listed("alphabet", "true"),
        "ltl used symbols": used("", "Q_{}", "|"),
        "re declared symbols": listed("alphabet", "a"),
        "re used symbols": used("", '"{}"', "|"),
        "re a range": lambda n: f"[a\u4e01-{chr(0x4E00 + n - 1)}]",
        "dfa symbols": lambda n: dfa(["a", *names(n - 1)]),
        "transformer symbols": lambda n: model(symbols=n),
        "brasp propositions": listed("props", "Y(i) := 1"),
        "fo propositions": listed("props", "true"),
        "ltl declared propositions": listed("props", "true"),
        "ltl used propositions": used("", "{}", "|"),
        "ltl declared and used propositions": lambda n: f"props {' '.join(names(n - 1))}\n!p",
        "transformer propositions": lambda n: model(props=n),
    },
    input_limits.NUMBER: {
        "brasp modulus": "Y(i) := Q_a(i) & i % {} = 1".format,
        "fo modulus": "exists x. x % {} = 1".format,
        "fo offset": "exists x, y. y = x + {} | x = y".format,
        "ltl repeat": "dialect spot\nX[{}] a".format,
        "ltl range": "dialect spot\nF[1:{}] a".format,
        "re repeat": "a|a{{{}}}".format,
        "re range": "a{{1,{}}}".format,
        "transformer period": lambda n: model(rows=n),
        "transformer offset": lambda n: model(rows=1, first=n),
    },
    input_limits.DEFINITIONS: {
        "brasp operations": defined("P(i):=1\n"),
        "brasp functions": lambda n: "x = symbol a\n" + "y=x\n" * (n - 1),
        "fo definitions": defined("def p{}:=1;", "true"),
        "ltl definitions": defined("def p{}:=a;", "a"),
        "re definitions": defined("def p{}:=a;", "a"),
        "transformer outputs": lambda n: model(outputs=n),
    },
    input_limits.TEXT_BYTES: {
        "brasp text": padded("Y(i) := Q_a(i)"),
        "fo text": padded("true"),
        "ltl text": padded("a"),
        "re text": padded("a"),
        "dfa text": padded(dfa(["a"])),
    },
    input_limits.WEIGHT_BYTES: {"transformer weights": weights},
}
LOWERED = {getattr(input_limits, name): (name, low) for name, low in LOW_LIMITS.items()}
AT_FULL_SIZE = ("fo brackets", "re repeat", "brasp operations", "brasp text")
EACH = [pytest.param(limit, name, id=name) for limit in CASES for name in CASES[limit]]


def in_force(limit, name):
    is_lowered = limit in LOWERED and name not in AT_FULL_SIZE and EFFORT == 1
    return LOWERED[limit][1] if is_lowered else limit


def attempt(limit, name, excess, path, seconds):
    """Whether `a` is accepted, or else the refusal."""
    for usual, (constant, _) in LOWERED.items():
        setattr(input_limits, constant, in_force(limit, name) if usual == limit else usual)
    content = CASES[limit][name](in_force(limit, name) + excess)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    del content
    caps = {resource.RLIMIT_AS: ADDRESS_SPACE, resource.RLIMIT_CPU: time.process_time() + seconds}
    for kind, cap in caps.items():
        resource.setrlimit(kind, (math.ceil(cap), resource.getrlimit(kind)[1]))
    try:
        if name == "transformer weights":  # running them exactly takes several times as much
            return "a" in starfree.load(path).alphabet
        return starfree.run(path, "a", timeout=600).accepted
    except starfree.InputError as error:
        return error.message
    finally:
        resource.setrlimit(resource.RLIMIT_CPU, (resource.getrlimit(resource.RLIMIT_CPU)[1],) * 2)
        path.unlink()


@pytest.fixture(scope="module")
def process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread takes address space
        spawn = multiprocessing.get_context("spawn")
        # The process imports this file as `tests.api.test_limits`.
        with ProcessPoolExecutor(1, spawn, site.addsitedir, [ROOT]) as pool:
            yield pool


@pytest.mark.parametrize(("limit", "name"), EACH)
def test_a_limit_from_both_sides(process, limit, name, tmp_path):
    path = tmp_path / f"input{KINDS[name.split()[0]][0]}"
    assert process.submit(attempt, limit, name, 0, path, SECONDS_TO_READ).result() is True
    said = process.submit(attempt, limit, name, 1, path, SECONDS_TO_REFUSE).result()
    limit = in_force(limit, name)
    assert "limit" in said
    assert (f"{limit >> 20} MiB" if limit > 2**20 else f"{limit:,}") in said


def test_the_command_exits_with_2_past_a_limit():
    done = command("empty", "re:-", input="(" * 2 * input_limits.NESTING)
    assert done.returncode == 2
    assert done.stderr.startswith("<stdin>:1:20001: the limit on nesting is 20,000")


@pytest.mark.parametrize("kind", ["brasp", "fo", "ltl", "re"])
@pytest.mark.parametrize("sign", "(!")
def test_deep_nesting_is_refused_before_the_text_above_it_is_parsed(kind, sign):
    text = "; & ;\n" * 20_000 + sign * (input_limits.NESTING + 1)
    error = refusal(starfree.parse, text, kind)
    assert ("nesting" in error.message, error.line, error.column) == (True, 20_001, 20_001)


@pytest.mark.parametrize(
    ("kind", "start", "piece", "end"),
    [
        ("brasp", "Y(i) := ", "Q_((i)|", "1"),
        ("brasp", "", "y = symbol (\n", ""),
        ("fo", "true ", "# ((!\n", ""),
        ("re", "", '"(("', ""),
        ("ltl", "", "Q_[|", "Q_a"),
        ("ltl", "a", "|(symbol )\n", ""),
        ("ltl", "dialect spot\na /*", "((\n", "*/"),
        ("ltl", "dialect black\n", "{((}|", "a"),
    ],
)
def test_a_bracket_in_a_name_or_a_comment_opens_nothing(kind, start, piece, end, monkeypatch):
    monkeypatch.setattr(input_limits, "NESTING", 10)
    assert starfree.parse(start + piece * 20 + end + " " * 200_000, kind).kind == kind


@pytest.mark.parametrize("to", ["ltl", "re", "fo", "brasp"])
def test_a_conversion_writes_nothing_that_could_not_be_read(to, monkeypatch):
    lines = "".join(f"def p{k + 1} := <p{k}> a <p{k}> b;" for k in range(3))
    source = starfree.parse(f"def p0 := ab; {lines} .* <p3>", "re")
    if to == "ltl":  # its printer makes up definitions
        source = starfree.parse("X " * 1000 + "a", "ltl")
    monkeypatch.setattr(input_limits, "DEFINITIONS", 1)
    with pytest.raises(starfree.Undecided, match="definitions"):
        starfree.convert(source, to)


@pytest.mark.parametrize("line", ["\n", " \t\n", "# a comment\n"])
@pytest.mark.parametrize(
    ("kind", "end"),
    [("brasp", "Y(i) := 1"), ("fo", "true"), ("ltl", "a"), ("re", "a"), ("dfa", "0")],
)
def test_the_budget_is_polled_over_lines_that_say_nothing(kind, line, end):
    polls = []
    for count in (1, 50_000):
        counter = count_from()
        token = on_poll.set(counter.__next__)
        try:
            starfree.parse(end + "\n" + line * (count * 12 // len(line)), kind)
        finally:
            on_poll.reset(token)
        polls.append(next(counter))
    assert polls[1] >= polls[0] + 8
