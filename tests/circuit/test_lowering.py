"""The shortcuts that lowering and IC3 take keep every verdict."""

from itertools import combinations

import families
import pytest
from helpers import parsed, seeded, stepping_text

import starfree
from starfree.circuit.case_splitting import split_cases
from starfree.circuit.from_brasp import from_brasp
from starfree.circuit.graph import LOOKUPS, Circuit, negate
from starfree.circuit.simulation import Simulation, as_sample
from starfree.circuit.symbol_sets import SymbolSets
from starfree.core.words import Signature
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_program


def lowered(spec):
    circuit = Circuit(Signature(spec.alphabet, spec.props), Budget(), marks_vectors=True)
    return circuit, from_brasp(to_program(spec, circuit.budget), circuit)


def random_words(rng, spec):
    choices = letters(spec.alphabet, spec.props)
    return [as_word(rng.choices(choices, k=n)) for n in [*range(1, 10)] * 4]


def run(circuit, words):
    return Simulation(circuit, [as_sample(w, circuit.signature) for w in words], circuit.nodes())


def lookups(circuit, literal):
    return len(circuit.having(circuit.cone([literal]), *LOOKUPS))


@seeded(40)
def test_scores_that_are_read_at_one_position(rng, configure):
    configure({"circuit.few_cases": -10_000})
    steps = ["rightmost [j<i, 1]", "leftmost [i<j, 1]", "leftmost [1, 1]", "rightmost [1, 1]"]
    ties, masks = ["leftmost", "rightmost"], ["j<i", "i<j", "j<=i", "1"]
    lines = [
        f"at {rng.choice(['first', 'last'])}\nprops p q v",
        f"Y(i) := {rng.choice(ties)} [{rng.choice(masks)}, (p(i) ^ p(j)) & (q(i) | q(j))] v(j) : 0",
        *(f"Y(i) := {rng.choice(steps)} Y(j) ^ {rng.choice('vY')}(i) : 1" for _ in range(3)),
    ]
    keyed = starfree.parse("\n".join(lines[: rng.randint(2, 5)]), "brasp")
    for spec in (keyed, parsed(random_program(rng))):
        (circuit, verdict), words = lowered(spec), random_words(rng, spec)
        assert run(circuit, words).verdicts(verdict) == [*map(spec.accepts, words)]


def random_comparison(rng):
    """Of two numbers, some of whose bits are inverted or have a slip that spoils the order."""
    score = rng.choice("01")
    for prop in rng.sample("pqr", 3):
        ours, theirs = (f"{rng.choice(['', '!'])}{name}" for name in (rng.choice("pqr"), prop))
        tie = "<->" if rng.random() < 0.85 else "^"
        score = f"({theirs}(j) & !{ours}(i)) | (({theirs}(j) {tie} {ours}(i)) & ({score}))"
    return f"({score}){rng.choice(['', ' & v(j)', ' | v(j)', ' ^ v(i)', ' & v(i)'])}"


@seeded(60)
def test_scores_that_the_greatest_key_answers(rng, configure):
    configure({"circuit.few_cases": -10_000})
    mask = rng.choice(["j<i", "i<j", "j<=i", "i<=j", "1"])
    text = f"props p q r v\nX(i) := leftmost [{mask}, {random_comparison(rng)}] !v(i) : p(i)\n"
    spec = starfree.parse(text + "Y(i) := rightmost [j<i, v(j) ^ q(j)] X(j) : X(i)", "brasp")
    (circuit, verdict), words = lowered(spec), random_words(rng, spec)
    assert run(circuit, words).verdicts(verdict) == [*map(spec.accepts, words)]


def test_wide_keys_and_exclusive_cases_take_few_lookups():
    previous = 'P(i) := rightmost [j<i, 1] token(j) : "none"'
    categorical = f"alphabet {' '.join('abcdefghijklmnop')}\n{previous}\n"
    categorical += "Y(i) := rightmost [j<i, P(i) = P(j)] 1 : 0\nZ(i) := rightmost [1, Y(j)] 1 : 0"
    for text, most in (
        (families.keyed(24).left, 30),
        (families.registers(24).left, 60),
        (families.ordered(24).right, 30),
        (categorical, 50),
    ):
        assert lookups(*lowered(starfree.parse(text, "brasp"))) <= most


@seeded(30)
def test_literals_said_to_exclude_each_other_do(rng):
    spec = parsed(random_program(rng, (("a", "b", "c"), ())))
    circuit, _ = lowered(spec)
    hit = rng.choice(circuit.nodes())
    for name in "ab":
        circuit.nearest("after", hit, negate(circuit.nearest("before", hit, circuit.symbol(name))))
    values, sets = run(circuit, random_words(rng, spec)), SymbolSets(circuit)
    where = {k: set(values.positions(k)) for k in range(2 * len(circuit))[-120:]}
    assert all(
        where[a].isdisjoint(where[b]) for a, b in combinations(where, 2) if sets.exclude(a, b)
    )
    assert sets.exclude(circuit.symbol("a"), circuit.symbol("b"))


@seeded(30)
def test_split_lookups_have_the_same_values(rng, configure):
    configure({"circuit.narrow_hits": rng.randint(0, 1), "circuit.fewest_cases": 1})
    for spec in (parsed(random_program(rng)), starfree.parse(families.registers(3).right, "brasp")):
        (circuit, verdict), words = lowered(spec), random_words(rng, spec)
        copy, image = split_cases(circuit, verdict)
        assert run(copy, words).positions(image) == run(circuit, words).positions(verdict)
    assert lookups(copy, image) > lookups(circuit, verdict)


@seeded(40)
def test_retimed_lookups_have_the_same_values(rng, configure):
    configure({"circuit.fewest_steps": rng.randint(1, 2)})
    family = rng.choice([families.echo, families.window, families.deadline])
    texts = stepping_text(rng), *family(rng.randint(2, 9))[:2]
    for spec in (parsed(random_program(rng)), *(starfree.parse(text, "brasp") for text in texts)):
        (circuit, verdict), words = lowered(spec), random_words(rng, spec)
        copy, image = split_cases(circuit, verdict)
        assert run(copy, words).positions(image) == run(circuit, words).positions(verdict)


@pytest.mark.parametrize("name", ["echo_30", "window_30"])
def test_retiming_leaves_nothing_to_guess(name):
    circuit, verdict = lowered(starfree.parse(families.named(name).right, "brasp"))
    copy, image = split_cases(circuit, circuit.if_last(verdict))
    assert len(circuit.having(circuit.cone([circuit.if_last(verdict)]), "after")) >= 30
    assert not copy.having(copy.cone([copy.if_last(image)]), "after")


@pytest.mark.parametrize(
    "name", ["keyed_12", "registers_10", "distinct_20", "ordered_24", "echo_100"]
)
def test_families_that_need_them_are_proved(name):
    sides = (f"brasp:{text}" for text in families.named(name)[:2])
    assert starfree.equivalent(*sides, engine="induction")
