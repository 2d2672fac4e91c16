"""Interned terms: Boolean operators over the atoms and binders of any language.

A term is an index into the store of one input. Operands come before the terms that use them, so a
pass is a loop over `below(roots)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from starfree.runtime.budget import Budget

FALSE, TRUE = 0, 1
BINDERS = ("exists", "forall")


class Node(NamedTuple):
    """An operator with its operands, or an atom."""

    op: str
    operands: tuple[int, ...] = ()
    label: Any = None  # what an atom names: a symbol, a vector, a modulus and a remainder
    variables: tuple[str, ...] = ()  # the positions that an atom reads, or a binder binds


class Terms:
    """The store of one input's terms. Equal nodes are one term."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._index: dict[Node, int] = {}
        self.add(Node("false"))
        self.add(Node("true"))

    def add(self, node: Node) -> int:
        """The term for this node, exactly as it is."""
        term = self._index.setdefault(node, len(self.nodes))
        if term == len(self.nodes):
            self.nodes.append(node)
        return term

    def atom(self, op: str, label: object, *variables: str) -> int:
        return self.add(Node(op, (), label, variables))

    def below(self, roots: Iterable[int], budget: Budget) -> list[int]:
        """The roots and all their subterms, operands first."""
        seen = set(roots)
        stack = list(seen)
        while stack:
            budget.tick()
            for operand in self.nodes[stack.pop()].operands:
                if operand not in seen:
                    seen.add(operand)
                    stack.append(operand)
        return sorted(seen)

    def extend_free_variables(self, free: list[frozenset[str]], budget: Budget) -> None:
        """Make `free` list the free variables of every term so far."""
        for node in self.nodes[len(free) :]:
            budget.tick()
            below = [free[k] for k in node.operands]
            if node.op in BINDERS:
                free.append(below[0].difference(node.variables))
            elif below:
                free.append(below[0] if below[0] >= below[-1] else below[0] | below[-1])
            else:
                free.append(frozenset(node.variables))

    def rewrite(self, source: Terms, root: int, atom: Callable[[Node], int], budget: Budget) -> int:
        """A term of `source` with its atoms replaced and its constants folded away."""
        image = {FALSE: FALSE, TRUE: TRUE}
        for term in source.below([root], budget):
            node = source.nodes[term]
            if node.op == "shift":  # of an atom, whose image must be an atom too
                image[term] = self.add(node._replace(operands=(image[node.operands[0]],)))
            elif node.operands:
                image[term] = self.combine(node.op, [image[k] for k in node.operands])
            elif term > TRUE:
                image[term] = atom(node)
        return image[root]

    def moved(self, root: int, variable: str, budget: Budget) -> int:
        """A term without binders, with all its atoms read at that one variable."""
        image: dict[int, int] = {}
        for term in self.below([root], budget):
            op, operands, label, variables = self.nodes[term]
            operands = tuple(image[k] for k in operands)
            image[term] = self.add(Node(op, operands, label, variables and (variable,)))
        return image[root]

    def combine(self, op: str, operands: Sequence[int]) -> int:
        """An operator applied, or something simpler that means the same."""
        if op == "not":
            return self.negate(operands[0])
        if op == "if":
            test, then, otherwise = operands
            if test <= TRUE or then == otherwise:
                return then if test else otherwise
            return self.add(Node(op, (test, then, otherwise)))
        left, right = operands
        if op == "equal":
            constants = self.nodes[left].op == self.nodes[right].op == "value"
            settled = left == right or constants
            return int(left == right) if settled else self.add(Node(op, (left, right)))
        table = TRUTH[op]
        if left <= TRUE:
            return self._unary(table[2 * left : 2 * left + 2], right)
        if right <= TRUE:
            return self._unary(table[right::2], left)
        if left == right:
            return self._unary(table[::3], left)
        return self.add(Node(op, (left, right)))

    def _unary(self, table: tuple[int, ...], term: int) -> int:
        return table[0] if table[0] == table[1] else term if table[1] else self.negate(term)

    def negate(self, term: int) -> int:
        if term <= TRUE:
            return TRUE - term
        node = self.nodes[term]
        return node.operands[0] if node.op == "not" else self.add(Node("not", (term,)))

    def all(self, terms: Iterable[int]) -> int:
        result = TRUE
        for term in terms:
            result = self.combine("and", (result, term))
        return result

    def any(self, terms: Iterable[int]) -> int:
        result = FALSE
        for term in terms:
            result = self.combine("or", (result, term))
        return result

    def choose(self, test: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        return self.any((self.all((test, then)), self.all((self.negate(test), otherwise))))


# The value of each binary operator on 00, 01, 10 and 11.
TRUTH = {
    "and": (0, 0, 0, 1),
    "or": (0, 1, 1, 1),
    "xor": (0, 1, 1, 0),
    "implies": (1, 1, 0, 1),
    "iff": (1, 0, 0, 1),
}
