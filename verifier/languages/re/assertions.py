"""The assertions of Python's patterns, as terms. They test a position, and read no symbol.

`ahead` and `behind` have one operand, and their label says whether it must match or must not. Every
anchor is spelled out in these two. No `Expression` has them: see `lookarounds`.
"""

from __future__ import annotations

import re
from functools import cache

from starfree.languages.re.characters import matched
from starfree.languages.re.expression import ANY, EPSILON, SymbolClass
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget

_NEWLINE = SymbolClass(frozenset("\n"))


def lookaround(terms: Terms, behind: bool, positive: bool, body: int) -> int:
    return terms.add(Node("behind" if behind else "ahead", (body,), positive))


def anchor(terms: Terms, spelling: str, flags: int) -> int:
    """One of `^`, `$`, `\\A`, `\\Z`, `\\z`, `\\b` and `\\B`."""

    def beside(behind: bool, positive: bool, label: SymbolClass) -> int:
        return lookaround(terms, behind, positive, terms.atom("class", label))

    def joined(op: str, *operands: int) -> int:
        return terms.add(Node(op, operands))

    if spelling in ("^", "$") and flags & re.MULTILINE:
        return beside(spelling == "^", False, _NEWLINE._replace(negated=True))
    if spelling == "$":  # it also matches before a line break that ends the word
        last = joined("cat", terms.atom("class", _NEWLINE), beside(False, False, ANY))
        return joined("or", beside(False, False, ANY), lookaround(terms, False, True, last))
    if spelling not in (r"\b", r"\B"):
        return beside(spelling in ("^", r"\A"), False, ANY)
    word = matched(r"\w", flags & re.ASCII)
    cases = [
        joined("cat", beside(True, left, word), beside(False, left == (spelling == r"\B"), word))
        for left in (True, False)
    ]
    if spelling == r"\B" and not re.match(r"\B", ""):  # before Python 3.14, never in an empty word
        somewhere = joined("or", beside(True, True, ANY), beside(False, True, ANY))
        return joined("cat", joined("or", *cases), somewhere)
    return joined("or", *cases)


def without_idle_anchors(terms: Terms, root: int, budget: Budget) -> int:
    """The term without the anchors that always hold, as those of `^a|b$` do in a whole match."""
    starts = {anchor(terms, "^", 0), anchor(terms, "^", re.MULTILINE)}
    ends = {anchor(terms, "$", 0), anchor(terms, "$", re.MULTILINE), anchor(terms, r"\Z", 0)}
    epsilon = terms.add(EPSILON)

    @cache
    def trimmed(term: int, end: int) -> int:
        """`end` is 0 for the start of the word, and -1 for its end."""
        budget.tick()
        op, operands, count, _ = node = terms.nodes[term]
        if term in (ends if end else starts):
            return epsilon
        if op == "or" or (op == "repeat" and count[1] == 1):
            return terms.add(node._replace(operands=tuple(trimmed(k, end) for k in operands)))
        if op != "cat":
            return term
        parts = list(operands)
        while len(parts) > 1 and trimmed(parts[end], end) == epsilon:
            parts.pop(end)
        parts[end] = trimmed(parts[end], end)
        return terms.add(Node("cat", tuple(parts))) if len(parts) > 1 else parts[0]

    return trimmed(trimmed(root, 0), -1)


def has_assertions(terms: Terms, root: int, budget: Budget) -> bool:
    return any(terms.nodes[k].op in ("ahead", "behind") for k in terms.below([root], budget))
