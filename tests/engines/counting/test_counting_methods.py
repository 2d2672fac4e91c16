"""Each method of the counting engine by itself, and the bugs that must not get past."""

from collections import Counter
from random import Random

import counting_families as families
import pytest
from counting_trials import trial
from helpers import seeded

import starfree
from starfree.core.errors import InternalError
from starfree.core.words import Signature
from starfree.engines.counting import decide, facts
from starfree.engines.counting.encoding import StepEncoding
from starfree.engines.interface import Problem
from starfree.logic.counting.machine import Machine
from starfree.runtime.budget import Budget
from starfree.translate.crasp_to_machine import CraspLowering


def by(method, pair, query="equiv", max_length=None):
    sides = tuple(starfree.parse(text, "crasp") for text in pair.texts())
    problem = Problem(query, sides, Signature(tuple(pair.symbols), ()), None, max_length)
    return decide(method, problem, Budget(120), lambda _: None)


@seeded(12)
def test_no_method_contradicts_enumeration(rng):
    trial(rng, ["search", "probe", "parikh", "invariants", "bounded"], seconds=0.3)


@seeded(40)
def test_the_normal_form_and_the_gates_agree_with_enumeration(rng):
    trial(rng, ["search", "bounded"], seconds=0.05)


@pytest.mark.parametrize(
    ("method", "pair"),
    [
        ("search", families.depth(30)),
        ("search", families.subsequence(12)),
        ("parikh", families.plurality(8)),
        ("invariants", families.blocks(3)),
        ("invariants", families.shuffle(3)),
        ("invariants", families.window(12)),
        ("invariants", families.runs(6)),
        ("invariants", families.bigrams(5)),
    ],
)
def test_a_family_is_proved_for_every_length(method, pair):
    assert by(method, pair).proved


def test_flows_give_the_least_counterexample_however_long():
    pair = families.Pair("abc", "Out = (#c = 700) & (#b > 2 * #c) & !c", "Out = % 2 = 0")
    assert "".join(by("parikh", pair, "subset").word.symbols) == "a" + "b" * 1400 + "c" * 700 + "b"
    assert by("parikh", pair, "subset", max_length=2101).proved


def test_flows_follow_the_order_that_local_counts_need():
    pair = families.Pair("ab", "Out = #(a & (#<(1) b = 1)) < 20", "Out = 0 = 0")
    assert "".join(by("parikh", pair).word.symbols) == "ba" * 20


def test_a_cycle_that_no_word_reaches_gives_no_flow():
    """The count grows only after a `b`, so it cannot be large in a word that has none."""
    assert by(
        "parikh", families.Pair("ab", "Out = (#b = 0) & (#(0 < #b) > 3)", "Out = 0 = 1")
    ).proved


def test_a_counterexample_too_long_to_run_is_unknown_with_its_length():
    found = by("parikh", families.Pair("a", "Out = #a < 5000000000", "Out = a"))
    assert (found.decided, found.safe_depth) == (False, 4999999999)
    assert "5,000,000,000" in found.reason


def test_the_probe_gets_past_independent_counts():
    assert len(by("probe", families.deeper_shuffle(4)).word) == 26


def changed(monkeypatch, owner, name, change):
    """`change` gets the original function, and then its arguments."""
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: change(original, *given, **named))


def no_count_falls(future, machine, node, ranges, register):
    low, high = future(machine, node, ranges, register)
    return (max(low, register) if node.op == "total" else low), high


def a_window_forgets_its_register(future, machine, node, ranges, register):
    return future(machine, node, ranges, 0 if node.op == "previous" else register)


def a_negation_is_not_taken_from_the_whole(unit, *arguments):
    return {key: factor for key, factor in unit(*arguments).items() if factor < 0} or unit(
        *arguments
    )


def min_is_split_as_max(choice, lowering, op, *arguments):
    return choice(lowering, "max" if op == "min" else op, *arguments)


def a_strict_order_is_not_strict(compare, lowering, sign, *sides):
    return compare(lowering, ">=" if sign == ">" else sign, *sides)


@pytest.mark.parametrize(
    ("owner", "name", "bug"),
    [
        (Machine, "future", no_count_falls),
        (Machine, "future", a_window_forgets_its_register),
        (CraspLowering, "_unit", a_negation_is_not_taken_from_the_whole),
        (CraspLowering, "_choice", min_is_split_as_max),
        (CraspLowering, "_compare", a_strict_order_is_not_strict),
    ],
)
def test_the_random_pairs_catch_a_bug_in_the_normal_form(monkeypatch, owner, name, bug):
    changed(monkeypatch, owner, name, bug)
    with pytest.raises(AssertionError, match="the normal form is wrong"):
        sum((trial(Random(seed), []) for seed in range(1000)), Counter())


def guesses_are_not_weakened(inductive, *arguments, paired):
    register = arguments[0]._totals[0]
    return f"(and {inductive(*arguments, paired)} (<= (- 300) r{register} 300))"


def the_start_is_left_out(*_, paired):
    return "false"


def a_letter_is_left_out(make, step, *arguments):
    make(step, *arguments)
    step.is_letter = "(= letter 1)"


@pytest.mark.parametrize(
    ("owner", "name", "bug", "flaw"),
    [
        (facts.Facts, "inductive", guesses_are_not_weakened, "is not inductive"),
        (facts.Facts, "inductive", the_start_is_left_out, "does not hold at the start"),
        (StepEncoding, "__init__", a_letter_is_left_out, "is not inductive|allows a counter"),
    ],
)
def test_the_recheck_catches_a_wrong_invariant_of_a_false_claim(
    monkeypatch, owner, name, bug, flaw
):
    changed(monkeypatch, owner, name, bug)
    with pytest.raises(InternalError, match=flaw):
        by("invariants", families.deeper(2000))
