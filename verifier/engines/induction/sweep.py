"""SAT sweeping: goes through the circuit from the bottom, and merges what is proved equal.

Simulation proposes the pairs. Once two nodes are merged, like gates above them are equal without a
solver, and the next proof can stop at them.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from starfree.circuit.graph import FALSE, TRUE
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.lemmas import Lemmas, differences
from starfree.engines.induction.noise import Noisy
from starfree.engines.induction.prover import Attempt

# At effort 1. Each of these grows in proportion to the effort.
_CALLS = 400  # to the solver, for a pair that agrees under noise
_DOUBTFUL_CALLS = 12  # for another pair
_CREDIT = 3000  # calls that may be wasted
_WINDOW = 64  # gates with which a window begins

_REWARD = 20  # calls added to the credit by a success
_NEAR = 24  # gates below a node that are looked at to guess its twin


class Sweep:
    """One pass over a cone whose top is the goal. The nodes from `border` on are the second side."""

    def __init__(
        self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], border: int, effort: int
    ) -> None:
        self._lemmas = lemmas
        self._circuit = circuit = lemmas.circuit
        self._cone = cone
        self._exact = exact
        self._noisy = Noisy(exact, cone, border)
        self._border = border
        self._effort = effort
        self._credit = [_CREDIT * effort] * 2  # for doubtful pairs, and for the others
        self._keys = {  # the nodes that are worth a proof: vectors, lookups and what those read
            node
            for index in cone
            if circuit.gates[index].op != "and" or circuit.is_vector(index)
            for node in (index, *(k >> 1 for k in circuit.gates[index].operands))
        } - {0}
        self._classes, self._noisy_classes = {0: [FALSE]}, {0: [FALSE]}  # plain literals, by value
        self._twins: dict[int, int] = {}  # the node to which a node was first found equal
        self._waiting: dict[int, int] = {}  # the first side's vectors that have no counterpart yet
        self._failed: set[tuple[int, int]] = set()

    def run(self) -> None:
        for index in filter(None, self._cone):
            if self._lemmas.least(2 * self._cone[-1]) <= TRUE:
                return
            self._noisy.follow(index)
            own = self._exact.plain(index)
            vector = index >= self._border and self._circuit.is_vector(index)
            if vector and index not in self._noisy.cuts and self._noisy.is_shared(own):
                self._pair_vector(own)
            self._by_noise(own)
            if vector and index in self._noisy.cuts:
                self._waiting.pop(self._noisy.of(own), None)
            elif index in self._noisy.cuts:
                self._waiting.setdefault(self._noisy.of(own), own)
            self._by_exact(own)

    def _by_noise(self, own: int) -> None:
        members = self._noisy_classes.setdefault(self._noisy.of(own), [])
        first = True
        for twin in self._likeliest(own, members):
            major = first and not self._keys.isdisjoint((own >> 1, twin >> 1))
            first &= not self._try(own, twin, _CALLS if major else _DOUBTFUL_CALLS)
        if not members or members[-1] < own:
            members.append(own)

    def _pair_vector(self, own: int) -> None:
        """Find the counterpart of a vector that the noise has left without one."""
        noisy = self._noisy
        if misled := noisy.misled(own):
            gates, value = misled
            with noisy.without_noise(gates):
                for index in gates:
                    self._by_noise(noisy.plain(index))
            noisy.adopt(own, value)
            return
        value = self._exact.of(own)
        for twin in [k for k in noisy.alike[value] if noisy.of(k) in self._waiting][:2]:
            if self._reads_paired(twin >> 1) and self._try(own, twin, 3 * _DOUBTFUL_CALLS):
                noisy.adopt(own, noisy.of(twin))
                return

    def _reads_paired(self, vector: int) -> bool:
        """Few of the vectors just below this one still wait. Those would be its own helpers."""
        noisy, gates = self._noisy, self._circuit.gates
        found, waiting = [vector], 0
        for index in found:
            for part in {k >> 1 for k in gates[index].operands}.difference(found):
                late = part in noisy.cuts and noisy.of(noisy.plain(part)) in self._waiting
                waiting += late
                if late or part not in noisy.cuts:
                    found.append(part)
            if waiting > 3 or len(found) > _WINDOW:
                return False
        return True

    def _by_exact(self, own: int) -> None:
        """The first pass tries only what is left without a twin, and has just one candidate."""
        index, members = own >> 1, self._classes.setdefault(self._exact.of(own), [])
        lonely = len(members) == 1 and index >= self._border and index not in self._twins
        if index in self._keys and (lonely or self._effort > 1):
            for twin in self._likeliest(own, members):
                self._try(own, twin, _DOUBTFUL_CALLS * self._effort)
        members.append(own)

    def _try(self, own: int, twin: int, calls: int) -> bool:
        lemmas, calls = self._lemmas, calls * self._effort
        pair = lemmas.least(own), lemmas.least(twin)
        if pair[0] != pair[1]:
            sure = calls >= _CALLS * self._effort
            if self._credit[sure] <= 0 or pair in self._failed:
                return False
            attempt = Attempt(differences(own, twin), lemmas, self._noisy, calls)
            if not attempt.prove(self._apart(own >> 1, twin >> 1)):
                self._credit[sure] -= calls - attempt.calls
                if sure and not self._circuit.is_vector(own >> 1):
                    return False
                self._failed.add(pair) if sure else None
                return False
            lemmas.merge(own, twin)
            self._credit[sure] += _REWARD
        self._twins.setdefault(own >> 1, twin >> 1)
        return True

    def _likeliest(self, own: int, members: Sequence[int]) -> Sequence[int]:
        """The members that lie just above the twins of this node's parts, and then the first."""
        if len(members) < 8 and len(set(map(self._lemmas.least, members))) <= 1:
            return members[-1:]
        gates, parts, gaps = self._circuit.gates, [own >> 1], dict[int, int]()
        for part in parts:
            if len(parts) <= _NEAR:
                parts += (k >> 1 for k in gates[part].operands if gates[k >> 1].operands)
            below = self._twins.get(part, part)
            at = bisect_left(members, 2 * below)
            for member in members[at : at + 1 + self._effort]:
                gap = (member >> 1) - below
                gaps[member] = min(gap, gaps.get(member, gap))
        ranked = sorted(gaps, key=gaps.__getitem__)[: 1 + self._effort]
        return ranked if members[0] in ranked else [*ranked, members[0]]

    def _apart(self, a: int, b: int) -> list[int]:
        """The two nodes and those below them, down to shared vectors and to what both read."""
        gates, least, inside = self._circuit.gates, self._lemmas.least, list[int]()
        owners: dict[int, int] = {}  # by class: 1 for a, 2 for b, 3 for both
        queue, queued = [(a, 1), (b, 2)], {a, b}
        for index, owner in queue:
            if len(inside) >= _WINDOW * self._effort:
                break
            shared = index in self._noisy.cuts or owners.get(least(2 * index) >> 1) == 3
            if shared and index not in (a, b):
                continue
            inside.append(index)
            for literal in gates[index].operands:
                part, lowest = literal >> 1, least(literal) >> 1
                owners[lowest] = owners.get(lowest, 0) | owner
                if part not in queued and gates[part].operands:
                    queued.add(part)
                    queue.append((part, owner))
        return inside
