"""A star-free expression to FO[<], after McNaughton and Papert.

Each subterm becomes a definition `e(x, y)`, used only where x <= y, which says that the positions
from x to y spell one of its words. A concatenation guesses the cut. Whether a subterm has the
empty word is known beforehand, so no variable has to stand for an empty stretch.
"""

from __future__ import annotations

from starfree.core.names import Namer
from starfree.languages.fo.formula import Definition, Formula
from starfree.languages.re.expression import Expression, SymbolClass
from starfree.languages.re.halves import Halves
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_ENDS = (("first", "x"), ("last", "y"))


def re_to_fo(expression: Expression, budget: Budget) -> Formula | None:
    """None if the expression has a star over anything but a class of symbols."""
    halves = Halves(expression, budget)
    nodes, used = halves.terms.nodes, halves.terms.below([halves.root], budget)
    if any(nodes[k].op == "repeat" and nodes[nodes[k].operands[0]].op != "class" for k in used):
        return None
    translator = _FactorTranslator(expression, halves)
    for term in used:
        budget.tick()
        translator.define(term)
    sentence = translator.sentence()
    return Formula(expression.vocabulary, translator.terms, tuple(translator.definitions), sentence)


class _FactorTranslator:
    """Writes a definition for each subterm."""

    def __init__(self, expression: Expression, halves: Halves) -> None:
        self.halves = halves
        self.nodes = halves.terms.nodes
        self.alphabet = dict.fromkeys(expression.alphabet)
        self.namer = Namer(expression.props)
        self.terms = Terms()
        self.definitions: list[Definition] = []
        self.defined: dict[int, int] = {}  # term -> the index of its definition

    def define(self, term: int) -> None:
        node = self.nodes[term]
        match node.op:
            case "cat":
                body = self.concatenation(*node.operands)
            case "repeat":
                body = self.run(self.nodes[node.operands[0]].label, *node.label)
            case "and" | "or":
                parts = [self.spells(operand, "x", "y") for operand in node.operands]
                body = self.terms.all(parts) if node.op == "and" else self.terms.any(parts)
            case "not" if self.nodes[node.operands[0]].op == "not":  # `spells` looks through one
                body = self.terms.negate(self.spells(node.operands[0], "x", "y"))
            case _:
                return
        self.defined[term] = len(self.definitions)
        name = self.namer.fresh(f"e{len(self.definitions) + 1}")
        self.definitions.append(Definition(name, ("x", "y"), body))

    def sentence(self) -> int:
        ends = self.terms.all(self.terms.atom(op, None, x) for op, x in _ENDS)
        whole = self.spells(self.halves.root, "x", "y")
        if self.halves.nullable[self.halves.root]:
            return self.bind("forall", "xy", self.terms.combine("implies", (ends, whole)))
        return self.bind("exists", "xy", self.terms.all([ends, whole]))

    def spells(self, term: int, x: str, y: str) -> int:
        """The formula that says that the positions from x to y are a word of the term."""
        node = self.nodes[term]
        if term in self.defined:
            return self.terms.atom("call", self.defined[term], x, y)
        if node.op == "not":
            return self.terms.negate(self.spells(node.operands[0], x, y))
        if node.op == "class":
            return self.terms.all([self.compare(x, "=", y), self.holds(node.label, x)])
        return TRUE if term == TRUE else FALSE

    def holds(self, label: SymbolClass, x: str) -> int:
        listed = self.terms.any(
            self.terms.atom("symbol", s, x) for s in label.listed(self.alphabet)
        )
        return self.terms.negate(listed) if label.negated else listed

    def concatenation(self, left: int, right: int) -> int:
        """The left part ends at u, and the right part starts at v."""
        terms, nullable = self.terms, self.halves.nullable
        bound = ""
        conditions = []
        u, v = "x", "y"
        if self.nodes[left].op == "class":
            conditions.append(self.holds(self.nodes[left].label, u))
        else:
            bound += (u := "u")
            conditions += [self.compare("x", "<=", u), self.spells(left, "x", u)]
        if self.nodes[right].op == "class":
            conditions.append(self.holds(self.nodes[right].label, v))
        else:
            bound += (v := "v")
            conditions += [self.compare(v, "<=", "y"), self.spells(right, v, "y")]
        cases = [self.bind("exists", bound, terms.all([self.offset(v, u, 1), *conditions]))]
        cases += [self.spells(right, "x", "y")] * nullable[left]
        cases += [self.spells(left, "x", "y")] * nullable[right]
        return terms.any(cases)

    def run(self, label: SymbolClass, least: int, most: int | None) -> int:
        """From `least` to `most` symbols of one class."""
        terms = self.terms
        inside = terms.all([self.compare("x", "<=", "u"), self.compare("u", "<=", "y")])
        each = self.bind("forall", "u", terms.combine("implies", (inside, self.holds(label, "u"))))
        if least == most:
            return terms.all([self.offset("y", "x", least - 1), each])
        long_enough = self.longer_than(least - 1) if least > 1 else TRUE
        too_long = FALSE if most is None else self.longer_than(most)
        return terms.all([long_enough, terms.negate(too_long), each])

    def longer_than(self, length: int) -> int:
        within = [self.offset("u", "x", length), self.compare("u", "<=", "y")]
        return self.bind("exists", "u", self.terms.all(within))

    def compare(self, x: str, order: str, y: str) -> int:
        return self.terms.atom("compare", order, x, y)

    def offset(self, later: str, earlier: str, distance: int) -> int:
        return self.terms.atom("offset", distance, later, earlier)

    def bind(self, op: str, variables: str, body: int) -> int:
        if body == (FALSE if op == "exists" else TRUE):
            return body
        for variable in reversed(variables):
            body = self.terms.add(Node(op, (body,), None, (variable,)))
        return body
