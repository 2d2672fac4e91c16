"""A proof as the Hardware Model Checking Competition defines it: a model and a witness circuit.

The model reads one letter a step. It guesses each `after` node, and checks that one step later.
Its output says that a counterexample ends here. The witness (Yu, Biere and Heljanko, CAV 2021) has
the model's inputs and latches first. Its output is false initially, stays false, and is true
wherever the model's is. Like the auditor, this uses none of the engines' code.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from starfree.proof.auditor.automata import Automata
from starfree.proof.auditor.certificate import Lemma
from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit, Gates
from starfree.proof.auditor.question import Question


def circuits(question: Question, proof: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """The model and the witness, in binary AIGER. The proof's nodes are in the circuit."""
    circuit = question.circuit
    fails, _ = question.in_circuit(Automata(circuit, ()))
    if proof["method"] == "bounded":
        positions = (question.max_length or 0) + 1
        clock = [circuit.modulo(positions, step + 1) for step in range(positions)]
        over = circuit.nearest("before", clock[-1], TRUE)
        system = _System(circuit, fails, [*clock, over])
        model = system.aiger(system.bad, "counterexample", question.signature.legend())
        unsafe = _off_the_record(system, list(map(system.image, clock)), system.image(over))
    else:
        lemmas = proof.get("lemmas", ())
        system = _System(circuit, fails, (k for _, cubes in lemmas for cube in cubes for k in cube))
        model = system.aiger(system.bad, "counterexample", question.signature.legend())
        unsafe = _wrong_first_failure(system, lemmas)
    return model, system.aiger(unsafe, "outside the invariant", ["WITNESS o0 model.aig"])


def _wrong_first_failure(system: _System, lemmas: Sequence[Lemma]) -> int:
    """The invariant is: no lemma fails here, or the first that fails is proved from the right.

    Take the first lemma to fail at either of two neighbouring positions. The earlier ones hold at
    both. If it were from the left it would fail at the first, which the invariant excludes. So it
    is from the right, and fails at the second. At the last position no such lemma fails first.
    """
    wrong = FALSE
    for start, cubes in reversed(lemmas):
        fails = system.any(system.all(map(system.image, cube)) for cube in cubes)
        wrong = system.choose(fails, int(start != "right"), wrong)
    return system.conjoin(system.consistent, wrong)


def _off_the_record(system: _System, clock: Sequence[int], over: int) -> int:
    """New latches record the inputs. The invariant is that the state is what those lead to.

    `clock[t]` holds at step t, and `over` once the word is longer than the claim allows.
    """
    inputs, feeds, gates = (
        list(system.inputs),
        dict(system.feeds),
        system.cone(system.feeds.values()),
    )
    state, invariant = dict.fromkeys(feeds, FALSE), over
    for now in clock:
        same = (system.choose(latch, value, value ^ 1) for latch, value in state.items())
        invariant = system.disjoin(invariant, system.all(same))
        values = {FALSE: FALSE, **state}
        for bit in inputs:
            record = values[bit] = system.latch()
            system.feeds[record] = system.choose(now, bit, record)
        for node in gates:
            op, a, b = system.nodes[node]
            if op == "and":
                values[2 * node] = system.conjoin(values[a & ~1] ^ a & 1, values[b & ~1] ^ b & 1)
        state = {latch: values[feed & ~1] ^ feed & 1 for latch, feed in feeds.items()}
    return invariant ^ 1


class _System(Gates):
    """The two-way circuit as a sequential one, as far as `fails` and `more` read it."""

    def __init__(self, circuit: Circuit, fails: int, more: Iterable[int]) -> None:
        super().__init__(circuit.budget)
        self.inputs: list[int] = []
        self.feeds: dict[int, int] = {}  # by latch
        self._images = {0: FALSE} | {bit >> 1: self._input() for bit in circuit.inputs}
        self._names = [f"symbol bit {k}" for k in range(len(self.inputs) - len(circuit.props))]
        self._names += (f"proposition {json.dumps(name)}" for name in circuit.props)
        if not self.inputs:
            self._input()  # ABC fails on a circuit without inputs
        started, broken, cone = self.latch(), self.latch(), circuit.cone([fails, *more])
        for node in cone:
            op, a, b = circuit.nodes[node]
            if op == "and":
                self._images[node] = self.conjoin(self.image(a), self.image(b))
            elif node not in self._images:
                self._images[node] = self._input() if op == "after" else self.latch()
        guesses, mismatch = [], FALSE
        for node in cone:
            (op, hit, value), own = circuit.nodes[node], self._images[node]
            if op in ("before", "latch", "after"):
                onward = self.choose(self.image(hit), self.image(value), own)
                previous = self.latch() if op == "after" else own
                self.feeds[previous] = own if op == "after" else onward
                if op == "after":
                    guesses.append(own)
                    mismatch = self.disjoin(mismatch, self.choose(previous, onward ^ 1, onward))
        self.feeds[started] = TRUE
        self.feeds[broken] = self.disjoin(broken, self.conjoin(started, mismatch))
        self.consistent = self.feeds[broken] ^ 1  # every guess so far has held
        self.bad = self.all([self.consistent, self.any(guesses) ^ 1, self.image(fails)])

    def _input(self) -> int:
        self.inputs.append(self.make("input", len(self.inputs), 0))
        return self.inputs[-1]

    def latch(self) -> int:
        latch = self.make("state", len(self.feeds), 0)
        self.feeds[latch] = FALSE
        return latch

    def image(self, literal: int) -> int:
        return self._images[literal >> 1] ^ literal & 1

    def aiger(self, output: int, name: str, comments: Sequence[str]) -> bytes:
        cone = self.cone([output, *self.feeds.values()])
        gates = [2 * node for node in cone if self.nodes[node][0] == "and"]
        numbers = {old: 2 * k for k, old in enumerate([FALSE, *self.inputs, *self.feeds, *gates])}

        def renamed(literal: int) -> int:
            return numbers[literal & ~1] ^ literal & 1

        lines = [f"aig {len(numbers) - 1} {len(self.inputs)} {len(self.feeds)} 1 {len(gates)}"]
        lines += (str(renamed(literal)) for literal in (*self.feeds.values(), output))
        data = bytearray("\n".join([*lines, ""]).encode())
        for gate in gates:
            self.budget.tick()
            low, high = sorted(map(renamed, self.nodes[gate >> 1][1:]))
            for delta in (renamed(gate) - high, high - low):
                while delta >= 0x80:
                    data.append(delta & 0x7F | 0x80)
                    delta >>= 7
                data.append(delta)
        # In a witness, a name with `=` in it would be taken for a mapping to the model.
        names = [
            f"i{k} {text}".replace("=", "\\u003d").replace("<", "\\u003c")
            for k, text in enumerate(self._names)
        ]
        return bytes(data) + "\n".join([*names, f"o0 {name}", "c", *comments, ""]).encode()
