"""Writes C-RASP, with brackets wherever the public verifier or a reader could be in doubt."""

from __future__ import annotations

import re
from collections import Counter

from starfree.core.names import Namer, quoted
from starfree.languages.crasp.program import COUNTS, INTEGERS, CountingProgram
from starfree.languages.syntax import printing
from starfree.languages.syntax.headers import unprinted
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

_SIGNS = {"and": "&", "or": "|", "add": "+", "subtract": "-"}
_CONSTANTS = {"false": "0 = 1", "true": "0 = 0"}
_SUMS = ("add", "subtract")
_TIGHT = ("name", "symbol", "number", "min", "max", *COUNTS)
_LONGEST = 400  # characters of a subterm; a longer one gets a rule of its own


def write(program: CountingProgram, budget: Budget) -> str:
    """Rules are written before their uses. A subterm that is used twice becomes a rule."""
    nodes, namer = program.terms.nodes, Namer(program.rules)
    order = program.terms.below(program.rules.values(), budget)
    uses = Counter(k for term in order for k in nodes[term].operands)
    names: dict[int, list[str]] = {}
    for name, term in program.rules.items():
        names.setdefault(term, []).append(name)
    alphabet, symbols = set(program.alphabet), set()
    lines: list[str] = []
    written: dict[int, tuple[str, str]] = {}  # how to refer to a term, and that text's operator
    for term in order:
        budget.tick()
        node = nodes[term]
        if node.op == "symbol" and node.label in alphabet:
            symbols.add(node.label)
        elif node.op == "symbol":  # the alphabet was narrowed
            node = Node("false")
        text = _text(node, [written[k] for k in node.operands])
        compound = any(nodes[k].operands for k in node.operands)
        if term not in names and ((uses[term] > 1 and compound) or len(text) > _LONGEST):
            names[term] = [namer.fresh("C" if node.op in INTEGERS else "P")]
        lines += [f"{name} = {text}" for name in names.get(term, ())]
        named = term in names and node.operands
        written[term] = (names[term][0], "name") if named else (text, node.op)
    vocabulary = program.vocabulary
    if lost := unprinted(vocabulary, symbols):
        lines.insert(0, f"{namer.fresh('Unused')} = {' | '.join(map(_symbol, lost))}")
    printing.require_readable(len(lines))
    header = [f"// {vocabulary.caveat}"] if vocabulary.caveat else []
    if vocabulary.alphabet or vocabulary.implied:
        header.append(" ".join(["ALPHABET:", *map(_symbol, vocabulary.symbols)]))
    return printing.paragraphs(header, lines)


def _text(node: Node, operands: list[tuple[str, str]]) -> str:
    def operand(place: int, *bare: str) -> str:
        text, op = operands[place]
        return text if op in bare else f"({text})"

    match node.op:
        case "false" | "true":
            return _CONSTANTS[node.op]
        case "symbol":
            return _symbol(node.label)
        case "number":
            return str(node.label)
        case "mod":
            return f"% {node.label[0]} = {node.label[1]}"
        case "not":
            return "!" + operand(0, "name", "symbol")
        case "count":
            return "#" + operand(0, "name", "symbol")
        case "window":
            distances = ",".join(map(str, dict.fromkeys(node.label)))
            return f"#<({distances}) {operand(0, 'name', 'symbol')}"
        case "scale":
            return f"{node.label} * {operand(0, *_TIGHT)}"
        case "min" | "max":
            return f"{node.op}({operands[0][0]}, {operands[1][0]})"
        case "if":
            then, otherwise = (operand(k, *_TIGHT, *_SUMS, "scale") for k in (1, 2))
            return f"{operand(0, 'name', 'symbol')} ? {then} : {otherwise}"
        case "compare":
            left, right = (operand(k, *_TIGHT, *_SUMS, "scale") for k in (0, 1))
            return f"{left} {node.label} {right}"
    chained = _SUMS if node.op in _SUMS else (node.op,)
    left, right = operand(0, *_TIGHT, "not", "scale", *chained), operand(1, *_TIGHT, "not", "scale")
    return f"{left} {_SIGNS[node.op]} {right}"


def _symbol(symbol: str) -> str:
    bare = re.fullmatch("[a-z][a-z0-9_]*", symbol) and symbol not in ("min", "max")
    return symbol if bare else quoted(symbol)
