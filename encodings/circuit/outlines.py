"""The terms of a program as literals.

A term that reads one position is a literal of the circuit. A score or a value may read both i and
j, and is then an *outline*: a Boolean function, in a graph of its own, of its *parts*, which are
the largest subterms that read one position.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from starfree.circuit.extremes import monotone_order
from starfree.circuit.graph import FALSE, TRUE, Circuit, NodeMap, negate, node_of
from starfree.core.words import Signature
from starfree.languages import terms
from starfree.languages.terms import TRUTH, Node, Terms

_I, _J, _BOTH = 1, 2, 3  # the positions that a term reads, as bits


class Outlines:
    """Each term is lowered once. `vectors` must have the operations that a term reads."""

    def __init__(self, source: Terms, circuit: Circuit) -> None:
        self.vectors: dict[int, int] = {}
        self._nodes = source.nodes
        self._circuit = circuit
        self._graph = Circuit(Signature((), ()), circuit.budget)
        # By term: its literal, in the graph if it reads both positions, and the positions.
        self._lowered = {terms.FALSE: (FALSE, 0), terms.TRUE: (TRUE, 0)}
        self._inputs: dict[tuple[int, int], int] = {}  # of the graph, by part and position
        self._parts: dict[int, tuple[int, int]] = {}  # the inverse

    def literal(self, term: int) -> int:
        """Of a term that reads one position."""
        return self._lower(term)[0]

    def outline(self, term: int) -> int:
        return self._outlined(*self._lower(term))

    def parts(self, outline: int, variable: str) -> dict[int, int]:
        """The outline's inputs that stand for parts at i, or at j, each with that part."""
        wanted, parts = _I if variable == "i" else _J, self._parts
        return {k: parts[k][0] for k in self._graph.support(outline) if parts[k][1] == wanted}

    def key(self, outline: int) -> list[int] | None:
        """Its parts at j, as the bits of a number with which it grows. See extremes.py."""
        parts = self.parts(outline, "j")
        if len(parts) > self._circuit.budget.configuration.circuit.max_key_bits:
            return None
        order = monotone_order(self._graph, outline, list(parts))
        return order and [negate(parts[node_of(k)], k != node_of(k)) for k in order]

    def cofactor(self, outline: int, values: Mapping[int, bool]) -> int:
        """The outline with these inputs fixed."""
        image = NodeMap(self._graph)
        for node, value in values.items():
            image[node] = TRUE if value else FALSE
        return self._graph.composed(self._graph, outline, image)

    def filled(
        self, outline: int, at_i: Callable[[int], int] = int, at_j: Callable[[int], int] = int
    ) -> int:
        """The outline in the circuit, with each part passed through the function for its place."""
        image = NodeMap(self._graph)
        for node in self._graph.support(outline):
            part, position = self._parts[node]
            image[node] = at_i(part) if position == _I else at_j(part)
        return self._circuit.composed(self._graph, outline, image)

    def _outlined(self, literal: int, reads: int) -> int:
        if reads == _BOTH or literal in (FALSE, TRUE):
            return literal
        part = node_of(literal), reads
        if (node := self._inputs.get(part)) is None:
            node = self._inputs[part] = self._graph.latch()  # it is never fed, and so is free
            self._parts[node] = part
        return negate(node, literal != part[0])

    def _lower(self, root: int) -> tuple[int, int]:
        lowered, nodes, stack = self._lowered, self._nodes, [root]
        while root not in lowered:
            op, operands, _, variables = node = nodes[stack[-1]]
            if not operands:
                made = self._atom(node), _I if variables[0] == "i" else _J
            elif (left := lowered.get(operands[0])) is None:
                stack.append(operands[0])
                continue
            elif op == "not":
                made = negate(left[0]), left[1]
            elif (right := lowered.get(operands[1])) is None:
                stack.append(operands[1])
                continue
            elif (reads := left[1] | right[1]) == _BOTH:
                a, b = self._outlined(*left), self._outlined(*right)
                made = self._graph.apply(TRUTH[op], a, b), reads
            else:
                made = self._circuit.apply(TRUTH[op], left[0], right[0]), reads
            lowered[stack.pop()] = made
        return lowered[root]

    def _atom(self, node: Node) -> int:
        if node.op == "vector":
            return self.vectors[node.label]
        if node.op == "mod":
            return self._circuit.modulo(*node.label)
        return (self._circuit.symbol if node.op == "symbol" else self._circuit.prop)(node.label)
