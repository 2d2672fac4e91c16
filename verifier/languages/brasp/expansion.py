"""A program with categorical vectors as a Boolean one, for the engines and the compiler.

The encoding is one-hot: a categorical vector becomes a Boolean vector for each value that it may
take, and exactly one of these holds at a position. A binary code would be smaller, but two programs
would number their values differently, and the engines live on finding vectors that are equal.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TypeAlias

from starfree.core.errors import InputError
from starfree.core.names import MARKERS, Namer, is_plain
from starfree.languages.brasp.program import Attention, Operation, Program, ProgramBase
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

# For each value, the term that says that it is taken. A Boolean has the one key None.
OneHot: TypeAlias = dict[str | None, int]
Columns: TypeAlias = dict[str | None, int]  # the same, with indices of operations for terms

_STEPS = {
    -1: Attention("rightmost", "j<i", TRUE, FALSE),
    1: Attention("leftmost", "i<j", TRUE, FALSE),
}


class Expansion:
    """`program` is the Boolean program, and `columns` says where each old operation went.

    `token` ranges over the program's alphabet, so a check must first declare its own with `over`.
    """

    def __init__(self, source: ProgramBase, budget: Budget) -> None:
        # Each equality between a value at i and one at j, with the two terms for each value.
        self.equalities: dict[int, list[tuple[int, int]]] = {}
        if isinstance(source, Program):
            self.program = source
            self.columns: list[Columns] = [{None: k} for k in range(len(source.operations))]
            return
        self._source = source
        self._budget = budget
        self._terms = Terms()
        self._operations: list[Operation] = []
        self._namer = Namer(source.vectors)
        self._images: dict[int, OneHot] = {FALSE: {None: FALSE}, TRUE: {None: TRUE}}
        self._variables: dict[int, frozenset[str]] = {FALSE: frozenset(), TRUE: frozenset()}
        self._shifts: dict[tuple[int, int], list[int]] = {}  # by atom and direction, nearest first
        self.columns = []
        for operation in source.operations:
            self.columns.append(self._define(operation))
        self.program = self._assembled()

    def _assembled(self) -> Program:
        source, vocabulary = self._source, self._source.vocabulary
        if any(node.op == "token" for node in source.terms.nodes):
            vocabulary = replace(vocabulary, alphabet=vocabulary.symbols)
        first, *others = (k for output in source.outputs for k in self.columns[output].values())
        operations = tuple(self._operations)
        markers = source.bos, source.eos
        return Program(
            vocabulary, self._terms, operations, first, *markers, source.at, tuple(others)
        )

    def _add(self, operation: Operation) -> int:
        self._budget.tick()
        self._operations.append(operation)
        return len(self._operations) - 1

    def _define(self, operation: Operation) -> Columns:
        name, attention = operation.name, operation.attention
        values, defaults = self._expanded(operation.value), OneHot()
        if attention is not None:
            attention = attention._replace(score=self._expanded(attention.score)[None])
            defaults = {} if attention.default is None else self._expanded(attention.default)
        columns = {}
        for value in values | defaults:
            if attention is not None and defaults:
                attention = attention._replace(default=defaults.get(value, FALSE))
            own = name if value is None else self._helper_name(name, value)
            columns[value] = self._add(Operation(own, values.get(value, FALSE), attention))
        return columns

    def _helper_name(self, stem: str, detail: str) -> str:
        return self._namer.fresh(
            f"{stem if is_plain(stem) else 'Q'}_{detail if is_plain(detail) else 'is'}"
        )

    def _expanded(self, root: int) -> OneHot:
        for term in self._source.terms.below([root], self._budget):
            if term not in self._images:
                node = self._source.terms.nodes[term]
                below = (self._variables[k] for k in node.operands)
                self._variables[term] = frozenset(node.variables).union(*below)
                self._images[term] = self._image(node)
        return self._images[root]

    def _image(self, node: Node) -> OneHot:
        terms, operands = self._terms, [self._images[k] for k in node.operands]
        match node.op:
            case "value":
                return {node.label: TRUE}
            case "token":
                return self._token(*node.variables)
            case "vector":
                columns = self.columns[node.label].items()
                return {value: terms.atom("vector", k, *node.variables) for value, k in columns}
            case "shift":
                return {None: self._shifted(terms.nodes[operands[0][None]], node.label)}
            case "equal":
                return {None: self._equal(*node.operands)}
            case "if":
                self._budget.check()
                test, then, otherwise = operands
                return {
                    value: terms.choose(
                        test[None], then.get(value, FALSE), otherwise.get(value, FALSE)
                    )
                    for value in then | otherwise
                }
        if not operands:
            return {None: terms.add(node)}
        return {None: terms.combine(node.op, [operand[None] for operand in operands])}

    def _token(self, variable: str) -> OneHot:
        source = self._source
        if not source.alphabet:
            hint = "declare them, as in `alphabet a b`, or give --alphabet"
            raise InputError("token(i) is a symbol, and there are no symbols", hint, source.name)
        markers = [
            m for m, present in zip(MARKERS, (source.bos, source.eos), strict=True) if present
        ]
        return {
            letter: self._terms.atom("marker" if letter in MARKERS else "symbol", letter, variable)
            for letter in (*source.alphabet, *markers)
        }

    def _equal(self, left: int, right: int) -> int:
        """Between i and j, this is a decision list on the value at i.

        The engines split a score on what it reads at i, and do not know that those vectors exclude
        each other. A plain disjunction would give them a case for each *set* of values.
        """
        if self._variables[right] == {"i"}:
            left, right = right, left
        terms, ours, theirs = self._terms, self._images[left], self._images[right]
        pairs = [(ours[value], theirs[value]) for value in ours if value in theirs]
        matches = [terms.all(pair) for pair in pairs]
        across = self._variables[left] == {"i"} and self._variables[right] == {"j"}
        mixed = "i" in self._variables[left] and "j" in self._variables[right]
        if not mixed or self._source.terms.nodes[left].op == "token":  # they know it of symbols
            result = terms.any(matches)
        else:
            result = FALSE
            for (test, _), match in reversed(list(zip(pairs, matches, strict=True))):
                result = terms.any([match, terms.all([terms.negate(test), result])])
        if across:
            self.equalities[result] = pairs
        return result

    def _shifted(self, atom: Node, distance: int) -> int:
        """The atom at that distance, by a chain of attentions that each look at the neighbour."""
        terms, direction = self._terms, 1 if distance > 0 else -1
        at_j = terms.add(atom._replace(variables=("j",)))
        chain = self._shifts.setdefault((at_j, direction), [])
        stem = self._operations[atom.label].name if atom.op == "vector" else atom.label
        while len(chain) < abs(distance):
            name = self._helper_name(stem, f"{'next' if direction > 0 else 'back'}{len(chain) + 1}")
            value = terms.atom("vector", chain[-1], "j") if chain else at_j
            chain.append(self._add(Operation(name, value, _STEPS[direction])))
        return terms.atom("vector", chain[abs(distance) - 1], *atom.variables)
