"""The PyTorch module against the exact evaluator, and the builder against PyTorch's own layers."""

import copy
import json
import math
import os
import runpy
import sys
import zlib
from itertools import product

import pytest
from helpers import EXAMPLES, parsed, refusal, seeded

import starfree
from starfree.fuzz.inputs.programs import MASKS, random_program
from starfree.fuzz.inputs.sample import SIGNATURES, letters
from starfree.fuzz.referee import as_word
from starfree.weights import Fused, Layer, Linear, Positions, build

if not os.environ.get("STARFREE_REQUIRE_PEERS"):
    pytest.importorskip("torch", reason="torch is not installed")

import safetensors.torch
import torch
from torch import nn

from starfree.torch import Transformer, sinusoids

torch.set_num_threads(1)
TIES = ["leftmost", "rightmost"]


@pytest.fixture(autouse=True)
def torch_seed(request):
    torch.manual_seed(zlib.crc32(request.node.name.encode()))


def random_module(rng, width=4):
    symbols, props = rng.choice(SIGNATURES)
    layers = [
        [(rng.choice(list(MASKS)), rng.choice(TIES)) for _ in range(rng.choice([0, 1, 1, 2]))]
        for _ in range(rng.randint(1, 3))
    ]
    return Transformer(
        list(symbols),
        props=list(props)[::-1],
        width=width,
        hidden=rng.choice([0, 5]),
        layers=layers,
        bos=rng.random() < 0.5,
        eos=rng.random() < 0.5,
        at=rng.choice(["first", "last"]),
        accept=rng.choice([">0", ">=0"]),
        periods=rng.sample([2, 3, 5], rng.choice([0, 0, 1, 2])),
        max_length=rng.choice([None, None, 12]),
        outputs=["Y", "P", "Q"],
    )


def random_words(rng, spec, lengths):
    alphabet = letters(spec.alphabet, spec.props)
    lengths = [n for n in lengths if n or spec.judges_empty_word]
    skew = [[rng.random() ** 3 for _ in alphabet] for _ in lengths]
    return [as_word(rng.choices(alphabet, w, k=n)) for n, w in zip(lengths, skew, strict=True)]


def require_exact(module, spec, words):
    runs = [starfree.run(spec, word) for word in words]
    assert module.accepts(words).tolist() == [run.accepted for run in runs]
    for run, numbers in zip(runs, module.trace(words), strict=True):
        wanted = list(run.trace.values())
        own, padding = numbers[: len(wanted[0])], numbers[len(wanted[0]) :]
        assert (own > 0 if spec.layout.accept == ">0" else own >= 0).T.tolist() == wanted
        assert not padding.any()


def random_file(rng, path, dtypes, draw):
    """Has what a fresh module lacks: padding rows, shifted tables, missing biases and blocks."""
    spec = random_module(rng).to_spec()
    entry = json.loads(str(spec))
    entry["rows"] = rng.sample([*spec.layout.rows, None], len(spec.layout.rows) + 1)
    for table in entry.get("positions", []):
        table["first"] = rng.randint(-3, 3) if table["kind"] == "periodic" else -1
    shapes = {name: array.shape for name, array in spec.tensors.items()}
    shapes["embedding.weight"] = (len(entry["rows"]), 4)
    tensors = {
        name: draw(shape).to(rng.choice(dtypes))
        for name, shape in shapes.items()
        if not name.startswith("layers.1.ffn") and (name.endswith("weight") or rng.random() < 0.7)
    }
    metadata = {"starfree": json.dumps(entry, indent=1), "author": "someone"}
    safetensors.torch.save_file(tensors, path, metadata)


@seeded(30)
def test_float64_agrees_with_the_exact_evaluator(rng):
    module = random_module(rng, width=rng.choice([4, 7, 13])).double()
    spec = module.to_spec()
    require_exact(module, spec, random_words(rng, spec, range(13)))


@seeded(40)
def test_files_with_many_ties_and_zeros_agree_with_the_exact_evaluator(rng, tmp_path):
    path = tmp_path / "model.safetensors"
    random_file(rng, path, [torch.float64], lambda shape: torch.randint(-1, 2, shape))
    spec = starfree.load(path)
    require_exact(Transformer.load(path), spec, random_words(rng, spec, range(11)))


@seeded(10)
def test_a_word_gets_the_same_bits_in_any_batch(rng):
    module = random_module(rng, width=19)
    words = random_words(rng, module.to_spec(), range(13))
    assert module(words).tolist() == [module([word]).item() for word in words]


@seeded(40)
def test_compiled_programs_run_in_float32(rng, tmp_path):
    program, path = parsed(random_program(rng)), tmp_path / "compiled.safetensors"
    starfree.save(starfree.convert(program, "transformer"), path)
    module = Transformer.load(path)
    assert {weight.dtype for weight in module.parameters()} == {torch.float32}
    for lengths in ([*range(8)] * 4, [*rng.sample(range(8, 200), 5), 199, 200]):
        words = random_words(rng, program, lengths)
        assert module.accepts(words).tolist() == [program.accepts(word) for word in words]


def contents(path):
    with safetensors.safe_open(path, "pt") as file:
        return file.metadata(), dict(safetensors.deserialize(path.read_bytes()))


@seeded(12)
def test_loading_and_saving_keeps_every_bit(rng, tmp_path):
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    dtypes = rng.sample([torch.float16, torch.bfloat16, torch.float32, torch.float64], 2)

    def draw(shape):  # with zeros of both signs
        return torch.randn(shape, dtype=torch.float64) * torch.randint(2, shape)

    random_file(rng, first, dtypes, draw)
    copy.deepcopy(Transformer.load(first)).save(second)
    assert contents(second) == contents(first)
    spec = starfree.load(first)
    starfree.save(spec, first)
    starfree.save(Transformer.load(spec).to_spec(), second)
    assert contents(second) == contents(first)


def small(**changes):
    given = {"width": 4, "hidden": 4, "layers": [[("j<i", "rightmost")]]}
    return Transformer(["a", "b"], **given | changes)


def test_weights_that_outgrow_their_type_are_saved_wider(tmp_path):
    path = tmp_path / "model.safetensors"
    small().bfloat16().save(path)
    module = Transformer.load(path).double()
    before = module.to_spec()
    with torch.no_grad():
        module.output.bias.fill_(1 + 2**-40)
    module.save(path)
    assert Transformer.load(path).output.bias.item() == 1 + 2**-40
    assert before.tensors["output.bias"] != 1 + 2**-40


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("straight_through", [False, True])
@pytest.mark.parametrize("temperature", [1e-3, 1.0])
def test_training_has_no_nan(mask, straight_through, temperature):
    module, words = small(layers=[[(mask, "leftmost")]] * 2), ["a", "ab", "bbaba"]
    numbers = module(words, temperature=temperature, straight_through=straight_through)
    module.trace(words, temperature=temperature, straight_through=straight_through).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters())
    assert temperature < 1 or module.layers[0].heads[0].query.weight.grad.any()
    assert not straight_through or torch.equal(numbers, module(words))
    assert module(["a"], temperature=temperature).item() == pytest.approx(
        module(["a"]).item(), abs=1e-5
    )


@pytest.mark.parametrize("mask", MASKS)
def test_cold_softmax_is_hard_attention_without_ties(mask):
    module = small(layers=[[(mask, "leftmost")]] * 2, max_length=6).double()
    batch = module.encode(["a", "abb", "babbab"])
    assert torch.allclose(module.trace(batch, temperature=1e-9), module.trace(batch))
    assert not torch.allclose(module.trace(batch, temperature=1.0), module.trace(batch))


def test_sinusoids():
    periods = [1, 4, 7, 12]
    for k, table in enumerate(sinusoids(periods, 9)):
        angles = torch.arange(periods[k]) * math.tau / periods[k]
        wanted = torch.zeros(periods[k], 9)
        wanted[:, 2 * k], wanted[:, 2 * k + 1] = angles.sin(), angles.cos()
        assert torch.allclose(table, wanted, atol=1e-6)
    assert sinusoids([4], 2)[0].tolist() == [[0, 1], [1, 0], [0, -1], [-1, 0]]
    module = small(periods=[2, 3], max_length=5)
    assert [table.weight.requires_grad for table in module.positions] == [False, False, True]


def test_no_words_give_no_verdicts():
    assert small().accepts([]).shape == (0,)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: small(width=0), "width must be"),
        (lambda: small(periods=[2, 3, 5]), "need a width of 6"),
        (lambda: small(periods=[0]), "a period must be"),
        (lambda: small(layers=[("j<i", "leftmost")]), "a list of (mask, tie)"),
        (lambda: small(layers=[[("causal", "leftmost")]]), "mask must be one of"),
        (lambda: small()("ab"), "a list of words"),
        (lambda: small()(torch.zeros(1, 2)), "a list of words"),
        (lambda: small()(["abc"]), "not in the alphabet"),
        (lambda: small()([""]), "no verdict on the empty word"),
        (lambda: small(max_length=2, eos=True)(["aaa"]), "covers 2 symbols"),
        (lambda: small(max_length=2)(small().encode(["aaa"])), "reads words differently"),
        (lambda: small()(["a"], temperature=0), "temperature must be"),
        (lambda: small()(["a"], straight_through=True), "needs the temperature"),
        (lambda: Transformer.load(EXAMPLES / "dyck2.brasp"), "not a transformer"),
        (lambda: Transformer.load("model.pt"), "never opened"),
    ],
)
def test_bad_arguments(call, said):
    assert said in refusal(call).message


def test_broken_weights_are_neither_run_nor_written(tmp_path):
    module = small()
    assert "brasp" in refusal(module.save, tmp_path / "model.brasp").message
    with torch.no_grad():
        module.embedding.weight.fill_(1e30)
        assert "not finite" in refusal(module.accepts, ["ab"]).message
        module.embedding.weight.fill_(math.nan)
    assert "NaN" in refusal(module.save, tmp_path / "model.safetensors").message
    assert list(tmp_path.iterdir()) == []


def test_swapped_layers_are_not_given_the_old_masks():
    module = small(layers=[[("j<i", "rightmost")], [("1", "leftmost")]])
    module.layers = module.layers[::-1]
    assert "masks and ties" in refusal(module.to_spec).message


@pytest.mark.parametrize("straight_through", [False, True])
def test_a_fresh_module_learns(straight_through):
    module = small(width=8, hidden=16, layers=[[("1", "leftmost")]])
    words = [word for n in range(1, 5) for word in product("ab", repeat=n)]
    batch, labels = module.encode(words), torch.tensor([float("a" in word) for word in words])
    optimizer, losses = torch.optim.Adam(module.parameters(), lr=0.01), []
    for _ in range(60):
        logits = module(batch, temperature=1.0, straight_through=straight_through)
        losses.append(nn.functional.binary_cross_entropy_with_logits(logits, labels))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]


class Own(nn.Module):
    """A model made of PyTorch's layers. `MultiheadAttention` does all of its own attention."""

    ROWS = (None, "BOS", "a", "b", "c")

    def __init__(self, masks, sharpness=2.0**40, norm=False):
        super().__init__()
        self.masks = masks
        self.embedding, self.places = nn.Embedding(5, 6, padding_idx=0), nn.Embedding(10, 6)
        self.attention = nn.MultiheadAttention(6, len(masks))
        self.up, self.down, self.output = nn.Linear(6, 8), nn.Linear(8, 6), nn.Linear(6, 4)
        self.norm = nn.LayerNorm(6) if norm else nn.Identity()
        nn.init.normal_(self.attention.in_proj_bias)
        nn.init.normal_(self.attention.out_proj.bias)
        with torch.no_grad():  # large queries make softmax an argmax
            self.attention.in_proj_weight[:6] *= sharpness
            self.attention.in_proj_bias[:6] *= sharpness

    def forward(self, word):
        tokens = torch.tensor([self.ROWS.index(symbol) for symbol in ("BOS", *word.symbols)])
        i = torch.arange(len(tokens))
        x = self.embedding(tokens) + self.places(i)
        hidden = [
            [[not MASKS[m](a, b) for b in i.tolist()] for a in i.tolist()] for m in self.masks
        ]
        x = self.norm(x + self.attention(x, x, x, attn_mask=torch.tensor(hidden))[0])
        truths = self.output(x + self.down(self.up(x).relu())) > 0
        return truths[-1, 0], truths

    def built(self, forward=None):
        fused = Fused(
            in_proj=Linear(self.attention.in_proj_weight, self.attention.in_proj_bias),
            out_proj=self.attention.out_proj,
            heads=len(self.masks),
            mask=self.masks,
            tie="leftmost",
        )
        return build(
            rows=self.ROWS,
            embedding=self.embedding,
            positions=[Positions(self.places, kind="absolute", first=0)],
            layers=[Layer([fused], up=self.up, down=self.down)],
            output=self.output,
            outputs=["Y", "P", "Q", "R"],
            at="last",
            accept=">0",
            forward=forward or self,
            samples=80,
        )


@seeded(6)
def test_multihead_attention_is_built_as_it_is(rng):
    own = Own(rng.choices(["1", "j<=i", "i<=j"], k=rng.choice([1, 2, 3]))).double()
    model = own.built()
    for word in random_words(rng, model, [*range(10)] * 2):
        assert list(starfree.run(model, word).trace.values()) == own(word)[1].T.tolist()


@pytest.mark.parametrize("flaw", [{"sharpness": 1.0}, {"norm": True}], ids=["softmax", "norm"])
def test_softmax_and_layer_norm_are_refused(flaw):
    assert "softmax, layer norm" in refusal(Own(["j<=i"] * 2, **flaw).double().built).hint


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_tensors_of_any_type_are_taken_exactly(dtype):
    own = Own(["1"], sharpness=2.0**12).to(dtype)
    wide = copy.deepcopy(own).double()
    tensors = own.built(forward=wide).tensors
    assert own.up.weight.requires_grad
    assert tensors["layers.0.ffn.up.weight"].tolist() == own.up.weight.tolist()


@pytest.mark.parametrize("seed", ["2", "5"])
def test_the_training_script_reports_what_is_true_of_its_model(seed, tmp_path, monkeypatch, capsys):
    script, path = EXAMPLES / "train_and_verify.py", tmp_path / "trained.safetensors"
    monkeypatch.setattr(sys, "argv", [str(script), "--seed", seed, "--save", str(path)])
    target = starfree.parse(runpy.run_path(str(script), run_name="__main__")["TARGET"], "brasp")
    training, verdict = capsys.readouterr().out.splitlines()[:2]
    model = starfree.load(path)
    words = [word for n in range(1, 6) for word in product(target.alphabet, repeat=n)]
    wrong = [word for word in words if model.accepts(word) != target.accepts(word)]
    assert f" {120 - sum(len(word) <= 4 for word in wrong)} of 120 " in training
    result = starfree.equivalent(model, target)
    assert verdict == str(result).splitlines()[0].replace(str(path), "<torch>")
    if result:
        assert wrong == []
    else:
        assert model.accepts(result.counterexample) != target.accepts(result.counterexample)
