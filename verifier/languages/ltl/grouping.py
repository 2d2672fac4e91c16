"""Where the brackets go in a chain of binary operators."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starfree.languages.ltl.dialects import LTLF2DFA, Dialect
from starfree.runtime.budget import Budget

_ASSOCIATIVE = ("and", "or", "xor", "iff")
_BLACK_LOOSEST = 20  # BLACK's precedences are 20, 30, 40 and 50


class Span(NamedTuple):
    """Operator k stands between operands k and k + 1. This one joins those from first to last."""

    operator: int
    first: int
    last: int


def spans(ops: Sequence[str], dialect: Dialect, budget: Budget) -> Iterator[Span]:
    """The operators of a chain, each after those inside it."""
    ranks = [dialect.binding[op] for op in ops]
    pending: list[tuple[int, int]] = []  # an operator, and where its left operand starts

    def yields(earlier: int, later: int) -> bool:
        """Whether the right operand of the earlier operator ends before the later one."""
        if dialect.greedy and earlier < later - 1:
            # Once a tighter operator has followed, BLACK gives the right operand all that binds
            # at least as tightly as the number of such operands that are open.
            return _BLACK_LOOSEST + 10 * ranks[later] < len(pending)
        tie = ranks[earlier] == ranks[later] and ops[later] not in dialect.rightward
        return tie or ranks[earlier] > ranks[later]

    for k in range(len(ops) + 1):
        budget.tick()
        start = k  # of the operand that has just been read
        while pending and (k == len(ops) or yields(pending[-1][0], k)):
            operator, start = pending.pop()
            yield Span(operator, start, k)
        pending.append((k, start))


def all_equal(ops: Sequence[str], dialect: Dialect) -> bool:
    """Whether the dialect takes this chain's `a <-> b <-> c` to say that all three are equal."""
    return dialect is LTLF2DFA and ops.count("iff") > 1


def differ(ops: Sequence[str], one: Dialect, other: Dialect, budget: Budget) -> bool:
    """Whether both dialects have these operators, and group them in ways that can matter."""
    if not all(op in d.spellings for op in set(ops) for d in (one, other)):
        return False
    if all_equal(ops, one) != all_equal(ops, other):
        return True
    return _brackets(ops, one, budget) != _brackets(ops, other, budget)


def _brackets(ops: Sequence[str], dialect: Dialect, budget: Budget) -> set[tuple[int, int]]:
    needed: dict[tuple[int, int], str] = {}
    for k, first, last in spans(ops, dialect, budget):
        for inner in ((first, k), (k + 1, last)):
            if ops[k] in _ASSOCIATIVE and needed.get(inner) == ops[k]:
                del needed[inner]
        needed[first, last] = ops[k]
    return set(needed)
