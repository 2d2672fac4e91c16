"""Writes a regular expression. Subterms that recur, or nest deeply, become definitions."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from starfree.core.names import Namer, quoted
from starfree.languages.re.expression import HEADERS, POSTFIX, Expression, SymbolClass
from starfree.languages.re.lookalikes import doubts
from starfree.languages.re.tokens import is_bare
from starfree.languages.syntax.headers import unprinted, write_headers
from starfree.languages.syntax.printing import paragraphs, require_readable
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

_BINDING = {"or": 0, "and": 1, "cat": 2, "not": 3, "repeat": 4}
_ATOM = 5
_CONSTANTS = {"false": "[]", "true": "![]", "epsilon": "()"}
_POSTFIX = {count: sign for sign, count in POSTFIX.items()}
_SHORT = 14  # characters; a recurring subterm of at most so many is written out
_DEEP = 12  # operators, one inside the other
_HEADER = re.compile(rf"(?:{'|'.join(HEADERS)})(?:\s|$)")


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM
    depth: int = 0

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def write(expression: Expression, budget: Budget) -> str:
    nodes, alphabet = expression.nodes(budget), dict.fromkeys(expression.alphabet)
    uses = Counter(operand for node in nodes.values() for operand in node.operands)
    namer, lines = Namer(expression.names.values()), list[str]()
    texts: dict[int, _Text] = {}
    printed: set[str] = set()
    for term, node in nodes.items():
        budget.tick()
        if node.op == "class":
            listed = node.label.listed(alphabet)
            printed.update(listed)
            made = _Text(_symbol_class(node.label, listed))
        else:
            made = _compound(node, texts)
        recurs = uses[term] > 1 and len(made.text) > _SHORT
        if term != expression.root and (term in expression.names or recurs or made.depth > _DEEP):
            name = expression.names.get(term) or namer.fresh(f"e{len(lines) + 1}")
            lines.append(f"def {name} := {made.text};")
            made = _Text(f"<{name}>")
        texts[term] = made
    if lost := sorted(unprinted(expression.vocabulary, printed)):
        lines.insert(0, f"def {namer.fresh('unused')} := {_symbol_class(SymbolClass(), lost)};")
    require_readable(len(lines))
    last = texts[expression.root].text
    body = f"({last})" if _HEADER.match(last) else last
    vocabulary = expression.vocabulary
    headers = write_headers(vocabulary)
    text = "\n".join([*lines, body])
    if vocabulary.foreign or any(doubts(text, vocabulary.alphabet or (), budget)):
        headers.append("dialect starfree")
    return paragraphs(headers, lines, [body])


def _compound(node: Node, texts: Mapping[int, _Text]) -> _Text:
    if not node.operands:
        return _Text(_CONSTANTS[node.op], _BINDING["not"] if node.op == "true" else _ATOM)
    parts = [texts[operand] for operand in node.operands]
    binding, depth = _BINDING[node.op], 1 + max(part.depth for part in parts)
    match node.op:
        case "not":
            text = "!" + parts[0].at(_ATOM)
        case "repeat":
            least, most = node.label
            count = least if least == most else f"{least},{'' if most is None else most}"
            text = parts[0].at(_ATOM) + _POSTFIX.get(node.label, f"{{{count}}}")
        case "cat":
            text = _run_together(part.at(binding) for part in parts)
        case _:
            sign = " | " if node.op == "or" else " & "
            text = sign.join(part.at(_BINDING["cat"]) for part in parts)
    return _Text(text, binding, depth)


def _run_together(factors: Iterable[str]) -> str:
    """A space sets off complements and references, and keeps letters from composing."""
    pieces, spaced = list[str](), False
    for factor in factors:
        apart = factor[0] in "!<" or not (factor[0].isascii() and factor[-1].isascii())
        pieces.append(" " + factor if pieces and (spaced or apart) else factor)
        spaced = apart
    return "".join(pieces)


def _symbol_class(label: SymbolClass, listed: list[str]) -> str:
    if label.negated and not listed:
        return "."
    if len(listed) == 1 and not label.negated:
        return _symbol(listed[0])
    members = []
    for _, group in groupby(enumerate(listed), key=lambda pair: _run(*pair)):
        run = [_symbol(symbol) for _, symbol in group]
        members += [f"{run[0]}-{run[-1]}"] if len(run) > 3 else run
    return f"[{'^' * label.negated}{_run_together(members)}]"


def _run(index: int, symbol: str) -> int | str:
    """The same for the symbols of one range."""
    return ord(symbol) - index if is_bare(symbol) else symbol


def _symbol(symbol: str) -> str:
    return symbol if is_bare(symbol) else quoted(symbol)
