"""Two programs to one that accepts the words on which some pair of their vectors differs."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.budget import Budget
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.source import Source
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.translate.brasp_markers import remove_markers


def miter(
    left: Program, right: Program, pairs: Sequence[tuple[str, str]], budget: Budget
) -> Program:
    terms = Terms()
    operations: list[Operation] = []
    ours, theirs = (_append(side, terms, operations, budget) for side in (left, right))
    differs = terms.any(
        terms.combine("xor", [terms.atom("vector", k, "j") for k in (ours[p], theirs[q])])
        for p, q in pairs
    )
    operations.append(Operation("Differ", TRUE, Attention("leftmost", "1", differs, FALSE)))
    mentions = dict.fromkeys(left.alphabet + right.alphabet)
    props = tuple(dict.fromkeys(left.props + right.props))
    vocabulary = Vocabulary(Source("<vectors>"), None, props, mentions)
    return Program(vocabulary, terms, tuple(operations), len(operations) - 1)


def _append(
    program: Program, terms: Terms, operations: list[Operation], budget: Budget
) -> dict[str, int]:
    """Copy the program, and say where each named vector went."""
    plain, images = remove_markers(program, budget)
    base = len(operations)

    def atom(node: Node) -> int:
        return terms.add(node._replace(label=base + node.label) if node.op == "vector" else node)

    for operation in plain.operations:
        operations.append(
            operation.map(lambda term: terms.rewrite(plain.terms, term, atom, budget))
        )
    return {name: base + images[index] for name, index in program.vectors.items()}
