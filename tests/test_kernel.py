"""The kernel by itself, on automata that no formula gives."""

import pytest
from helpers import seeded

from starfree.automata import atoms
from starfree.automata._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.budget import Budget
from starfree.words import Signature


def classes_by_moore(rows, final):
    """How many classes the states that 0 reaches fall into."""
    reached = {0}
    while (more := {t for s in reached for t in rows[s].values()}) - reached:
        reached |= more
    colour = {state: state in final for state in reached}
    while True:
        numbers = {}
        refined = {
            s: numbers.setdefault((colour[s], *map(colour.get, rows[s].values())), len(numbers))
            for s in reached
        }
        if len(numbers) == len(set(colour.values())):
            return len(numbers)
        colour = refined


@seeded(60)
def test_minimisation_agrees_with_moores_algorithm(rng):
    """Copies of a sparse chain need many small rounds, in which only a few diagrams go stale."""
    symbols, size, copies = "abcde"[: rng.randint(1, 5)], rng.randint(2, 80), rng.randint(1, 4)
    chain = [
        {
            s: (k + 1) % size if s == "a" else rng.choice([0, 0, k, rng.randrange(size)])
            for s in symbols
        }
        for k in range(size)
    ]
    rows = [{s: t + size * rng.randrange(copies) for s, t in row.items()} for row in chain * copies]
    final = {*range(size - 1, len(rows), size), *rng.sample(range(len(rows)), rng.randint(0, 1))}
    made = atoms.table(rows, 0, final, Tracks(Signature(tuple(symbols), ())), Budget())
    assert made.states == classes_by_moore(rows, final)


@pytest.mark.parametrize(
    ("nodes", "roots", "outputs"),
    [([], [], []), ([], [~1], [0]), ([], [~0], [3]), ([(0, 0, ~0)], [0], [0])],
)
def test_malformed_automata_are_refused(nodes, roots, outputs):
    with pytest.raises(ValueError, match=r"root|node"):
        Automaton.of(nodes, roots, outputs, Budget().check)


def test_a_poll_that_raises_stops_a_construction():
    def interrupt(_):
        raise KeyboardInterrupt

    left, right = (atoms.modulo(modulus, 0, Budget()) for modulus in (997, 991))
    with pytest.raises(KeyboardInterrupt):
        left.product(right, (0, 1, 1, 0), interrupt)
