"""Settings of the portfolio: when each engine starts, and how they share the time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PortfolioSettings:
    """Times are in seconds. Each stage goes on beside those that follow it."""

    # Most mistakes show on a short word, and a solver finds it however large the automata are.
    shallow_length: int = 6
    shallow_alone: float = 0.08  # before the automaton engine joins
    use_automata: bool = True
    automaton_alone: float = 0.04  # before the mirrored automaton and induction join
    one_process: float = 0.4  # before an engine moves to a second process
    use_evaluation: bool = True  # beside the symbolic engines, when an input is a model
    before_z3: float = 0.1  # of the time, in translating weights, before z3 looks at them directly
    late_evaluation: float = 0.25  # its share of the time after that, when the translation's is 2
    process_megabytes: float = 200  # that must be left for a second process to be worth starting
    quantum: float = 0.02  # that a task runs before the scheduler chooses again
