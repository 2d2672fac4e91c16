"""Writes FO[<]."""

from __future__ import annotations

from starfree.core.names import Namer
from starfree.languages.fo.formula import KEYWORDS, Formula
from starfree.languages.syntax import printing
from starfree.languages.syntax.headers import unprinted, write_headers
from starfree.languages.syntax.printing import SIGNS, Notation, prop_atom, symbol_atom, write_term
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

_SIGNS = SIGNS | {
    "false": "false",
    "true": "true",
    "exists": "exists {}. ",
    "forall": "forall {}. ",
}


def write(formula: Formula, budget: Budget) -> str:
    taken = {definition.name for definition in formula.definitions}
    taken.update(KEYWORDS, (p for p in formula.props if p.lower() in KEYWORDS))
    hiding = taken.union(formula.props)
    alphabet, symbols = set(formula.alphabet), set()

    def atom(node: Node) -> str:
        x, y = (*node.variables, "", "")[:2]
        match node.op:
            case "compare":
                return f"{x} {node.label} {y}"
            case "offset":
                return f"{x} = {y} + {node.label}"
            case "mod":
                return f"{x} % {node.label[0]} = {node.label[1]}"
            case "call":
                return f"{formula.definitions[node.label].name}({', '.join(node.variables)})"
            case "prop":
                return f"{prop_atom(node.label, taken)}({x})"
            case "symbol" if node.label not in alphabet:  # the alphabet was narrowed
                return _SIGNS["false"]
            case "symbol":
                symbols.add(node.label)
                return f"{symbol_atom(node.label, taken)}({x})"
            case op if op in hiding:
                return f"!(exists {x}'. {x}' {'<' if op == 'first' else '>'} {x})"
            case op:
                return f"{op}({x})"

    notation = Notation(_SIGNS, atom, infix_atoms=("compare", "offset", "mod"))
    lines = []
    for name, parameters, body in formula.definitions:
        text = write_term(formula.terms, body, notation, budget)
        lines.append(f"def {name}({', '.join(parameters)}) := {text};")
    sentence = write_term(formula.terms, formula.sentence, notation, budget)
    if lost := unprinted(formula.vocabulary, symbols):
        mentions = " | ".join(f"{symbol_atom(symbol, ())}(x)" for symbol in lost)
        lines.insert(0, f"def {Namer(hiding).fresh('unused')}(x) := {mentions};")
    return printing.paragraphs(write_headers(formula.vocabulary), lines, [sentence])
