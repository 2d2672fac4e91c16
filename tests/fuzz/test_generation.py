"""The random cases reach every feature that the fuzzer claims to cover."""

from random import Random

from starfree.core.options import ENGINES, SOLVERS
from starfree.fuzz import peers
from starfree.fuzz.campaign import next_draw
from starfree.fuzz.counting_draws import random_counting_draw
from starfree.fuzz.generation import random_draw
from starfree.fuzz.inputs.fitting import NumericalProgram
from starfree.fuzz.model_draws import random_model_draw
from starfree.fuzz.switches import SWITCHES
from starfree.inputs.kinds import KINDS


def test_the_draws_reach_everything():
    draws = [random_draw(Random(k)) for k in range(500)]
    draws += [random_model_draw(Random(k)) for k in range(30)]
    draws += [random_counting_draw(Random(k)) for k in range(12)]
    sides = [side for draw in draws for side in draw.sides.values()]
    trials = [trial for draw in draws for trial in draw.trials]
    assert {(s.sample.kind, s.route[0]) for s in sides if s.route} >= {
        *((a, b) for a in KINDS for b in KINDS),
        ("ltl", "hoa"),
    }
    assert {trial.name for trial in trials} == {*ENGINES, "cross-check"}
    assert {trial.options.get("solver") for trial in trials} == {*SOLVERS, None}
    assert {name for trial in trials for name in trial.switches} == set(SWITCHES)
    assert {peer for draw in draws for peer in draw.peers} == set(peers.PEERS)
    asked = {word for draw in draws for word in (draw.query, *draw.options, *draw.sides)}
    assert asked >= {"subset", "empty", "assume", "nonempty", "max_length", "vectors", "alphabet"}
    assert asked >= {"next_symbols", "greedy"}
    assert any(trial.options.get("arithmetic") == "float32" for trial in trials)
    assert any(isinstance(side.sample, NumericalProgram) for side in sides)
    models = ([s for s in d.sides.values() if s.sample.kind == "transformer"] for d in draws)
    assert 2 in map(len, list(models)[500:])


def test_a_second_model_without_a_marker_is_not_run_on_the_empty_word():
    assert () not in next_draw(Random("1-19")).words
