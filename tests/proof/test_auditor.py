"""The auditor can fail: on other inputs, damaged proofs, false claims and any bytes at all."""

import copy
import json
import sys
from dataclasses import replace

import pytest
from generators import random_pair
from helpers import ROOT, parsed, refusal, seeded, short_texts, tool

import starfree
from starfree.api import procedure
from starfree.api.certification import Certifier
from starfree.core.options import Options
from starfree.engines.bounded import search
from starfree.engines.induction import passes, recheck
from starfree.engines.interface import EngineResult
from starfree.proof import by_automata
from starfree.proof.auditor import lemmas as checker
from starfree.runtime.budget import Budget

LATER = "ltl:alphabet a b c\nG(a -> X(c U b)) & G(b -> Y(c S a))"
SAME = "ltl:alphabet a b c\n!F(a & WX(!c R !b)) & !F(b & WY(!c T !a)) & (F X a -> X F a)"
FO = "fo:alphabet a b\nforall x. Q_a(x) -> exists y. y = x + 1 & Q_b(y)"
PAIRS = {"induction": (LATER, SAME), "automaton": (FO, "re:(b|ab)*")}


def certify(inputs, options, result, budget):
    return Certifier(inputs, options, result, budget).content(result.engine)


def certificate(inputs, forged=False, **options):
    """With `forged`, the writer is told that a refuted claim was proved."""
    result = starfree.equivalent(*inputs, jobs=1, **options)
    assert result.verdict == ("refuted" if forged else "proved")
    return json.loads(certify(inputs, Options(**options), result, Budget(20)))


def audit(data, inputs, **limits):
    return starfree.audit(json.dumps(data).encode(), *inputs, **limits)


@pytest.fixture(scope="module")
def proofs():
    return {engine: certificate(pair, engine=engine) for engine, pair in PAIRS.items()}


def test_the_auditor_is_short_and_loads_no_engine(proofs, tmp_path):
    files = (ROOT / "verifier" / "proof" / "auditor").glob("*.py")
    assert sum(len(path.read_text("utf-8").splitlines()) for path in files) <= 1800
    script = "import starfree, sys\n"
    for engine, pair in PAIRS.items():
        (tmp_path / engine).write_text(json.dumps(proofs[engine]))
        script += f"assert starfree.audit({str(tmp_path / engine)!r}, *{pair})\n"
    loaded = tool(sys.executable, "-c", script + "print(*sys.modules)").stdout.split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("starfree.")}
    assert "proof" in packages
    assert packages.isdisjoint({"engines", "translate", "automata", "circuit", "sat", "logic"})


def test_other_inputs_are_refused_even_with_their_digests(proofs):
    others = {"induction": (LATER, SAME + " & F c"), "automaton": (FO, "re:(b|ab)*b")}
    for engine, pair in others.items():
        assert "is another" in audit(proofs[engine], pair).reason
        records = certificate(pair, forged=True, engine="automaton")["inputs"]
        assert audit(proofs[engine] | {"inputs": records}, pair).valid is False


@pytest.mark.parametrize(
    ("pair", "options"),
    [
        (("re:a*", "re:a+"), {"nonempty": True}),
        (("re:a*", "re:a{0,3}"), {"max_length": 3}),
        (("ltl:a", "ltl:G a"), {"alphabet": ("a",)}),
        (("ltl:a", "ltl:F a"), {"at": "last"}),
    ],
)
@pytest.mark.parametrize("engine", ["induction", "automaton"])
def test_a_claim_cannot_be_widened(pair, options, engine):
    data = certificate(pair, engine=engine, **options)
    wider = [{}, {"max_length": 4}] if "max_length" in options else [{}]
    assert [audit(data | {"options": each}, pair).valid for each in wider] == [False] * len(wider)


@pytest.mark.parametrize("wider", [{}, {"max_length": 4}])
def test_a_claim_cannot_pass_the_length_of_a_program(wider):
    pair = ("brasp:alphabet a\nlength 3\nY(i) := Q_a(i)", "re:a+")
    data = certificate(pair, engine="automaton", max_length=3)
    assert audit(data, pair).valid
    assert "over 3 symbols" in audit(data | {"options": wider}, pair).reason


@seeded(30)
def test_the_audit_reads_the_headers_as_the_check_does(rng):
    def program():
        headers = ['unspecified "1"', f"tolerance {rng.choice([0, 0.5])}"]
        a, b = rng.choices(["1", "1.0", "1.5", "2"], k=2)
        lines = ["alphabet a b", *rng.sample(headers, rng.randint(0, 2))]
        lines.append(
            f'Out(i) := if Q_a(i) then "{a}" else if Q_b(i) & Q_a(i-1) then "{b}" else "2"'
        )
        return "brasp:" + "\n".join(lines)

    pair = program(), program()
    holds = bool(starfree.equivalent(*pair, jobs=1))
    assert audit(certificate(pair, forged=not holds, engine="automaton"), pair).valid == holds


def holds_on_short_words(circuit, cubes):
    """By the definitions of the nodes, with no solver."""
    for word in short_texts("012", 3)[1:]:
        values = []

        def at(literal, position, values=values):
            return values[literal >> 1][position] != literal & 1

        for op, a, b in circuit.nodes:
            row = []
            for i, letter in enumerate(word):
                seen = range(i - 1, -1, -1) if op == "before" else range(i + 1, len(word))
                if op in ("before", "after"):
                    row.append(next((at(b, j) for j in seen if at(a, j)), False))
                else:
                    row.append(
                        at(a, i) and at(b, i)
                        if op == "and"
                        else op == "input" and int(letter) >> a & 1
                    )
            values.append(row)
        if any(all(at(k, i) for k in cube) for cube in cubes for i in range(len(word))):
            return False
    return True


def changed_lemmas(lemmas, rng):
    lemmas = copy.deepcopy(lemmas)
    inductive = [k for k, (start, _) in enumerate(lemmas) if start != "here"]
    k, how = rng.choice(inductive), rng.choice(["negated", "moved", "first", "dropped"])
    if how == "negated":
        cube = rng.choice(lemmas[k][1])
        cube[rng.randrange(len(cube))] ^= 1
    elif how == "moved":
        lemmas[k][0] = rng.choice([end for end in ("left", "right", "here") if end != lemmas[k][0]])
    else:
        lemmas = [lemmas[k]] * (how == "first") + lemmas[:k] + lemmas[k + 1 :]
    return lemmas


@seeded(1)
def test_changed_lemmas_are_refused_unless_they_are_still_a_proof(proofs, rng, monkeypatch):
    circuits, refused, original = [], 0, checker.Positions.__init__
    monkeypatch.setattr(
        checker.Positions, "__init__", lambda self, c: (circuits.append(c), original(self, c))[1]
    )
    for _ in range(30):
        lemmas = changed_lemmas(proofs["induction"]["lemmas"], rng)
        if audit(proofs["induction"] | {"lemmas": lemmas}, PAIRS["induction"]):
            assert holds_on_short_words(circuits[-1], [c for _, cubes in lemmas for c in cubes])
        else:
            refused += 1
    assert refused >= 12


def test_inductions_from_both_ends_cannot_assume_each_other():
    """Between two neighbours, "a is never first" and "a is never last" would hold each other up."""
    pair = ("ltl:alphabet a b\nF(a & Y b & X b)", "ltl:false")
    data = certificate(pair, forged=True, engine="automaton")
    for starts in (["left", "right"], ["right", "left"], ["here"]):
        lemmas = [[start, [[literal]]] for literal in range(2, 30) for start in starts]
        for count in range(1, len(lemmas)):
            forged = data | {"method": "lemmas", "lemmas": lemmas[count - 1 : count + 1]}
            assert audit(forged, pair).valid is False


def test_every_changed_transition_of_a_minimal_dfa_is_refused(proofs):
    changes = 0
    for number, dfa in enumerate(proofs["automaton"]["automata"]):
        states = len(dfa["roots"])
        leaves = [k for k, cell in enumerate(dfa["nodes"]) if k % 3 and cell < 0]
        edits = [("nodes", k, ~((~dfa["nodes"][k] + 1) % states)) for k in leaves]
        for field, place, value in [*edits, ("accepting", slice(0, 1), [])]:
            data = copy.deepcopy(proofs["automaton"])
            data["automata"][number][field][place] = value
            assert audit(data, PAIRS["automaton"]).valid is False
            changes += 1
    assert changes > 30


def test_a_chain_needs_each_step_and_its_direction():
    data = certificate(pair := ("ltl:G(p -> X F q)", "ltl:!F(p & WX G !q)"), engine="automaton")
    assert audit(data, pair)
    assert not audit(data | {"backward": not data["backward"]}, pair)
    for step in range(len(data["chains"][0]) - 1):
        shorter = copy.deepcopy(data)
        del shorter["chains"][0][step]
        assert not audit(shorter, pair)


@seeded(25)
def test_the_audit_agrees_with_the_check(rng):
    """The automaton engine's certificate is written without a look at the answer."""
    pair = tuple(map(parsed, random_pair(rng)[:2]))
    result = starfree.equivalent(*pair, jobs=1)
    for engine in ("automaton", "induction") if result else ("automaton",):
        content = certify(pair, Options(engine=engine), result, Budget(20))
        assert starfree.audit(content, *pair).valid == bool(result)


def sweeping_merges_unproved_pairs(monkeypatch):
    def sweep(self, *_):
        self.lemmas.merge(self._bad, 0)

    monkeypatch.setattr(passes.Passes, "_sweep", sweep)
    return {"induction.use_search": False, "induction.longest_sample": 2}


def ic3_keeps_a_false_invariant(monkeypatch):
    from starfree.circuit.one_way import one_way
    from starfree.engines import induction
    from starfree.engines.induction.evidence import Invariant

    def reaching_word(circuit, literal):
        system = one_way(circuit, literal)
        return Invariant(system, tuple((latch,) for latch in list(system.meanings)[2:]), False)

    monkeypatch.setattr(induction, "reaching_word", reaching_word)
    return {"induction.use_search": False, "induction.max_effort": 0}


def the_kernel_forgets_to_accept(monkeypatch):
    original = by_automata.substitution

    def substitution(*arguments):
        made = original(*arguments)
        return made.product(made, (0, 0, 0, 0), lambda _: None)

    monkeypatch.setattr(by_automata, "substitution", substitution)
    proof = EngineResult("automaton", proof=search.SearchedDepth(0))
    monkeypatch.setattr(procedure, "solve", lambda *_: proof)
    return {}


def bounded_search_skips_a_length(monkeypatch):
    original = search.search

    def skipping(problem, *rest):
        return original(replace(problem, max_length=problem.max_length - 1), *rest)

    monkeypatch.setattr(search, "search", skipping)
    return {}


@pytest.mark.parametrize(
    ("plant", "options"),
    [
        (sweeping_merges_unproved_pairs, {"engine": "induction"}),
        (ic3_keeps_a_false_invariant, {"engine": "induction"}),
        (the_kernel_forgets_to_accept, {"engine": "automaton"}),
        (bounded_search_skips_a_length, {"engine": "bounded", "max_length": 12}),
    ],
)
def test_a_planted_bug_is_caught(plant, options, monkeypatch, configure, tmp_path):
    formula = "ltl:alphabet a b c d\n" + "a & Y(b & Y(c & Y(d & Y(" * 3 + "1" + "))))" * 3
    formula = formula.replace("d & Y(1)", "d")
    assert starfree.empty(formula, jobs=1).counterexample.length == 12
    monkeypatch.setattr(recheck, "follows", lambda _: True)
    configure(plant(monkeypatch))
    assert starfree.empty(formula, certificate=tmp_path / "p.cert", jobs=1, **options)
    assert starfree.audit(tmp_path / "p.cert", formula).valid is False


ODD = [None, True, -1, 0, 1, 2**31, 10**30, -(10**30), 1.5, "", "last", "latch", [], [[]], {}]


def damaged(value, rng):
    if isinstance(value, list | dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        changed = copy.copy(value)
        changed[key] = damaged(value[key], rng)
        if rng.random() < 0.05:
            del changed[key]
        return changed
    return value + rng.choice([-2, -1, 1, 2]) if type(value) is int else rng.choice(ODD)


@seeded(4)
def test_no_damage_lets_a_false_claim_through_or_ends_in_a_crash(proofs, rng):
    pair = rng.choice([(LATER, SAME + " & F c"), (FO, "re:(b|ab)*b")])
    options = {"engine": "automaton", "max_length": 9, "assume": "re:.*"}
    result = starfree.equivalent(*pair, jobs=1, **options)
    forged = json.loads(certify([*pair, "re:.*"], Options(**options), result, Budget(20)))
    lemmas = {key: proofs["induction"][key] for key in ("nodes", "lemmas")}
    for _ in range(60):
        data = forged | lemmas | {"method": rng.choice(["lemmas", "bounded", "automata"])}
        content = bytearray(json.dumps(changed := damaged(data, rng)).encode())
        if rng.random() < 0.3:
            content[(k := rng.randrange(len(content))) : k + rng.choice([1, 9, 10**6])] = (
                rng.randbytes(1)
            )
        try:
            found = starfree.audit(bytes(content), *pair, timeout=5)
        except starfree.InputError as error:
            place = error.path
            assert place
            continue
        claims = [
            [each.get(key) for key in ("query", "options", "assume")] for each in (data, changed)
        ]
        assert found.valid is not True or claims[0] != claims[1]


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\xfe\x00", b"[" * 10**6, b"1" * 10**5, b'{"format": []}', b"NaN", b"\n\n {]"],
    ids=range(7),
)
def test_what_is_no_certificate_is_a_located_error(content):
    assert refusal(starfree.audit, content, "re:a").path == "<certificate>"


def test_an_error_names_its_field(proofs):
    data = copy.deepcopy(proofs["induction"])
    data["lemmas"][2][1][0][0] = True
    message = refusal(audit, data, PAIRS["induction"]).message
    assert message == "certificate.lemmas[2][1][0][0] must be a whole number"
    assert "1 and 2" in refusal(audit, data | {"version": 3}, PAIRS["induction"]).message


def test_an_endless_search_meets_the_limit():
    data = certificate(pair := ("re:a", "re:a"), engine="bounded", max_length=2)
    found = audit(data | {"options": {"max_length": 10**18}}, pair, timeout=0.2)
    assert (found.valid, "time limit" in found.reason) == (None, True)
    with pytest.raises(starfree.Undecided):
        bool(found)
