"""A `Spec` means the same to a server as to the library, whether it was loaded or computed."""

import pickle

import pytest
from helpers import EXAMPLES, parsed
from servers import serving

import starfree
from starfree.runtime.budget import Budget

WEIGHTS = starfree.convert(EXAMPLES / "dyck2.brasp", "transformer").content(Budget())
LOADED = {
    "unused definition": ("def unused := b;\na*", "re", {}),
    "a note": ("a+?\r\n", "re", {}),
    "textbook": ("(a+b)*", "re", {"dialect": "textbook"}),
    "python": (r"a\w*", "re", {"dialect": "python"}),
    "python with assertions": (r"(?!b).\b", "re", {"dialect": "python"}),
    "narrowed": ("alphabet a b c\n[^a]*", "re", {"alphabet": "a,c"}),
    "fo": ("def unused(x) := Q_b(x);\nforall x. Q_a(x) | p(x)", "fo", {"props": "p"}),
    "brasp": ("P(i) := Q_b(i)\nY(i) := Q_a(i)", "brasp", {"at": "first"}),
    "ltl": ("X a | (b & false)", "ltl", {"next": "weak"}),
    "ltl with symbols": ("G Q_a | (Q_b & false)", "ltl", {}),
    "two variables": ("logic past-strict\noutput := Y(P(sym(a)@j))", "ltl", {}),
    "acceptor": ("0 0 a\n0 1 <eps>\n1", "dfa", {}),
    "hoa": (starfree.convert("ltl:G(p -> X[!] q)", "hoa"), "dfa", {}),
    "counting": ("Unused = b\nOut = #a < 3", "crasp", {}),
    "transformer": (WEIGHTS, "transformer", {}),
}


@pytest.fixture(scope="module")
def client():
    with serving() as server, starfree.connect(server.address) as connected:
        yield connected


def answer(caller, method, *arguments, **options):
    try:
        found = getattr(caller, method)(*arguments, **options).to_json()
    except starfree.InputError as error:
        return str(error)
    return {field: value for field, value in found.items() if field not in ("seconds", "engine")}


@pytest.mark.parametrize(("content", "kind", "options"), LOADED.values(), ids=LOADED)
def test_a_loaded_input(client, content, kind, options):
    spec = starfree.parse(content, kind, **options)
    for method, sides, given in [
        ("equivalent", (spec, "re:(a|c)*"), {}),
        ("equivalent", (spec, "re:alphabet a\na*"), {}),
        ("subset", ("re:a+a", spec), {"dialect": "textbook"}),
        ("empty", ("fo:exists x. Q_b(x) | Q_a(x)",), {"assume": spec}),
        ("info", (spec,), {}),
    ]:
        assert answer(client, method, *sides, **given) == answer(starfree, method, *sides, **given)


def test_the_integers_and_the_horizon_of_a_counting_program(client):
    program = "crasp:Lead = #a - 20000000000000000000 * #b\nOut = Lead = 1"
    assert client.run(program, "ab").trace == {"Lead": [1, 1 - 2 * 10**19], "Out": [True, False]}
    asked = (EXAMPLES / "dyck.crasp", 6, 3), {"seed": 1, "next_symbols": True, "horizon": 6}
    assert client.sample(*asked[0], **asked[1]) == starfree.sample(*asked[0], **asked[1])
    assert client.count(EXAMPLES / "dyck.crasp", 8) == 14


OPEN = [
    "re:def unused := b;\na+",
    "ltl:G Q_a | (Q_b & false)",
    "brasp:P(i) := Q_b(i)\nY(i) := Q_a(i)",
]


@pytest.mark.parametrize("given", OPEN)
@pytest.mark.parametrize("to", ["re", "fo", "ltl", "brasp"])
def test_a_computed_input(client, given, to):
    spec = pickle.loads(pickle.dumps(starfree.convert(given, to)))
    for other, options in [("re:(a|c)*", {}), ("re:a", {"dialect": "python"})]:
        local, remote = (
            answer(c, "equivalent", spec, other, **options) for c in (starfree, client)
        )
        assert type(local) is type(remote)
        for field in ("verdict", "counterexample", "alphabet") if isinstance(local, dict) else ():
            assert local[field] == remote[field]
    again = parsed(spec)
    assert (again.alphabet, again.vocabulary.alphabet) == (spec.alphabet, spec.vocabulary.alphabet)


def test_errors_and_attention_weights(client):
    model = starfree.load(EXAMPLES / "lm_dyck2")
    asked = {"max_length": 4, "greedy": True, "assume": "re:a.*"}
    for method, given, options in ("errors", "re:a*", asked), ("run", "aab", {}):
        ours = answer(starfree, method, model, given, **options)
        assert "lengths" in ours or "weights" in ours
        assert answer(client, method, model, given, **options) == ours
    ours, theirs = (each.errors(model, "re:a*", **asked) for each in (starfree, client))
    assert theirs.wrong_words == ours.wrong_words != ()


def test_a_learnt_dfa(client):
    pytest.importorskip("aalpy")
    learnt = client.convert(EXAMPLES / "lm_dyck2", "dfa", max_length=10, greedy=True)
    assert starfree.equivalent(learnt, "re:(a(ab)*b)+")
    with pytest.raises(starfree.Undecided) as stop:
        client.convert(EXAMPLES / "lm_dyck2", "dot", max_length=60, timeout=3)
    assert "digraph" in stop.value.best
