"""Writes B-RASP."""

from __future__ import annotations

from starfree.core.names import Namer, quoted
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.syntax.headers import unprinted, write_headers
from starfree.languages.syntax.printing import SIGNS, Notation, prop_atom, symbol_atom, write_term
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget


def write(program: ProgramBase, budget: Budget) -> str:
    names, nodes = program.vectors, program.terms.nodes
    alphabet, symbols = set(program.alphabet), set()

    def atom(node: Node) -> str:
        if node.op == "value":
            return quoted(node.label)
        (variable,) = node.variables
        if node.op == "token":
            return f"token({variable})"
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

    def enclosed(term: int) -> list[int | str]:
        return ["(", term, ")"] if nodes[term].op == "if" else [term]

    def layout(node: Node) -> list[int | str] | None:
        """The pieces of what only a program with categorical vectors has."""
        if node.op == "shift":
            (variable,) = node.variables
            inner = nodes[node.operands[0]]
            return [atom(inner._replace(variables=(f"{variable}{node.label:+}",)))]
        if node.op == "if":
            test, then, otherwise = node.operands
            return ["if ", *enclosed(test), " then ", *enclosed(then), " else ", otherwise]
        inner = nodes[node.operands[0]] if node.op == "not" else node
        if inner.op != "equal":
            return None
        left, right = inner.operands
        sides = {nodes[k].op: nodes[k].label for k in inner.operands}
        if "token" in sides and sides.get("value") in alphabet:
            symbols.add(sides["value"])
        return [*enclosed(left), " != " if node.op == "not" else " = ", *enclosed(right)]

    notation = Notation(SIGNS, atom, infix_atoms=("mod",), layout=layout)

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
    if lost := unprinted(program.vocabulary, symbols):
        mentions = " | ".join(f"{symbol_atom(symbol, ())}(i)" for symbol in lost)
        lines.insert(0, f"{Namer([*names, *program.props]).fresh('unused')}(i) := {mentions}")
    if program.named_output is not None or lost:
        lines.append(f"output {', '.join(program.all_outputs)}")
    headers = write_headers(program.vocabulary) + [f"at {program.at}"] * bool(program.at)
    headers += program.scope.lines()
    return "\n".join([*headers, ""] * bool(headers) + lines) + "\n"
