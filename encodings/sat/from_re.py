"""Expands a regular expression over the stretches of a word, for those that have no circuit.

There is a gate for each subterm, stretch and cut that the lengths allow, so the size is at most
cubic in the length of the word, however complements and counts are nested.
"""

from __future__ import annotations

from starfree.languages.re.expression import Expression, SymbolClass
from starfree.languages.re.halves import Halves
from starfree.runtime.trampoline import Steps, finish
from starfree.sat.gates import FALSE, TRUE, OpenWord


class Stretches:
    def __init__(self, expression: Expression, word: OpenWord) -> None:
        self._word = word
        self._halves = Halves(expression, word.gates.budget)
        self._known: dict[tuple[int, int, int], int] = {}

    def verdict(self) -> int:
        """The literal for acceptance, if the word ends at its newest position."""
        whole = self._spells(self._halves.root, 0, len(self._word.letters))
        return finish(whole, self._word.gates.budget)

    def _spells(self, term: int, start: int, stop: int) -> Steps[int]:
        """The positions from `start`, and before `stop`, spell a word of the term."""
        halves, gates = self._halves, self._word.gates
        if start == stop:
            return TRUE if halves.nullable[term] else FALSE
        if not halves.lengths[term][0] <= stop - start <= halves.lengths[term][1]:
            return FALSE
        if (term, start, stop) in self._known:
            return self._known[term, start, stop]
        op, operands, label, _ = halves.terms.nodes[term]
        match op:
            case "class":
                made = self._holds(label, start)
            case "cat":
                made = yield self._cuts(operands[0], operands[1], start, stop, start)
            case "repeat" if halves.terms.nodes[operands[0]].op == "class":
                label = halves.terms.nodes[operands[0]].label
                made = gates.all(self._holds(label, position) for position in range(start, stop))
            case "repeat":
                made = yield self._cuts(operands[0], term, start, stop, start + 1)
            case "not":
                made = -(yield self._spells(operands[0], start, stop))
            case _:  # without operands, this is every word
                parts = []
                for operand in operands:
                    parts.append((yield self._spells(operand, start, stop)))
                made = gates.any(parts) if op == "or" else gates.all(parts)
        self._known[term, start, stop] = made
        return made

    def _cuts(self, left: int, right: int, start: int, stop: int, earliest: int) -> Steps[int]:
        (shortest, longest), (least, most) = self._halves.lengths[left], self._halves.lengths[right]
        low = min(max(earliest, start + shortest, stop - most), stop + 1)
        high = max(min(start + longest, stop - least), -1)
        cases = []
        for cut in range(int(low), int(high) + 1):
            if (head := (yield self._spells(left, start, cut))) != FALSE:
                cases.append(self._word.gates.conjoin(head, (yield self._spells(right, cut, stop))))
        return self._word.gates.any(cases)

    def _holds(self, label: SymbolClass, position: int) -> int:
        word = self._word
        listed = word.gates.any(
            word.symbol(s, position) for s in label.listed(word.signature.index)
        )
        return -listed if label.negated else listed
