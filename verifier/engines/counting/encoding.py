"""A counter machine in SMT-LIB.

Node 7 is `n7`, and `i7` if it is a Boolean that is wanted as 0 or 1. Its register is `r7`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from starfree.logic.counting.machine import REGISTERS, Machine
from starfree.smt.integers import integer, joined


def number(machine: Machine, term: int) -> str:
    """The node as an integer, even if it is a Boolean."""
    return f"n{term}" if machine.is_integer[term] else f"i{term}"


def by_case(variable: str, values: Sequence[str]) -> str:
    """The term that is `values[k]` where the variable is k."""
    places = defaultdict(list)
    for k, value in enumerate(values):
        places[value].append(f"(= {variable} {k})")
    *others, usual = sorted(places, key=lambda value: len(places[value]))
    tests = "".join(f"(ite {joined('or', places[value])} {value} " for value in others)
    return tests + usual + ")" * len(others)


def bound(definitions: Mapping[str, str], body: str) -> str:
    """The body with these names bound all at once."""
    pairs = " ".join(f"({name} {value})" for name, value in definitions.items())
    return f"(let ({pairs}) {body})" if pairs else body


def computed(machine: Machine, nodes: Iterable[int], given: Mapping[int, str], body: str) -> str:
    """The body with these nodes bound in order: some as `given`, the rest from their operands."""
    lets = []
    for k in nodes:
        lets.append(f"(let ((n{k} {given.get(k) or _expression(machine, k)})) ")
        if not machine.is_integer[k]:  # a register keeps a sum over a window free of cases
            is_register = given.get(k) == _is_set(k)
            lets.append(f"(let ((i{k} {f'r{k}' if is_register else f'(ite n{k} 1 0)'})) ")
    return "".join(lets) + body + ")" * len(lets)


def _is_set(register: int) -> str:
    return f"(> r{register} 0)"


def _expression(machine: Machine, term: int) -> str:
    op, operands, label, _ = machine.nodes[term]
    names = [f"n{k}" for k in operands]
    match op:
        case "sum":
            factors = zip(label[1], operands, strict=True)
            products = (f"(* {integer(factor)} {number(machine, k)})" for factor, k in factors)
            return joined("+", [integer(label[0]), *products])
        case "nonnegative":
            return f"(>= {names[0]} 0)"
        case "switch":
            return by_case("letter", names)
        case "if":
            return f"(ite {' '.join(names)})"
    return f"({op} {' '.join(names)})" if operands else op


class StepEncoding:
    """One position of the machine, from the registers before it to those after it."""

    def __init__(self, machine: Machine, root: int, ghosts: Sequence[int]) -> None:
        """`ghosts` are nodes that the root does not read, and that an invariant may."""
        self.machine, self.root = machine, root
        self.nodes = machine.terms.below([root, *ghosts], machine.budget)
        self.registers = [k for k in self.nodes if machine.nodes[k].op in REGISTERS]
        self.sorts = {f"r{k}": "Int" for k in self.registers}
        self.is_letter = f"(<= 0 letter {machine.letters - 1})"
        self.next = {f"r{k}": self._next(k) for k in self.registers}
        self._values = {k: self._value(k, self.next[f"r{k}"]) for k in self.registers}

    def _next(self, term: int) -> str:
        op, operands, label, _ = self.machine.nodes[term]
        if op == "accepts":
            rows = self.machine.automata[label].rows
            return by_case(f"r{term}", [by_case("letter", list(map(str, row))) for row in rows])
        if op == "mod":
            return f"(ite (< r{term} {label[0] - 1}) (+ r{term} 1) 0)"
        return f"(+ r{term} n{operands[0]})" if op == "total" else number(self.machine, operands[0])

    def _value(self, term: int, after: str) -> str:
        op, _, label, _ = self.machine.nodes[term]
        if op == "accepts":
            final = (f"(= state {state})" for state in sorted(self.machine.automata[label].final))
            return bound({"state": after}, joined("or", final))
        if op == "mod":
            return f"(= r{term} {label[1]})"
        return after if op == "total" else _is_set(term)

    def at_start(self, formula: str) -> str:
        return bound(dict.fromkeys(self.sorts, "0"), formula)

    def during(self, formula: str) -> str:
        """A formula that may read the nodes at this position."""
        return computed(self.machine, self.nodes, self._values, formula)

    def afterwards(self, formula: str) -> str:
        """A formula about the registers, as they are after this position. It goes in `during`."""
        return bound(self.next, formula)

    def at_rest(self, formula: str) -> str:
        """A formula that may read comparisons, taken of the registers as they stand."""
        values = {k: self._value(k, f"r{k}") for k in self.registers}
        nodes = (k for k in self.nodes if self.machine.nodes[k].op != "switch")
        return computed(self.machine, nodes, values, formula)
