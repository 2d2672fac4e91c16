"""Takes the stars off classes: the words over some symbols are those that contain no other."""

from __future__ import annotations

from starfree.languages.re.expression import ANY, Expression, SymbolClass, as_class
from starfree.languages.terms import TRUE, Node, Terms
from starfree.runtime.budget import Budget


def re_to_star_free(expression: Expression, budget: Budget) -> Expression | None:
    """The expression as it was written but for its stars, or None if one is not over a class."""
    terms, image = Terms(), dict[int, int]()
    for term, node in expression.nodes(budget).items():
        budget.tick()
        operands = tuple(image[operand] for operand in node.operands)
        if node.op != "repeat" or node.label[1] is not None:
            image[term] = terms.add(node._replace(operands=operands))
            continue
        if (label := as_class(node.operands[0], expression.terms.nodes)) is None:
            return None
        image[term], least = _only(label, terms), node.label[0]
        if least:
            counted = terms.add(Node("repeat", operands, (least, least)))
            image[term] = terms.add(
                Node("cat", (counted if least > 1 else operands[0], image[term]))
            )
    names = {image[term]: name for term, name in expression.names.items() if term in image}
    return Expression(expression.vocabulary, terms, image[expression.root], names)


def _only(label: SymbolClass, terms: Terms) -> int:
    if label == ANY:
        return TRUE
    other = terms.atom("class", label._replace(negated=not label.negated))
    return terms.negate(terms.add(Node("cat", (TRUE, other, TRUE))))
