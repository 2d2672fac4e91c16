"""The compiler keeps the language and stays small, and the gate notices when it does not."""

import json
from dataclasses import replace

import families
import numpy as np
import pytest
from helpers import ENGINES, EXAMPLES, command, parsed, seeded

import starfree
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters
from starfree.fuzz.referee import as_word
from starfree.languages.brasp.program import Attention
from starfree.languages.terms import FALSE
from starfree.runtime.budget import Budget
from starfree.translate import brasp_to_transformer
from starfree.translate.brasp_to_transformer import tensors as assembly


def compiled(program, **options):
    """From the bytes of the file alone."""
    model = starfree.convert(program, "transformer", **options)
    return starfree.parse(model.content(Budget()), "transformer")


def agree_on_samples(rng, program, model):
    for length in (0, 1, 2, 3, 5, 8, 40)[not program.judges_empty_word :]:
        word = as_word(rng.choices(letters(program.alphabet, program.props), k=length))
        ((name, values),) = starfree.run(model, word).trace.items()
        assert values == starfree.run(program, word).trace[name]


@seeded(60)
def test_random_programs_are_proved_equal_to_their_weights(rng):
    program = parsed(random_program(rng))
    model = compiled(program)
    agree_on_samples(rng, program, model)
    result = starfree.equivalent(model, program)
    assert (result.verdict, result.empty_word) == ("proved", program.judges_empty_word)
    assert all(t.dtype == np.float32 and (t == t.round()).all() for t in model.tensors.values())


@seeded(15)
def test_the_weights_of_a_mutant_have_the_mutants_counterexample(rng):
    program = random_program(rng, size=3)
    mutant = parsed(program.mutated(rng))
    wanted = starfree.equivalent(mutant, parsed(program), max_length=4).counterexample
    for options in ENGINES.values():
        result = starfree.equivalent(compiled(mutant), parsed(program), max_length=4, **options)
        found = result.counterexample and replace(result.counterexample, margin=None)
        assert (result.reason, found) == (None, wanted)


@pytest.mark.parametrize("rule", ["whole_score_splits", "conjunct_splits"])
@seeded(20)
def test_each_way_to_compile_a_score(rng, rule, configure):
    configure({"compiler.whole_score_splits": -1, f"compiler.{rule}": -100})
    program = parsed(random_program(rng, size=2))
    agree_on_samples(rng, program, compiled(program))
    assert starfree.equivalent(compiled(program), program)


def wide(shape, count):
    props = [f"{side}{k}" for side in "pq" for k in range(count)]
    score = {"&": "(p{0}(i) <-> p{0}(j))", "|": "(p{0}(i) & q{0}(j))"}[shape]
    whole = f" {shape} ".join(map(score.format, range(count)))
    line = f"Y(i) := rightmost [j<i, {whole}] q0(j) : p0(i)"
    return starfree.parse(line, "brasp", props=props)


@pytest.mark.parametrize("shape", ["&", "|"], ids=["equalities", "products"])
@seeded(1)
def test_wide_scores_have_polynomial_size(rng, shape):
    program = wide(shape, 20)
    small, large = compiled(wide(shape, 10)), compiled(program)
    assert sum(t.size for t in large.tensors.values()) <= 2**4 * sum(
        t.size for t in small.tensors.values()
    )
    for density in (0.02, 0.2) * 4:
        props = [tuple(p for p in large.props if rng.random() < density) for _ in range(12)]
        word = starfree.Word(("",) * 12, tuple(props))
        assert starfree.run(large, word).trace == starfree.run(program, word).trace
    assert starfree.equivalent(compiled(wide(shape, 5)), wide(shape, 5), max_length=3)


def test_independent_operations_share_a_layer():
    lines = [f"V{k}(i) := rightmost [j<i, Q_s{k}(j)] Q_a(j) | p(j) : 0" for k in range(30)]
    lines += [f"V{k + 1}(i) := V{k}(i) | V{k + 1}(i)" for k in range(29)]
    assert len(compiled("brasp:" + "\n".join(lines), props="p").layout.layers) <= 4
    assert len(compiled("brasp:" + families.stair(20).left).layout.layers) <= 21


def changed_attention(change):
    original = brasp_to_transformer._Compiler.operation
    return brasp_to_transformer._Compiler, "operation", lambda s, a, v: original(s, change(a), v)


def changed_weights(name, change):
    original = assembly.assemble

    def assemble(source, layout, tensors):
        change(*(tensor for key, tensor in tensors.items() if key.startswith(name)))
        return original(source, layout, tensors)

    return assembly, "assemble", assemble


BUGS = {
    "a tie flipped": changed_attention(lambda a: a._replace(tie="leftmost")),
    "a mask off by one": changed_attention(
        lambda a: a._replace(mask=a.mask.replace("j<i", "j<=i"))
    ),
    "a default dropped": changed_attention(lambda a: Attention(*a[:3], FALSE)),
    "one weight changed": changed_weights("embedding", lambda w: w.put(0, 1 - w.flat[0])),
    "the read-out negated": changed_weights("output", lambda *ts: [np.negative(t, t) for t in ts]),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_gate_refutes_a_planted_bug_with_a_shortest_word(bug, tmp_path, monkeypatch):
    source = starfree.load(EXAMPLES / "dyck2.brasp")
    monkeypatch.setattr(*BUGS[bug])
    model = starfree.convert(source, "transformer")
    starfree.save(source, tmp_path / "p.brasp")
    starfree.save(model, tmp_path / "p.safetensors")
    (tmp_path / "starfree.toml").write_text(
        '[[check]]\nleft = "*.brasp"\nright = "{stem}.safetensors"'
    )
    done = command("gate", "--json", cwd=tmp_path)
    words = ([*f"{k:b}"[1:].translate({48: "l", 49: "r"})] for k in range(2, 2**8))
    least = next(word for word in words if model.accepts(word) != source.accepts(word))
    (check,) = json.loads(done.stdout)["checks"]
    assert (done.returncode, check["result"]["counterexample"]["symbols"]) == (1, least)
