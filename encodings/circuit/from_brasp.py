"""B-RASP to the two-way circuit.

A `before` or `after` node cannot read i. So a score is split on its parts that read only i, until
each case reads only j. A case takes one node for "found", and one for each part of the value that
reads only j. The farthest hit is the nearest one that has no other hit beyond it. All
nodes of one case have the same hit, which lets a proof treat them as reading one position.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from starfree.circuit.graph import FALSE, TRUE, Circuit, negate, node_of
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import MASKS, Attention, Program
from starfree.languages.terms import TRUTH, Node, Terms
from starfree.logic.decomposition import ScoreDecomposition
from starfree.runtime.trampoline import Steps, finish


class TooManyCases(Exception):
    """A score depends on i in so many ways that its circuit is not worth making."""


def from_brasp(program: Program, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    plain, _ = remove_markers(program, circuit.budget)
    lowering = _Lowering(plain.terms, circuit)
    for index in plain.needed(circuit.budget):
        if plain.seam and index >= plain.seam and not circuit.border:
            circuit.begin_second_side()
        _, value, attention = plain.operations[index]
        term = lowering.outline(value)
        made = lowering.value(term) if attention is None else lowering.attend(attention, term)
        lowering.vectors[index] = circuit.vector(made)
    output = lowering.vectors[plain.output]
    return _lookup(circuit, "leftmost", "j<=i", TRUE, output) if plain.at == "first" else output


def _lookup(circuit: Circuit, tie: str, mask: str, hit: int, value: int) -> int:
    """Attention whose score and value read only j, with the default false."""
    before, here, after = MASKS[mask]
    far, near = ("after", "before") if tie == "rightmost" else ("before", "after")
    reaches_far, reaches_near = (after, before) if tie == "rightmost" else (before, after)
    found = circuit.nearest(near, hit, value) if reaches_near else FALSE
    found = circuit.choose(hit if here else FALSE, value, found)
    if not reaches_far:
        return found
    farthest = circuit.conjoin(hit, negate(circuit.nearest(far, hit, TRUE)))
    beyond = circuit.nearest(far, farthest, TRUE)
    return circuit.disjoin(
        circuit.nearest(far, farthest, value), circuit.conjoin(negate(beyond), found)
    )


def _exists(circuit: Circuit, tie: str, mask: str, hit: int, value: int) -> int:
    """The same where the value is true, so that it does not matter which hit is taken."""
    before, here, after = MASKS[mask]
    sides = ["before"] * before + ["after"] * after
    return circuit.any([hit if here else FALSE, *(circuit.nearest(s, hit, TRUE) for s in sides)])


class _Lowering(ScoreDecomposition[int]):
    def __init__(self, source: Terms, circuit: Circuit) -> None:
        super().__init__(source, FALSE, TRUE, circuit.budget)
        self.circuit = circuit
        self.vectors: dict[int, int] = {}

    def atom(self, node: Node) -> int:
        if node.op == "vector":
            return self.vectors[node.label]
        if node.op == "mod":
            return self.circuit.modulo(*node.label)
        return (self.circuit.symbol if node.op == "symbol" else self.circuit.prop)(node.label)

    def connect(self, op: str, operands: Sequence[int]) -> int:
        return negate(operands[0]) if op == "not" else self.circuit.apply(TRUTH[op], *operands)

    def is_negation(self, value: int) -> bool:
        return value != node_of(value)

    def is_symbol(self, value: int) -> bool:
        return self.circuit.op(value) == "symbol"

    def attend(self, attention: Attention, value: int) -> int:
        circuit, (tie, mask, whole, given) = self.circuit, attention
        assert given is not None  # it went with the markers
        default = self.value(self.outline(given))
        look = _lookup if self.split(value, "j") else _exists
        known, limits = dict[int, int](), self.budget.configuration.circuit

        def case(score: int) -> Steps[int]:
            if score in known:
                return known[score]
            if len(known) > limits.max_cases + 2 * len(circuit.signature.symbols):
                raise TooManyCases
            if split := self.split(score, "i"):
                test, then, otherwise = split
                known[score] = circuit.choose(test, (yield case(then)), (yield case(otherwise)))
            else:
                fetch = partial(look, circuit, tie, mask, self.value(score))
                known[score] = circuit.choose(fetch(TRUE), self.value(value, fetch), default)
            return known[score]

        outline = self.outline(whole)
        nodes = [self.terms.nodes[term] for term in self.terms.below([outline], self.budget)]
        if len(nodes) * sum(node.variables == ("i",) for node in nodes) > limits.max_split_work:
            raise TooManyCases
        return finish(case(outline), self.budget)
