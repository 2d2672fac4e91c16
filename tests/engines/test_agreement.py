"""Every evaluator, translation and engine agrees with the definitions, on random inputs."""

from dataclasses import replace

import pytest
from generators import random_input, random_pair
from helpers import ENGINES, as_letters, parsed, seeded

import starfree
from starfree.core.words import Signature
from starfree.engines.bounded.blasting import Blasting
from starfree.engines.interface import Problem
from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget
from starfree.sat.solver import SatSolver
from starfree.smt.solver import Z3Solver
from starfree.translate.routes import to_dfa


def signature(spec):
    return Signature(tuple(spec.symbols), tuple(spec.props))


def judged(spec):
    return {w: spec.accepts(w) for w in short_words(spec) if w or spec.judges_empty}


def bits(signature, letter):
    symbol, props = letter
    code = dict(signature.code(symbol)) if symbol else {}
    return [code.get(k, False) for k in range(signature.width)] + [
        p in props for p in signature.props
    ]


@seeded(60)
def test_program_traces(rng):
    program = random_program(rng)
    ours = parsed(program)
    for length in (1, 2, 3, 5, 9, 20):
        word = rng.choices(letters(program.symbols, program.props), k=length)
        assert starfree.run(ours, as_word(word)).trace == program.trace(word)


@seeded(60)
def test_formulas_on_longer_words(rng):
    formula = random_formula(rng)
    ours = parsed(formula)
    for length in (5, 6, 7, 9):
        word = rng.choices(letters(formula.symbols, formula.props), k=length)
        assert ours.accepts(as_word(word)) == formula.accepts(word)


@seeded(80)
def test_evaluators_printers_and_automata_on_all_short_words(rng):
    spec = random_input(rng)
    ours = parsed(spec)
    forms = [ours, parsed(ours), parsed(starfree.convert(ours, "fo"))]
    if not spec.props:
        forms.append(parsed(starfree.convert(ours, "dfa")))
    dfa = to_dfa(ours, signature(spec), Budget())
    for word, accepted in judged(spec).items():
        assert [form.accepts(as_word(word)) for form in forms] == [accepted] * len(forms), word
        true = (zip(dfa.tracks.order, bits(signature(spec), at), strict=True) for at in word)
        assert dfa.automaton.accepts([[t for t, on in at if on] for at in true]) == accepted, word


@pytest.mark.parametrize(
    "make_solver", [lambda: SatSolver("cadical"), Z3Solver], ids=["sat", "smt"]
)
@seeded(15)
def test_bit_blasting_on_all_short_words(rng, make_solver):
    """The formula for the longest words must be right, and leave no choice, on shorter ones."""
    spec, budget, solver = random_input(rng), Budget(), make_solver()
    sides = (parsed(spec), starfree.convert(parsed(spec), "fo"))
    words = {word: accepted for word, accepted in judged(spec).items() if word}
    blasting = Blasting(Problem("equiv", sides, signature(spec)), budget)
    endings = [blasting.grow() for _ in range(max(map(len, words)))]
    solver.add(blasting.gates.take(), budget)
    for word, accepted in words.items():
        ends, differ, accepts = endings[len(word) - 1]
        fixed = [blasting.word.present[len(word) - 1], ends]
        for variables, letter in zip(blasting.word.letters, word, strict=False):
            values = zip(variables, bits(signature(spec), letter), strict=True)
            fixed += [variable if value else -variable for variable, value in values]
        assert solver.solve(fixed, budget), word
        assert not solver.solve([*fixed, -accepts if accepted else accepts], budget), word
        assert not solver.solve([*fixed, differ], budget), word


@seeded(50)
def test_engines_give_the_same_least_counterexample(rng):
    left, right, equivalent = random_pair(rng)
    check, fails = rng.choice(
        [(starfree.equivalent, lambda a, b: a != b), (starfree.subset, lambda a, b: a and not b)]
    )
    ours, theirs = judged(left), judged(right)
    least = next((w for w in ours if w in theirs and fails(ours[w], theirs[w])), None)
    exact = check(parsed(left), parsed(right), engine="automaton")
    found = exact.counterexample
    if least is not None:
        assert as_letters(found) == least
        assert found.accepted_by == ("left" if ours[least] else "right")
    elif found:
        assert not equivalent
        assert found.length > max(map(len, ours))
    else:
        assert exact.verdict == "proved"
    for options in ENGINES.values():
        result = check(parsed(left), parsed(right), bound=found.length if found else 7, **options)
        assert result.counterexample == found
        bounded = options.get("engine") == "bounded"
        assert result.verdict == ("unknown" if bounded and not found else exact.verdict)


@seeded(25)
def test_assumptions_and_length_limits(rng):
    left, right, _ = random_pair(rng)
    assumption = random_input(rng, (left.symbols, left.props))
    ours, theirs, admitted = judged(left), judged(right), judged(assumption)
    longest = rng.randint(1, max(map(len, ours)))
    words = [w for w in ours if w in theirs and len(w) <= longest and admitted.get(w, True)]
    least = next((word for word in words if ours[word] != theirs[word]), None)
    for options in ENGINES.values():
        options = {"assume": parsed(assumption), "max_length": longest, **options}
        if not any(map(admitted.get, words)):
            with pytest.raises(starfree.InputError, match="accepts nothing"):
                starfree.equivalent(parsed(left), parsed(right), **options)
            continue
        result = starfree.equivalent(parsed(left), parsed(right), **options)
        assert result.empty_word == (() in words)
        assert bool(result) if least is None else as_letters(result.counterexample) == least


@seeded(30)
def test_vectors(rng):
    left = random_program(rng)
    right = replace(left, markers=("BOS", "EOS"))
    names = sorted({operation.name for operation in left.operations})

    def parting(word):
        ours, theirs = left.trace(word), right.trace(word)
        places = ((k, name) for k in range(1, len(word) + 1) for name in names)
        shift = "BOS" not in left.markers
        return next(((k, n) for k, n in places if ours[n][k - shift] != theirs[n][k]), None)

    words = short_words(left)[1:]
    least = next(filter(parting, words), None)
    for options in ENGINES.values():
        result = starfree.equivalent(
            parsed(left), parsed(right), vectors=names, max_length=len(words[-1]), **options
        )
        if least is None:
            assert result
        else:
            found = result.counterexample
            assert (as_letters(found), (found.position, found.vector)) == (least, parting(least))
