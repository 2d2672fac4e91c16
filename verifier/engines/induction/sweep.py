"""SAT sweeping: goes through the circuit from the bottom, and merges what is proved equal.

Simulation proposes the pairs. Once two nodes are merged, like gates above them are equal without a
solver, and the next proof can stop at them.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from starfree.circuit.graph import FALSE, TRUE
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.lemmas import Lemmas, differences
from starfree.engines.induction.prover import InductionProver
from starfree.engines.induction.regions import Region, Regions


class Sweep:
    """Passes over a cone whose top is the goal."""

    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        self._lemmas = lemmas
        self._settings = lemmas.circuit.budget.configuration.induction
        self._circuit = lemmas.circuit
        self._cone = cone
        self._exact = exact
        self._border = lemmas.circuit.border
        self._effort = effort
        self._regions = Regions(lemmas, exact, cone, effort)
        self._swept: set[int] = set()
        self._credit = self._settings.credit * effort**2

    def _is_done(self) -> bool:
        self._circuit.budget.tick()
        return self._lemmas.representative(2 * self._cone[-1]) <= TRUE

    def merge_nested(self) -> None:
        """Merge lookups with those that their hits read: there is a first hit if there is any."""
        gates, exact = self._circuit.gates, self._exact
        for index in self._cone:
            op, operands, _ = gates[index]
            if op != "and" and operands and operands[1] == TRUE:
                for part in (literal >> 1 for literal in gates[operands[0] >> 1].operands):
                    if gates[part].op == op and exact.values[part] == exact.values[index]:
                        inside = {index, operands[0] >> 1, part}
                        self._try(2 * index, 2 * part, exact, self._settings.doubtful_calls, inside)

    def pair_vectors(self) -> None:
        """Merge the second side's vectors into those of the first that do the same job."""
        regions, least, plain = self._regions, self._lemmas.representative, self._exact.plain
        for index in self._cone:
            if index < self._border or not self._circuit.is_vector(index):
                continue
            if self._is_done():
                return
            for twin in regions.candidates(index):
                if least(plain(index)) == least(plain(twin)) or self._same_job(index, twin):
                    regions.pair(index, twin)

    def _same_job(self, vector: int, twin: int) -> bool:
        regions, pair = self._regions, (self._exact.plain(vector), self._exact.plain(twin))
        spare = regions.is_paired(vector) or regions.is_paired(twin)
        calls = self._settings.spare_calls * self._effort if spare else self._settings.vector_calls
        for region in regions.agreeing(vector, twin):
            self._sweep_region(region)
            if self._try(*pair, region.noisy, calls, region.gates):
                return True
            if regions.is_paired(twin):
                break
        return False

    def _sweep_region(self, region: Region) -> None:
        exact, classes = self._exact, {(0, 0): [FALSE]}
        for index in filter(None, region.nodes):
            own = exact.plain(index)
            members = classes.setdefault((exact.of(own), region.noisy.of(own)), [])
            if (
                members
                and index in region.gates
                and index >= self._border
                and index not in self._swept
            ):
                self._swept.add(index)
                self._try(own, members[-1], region.noisy, self._settings.gate_calls, region.gates)
            members.append(own)

    def merge_rest(self) -> None:
        """Try whatever else simulation proposes, on either side, while that pays."""
        exact, classes = self._exact, {0: [FALSE]}
        for index in filter(None, self._cone):
            if self._is_done() or self._credit <= 0:
                return
            own = exact.plain(index)
            members = classes.setdefault(exact.of(own), [])
            if self._lemmas.representative(own) == own:
                for twin in dict.fromkeys([*members[-1:], *members[:1]]):
                    if self._try(
                        own, twin, exact, self._settings.doubtful_calls * self._effort, None
                    ):
                        break
                else:
                    members.append(own)

    def _try(
        self, own: int, twin: int, sampled: Simulation, calls: int, within: Container[int] | None
    ) -> bool:
        lemmas, calls = self._lemmas, calls * self._effort
        if lemmas.representative(own) == lemmas.representative(twin):
            return True
        attempt = InductionProver(differences(own, twin), lemmas, sampled, calls, within)
        if proved := attempt.prove(self._apart(own >> 1, twin >> 1, within)):
            lemmas.merge(own, twin)
        if within is None:
            self._credit += self._settings.reward if proved else attempt.calls - calls
        return proved

    def _apart(self, a: int, b: int, within: Container[int] | None) -> list[int]:
        """The two nodes and those below them, down to what both read."""
        gates, least, inside = self._circuit.gates, self._lemmas.representative, list[int]()
        owners: dict[int, int] = {}  # by class: 1 for a, 2 for b, 3 for both
        queue, queued = [(a, 1), (b, 2)], {a, b}
        for index, owner in queue:
            if len(inside) >= self._settings.first_gates * self._effort:
                break
            if within is not None and index not in within:
                continue
            if index not in (a, b) and owners[least(2 * index) >> 1] == 3:
                continue
            inside.append(index)
            for literal in gates[index].operands:
                part, lowest = literal >> 1, least(literal) >> 1
                owners[lowest] = owners.get(lowest, 0) | owner
                if part not in queued and gates[part].operands:
                    queued.add(part)
                    queue.append((part, owner))
        return inside
