"""Simulation and sweeping, in passes of growing effort."""

from __future__ import annotations

from collections import Counter

from starfree.circuit.copying import copied
from starfree.circuit.graph import FALSE
from starfree.circuit.simulation import as_word
from starfree.core.errors import InternalError
from starfree.engines.evidence import OrderedLemmas
from starfree.engines.induction.flat import merge_operands
from starfree.engines.induction.lemmas import Lemmas
from starfree.engines.induction.recheck import follows
from starfree.engines.induction.samples import Samples
from starfree.engines.induction.sweep import Sweep
from starfree.engines.interface import EngineResult
from starfree.engines.miter import Miter
from starfree.runtime.budget import on_poll


class Passes:
    def __init__(self, miter: Miter, recheck: bool) -> None:
        """A proof's lemmas are checked again if the circuit is small, and always with `recheck`."""
        self._miter = miter
        self._settings = miter.circuit.budget.configuration.induction
        self._bad = miter.circuit.at_end(miter.fails)
        self._cone = miter.circuit.cone([self._bad, *miter.sides])
        self._samples = Samples(miter.circuit, self._cone)
        self._effort = 1
        self.size = len(self._cone)
        self._recheck = recheck or self.size <= self._settings.always_rechecked
        self.lemmas = Lemmas(miter.circuit, self._cone)
        self.verdicts: list[set[bool]] = []  # that each side gave on the samples

    @property
    def spent(self) -> bool:
        return self._effort > self._settings.max_effort

    def run(self) -> EngineResult:
        """One more pass. A word that it finds need not be the shortest."""
        if self.spent:
            return EngineResult("induction")
        if self._settings.sweeping_first:
            on_poll.set(None)
        circuit, lemmas, effort = self._miter.circuit, self.lemmas, self._effort
        self._effort *= 2
        exact = self._samples.refine(self._cone, 2 * effort**2, effort + 1)
        ends = exact.everywhere ^ exact.not_last
        accepted = [exact.of(side) & ends for side in self._miter.sides]
        self.verdicts = [{bool(each), each == ends} for each in accepted]
        if found := exact.of(self._bad):
            sample, positions = exact.sample_at(found)
            word = as_word(sample, circuit.signature)
            return EngineResult(
                "induction", word=word, left_accepts=bool(accepted[0] & positions), least=False
            )
        if lemmas.representative(self._bad) != FALSE:
            cone = circuit.cone([self._bad])
            sweep = Sweep(lemmas, exact, cone, effort)
            sweep.merge_nested()
            if effort > 1:  # the last pass may have merged just what this quick sweep stuck at
                merge_operands(lemmas, exact, cone, effort)
            if self._settings.use_regions:
                sweep.pair_vectors()
            merge_operands(lemmas, exact, cone, effort)
            sweep.merge_rest()
        if lemmas.representative(self._bad) != FALSE:
            return EngineResult("induction")
        if self._recheck and not follows((self._bad,), lemmas.proved, circuit):
            raise InternalError("a lemma of the induction engine does not hold")
        return EngineResult(
            "induction", proof=OrderedLemmas(circuit, tuple(lemmas.proved), (self._bad,))
        )

    def reduced(self) -> Miter:
        """The problem, with the nodes that are known to be equal made one."""
        circuit, fails, sides = self._miter
        new, (fails, *accepted) = copied(circuit, [fails, *sides], self.lemmas.representative)
        return Miter(new, fails, tuple(accepted))

    def account(self) -> str:
        starts = Counter(lemma.start for lemma in self.lemmas.proved)
        return (
            f"merged {len(self.lemmas.merged):,} of {self.size:,} nodes, by {starts[None]:,}"
            f" lemmas about one position, {starts['left']:,} from the left end and"
            f" {starts['right']:,} from the right"
        )
