"""Two programs to one that accepts the words on which some pair of their vectors differs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from starfree.languages.brasp.expansion import OneHot
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget


class MiterSide(NamedTuple):
    """Some vectors of a program.

    Each is an operation for every value that it may take, or a Boolean one under the key None.
    """

    program: Program
    columns: Sequence[Mapping[str | None, int]]


def _differ(terms: Terms, ours: Sequence[OneHot], theirs: Sequence[OneHot]) -> int:
    return terms.any(
        terms.combine("xor", [one.get(value, FALSE), other.get(value, FALSE)])
        for one, other in zip(ours, theirs, strict=True)
        for value in one | other
    )


def miter(
    ours: MiterSide,
    theirs: MiterSide,
    budget: Budget,
    parts: Callable[[Terms, Sequence[OneHot], Sequence[OneHot]], int] = _differ,
) -> Program:
    """`parts` says, of both sides' vectors at one position, whether the sides part there."""
    terms, left, right = Terms(), ours.program, theirs.program
    operations: list[Operation] = []
    smaller, larger = sorted((ours, theirs), key=lambda side: len(side.program.operations))
    first, seam = _append(smaller, terms, operations, budget), len(operations)
    second = _append(larger, terms, operations, budget)
    differs = parts(terms, first, second) if smaller is ours else parts(terms, second, first)
    operations.append(Operation("Differ", TRUE, Attention("leftmost", "1", differs, FALSE)))
    mentions = dict.fromkeys(left.alphabet + right.alphabet)
    props = tuple(dict.fromkeys(left.props + right.props))
    vocabulary = Vocabulary(Source("<vectors>"), None, props, mentions)
    return Program(vocabulary, terms, tuple(operations), len(operations) - 1, seam=seam)


def _append(
    side: MiterSide, terms: Terms, operations: list[Operation], budget: Budget
) -> list[OneHot]:
    """Copy the program, and return its vectors as read at j."""
    plain, images = remove_markers(side.program, budget)
    base = len(operations)

    def atom(node: Node) -> int:
        return terms.add(node._replace(label=base + node.label) if node.op == "vector" else node)

    for operation in plain.operations:
        operations.append(
            operation.map(lambda term: terms.rewrite(plain.terms, term, atom, budget))
        )
    return [
        {value: terms.atom("vector", base + images[k], "j") for value, k in columns.items()}
        for columns in side.columns
    ]
