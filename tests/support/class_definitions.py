"""The classes of a small DFA, by their definitions on its monoid. Nothing here is clever."""

from functools import reduce
from itertools import product

from dfa_generators import dfa, generated, is_aperiodic, minimal_dfa, then
from flint import fmpz_mat


def times(*maps):
    return reduce(then, maps)


def omega(one):
    power = one
    while then(power, power) != power:
        power = then(power, one)
    return power


def local_classes(letters, start, final):
    """Brzozowski and Simon; Beauquier and Pin; and suffix substitution across an idempotent."""
    maps = generated(letters)
    idempotents = [e for e in maps if then(e, e) == e]
    between = {(e, f): {times(e, x, f) for x in maps} for e, f in product(idempotents, repeat=2)}
    states = {start, *(x[start] for x in maps)}
    live = {q for q in states if q in final or any(x[q] in final for x in maps)}
    return {
        "definite": all(then(x, e) == e for x in maps for e in idempotents),
        "strictly_local": all(len(live.intersection(e)) <= 1 for e in idempotents),
        "locally_testable": all(
            then(x, x) == x and then(x, y) == then(y, x)
            for e in idempotents
            for x, y in product(between[e, e], repeat=2)
        ),
        "threshold_testable": is_aperiodic(letters)
        and all(
            times(a, u, b) == times(b, u, a)
            for e, f in between
            for a, b, u in product(between[e, f], between[e, f], between[f, e])
        ),
    }


def is_subsequence_closed(letters, start, final, monoid):
    return all(
        y[q] in final
        for q in {x[start] for x in monoid}
        for a, y in product(letters, monoid)
        if y[a[q]] in final
    )


def is_in_crasp(letters, monoid):
    """Weights of zero sum on all cycles must split each R-class into its elements.

    This solves for the weights on the monoid's Cayley graph, where starfree solves for potentials
    on the DFA.
    """
    ideals = {x: frozenset(then(x, y) for y in monoid) for x in monoid}
    for ideal in set(ideals.values()):
        members = [x for x in monoid if ideals[x] == ideal]
        block = dict.fromkeys(members, 0)
        while (count := len(set(block.values()))) < len(members):
            labels = list(product(set(block.values()), letters))
            counts, queue, cycles = {members[0]: [0] * len(labels)}, members[:1], []
            for x, a in ((x, a) for x in queue for a in letters if then(x, a) in block):
                step = [
                    n + (label == (block[x], a)) for n, label in zip(counts[x], labels, strict=True)
                ]
                queue += [then(x, a)] * (then(x, a) not in counts)
                known = counts.setdefault(then(x, a), step)
                cycles.append([m - n for m, n in zip(step, known, strict=True)])
            weights, _ = fmpz_mat(cycles).nullspace()
            block = {
                x: str((block[x], (fmpz_mat([counts[x]]) * weights).entries())) for x in members
            }
            if len(set(block.values())) == count:
                return False
    return True


def subregular_classes(spec):
    letters, start, final = minimal_dfa(spec)
    identity = tuple(range(len(next(iter(letters)))))
    monoid = generated(letters) | {identity}
    if not is_aperiodic(letters):  # no class has a group, and this monoid may be large
        return dict.fromkeys(subregular_classes(EVERY_WORD), False)
    pairs = [(x, y, omega(then(x, y))) for x, y in product(monoid, repeat=2)]
    on_tier = local_classes(letters - {identity}, start, final)
    del on_tier["definite"]
    return {
        **local_classes(letters, start, final),
        **{f"tier_{name}": answer for name, answer in on_tier.items()},
        "r_trivial": all(then(e, x) == e for x, _, e in pairs),
        "piecewise_testable": all(then(e, x) == e == then(y, e) for x, y, e in pairs),
        "fo2": all(times(e, x, e) == e for x, _, e in pairs),
        "strictly_piecewise": is_subsequence_closed(letters, start, final, monoid),
        "crasp": is_in_crasp(letters, monoid),
    }


EVERY_WORD = dfa([0], "a", lambda *_: 0, 0, [0])
