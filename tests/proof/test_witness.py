"""ABC checks the five obligations of a witness circuit, as certifaiger poses them."""

import json
from itertools import count

import pytest
from generators import random_pair
from helpers import EXAMPLES, needs, parsed, refusal, seeded, tool

import starfree
from starfree.proof import witness

PAST = ("ltl:Y(a S b) | Y b", "ltl:Y(b | a & Y(a S b))")
FUTURE = ("ltl:X F a | X F b", "ltl:F X(a | b)")
DYCK = (EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.ltl")
OBLIGATIONS = ("reset", "transition", "safety", "base", "step")


def read_aiger(path):
    """The number of inputs, each latch's feed, the output, and each gate's operands."""
    with open(path, "rb") as file:
        _, inputs, latches, outputs, ands = map(int, file.readline().split()[1:])
        *feeds, output = (int(file.readline()) for _ in range(latches + outputs))

        def delta():
            byte = file.read(1)[0]
            return byte if byte < 128 else byte - 128 + 128 * delta()

        gates = []
        for k in range(ands):
            high = 2 * (1 + inputs + latches + k) - delta()
            gates.append((high, high - delta()))
    return inputs, feeds, output, gates


def failing(folder):
    """The obligations that do not hold. The model's inputs and latches are the witness's first."""
    model, proof = (read_aiger(folder / name) for name in ("model.aig", "witness.aig"))
    names, lines = count(), [".names zero"]
    free = [[f"x{t}_{k}" for k in range(proof[0] + len(proof[1]))] for t in (0, 1)]

    def gate(row, *operands):
        """Of operands that are a name and whether it is negated; `row` has 1 for a true one."""
        name = f"g{next(names)}"
        bits = "".join(
            str(int(bit) ^ negated) for bit, (_, negated) in zip(row, operands, strict=True)
        )
        lines.append(f".names {' '.join(k for k, _ in operands)} {name}\n{bits} 1")
        return name, 0

    def every(literals):
        result = ("zero", 1)
        for literal in literals:
            result = gate("11", result, gate("1", literal))
        return result

    def laid(circuit, t):
        """The latches at time t, their feeds, and the property."""
        inputs, feeds, output, gates = circuit
        latches = [(name, 0) for name in free[t][proof[0] :][: len(feeds)]]
        nodes = [("zero", 0), *((name, 0) for name in free[t][:inputs]), *latches]

        def at(literal):
            return nodes[literal >> 1][0], literal & 1

        for a, b in gates:
            nodes.append(gate("11", at(a), gate("1", at(b))))
        return latches, list(map(at, feeds)), at(output ^ 1)

    def reset(latches):
        return every(gate("0", latch) for latch in latches)

    def steps(feeds, latches):
        pairs = zip(feeds, latches, strict=False)
        return every(gate("00", gate("10", *pair), gate("01", *pair)) for pair in pairs)

    (ours, our_feeds, safe), (now, feeds, holds) = laid(model, 0), laid(proof, 0)
    later, _, holds_later = laid(proof, 1)
    implications = [
        (reset(ours), reset(now[: len(ours)])),
        (steps(our_feeds, later), steps(feeds[: len(ours)], later)),
        (holds, safe),
        (reset(now), holds),
        (every([steps(feeds, later), holds]), holds_later),
    ]
    outputs = [gate("10", given, gate("1", wanted))[0] for given, wanted in implications]
    head = (
        f".model obligations\n.inputs {' '.join(free[0] + free[1])}\n.outputs {' '.join(outputs)}"
    )
    (folder / "check.blif").write_text("\n".join([head, *lines, ".end\n"]))
    script = "".join(f"read check.blif; strash; cone -a -O {k}; dsat;" for k in range(5))
    said = tool("berkeley-abc", "-c", script, cwd=folder).stdout
    verdicts = [line.split()[0] for line in said.splitlines() if "SATISFIABLE" in line]
    return [name for name, v in zip(OBLIGATIONS, verdicts, strict=True) if v != "UNSATISFIABLE"]


def witnessed(folder, inputs, **options):
    assert starfree.equivalent(*inputs, certificate=folder / "p.cert", jobs=1, **options)
    assert starfree.audit(folder / "p.cert", *inputs, witness=folder / "w")
    return folder / "w"


@needs("berkeley-abc")
@pytest.mark.parametrize(
    ("inputs", "options", "settings"),
    [
        (DYCK, {"engine": "induction"}, {}),
        (DYCK, {"engine": "automaton"}, {}),
        (PAST, {"engine": "induction"}, {"induction.max_effort": 0}),
        (FUTURE, {"engine": "induction"}, {"induction.max_effort": 0}),
        (("ltl:X X X a", "ltl:Y false"), {"engine": "bounded", "max_length": 3}, {}),
        (("ltl:F a", "ltl:a"), {"assume": "ltl:G(X a -> a)"}, {}),
    ],
)
def test_the_obligations_hold(inputs, options, settings, configure, tmp_path):
    configure(settings)
    assert failing(witnessed(tmp_path, inputs, **options)) == []


@needs("berkeley-abc")
@seeded(4)
def test_the_obligations_hold_of_random_programs(rng, tmp_path):
    while not (pair := random_pair(rng))[2] or pair[0].kind != "brasp":
        pass
    assert failing(witnessed(tmp_path, list(map(parsed, pair[:2])), engine="induction")) == []


@needs("berkeley-abc")
def test_the_obligations_can_fail(tmp_path, monkeypatch):
    original = witness._wrong_first_failure
    changes = {
        "safety": lambda lemmas: [],
        "step": lambda lemmas: lemmas[-1:] and [["left", lemmas[-1][1]]],
        "base": lambda lemmas: [["left", [[]]]],
    }
    for obligation, change in changes.items():
        damaged = lambda system, lemmas, change=change: original(system, change(lemmas))  # noqa: E731
        monkeypatch.setattr(witness, "_wrong_first_failure", damaged)
        assert obligation in failing(witnessed(tmp_path, DYCK, engine="induction"))


@needs("berkeley-abc")
def test_the_model_has_the_counterexamples_of_a_false_claim(tmp_path, monkeypatch):
    from starfree.api import certificates

    pair = ("ltl:X X a & !Y b", "ltl:false")
    assert starfree.equivalent(*pair, certificate=tmp_path / "p.cert", max_length=2, jobs=1)
    claim = json.loads((tmp_path / "p.cert").read_text()) | {"options": {}, "method": "lemmas"}
    monkeypatch.setattr(certificates, "check", lambda *_: None)
    assert starfree.audit(json.dumps(claim | {"lemmas": []}).encode(), *pair, witness=tmp_path)
    said = tool("berkeley-abc", "-c", "read model.aig; bmc3 -F 9", cwd=tmp_path).stdout
    assert "was asserted in frame 2" in said


def test_only_a_valid_proof_of_programs_has_a_witness(tmp_path):
    pair, proof = (EXAMPLES / "dyck2.fo", DYCK[0]), tmp_path / "p.cert"
    assert starfree.equivalent(*pair, certificate=proof, jobs=1)
    assert "programs, LTL" in refusal(starfree.audit, proof, *pair, witness=tmp_path / "w").message
    assert not starfree.audit(proof, *DYCK, witness=tmp_path / "w")
    assert not (tmp_path / "w").exists()
