"""What an engine's proof consists of. It is about the inputs as that engine translated them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starfree.automata.dfa import Dfa
    from starfree.circuit.graph import Circuit, Cube
    from starfree.circuit.kernel._kernel import Lemma
    from starfree.circuit.one_way import OneWay


class Evidence:
    """Why there is no counterexample. It must pickle: an engine may run in another process."""


@dataclass(frozen=True)
class SearchedDepth(Evidence):
    """Every length up to `depth` was covered, and the problem is about no longer word."""

    depth: int


@dataclass(frozen=True)
class Automata(Evidence):
    """The minimal DFA of each input. No counterexample's state can be reached in their product."""

    dfas: tuple[Dfa, ...] = field(compare=False)
    backward: bool = field(compare=False)  # they read a word from its end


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


@dataclass(frozen=True)
class Unsent(Evidence):
    """It stayed in the process that found it: nobody asked for it, and lemmas are slow to send."""


@dataclass(frozen=True)
class Agreement(Evidence):
    """Independent proofs of one claim, from a cross-check."""

    proofs: tuple[Evidence | None, ...]
