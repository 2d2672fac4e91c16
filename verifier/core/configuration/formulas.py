"""Settings of the translations into formulas, and of the rewrites of formulas."""

from typing import NamedTuple


class FormulaSettings(NamedTuple):
    """Each shortcut here has a plain fall-back, which gives a larger formula."""

    direct_lowering: bool = True  # B-RASP and LTL reach the formula DAG without passing FO[<]
    direct_from_expression: bool = True  # a star-free expression reaches FO[<] without a DFA
    max_splits: int = 48  # case splits under one quantifier, beyond two for each symbol
    max_split_work: int = 100_000  # the parts to split on, times the connectives of the body
    match_nearest: bool = True  # find the quantifiers that mean "the nearest position such that"
    # A Boolean term is simplified by truth table if it has at most so many inputs and gates.
    table_inputs: int = 8
    table_gates: int = 48
    max_depth: int = 100  # a deeper Boolean term gets a vector, so that its text can be read back
