"""A regular expression to its minimal DFA: a product for `&` and `|`, and a subset construction for
concatenation and repeats, minimised at every step. Only the symbol's tracks are ever tested.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from starfree.automata import atoms
from starfree.automata.dfa import Dfa
from starfree.automata.inclusion import inclusions
from starfree.automata.kernel._kernel import Automaton, chain
from starfree.automata.tracks import Tracks
from starfree.languages.re.expression import Expression, SymbolClass
from starfree.languages.terms import TRUTH, Node
from starfree.runtime.budget import Budget

_ONLY_LEFT = (0, 0, 1, 0)
_ANY_SIZE = 2**31 - 1


class TooManyStates(Exception):
    """Some step of the construction passed the size that the caller allowed."""


def re_to_dfa(
    expression: Expression, tracks: Tracks, budget: Budget, backward: bool = False
) -> Automaton:
    """The minimal automaton, right on the empty word too. `backward` reads words from the end."""
    return ExpressionCompiler(tracks, budget).whole(expression, backward)


class ExpressionCompiler:
    """Builds the automata of terms. Raises `TooManyStates` when a step passes `most` states."""

    def __init__(self, tracks: Tracks, budget: Budget, most: int = _ANY_SIZE) -> None:
        self._tracks = tracks
        self._budget = budget
        self._most = most
        self._settings = budget.configuration.expressions
        self._nonempty = atoms.nonempty(budget)
        self._epsilon = self._nonempty.complement(budget.check)

    def whole(self, expression: Expression, backward: bool) -> Automaton:
        nodes, built = expression.nodes(self._budget), dict[int, Automaton]()
        uses = Counter(operand for node in nodes.values() for operand in node.operands)
        for term, node in nodes.items():
            operands = [built[operand] for operand in node.operands]
            built[term] = self.build(node, operands[::-1] if backward else operands)
            for operand in node.operands:
                uses[operand] -= 1
                if not uses[operand]:
                    del built[operand]
        return built[expression.root]

    def build(self, node: Node, operands: Sequence[Automaton]) -> Automaton:
        """The automaton of a node, given those of its operands."""
        self._budget.check()
        match node.op:
            case "class":
                return self._symbol_class(node.label)
            case "not":
                return operands[0].complement(self._budget.check)
            case "and" | "or":
                return self._join(TRUTH[node.op], operands)
            case "cat":
                return self._concatenate(operands)
            case "repeat":
                return self._repeat(operands[0], *node.label)
            case "epsilon":
                return self._epsilon
        nothing = atoms.nothing(self._budget)
        return nothing if node.op == "false" else nothing.complement(self._budget.check)

    def _symbol_class(self, label: SymbolClass) -> Automaton:
        listed = label.listed(self._tracks.signature.index)
        nodes: list[tuple[int, int, int]] = []
        inside, outside = (~2, ~1) if label.negated else (~1, ~2)
        # Each symbol's code is a path in one binary tree, which is closed from its leaves up.
        refs = {tuple(self._tracks.of_symbol(symbol)): inside for symbol in listed}
        for depth in range(self._tracks.signature.width, 0, -1):
            for path in [path for path in refs if len(path) == depth]:
                self._budget.tick()
                above, track = path[:-1], path[-1][0]
                if above not in refs:
                    low, high = (refs.get((*above, (track, bit)), outside) for bit in (False, True))
                    nodes += [] if low == high else [(track, low, high)]
                    refs[above] = low if low == high else len(nodes) - 1
        return Automaton.of(nodes, [refs.get((), outside), ~2, ~2], [0, 1, 0], self._budget.check)

    def _product(self, left: Automaton, right: Automaton, table: Sequence[int]) -> Automaton:
        self._budget.check()
        made = left.product(right, table, self._budget.check)
        if made.states > self._most:
            raise TooManyStates
        return made

    def _chain(
        self, parts: Sequence[Automaton], least: int, loops: bool = False, most: int = _ANY_SIZE
    ) -> Automaton:
        """Concatenate at least the first `least` parts. With `loops`, the last may repeat.

        If the subsets explode, start again, and drop from each subset the states that another
        subsumes.
        """
        self._budget.check()
        most, poll = min(most, self._most), self._budget.check
        modest = self._modest(parts)
        made = chain(parts, least, loops, min(most, modest), poll)
        if made is None and most > modest:
            small = [part for part in parts if part.states <= self._settings.inclusion_states]
            if sum(part.states**2 for part in small) > self._settings.inclusion_pairs:
                small = []
            found = {part: inclusions(Dfa(part, self._tracks), self._budget) for part in set(small)}
            made = chain(parts, least, loops, most, poll, [found.get(part, b"") for part in parts])
        if made is None:
            raise TooManyStates
        return made

    def _modest(self, parts: Sequence[Automaton]) -> int:
        """A number of subsets that is no sign of an explosion."""
        states = sum(part.states for part in parts)
        return self._settings.subsets + self._settings.subsets_per_state * states

    def _join(self, table: Sequence[int], operands: Sequence[Automaton]) -> Automaton:
        heap = [(operand.size, serial, operand) for serial, operand in enumerate(operands)]
        heapq.heapify(heap)  # smallest first
        while len(heap) > 1:
            (_, serial, left), (_, _, right) = heapq.heappop(heap), heapq.heappop(heap)
            made = self._product(left, right, table)
            heapq.heappush(heap, (made.size, serial, made))
        return heap[0][2]

    def _concatenate(self, factors: Sequence[Automaton]) -> Automaton:
        """Try from both ends: a prefix, as in `.*a.{40}.*`, can need far more states than any
        suffix.
        """
        for way in (1, -1) if len(factors) > 2 else ():
            with suppress(TooManyStates):
                return self._fold(factors, way, 8 * self._modest(factors))
        return self._fold(factors, 1, _ANY_SIZE)

    def _fold(self, factors: Sequence[Automaton], way: int, most: int) -> Automaton:
        """Concatenate from one end, and minimise whenever the new factors outgrow the rest."""
        parts, waiting = list[Automaton](), 0
        for factor in factors[::way]:
            waiting += factor.states if parts else 0
            parts.append(factor)
            if waiting >= parts[0].states:
                parts, waiting = [self._chain(parts[::way], len(parts), most=most)], 0
        return self._chain(parts[::way], len(parts), most=most) if len(parts) > 1 else parts[0]

    def _repeat(self, body: Automaton, least: int, most: int | None) -> Automaton:
        if most == 0:
            return self._epsilon
        if body.accepts([]):
            least, body = 0, self._product(body, self._nonempty, TRUTH["and"])
        shorten = self._settings.shorten_repeats and most is not None and most > least + 2
        if shorten and self._absorbs(body):
            most = max(least, 1)
        copies = max(least, 1) if most is None else most
        if copies > self._most:
            raise TooManyStates
        made = self._chain([body] * copies, max(least, 1), loops=most is None)
        return made if least else self._product(made, self._epsilon, TRUTH["or"])

    def _absorbs(self, body: Automaton) -> bool:
        """Whether two of its words in a row are always one, so that more copies add nothing."""
        surplus = self._product(self._chain([body, body], 2), body, _ONLY_LEFT)
        return surplus.states == 1 and not surplus.accepts([])
