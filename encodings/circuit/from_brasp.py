"""B-RASP to the two-way circuit.

A `before` or `after` node cannot read i. So a score is split on its parts that read only i, until
each case reads only j. A case takes one node for "found", and one for each part of the value that
reads only j. The farthest hit is the nearest one that has no other hit beyond it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from starfree.circuit.graph import FALSE, TRUE, Circuit
from starfree.languages.brasp.program import MASKS, Attention, Program
from starfree.languages.terms import TRUTH, Node, Terms
from starfree.trampoline import Steps, finish
from starfree.translate.brasp_markers import remove_markers

_CASES = 1024  # for one score, beyond two for each symbol


class TooManyCases(Exception):
    """A score depends on i in so many ways that its circuit is not worth making."""


def from_brasp(program: Program, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    plain, _ = remove_markers(program, circuit.budget)
    lowering = _Lowering(plain.terms, circuit)
    for index in plain.needed(circuit.budget):
        _, value, attention = plain.operations[index]
        term = lowering.outline(value)
        made = lowering.literal(term) if attention is None else lowering.attend(attention, term)
        lowering.vectors[index] = made
    output = lowering.vectors[plain.output]
    return _lookup(circuit, "leftmost", "j<=i", TRUE, output) if plain.at == "first" else output


def _lookup(circuit: Circuit, tie: str, mask: str, hit: int, value: int) -> int:
    """Attention whose score and value read only j, with the default false."""
    before, here, after = MASKS[mask]
    sides = ["before"] * before + ["after"] * after
    far = "after" if tie == "rightmost" else "before"
    if far in sides:
        if value != TRUE:
            hit = circuit.conjoin(hit, circuit.nearest(far, hit, TRUE) ^ 1)
        only = circuit.conjoin(hit, value)
        return circuit.any(
            [only if here else FALSE, *(circuit.nearest(s, only, TRUE) for s in sides)]
        )
    return circuit.choose(hit if here else FALSE, value, circuit.nearest(sides[0], hit, value))


class _Lowering:
    """An *outline* is a term whose atoms are positive literals of the circuit, read at i or at j.

    Whatever reads only one of the two has been made a single atom.
    """

    def __init__(self, source: Terms, circuit: Circuit) -> None:
        self.source = source
        self.circuit = circuit
        self.budget = circuit.budget
        self.outlines = Terms()
        self.vectors: dict[int, int] = {}

    def outline(self, root: int) -> int:
        pure = {FALSE: (FALSE, ""), TRUE: (TRUE, "")}  # term -> its literal, and the variable read
        mixed: dict[int, int] = {}

        def outlined(term: int) -> int:
            if term in mixed:
                return mixed[term]
            literal, variable = pure[term]
            atom = (
                self.outlines.atom("literal", literal & ~1, variable) if literal > TRUE else FALSE
            )
            return self.outlines.negate(atom) if literal & 1 else atom

        for term in self.source.below([root], self.budget):
            node = self.source.nodes[term]
            if node.variables:
                pure[term] = self.atom(node), node.variables[0]
            elif node.operands:
                read = {pure[k][1] if k in pure else "ij" for k in node.operands} - {""}
                if len(variable := "".join(read)) > 1:
                    mixed[term] = self.outlines.combine(node.op, list(map(outlined, node.operands)))
                else:
                    pure[term] = (
                        self.connect(node.op, [pure[k][0] for k in node.operands]),
                        variable,
                    )
        return outlined(root)

    def atom(self, node: Node) -> int:
        if node.op == "vector":
            return self.vectors[node.label]
        if node.op == "mod":
            return self.circuit.modulo(*node.label)
        return (self.circuit.symbol if node.op == "symbol" else self.circuit.prop)(node.label)

    def connect(self, op: str, operands: list[int]) -> int:
        return operands[0] ^ 1 if op == "not" else self.circuit.apply(TRUTH[op], *operands)

    def literal(self, outline: int, at_j: Callable[[int], int] = int) -> int:
        made = {FALSE: FALSE, TRUE: TRUE}
        for term in self.outlines.below([outline], self.budget):
            node = self.outlines.nodes[term]
            if node.operands:
                made[term] = self.connect(node.op, [made[k] for k in node.operands])
            elif node.variables:
                made[term] = at_j(node.label) if node.variables == ("j",) else node.label
        return made[outline]

    def attend(self, attention: Attention, value: int) -> int:
        circuit = self.circuit
        assert attention.default is not None  # it went with the markers
        default = self.literal(self.outline(attention.default))
        known: dict[int, int] = {}

        def case(score: int) -> Steps[int]:
            if score in known:
                return known[score]
            if len(known) > _CASES + 2 * len(circuit.signature.symbols):
                raise TooManyCases
            nodes = (self.outlines.nodes[k] for k in self.outlines.below([score], self.budget))
            test = next((node.label for node in nodes if node.variables == ("i",)), None)
            if test is None:
                fetch = partial(
                    _lookup, circuit, attention.tie, attention.mask, self.literal(score)
                )
                made = circuit.choose(fetch(TRUE), self.literal(value, fetch), default)
            else:
                then = yield case(self.assuming(score, test, TRUE))
                made = circuit.choose(test, then, (yield case(self.assuming(score, test, FALSE))))
            known[score] = made
            return made

        return finish(case(self.outline(attention.score)), self.budget)

    def assuming(self, outline: int, test: int, truth: int) -> int:
        gates = self.circuit.gates
        settles_symbol = truth == TRUE and gates[test >> 1].op == "symbol"

        def atom(node: Node) -> int:
            if node.variables == ("i",):
                if node.label == test:
                    return truth
                if settles_symbol and gates[node.label >> 1].op == "symbol":
                    return FALSE
            return self.outlines.add(node)

        return self.outlines.rewrite(self.outlines, outline, atom, self.budget)
