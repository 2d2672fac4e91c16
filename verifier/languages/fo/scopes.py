"""Narrows each quantifier to the conjuncts that mention its variable, for the evaluator.

Without this, `exists x, y, z. x < y & y < z & ...` is evaluated by trying every triple. The result
has no `forall`, and means the same on every word but the empty one.
"""

from __future__ import annotations

from starfree.languages.fo.formula import Formula
from starfree.languages.terms import BINDERS, TRUE, Node, Terms
from starfree.runtime.budget import Budget

# The operators that are conjunctions: (operator, its truth) -> the truth of each operand.
_CONJUNCTIONS = {
    ("and", True): (True, True),
    ("or", False): (False, False),
    ("implies", False): (True, False),
    ("not", True): (False,),
    ("not", False): (True,),
}


class Scoped:
    def __init__(self, formula: Formula, budget: Budget) -> None:
        self.terms = Terms()
        self.free: list[frozenset[str]] = []
        self._budget = budget
        image: list[int] = []
        for node in formula.terms.nodes:
            budget.tick()
            operands = tuple(image[k] for k in node.operands)
            if node.op == "exists":
                image.append(self._exists(node.variables[0], operands[0], True))
            elif node.op in BINDERS:
                image.append(self.terms.negate(self._exists(node.variables[0], operands[0], False)))
            else:
                image.append(self.terms.add(Node(node.op, operands, node.label, node.variables)))
        self.terms.extend_free_variables(self.free, budget)
        self.definitions = [d._replace(body=image[d.body]) for d in formula.definitions]
        self.sentence = image[formula.sentence]

    def _exists(self, variable: str, body: int, truth: bool) -> int:
        """There is a position at which the body has this truth value."""
        terms = self.terms
        terms.extend_free_variables(self.free, self._budget)
        inside: list[int] = []
        outside: list[int] = []
        stack, seen = [(body, truth)], set()
        while stack:
            self._budget.tick()
            term, truth = part = stack.pop()
            if part in seen:
                continue
            seen.add(part)
            op, operands, _, _ = terms.nodes[term]
            bound = variable in self.free[term]
            if bound and (op, truth) in _CONJUNCTIONS:
                stack += reversed(list(zip(operands, _CONJUNCTIONS[op, truth], strict=True)))
            else:
                (inside if bound else outside).append(term if truth else terms.negate(term))
        rest = (
            terms.add(Node("exists", (terms.all(inside),), None, (variable,))) if inside else TRUE
        )
        return terms.all([*outside, rest])
