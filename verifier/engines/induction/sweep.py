"""SAT sweeping: goes through the circuit from the bottom, and merges what is proved equal.

Simulation proposes the pairs, and they are proved one at a time, from either end of the word. Once
two nodes are merged, like gates above them are equal without a solver, and the next proof can stop
at them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, NodeMap, node_of
from starfree.circuit.kernel._kernel import Lemmas, Regions, differences
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.flat import FlatSweep
from starfree.engines.induction.prover import InductionProver


class Sweep:
    """Several ways through a cone whose top is the goal. `exact` has the values of its nodes."""

    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        self._lemmas = lemmas
        self._circuit = lemmas.circuit
        self._settings = lemmas.circuit.budget.configuration.induction
        self._cone = cone
        self._exact = exact
        self._effort = effort
        self._credit = self._settings.credit * effort**2
        self._patience = self._settings.patience * effort**2

    def _is_done(self) -> bool:
        self._circuit.budget.tick()
        return self._lemmas.representative(self._cone[-1]) in (FALSE, TRUE)

    def merge_nested(self) -> None:
        """Merge lookups with those that their hits read: there is a first hit if there is any."""
        circuit, exact = self._circuit, self._exact
        for lookup in circuit.having(self._cone, *LOOKUPS):
            hit, value = circuit.operands(lookup)
            if value == TRUE:
                for part in circuit.having(map(node_of, circuit.operands(hit)), circuit.op(lookup)):
                    if exact.digest(part) == exact.digest(lookup):
                        inside = NodeMap(circuit, (lookup, hit, part))
                        self._try(lookup, part, exact, self._settings.doubtful_calls, inside)

    def pair_vectors(self) -> None:
        """Merge the second side's vectors into those of the first that do the same job.

        One vector that is hard to pair keeps all above it from a partner. So where a long run of
        successes ends, those nearby get more effort, or else the flat sweep. Then it goes on.
        """
        circuit, settings, pairs = self._circuit, self._settings, list[tuple[int, int]]()
        vectors = [k for k in self._cone if k >= circuit.border and circuit.is_vector(k)]
        start, reach, failures = 0, settings.retried_vectors, 0
        for retry in count(1):
            start += (gone := self._pair(vectors[start:], pairs))
            failures = 0 if gone else failures + 1
            worthwhile = retry * settings.vectors_per_retry <= start + len(vectors) // 10
            if self._is_done() or failures > 1 or start == len(vectors) or not worthwhile:
                return
            stretch = vectors[max(0, start - reach) : start + reach]
            if not failures:
                Sweep(self._lemmas, self._exact, self._cone, 2 * self._effort)._pair(stretch, pairs)
            elif settings.use_flat_sweep:
                first, last, border = stretch[0], stretch[-1], circuit.border
                nodes = [k for k in self._cone if k < border or first <= k <= last]
                FlatSweep(self._lemmas, self._exact, nodes, self._effort).merge_operands()

    def _pair(self, vectors: Sequence[int], pairs: list[tuple[int, int]]) -> int:
        """Add to the pairs. Gives the number of vectors after which new partners became rare."""
        settings = self._settings
        regions = Regions(self._lemmas, self._exact, self._cone, self._effort)
        for pair in pairs:
            regions.pair(*pair)
        idle = 0  # vectors in a row that gave none its first partner
        surplus = [0]  # after each vector: of first partners over what is expected of so many
        for vector in vectors:
            if self._is_done() or idle > settings.idle_vectors * self._effort**2:
                break
            idle += 1
            for twin in regions.candidates(vector):
                if self._same_job(regions, vector, twin):
                    idle *= regions.is_paired(twin)
                    regions.pair(vector, twin)
                    pairs.append((vector, twin))
            surplus.append(surplus[-1] + (settings.vectors_per_partner if idle == 0 else 0) - 1)
        return surplus.index(max(surplus))

    def _same_job(self, regions: Regions, vector: int, twin: int) -> bool:
        settings, pair = self._settings, (self._exact.plain(vector), self._exact.plain(twin))
        if self._lemmas.are_equal(*pair):
            return True
        spare = regions.is_paired(vector) or regions.is_paired(twin)
        for gates, proposals in regions.agreeing(vector, twin):
            for own, other in proposals:
                self._try_within(own, other, regions.noisy, settings.gate_calls, gates)
            calls = settings.spare_calls * self._effort if spare else settings.vector_calls
            proved = self._try_within(*pair, regions.noisy, calls, gates)
            if proved or regions.is_paired(twin):
                return proved
        return False

    def _try_within(
        self, own: int, twin: int, noisy: Simulation, calls: int, gates: NodeMap
    ) -> bool:
        """Most proofs need few calls. So once many have failed, each gets only a part of them."""
        calls = calls if self._patience > 0 else calls // self._settings.impatience
        proved = self._try(own, twin, noisy, calls, gates)
        self._patience += 1 if proved else -calls * self._effort
        return proved

    def merge_rest(self) -> None:
        """Try whatever else simulation proposes, on either side, while that pays."""
        exact, calls = self._exact, self._settings.doubtful_calls * self._effort
        classes = {exact.digest(FALSE): [FALSE]}
        for own in map(exact.plain, filter(None, self._cone)):
            if self._is_done() or self._credit <= 0:
                return
            if self._lemmas.representative(own) == own:
                members = classes.setdefault(exact.digest(own), [])
                twins = dict.fromkeys([*members[-1:], *members[:1]])
                if not any(self._try(own, twin, exact, calls, None) for twin in twins):
                    members.append(own)

    def _try(
        self, own: int, twin: int, sampled: Simulation, calls: int, within: NodeMap | None
    ) -> bool:
        lemmas, calls = self._lemmas, calls * self._effort
        if lemmas.are_equal(own, twin):
            return True
        prover = InductionProver(differences(own, twin), lemmas, sampled, calls, within)
        inside = lemmas.apart(own, twin, within, self._settings.first_gates * self._effort)
        if proved := prover.prove(inside):
            lemmas.merge(own, twin)
        if within is None:
            self._credit += self._settings.reward if proved else prover.calls - calls
        return proved
