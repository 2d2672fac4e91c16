"""Every operator that can be written, in terms of the four that a formula holds."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.languages.terms import FALSE, TRUE, Node, Terms

# A name that starts with "strict " is one step, and then the operator.
UNARY = ("not", "X", "X[!]", "WX", "F", "G", "Y", "WY", "O", "H")
FUTURE = ("X", "X[!]", "WX", "F", "G", "U", "W", "R", "M")
PAST = ("Y", "WY", "O", "H", "S", "T")

_DUALS = {"WX": "X[!]", "G": "F", "R": "U", "WY": "Y", "H": "O", "T": "S"}


def plain(op: str) -> str:
    return op.removeprefix("strict ")


def apply(terms: Terms, op: str, operands: Sequence[int]) -> int:
    """An operator applied, or something simpler that means the same. `op` is not the plain `X`."""
    name = plain(op)
    if name in _DUALS:
        dual = op.removesuffix(name) + _DUALS[name]
        return terms.negate(apply(terms, dual, [terms.negate(k) for k in operands]))
    if name != op:
        return apply(terms, "Y" if name in PAST else "X[!]", [apply(terms, name, operands)])
    left, right = operands[0], operands[-1]
    match op:
        case "X[!]" | "Y":
            step = Node("previous" if op == "Y" else "next", (left,))
            return FALSE if left == FALSE else terms.add(step)
        case "F" | "O":
            return apply(terms, "U" if op == "F" else "S", (TRUE, left))
        case "U" | "S":
            span, goal = "until" if op == "U" else "since", terms.nodes[right]
            absorbed = goal.op == span and goal.operands[0] in (left, TRUE)
            if right <= TRUE or left in (FALSE, right) or absorbed:
                return right
            return terms.add(Node(span, (left, right)))
        case "M":
            return apply(terms, "U", (right, terms.all(operands)))
        case "W":
            return terms.negate(apply(terms, "M", [terms.negate(k) for k in operands]))
        case _:
            return terms.combine(op, operands)
