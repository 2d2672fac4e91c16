"""Simulation and sweeping, in passes of growing effort."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from starfree.circuit.graph import FALSE
from starfree.circuit.kernel._kernel import Lemmas, differences
from starfree.circuit.simulation import Simulation, as_word
from starfree.engines.evidence import Evidence
from starfree.engines.induction.correspondence import Correspondence
from starfree.engines.induction.evidence import OrderedLemmas
from starfree.engines.induction.flat import FlatSweep
from starfree.engines.induction.samples import Samples
from starfree.engines.induction.sweep import Sweep
from starfree.engines.interface import EngineResult, Report
from starfree.engines.miter import Miter
from starfree.runtime.budget import on_poll
from starfree.runtime.progress import pace

_log = logging.getLogger(__name__)


class Reduction(NamedTuple):
    """The problem with equal nodes made one, and how much of the lemmas that rests on."""

    miter: Miter
    lemmas: Lemmas
    proved: int
    merges: int

    def lifted(self, found: EngineResult) -> EngineResult:
        """A result about the reduced circuit, as one about the whole."""
        return found if found.proof is None else replace(found, proof=self._with(found.proof))

    def _with(self, rest: Evidence) -> OrderedLemmas:
        pairs = self.lemmas.equalities()[: self.merges]
        claims = tuple(cube for pair in pairs for cube in differences(*pair))
        return OrderedLemmas(self.lemmas.circuit, self.lemmas.proved()[: self.proved], claims, rest)


class Passes:
    """All that sweeping knows about one miter. Each pass has twice the effort of the last."""

    def __init__(self, miter: Miter) -> None:
        self._miter = miter
        self._settings = miter.circuit.budget.configuration.induction
        self._bad = miter.circuit.at_end(miter.fails)
        self._cone = miter.circuit.cone([self._bad, *miter.sides])
        self._samples = Samples(miter.circuit, self._cone)
        self._effort = 1
        self.size = len(self._cone)
        self.lemmas = Lemmas(miter.circuit, self._cone)
        self._trivial = self.lemmas.merges
        self.is_pairing = True  # the last pass merged a good part of one side into the other
        self.verdicts: list[set[bool]] = []  # that each side gave on the samples

    @property
    def spent(self) -> bool:
        return self._effort > self._settings.max_effort

    def run(self, report: Report | None = None) -> EngineResult:
        """One more pass. A word that it finds need not be the shortest.

        If such a word can be reported, the pass goes on: merges help the search for a shorter one.
        """
        if self.spent:
            self.is_pairing = False
            return EngineResult("induction")
        if self._settings.sweeping_first:
            on_poll.set(None)
        circuit, lemmas, effort = self._miter.circuit, self.lemmas, self._effort
        self._effort *= 2
        pace(1 if self.is_pairing else effort)  # after a pass in vain, more are likely to follow
        exact = self._samples.refine(self._cone, 2 * effort**2, effort + 1)
        accepted = list(map(exact.verdicts, self._miter.sides))
        self.verdicts = list(map(set, accepted))
        if failing := [k for k, fails in enumerate(exact.verdicts(self._bad)) if fails]:
            k = min(failing, key=lambda k: len(exact.samples[k]))
            word = as_word(exact.samples[k], circuit.signature)
            found = EngineResult("induction", word=word, left_accepts=accepted[0][k], least=False)
            if report is None:
                return found
            report(found)
        if not lemmas.are_equal(self._bad, FALSE):
            self._sweep(exact, effort)
        _log.debug("the pass at effort %d ends with %d merges", effort, lemmas.merges)
        if not lemmas.are_equal(self._bad, FALSE):
            return EngineResult("induction")
        proof = OrderedLemmas(circuit, lemmas.proved(), ((self._bad,),))
        return EngineResult("induction", proof=proof)

    def _sweep(self, exact: Simulation, effort: int) -> None:
        cone = self._miter.circuit.cone([self._bad])
        subject = self.lemmas, exact, cone, effort
        sweep = Sweep(*subject)
        sweep.merge_nested()
        if len(cone) <= self._settings.joint_gates * effort:
            Correspondence(*subject).merge_from("left")
            Correspondence(*subject).merge_from("right")
        merges, good_gain = self.lemmas.merges, self._settings.good_gain
        if self._settings.use_regions:
            sweep.pair_vectors()
        by_regions = self._part_merged(merges) >= good_gain
        if self._settings.use_flat_sweep:
            FlatSweep(*subject).merge_operands()
        self.is_pairing = self._part_merged(merges) >= good_gain
        if by_regions and not self.spent:
            return  # wider regions cost less than what follows, and may well be enough
        sweep.merge_rest()

    @property
    def progress(self) -> float:
        """The part of the nodes that all passes have merged, but for those equal by their form."""
        return self._part_merged(self._trivial)

    def _part_merged(self, merges: int) -> float:
        """Of the nodes that were left after so many merges."""
        return (self.lemmas.merges - merges) / max(1, self.size - merges)

    def reduced(self) -> Reduction:
        (circuit, fails, sides), lemmas = self._miter, self.lemmas
        new, (fails, *accepted) = circuit.copied([fails, *sides], lemmas)
        return Reduction(Miter(new, fails, tuple(accepted)), lemmas, len(lemmas), lemmas.merges)

    def account(self) -> str:
        starts = Counter(lemma.start for lemma in self.lemmas.proved())
        return (
            f"merged {self.lemmas.merges:,} of {self.size:,} nodes, by {starts[None]:,}"
            f" lemmas about one position, {starts['left']:,} from the left end and"
            f" {starts['right']:,} from the right"
        )
