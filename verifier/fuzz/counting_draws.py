"""Random questions that have a counting program."""

from __future__ import annotations

from itertools import pairwise
from random import Random
from typing import Any

from starfree.fuzz.cases import random_trials
from starfree.fuzz.draws import Draw, DrawnSide
from starfree.fuzz.generation import varied_sample
from starfree.fuzz.inputs.counting import SampleCounting, random_counting_program
from starfree.fuzz.inputs.sample import Letters, SampleInput, letters
from starfree.fuzz.switches import random_switches

_BOUND = 10


def varied_program(rng: Random, symbols: str) -> SampleCounting:
    """Many random programs are constant, so those are usually drawn again."""
    words = [rng.choices(letters(symbols, ""), k=length) for length in (*range(1, 9), 12, 16)]
    for _ in range(6):
        program = random_counting_program(rng, symbols)
        if any(one != other for one, other in pairwise(map(program.accepts, words))):
            break
    return program


def random_counting_draw(rng: Random) -> Draw:
    symbols = rng.choice(["ab", "ab", "abc", "abcd", "a"])

    def word(length: int) -> Letters:
        return tuple(rng.choices(letters(symbols, ""), k=length))

    left, factor = varied_program(rng, symbols), word(rng.randint(6, 9))
    others: list[SampleInput] = [
        left.rewritten(rng),
        left.mutated(rng).rewritten(rng),
        left.trapped(rng, factor),
        varied_sample(rng, (symbols, "")),
    ]
    pair = [left, *rng.choices(others, [4, 3, 1, 2])]
    rng.shuffle(pair)
    query = rng.choices(["equiv", "subset", "empty"], [14, 5, 1])[0]
    roles = zip(["left", "right"], [left] if query == "empty" else pair, strict=False)
    sides = {role: DrawnSide(sample) for role, sample in roles}
    if rng.random() < 0.15:
        sides["assume"] = DrawnSide(varied_program(rng, symbols))
    options: dict[str, Any] = {"max_length": rng.randint(0, _BOUND)} if rng.random() < 0.3 else {}
    calls: list[dict[str, Any]] = [{"engine": name} for name in ("auto", "counting", "automaton")]
    calls.append({"engine": "bounded", "bound": _BOUND})
    trials = random_trials(rng, calls)
    words = (factor, *map(word, (*range(1, 9), 12, 20, 40)))
    return Draw(query, sides, options, words, random_switches(rng), trials, ())
