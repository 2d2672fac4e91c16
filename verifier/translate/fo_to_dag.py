"""FO[<] to the formula DAG. A definition is lowered once for each order of its arguments."""

from __future__ import annotations

from starfree.core.words import Signature
from starfree.languages.fo.formula import COMPARISONS, Formula
from starfree.languages.terms import BINDERS, TRUTH, Node
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref, negated, spread
from starfree.logic.miniscoping import Miniscoper
from starfree.runtime.trampoline import Steps, finish


def fo_to_dag(formula: Formula, signature: Signature, dag: FormulaDag) -> Ref:
    return finish(_FormulaLowering(formula, signature, dag).term(formula.sentence, {}), dag.budget)


class _FormulaLowering:
    """Lowers terms. `levels` numbers the variables in scope, from the outermost quantifier in."""

    def __init__(self, formula: Formula, signature: Signature, dag: FormulaDag) -> None:
        self.formula = formula
        self.signature = signature
        self.dag = dag
        self.miniscoper = Miniscoper(dag, len(signature.symbols))
        self.free: list[frozenset[str]] = []
        formula.terms.extend_free_variables(self.free, dag.budget)
        self.known: dict[tuple[int, ...], Ref] = {}

    def term(self, term: int, levels: dict[str, int]) -> Steps[Ref]:
        key = (term, *[levels[variable] for variable in self.free[term]])
        if key in self.known:
            return self.known[key]
        node = self.formula.terms.nodes[term]
        if node.op in TRUTH:
            left = yield self.term(node.operands[0], levels)
            result = self.dag.connect(node.op, left, (yield self.term(node.operands[1], levels)))
        elif node.op == "not":
            result = negated((yield self.term(node.operands[0], levels)))
        elif node.op in BINDERS:
            level, flip = max(key[1:], default=-1) + 1, node.op == "forall"
            inner = dict(zip(self.free[term], key[1:], strict=True))
            body = yield self.term(node.operands[0], inner | {node.variables[0]: level})
            result = negated((yield self.miniscoper.exists(negated(body, flip), 1 << level)), flip)
        elif node.op == "call":
            _, parameters, definition = self.formula.definitions[node.label]
            rank = {level: k for k, level in enumerate(sorted(set(key[1:])))}
            inner = {p: rank[levels[v]] for p, v in zip(parameters, node.variables, strict=True)}
            literal, local = yield self.term(definition, inner)
            result = literal, spread(local, sum(1 << level for level in rank))
        else:
            result = self.atom(node, [levels[variable] for variable in node.variables])
        self.known[key] = result
        return result

    def atom(self, node: Node, levels: list[int]) -> Ref:
        if node.op in ("true", "false"):
            return TRUE if node.op == "true" else FALSE
        if node.op == "symbol" and node.label not in self.signature.index:
            return FALSE
        if len(levels) == 1:
            return self.dag.make(node.op, node.label, 1 << levels[0])
        left, right = levels
        mask = 1 << left | 1 << right
        if node.op == "offset":
            if left == right:
                return FALSE if node.label else TRUE
            return self.dag.make("offset", node.label if left > right else -node.label, mask)
        less, equal, greater = COMPARISONS[node.label]
        if left == right:
            return TRUE if equal else FALSE
        if less == greater:
            return negated(self.dag.make("offset", 0, mask), not equal)
        inner_is_later = less if left < right else greater
        return negated(
            self.dag.make("order", int(equal != inner_is_later), mask), not inner_is_later
        )
