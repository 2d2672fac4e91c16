"""B-RASP to the formula DAG.

An attention whose score and value read only j becomes one or two `nearest` nodes. If one of them
also reads i, it is split into cases that do not. Where both read i, or the cases would be too many,
the attention is written with quantifiers, as for FO[<].
"""

from __future__ import annotations

from starfree.core.words import Signature
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import MASKS, Attention, Operation, Program
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref, negated
from starfree.logic.miniscoping import Miniscoper
from starfree.runtime.trampoline import Steps, finish

_I, _J, _K = 1, 2, 4


def brasp_to_dag(program: Program, signature: Signature, dag: FormulaDag) -> Ref:
    plain, _ = remove_markers(program, dag.budget)
    lowering = _ProgramLowering(plain, signature, dag)
    for index in plain.needed(dag.budget):
        lowering.vectors[index] = lowering.vector(plain.operations[index])
    return lowering.verdict(lowering.vectors[plain.output], plain.at or "last")


class _ProgramLowering:
    """Turns the vectors of a program without markers into formulas, whose free variable is i."""

    def __init__(self, program: Program, signature: Signature, dag: FormulaDag) -> None:
        self.terms = program.terms
        self.signature = signature
        self.dag = dag
        self.miniscoper = Miniscoper(dag, len(signature.symbols))
        self.vectors: dict[int, Ref] = {}
        self.lowered: dict[int, Ref] = {0: FALSE, 1: TRUE}

    def term(self, root: int) -> Ref:
        lowered, dag = self.lowered, self.dag
        for term in () if root in lowered else self.terms.below([root], dag.budget):
            if term in lowered:
                continue
            op, operands, label, variables = self.terms.nodes[term]
            variable = _I if variables == ("i",) else _J
            if op == "not":
                lowered[term] = negated(lowered[operands[0]])
            elif operands:
                lowered[term] = dag.connect(op, lowered[operands[0]], lowered[operands[1]])
            elif op == "vector":
                lowered[term] = _moved(self.vectors[label], _I, variable)
            elif op == "symbol" and label not in self.signature.index:
                lowered[term] = FALSE
            else:
                lowered[term] = dag.make(op, label, variable)
        return lowered[root]

    def vector(self, operation: Operation) -> Ref:
        dag, attention, value = self.dag, operation.attention, self.term(operation.value)
        if attention is None:
            return value
        assert attention.default is not None  # it went with the markers
        score, default = self.term(attention.score), self.term(attention.default)
        if default == TRUE:
            return negated(finish(self.fetch(attention, score, negated(value)), dag.budget))
        fetched = finish(self.fetch(attention, score, value), dag.budget)
        if default == FALSE:
            return fetched
        found = finish(self.fetch(attention, score, TRUE), dag.budget)
        return dag.disjoin(fetched, dag.conjoin(default, negated(found)))

    def fetch(self, attention: Attention, score: Ref, value: Ref) -> Steps[Ref]:
        """Some j is attended to, and the value holds there."""
        by_score, by_value = score[1] & _I, value[1] & _I
        if not (by_score or by_value):
            return self.lookup(attention, _moved(score, _J, _I), _moved(value, _J, _I))
        mixed, split = score if by_score else value, None
        if not (by_score and by_value):
            split = self.miniscoper.split(mixed, _J) if mixed[1] & _J else (mixed, TRUE, FALSE)
        if split is None:
            return (yield self.quantified(attention, score, value))
        test, *cases = split
        then, otherwise = (
            self.fetch(attention, *((case, value) if by_score else (score, case))) for case in cases
        )
        return self.dag.choose(test, (yield then), (yield otherwise))

    def lookup(self, attention: Attention, score: Ref, value: Ref) -> Ref:
        """`fetch` where the score and the value each read one position, here renamed to i."""
        dag, leftmost = self.dag, attention.tie == "leftmost"
        before, here, after = MASKS[attention.mask]
        wanted = dag.conjoin(score, value)
        if not (before if leftmost else after):
            return dag.nearest(before, not here, wanted, score)
        if value != TRUE:  # the hit is the outermost of the word
            wanted = dag.conjoin(wanted, negated(dag.nearest(leftmost, True, score, FALSE)))
        if before and after:
            return dag.somewhere(wanted)
        return dag.nearest(before, not here, wanted, FALSE)

    def quantified(self, attention: Attention, score: Ref, value: Ref) -> Steps[Ref]:
        """`fetch` by the definition: some unmasked j scores, and no better k does."""
        dag, leftmost = self.dag, attention.tie == "leftmost"
        before, here, after = MASKS[attention.mask]

        def unmasked(j: int) -> Ref:
            return TRUE if before and after else self.beyond(_I, j, before, not here)

        best = TRUE
        if value != TRUE:  # beyond an unmasked j, the mask matters only if it is i that ends it
            within = TRUE if (before if leftmost else after) else unmasked(_K)
            better = dag.all((self.beyond(_J, _K, leftmost, True), within, _moved(score, _J, _K)))
            best = negated((yield self.miniscoper.exists(better, _K)))
        found: Ref = yield self.miniscoper.exists(dag.all((unmasked(_J), score, value, best)), _J)
        return found

    def beyond(self, outer: int, inner: int, leftward: bool, strict: bool) -> Ref:
        """The variable `inner` lies on that side of `outer`."""
        return negated(self.dag.make("order", int(strict != leftward), outer | inner), leftward)

    def verdict(self, output: Ref, end: str) -> Ref:
        """The sentence that the output holds at that end. Conjuncts that read no position stay
        outside it.
        """
        dag, flip = self.dag, output[0] & 1
        parts = dag.conjuncts(negated(output, flip))[::-1]
        sentences, rest = [ref for ref in parts if not ref[1]], [ref for ref in parts if ref[1]]
        if not sentences:
            return dag.at(end, output)
        return negated(dag.all([*sentences, dag.at(end, dag.all(rest))]), flip)


def _moved(ref: Ref, old: int, new: int) -> Ref:
    """The ref with one variable renamed. None of its others may lie between the two."""
    return (ref[0], ref[1] ^ old | new) if ref[1] & old else ref
