"""Random programs whose scores and values mix what they read at i and at j."""

from __future__ import annotations

import random

_SYMBOLS = "abc"
_OUTPUTS = 6  # the verdict is the parity of so many last vectors
_NEAREST = ("rightmost [j<i", "leftmost [i<j", "rightmost [j<=i", "leftmost [i<=j")
_FARTHEST = ("rightmost [1", "leftmost [1", "leftmost [j<i", "leftmost [j<=i", "rightmost [i<j")


def mixed_text(size: int, seed: int) -> str:
    """Many of its vectors are constant or equal, so simulation proposes many wrong partners."""
    rng, names = random.Random(f"mixed {size} {seed}"), [f"Q_{s}" for s in _SYMBOLS]
    lines = [f"{name}(i)" for name in names]

    def literal(variables: str) -> str:
        name = names[-1 - min(int(rng.expovariate(0.25)), len(names) - 1)]
        return f"{rng.choice(['', '!'])}{name}({rng.choice(variables)})"

    def pair() -> str:
        return f"({literal('ijj')} {rng.choice('&|')} {literal('ijj')})"

    for k in range(size):
        (head,) = rng.choices([*_NEAREST, *_FARTHEST], [12, 10, 4, 3, 5, 1, 2, 1, 1])
        score = rng.choice(["1", "1", literal("ijj"), pair()])
        test = f"Q_{rng.choice(_SYMBOLS)}(i)"
        value = f"({test} & {literal('j')}) | (!{test} & {pair()})"
        lines.append(f"V{k}(i) := {head}, {score}] {value} : {rng.choice([*'01', literal('i')])}")
        names.append(f"V{k}")
    parity = " ^ ".join(f"{name}(i)" for name in names[-_OUTPUTS:])
    return "\n".join([*lines, f"Y(i) := {parity}", ""])
