"""A server gives what the library gives, to starfree's client and to any other."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path

import grpc
import numpy as np
import pytest
from generators import random_pair
from google.rpc import status_pb2
from grpc_reflection.v1alpha import reflection_pb2
from helpers import EXAMPLES, ROOT, command, needs, parsed, refusal, seeded, tool
from safetensors.numpy import save
from servers import EASY, HARD_SAT, PATIENCE, check, eventually, serving, text

import starfree
from starfree.api.targets import ATTENTIONS, TARGETS
from starfree.core.options import DIALECTS, ENGINES, EQUIVALENCE, Options
from starfree.engines.emit import _FORMATS
from starfree.inputs.kinds import INPUT_KINDS
from starfree.service.requests import WireInput, read_options, write_options
from starfree.v1 import verifier_pb2 as pb

DYCK, BUG, FORMULA = "dyck2.brasp", "dyck2_bug.brasp", "dyck2.fo"
COPY = "brasp:alphabet a b\nOut(i) := token(i)"
PREVIOUS = 'brasp:alphabet a b\nOut(i) := rightmost [j<i, 1] token(j) : "a"'


@pytest.fixture(scope="module")
def server():
    with serving("--workers", 2) as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with starfree.connect(server.address) as connected:
        yield connected


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


def timeless(said):
    """Which engine is first to answer depends on time too."""
    said = re.sub(r'"(seconds|engine)": [^,}]+', "", said)
    return re.sub(r"(\w+, )? *\d+\.\d+ s\b", "", said)


def view(caller, method, *arguments, **options):
    """All that a user can see of a call."""
    try:
        answer = getattr(caller, method)(*arguments, **options)
    except starfree.Error as error:
        return type(error), str(error), [getattr(error, k) for k in ("path", "line", "column")]
    fields = json.dumps(answer.to_json(), sort_keys=True) if hasattr(answer, "to_json") else ""
    return type(answer), timeless(str(answer)), timeless(fields)


SAMPLES = {
    "alphabet": ["a", "b,c"],
    "props": ["p"],
    "at": "last",
    "next": "weak",
    "dialect": "spot",
    "timeout": 1.5,
    "memory": 99,
    "engine": "bounded",
    "cross_check": True,
    "jobs": 3,
    "verbose": True,
    "bound": 0,
    "solver": "z3",
    "nonempty": True,
    "max_length": 0,
    "assume": WireInput("fo", "rule", "true"),
    "emit": "question.aig",
    "certificate": "certificate",
    "vectors": "P,Q=R",
    "tokens": "a,-,-,BOS",
    "arithmetic": "float32",
    "next_symbols": True,
    "greedy": True,
    "horizon": 0,
    "first": True,
    "read": "classes",
    "append_eos": True,
}


def test_every_option_travels():
    names = {option.name for option in fields(Options)}
    assert names == set(pb.Options.DESCRIPTOR.fields_by_name) == set(SAMPLES)
    for name, value in SAMPLES.items():
        options = Options.of({name: value}, EQUIVALENCE)
        assert (
            Options() != options == read_options(write_options(options, EQUIVALENCE), EQUIVALENCE)
        )


@pytest.mark.parametrize(
    ("enum", "words"),
    [
        (pb.Kind, INPUT_KINDS),
        (pb.Target, TARGETS),
        (pb.Attention, ATTENTIONS),
        (pb.Engine, ENGINES),
        (pb.Dialect, DIALECTS),
        (pb.Emit, [suffix[1:] for suffix in _FORMATS]),
        (pb.Verdict, ["proved", "refuted", "unknown"]),
    ],
)
def test_every_choice_travels(enum, words):
    zero, *names = (enum.Name(k).partition("_")[2].lower() for k in sorted(enum.values()))
    assert (zero, set(names)) == ("unspecified", set(words))


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("equivalent", [DYCK, FORMULA], {}),
        ("equivalent", [DYCK, BUG], {"solver": "z3"}),
        ("equivalent", [DYCK, BUG], {"vectors": "Open1,Open2=Open2"}),
        ("equivalent", [DYCK, BUG], {"vectors": "Open1"}),
        ("equivalent", [DYCK, BUG], {"assume": FORMULA, "max_length": 4}),
        ("equivalent", [DYCK, FORMULA], {"engine": "bounded", "bound": 3}),
        ("equivalent", ["ltl:X p", "ltl:WX p"], {"next": "strong"}),
        ("subset", ["fo:true", "re:a+"], {}),
        ("subset", ["fo:true", "re:a+"], {"nonempty": True}),
        ("empty", ['brasp:Q_BOS(i)\nQ_EOS(i)\nY(i) := rightmost [j<i, 1] Q_"é \\n"(j) : 0'], {}),
        ("run", [DYCK, "llr"], {}),
        ("run", ["ltl:p U q", "{p} {p,q}"], {}),
        ("run", ["re:a*", []], {}),
        ("run", ["re:e\u0301", "e\u0301"], {"dialect": "python"}),
        ("run", ["re:é", ["e\u0301"]], {}),
        ("run", [DYCK, ["l", "r"]], {}),
        ("info", [DYCK], {}),
        ("info", [FORMULA], {"alphabet": "l"}),
        ("classify", [DYCK], {}),
        ("classify", ["re:(aa)*"], {"depth": True}),
        ("classify", ["re:[ab]*a"], {"depth": True}),
        ("classify", ["re:(ab)*"], {"depth": True}),
        ("classify", ["re:(b*ab*a)*b*"], {}),
        ("convert", [DYCK, "fo"], {"verify": True}),
        ("convert", [DYCK, "tikz"], {}),
        ("convert", ["re:[ab]*a[ab]*", "crasp"], {"verify": True}),
        ("convert", ["re:a+b+", "brasp"], {"masks": "non-strict"}),
        ("convert", [DYCK, "dot"], {}),
        ("convert", [DYCK, "transformer"], {}),
        ("equivalent", ["dyck2.safetensors", BUG], {}),
        ("equivalent", [COPY, PREVIOUS], {}),
        ("equivalent", [COPY, COPY], {}),
        ("equivalent", ["lm_dyck2", "re:(ba)*"], {"greedy": True, "max_length": 3}),
        ("run", [PREVIOUS, "abb"], {}),
        ("run", ["dyck2.safetensors", "llr"], {}),
        ("count", [DYCK, "1..40"], {}),
        ("sample", [DYCK, (1, 12), 20], {"seed": -3, "rejected": 0.5, "next_symbols": True}),
        ("sample", ["ltl:p U q", 3, 5], {"seed": 0}),
    ],
)
def test_the_same_answers(client, method, arguments, options):
    local = view(starfree, method, *arguments, **options)
    assert not issubclass(local[0], Exception)
    assert view(client, method, *arguments, **options) == local


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("equivalent", ["fo:true", "fo:true &\n  Q_a(y)"], {}),
        ("equivalent", [DYCK, "fo:exists x. Q_z(x)"], {}),
        ("equivalent", [DYCK, "missing.fo"], {}),
        ("equivalent", [DYCK, BUG], {"assume": "fo:false"}),
        ("equivalent", [DYCK, BUG], {"vectors": "Opne1"}),
        ("equivalent", [DYCK, BUG], {"emit": "q.txt"}),
        ("equivalent", [DYCK, BUG], {"emit": BUG}),
        ("empty", ["fo:" + "true & " * 50_000 + "$" + " & true" * 50_000], {}),
        ("empty", ["fo:true & \udcff"], {}),
        ("empty", ["transformer:text"], {}),
        ("empty", [DYCK], {"vectors": "Y"}),
        ("empty", [5], {}),
        ("run", [DYCK, "l{r"], {}),
        ("run", [DYCK, ""], {}),
        ("run", [DYCK, 5], {}),
        ("count", [DYCK, "9..1"], {}),
        ("sample", [DYCK, 3], {}),
        ("sample", [DYCK, 4, -1], {}),
        ("convert", [DYCK, "pdf"], {}),
        ("convert", [DYCK, "dot"], {"verify": True}),
    ],
)
def test_the_same_errors(client, method, arguments, options):
    local = view(starfree, method, *arguments, **options)
    assert local[0] is starfree.InputError
    assert view(client, method, *arguments, **options) == local


@seeded(40)
def test_loaded_inputs_keep_their_meaning(client, rng):
    left, right = map(parsed, random_pair(rng)[:2])
    assert view(client, "equivalent", left, right) == view(starfree, "equivalent", left, right)


def test_loaded_inputs_keep_what_they_were_loaded_with(client):
    step, narrow = starfree.parse("X a", "ltl"), starfree.load(DYCK, alphabet="l", at="first")
    for left, right, options in [
        (step, "ltl:WX a", {"next": "weak"}),
        (step, "re:(a|b)a(a|b)*", {}),
        (starfree.parse("X a", "ltl", next="weak", alphabet="a,b"), "ltl:X a", {"next": "strong"}),
        (narrow, "re:l", {}),
        (starfree.parse("\n\n# z\nexists x. Q_z(x)", "fo"), DYCK, {}),
        (starfree.convert(DYCK, "transformer"), BUG, {}),
    ]:
        question = ("equivalent", left, right)
        assert view(client, *question, **options) == view(starfree, *question, **options)


def test_a_program_is_simplified(client):
    program = "brasp:alphabet a b\nDead(i) := Q_b(i)\nY(i) := Q_a(i) | (Q_a(i) & Q_a(i-1))"
    assert str(client.simplify(program)) == "alphabet a b\n\nY(i) := Q_a(i)\n"


def test_a_count_may_have_any_size(client):
    assert client.count("re:(a|b)*", 20_000) == 2**20_000


def test_any_client_is_told_what_was_proved(server):
    response = server.stub.Check(check("re:a*", "re:a*", assume=text("re", "a+")))
    assert (response.query, response.version) == (pb.QUERY_EQUIV, starfree.__version__)
    records = [(r.name, r.kind, r.sha256) for r in (*response.inputs, response.assume)]
    assert records == [
        (f"<{side}>", pb.KIND_RE, sha256(content).hexdigest())
        for side, content in (("left", b"a*"), ("right", b"a*"), ("assumption", b"a+"))
    ]


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_both_versions_of_reflection(server, version):
    name = f"grpc.reflection.{version}.ServerReflection"
    ask = server.channel.stream_stream(
        f"/{name}/ServerReflectionInfo",
        reflection_pb2.ServerReflectionRequest.SerializeToString,
        reflection_pb2.ServerReflectionResponse.FromString,
    )
    questions = [{"list_services": ""}, {"file_containing_symbol": name}]
    listed, described = ask(reflection_pb2.ServerReflectionRequest(**q) for q in questions)
    assert name in [service.name for service in listed.list_services_response.service]
    assert described.HasField("file_descriptor_response")


def test_replaced_workers_are_a_counter(server):
    assert "# TYPE starfree_workers_replaced_total counter" in server.metrics()
    assert "# TYPE starfree_workers_replaced gauge" not in server.metrics()


def test_a_very_long_error_is_cut_and_still_arrives(client):
    error = refusal(client.equivalent, DYCK, f"fo:exists x. Q_{'é' * 100_000}(x)")
    assert (error.message[-4:], error.path, error.column) == ("é...", "<fo>", 11)


def test_weights_larger_than_the_default_limit_travel_both_ways(client):
    model = starfree.convert(DYCK, "transformer")
    tensors = dict(model.tensors)
    for name, array in model.tensors.items():  # many more hidden units, which stay at zero
        if name.startswith("layers.0.") and (axis := _hidden_axis(name)) is not None:
            tensors[name] = np.pad(array, [(0, 70_000 * (k == axis)) for k in range(array.ndim)])
    Path("wide.safetensors").write_bytes(replace(model, tensors=tensors).content(None))
    assert Path("wide.safetensors").stat().st_size > 2**23
    back = client.convert("wide.safetensors", "transformer")
    assert save(dict(back.tensors)) == save(tensors)


def _hidden_axis(name):
    return {"up.weight": 0, "up.bias": 0, "down.weight": 1}.get(".".join(name.split(".")[-2:]))


@pytest.mark.parametrize(
    "arguments",
    [
        ["equiv", DYCK, BUG],
        ["equiv", DYCK, FORMULA, "--json"],
        ["subset", DYCK, FORMULA, "--engine", "bounded", "--bound", 2],
        ["empty", "fo:-"],
        ["empty", "odd \udcff\n.fo"],
        ["gate", "odd.toml", "--json"],
    ],
)
def test_the_same_commands(server, arguments):
    Path("odd \udcff\n.fo").write_text("exists x. Q_a(x)")
    Path("odd.toml").write_text(
        f'check = [{{left = "{DYCK}", right = "{BUG}"}}, {{left = "fo:(", query = "empty"}},'
        f'{{left = "{DYCK}", compile = "transformer"}},'
        '{left = "re:(ab)*", compile = "brasp", shallow = true},'
        '{left = "re:a*", right = "re:a?", query = "errors", max_length = 3},'
        '{left = "ltl:X a", compile = "ltl"}, {left = "fo:true", compile = "dfa", alphabet = "a"}]'
    )
    local, remote = (
        command(*arguments, *more, input="true &\n$") for more in ([], ["--remote", server.address])
    )
    assert (remote.returncode, remote.stderr) == (local.returncode, local.stderr)
    assert timeless(remote.stdout) == timeless(local.stdout)


def test_the_client_writes_what_is_emitted(server, client):
    starfree.equivalent(DYCK, BUG, emit="local.aig")
    client.equivalent(DYCK, BUG, emit="remote.AIG")
    Path("emit.toml").write_text(f'[[check]]\nleft = "{DYCK}"\nright = "{BUG}"\nemit = "gate.aig"')
    assert command("gate", "emit.toml", "--remote", server.address).returncode == 1
    assert len({Path(name).read_bytes() for name in ("local.aig", "remote.AIG", "gate.aig")}) == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["empty", DYCK, "--tls"], "--tls is for --remote"),
        (["gate", "--remote", "unused", "--dask", "unused"], "contradicts"),
        (["serve", "--port", 70000], "from 0 to 65,535"),
        (["serve", "--port", 0, "--memory", "lots"], "a number above 0"),
    ],
)
def test_bad_usage(arguments, said):
    done = command(*arguments)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_a_client_serves_many_threads(client):
    def length(k):
        return client.empty(f"re:a{{{k}}}").counterexample.length

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(length, range(40))) == list(range(40))


def test_a_closed_client_says_so(server):
    with starfree.connect(server.address) as client:
        pass
    with pytest.raises(starfree.RemoteError, match="is closed"):
        client.empty(DYCK)


def test_servers_take_turns(server):
    proofs = 'starfree_verdicts_total{verdict="proved"}'
    with serving() as other, starfree.connect([server.address, other.address]) as client:
        before = server.metric(proofs)
        eventually(
            lambda: (
                client.empty("fo:false") and other.metric(proofs) and server.metric(proofs) > before
            )
        )
        before = other.metric(proofs)
        assert all(client.empty("fo:false") for _ in range(10))
        assert other.metric(proofs) == before + 5


def with_unknown_field(message):
    return type(message).FromString(message.SerializeToString() + b"\xf8\x07\x01")


def changed(**parts):
    return pb.CheckRequest(**{field.name: value for field, value in EASY.ListFields()} | parts)


@pytest.mark.parametrize(
    ("request_", "place", "said"),
    [
        (check("fo:true", "fo:true &\n  $"), (pb.SIDE_RIGHT, 2, 3), "<right>:2:3: unexpected"),
        (check("fo:true", assume=text("fo", "(")), (pb.SIDE_ASSUMPTION, 1, 1), "<assumption>:1:1"),
        (pb.CheckRequest(), (0, 0, 0), "the query is not set"),
        (changed(right=None), (pb.SIDE_RIGHT, 0, 0), "missing"),
        (changed(query="QUERY_EMPTY"), (0, 0, 0), "no right input"),
        (changed(left=pb.Input(text="true")), (pb.SIDE_LEFT, 0, 0), "the kind is not set"),
        (changed(left=text("fo", str(EXAMPLES / FORMULA))), (pb.SIDE_LEFT, 1, 1), "unexpected"),
        (check("fo:true", engine=99), (0, 0, 0), "the engine 99 is not known"),
        (check("fo:true", timeout=float("nan")), (0, 0, 0), "above 0"),
        (check("fo:true", jobs=0), (0, 0, 0), "1 or more"),
        (check("fo:true", vectors=[{"left": "Y"}]), (0, 0, 0), "not an option here"),
        (with_unknown_field(EASY), (0, 0, 0), "field 127 of CheckRequest"),
        (changed(options=with_unknown_field(pb.Options())), (0, 0, 0), "field 127 of Options"),
    ],
)
def test_bad_input_is_placed_in_the_status_details(server, request_, place, said):
    call = server.stub.Check.future(request_)
    assert (call.code(), said in call.details()) == (grpc.StatusCode.INVALID_ARGUMENT, True)
    status = status_pb2.Status.FromString(dict(call.trailing_metadata())["grpc-status-details-bin"])
    problem = pb.InputProblem()
    assert (status.details[0].Unpack(problem), status.message) == (True, call.details())
    assert (problem.side, problem.line, problem.column) == place


def test_bytes_that_are_no_request_are_bad_input(server):
    call = server.channel.unary_unary("/starfree.v1.VerifierService/Check").future(b"\xff\xff")
    assert (call.code(), call.details()) == (
        grpc.StatusCode.INVALID_ARGUMENT,
        "this is not a CheckRequest",
    )


def test_a_watched_check_tells_its_progress(server):
    request = check("re:a{1000}a*&a{999}", engine="ENGINE_BOUNDED", bound=10**6)
    stream, lengths = server.stub.WatchCheck(pb.WatchCheckRequest(check=request)), set()
    for event in stream:
        if event.progress.engine == "bounded":
            lengths.add(event.progress.checked_up_to)
        if len(lengths) == 3:
            break
    stream.cancel()
    assert len(lengths) == 3
    eventually(lambda: not server.metric("starfree_workers_busy"))
    *news, last = server.stub.WatchCheck(pb.WatchCheckRequest(check=EASY))
    assert {event.WhichOneof("event") for event in news} == {"progress"}
    assert last.outcome.counterexample.text == "ab"


def test_a_batch_streams_its_results_as_they_finish(server):
    checks = [HARD_SAT, EASY, check("fo:("), check("fo:false")]
    stream = server.stub.BatchCheck(pb.BatchCheckRequest(checks=checks), timeout=PATIENCE)
    refuted, failed, proved = (next(stream) for _ in range(3))
    stream.cancel()
    assert [end.index for end in (refuted, failed, proved)] == [1, 2, 3]
    assert (refuted.outcome.verdict, proved.outcome.verdict) == (
        pb.VERDICT_REFUTED,
        pb.VERDICT_PROVED,
    )
    assert (failed.failure.code, failed.failure.problem.line) == (3, 1)
    eventually(lambda: not server.metric("starfree_workers_busy"))


@pytest.mark.parametrize("size", [0, 200])
def test_a_batch_may_be_longer_than_the_queue(server, size):
    ends = list(server.stub.BatchCheck(pb.BatchCheckRequest(checks=[EASY] * size)))
    assert sorted(end.index for end in ends if end.HasField("outcome")) == list(range(size))


def test_each_call_has_one_line_in_the_log(server):
    eventually(lambda: not server.metric("starfree_workers_busy"))
    before = len(server.log())
    server.stub.Check(EASY)
    server.stub.Info.future(pb.InfoRequest(input=text("fo", "private"))).code()
    lines = re.sub(r"(?m)^\S+ | peer=\S+| seconds=\S+", "", server.log()[before:])
    assert lines == "method=Check code=OK verdict=refuted\nmethod=Info code=INVALID_ARGUMENT\n"
    assert server.metric('starfree_requests_total{code="INVALID_ARGUMENT",method="Info"}') == 1


@needs("grpcurl")
@pytest.mark.parametrize(
    "schema",
    [[], ["-import-path", ROOT / "proto", "-proto", "starfree/v1/verifier.proto"]],
    ids=["reflection", "proto"],
)
def test_a_client_that_starfree_did_not_generate(server, schema):
    sides = {
        s: {"kind": "KIND_BRASP", "text": Path(p).read_text()}
        for s, p in (("left", DYCK), ("right", BUG))
    }
    method = "starfree.v1.VerifierService/Check"
    request = json.dumps({"query": "QUERY_EQUIV", **sides})
    said = json.loads(
        tool("grpcurl", "-plaintext", *schema, "-d", request, server.address, method).stdout
    )
    assert (said["verdict"], said["counterexample"]["text"]) == ("VERDICT_REFUTED", "lllrr")
