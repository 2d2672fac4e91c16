"""Groups a flat chain of operators and operands into a term, by precedence and by type.

Precedence decides wherever it gives a well-typed term. Where it does not, a count takes in the
Boolean operators after it, as in `#P & Q`, and `?` takes all that stands before it as its test.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from starfree.core.errors import InputError
from starfree.languages.crasp.program import COUNTS, INTEGERS
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.scanner import Token
from starfree.languages.terms import Node

# How tightly each operator holds the operand to its right. Two of one level group to the left.
_LEVELS = {"or": 1, "and": 2, "not": 3, "compare": 4, "if": 5, "add": 6, "subtract": 6}
_LEVELS |= {"multiply": 7, "minus": 8, "count": 8, "window": 8, "counted not": 8}  # as in `#!P`
_PREFIXES = ("not", "counted not", "minus", *COUNTS)
_ON_BOOLEANS = ("or", "and", "not", "counted not", *COUNTS)
_TO_BOOLEANS = ("or", "and", "not", "counted not", "compare")
_MOST_DIGITS = 100  # of a constant, or of the factor of a count, after all sums and products


class Operator(NamedTuple):
    op: str
    token: Token
    label: object = None  # a comparison, a window's distances, or the term between `?` and `:`


class Grouper:
    """Makes the terms of one program's chains."""

    def __init__(self, builder: TermBuilder) -> None:
        self._builder, self._terms = builder, builder.terms
        self._sizes: dict[int, int] = {}  # of each integer: at most so many times the length
        self.mixed: Token | None = None  # the first `|` that stands beside an `&`

    def is_integer(self, term: int) -> bool:
        return self._terms.nodes[term].op in INTEGERS

    def group(self, chain: Sequence[int | Operator]) -> int:
        signs = {item.op: item.token for item in chain if isinstance(item, Operator)}
        if self.mixed is None and "and" in signs:
            self.mixed = signs.get("or")
        try:
            return self._grouped(chain, loose=False)
        except InputError:
            if "if" not in signs:
                raise
        return self._grouped(chain, loose=True)

    def _grouped(self, chain: Sequence[int | Operator], loose: bool) -> int:
        """With `loose`, `? :` holds its operands less tightly than any other operator, as in C."""
        levels = _LEVELS | {"if": 0} if loose else _LEVELS
        operands: list[int] = []
        pending: list[Operator] = []
        for item in chain:
            if isinstance(item, int):
                operands.append(item)
                continue
            if item.op == "not" and pending and pending[-1].op in (*COUNTS, "counted not"):
                item = item._replace(op="counted not")
            if item.op not in _PREFIXES and (loose or item.op != "if"):
                for _ in range(self._reach(item, levels, pending, operands[-1])):
                    self._apply(pending.pop(), operands)
            pending.append(item)
        while pending:
            self._apply(pending.pop(), operands)
        return operands[0]

    def _reach(
        self, infix: Operator, levels: Mapping[str, int], pending: list[Operator], last: int
    ) -> int:
        """How many of the pending operators, innermost first, belong to this one's left operand.

        It takes as many as precedence allows while they are well typed, and end in the type that it
        needs. An integer operator also takes the looser ones, until they have made an integer.
        """
        needs_integer, integer = infix.op not in (*_ON_BOOLEANS, "if"), self.is_integer(last)
        level, reach = max(1, levels[infix.op]), 0  # `? :` groups to the right
        for count, (op, _, _) in enumerate(reversed(pending), 1):
            ill_typed = integer == (op in _ON_BOOLEANS)
            if ill_typed and op in COUNTS:
                return count  # to apply it reports the error
            if ill_typed or (levels[op] < level and (integer or not needs_integer)):
                break
            integer = op not in _TO_BOOLEANS
            reach = count if integer == needs_integer else reach
        return reach

    def _apply(self, operator: Operator, operands: list[int]) -> None:
        op, token, label = operator
        right = operands.pop()
        self.require(token, right, integer=op not in _ON_BOOLEANS)
        if op == "minus":
            node = Node("scale", (right,), -1)
        elif op in _PREFIXES:
            node = Node(op.removeprefix("counted "), (right,), label)
        else:
            left = operands.pop()
            self.require(token, left, integer=op not in (*_ON_BOOLEANS, "if"))
            node = Node(op, (left, right), label)
            if op == "multiply":
                node = self._product(token, left, right)
            elif op == "if":
                assert isinstance(label, int)
                self.require(token, label, integer=True)
                node = Node(op, (left, label, right))
        operands.append(self.add(token, node))

    def _product(self, token: Token, left: int, right: int) -> Node:
        for factor, other in ((left, right), (right, left)):
            if self._terms.nodes[factor].op == "number":
                return Node("scale", (other,), self._terms.nodes[factor].label)
        raise self._builder.error(token, "one side of * must be a number", "as in 3 * #a")

    def add(self, token: Token, node: Node) -> int:
        """The term of a node whose operands have the right types."""
        if node.op == "scale" and (inner := self._terms.nodes[node.operands[0]]).op == "number":
            node = Node("number", (), node.label * inner.label)
        term = self._terms.add(node)
        sizes = [self._sizes.get(k, 1) for k in node.operands]
        if node.op in ("number", "scale"):
            self._sizes[term] = abs(node.label) * max(sizes, default=1)
        elif node.op in INTEGERS:
            self._sizes[term] = sum(sizes) if node.op in ("add", "subtract") else max(sizes)
        if self._sizes.get(term, 1) >= 10**_MOST_DIGITS:
            raise self._too_large(token)
        return term

    def number(self, token: Token) -> int:
        if len(digits := token.lstrip("0") or "0") > _MOST_DIGITS:
            raise self._too_large(token)
        return self.add(token, Node("number", (), int(digits)))

    def _too_large(self, token: Token) -> InputError:
        return self._builder.error(token, f"the limit for a number is {_MOST_DIGITS} digits")

    def require(self, token: Token, term: int, *, integer: bool) -> None:
        """Refuse an operand of the wrong type for the operator at that token."""
        if self.is_integer(term) == integer:
            return
        if integer:
            hint = "#P counts the positions where P holds, and `P ? 1 : 0` is 1 where it does"
            raise self._builder.error(token, f"{token} needs an integer, not a Boolean", hint)
        node, hint = self._terms.nodes[term], "compare it, as in 0 < #a, or add brackets"
        if node.op == "number":
            hint = f'a symbol that is a digit is written in quotes: "{node.label}"'
        raise self._builder.error(token, f"{token} needs a Boolean, not an integer", hint)
