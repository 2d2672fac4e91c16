"""What a proof by the induction engine consists of."""

from dataclasses import dataclass

from starfree.circuit.graph import Circuit, Cube
from starfree.circuit.kernel._kernel import Lemma
from starfree.circuit.one_way import OneWay
from starfree.engines.evidence import Evidence


@dataclass(frozen=True, eq=False)
class OrderedLemmas(Evidence):
    """Facts about every position of every word, each of which rests on earlier ones only.

    Together they rule out the cubes in `claims`: the end of a counterexample, or else the
    differences between merged nodes. Then `rest` is a proof about the circuit after those merges.
    """

    circuit: Circuit
    lemmas: tuple[Lemma, ...]
    claims: tuple[Cube, ...]
    rest: Evidence | None = None


@dataclass(frozen=True, eq=False)
class Invariant(Evidence):
    """No word reaches these cubes, which read only latches. Outside them the output is false."""

    system: OneWay
    cubes: tuple[Cube, ...]
    backward: bool  # the system reads a word from its end
