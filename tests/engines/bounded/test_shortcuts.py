"""Simulation of the shortest words, and search with the shared part left free."""

import sys

import families
from helpers import EXAMPLES, parsed, seeded, tool

import starfree
from starfree.core.options import Options
from starfree.engines.bounded.enumeration import shortest_words
from starfree.engines.bounded.localisation import search_locally
from starfree.engines.bounded.search import search
from starfree.engines.interface import Problem
from starfree.engines.miter import miter_of_programs
from starfree.fuzz.inputs.programs import random_program
from starfree.inputs.alphabets import signature_of
from starfree.runtime.budget import Budget


def outcome(found):
    return found.word, found.word and found.left_accepts, found.safe_depth


@seeded(40)
def test_both_find_what_plain_search_finds(rng, configure):
    configure({"induction.free_part": 0.0, "induction.restored_nodes": 1})
    left = random_program(rng, size=6)
    sides = parsed(left), parsed(left.mutated(rng))
    problem = Problem("equiv", sides, signature_of(sides, Options()), max_length=7)
    miter = miter_of_programs(problem, Budget(20))
    plain = search(problem, "cadical", None, Budget(20), lambda _: None)
    reported = []
    local = search_locally(problem, miter, "cadical", reported.append, 0)
    assert outcome(local) == outcome(plain)
    for word in filter(None, (found.word for found in reported)):
        assert sides[0].accepts(word) != sides[1].accepts(word)
    quick = shortest_words(miter, 7)
    assert outcome(quick) == outcome(plain) if quick.word else quick.safe_depth <= plain.safe_depth
    assert quick.word or quick.safe_depth


def test_a_difference_buried_in_a_large_program():
    sides = (f"brasp:{text}" for text in families.buried(150, 30)[:2])
    found = starfree.equivalent(*sides, engine="induction").counterexample
    assert (found.length, found.shortest) == (30, True)


def test_a_short_counterexample_and_an_easy_proof_import_no_solver():
    script = """if True:
        import sys, starfree
        from starfree.core.configuration import configured, current
        with configured(current().changed({"portfolio.automaton_alone": 60})):
            print(*(starfree.equivalent(sys.argv[1], other).engine for other in sys.argv[2:]))
        print({"pysat", "z3", "numpy"} & sys.modules.keys())
    """
    files = (EXAMPLES / f"dyck2{end}" for end in (".brasp", "_bug.brasp", ".fo"))
    done = tool(sys.executable, "-c", script, *files)
    assert done.stdout.split() == ["bounded", "automaton", "set()"]
