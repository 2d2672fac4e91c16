"""Writes B-RASP."""

from __future__ import annotations

from starfree.languages.brasp.program import Program
from starfree.languages.syntax.headers import write_headers
from starfree.languages.syntax.printing import SIGNS, Notation, prop_atom, symbol_atom, write_term
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget


def write(program: Program, budget: Budget) -> str:
    names = program.vectors
    alphabet, symbols = set(program.alphabet), set()

    def atom(node: Node) -> str:
        (variable,) = node.variables
        if node.op == "mod":
            return f"{variable} % {node.label[0]} = {node.label[1]}"
        if node.op == "vector":
            return f"{program.operations[node.label].name}({variable})"
        if node.op == "prop":
            return f"{prop_atom(node.label, names)}({variable})"
        if node.op == "symbol" and node.label not in alphabet:  # the alphabet was narrowed
            return SIGNS["false"]
        if node.op == "symbol":
            symbols.add(node.label)
        return f"{symbol_atom(node.label, names)}({variable})"

    notation = Notation(SIGNS, atom, infix_atoms=("mod",))

    def term(root: int) -> str:
        return write_term(program.terms, root, notation, budget)

    lines = ["Q_BOS(i)"] * program.bos + ["Q_EOS(i)"] * program.eos
    for name, value, attention in program.operations:
        body = term(value)
        if attention is not None:
            tie, mask, score, default = attention
            body = f"{tie} [{mask}, {term(score)}] {body}"
            body += "" if default is None else f" : {term(default)}"
        lines.append(f"{name}(i) := {body}")
    if program.named_output is not None:
        lines.append(f"output {program.operations[program.output].name}")
    headers = write_headers(program.vocabulary, symbols) + [f"at {program.at}"] * bool(program.at)
    return "\n".join([*headers, ""] * bool(headers) + lines) + "\n"
