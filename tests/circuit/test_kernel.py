"""The circuit's compiled kernel, against PySAT and against the definitions."""

import pickle
from collections import Counter
from random import Random

import pytest
from helpers import seeded
from pysat.solvers import Minisat22

from starfree.circuit.graph import FALSE, TRUE, Circuit, negate, node_of
from starfree.circuit.kernel._kernel import Lemmas, Partition, StepSolver, TwoFrameSolver
from starfree.circuit.simulation import Simulation
from starfree.core.errors import Undecided
from starfree.core.words import Signature
from starfree.runtime.budget import Budget

SIGNATURE = Signature(("a", "b"), ("p",))


def random_circuit(rng, size=40):
    circuit = Circuit(SIGNATURE, Budget(), marks_vectors=True)
    literals = [TRUE, circuit.symbol("a"), circuit.symbol("b"), circuit.prop("p")]
    literals.append(circuit.modulo(3, 1))
    for _ in range(size):
        a, b = (negate(rng.choice(literals), rng.random() < 0.5) for _ in range(2))
        side = rng.choice(["before", "after", None])
        literals.append(
            circuit.vector(circuit.nearest(side, a, b) if side else circuit.conjoin(a, b))
        )
    return circuit


def random_samples(rng, count, longest):
    letters = ["\x000", "\x001", "\x010", "\x011"]
    return [
        tuple(rng.choices(letters, [rng.random() ** 4 for _ in letters], k=rng.randint(1, longest)))
        for _ in range(count)
    ]


def by_definition(circuit, sample):
    values = {}

    def holds(literal, k):
        return values[node_of(literal), k] != (literal != node_of(literal))

    def value(node, k):
        match circuit.op(node), circuit.operands(node):
            case "and", (a, b):
                return holds(a, k) and holds(b, k)
            case side, (hit, read):
                others = range(k - 1, -1, -1) if side == "before" else range(k + 1, len(sample))
                return next((holds(read, j) for j in others if holds(hit, j)), False)
            case "latch", _:
                return k > 0 and holds(circuit.next(node), k - 1)
            case "symbol", _:
                return "ab"[ord(sample[k][0])] == circuit.name(node)
            case op, _:
                return op == "prop" and sample[k][1] == "1"

    counter = circuit.cone(circuit.having(circuit.nodes(), "latch"))
    order = [(node, k) for k in range(len(sample)) for node in counter]
    for node, k in order + [(node, k) for node in circuit.nodes() for k in range(len(sample))]:
        values[node, k] = value(node, k)
    return values


@seeded(15)
def test_simulation_is_right_at_every_position_of_long_words(rng):
    circuit, samples = random_circuit(rng, 25), random_samples(rng, 3, 150)
    run = Simulation(circuit, samples, circuit.nodes())
    expected = [by_definition(circuit, sample) for sample in samples]
    for node in circuit.nodes():
        row = [v[node, k] for v, s in zip(expected, samples, strict=True) for k in range(len(s))]
        assert run.positions(node) == [k for k, true in enumerate(row) if true]
        assert run.positions(negate(node)) == [k for k, true in enumerate(row) if not true]


@seeded(10)
def test_a_partition_keeps_words_that_tell_nodes_apart(rng):
    circuit = random_circuit(rng)
    nodes, words = circuit.nodes(), random_samples(rng, 1, 1)
    classes, more = Partition(Simulation(circuit, words, nodes), nodes), random_samples(rng, 60, 9)
    while telling := classes.refine(Simulation(circuit, more, nodes)):
        words += telling
    kept, whole = (Simulation(circuit, each, nodes) for each in (words, words + more))
    counts = [len({run.digest(run.plain(node)) for node in nodes}) for run in (kept, whole)]
    assert counts == [len(nodes) - len(classes)] * 2
    assert len(words) < len(more)


@seeded(10)
def test_copies_and_pickles_have_the_same_values(rng):
    circuit, samples = random_circuit(rng), random_samples(rng, 20, 9)
    roots = list(circuit.nodes())
    reduced = circuit.copied(roots, Lemmas(circuit, roots))
    expected = Simulation(circuit, samples, roots)
    for copy, images in (reduced, (pickle.loads(pickle.dumps(circuit)), roots)):
        run = Simulation(copy, samples, copy.nodes())
        assert [*map(run.positions, images)] == [*map(expected.positions, roots)]
        assert [k.modulus for k in copy.residues.values()] == [3]


@pytest.mark.parametrize(("size", "rounds"), [(5, 150), (20, 60), (60, 10), (170, 2)])
def test_the_solver_agrees_with_minisat(size, rounds):
    rng, answers = Random(size), Counter()
    for _ in range(rounds):
        ours, theirs = StepSolver(Circuit(SIGNATURE, Budget()), []), Minisat22()
        variables = [ours.variable() for _ in range(size)]
        dimacs = {k: n for n, k in enumerate(variables, 1)}
        dimacs |= {negate(k): -n for k, n in dimacs.items()}
        cubes = []
        for _ in range(15):
            for _ in range(size * 3 // 10):
                width = rng.choice([1, 2, 3, 3, 4]) if size < 10 else 3
                cubes.append(rng.choices(list(dimacs), k=width))
                ours.exclude(cubes[-1])
                theirs.add_clause([-dimacs[k] for k in cubes[-1]])
            assumed = rng.choices(list(dimacs), k=rng.randint(0, 5))
            answers[answer := ours.solve(assumed)] += 1
            if answer:
                model = set(ours.model(variables))
                assert model >= {*assumed}
                assert not any(map(model.issuperset, cubes))
            else:
                assert not theirs.solve([dimacs[k] for k in ours.core(assumed)])
    assert min(answers[True], answers[False]) >= 2


def test_a_hard_question_ends_with_the_budget():
    solver = StepSolver(Circuit(SIGNATURE, Budget(0.2)), [])
    pigeons = [[solver.variable() for _ in range(14)] for _ in range(15)]
    for k, holes in enumerate(pigeons):
        solver.exclude(map(negate, holes))
        for others in pigeons[:k]:
            for pair in zip(holes, others, strict=True):
                solver.exclude(pair)
    with pytest.raises(Undecided, match="time limit"):
        solver.solve([])


@pytest.mark.parametrize("literal", [-1, 10**6])
def test_a_literal_of_no_node_is_refused(literal):
    circuit = random_circuit(Random(0))
    lemmas = Lemmas(circuit, circuit.nodes())
    for call in (
        circuit.op,
        circuit.operands,
        lambda k: circuit.conjoin(k, TRUE),
        lambda k: circuit.cone([k]),
        lambda k: Simulation(circuit, [("\x000",)], [k]),
        lambda k: lemmas.merge(k, FALSE),
        lambda k: TwoFrameSolver(lemmas).solve([], (k,), 0, 1),
        lambda k: StepSolver(circuit, []).solve([k]),
    ):
        with pytest.raises(IndexError):
            call(literal)


def test_a_circuit_cannot_be_changed_from_outside():
    circuit = random_circuit(Random(0))
    for field in ("budget", "signature", "border", "exclusive", "residues"):
        with pytest.raises(AttributeError):
            setattr(circuit, field, getattr(circuit, field))
