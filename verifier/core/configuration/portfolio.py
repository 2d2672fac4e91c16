"""Settings of the portfolio: when each engine starts, and how they share the time."""

from typing import NamedTuple


class PortfolioSettings(NamedTuple):
    """Times are in seconds. Each stage goes on beside those that follow it."""

    shallow_length: int = 6  # up to which all words are simulated first, if they are few enough
    use_automata: bool = True
    automaton_alone: float = 0.04  # before the others join, unless they can have a forked process
    counting_alone: float = 0.1  # that each method of the counting engine has before the next joins
    one_process: float = 0.25  # before an engine moves to a second process that is not forked
    use_evaluation: bool = True  # beside the symbolic engines, when an input is a model
    before_z3: float = 0.1  # of the time, in translating weights, before z3 looks at them directly
    after_translation: float = 0.25  # the factor on the other members' weights, once it is done
    after_doubt: float = 0.25  # of the time, once the float32 bounds have stayed open on a word
    # The enclosure is dropped if, after the longer of these two times, another engine has cleared
    # so many times its length, or expects to finish. That one then has its core.
    trial_share: float = 0.15
    trial_seconds: float = 5
    far_ahead: float = 4
    # While the enclosure has cleared so many times the length of any other, the first process waits
    # so many times as long as it works, until the enclosure has stalled for so many seconds.
    well_ahead: float = 2
    lent: float = 4
    stalled: float = 3
    process_megabytes: float = 200  # that must be left for a second process to be worth starting
    quantum: float = 0.01  # that a task runs before the scheduler chooses again

    # An engine's share of the time follows its weight over its outlook.
    induction_weight: float = 1.5  # it is several provers
    mirror_weight: float = 0.4  # of the automaton engine on the mirror image; the others have 1
    translation_weight: float = 4
    enclosure_weight: float = 2
    invariants_weight: float = 6
    soon: float = 0.05  # that is added to each outlook, since short ones say little
    least_share: float = 0.08  # that an engine keeps however bad its outlook is
    usual_length: int = 12  # of a counterexample. Bounded search expects less the further it is.
