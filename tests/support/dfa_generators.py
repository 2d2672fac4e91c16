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


def random_structured(rng, most=7):
    """Uniform DFAs mostly have a counter. These have one of several shapes that keep it rare."""
    size, symbols = rng.randint(2, most), "abc"[: rng.choice([2, 2, 3])]
    states = range(size)

    def forward():
        return [rng.choice([q, min(q + 1, size), rng.randint(q, size)]) for q in states]

    def monotone():
        return sorted(rng.choices(states, k=size))

    def sparse():
        return [rng.choice([size, rng.randrange(size)]) for _ in states]

    def counting():
        """A state is a count, and a bit that this letter sets."""
        bit, steps = rng.randint(0, 1), rng.choices([0, 0, 1, 2], k=2)
        return [min(q // 2 + steps[q % 2], (size - 1) // 2) * 2 + bit for q in states]

    shapes = rng.choice([[forward], [monotone], [sparse], [counting], [forward, monotone, sparse]])
    columns = {symbol: rng.choice(shapes)() for symbol in symbols}
    if rng.random() < 0.3:
        columns["n"] = list(states)
    if rng.random() < 0.3:
        columns["a"][rng.randrange(size)] = rng.randrange(size)
    final = [q for q in states if rng.random() < 0.5] if rng.random() < 0.8 else states
    made = dfa(states, columns, lambda q, s: columns[s][q], 0, final)
    small = len(generated(minimal_dfa(made)[0])) <= 80  # the definitions take its fifth power
    return made if small else random_structured(rng, most)


def minimal_dfa(spec):
    """The set of the symbols' maps on the minimal DFA, its initial state, and its final ones."""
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
    maps = {tuple(block[step(q, s)] for q in chosen) for s in symbols}
    return maps, block[states[0]], {block[q] for q in states if q in table["final_states"]}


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
    letters, _, _ = minimal_dfa(spec)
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
