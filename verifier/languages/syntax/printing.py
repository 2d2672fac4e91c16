"""Terms as text, with brackets wherever a reader could be in doubt."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.errors import Undecided
from starfree.core.names import is_plain, quoted
from starfree.languages.terms import BINDERS, Node, Terms
from starfree.runtime.budget import Budget

_ARROWS = ("implies", "iff")  # these group to the right
_BINDING = ("and", "xor", "or", "arrow")
_DEEP = 20  # brackets that only help the eye stop here, or they could double the nesting


class Notation(NamedTuple):
    """`signs` spells the constants and operators. A binder's sign has `{}` for its variables."""

    signs: Mapping[str, str]
    atom: Callable[[Node], str]
    infix_atoms: Container[str] = ()  # bracketed under a negation
    loose: bool = True  # whether `a & b -> c` and `a -> b -> c` may go without brackets
    # The texts and the subterms that an operator of one language is written as, if it is one.
    layout: Callable[[Node], Sequence[int | str] | None] = lambda _: None


def write_term(terms: Terms, root: int, notation: Notation, budget: Budget) -> str:
    parts: list[str] = []
    stack: list[int | str] = [root]
    depth = 0

    def push(term: int, bare: bool) -> None:
        stack.extend([term] if bare else [")", term, "("])

    while stack:
        budget.tick()
        item = stack.pop()
        if isinstance(item, str):
            parts.append(item)
            depth += (item == "(") - (item == ")")
            continue
        node = terms.nodes[item]
        if node.operands and (pieces := notation.layout(node)):
            stack.extend(reversed(pieces))
        elif node.op in BINDERS:
            op, variables = node.op, list[str]()
            while node.op == op and node.variables[0] not in variables and len(variables) < 8:
                variables += node.variables
                node = terms.nodes[item := node.operands[0]]
            parts.append(notation.signs[op].format(", ".join(variables)))
            stack.append(item)
        elif len(node.operands) == 1:
            inner, sign = terms.nodes[node.operands[0]], notation.signs[node.op]
            bare = _is_tight(inner) and inner.op not in notation.infix_atoms
            parts.append(sign if bare else sign.rstrip())
            push(node.operands[0], bare)
        elif node.operands:
            left, right = (terms.nodes[k] for k in node.operands)
            arrow = node.op in _ARROWS
            terse = notation.loose and (arrow or depth > _DEEP)
            tighter = _BINDING[: _BINDING.index("arrow" if arrow else node.op)] if terse else ()
            chained = arrow and notation.loose and right.op == node.op
            push(node.operands[1], _is_tight(right) or right.op in tighter or chained)
            stack.append(f" {notation.signs[node.op]} ")
            chained = node.op in _BINDING and left.op == node.op
            push(node.operands[0], _is_tight(left) or left.op in tighter or chained)
        else:
            parts.append(notation.signs.get(node.op) or notation.atom(node))
    return "".join(parts)


def _is_tight(node: Node) -> bool:
    return (len(node.operands) < 2 and node.op not in BINDERS) or node.op == "equal"


SIGNS = {
    "false": "0",
    "true": "1",
    "not": "!",
    "and": "&",
    "xor": "^",
    "or": "|",
    "implies": "->",
    "iff": "<->",
}


def paragraphs(*blocks: Sequence[str]) -> str:
    """The lines of a file, with an empty one between two blocks."""
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def require_readable(definitions: int) -> None:
    """Refuse to write a text with more definitions than could be read again."""
    if definitions > (limit := input_limits.DEFINITIONS):
        raise Undecided(f"the text would pass the limit of {limit:,} definitions")


def symbol_atom(symbol: str, defined: Container[str]) -> str:
    """How to name a symbol where the `defined` names hide others."""
    bare = is_plain(symbol) and f"Q_{symbol}" not in defined
    return "Q_" + (symbol if bare else quoted(symbol))


def prop_atom(prop: str, defined: Container[str]) -> str:
    bare = is_plain(prop) and prop[0].isalpha() and not prop.startswith("Q_")
    return prop if bare and prop not in defined else quoted(prop)
