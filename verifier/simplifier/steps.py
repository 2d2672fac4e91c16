"""Proves that one operation can replace another.

The proof is made in a *window*: the operations that the two read, to some depth. A Boolean vector
beyond that is a cut point, and becomes a free proposition. What holds for all values of those holds
for the real ones, and the question stays small however large the program is.

A cut point has values at the markers too, where a proposition has none. So in the question the
markers are ordinary symbols, and only the words that have them at the right ends count.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from starfree.core.names import MARKERS, Namer
from starfree.core.options import Options
from starfree.core.words import Signature, Word
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.portfolio.strategy import solve
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.languages.brasp.program import Attention, Operation
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget
from starfree.simplifier.netlist import Netlist
from starfree.translate.routes import to_program


class Window(NamedTuple):
    """Indices of operations, each in order."""

    inside: list[int]
    cut: list[int]


def window_of(netlist: Netlist, operations: list[Operation], depth: float) -> Window:
    """Depth 0 has only the categorical vectors, depth 1 also the position-wise ones, and each
    further step one more level of attention."""
    left = {k: depth for operation in operations for k in netlist.reads(operation)}
    inside, cut = list[int](), list[int]()
    while left:
        netlist.budget.tick()
        operation = netlist.operations[index := max(left)]
        room = left.pop(index) - (operation.attention is not None)
        if room < 1 and not netlist.program.is_categorical(index):
            cut.append(index)
            continue
        inside.append(index)
        for k in netlist.reads(operation):
            left[k] = max(left.get(k, -math.inf), room)
    return Window(inside[::-1], cut[::-1])


class StepQuestion:
    """Is there a word, and a position in it, where the two operations differ?"""

    def __init__(self, netlist: Netlist, symbols: tuple[str, ...], window: Window) -> None:
        self._net, program = netlist, netlist.program
        self._terms = Terms()
        self._operations: list[Operation] = []
        self._markers = [
            m for m, has in zip(MARKERS, (program.bos, program.eos), strict=True) if has
        ]
        namer = Namer([*symbols, *program.props, *netlist.labels])
        self._letters = {marker: namer.fresh(f"{marker}_symbol") for marker in self._markers}
        self._symbols = (*symbols, *self._letters.values())
        self._images = {k: Node("prop", (), namer.fresh(f"cut{k}")) for k in window.cut}
        self._props = {node.label for node in self._images.values()}
        for index in window.inside:
            self._images[index] = Node("vector", (), self._copy(netlist.operations[index]))

    def decide(
        self, old: Operation, new: Operation, categorical: bool, budget: Budget
    ) -> EngineResult:
        """A word in the result refutes the step only if the window cuts nothing off."""
        terms = self._terms
        pair = [terms.atom("vector", self._copy(each), "j") for each in (old, new)]
        differ = terms.negate(terms.combine("equal" if categorical else "iff", pair))
        self._add(terms.all([self._somewhere(differ), terms.negate(self._misplaced_marker())]))
        signature = Signature(tuple(sorted(self._symbols)), tuple(sorted(self._props)))
        vocabulary = Vocabulary(Source("<step>"), signature.symbols, signature.props)
        miter = to_program(ExtendedProgram(vocabulary, terms, tuple(self._operations)), budget)
        found = solve(
            Problem("empty", (miter,), signature), Options(jobs=1), budget, lambda _: None
        )
        if found.word is None:
            return found
        inner = slice("BOS" in self._markers, len(found.word) - ("EOS" in self._markers))
        return replace(found, word=Word(found.word.symbols[inner], found.word.props[inner]))

    def _add(self, value: int, attention: Attention | None = None) -> int:
        """Define a vector, and return it as read at i."""
        self._operations.append(Operation(f"V{len(self._operations)}", value, attention))
        return self._terms.atom("vector", len(self._operations) - 1, "i")

    def _somewhere(self, score: int) -> int:
        return self._add(TRUE, Attention("leftmost", "1", score, FALSE))

    def _misplaced_marker(self) -> int:
        """A marker must be just where there is no neighbour, and has no propositions."""
        terms, wrong = self._terms, []
        own = [
            terms.atom("prop", p, "j") for p in self._props.intersection(self._net.program.props)
        ]
        for marker, letter in self._letters.items():
            at_end = self._add(
                FALSE, Attention("rightmost", "j<i" if marker == "BOS" else "i<j", TRUE, TRUE)
            )
            at_end = terms.add(terms.nodes[at_end]._replace(variables=("j",)))
            here = terms.atom("symbol", letter, "j")
            wrong += [terms.combine("xor", (at_end, here)), terms.all([here, terms.any(own)])]
        return self._somewhere(terms.any(wrong)) if wrong else FALSE

    def _copy(self, operation: Operation) -> int:
        terms, source = self._terms, self._net.terms
        _, value, attention = operation.map(
            lambda k: terms.rewrite(source, k, self._atom, self._net.budget)
        )
        if attention is not None and attention.default is None:  # spell out its two fall-backs
            unreached = terms.moved(value, "i", self._net.budget)  # a default of the right type
            at_eos = self._add(value, Attention("rightmost", "1", TRUE, unreached))
            attention = attention._replace(
                default=self._add(value, attention._replace(score=TRUE, default=at_eos))
            )
        self._add(value, attention)
        return len(self._operations) - 1

    def _atom(self, node: Node) -> int:
        op, _, label, variables = node
        if op == "vector":
            op, _, label, _ = self._images[label]
        elif op == "marker":
            op, label = "symbol", self._letters[label]
        elif op == "value":
            label = self._letters.get(label, label)
        elif op == "mod":  # BOS is now at position 1
            label = label[0], (label[1] + ("BOS" in self._markers)) % label[0]
        elif op == "prop":
            self._props.add(label)
        return self._terms.atom(op, label, *variables)
