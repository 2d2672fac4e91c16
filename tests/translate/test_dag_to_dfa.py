"""Each road to a minimal DFA, against the definitions and against the other roads."""

import threading
from dataclasses import replace

import families
import pytest
import scaling
from generators import random_input, random_pair
from helpers import parsed, seeded

import starfree
from starfree.automata.dfa import Dfa
from starfree.core.words import Signature
from starfree.engines.automaton import product as automaton
from starfree.engines.interface import Problem
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.inputs.temporal import random_ltl
from starfree.runtime.budget import Budget
from starfree.translate import dag_to_dfa
from starfree.translate.dag_to_dfa.contest import race
from starfree.translate.routes import may_count, to_dfa, to_dfas, to_formula

ROADS = {"progress", "substitute", "build"}


def signature(spec):
    return Signature(tuple(spec.symbols), tuple(spec.props))


def accepts(dfa, word):
    def tracks(symbol, props):
        code = dfa.tracks.of_symbol(symbol) if symbol else []
        return [t for t, on in code if on] + [dfa.tracks.of_prop[p] for p in props]

    return dfa.automaton.accepts([tracks(*letter) for letter in word])


def canonical(made):
    return Dfa(made, None).with_empty_word(False, Budget()).automaton.parts()


def some_input(rng):
    tense = rng.choice(["future", "past", "mixed", None, None, None])
    return random_ltl(rng, tense=tense) if tense else random_input(rng)


def some_words(rng, spec):
    alphabet = letters(spec.symbols, spec.props)
    longer = [tuple(rng.choices(alphabet, k=rng.randint(5, 12))) for _ in range(6)]
    return [*short_words(spec, 60)[1:], *longer]


@pytest.fixture
def roads(monkeypatch):
    """Runs every construction that applies to its end, and lists their names."""
    taken = []

    def all_of(constructions, budget):
        made = [work(lambda _: None) for work in constructions]
        assert all(canonical(other) == canonical(made[0]) for other in made[1:])
        taken.extend(work.func.__name__ for work in constructions)
        return made[0]

    monkeypatch.setattr(dag_to_dfa, "race", all_of)
    return taken


@seeded(300)
def test_every_construction_in_both_directions(rng, roads):
    spec = some_input(rng)
    ours = parsed(spec)
    forward = to_dfa(ours, signature(spec), Budget())
    backward = None
    if not may_count(ours):
        (backward,) = to_dfas([ours], signature(spec), Budget(), backward=True)
    for word in some_words(rng, spec):
        assert accepts(forward, word) == spec.accepts(word), word
        assert backward is None or accepts(backward, word[::-1]) == spec.accepts(word), word


def test_all_three_constructions_apply_to_a_future_formula(roads):
    assert starfree.info(starfree.parse("G(a -> X[!](b U c))", "ltl")).states == 4
    assert set(roads) == ROADS


@seeded(60)
def test_a_combination_of_future_formulas_in_one_piece(rng, roads, monkeypatch):
    monkeypatch.setattr(dag_to_dfa._SentenceCompiler, "is_one_piece", lambda *_: True)
    parts = [random_ltl(rng, ("", "pq"), "future") for _ in range(3)]
    term = (rng.choice("&|^"), parts[0].term, ("->", parts[1].term, parts[2].term))
    spec = replace(parts[0], term=term, at="first")
    dfa = to_dfa(parsed(spec), signature(spec), Budget())
    assert "by_parts" in roads
    for word in some_words(rng, spec):
        assert accepts(dfa, word) == spec.accepts(word), word


@seeded(100)
def test_the_direct_roads_agree_with_the_one_through_first_order_logic(rng):
    spec = rng.choice([random_program, random_ltl])(rng)
    ours = parsed(spec)
    direct, indirect = to_dfas([ours, to_formula(ours, Budget())], signature(spec), Budget())
    assert canonical(direct.automaton) == canonical(indirect.automaton)


@seeded(60)
def test_the_mirrored_engine_finds_the_same_least_word(rng):
    left, right, _ = random_pair(rng)
    sides = (parsed(left), parsed(right))
    query = rng.choice(["equiv", "subset"])
    assumption = rng.choice([None, parsed(random_ltl(rng, (left.symbols, left.props)))])
    question = Problem(query, sides, signature(left), assumption, rng.choice([None, None, 3]))
    mirrored = automaton.decide(question, None, Budget(), lambda _: None, backward=True)
    if mirrored.reason and any(map(may_count, sides)):
        assert "MOD" in mirrored.reason
        assert not mirrored.decided
    else:
        assert mirrored == automaton.decide(question, None, Budget(), lambda _: None)


@seeded(40)
def test_the_least_of_many_long_words_is_found_backward(rng):
    def demand():
        literals = [
            rng.choice(["", "!"]) + "X[!] " * rng.randrange(7) + rng.choice("pq") for _ in "12"
        ]
        return f"({rng.choice([' | ', ' ^ ']).join(literals)})"

    formula = starfree.parse(" & ".join(demand() for _ in range(5)), "ltl")
    question = Problem("empty", (formula,), Signature((), ("p", "q")))
    found = automaton.decide(question, None, Budget(), lambda _: None, backward=True)
    assert found.decided
    assert found == automaton.decide(question, None, Budget(), lambda _: None)


def test_a_window_is_small_in_the_mirror():
    sides = tuple(starfree.parse(text, "brasp") for text in families.window(40)[:2])
    question = Problem("equiv", sides, Signature(("a", "b"), ()))
    assert automaton.decide(question, None, Budget(60), lambda _: None, backward=True).proved


def test_a_construction_that_explodes_does_not_hold_up_the_others():
    """Progression would meet every subset of these forty subformulas."""
    threads = threading.active_count()
    nested = starfree.parse(" U ".join(f"p{k}" for k in range(40)), "ltl")
    assert starfree.info(nested, timeout=60).states == 41
    assert threading.active_count() == threads


def test_a_long_chain_has_its_least_word_found_backward():
    for kind in scaling.CHAINS:
        program = starfree.parse(scaling.chain(kind, 300), "brasp")
        question = Problem("empty", (program,), Signature(("a", "b"), ()))
        found = automaton.decide(question, None, Budget(60), lambda _: None, backward=True)
        assert str(found.word) == "a" * 301


def test_a_construction_that_was_crowded_out_runs_again_alone():
    running = []

    def modest(pace):
        running.append("modest")
        if running.count("modest") == 1:
            raise MemoryError
        return "done"

    def greedy(pace):
        running.append("greedy")
        raise MemoryError

    assert race([modest, greedy], Budget()) == "done"
    assert running == ["modest", "greedy", "modest"]
    with pytest.raises(MemoryError):
        race([greedy, greedy], Budget())
