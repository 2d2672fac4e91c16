"""DFAs for tests, and their classes by brute force on the transition monoid."""

import json
from itertools import product

from helpers import parsed

import starfree
from starfree.fuzz.inputs.tables import random_table


def dfa(states, symbols, step, initial, final):
    """A transition that leaves the states is missing."""
    rows = {q: {s: step(q, s) for s in symbols if step(q, s) in states} for q in states}
    fields = {"states": list(states), "input_symbols": list(symbols), "transitions": rows}
    text = json.dumps({**fields, "initial_state": initial, "final_states": list(final)})
    return starfree.parse(text, "dfa")


def random_dfa(rng, most=6):
    return parsed(random_table(rng, "abc"[: rng.choice([1, 2, 2, 2, 3, 3])], most))


def letter_maps(spec):
    """What each symbol does to the classes of reachable states that accept the same words."""
    table = json.loads(str(spec))

    def step(state, symbol):
        return table["transitions"].get(state, {}).get(symbol)

    states, symbols = [table["initial_state"]], table["input_symbols"]
    for state in states:
        states += {step(state, s) for s in symbols}.difference(states)
    block = {q: q in table["final_states"] for q in states}
    for _ in states:
        keys = {q: (block[q], *(block[step(q, s)] for s in symbols)) for q in states}
        block = {q: sorted(set(keys.values())).index(keys[q]) for q in states}
    chosen = [state for _, state in sorted({block[q]: q for q in states}.items())]
    return {tuple(block[step(q, s)] for q in chosen) for s in symbols}


def then(first, second):
    return tuple(second[state] for state in first)


def generated(maps):
    found, queue = set(maps), list(maps)
    for known in queue:
        new = {then(known, more) for more in maps} - found
        found |= new
        queue += new
    return found


def is_aperiodic(maps):
    def settles(one):
        power = one
        for _ in one:
            power = then(power, one)
        return then(power, one) == power

    return all(map(settles, generated(maps)))


def classes_by_monoid(spec):
    """`modulus` is the least length whose words generate no group."""
    letters = letter_maps(spec)
    powers = [letters]
    while (following := {then(*pair) for pair in product(powers[-1], letters)}) not in powers:
        powers.append(following)
    period = len(powers) - powers.index(following)
    stable = next(maps for n, maps in reversed(list(enumerate(powers, 1))) if n % period == 0)
    lengths = range(1, period + 1) if is_aperiodic(stable) else ()
    return {
        "star_free": is_aperiodic(letters),
        "stutter_invariant": all(then(one, one) == one for one in letters),
        "ac0": is_aperiodic(stable),
        "modulus": next((n for n in lengths if is_aperiodic(powers[n - 1])), None),
    }
