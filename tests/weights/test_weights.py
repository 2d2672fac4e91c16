"""The builder gives the user's own model, or refuses. `Own` is such a model, in plain numpy."""

import sys
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from helpers import refusal, seeded, tool

import starfree
from starfree.fuzz.inputs.programs import MASKS
from starfree.fuzz.inputs.sample import letters
from starfree.fuzz.referee import as_word
from starfree.weights import Bilinear, Fused, Head, Layer, Linear, Positions, build

WIDTH = 4


def affine(linear, x):
    return x if linear is None else linear.weight @ x + (0 if linear.bias is None else linear.bias)


class Own:
    """Follows the arguments of `build` one position at a time. Small integers keep it exact."""

    def __init__(self, **arguments):
        self.arguments = arguments
        vars(self).update({"positions": (), "props": {}} | arguments)

    def build(self, **changes):
        return build(**{"forward": self, "samples": 100} | self.arguments | changes)

    def __call__(self, word):
        tokens = {0: ("BOS", ())} if "BOS" in self.rows else {}
        body = [*zip(word.symbols, word.props, strict=True), *[("EOS", ())] * ("EOS" in self.rows)]
        tokens |= dict(enumerate(body, 1))
        xs = [
            self.embedding[self.rows.index(symbol)]
            + sum(self.props[p] for p in props)
            + sum(t.table[(i - t.first) % len(t.table)] for t in self.positions)
            for i, (symbol, props) in tokens.items()
        ]
        for layer in self.layers:
            xs = [x + sum(self.attend(h, xs, i) for h in layer.heads) for i, x in enumerate(xs)]
            if layer.up:
                xs = [x + affine(layer.down, np.maximum(affine(layer.up, x), 0)) for x in xs]
        outputs = np.array([affine(self.output, x) for x in xs])
        truths = outputs > 0 if self.accept == ">0" else outputs >= 0
        return truths[0 if self.at == "first" else -1, 0], truths

    def attend(self, head, xs, i):
        def score(j):
            if isinstance(head, Bilinear):
                return xs[i] @ head.score @ xs[j]
            return affine(head.query, xs[i]) @ affine(head.key, xs[j])

        allowed = [j for j in range(len(xs)) if MASKS[head.mask](i, j)]
        if not allowed:
            return head.out.bias if head.out and head.empty == "bias" else 0
        j = max(allowed if head.tie == "leftmost" else allowed[::-1], key=score)
        return affine(head.out, affine(head.value, xs[j]))


def random_own(rng):
    def array(*shape):
        return np.reshape([rng.randint(-2, 2) for _ in range(np.prod(shape))], shape)

    def linear(rows, columns):
        return Linear(array(rows, columns), array(rows))

    def head():
        rule = {
            "mask": rng.choice(list(MASKS)),
            "tie": rng.choice(["leftmost", "rightmost"]),
            "empty": rng.choice(["bias", "zero"]),
        }
        if rng.random() < 0.3:
            return Bilinear(score=array(WIDTH, WIDTH), value=linear(WIDTH, WIDTH), **rule)
        query, key, value = (linear(2, WIDTH) for _ in range(3))
        return Head(query=query, key=key, value=value, out=linear(WIDTH, 2), **rule)

    def layer():
        block = {"up": linear(3, WIDTH), "down": linear(WIDTH, 3)} if rng.random() < 0.7 else {}
        return Layer([head() for _ in range(rng.randint(0, 2))], **block)

    symbols, props = rng.choice([("ab", ""), ("abc", ""), ("ab", "p"), ([""], "qp")])
    rows = [*symbols, *rng.sample(["BOS", "EOS", None, None], rng.randint(0, 4))]
    rng.shuffle(rows)
    periodic = Positions(array(3, WIDTH), kind="periodic", first=rng.randint(-2, 2))
    own = Own(
        rows=rows,
        embedding=array(len(rows), WIDTH),
        props={prop: array(WIDTH) for prop in props},
        positions=[Positions(array(9, WIDTH), kind="absolute", first=0), periodic],
        layers=[layer(), layer()],
        output=linear(8, WIDTH),
        outputs=[f"V{k}" for k in range(8)],
        at=rng.choice(["first", "last"]),
        accept=rng.choice([">0", ">=0"]),
        words=[probe := as_word(rng.choices(letters(symbols, props), k=7))],
    )
    varies = len(np.unique(own(probe)[1], axis=0)) > 1
    return own if varies else random_own(rng)


@seeded(8)
def test_random_models_are_built_as_they_are(rng, tmp_path):
    own = random_own(rng)
    starfree.save(own.build(), tmp_path / "own.safetensors")
    model = starfree.load(tmp_path / "own.safetensors")
    for _ in range(20):
        word = as_word(rng.choices(letters(model.alphabet, model.props), k=rng.randint(1, 7)))
        verdict, outputs = own(word)
        run = starfree.run(model, word)
        assert (run.accepted, list(run.trace.values())) == (verdict, outputs.T.tolist())


PREVIOUS = Bilinear(
    score=np.zeros((2, 2)),
    value=Linear(np.array([[0, 0], [1, 0]])),
    mask="j<i",
    tie="rightmost",
)


def lookback(**changes):
    """Accepts when the last symbol but one is an a."""
    arguments = {
        "rows": ["a", "b"],
        "embedding": np.array([[1, 0], [0, 0]]),
        "layers": [Layer([PREVIOUS])],
        "output": Linear(np.array([[0, 1]])),
        "at": "last",
        "accept": ">0",
    }
    return Own(**arguments | changes)


def one_head(**changes):
    return [Layer([replace(PREVIOUS, **changes)])]


def after_a(word):
    return word.symbols[-2:-1] == ("a",)


@pytest.mark.parametrize(
    ("changes", "word", "repair"),
    [
        ({"layers": one_head(tie="leftmost")}, "aba", 'tie="rightmost" in layers.0.heads.0'),
        ({"layers": one_head(mask="j<=i")}, "a", 'mask="j<i" in layers.0.heads.0'),
        ({"at": "first"}, "aa", 'at="last"'),
        ({"accept": ">=0"}, "a", 'accept=">0"'),
        ({"rows": ["b", "a"]}, "aa", None),
        ({"rows": ["a", "b", "BOS"], "embedding": [[1, 0], [0, 0], [1, 0]]}, "a", None),
        ({"rows": ["a", "b", "EOS"], "embedding": [[1, 0], [0, 0], [0, 0]]}, "a", None),
    ],
)
def test_a_slip_is_refused_with_a_shortest_word(changes, word, repair):
    error = refusal(lookback().build, forward=after_a, **changes)
    assert f"differ on the word {word}:" in error.message
    assert error.hint.startswith(f"every sample would agree with {repair}." if repair else "the ")
    assert all(c in error.hint for c in ("tie", "mask", "read-out", "softmax", "layer norm"))


def test_arrays_in_odd_places_are_refused():
    boxed = np.array([[0, np.int64(2**53 + 1)]], object)
    assert "cannot hold" in refusal(lookback().build, output=boxed).message
    square = np.eye(2)
    head = Bilinear(score=square, value=square, mask=np.array(["1", "1"]), tie="leftmost")
    assert "mask" in refusal(lookback().build, layers=[Layer([head])]).message


def test_a_shifted_position_table_is_refused():
    table = Positions(np.array([[0, 0], [0, -1], [0, 0]]), kind="periodic", first=1)
    error = refusal(lookback(positions=[table]).build, positions=[replace(table, first=0)])
    assert "agree with first=1 in positions.0" in error.hint


def test_the_last_row_of_a_long_position_table_is_compared():
    table = np.zeros((150, 2))
    own = lookback(positions=[Positions(table.copy(), kind="absolute", first=1)])
    table[-1, 1] = 2
    wrong = [Positions(table, kind="absolute", first=1)]
    assert "the built model" in refusal(own.build, positions=wrong).message
    assert own.build().accepts("a" * 150)


def test_the_empty_word_is_compared_when_there_is_a_marker():
    own = lookback(rows=["a", "b", "BOS"], embedding=np.array([[1, 0], [0, 0], [0, 0]]))
    error = refusal(own.build, forward=lambda word: not word or after_a(word))
    assert "on the empty word: only forward accepts it" in error.message


def test_attention_over_no_position_is_never_guessed():
    biased = {"out": Linear(np.diag([0, -1]), np.array([0, 1]))}
    for meant, other in (("bias", "zero"), ("zero", "bias")):
        own = lookback(layers=one_head(**biased, empty=meant))
        assert own.build().accepts("a") == (meant == "bias")
        assert "the word a:" in refusal(own.build, layers=one_head(**biased, empty=other)).message
        assert "no position" in refusal(own.build, layers=one_head(**biased)).message


def test_outputs_show_what_verdicts_hide():
    own = lookback(at="first")
    assert not own.build().accepts("aa")
    error = refusal(own.build, layers=one_head(tie="leftmost"))
    assert "aba: only the built model has Y true at position 3" in error.message


def test_one_verdict_on_all_samples_is_refused():
    error = refusal(lookback(at="first").build, forward=lambda word: False)
    assert "rejects all" in error.message
    assert "varies" in refusal(lookback(output=Linear(np.zeros((1, 2)))).build).hint


def test_own_words_reach_a_rare_verdict():
    secret = "abbabaabbbabaaababbaabab"
    table = np.array([[-1 if symbol == "a" else 0, 0] for symbol in secret])
    fetch = np.array([[0, 0], [-1, 0]])
    # Coordinate 0 becomes 1 at a wrong symbol, and the head looks for one.
    wrong = Layer(up=Linear(np.array([[-1, 0]])), down=Linear(np.array([[2], [0]])))
    search = Head(
        query=Linear(np.zeros((1, 2)), np.ones(1)),
        key=Linear(np.array([[1, 0]])),
        value=Linear(fetch),
        mask="1",
        tie="leftmost",
    )
    table[-1, 1] = 1
    own = lookback(
        positions=[Positions(table, kind="absolute", first=1)], layers=[wrong, Layer([search])]
    )

    def forward(word):
        return "".join(word.symbols) == secret

    assert "shows nothing" in refusal(own.build, forward=forward).message
    assert own.build(forward=forward, words=[secret]).accepts(secret)


def test_a_near_tie_in_floats_is_refused():
    def forward(word):
        return np.float32(1) + np.float32(2**-30 * after_a(word)) - np.float32(1) > 0

    error = refusal(lookback().build, forward=forward, output=[[0, 2**-30]])
    assert "near tie" in error.hint


def test_samples_are_seeded_and_cover_the_short_words():
    def asked(**changes):
        words = []
        lookback().build(forward=lambda word: words.append(word) or after_a(word), **changes)
        return [word.symbols for word in words]

    assert asked() == asked() != asked(seed=1)
    assert {w for n in range(1, 7) for w in product("ab", repeat=n)} < set(asked(samples=400))


@pytest.mark.parametrize(
    "tiny", [2.0**-1000, Fraction(1, 2**200), np.float16(2**-24), np.longdouble(2.0**-60)]
)
def test_no_weight_is_rounded(tiny):
    model = lookback().build(output=[[0, tiny]])
    assert model.tensors["output.weight"].tolist() == [[0, float(tiny)]]


def test_the_model_does_not_follow_later_changes_to_the_arrays():
    output = np.array([[0.0, 1.0]])
    model = lookback().build(output=output)
    output[:] = 0
    assert model.tensors["output.weight"].tolist() == [[0, 1]]


def fused(**changes):
    given = {"in_proj": np.ones((6, 2)), "out_proj": np.eye(2), "heads": 2, "mask": "j<i"}
    return [Layer([Fused(**given | changes, tie="leftmost")])]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"forward": None}, "forward must be a function"),
        ({"forward": lambda word: 1 / 0}, "raised ZeroDivisionError on the word a"),
        ({"forward": lambda word: 0.5}, "must be Boolean"),
        ({"forward": lambda word: None}, "must be Boolean"),
        ({"forward": lambda word: [True, True]}, "2 verdicts"),
        ({"forward": lambda word: (False, [False] * (len(word) + 1))}, "need [1, 1]"),
        ({"output": [[0.5, 2**53 + 1]]}, "float64 cannot hold"),
        ({"output": np.array([[0, 2**63 - 1]])}, "float64 cannot hold"),
        ({"output": [[0, Fraction(1, 3)]]}, "float64 cannot hold"),
        ({"output": [[0, 10**400]]}, "cannot be read"),
        ({"output": [[0, 1j]]}, "real numbers"),
        ({"output": [["0", "1"]]}, "real numbers"),
        ({"output": None}, "real numbers"),
        ({"output": [[0, np.nan]]}, "NaN"),
        ({"output": [[0, 1], [0]]}, "cannot be read"),
        ({"output": [0, 1]}, "must be a matrix"),
        ({"output": [[0, 1], [1, 0]]}, "needs [1, 2]"),
        ({"output": Linear([[0, 1]], [0, 0])}, "the bias of output"),
        ({"embedding": Linear(np.eye(2), [1, 1])}, "cannot have a bias"),
        ({"rows": "ab"}, "rows must be a list"),
        ({"rows": [0, 1]}, "each of rows"),
        ({"rows": ["a", "a"]}, "twice"),
        ({"rows": ["a", "b", None]}, "needs [3, any]"),
        ({"at": None}, "at must be one of"),
        ({"props": ["p"]}, "props must map"),
        ({"positions": [np.eye(2)]}, "weights.Positions"),
        ({"positions": [Positions(np.eye(2), kind="absolute", first=1)], "words": ["aaa"]}, "past"),
        ({"layers": [PREVIOUS]}, "weights.Layer"),
        ({"layers": [Layer([np.eye(2)])]}, "must be a Head"),
        ({"layers": [Layer(up=np.eye(2))]}, "both up and down"),
        ({"layers": one_head(score=np.eye(3))}, "score has the shape"),
        ({"layers": one_head(mask="causal")}, "mask must be one of"),
        ({"layers": one_head(empty="mean")}, "empty must be"),
        ({"layers": fused(heads=3)}, "3 heads cannot share"),
        ({"layers": fused(in_proj=np.ones((2, 6)))}, "needs 6"),
        ({"layers": fused(mask=["1"])}, "a list of 2"),
        (
            {"layers": fused(mask=["1", "j<i"], out_proj=Linear(np.eye(2), [1, 1]), empty="zero")},
            "the same mask",
        ),
        ({"words": "ab"}, "list of words"),
        ({"words": ["abc"]}, "not in the alphabet"),
        ({"samples": 0}, "samples must be"),
    ],
)
def test_bad_arguments(changes, said):
    assert said in refusal(lookback().build, **changes).message


def test_torch_is_not_imported():
    code = "import sys, starfree, starfree.weights; print('torch' in sys.modules)"
    assert tool(sys.executable, "-c", code).stdout == "False\n"


def test_the_torch_module_says_how_to_get_torch():
    code = """
import sys, starfree
sys.modules["torch"] = None
try:
    import starfree.torch
except ImportError as error:
    print(isinstance(error, starfree.Error), error)
"""
    said = tool(sys.executable, "-c", code).stdout
    assert said == "True starfree.torch needs PyTorch: install the extra starfree[torch]\n"
