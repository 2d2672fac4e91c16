"""The least automaton that agrees with a given one on the words up to a length.

It is called a minimal cover automaton (Câmpeanu, Sântean and Yu, 2001). A state that no word
shorter than d reaches is only ever followed by `longest - d` letters. So an earlier state can stand
for it if no suffix of that length tells the two apart.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from starfree.runtime.budget import Budget


def least_cover(
    rows: Sequence[Sequence[int]], outputs: Sequence[Hashable], longest: int, budget: Budget
) -> list[int]:
    """For each state, the one that stands for it. They must be numbered breadth first."""
    depths = {0: 0}
    for state, row in enumerate(rows):
        for target in row:
            depths.setdefault(target, depths[state] + 1)
    alike = [outputs]  # by k and state: a name that is shared if no suffix of up to k letters parts
    while len(alike) <= min(longest, len(rows)):
        budget.check()
        last, names = alike[-1], dict[Hashable, int]()
        keys = ((last[state], *(last[q] for q in row)) for state, row in enumerate(rows))
        alike.append([names.setdefault(key, len(names)) for key in keys])
    kept, standing_for = [0], [0]
    for state in range(1, len(rows)):
        budget.check()
        room = longest - depths[state]
        name = alike[min(max(room, 0), len(alike) - 1)]
        standing_for.append(next((q for q in kept if room < 0 or name[q] == name[state]), state))
        kept += [state] * (standing_for[-1] == state)
    return standing_for
