"""Two families of programs, written with `starfree.brasp.Builder`, and a proof about each."""

from collections.abc import Sequence

import starfree
from starfree.brasp import Builder


def dyck(pairs: Sequence[str], depth: int) -> starfree.Spec:
    """Dyck-(k, D): balanced words over k pairs of brackets, nested at most `depth` deep.

    Each round matches the brackets that have only matched ones between them.
    """
    b = Builder("".join(pairs))
    i, j, token = b.i, b.j, b.token
    matched = b.define("Matched0", False)
    for n in range(1, depth + 1):
        fits = b.any((token(i) == pair[0]) & (token(j) == pair[1]) for pair in pairs)
        opens = b.leftmost(f"Opens{n}", i < j, ~matched(j), ~matched(i) & fits, False)
        closes = b.rightmost(f"Closes{n}", j < i, ~matched(j), opens(j), False)
        matched = b.define(f"Matched{n}", matched(i) | opens(i) | closes(i))
    return b.build(b.rightmost("Balanced", None, ~matched(j), False, True))


def recall(keys: str, values: str, *, latest: bool = True) -> starfree.Spec:
    """Associative recall: at each key, the value that followed it before, or else "?"."""
    b = Builder(keys + values)
    i, j, token = b.i, b.j, b.token
    is_value = b.define("IsValue", b.any(token(i) == value for value in values))
    key = b.rightmost("Key", j < i, True, token(j), "?")
    stored = ~is_value(i) & is_value(j) & (key(j) == token(i))
    attend = b.rightmost if latest else b.leftmost
    return b.build(attend("Recalled", j < i, stored, token(j), "?"))


def main() -> None:
    print(starfree.equivalent(dyck(["lr"], 3), "re:(l(l(lr)*r)*r)*"))
    print(starfree.subset(dyck(["()", "[]"], 2), dyck(["()", "[]"], 3)))
    print(starfree.equivalent(recall("ab", "01"), recall("ab", "01", latest=False)))


if __name__ == "__main__":
    main()
