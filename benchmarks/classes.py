"""`classify` on large DFAs, and the bounds of `--depth` on the languages of the literature."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from random import Random

import starfree
from starfree.results.classes import CLASSES, least_classes

STATES, SYMBOLS = 200, 64
LIMIT = 60
Table = tuple[Callable[[int, int], int], Callable[[int], bool]]  # a step, and the final states


def uniform(rng: Random) -> Table:
    rows = [rng.choices(range(STATES), k=SYMBOLS) for _ in range(STATES)]
    return (lambda q, a: rows[q][a]), (lambda q: q % 2 == 0)


def acyclic(rng: Random) -> Table:
    """Each symbol stays, or goes on by a few states."""
    rows = [[q + rng.choice((0, 0, 1, 2, 3)) for _ in range(SYMBOLS)] for q in range(STATES)]
    return (lambda q, a: rows[q][a]), (lambda q: q % 2 == 0)


def forbidden_factors(rng: Random) -> Table:
    """No factor is one of some random words. A state is the longest start of one so far."""
    words, starts = set[tuple[int, ...]](), dict[tuple[int, ...], int]({(): 0})
    while len(starts) < STATES:
        words.add(word := tuple(rng.choices(range(SYMBOLS), k=4)))
        for length in range(1, 4):
            starts.setdefault(word[:length], len(starts))
    names = list(starts)

    def step(state: int, symbol: int) -> int:
        read = (*names[state], symbol)
        return (
            -1 if read in words else next(starts[read[k:]] for k in range(5) if read[k:] in starts)
        )

    return step, lambda _: True


def forbidden_subsequence(rng: Random) -> Table:
    word = rng.choices(range(SYMBOLS), k=STATES)
    return (lambda q, a: q + (a == word[q])), (lambda _: True)


def counted_factors(rng: Random) -> Table:
    """Factors of two symbols have a worth, by the kind of the first, and must reach a total."""
    kinds = [rng.randrange(4) for _ in range(SYMBOLS)]
    worth = [[0, *rng.choices((0, 1, 2), k=3)] for _ in range(SYMBOLS)]
    most = STATES // 4

    def step(state: int, symbol: int) -> int:
        total = state // 4 + worth[symbol][state % 4]
        return 4 * total + kinds[symbol] if total < most else -1

    return step, lambda state: state // 4 == most - 1


def bounded_counter(_: Random) -> Table:
    """Each symbol adds its own amount to a height that must stay in range."""
    return (lambda q, a: q + a - SYMBOLS // 2), (lambda q: q == 0)


def saturating_counter(_: Random) -> Table:
    return (lambda q, a: min(max(q + a - SYMBOLS // 2, 0), STATES - 1)), (lambda q: q == 0)


def monotone(rng: Random) -> Table:
    """Each symbol keeps the order of the states, so the monoid is huge and has no group."""
    columns = [sorted(rng.choices(range(STATES), k=STATES)) for _ in range(SYMBOLS)]
    return (lambda q, a: columns[a][q]), (lambda q: q % 2 == 0)


FAMILIES = (
    *(uniform, acyclic, forbidden_factors, forbidden_subsequence),
    *(counted_factors, bounded_counter, saturating_counter, monotone),
)
LANGUAGES = {
    "Tomita 1": "alphabet 0 1\n1*",
    "Tomita 2": "(10)*",
    "Tomita 3": "!((.*0)?1(11)*0(00)*(1.*)?)",
    "Tomita 4": "alphabet 0 1\n!(.*000.*)",
    "Tomita 5": "(00|11|(01|10)(00|11)*(01|10))*",
    "Tomita 6": "(0(01)*1|1(10)*0|0(01)*00(10)*0|1(10)*11(01)*1)*",
    "Tomita 7": "0*1*0*1*",
    **{f"brackets of depth {k}": "(a" * k + "b)*" * k for k in (1, 2, 3, 4)},
    **{f"stair of {k}": f"alphabet a b c\n.*a(c*a){{{k - 1}}}.*" for k in (2, 3, 4, 5, 6)},
    "flip-flop": "(w0(r0|i[01])*|w1(r1|i[01])*)+",
}


def as_input(family: Callable[[Random], Table]) -> starfree.Spec:
    """A step out of the states rejects."""
    (step, is_final), states = family(Random(0)), range(STATES)
    rows = {
        q: {f"s{a}": step(q, a) for a in range(SYMBOLS) if step(q, a) in states} for q in states
    }
    fields = {"states": [*states], "input_symbols": [f"s{a}" for a in range(SYMBOLS)]}
    ends = {"initial_state": 0, "final_states": [*filter(is_final, states)]}
    return starfree.parse(json.dumps({**fields, "transitions": rows, **ends}), "dfa")


def classes() -> None:
    print("| DFA | States | Time | Least classes |\n|---|---|---|---|")
    for family in FAMILIES:
        spec, began = as_input(family), time.process_time()
        found = starfree.classify(spec, timeout=LIMIT)
        seconds = time.process_time() - began
        said = ", ".join(least_classes(found)) or "none"
        said += "".join(f"; {name} is open" for name in CLASSES if getattr(found, name) is None)
        name, states = family.__name__.replace("_", " "), starfree.info(spec).states
        print(f"| {name} | {states} | {seconds:.1f} s | {said} |", flush=True)


def depths() -> None:
    print("| Language | At least | At most | Time |\n|---|---|---|---|")
    for name, expression in LANGUAGES.items():
        began = time.process_time()
        depth = starfree.classify(f"re:{expression}", depth=True, timeout=LIMIT).attention_depth
        assert depth is not None
        seconds = time.process_time() - began
        print(f"| {name} | {depth.at_least} | {depth.at_most} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    for table in (classes, depths):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
