"""Runs a program with categorical vectors, straight from the definition.

A vector is the list of its values: truth values, or strings. Nothing is encoded in bits, so this
shares nothing with the expansion that the engines work on.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from starfree.core.words import Word
from starfree.languages.brasp.attended import attended
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.languages.brasp.program import Attention
from starfree.languages.terms import Node
from starfree.results import Run
from starfree.runtime.budget import Budget

_Column: TypeAlias = list[Any]  # of truth values, or of strings

_OPERATORS: dict[str, Callable[..., object]] = {
    "not": operator.not_,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.ne,
    "implies": operator.le,
    "iff": operator.eq,
    "equal": operator.eq,
    "if": lambda test, then, otherwise: then if test else otherwise,
}


def evaluate(program: ExtendedProgram, word: Word, budget: Budget) -> Run:
    machine = _Machine(program, word, budget)
    everywhere, targets = machine.everywhere, dict[int, list[int | None]]()
    for index, (_, value, attention) in enumerate(program.operations):
        if attention is None:
            machine.vectors.append(machine.column(value, everywhere, everywhere))
            continue
        chosen = machine.choose(attention)
        machine.vectors.append(machine.fetch(value, chosen, attention.default))
        targets[index] = [None if j is None else j + 1 - program.bos for j in chosen]
    shown = program.vectors.items()
    vectors = {
        name: tuple(machine.vectors[k]) if program.is_categorical(k) else _bits(machine.vectors[k])
        for name, k in shown
    }
    accepted = machine.vectors[program.output][0 if program.at == "first" else -1] is True
    heads = {name: targets[k] for name, k in shown if k in targets}
    return Run(
        accepted, word, vectors, program.bos, program.eos, heads, output=program.categorical_output
    )


def _bits(truths: _Column) -> int:
    return int("".join("01"[truth] for truth in reversed(truths)), 2)


class _Machine:
    """Positions are counted from 0 here, markers included."""

    def __init__(self, program: ExtendedProgram, word: Word, budget: Budget) -> None:
        self.terms = program.terms
        self.budget = budget
        self.tokens = ["BOS"] * program.bos + list(word.symbols) + ["EOS"] * program.eos
        self.props = [()] * program.bos + list(word.props) + [()] * program.eos
        self.first = 1 - program.bos  # what the program calls position 0
        self.everywhere = range(len(self.tokens))
        self.vectors: list[_Column] = []

    def atom(self, node: Node) -> _Column:
        """The values of an atom, or of a shifted one, at all positions."""
        match node.op:
            case "vector":
                return self.vectors[int(node.label)]
            case "token":
                return self.tokens
            case "prop":
                return [node.label in props for props in self.props]
            case "mod":
                return [(k + self.first) % node.label[0] == node.label[1] for k in self.everywhere]
            case "shift":
                inner, inside = self.atom(self.terms.nodes[node.operands[0]]), self.everywhere
                return [k + node.label in inside and inner[k + node.label] for k in inside]
        return [token == node.label for token in self.tokens]  # a symbol or a marker

    def column(self, root: int, at_i: Sequence[int], at_j: Sequence[int]) -> _Column:
        """A term's value for each pair of an i and the j that stands beside it."""
        columns: dict[int, _Column] = {}
        for term in self.terms.below([root], self.budget):
            self.budget.check()
            node = self.terms.nodes[term]
            if node.variables:
                values = self.atom(node)
                columns[term] = [values[k] for k in (at_i if node.variables == ("i",) else at_j)]
            elif node.operands:
                operands = (columns[operand] for operand in node.operands)
                columns[term] = list(map(_OPERATORS[node.op], *operands))
            else:
                columns[term] = [node.label if node.op == "value" else node.op == "true"] * len(
                    at_i
                )
        return columns[root]

    def choose(self, attention: Attention) -> list[int | None]:
        """The position that each position attends to, or None where it takes the default."""
        chosen: list[int | None] = [None] * len(self.tokens)
        for askers in self.alike(attention.score):
            scores = self.column(attention.score, askers[:1] * len(self.tokens), self.everywhere)
            hits = [j for j in self.everywhere if scores[j]]
            for i in askers:
                chosen[i] = attended(attention, i, hits, len(self.tokens))
        return chosen

    def alike(self, score: int) -> Iterator[list[int]]:
        """The positions i, grouped so that those of one group give every j the same score."""
        nodes = (self.terms.nodes[term] for term in self.terms.below([score], self.budget))
        read = [self.atom(node) for node in nodes if node.variables == ("i",)]
        groups = defaultdict(list)
        for i in self.everywhere:
            groups[tuple(values[i] for values in read)].append(i)
        return iter(groups.values())

    def fetch(self, value: int, chosen: list[int | None], default: int | None) -> _Column:
        found = self.column(value, self.everywhere, [j or 0 for j in chosen])
        if default is None:
            return found
        otherwise = self.column(default, self.everywhere, self.everywhere)
        return [otherwise[i] if j is None else found[i] for i, j in enumerate(chosen)]
