"""What a proof by the counting engine consists of."""

from dataclasses import dataclass

from starfree.engines.evidence import Evidence


@dataclass(frozen=True)
class FiniteConfigurations(Evidence):
    """The problem's counter machine reaches so many configurations, and fails in none."""

    count: int


@dataclass(frozen=True)
class NoFlow(Evidence):
    """No numbers of times that a word takes the edges of this many states make it fail."""

    states: int


@dataclass(frozen=True)
class CounterInvariant(Evidence):
    """An inductive formula, in SMT-LIB, over the registers of the problem's counter machine."""

    formula: str
