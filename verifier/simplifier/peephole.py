"""Rewrites of a term that hold whatever its atoms mean."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from starfree.languages.bitsets import connect
from starfree.languages.terms import FALSE, TRUE, TRUTH, Terms
from starfree.runtime.budget import Budget

_FIRST, _SECOND, _ALL = 0b1100, 0b1010, 0b1111  # truth tables over two leaves


def is_connective(terms: Terms, term: int) -> bool:
    return terms.nodes[term].op in TRUTH or terms.nodes[term].op == "not"


def size(terms: Terms, root: int, budget: Budget) -> int:
    """How many atoms and values the term has when it is written out."""
    sizes: dict[int, int] = {}
    for term in terms.below([root], budget):
        sizes[term] = sum(map(sizes.__getitem__, terms.nodes[term].operands)) or int(term > TRUE)
    return sizes[root]


def leaves(terms: Terms, root: int, budget: Budget) -> list[int]:
    """The Boolean subterms that the connectives at the top of the term join."""
    reached = {root}
    for term in reversed(terms.below([root], budget)):
        if term in reached and is_connective(terms, term):
            reached.update(terms.nodes[term].operands)
    return sorted(k for k in reached if k > TRUE and not is_connective(terms, k))


def tidied(terms: Terms, root: int, budget: Budget) -> int:
    """The term with each part that has at most two different leaves in its shortest form."""
    image: dict[int, int] = {}
    support: dict[int, set[int]] = {}  # by image: its leaves, or three of them
    for term in terms.below([root], budget):
        node = terms.nodes[term]
        new = term
        if node.operands and node.op != "shift":
            new = terms.combine(node.op, [image[k] for k in node.operands])
        if not is_connective(terms, new):
            support[new] = {new} - {FALSE, TRUE}
        elif new not in support:
            below = (support.get(k) or leaves(terms, k, budget) for k in terms.nodes[new].operands)
            found = sorted(set[int]().union(*below))[:3]
            if len(found) <= 2 and size(terms, new, budget) > len(found):
                new = _shortest(terms, new, found, budget)
                found = leaves(terms, new, budget)
            support[new] = set(found)
        image[term] = new
    return image[root]


def _shortest(terms: Terms, root: int, pair: list[int], budget: Budget) -> int:
    tables = {FALSE: 0, TRUE: _ALL} | dict(zip(pair, (_FIRST, _SECOND), strict=False))
    for term in terms.below([root], budget):
        op, operands, _, _ = terms.nodes[term]
        if term not in tables and is_connective(terms, term) and set(operands) <= tables.keys():
            first, last = tables[operands[0]], tables[operands[-1]]
            tables[term] = first ^ _ALL if op == "not" else connect(op, first, last, _ALL)
    wanted = tables[root]
    signed = [[(k, tables[k]), (terms.negate(k), tables[k] ^ _ALL)] for k in pair]
    for term, table in [(FALSE, 0), (TRUE, _ALL), *signed[0], *signed[-1]]:
        if table == wanted:
            return term
    return next(
        terms.combine(op, (a, b))
        for (a, first), (b, second) in product(*signed)
        for op in ("and", "or", "xor", "iff")
        if connect(op, first, second, _ALL) == wanted
    )


def with_one_part_less(terms: Terms, root: int, budget: Budget) -> Iterator[int]:
    """The term with one operand of a connective, or a branch of an `if`, in place of the whole."""
    order = terms.below([root], budget)
    for old in reversed(order):
        node = terms.nodes[old]
        for new in node.operands[-2:] if node.op in TRUTH or node.op == "if" else ():
            image = {old: new}
            for term in order:
                op, operands, _, _ = terms.nodes[term]
                if term != old and not image.keys().isdisjoint(operands):
                    image[term] = terms.combine(op, [image.get(k, k) for k in operands])
            yield image[root]
