"""An expression in the form that suits reasoning about where a word is cut."""

from __future__ import annotations

import math
from collections.abc import Sequence

from starfree.languages.re.expression import ANY, EPSILON, STAR, Expression, as_class, is_nullable
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_FAR = 2**40  # no word is as long


class Halves:
    """Every `cat` has two operands, and a `repeat` is a star or has a class for its operand.

    Other counts are reached by squaring, so the size grows with their logarithm. `lengths` holds a
    lower and an upper bound on the length of each term's words.
    """

    def __init__(self, expression: Expression, budget: Budget) -> None:
        self.terms = Terms()
        self.nullable = [False, True]
        self.lengths: list[tuple[float, float]] = [(math.inf, 0), (0, math.inf)]
        self._budget = budget
        self._epsilon = self._add(EPSILON)
        image: dict[int, int] = {}
        for term, node in expression.nodes(budget).items():
            operands = [image[operand] for operand in node.operands]
            if node.op == "cat":
                image[term] = self._balanced(operands)
            elif node.op == "repeat":
                image[term] = self._repeat(operands[0], *node.label)
            elif (label := as_class(term, expression.terms.nodes)) is not None:
                image[term] = self._add(Node("class", (), label))
            else:
                image[term] = self._add(node._replace(operands=tuple(operands)))
        self.root = image[expression.root]

    def _add(self, node: Node) -> int:
        self._budget.tick()
        term = self.terms.add(node)
        if term == len(self.nullable):
            self.nullable.append(is_nullable(node, [self.nullable[k] for k in node.operands]))
            least, most = self._bounds(node)
            self.lengths.append((min(least, _FAR), most if most < _FAR else math.inf))
        return term

    def _bounds(self, node: Node) -> tuple[float, float]:
        lows, highs = ([self.lengths[k][end] for k in node.operands] for end in (0, 1))
        match node.op:
            case "class":
                return 1, 1
            case "epsilon":
                return 0, 0
            case "cat":
                return sum(lows), sum(highs)
            case "or":
                return min(lows), max(highs)
            case "and":
                return max(lows), min(highs)
            case "repeat":
                return node.label[0], math.inf if node.label[1] is None else node.label[1]
        return 0, math.inf

    def _cat(self, left: int, right: int) -> int:
        if FALSE in (left, right):
            return FALSE
        if self._epsilon in (left, right):
            return right if left == self._epsilon else left
        return self._add(Node("cat", (left, right)))

    def _balanced(self, factors: Sequence[int]) -> int:
        while len(factors) > 1:
            pairs = zip(factors[::2], [*factors[1::2], self._epsilon], strict=False)
            factors = [self._cat(left, right) for left, right in pairs]
        return factors[0]

    def _repeat(self, body: int, least: int, most: int | None) -> int:
        if most == 0:
            return self._epsilon
        node = self.terms.nodes[body]
        if body == TRUE or (node.label == ANY and (least, most) == STAR):
            return TRUE
        if node.op == "class":
            return self._add(Node("repeat", (body,), (least, most)))
        if most is None:
            rest = self._add(Node("repeat", (body,), STAR))
        else:
            rest = self._power(self._add(Node("or", (body, self._epsilon))), most - least)
        return self._cat(self._power(body, least), rest)

    def _power(self, body: int, count: int) -> int:
        made = self._epsilon
        for digit in f"{count:b}":
            made = self._cat(made, made)
            made = self._cat(made, body) if digit == "1" else made
        return made
