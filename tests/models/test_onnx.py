"""ONNX files: the shapes that are read, and the files that are refused."""

import json
import pickle

import numpy as np
import pytest
from helpers import command, refusal

import starfree
from starfree.inputs.raw import RawInput

onnx = pytest.importorskip("onnx")
make = onnx.helper
INT64, FLOAT = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT


def node(op, inputs, output, **attributes):
    return make.make_node(op, inputs.split(), [output], **attributes)


def model(nodes, shape=("batch", "length"), ids=INT64, more_inputs=(), **constants):
    """From the input `ids` to the output `out`."""
    graph = make.make_graph(
        nodes,
        "test",
        [make.make_tensor_value_info(name, ids, shape) for name in ("ids", *more_inputs)],
        [make.make_tensor_value_info("out", FLOAT, None)],
        [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()],
    )
    return make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)


def balance(*tail, table=((0,), (1,), (-0.3,)), **settings):
    """Over BOS, a, b: a running sum, which says "there is an a" until there are too many b."""
    nodes = [node("Gather", "table ids", "rows"), node("CumSum", "rows one", "sums")]
    nodes += tail or [node("Identity", "sums", "out")]
    return model(nodes, **{"table": np.float32(table), "one": 1, "last": -1} | settings)


def load(proto, tokens="BOS,a,b", **options):
    return starfree.parse(proto.SerializeToString(), "onnx", tokens=tokens, **options)


LAST = node("Gather", "sums last", "end", axis=1)


@pytest.mark.parametrize(
    "proto",
    [
        balance(),
        balance(LAST, node("Identity", "end", "out")),
        balance(LAST, node("Gather", "end last", "out", axis=1)),
        balance(ids=onnx.TensorProto.INT32),
        balance(shape=(3, "length")),
        balance(shape=None),
        balance(node("Squeeze", "sums axes", "out"), axes=[2]),
        balance(shape=("seq", "batch"), one=0),
        balance(node("Transpose", "sums", "out", perm=[1, 0, 2]), shape=("length", 1), one=0),
        balance(node("Sigmoid", "sums", "p"), node("Gather", "p last", "out", axis=1)),
        balance(table=np.float32([[7, 7], [0, 1], [0.3, 0]])),
    ],
    ids=[
        *("each position", "batch × 1", "batch", "int32", "fixed batch", "no shape", "no k"),
        *("length first", "length first in only", "sigmoid", "two classes"),
    ],
)
def test_each_shape_is_read(proto):
    spec = load(proto)
    proved = starfree.equivalent(spec, "re:.*a.*", max_length=4)
    assert (proved.verdict, proved.semantics, proved.empty_word) == (
        "proved",
        "as run by onnxruntime",
        True,
    )
    found = starfree.equivalent(spec, "re:.*a.*").counterexample
    margin = 0.0498 if spec.reading.accept == ">1/2" else 0.2
    assert ("".join(found.symbols), found.margin) == ("abbbb", pytest.approx(margin, abs=1e-4))


def test_a_run_has_a_margin_at_each_position():
    assert starfree.run(load(balance()), "ab").margins == {"accept": pytest.approx([0, 1, 0.7])}
    without_bos = load(balance(), "-,a,b")
    assert starfree.run(without_bos, "ba").trace == {"accept": [False, True]}
    assert "empty word" in refusal(without_bos.accepts, "").message


def test_it_is_not_assumed_to_be_causal():
    """Each position sums what follows, so the last one sees only itself."""
    nodes = [node("Gather", "table ids", "rows"), node("CumSum", "rows one", "out", reverse=1)]
    spec = load(model(nodes, table=np.float32([[0], [1], [-2]]), one=1))
    assert starfree.equivalent(spec, "re:.*a", max_length=5).verdict == "proved"
    result = starfree.equivalent(spec, "brasp:accept(i) := Q_a(i)", vectors="accept")
    assert ("".join(result.counterexample.symbols), result.counterexample.position) == ("ab", 1)


def test_an_output_for_each_token_predicts_the_next_symbols():
    table = np.float32([[-1, 1, 0, -1, -1], [1, -1, 0, -1, 1], [0] * 5, [1, -1, 0, -1, 1], [0] * 5])
    spec = load(model([node("Gather", "table ids", "out")], table=table), "a,b,-,BOS,EOS")
    assert starfree.equivalent(spec, "re:(ab)*", next_symbols=True, max_length=30)
    found = starfree.equivalent(spec, "re:(ab){0,3}", next_symbols=True).counterexample
    assert (found.length, found.vector) == (6, "a")
    assert (spec.accepts("ab"), spec.accepts("a")) == (True, False)


def test_the_inputs_of_a_hugging_face_model_are_fed():
    """Accepts where the positions, counted from 0, sum to more than the mask does."""
    nodes = [
        node("Sub", "position_ids attention_mask", "gaps"),
        node("Add", "gaps token_type_ids", "typed"),
        node("CumSum", "typed one", "sums"),
        node("Cast", "sums", "out", to=FLOAT),
    ]
    proto = model(nodes, more_inputs=["attention_mask", "position_ids", "token_type_ids"], one=1)
    assert starfree.equivalent(load(proto), "re:...+", max_length=5)


def test_classes_or_tokens():
    proto = balance(table=np.float32([[1, 0], [0, 2]]))
    assert "--read classes" in refusal(load, proto, "a,b").hint
    assert load(proto, "a,b", read="classes").accepts("ab")
    tokens = load(proto, "a,b", read="tokens")
    assert "accepts nothing" in refusal(starfree.equivalent, tokens, "re:a*").message
    assert not starfree.run(tokens, "a").accepted
    asked = RawInput("onnx", "m", proto.SerializeToString())
    result = starfree.equivalent(asked, "re:.*", tokens="a,b", next_symbols=True, max_length=2)
    assert (result.verdict, result.inputs[0].reading.outputs) == ("refuted", "tokens")
    many = load(balance(table=np.float32([[1, 0, 0], [0, 0, 2]])), "a,b")
    assert starfree.run(many, "ab").trace == {"label": ["0", "2"]}


def test_an_eos_is_an_output_or_is_appended():
    proto = balance(table=np.float32([[0], [1], [0], [-1.5]]))
    assert "--append-eos" in refusal(load, proto, "BOS,a,b,EOS").hint
    assert "needs the id of EOS" in refusal(load, proto, append_eos=True).message
    for tokens in ("BOS,a,b,EOS", "-,a,b,EOS"):
        spec = load(proto, tokens, append_eos=True)
        assert starfree.equivalent(spec, "re:.*a.*a.*", max_length=4).empty_word
        assert starfree.equivalent(spec, "re:.*a.*a.*", max_length=4)
    program = "brasp:accept(i) := rightmost [j<=i, Q_a(j)] 1 : 0"
    assert starfree.equivalent(spec, program, vectors="accept", max_length=4)
    shared = load(balance(table=np.float32([[-0.75], [1], [0]])), "BOS+EOS,a,b", append_eos=True)
    assert starfree.equivalent(shared, "re:.*a.*a.*", max_length=4)


def test_at_holds_or_is_refused():
    spec = load(balance(), "-,a,b")
    assert starfree.equivalent(spec, "re:a.*", at="first", max_length=4)
    once = load(balance(LAST, node("Identity", "end", "out")))
    assert "--at first cannot be followed" in refusal(starfree.empty, once, at="first").message
    assert starfree.equivalent(once, "ltl:F a", at="first", max_length=4, nonempty=True)


def test_a_quantised_graph_gets_each_word_alone():
    """Alone, a word of one kind of symbol fills the scale, and so has the greatest code."""
    nodes = [
        node("Gather", "table ids", "rows"),
        make.make_node("DynamicQuantizeLinear", ["rows"], ["codes", "scale", "zero"]),
        node("Cast", "codes", "floats", to=FLOAT),
        node("Sub", "floats most", "out"),
    ]
    spec = load(model(nodes, table=np.float32([[1], [2]]), most=np.float32(254.5)), "a,b")
    assert starfree.equivalent(spec, "re:a+|.*b", max_length=5)


def test_a_result_states_the_reading():
    result = starfree.empty(
        load(balance(), "-,a,BOS+EOS", append_eos=True, at="first"), max_length=1
    )
    assert result.to_json()["inputs"][0]["reading"] == {
        "tokens": ["id 0", "a", "BOS+EOS"],
        "bos": True,
        "eos": True,
        "at": "first",
        "outputs": "one",
        "accept": ">0",
    }
    assert "<onnx> gets [BOS word EOS], is read at the first position, and accepts" in str(result)


def test_it_travels_with_its_tokens(tmp_path):
    spec = load(balance())
    assert pickle.loads(pickle.dumps(spec)).accepts("ab")
    starfree.save(spec, tmp_path / "named.onnx")
    assert starfree.load(tmp_path / "named.onnx").alphabet == ("a", "b")
    spec = load(balance(), "EOS,a,-", at="first", append_eos=True)
    starfree.save(spec, tmp_path / "named.onnx")
    assert starfree.load(tmp_path / "named.onnx").reading == spec.reading


def test_the_command_and_the_gate(tmp_path):
    onnx.save(balance(), tmp_path / "m.onnx")
    done = command("equiv", "m.onnx", "re:.*a.*", "--tokens", "BOS,a,b", cwd=tmp_path)
    assert done.returncode == 1
    assert "starfree run m.onnx abbbb --tokens=BOS,a,b" in done.stdout
    done = command("empty", "m.onnx", "--tokens", "-,a,EOS", "--append-eos", cwd=tmp_path)
    assert "starfree run m.onnx a --append-eos --tokens=-,a,EOS" in done.stdout
    (tmp_path / "starfree.toml").write_text(
        '[[check]]\nname = "m"\nleft = "m.onnx"\nright = "re:.*a.*"\n'
        'tokens = ["BOS", "a", "b"]\nmax_length = 4\n'
    )
    assert command("gate", cwd=tmp_path).returncode == 0


def test_the_service(tmp_path):
    from servers import serving

    external((proto := balance()).graph.initializer[0], tmp_path / "m.onnx.data")
    onnx.save(proto, tmp_path / "m.onnx")
    with serving() as server, starfree.connect(server.address) as client:
        result = client.equivalent(tmp_path / "m.onnx", "re:.*a.*", tokens="BOS,a,b")
    assert (result.counterexample.length, result.inputs[0].kind) == (5, "onnx")
    assert result.inputs[0].reading == load(balance()).reading


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "{}/outside.bin"}, "outside the model's folder"),
        ({"location": "link.bin"}, "outside the model's folder"),
        ({"location": "."}, "no such file"),
        ({"location": "inside.bin", "offset": "8", "length": "12"}, "too short"),
        ({"location": "inside.bin", "offset": "-4"}, "too short"),
    ],
)
def test_external_data_comes_only_from_the_folder(entries, said, tmp_path):
    (folder := tmp_path / "model").mkdir()
    proto = balance()
    (tmp_path / "outside.bin").write_bytes(proto.graph.initializer[0].raw_data)
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    tensor = external(proto.graph.initializer[0], folder / "inside.bin")
    del tensor.external_data[:]
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value.format(tmp_path))
    (folder / "m.onnx").write_bytes(proto.SerializeToString())
    assert said in refusal(starfree.load, folder / "m.onnx", tokens="BOS,a,b").message


def external(tensor, path):
    path.write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, path.name)
    tensor.ClearField("raw_data")
    return tensor


@pytest.mark.parametrize("place", ["initializer", "constant", "subgraph", "function"])
def test_bytes_alone_open_no_other_file(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    proto = balance()
    tensor = external(proto.graph.initializer[0], tmp_path / "weights.bin")
    if place != "initializer":
        constant = node("Constant", "", "table", value=tensor)
        del proto.graph.initializer[0]
        if place == "subgraph":
            branch = make.make_graph([constant], "branch", [], [])
            constant = node("If", "one", "table", then_branch=branch, else_branch=branch)
        elif place == "function":
            proto.functions.append(make.make_function("own", "T", [], ["table"], [constant], []))
            constant = node("T", "", "table", domain="own")
        proto.graph.node.insert(0, constant)
    assert "lies in another file" in refusal(load, proto).message


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (
            balance(node("EPContext", "sums", "out", domain="com.microsoft")),
            "not in the ONNX standard",
        ),
        (balance(node("Mine", "sums", "out", domain="custom")), "custom.Mine"),
        (balance(node("RandomUniformLike", "sums", "out")), "asked again"),
        (balance(node("Nonsense", "sums", "out")), "onnxruntime cannot load it"),
        (balance(more_inputs=["mask"]), "ids, mask"),
        (balance(ids=FLOAT), "not a matrix of integers"),
        (balance(shape=("length",)), "not a matrix of integers"),
        (balance(shape=("batch", 8)), "fixed to the length 8"),
        (balance(table=np.ones((3, 3))), "may be 3 classes, or one for each token"),
        (balance(node("Softmax", "sums", "out")), "comes from a softmax"),
        (balance(table=np.ones((2, 1))), "fails on words of length 1"),
        (balance(node("ReduceSum", "sums", "out", keepdims=0)), "has the shape ()"),
        (balance(node("Unsqueeze", "sums axes", "out"), axes=[0]), "has the shape (1, 5, 3, 1)"),
        (balance(table=[[0], [1], [np.nan]]), 'NaN on the word "b"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(proto, message):
    error = refusal(load, proto)
    assert (message in error.message, error.path) == (True, "<onnx>"), error


def test_what_is_no_model():
    whole = balance().SerializeToString()
    for content in (b"", whole[:-30], b"\xff" * 9):
        assert "not an ONNX file" in refusal(starfree.parse, content, "onnx", tokens="a").message
    assert "is not text" in refusal(starfree.empty, "onnx:text").message
    assert "--tokens" in refusal(starfree.parse, whole, "onnx").hint
    make.set_model_props(damaged := balance(), {"starfree.tokens": json.dumps(["a", "a"])})
    assert "damaged" in refusal(load, damaged).message


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (
            [node("Sub", "three sums", "rest"), node("Sqrt", "rest", "out")],
            'NaN on the word "aaaa"',
        ),
        ([node("CumSum", "sums zero", "out")], "asked again"),
    ],
    ids=["NaN", "depends on the batch"],
)
def test_an_answer_that_goes_bad_later_gives_no_verdict(tail, message):
    proto = balance(*tail, table=[[1], [0.5]], zero=0, three=np.float32(3.75))
    error = refusal(starfree.equivalent, load(proto, "a,b"), "re:.*", max_length=6)
    assert message in error.message


def test_a_graph_that_never_ends_is_stopped():
    value, true = make.make_tensor_value_info, onnx.TensorProto.BOOL
    body = make.make_graph(
        [node("Identity", "go", "on"), node("Neg", "x", "y")],
        "body",
        [value("k", INT64, []), value("go", true, []), value("x", FLOAT, None)],
        [value("on", true, []), value("y", FLOAT, None)],
    )
    proto = balance(node("Loop", "many true sums", "out", body=body), many=2**62, true=True)
    raw = RawInput("onnx", "loop", proto.SerializeToString())
    result = starfree.empty(raw, tokens="BOS,a,b", timeout=0.3)
    assert (result.verdict, result.reason) == ("unknown", "the time limit of 0.3 s was reached")
