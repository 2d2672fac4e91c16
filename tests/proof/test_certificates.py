"""`--certificate` and `audit`, through the library, the command, the gate and the service."""

import json
import time
from pathlib import Path

import families
import pytest
from helpers import EXAMPLES, command, refusal
from servers import serving

import starfree
from starfree.cli import main
from starfree.core.errors import Undecided
from starfree.engines import induction
from starfree.engines.automaton import product
from starfree.proof import by_lemmas, writer

DYCK = {path.suffix[1:]: str(path) for path in EXAMPLES.glob("dyck2.*")}
NFA = {"states": [0, 1, 2], "input_symbols": ["a", "b"], "initial_state": 0, "final_states": [2]}
NFA["transitions"] = {"0": {"a": [0, 1], "b": [0]}, "1": {"b": [2], "": [2]}}
BACK = 'brasp:alphabet a b\nP(i) := rightmost [j<i, 1] token(j) : "none"\n'
RECALL = BACK + 'Out(i) := rightmost [j<=i, P(j) = token(i)] token(j) : "none"'
AHEAD = 'brasp:alphabet a b\nN(i) := leftmost [i<j, 1] token(j) : "none"\n'
RECALL_AHEAD = AHEAD + 'Out(i) := rightmost [j<i, token(j) = token(i)] N(j) : "none"'
SEEN = "brasp:alphabet a b\nS(i) := leftmost [j<=i, Q_a(j)] 1 : 0\nT(i) := Q_b(i+1)"
PARTIAL = 'brasp:alphabet a b\nunspecified "x"\nOut(i) := if Q_a(i) then "x" else "y"'
NEAR = 'brasp:alphabet a b\ntolerance 0.25\nOut(i) := if Q_a(i) then "1" else "2"'
CLAIMS = {
    **{
        kind: ("equivalent", [DYCK["brasp"], DYCK[kind]], {})
        for kind in ("ltl", "fo", "re", "json")
    },
    "nfa": ("equivalent", [f"dfa:{json.dumps(NFA)}", "re:.*ab?"], {}),
    "subset": ("subset", ["re:(ab){2,5}", "ltl:G(a -> X b)"], {}),
    "empty": ("empty", ["ltl:G(F p & F !p)"], {}),
    "counting": ("equivalent", ["brasp:Y(i) := Q_a(i) & i % 3 = 0", "re:(...)*..a"], {}),
    "assume": ("equivalent", ["ltl:F a", "ltl:a"], {"assume": "re:a*b*", "alphabet": "a,b"}),
    "max_length": ("equivalent", ["re:a*", "re:a{0,4}"], {"max_length": 4}),
    "nonempty": ("equivalent", ["re:a*", "re:a+"], {"nonempty": True}),
    "categorical": ("equivalent", [RECALL, RECALL_AHEAD], {}),
    "strict": (
        "equivalent",
        [PARTIAL, 'brasp:alphabet a b\nOut(i) := if Q_b(i) then "y" else "x"'],
        {},
    ),
    "unspecified": ("equivalent", ['brasp:alphabet a b\nOut(i) := "y"', PARTIAL], {}),
    "tolerance": ("equivalent", [NEAR, 'brasp:Out(i) := if Q_b(i) then "2.25" else "0.9"'], {}),
    "vectors": (
        "equivalent",
        [SEEN, "brasp:T(i) := leftmost [i<j, 1] Q_b(j) : 0\nU(i) := Q_a(i)"],
        {"vectors": "T"},
    ),
    "fo_vectors": (
        "equivalent",
        [SEEN, "fo:def S(x) := exists y. y <= x & Q_a(y); true"],
        {"vectors": "S"},
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("claim", CLAIMS)
@pytest.mark.parametrize("method", ["lemmas", "automata", "bounded"])
def test_each_method_certifies_each_claim(claim, method):
    call, inputs, options = CLAIMS[claim]
    engine = {"lemmas": "induction", "automata": "automaton"}.get(method, method)
    options = {"max_length": 4} | options if method == "bounded" else options
    result = getattr(starfree, call)(*inputs, certificate="p.cert", engine=engine, **options)
    found = starfree.audit("p.cert", *inputs)
    assert (result.verdict, found.valid, found.trusted) == ("proved", True, ())
    assert found.method == method or "max_length" in options
    assert (found.inputs, found.assume and found.assume.sha256) == (
        result.inputs,
        result.assume and result.assume.sha256,
    )


def test_a_method_that_gives_up_leaves_the_others_to_go_on(configure):
    configure({"certificates.max_chain_size": 0})
    inputs = DYCK["brasp"], DYCK["ltl"]
    assert starfree.equivalent(*inputs, certificate="p.cert")
    assert starfree.audit("p.cert", *inputs).method == "lemmas"


@pytest.mark.parametrize("left", ["Y(a S b) | Y b", "X F a | X F b"])
def test_an_invariant_is_certified_from_either_end(left, configure):
    configure({"induction.max_effort": 0})
    right = "Y(b | a & Y(a S b))" if "Y" in left else "F X(a | b)"
    inputs = f"ltl:{left}", f"ltl:{right}"
    assert starfree.equivalent(*inputs, certificate="p.cert", engine="induction")
    assert starfree.audit(Path("p.cert").read_bytes(), *inputs)


def test_the_translation_of_a_transformer_is_trusted():
    assert starfree.equivalent(DYCK["safetensors"], DYCK["ltl"], certificate="p.cert", jobs=1)
    found = starfree.audit("p.cert", DYCK["safetensors"], DYCK["ltl"])
    assert (found.valid, len(found.trusted)) == (True, 1)
    assert f"trusted: the translation of {DYCK['safetensors']}" in str(found)


def test_loaded_and_computed_inputs_are_audited_from_their_files():
    Path("a.ltl").write_text("X a")
    loaded = starfree.load("a.ltl", next="weak", alphabet="a,b")
    starfree.save(computed := starfree.convert(loaded, "brasp"), "b.brasp")
    assert starfree.equivalent(loaded, computed, certificate="p.cert", jobs=1)
    assert starfree.audit("p.cert", loaded, computed)
    assert '"next": "weak"' in str(starfree.audit("p.cert", "a.ltl", "b.brasp"))
    assert not starfree.audit("p.cert", starfree.load("a.ltl", next="strong"), computed)


def test_the_audit_shows_all_that_narrows_the_claim():
    options = {"assume": "re:a*", "max_length": 7, "alphabet": "a,b", "jobs": 1}
    assert starfree.empty("re:b", certificate="p.cert", **options)
    first, *rest = str(starfree.audit("p.cert", "re:b")).splitlines()
    assert first.endswith("up to length 7, with the options below, under the assumption below")
    assert all(part in "".join(rest) for part in ('"a*"', '"alphabet"', "empty word compared"))


def test_the_audit_shows_the_leeway_of_the_headers():
    for claim, said in ("unspecified", 'gives "x" are left out'), ("tolerance", "within 0.25"):
        inputs = CLAIMS[claim][1]
        assert starfree.equivalent(*inputs, certificate="p.cert", jobs=1)
        found = starfree.audit("p.cert", *inputs)
        assert found.claim.endswith("but for the leeway below")
        assert said in "".join(found.scope)


def test_a_number_of_a_model_has_no_certificate():
    model = starfree.convert("brasp:alphabet a b\nY(i) := Q_a(i)", "transformer")
    program = 'brasp:alphabet a b\ntolerance 9\nOut(i) := "0"'
    assert starfree.equivalent(program, model, jobs=1)
    said = refusal(starfree.equivalent, program, model, certificate="p.cert", jobs=1).message
    assert "cannot have a certificate" in said


def test_only_a_proof_has_a_certificate():
    assert not starfree.empty("re:a", certificate="p.cert", jobs=1)
    assert starfree.empty("re:a&b", certificate="p.cert", engine="bounded").verdict == "unknown"
    assert not Path("p.cert").exists()


def test_nothing_is_proved_until_the_file_is_written(monkeypatch):
    from starfree.api.procedure import Check
    from starfree.core.options import Options

    def too_slow(*_):
        raise Undecided("the time is up")

    monkeypatch.setattr(writer.Writer, "content", too_slow)
    drafts = []
    result = Check("empty", Options(certificate="p.cert", jobs=1), drafts.append).decide(["re:a&b"])
    assert {each.verdict for each in [*drafts, result]} == {"unknown"}
    assert "its certificate was not written: the time is up" in result.reason


@pytest.mark.parametrize(
    ("left", "options", "message"),
    [
        (starfree.blackbox(lambda w: [True] * len(w), alphabet="a"), {"max_length": 2}, "no exact"),
        (DYCK["safetensors"], {"arithmetic": "float32"}, "float32"),
        ("re:a", {"engine": "evaluation"}, "evaluation engine"),
        ("re:a", {"emit": "p.cert"}, "more than once"),
        ("re:a", {"certificate": "no/p.cert"}, "cannot be written"),
        (DYCK["fo"], {"certificate": DYCK["fo"]}, "is an input"),
    ],
)
def test_what_cannot_be_certified_is_refused(left, options, message):
    options = {"certificate": "p.cert", "jobs": 1} | options
    assert message in refusal(starfree.equivalent, left, left, **options).message


def test_the_exit_codes(capsys):
    pair = [DYCK["brasp"], DYCK["ltl"]]
    assert main(["equiv", *pair, "--certificate", "p.cert", "--jobs", "1"]) == 0
    capsys.readouterr()
    assert main(["audit", "p.cert", *pair, "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["valid"], said["trusted"], said["query"]) == (True, [], "equiv")
    assert main(["audit", "p.cert", *reversed(pair)]) == 1
    assert main(["audit", "p.cert", pair[0]]) == 1
    assert main(["audit", pair[0], *pair]) == main(["audit", "missing", *pair]) == 2
    assert main(["audit", "p.cert", *pair, "--timeout", "1e-6"]) == 3


MANIFEST = """certificate = "{stem}.cert"
[[check]]
left = "one.brasp"
right = "fo:exists x. last(x) & Q_a(x)"
emit = "one.aig"
[[check]]
left = "two.brasp"
compile = "brasp"
"""


def test_the_gate_and_the_service_keep_certificates():
    Path("one.brasp").write_text("Y(i) := Q_a(i)")
    Path("two.brasp").write_text("A(i) := Q_a(i)\nB(i) := Q_b(i-1)\noutput A, B")
    Path("starfree.toml").write_text(MANIFEST)
    with serving() as server:
        for where in ([], ["--remote", server.address]):
            assert command("gate", "--jobs=1", *where).returncode == 0
            assert starfree.audit("one.cert", "one.brasp", "fo:exists x. last(x) & Q_a(x)")
            for name in ("two.cert", "two.cert.outputs"):
                found = starfree.audit(name, "two.brasp", "two.cert.compiled.brasp")
                assert (found.valid, "vectors" in found.options) == (True, "outputs" in name)
            assert Path("one.aig").read_bytes().startswith(b"aig")
            for path in Path().glob("*.cert*"):
                path.unlink()
        with starfree.connect(server.address) as client:
            assert not client.empty("re:a", certificate="p.cert")
            assert not Path("p.cert").exists()
            assert client.empty("re:b", assume="re:a*", alphabet="a,b", certificate="p.cert")
    assert starfree.audit("p.cert", "re:b")


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("stored").glob("*.cert")))
def test_a_stored_certificate_still_passes(path):
    """The auditor's lowering is part of the format. Files of both versions are here."""
    name = path.stem.split(".")[0]
    beside = sorted(path.parent.glob(f"{name}_?.brasp"))
    assert starfree.audit(path, *(beside or CLAIMS[name][1]))


def family(name):
    return [f"brasp:{text}" for text in families.named(name)[:2]]


@pytest.mark.parametrize("name", ["dyck2_12", "distinct_12"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_proof_by_induction_is_not_sought_again(name, jobs, configure, monkeypatch):
    """With two jobs, the engine of this process never ends, and the second one's is heard."""
    monkeypatch.delattr(by_lemmas.LemmaWriter, "prove")
    monkeypatch.setattr(product, "search_product", wait_for_ever)
    if jobs == 2:
        monkeypatch.setattr(induction._Run, "finish", lambda run: wait_for_ever(None, run._budget))
    configure({"portfolio.automaton_alone": 0, "portfolio.one_process": 0})
    result = starfree.equivalent(*family(name), certificate="p.cert", jobs=jobs, timeout=60)
    found = starfree.audit("p.cert", *family(name))
    assert (result.engine, found.valid, found.method) == ("induction", True, "lemmas")


def wait_for_ever(_, budget, *__):
    while True:
        budget.check()
        time.sleep(0.001)
