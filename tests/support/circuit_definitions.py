"""The auditor's circuit on one word, with no solver."""

from functools import cache


def value_at_end(circuit, literal, letters):
    """By the definition of each kind of node."""

    @cache
    def holds(literal, i):
        op, a, b = circuit.nodes[literal >> 1]
        if op in ("false", "input"):
            found = op == "input" and letters[i].get(a, True)
        elif op == "and":
            found = holds(a, i) and holds(b, i)
        else:
            others = range(i + 1, len(letters)) if op == "after" else range(i - 1, -1, -1)
            found = next((holds(b, j) for j in others if holds(a, j)), False)
        return found != literal & 1

    return holds(literal, len(letters) - 1)
