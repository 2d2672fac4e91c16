"""What many tests need."""

import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from random import Random

import pytest

import starfree

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
EFFORT = int(os.environ.get("STARFREE_TEST_EFFORT", "1"))
LOW_LIMITS = {  # in place of the input limits on sheer size, unless the effort is raised
    "NESTING": 3_000,  # still far past Python's limit on recursion
    "NUMBER": 5_000,
    "DEFINITIONS": 2_000,
    "TEXT_BYTES": 2 * 2**20,
    "WEIGHT_BYTES": 8 * 2**20,
}
ENGINES = {
    "auto": {},
    "automaton": {"engine": "automaton"},
    "induction": {"engine": "induction"},
    "sat": {"engine": "bounded"},
    "smt": {"engine": "bounded", "solver": "z3"},
}
each_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)


def seeded(count):
    """Run a test with so many seeds, times STARFREE_TEST_EFFORT."""
    return pytest.mark.parametrize("rng", range(count * EFFORT), indirect=True)


def sources_from(seed, count):
    """Random sources for a search that ends at its first find. `seed` is one that finds it early.

    If the generators change, the test only gets slower, until a new such seed is put in.
    """
    return map(Random, range(seed, seed + count))


def needs(program):
    """Skip without a peer tool, except in CI, which installs them all."""
    missing = not shutil.which(program) and not os.environ.get("STARFREE_REQUIRE_PEERS")
    return pytest.mark.skipif(missing, reason=f"{program} is not installed")


def parsed(spec):
    return starfree.parse(str(spec), spec.kind)


def short_texts(symbols, longest):
    return ["".join(word) for n in range(longest + 1) for word in product(symbols, repeat=n)]


def as_letters(word):
    return tuple(zip(word.symbols, word.props, strict=True))


def tool(*arguments, **settings):
    return subprocess.run(
        list(map(str, arguments)), capture_output=True, encoding="utf-8", timeout=120, **settings
    )


def command(*arguments, **settings):
    done = tool(sys.executable, "-m", "starfree", *arguments, **settings)
    assert "Traceback" not in done.stderr
    return done


def refusal(call, *arguments, **options):
    with pytest.raises(starfree.InputError) as caught:
        call(*arguments, **options)
    return caught.value


def stepping_text(rng):
    """A program in which chains of steps to either side are read by lookups of every kind."""
    steps = ["rightmost [j<i, 1]", "leftmost [i<j, 1]"]
    lines = ["alphabet a b", "V0(i) := Q_a(i)"]
    for k in range(1, rng.randint(4, 9)):
        if k == 1 or rng.random() < 0.3:
            step = rng.choice(steps)
        value = f"{rng.choice(['', '!'])}V{k - 1}(j)"
        other = f"{rng.choice('&|^')} V{rng.randrange(k)}"
        if rng.random() < 0.7:
            look, value = step, value + rng.choice(["", "", f" {other}(i)"])
        else:
            tie, mask = rng.choice(["leftmost", "rightmost"]), rng.choice(["j<i", "i<j", "1"])
            look, value = f"{tie} [{mask}, {value}]", rng.choice(["1", f"Q_b(j) {other}(j)"])
        lines.append(f"V{k}(i) := {look} {value} : {rng.choice('01')}")
    return "\n".join(lines)
