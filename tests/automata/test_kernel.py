"""The kernel by itself, on automata that no formula gives."""

import contextlib
import itertools
import math
import os
import sys
import threading

import pytest
from helpers import seeded, tool

import starfree
from starfree.automata import atoms
from starfree.automata.bdds import NO, YES, Bdds
from starfree.automata.kernel._kernel import Automaton, progression, substitution
from starfree.automata.tracks import Tracks
from starfree.core.words import Signature
from starfree.logic.dag import FormulaDag
from starfree.runtime.budget import Budget
from starfree.translate.dag_to_dfa.progression import progress
from starfree.translate.dag_to_dfa.top_down import substitute
from starfree.translate.ltl_to_dag import ltl_to_dag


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


def test_other_threads_run_during_a_long_construction():
    """The switch interval is so long that only giving up the GIL lets the other thread in."""
    left, right = (atoms.modulo(modulus, 0, Budget()) for modulus in (997, 991))
    began, seen, polls = threading.Event(), [], []

    def poll(_):
        began.set()
        polls.append(bool(seen))

    other = threading.Thread(target=lambda: seen.append(began.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        other.start()
        left.product(right, (0, 1, 1, 0), poll)
    finally:
        began.set()
        sys.setswitchinterval(interval)
    other.join()
    assert any(polls)


class Stop(BaseException):
    pass


@pytest.mark.parametrize("road", [progress, substitute], ids=lambda road: road.__name__)
def test_a_construction_can_be_stopped_at_every_poll(road):
    formula, signature = (
        starfree.parse("F(p & " + "X[!] " * 15 + "last)", "ltl"),
        Signature((), ("p",)),
    )
    left = [math.inf]

    class Fuse(Budget):
        def check(self, extra=0):
            left[0] -= 1
            if left[0] < 0:
                raise Stop

    dag = FormulaDag(Fuse())
    root = ltl_to_dag(formula, signature, dag)
    sentence = root if road is progress else root[0] >> 1
    for polls in itertools.count():
        left[0] = polls
        with contextlib.suppress(Stop):
            made = road(dag, sentence, Tracks(signature), lambda _: None)
            break
    assert polls > 3
    assert made.states == 2**16


@pytest.mark.skipif(
    sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="needs a plain RLIMIT_AS"
)
def test_a_failed_allocation_is_a_memory_error():
    script = """
import resource, starfree
from starfree.automata.tracks import Tracks
from starfree.runtime.budget import Budget
from starfree.translate import ltl_to_dag
from starfree.logic.dag import FormulaDag
from starfree.translate.dag_to_dfa import bottom_up, progression, top_down
from starfree.core.words import Signature

signature, store = Signature((), ("p",)), FormulaDag(Budget())
formula, tracks = starfree.parse("F(p & " + "X[!] " * 40 + "last)", "ltl"), Tracks(signature)
root = ltl_to_dag.ltl_to_dag(formula, signature, store)
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for megabytes in (8, 13, 21, 34):
    resource.setrlimit(resource.RLIMIT_AS, (held + (megabytes << 20), -1))
    for road in (
        lambda: progression.progress(store, root, tracks, int),
        lambda: top_down.substitute(store, root[0] >> 1, tracks, int),
        lambda: bottom_up.BottomUp(store, [root], tracks, None).result(root, lambda _: None),
    ):
        try:
            road()
        except MemoryError:
            print("refused")
"""
    done = tool(sys.executable, "-c", script)
    assert (done.returncode, done.stdout.split()) == (0, ["refused"] * 12), done.stderr


def test_a_diagram_too_deep_for_the_stack_is_refused():
    functions = Bdds(Budget())
    cube = functions.cube([(track, True) for track in range(50_000)])
    with pytest.raises(MemoryError):
        functions.negate(cube)


def test_malformed_definitions_are_refused():
    functions, body = Bdds(Budget()), atoms.somewhere(5, Budget())
    with pytest.raises(ValueError, match="no such diagram"):
        functions.choose(0, NO, YES)
    with pytest.raises(ValueError, match="last track"):
        substitution(body, 4, functions.diagrams, YES, 0)
    with pytest.raises(ValueError, match="expansion"):
        progression(functions.diagrams, functions.variable(9), 8, {})
