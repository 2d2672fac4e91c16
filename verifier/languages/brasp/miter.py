"""Two programs to one that accepts the words on which some pair of their vectors differs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget


class Vectors(NamedTuple):
    program: Program
    indices: Sequence[int]  # of its operations


def miter(ours: Vectors, theirs: Vectors, budget: Budget) -> Program:
    terms, left, right = Terms(), ours.program, theirs.program
    operations: list[Operation] = []
    smaller, larger = sorted((ours, theirs), key=lambda side: len(side.program.operations))
    first, seam = _append(smaller, terms, operations, budget), len(operations)
    pairs = zip(first, _append(larger, terms, operations, budget), strict=True)
    differs = terms.any(
        terms.combine("xor", [terms.atom("vector", k, "j") for k in pair]) for pair in pairs
    )
    operations.append(Operation("Differ", TRUE, Attention("leftmost", "1", differs, FALSE)))
    mentions = dict.fromkeys(left.alphabet + right.alphabet)
    props = tuple(dict.fromkeys(left.props + right.props))
    vocabulary = Vocabulary(Source("<vectors>"), None, props, mentions)
    return Program(vocabulary, terms, tuple(operations), len(operations) - 1, seam=seam)


def _append(side: Vectors, terms: Terms, operations: list[Operation], budget: Budget) -> list[int]:
    """Copy the program, and say where the vectors went."""
    plain, images = remove_markers(side.program, budget)
    base = len(operations)

    def atom(node: Node) -> int:
        return terms.add(node._replace(label=base + node.label) if node.op == "vector" else node)

    for operation in plain.operations:
        operations.append(
            operation.map(lambda term: terms.rewrite(plain.terms, term, atom, budget))
        )
    return [base + images[index] for index in side.indices]
