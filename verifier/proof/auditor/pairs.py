"""Terms that read two positions, i and j, and attention by such terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit, Gates
from starfree.runtime.trampoline import Steps, finish

# For each value of a term, the literal that says it is taken. A Boolean has the one key None.
OneHot: TypeAlias = dict[str | None, int]


class Pairs(Gates):
    """Gates over *parts*. A part is a node `i` or `j`: a literal of the circuit, read there."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__(circuit.budget)
        self.circuit = circuit
        self._groups: dict[int, set[tuple[int, ...]]] = defaultdict(set)
        self.declare_exclusive(self.part("i", symbol) for symbol in circuit.symbols.values())

    def part(self, variable: str, literal: int) -> int:
        return literal if literal <= TRUE else self.make(variable, literal & ~1, 0) ^ literal & 1

    def conjoin(self, a: int, b: int) -> int:
        (variable, left, _), (other, right, _) = self.nodes[a >> 1], self.nodes[b >> 1]
        if variable == other and variable in ("i", "j"):
            return self.part(variable, self.circuit.conjoin(left ^ a & 1, right ^ b & 1))
        return super().conjoin(a, b)

    def declare_exclusive(self, terms: Iterable[int]) -> None:
        """No two of these hold together. That saves cases, where they are parts at i."""
        group = tuple(term for term in terms if self.nodes[term >> 1][0] == "i")
        for term in group:
            self._groups[term].add(group)

    def rebuilt(self, root: int, into: Gates, part: Callable[[str, int], int]) -> int:
        """The term's gates once more. `part` takes a part's variable and literal to its image."""
        image = {0: FALSE}
        for node in filter(None, self.cone([root])):
            op, a, b = self.nodes[node]
            if op == "and":
                image[node] = into.conjoin(image[a >> 1] ^ a & 1, image[b >> 1] ^ b & 1)
            else:
                image[node] = part(op, a)
        return image[root >> 1] ^ root & 1

    def literal(self, term: int, fetch: Callable[[int], int] = int) -> int:
        """The term in the circuit. Each part at j goes through `fetch`."""
        return self.rebuilt(term, self.circuit, lambda at, k: fetch(k) if at == "j" else k)

    def parts(self, terms: Iterable[int], variable: str) -> list[int]:
        return [2 * node for node in self.cone(terms) if self.nodes[node][0] == variable]

    def implied(self, true: int) -> dict[int, int]:
        """The values that parts are known to have where this part, or negated part, holds."""
        known = {other & ~1: other & 1 for group in self._groups[true] for other in group}
        return known | {true & ~1: TRUE ^ true & 1}

    def _assuming(self, term: int, true: int) -> int:
        known = self.implied(true)
        return self.rebuilt(term, self, lambda at, k: known.get(own := self.part(at, k), own))

    def attend(
        self, rightmost: bool, mask: Sequence[bool], score: int, value: OneHot, default: OneHot
    ) -> OneHot:
        """Attention among a word's own positions. The default and the result are of the circuit.

        The score is split into cases on what it reads at i, until it reads only j.
        """
        circuit, known = self.circuit, dict[int, OneHot]()
        reads_j = bool(self.parts(value.values(), "j"))

        def case(score: int) -> Steps[OneHot]:
            if score in known:
                return known[score]
            if parts := self.parts([score], "i"):
                test = self.literal(parts[0])
                then = yield case(self._assuming(score, parts[0]))
                otherwise = yield case(self._assuming(score, parts[0] ^ 1))
            else:
                hit = self.literal(score)

                def fetch(literal: int) -> int:
                    return circuit.attend(rightmost, mask, hit, literal)

                test = fetch(TRUE) if reads_j else circuit.exists(mask, hit)
                then, otherwise = {key: self.literal(value[key], fetch) for key in value}, default
            known[score] = select(circuit, test, then, otherwise)
            return known[score]

        return finish(case(score), self.budget)


def select(gates: Gates, test: int, then: OneHot, otherwise: OneHot) -> OneHot:
    keys = then | otherwise
    return {k: gates.choose(test, then.get(k, FALSE), otherwise.get(k, FALSE)) for k in keys}
