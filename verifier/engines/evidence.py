"""What an engine's proof consists of. It is about the inputs as that engine translated them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starfree.automata.dfa import Dfa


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


class Unsent(Evidence):
    """It stayed in the process that found it: nobody asked for it, and lemmas are slow to send."""
