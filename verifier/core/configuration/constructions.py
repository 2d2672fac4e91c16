"""Settings of the constructions of automata from formulas and expressions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConstructionSettings:
    """Several constructions of one automaton take turns. These say which ones, and for how long."""

    quantum: float = 0.02  # seconds in one turn
    favour: int = 4  # times as many turns go to the construction that looks nearest to its end
