"""Several outputs and categorical ones, to weights and back; and scores with many levels."""

import json

import numpy as np
import pytest
from helpers import EXAMPLES, command, parsed, seeded
from servers import serving

import starfree
from starfree.api.outputs import check_outputs
from starfree.core.options import Options
from starfree.fuzz.inputs.categorical import random_categorical_program
from starfree.fuzz.inputs.sample import letters
from starfree.fuzz.referee import as_word
from starfree.models.format.layout import Layout
from starfree.models.format.tensors import assemble
from starfree.runtime.budget import Budget

HEAD = EXAMPLES / "induction.brasp"


def compiled(program):
    return starfree.parse(starfree.convert(program, "transformer").content(Budget()), "transformer")


def attentions(program):
    return sum(operation.attention is not None for operation in program.operations)


def same_outputs(rng, model, *programs):
    for length in (1, 2, 3, 4, 6, 9, 14, 30):
        palette = rng.choices(letters(model.alphabet, model.props), k=rng.choice((3, 30)))
        word = as_word(rng.choices(palette, k=length))
        wanted = starfree.run(model, word).trace
        for trace in (starfree.run(program, word).trace for program in programs):
            assert {name: trace[name] for name in wanted} == wanted


@seeded(15)
def test_all_outputs_are_kept_both_ways(rng):
    program = parsed(random_categorical_program(rng))
    model = compiled(program)
    assert model.all_outputs == program.all_outputs
    same_outputs(rng, model, program, parsed(starfree.convert(model, "brasp")))
    assert check_outputs(program, model, Options(jobs=1)).verdict == "proved"


def test_an_equality_is_one_dot_product():
    model = compiled(HEAD)
    assert [len(layer.heads) for layer in model.layout.layers[:2]] == [1, 1]
    assert len(model.tensors["layers.1.heads.0.query.weight"]) == 3
    assert model.layout.categories == {"Out": ("a", "b", "c", "none")}
    assert starfree.equivalent(model, EXAMPLES / "induction_ahead.brasp")
    names = list(starfree.convert(model, "brasp").vectors)
    assert {name.split("_")[0] for name in names} >= {"L0H0", "L1H0", "L1F", "Out"}


@seeded(20)
def test_the_first_of_the_greatest_rows_wins(rng):
    """The rows read the symbol, the proposition, both or neither, and often tie."""
    draw = np.random.default_rng(rng.getrandbits(32))
    tensors = {
        "embedding.weight": np.array([[0.0, 0], [1, 0], [-1, 0]]),
        "props.weight": np.array([[0.0, 1]]),
        "output.weight": draw.integers(-1, 2, (4, 2)).astype(float),
        "output.bias": draw.integers(0, 2, 4).astype(float),
    }
    symbols, values = ("a", "b", "c"), {"Out": ("w", "x", "y", "z")}
    layout = Layout(symbols, ">0", (), symbols, props=("p",), outputs=("Out",), categories=values)
    model = assemble("model", layout, tensors)
    word = as_word(letters(symbols, "p"))
    back = parsed(starfree.convert(model, "brasp"))
    assert starfree.run(back, word).trace["Out"] == starfree.run(model, word).trace["Out"]


def keyed(bits, mask="j<i"):
    score = " & ".join(f"(k{b}(i) <-> k{b}(j))" for b in range(bits))
    lines = [
        "N(i) := leftmost [i<j, 1] v(j) : 0",
        f"Y(i) := rightmost [{mask}, {score}] N(j) : v(i)",
    ]
    return starfree.parse("\n".join(lines), "brasp", props=["v", *(f"k{b}" for b in range(bits))])


@pytest.mark.parametrize("mask", ["j<i", "1"])
@seeded(1)
def test_many_equalities_come_back_as_one_level(rng, mask):
    model = compiled(keyed(6, mask))
    back = starfree.convert(model, "brasp")
    assert attentions(back) <= 4
    same_outputs(rng, model, back)


@seeded(30)
def test_a_level_is_dropped_only_if_it_is_ignored(rng, configure):
    """With one weight changed, a model often does read what a lower level fetches."""
    configure({"cases.few_queries": rng.choice((0, 8))})
    model = compiled(keyed(3, rng.choice(["j<i", "j<=i", "1"])))
    tensors = {name: tensor.copy() for name, tensor in model.tensors.items()}
    tensor = tensors[rng.choice([name for name in tensors if tensors[name].any()])]
    tensor.flat[rng.choice(np.flatnonzero(tensor))] += rng.choice((-1, 1))
    mutant = assemble("mutant", model.layout, tensors)
    same_outputs(rng, mutant, starfree.convert(mutant, "brasp"))


@seeded(1)
def test_a_count_of_agreeing_bits_that_is_read_keeps_its_levels(rng):
    """The read-out is one fetched coordinate, with no test of whether the key matched."""
    model = compiled(keyed(4))
    tensors = dict(model.tensors)
    fetched = np.flatnonzero(tensors["layers.1.heads.0.out.weight"].any(axis=1))
    tensors["output.weight"] = np.eye(tensors["output.weight"].size)[fetched[-1:]] * 2
    mutant = assemble("mutant", model.layout, tensors | {"output.bias": np.array([-1.0])})
    back = starfree.convert(mutant, "brasp")
    assert attentions(back) > 8
    same_outputs(rng, mutant, back)


def test_the_gate_and_verify_compare_every_output(tmp_path):
    text = f"{HEAD.read_text()}Y(i) := Out(i) = token(i)\noutput Y, Out, Prev\n"
    program = starfree.parse(text, "brasp")
    wrong = compiled("brasp:" + text.replace('j<i, 1] token(j) : "none"', 'j<i, 1] token(j) : "?"'))
    assert starfree.equivalent(program, wrong)
    found = check_outputs(program, wrong, Options()).counterexample
    assert (found.vector, found.values) == ("Prev", ("none", "?"))
    starfree.save(program, tmp_path / "p.brasp")
    (tmp_path / "starfree.toml").write_text('[[check]]\nleft = "p.brasp"\ncompile = "transformer"')
    with serving() as server:
        for place in ([], ["--remote", server.address]):
            (check,) = json.loads(command("gate", "--json", *place, cwd=tmp_path).stdout)["checks"]
            assert (check["result"]["verdict"], len(check["result"]["vectors"])) == ("proved", 3)
