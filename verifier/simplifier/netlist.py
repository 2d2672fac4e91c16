"""A program whose operations can be replaced, and that knows what each replacement saves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from starfree.core.names import Namer
from starfree.languages.brasp.extended import classified
from starfree.languages.brasp.program import Operation, ProgramBase
from starfree.languages.brasp.pruning import pruned
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget
from starfree.simplifier.peephole import size, tidied

_ATTENTION_COST = 5  # in atoms; any other line costs 1


class Cost(NamedTuple):
    """What some operations take to write."""

    size: int  # atoms, plus a little for each line and more for each attention
    attentions: int


class Netlist:
    """Counts the references to each operation. One with none is dead, but may be used again."""

    def __init__(self, source: ProgramBase, budget: Budget) -> None:
        self.budget = budget
        self.settings = budget.configuration.simplifier
        self._source = source
        self.program = pruned(_with_distinct_names(source), budget)
        self.terms = self.program.terms
        self.operations = list(self.program.operations)
        self._facts: dict[Operation, tuple[frozenset[int], int]] = {}
        self.references = Counter[int]()
        self._count(self.program.outputs, 1)
        nodes = self.terms.nodes
        self.labels = {node.label for node in nodes if node.op in ("value", "symbol")}
        shifted = (nodes[node.operands[0]] for node in nodes if node.op == "shift")
        self._shifted = {node.label for node in shifted if node.op == "vector"}

    def tidied(self, operation: Operation) -> Operation:
        return operation.map(lambda term: tidied(self.terms, term, self.budget))

    def _reads_and_size(self, operation: Operation) -> tuple[frozenset[int], int]:
        if operation not in self._facts:
            nodes = (self.terms.nodes[k] for k in self.terms.below(operation.roots, self.budget))
            atoms = sum(size(self.terms, root, self.budget) for root in operation.roots)
            line = 1 if operation.attention is None else _ATTENTION_COST
            reads = frozenset(node.label for node in nodes if node.op == "vector")
            self._facts[operation] = reads, atoms + line
        return self._facts[operation]

    def reads(self, operation: Operation) -> frozenset[int]:
        return self._reads_and_size(operation)[0]

    def _count(self, indices: Iterable[int], step: int) -> list[int]:
        """Add or remove a reference to each, and return those that come to life or die of it."""
        changed, stack = [], list(indices)
        while stack:
            self.references[index := stack.pop()] += step
            if self.references[index] == (step > 0):
                changed.append(index)
                stack += self.reads(self.operations[index])
        return changed

    def cost(self, operations: Iterable[Operation]) -> Cost:
        each = [(self._reads_and_size(op)[1], op.attention is not None) for op in operations]
        return Cost(sum(size for size, _ in each), sum(attends for _, attends in each))

    def exclusive_cone(self, index: int) -> list[int]:
        """The operations that only this one needs."""
        reads = self.reads(self.operations[index])
        cone = self._count(reads, -1)
        self._count(reads, 1)
        return cone

    def saving(self, index: int, new: Operation) -> int:
        """How much smaller the program is with this replacement. More attentions save nothing."""
        old = self.operations[index]
        born = self._count(self.reads(new), 1)
        dead = self._count(self.reads(old), -1)
        self._count(self.reads(old), 1)
        self._count(self.reads(new), -1)
        before = self.cost([old, *(self.operations[k] for k in dead)])
        after = self.cost([new, *(self.operations[k] for k in born)])
        return before.size - after.size if after.attentions <= before.attentions else 0

    def replace(self, index: int, new: Operation) -> None:
        """The operation is stored before the counting, which a limit may interrupt."""
        old, self.operations[index] = self.operations[index], new
        self._count(self.reads(new), 1)
        self._count(self.reads(old), -1)

    def inlined(self, operation: Operation, wanted: Callable[[int], bool]) -> Operation:
        """The operation with the definitions of some position-wise vectors written in."""

        def atom(node: Node) -> int:
            if node.op == "vector" and node.label not in self._shifted and wanted(node.label):
                _, value, attention = self.operations[node.label]
                if attention is None:
                    return self.terms.moved(value, node.variables[0], self.budget)
            return self.terms.add(node)

        terms = self.terms
        return self.tidied(operation.map(lambda k: terms.rewrite(terms, k, atom, self.budget)))

    def result(self, budget: Budget) -> ProgramBase:
        program = pruned(replace(self.program, operations=tuple(self.operations)), budget)
        unnamed = self._source.named_output is None
        return classified(replace(program, named_output=None) if unnamed else program)


def _with_distinct_names(program: ProgramBase) -> ProgramBase:
    """A name stays with its last definition, so that an earlier one can be read from anywhere."""
    last, namer = program.vectors, Namer(program.vectors)
    operations = (
        operation
        if last[operation.name] == k
        else operation._replace(name=namer.fresh(operation.name))
        for k, operation in enumerate(program.operations)
    )
    return replace(program, operations=tuple(operations))
