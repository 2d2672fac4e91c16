"""FO[<] or a DFA to a MONA program in `m2l-str` mode, with one predicate for each definition.

MONA counts positions from 0 and has no empty word. The sets S0, S1, ... hold the bits of each
position's symbol, and P0, P1, ... the propositions. Every name is made up here; users' names appear
only in comments, quoted.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import partial

from starfree.automata.dfa import Dfa
from starfree.core.words import Signature
from starfree.languages.fo.formula import Formula
from starfree.languages.syntax.printing import Notation, write_term
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget

_SIGNS = {
    "false": "false",
    "true": "true",
    "not": "~",
    "and": "&",
    "or": "|",
    "implies": "=>",
    "iff": "<=>",
    "exists": "ex1 {}: ",
    "forall": "all1 {}: ",
}


class MonaProgram:
    """A MONA program being written: predicates for the letters, then those of each sentence."""

    def __init__(self, signature: Signature, budget: Budget) -> None:
        self._budget = budget
        self._lines = ["m2l-str;"]
        self._predicates: dict[object, str] = {}
        self._sentences = 0
        sets = [f"S{bit}" for bit in range(signature.width)]
        self._lines += [f"var2 {', '.join(sets)};"] if sets else []
        for k, prop in enumerate(signature.props):
            self._lines.append(f"var2 P{k}; # {json.dumps(prop)}")
            self._define(("prop", prop), f"prop{k}", ["x"], f"x in P{k}")
        for k, symbol in enumerate(signature.symbols):
            tests = (_member("x", f"S{bit}", value) for bit, value in signature.code(symbol))
            self._define(("symbol", symbol), f"symbol{k}", ["x"], _all(tests), symbol)
        self._define(("first", None), "is_first", ["x"], "x = 0")
        self._define(("last", None), "is_last", ["x"], "~(ex1 y: x < y)")

    def sentence(self, formula: Formula) -> str:
        """Add the formula's definitions, and return its sentence."""
        self._sentences += 1
        variables: dict[str, str] = {}

        def renamed(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(variables.setdefault(name, f"x{len(variables)}") for name in names)

        terms, image = Terms(), list[int]()
        for op, operands, label, names in formula.terms.nodes:
            self._budget.tick()
            below = tuple(image[k] for k in operands)
            term = terms.add(Node("iff" if op == "xor" else op, below, label, renamed(names)))
            image.append(terms.negate(term) if op == "xor" else term)
        notation = Notation(_SIGNS, self._atom, infix_atoms=("compare",), loose=False)
        for k, (name, parameters, body) in enumerate(formula.definitions):
            text = write_term(terms, image[body], notation, self._budget)
            self._define(("call", k), f"def{self._sentences}_{k}", renamed(parameters), text, name)
        return f"({write_term(terms, image[formula.sentence], notation, self._budget)})"

    def run(self, dfa: Dfa) -> str:
        """A sentence for a DFA that tests no proposition. Sets hold each position's state."""
        sets = [f"R{bit}" for bit in range(max(1, (dfa.states - 1).bit_length()))]
        at = partial(_holds_number, sets)

        def step(state: int) -> str:
            self._budget.check()
            return _all(
                f"({self._predicates['symbol', symbol]}(z) => ({at('z', ~leaf)}))"
                if symbol
                else at("z", ~leaf)
                for symbol, leaf in dfa.successors(state).items()
            )

        steps = "\n  & ".join(f"(({at('y', q)}) => ({step(q)}))" for q in range(dfa.states))
        accepted = " | ".join(f"({at('z', state)})" for state in dfa.accepting) or "false"
        return (
            f"(ex2 {', '.join(sets)}: (all1 z: is_first(z) => ({step(0)}))\n"
            f"& (all1 y, z: z = y + 1 => (\n  {steps}))\n"
            f"& (all1 z: is_last(z) => ({accepted})))"
        )

    def text(self, claim: str, comments: Sequence[str]) -> str:
        return "\n".join([*(f"# {line}" for line in comments), *self._lines, f"{claim};"]) + "\n"

    def _define(
        self, key: object, name: str, parameters: Sequence[str], body: str, original: str = ""
    ) -> None:
        self._predicates[key] = name
        typed = ", ".join(f"var1 {parameter}" for parameter in parameters)
        comment = f" # {json.dumps(original)}" if original else ""
        self._lines.append(f"pred {name}({typed}) = {body};{comment}")

    def _atom(self, node: Node) -> str:
        key = (node.op, node.label)
        if node.op == "compare":
            return f" {node.label.replace('!', '~')} ".join(node.variables)
        if node.op == "offset":
            return f"({node.variables[0]} = {node.variables[1]} + {node.label})"
        if node.op == "symbol" and key not in self._predicates:
            return "false"
        if node.op == "mod" and key not in self._predicates:
            self._define(key, "mod{}_{}".format(*node.label), ["x"], _modulo(*node.label))
        return f"{self._predicates[key]}({', '.join(node.variables)})"


def _modulo(modulus: int, remainder: int) -> str:
    """Sets that count in binary along the word have the wanted count at x."""
    sets = [f"C{bit}" for bit in range((modulus - 1).bit_length())]
    count = partial(_holds_number, sets)
    steps = (
        f"(z in {name} <=> (~({count('y', modulus - 1)})"
        f" & (y notin {name} <=> ({_all(f'y in {lower}' for lower in sets[:k])}))))"
        for k, name in enumerate(sets)
    )
    counts = f"{count('0', 0)} & (all1 y, z: z = y + 1 => ({_all(steps)}))"
    wanted = count("x", (remainder - 1) % modulus)
    return f"ex2 {', '.join(sets)}: {counts} & {wanted}" if sets else "true"


def _holds_number(sets: Sequence[str], position: str, number: int) -> str:
    """The position is in the sets that stand for this number's bits, and in no other."""
    return _all(_member(position, name, bool(number >> k & 1)) for k, name in enumerate(sets))


def _member(position: str, name: str, inside: bool) -> str:
    return f"{position} {'in' if inside else 'notin'} {name}"


def _all(conjuncts: Iterable[str]) -> str:
    return " & ".join(conjuncts) or "true"
