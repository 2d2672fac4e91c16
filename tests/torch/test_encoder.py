"""`from_module`, and format 2 in `build` and in the module, against PyTorch's own layers."""

import math
import runpy
import sys

import pytest
from helpers import EXAMPLES, refusal, seeded

import starfree
from starfree.weights import Fused, Layer, Linear, Norm, build

torch = pytest.importorskip("torch")
nn = torch.nn
from starfree.torch import Transformer, from_module  # noqa: E402

WIDTH, LONGEST = 6, 10
WORDS = ["a", "ba", "abbab", "bbabaaab"]


class Own(nn.Module):
    """A model as tutorials write it."""

    def __init__(self, rows=1, causal=True, pool=None, scaled=False, table="learned", **layer):
        torch.manual_seed(0)
        super().__init__()
        self.causal, self.pool, self.factor = causal, pool, math.sqrt(WIDTH) if scaled else 1
        self.embedding = nn.Embedding(4, WIDTH)
        self.places = nn.Embedding(LONGEST, WIDTH) if table == "learned" else None
        self.register_buffer("waves", torch.randn(1, LONGEST, WIDTH) if table == "fixed" else None)
        self.pattern = nn.TransformerEncoderLayer(WIDTH, 2, 7, batch_first=True, **layer)
        norm = nn.LayerNorm(WIDTH) if layer.get("norm_first") else None
        self.encoder = nn.TransformerEncoder(self.pattern, 2, norm, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, rows)
        for weight in self.parameters():
            nn.init.normal_(weight, 0, 0.6)
        self.double()

    def forward(self, ids):
        count = ids.shape[1]
        x = self.embedding(ids) * self.factor
        x = x + (self.places.weight[:count] if self.places else 0)
        x = x + (0 if self.waves is None else self.waves[:, :count])
        mask = torch.ones(count, count, dtype=torch.bool).triu(1) if self.causal else None
        y = self.head(self.encoder(x, mask))
        return y if self.pool is None else y.mean(1) if self.pool == "mean" else y[:, self.pool]


def ids_of(word, eos=False):
    return torch.tensor([[0, *("_ab".index(symbol) for symbol in word), *[3] * eos]])


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"causal": False, "activation": "gelu", "table": "fixed", "scaled": True},
        {"activation": nn.GELU("tanh"), "bias": False, "layer_norm_eps": 0.1, "table": None},
    ],
)
def test_every_logit_is_that_of_the_module(norm_first, settings):
    own = Own(rows=4, norm_first=norm_first, **settings)
    model = from_module(own, "BOS,a,b,EOS", samples=8, tolerance=1e-9)
    assert own.training
    again = Transformer.load(model)
    for word in WORDS:
        wanted = own.eval()(ids_of(word))[0][:, [3, 0, 1, 2]]
        margins = starfree.run(model, word).margins
        assert list(margins) == ["EOS", "BOS", "a", "b"]
        assert torch.allclose(torch.tensor([*margins.values()], dtype=float).T, wanted, atol=1e-11)
        assert torch.allclose(again.trace([word])[0], wanted, atol=1e-11)


@pytest.mark.parametrize(("pool", "eos"), [(0, False), ("mean", False), (-1, False), (-1, True)])
def test_a_classifier_accepts_where_its_second_class_wins(pool, eos):
    own = Own(rows=2, causal=False, pool=pool).float().eval()
    model = from_module(own, ["BOS", "a", "b", "EOS" if eos else "-"], eos=eos, samples=8)
    read_out = "projection" if pool == "mean" else "output"  # it takes the mean of the logits
    assert (model.tensors[f"{read_out}.weight"] == own.head.weight.numpy(force=True)).all()
    assert model.float_type == "float32"
    for word in WORDS:
        no, yes = own(ids_of(word, eos))[0].tolist()
        run = starfree.run(model, word)
        assert run.margins["Y"][model.read_at] == pytest.approx(yes - no, abs=1e-4)
        assert run.accepted == (yes > no)


def with_part(name, part):
    own = Own()
    own.add_module(name, part)
    return own


@pytest.mark.parametrize(
    ("make", "keywords", "said"),
    [
        (Own, {"forward": lambda ids: Own().eval()(ids).amax(1)}, "gives Y the"),
        (lambda: Own(activation=nn.Mish()), {}, "Mish(), and not ReLU, GELU or SiLU"),
        (lambda: Own(activation=nn.GELU("tanh")), {}, "fast path runs gelu instead"),
        (Own, {"tokens": "BOS,a,b,EOS"}, "eos=True puts it after the word"),
        (Own, {"tolerance": 100}, "fits two different models"),
        (lambda: with_part("more", nn.Linear(2, 2)), {}, "has 2: head, more"),
        (lambda: with_part("places", nn.Embedding(9, WIDTH, max_norm=1)), {}, "has a max_norm"),
        (lambda: nn.Linear(2, 2), {}, "needs one nn.TransformerEncoder, and has none"),
        (Own, {"tokens": "a,b,c"}, "3 ids, and no nn.Embedding has so many: embedding has 4"),
        (Own, {"eos": True}, "needs the id of EOS"),
        (Own, {"forward": lambda ids: ids[5]}, "IndexError"),
        (Own, {"forward": lambda ids: (ids,)}, "does not return the logits"),
        (Own, {"forward": lambda ids: ids * math.nan}, "not finite"),
        (Own, {"tolerance": "small"}, "tolerance must be"),
        (lambda: "model.pt", {}, "expected a torch.nn.Module"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(make, keywords, said):
    keywords = {"tokens": "BOS,a,b,-", "samples": 8} | keywords
    assert said in str(refusal(from_module, make(), **keywords))


@pytest.mark.parametrize(
    ("ending", "said"),
    [(torch.sigmoid, "a sigmoid"), (lambda y: y.log_softmax(-1), "in log_softmax")],
)
def test_an_ending_that_hides_the_logits_is_named(ending, said):
    own = Own(rows=2, pool=-1)
    error = refusal(from_module, own, "BOS,a,b,-", forward=lambda ids: ending(own(ids)), samples=8)
    assert said in error.hint


def test_a_module_that_takes_the_length_first():
    own = Own(causal=False, table=None)
    for layer in own.encoder.layers:
        layer.self_attn.batch_first = False
    assert "module(ids.T)" in refusal(from_module, own, "BOS,a,b,-", samples=8).hint
    assert from_module(own, "BOS,a,b,-", forward=lambda ids: own(ids.T), samples=8).alphabet


def test_a_norm_and_a_read_out_after_the_mean():
    own = Own(causal=False, table=None)
    own.norm = nn.LayerNorm(WIDTH).double()

    def forward(ids):
        return own.head(own.norm(own.encoder(own.embedding(ids)).mean(1)))

    layout = from_module(own, "BOS,a,b,-", forward=forward, samples=8).layout
    assert (layout.mean, layout.projection, list(layout.norms)) == (True, False, ["hidden_norm"])


def test_small_logits_tell_the_candidates_apart_too():
    own = Own(causal=False, pool=0)
    with torch.no_grad():
        own.head.weight *= 1e-6
        own.head.bias *= 1e-6
    model = from_module(own, "BOS,a,b,-", samples=8)
    assert (model.reading.at, model.layout.causal) == ("first", False)


def test_a_finite_mask_is_no_position_table():
    own = Own(rows=3)
    own.register_buffer("mask", torch.full((WIDTH, WIDTH), -1e9).triu(1))
    model = from_module(own, "BOS,a,b,-", samples=8)
    assert (model.longest, model.categorical_output) == (LONGEST - 1, "label")


class Alibi(nn.Module):
    """One layer with RMS norms and a distance bias for each head."""

    def __init__(self):
        torch.manual_seed(0)
        super().__init__()
        self.embedding, self.attention = nn.Embedding(3, WIDTH), nn.MultiheadAttention(WIDTH, 2)
        self.up, self.down, self.head = (
            nn.Linear(WIDTH, 5),
            nn.Linear(5, WIDTH),
            nn.Linear(WIDTH, 3),
        )
        self.norm, self.slopes = nn.RMSNorm(WIDTH), torch.tensor([0.5, 0.25])
        nn.init.normal_(self.norm.weight)

    def forward(self, word):
        x = self.embedding(ids_of(word.symbols)[0])
        j = torch.arange(len(x))
        read, bias = self.norm(x), -self.slopes[:, None, None] * (j[:, None] - j).abs()
        x = x + self.attention(read, read, read, attn_mask=bias)[0]
        x = x + self.down(nn.functional.gelu(self.up(x)))
        return self.head(nn.functional.layer_norm(x, [WIDTH], eps=0.01))

    def built(self, head=(), layer=(), **changes):
        inward = Linear(self.attention.in_proj_weight, self.attention.in_proj_bias)
        rule = {"mask": "1", "scale": 3**-0.5, "slope": self.slopes} | dict(head)
        heads = Fused(in_proj=inward, out_proj=self.attention.out_proj, heads=2, **rule)
        parts = {"activation": "gelu", "attention_norm": self.norm, "norm_place": "before"}
        arguments = {
            "rows": ["BOS", "a", "b"],
            "embedding": self.embedding,
            "layers": [Layer([heads], up=self.up, down=self.down, **parts | dict(layer))],
            "final_norm": Norm(kind="layer", eps=0.01),
            "output": self.head,
            "outputs": ["Y", {"name": "Out", "values": ["x", "y"]}],
            "forward": self,
            "tolerance": 1e-5,
        }
        return build(at="last", accept=">0", samples=8, **arguments | changes)


def test_build_takes_softmax_norms_and_categorical_outputs():
    own = Alibi()
    model = own.built()
    for word in WORDS:
        logits, run = own(model.word(word)), starfree.run(model, word)
        assert run.margins["Y"] == pytest.approx(logits[:, 0].tolist(), abs=1e-5)
        assert run.trace["Out"] == ["xy"[k] for k in logits[:, 1:].argmax(1)]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"layer": {"activation": "gelu_tanh"}}, 'would agree with activation="gelu"'),
        ({"layer": {"norm_place": "after"}}, 'would agree with norm_place="before"'),
        ({"head": {"mask": "j<=i"}}, 'would agree with mask="1"'),
        ({"head": {"slope": None}}, "forward and the built model differ"),
        ({"layer": {"norm_place": None}}, "does not say where"),
        ({"head": {"tie": "leftmost"}}, "either a tie or a scale"),
        ({"head": {"slope": [1, 2, 3]}}, "slope is one value for all heads, or a list of 2"),
        ({"final_norm": nn.BatchNorm1d(WIDTH)}, "final_norm must be"),
        ({"tolerance": None}, "cannot be compared as Booleans"),
        ({"forward": lambda word: torch.ones(7, 7)}, "have the shape [7, 7]"),
    ],
)
def test_a_slip_in_the_new_layers_is_named(changes, said):
    assert said in str(refusal(Alibi().built, **changes))


@seeded(10)
def test_a_fresh_module_trains_saves_and_agrees_with_the_evaluator(rng, tmp_path):
    torch.manual_seed(rng.getrandbits(32))
    heads = [("j<i", "softmax"), ("1", "softmax", 0.5), ("i<=j", "softmax"), ("j<=i", "leftmost")]
    module = Transformer(
        ["a", "b"],
        width=5,
        hidden=rng.choice([0, 4]),
        layers=[rng.sample(heads, 2), rng.sample(heads, rng.randint(0, 1))],
        max_length=8,
        activation=rng.choice(["relu", "gelu", "gelu_tanh"]),
        norm=rng.choice([None, "layer", "rms"]),
        norm_place=rng.choice(["before", "after"]),
    ).double()
    module(WORDS, temperature=1.0).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters())
    torch.optim.SGD(module.parameters(), 0.1).step()
    module.save(tmp_path / "model.safetensors")
    for word, row in zip(WORDS, module.trace(WORDS), strict=True):
        margins = starfree.run(tmp_path / "model.safetensors", word).margins["Y"]
        assert margins == pytest.approx(row[: len(word), 0].tolist(), abs=1e-9)


def test_the_example_reports_a_word_on_which_its_model_is_wrong(tmp_path, monkeypatch, capsys):
    script, path = EXAMPLES / "sample_train_prove.py", tmp_path / "trained.safetensors"
    arguments = ["re:a*b*", "--length", "4", "--steps", "0", "--save", str(path)]
    monkeypatch.setattr(sys, "argv", [str(script), *arguments])
    runpy.run_path(str(script), run_name="__main__")
    tested, verdict = capsys.readouterr().out.splitlines()[:2]
    result = starfree.equivalent(path, "re:a*b*", next_symbols=True, max_length=4)
    assert (result.verdict, verdict) == ("refuted", str(result).splitlines()[0])
    assert int(tested.split()[5]) < 4000


def test_the_repair_adds_the_wrong_words(monkeypatch, capsys):
    script = EXAMPLES / "repair_model.py"
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(
        sys, "argv", [str(script), "--length", "4", "--steps", "0", "--rounds", "2"]
    )
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(script), run_name="__main__")
    first, second = (line.split() for line in capsys.readouterr().out.splitlines())
    assert int(second[3]) == int(first[3]) + int(first[-5]) > int(first[3])
