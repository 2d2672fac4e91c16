"""Runs a counting program on one word, straight from the definition."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import accumulate

from starfree.core.words import Word
from starfree.languages.crasp.program import COMPARISONS, INTEGERS, CountingProgram
from starfree.languages.terms import Node
from starfree.results import Run
from starfree.runtime.budget import Budget

_POSITIONWISE: dict[str, Callable[..., int]] = {
    "not": operator.not_,
    "and": operator.and_,
    "or": operator.or_,
    "add": operator.add,
    "subtract": operator.sub,
    "min": min,
    "max": max,
    "if": lambda test, then, otherwise: then if test else otherwise,
}


def evaluate(program: CountingProgram, word: Word, budget: Budget) -> Run:
    nodes, output = program.terms.nodes, program.output
    values: dict[int, Sequence[int]] = {}
    for term in program.terms.below(program.rules.values(), budget):
        budget.check()
        values[term] = _values(nodes[term], [values[k] for k in nodes[term].operands], word)
    vectors = {
        name: tuple(values[term]) if nodes[term].op in INTEGERS else _bits(values[term])
        for name, term in program.rules.items()
    }
    return Run(bool(word and values[output][-1]), word, vectors)


def _values(node: Node, operands: list[Sequence[int]], word: Word) -> Sequence[int]:
    """A term at every position, given its operands there."""
    positions = range(len(word))
    match node.op:
        case "false" | "true":
            return [node.op == "true"] * len(word)
        case "number":
            return [node.label] * len(word)
        case "symbol":
            return [symbol == node.label for symbol in word.symbols]
        case "mod":
            modulus, remainder = node.label
            return [i % modulus == remainder for i in positions]
        case "compare":
            return list(map(COMPARISONS[node.label], *operands))
        case "scale":
            return [node.label * value for value in operands[0]]
        case "count":
            return list(accumulate(map(int, operands[0])))
        case "window":
            nearest, farthest = node.label
            before = [0, *accumulate(map(int, operands[0]))]  # the count strictly before a position
            return [
                before[max(0, i - nearest + 1)] - before[max(0, i - farthest)] for i in positions
            ]
    return list(map(_POSITIONWISE[node.op], *operands))


def _bits(truths: Sequence[int]) -> int:
    return int("".join("1" if holds else "0" for holds in reversed(truths)) or "0", 2)
