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
