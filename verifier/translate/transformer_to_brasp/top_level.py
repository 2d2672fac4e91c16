"""Drops the lower levels of a head's score where nothing depends on them.

A score that counts agreeing bits has a level for each count, and each level costs an attention that
is hard for the engines. Yet a model usually tests whether all bits agreed, and otherwise ignores
what the head fetched. Such a head may as well take the top level or else give up: it then reads
its own position or, under a strict mask, nothing.

That is proved for each head by one SAT call. Suppose that no position has the top level, so that
the head attends to *some* position j below it. Whatever later attentions and the outputs read at i
must be the same as if it had given up.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from starfree.languages.brasp.program import Operation
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.runtime.trampoline import Steps, finish
from starfree.translate.drafting.draft import ProgramDraft


class FetchedBit(NamedTuple):
    """One bit of what a head fetches."""

    vector: int  # the operation that holds it
    source: int  # the term that it is at the attended position
    shortcut: int  # the term that it is if the head takes the top level or gives up


class LevelledHead(NamedTuple):
    """A head whose score has several levels below the top."""

    top: int  # the term over i and j that says that the score is at its top level
    sees_itself: bool
    bits: list[FetchedBit]


def drop_lower_levels(draft: ProgramDraft, heads: Sequence[LevelledHead], outputs: range) -> None:
    """Redefine the fetched bits of the heads that pass the test, from the last head back."""
    terms, waiting = draft.terms, list(heads)
    while waiting:
        # A shortcut may read vectors that are dead now, so those must keep their values too.
        inputs = [k for head in waiting for k in (head.top, *(bit.source for bit in head.bits))]
        nodes = (terms.nodes[k] for k in terms.below(inputs, draft.budget))
        kept = {*outputs, *(node.label for node in nodes if node.op == "vector")}
        head = waiting.pop()
        if _Comparison(draft, head, kept).lower_levels_are_ignored():
            for vector, _, shortcut in head.bits:
                draft.operations[vector] = Operation(draft.operations[vector].name, shortcut)


class _Comparison:
    """Unfolds position-wise definitions down to symbols and attentions, which are left free.

    There are four copies: at "i", at "j", and at i after the head has "attended" or "given up".
    """

    def __init__(self, draft: ProgramDraft, head: LevelledHead, kept: set[int]) -> None:
        self._draft = draft
        self._head = head
        self._sources = {bit.vector: bit.source for bit in head.bits}
        self._copies: dict[tuple[int, str], int] = {}
        self._affected = set(self._sources)  # the vectors that read the head at their own position
        observed, program = set(kept), draft.program()
        for index in program.needed(draft.budget, kept):
            reads = program.reads(index, draft.budget)
            if program.operations[index].attention is not None:
                observed |= reads
            elif not reads.isdisjoint(self._affected):
                self._affected.add(index)
        self._observed = sorted(observed & self._affected)

    def lower_levels_are_ignored(self) -> bool:
        draft, terms = self._draft, self._draft.terms
        if not self._sources.keys().isdisjoint(self._observed):
            return False
        differences = []
        for index in self._observed:
            for test in self._tests(draft.operations[index].value):
                real, short = (self._unfolded(test, copy) for copy in ("attended", "given up"))
                differences.append(terms.choose(real, terms.negate(short), short))
        below = [terms.negate(self._top(j)) for j in ["j", *["i"] * self._head.sees_itself]]
        return draft.refutes(terms.all([*below, terms.any(differences)]))

    def _tests(self, term: int) -> list[int]:
        """Boolean terms that decide this one: itself, or the tests of a categorical output."""
        nodes, tests = self._draft.terms.nodes, []
        while nodes[term].op == "if":
            test, _, term = nodes[term].operands
            tests.append(test)
        return tests if nodes[term].op == "value" else [term]

    def _top(self, j: str) -> int:
        terms = self._draft.terms

        def atom(node: Node) -> int:
            at_i = terms.add(node._replace(variables=("i",)))
            return self._unfolded(at_i, j if node.variables == ("j",) else "i")

        return terms.rewrite(terms, self._head.top, atom, self._draft.budget)

    def _unfolded(self, term: int, copy: str) -> int:
        return finish(self._unfold(term, copy), self._draft.budget)

    def _unfold(self, term: int, copy: str) -> Steps[int]:
        if term > TRUE and (term, copy) not in self._copies:
            self._copies[term, copy] = yield self._unfold_anew(term, copy)
        return self._copies.get((term, copy), term)

    def _unfold_anew(self, term: int, copy: str) -> Steps[int]:
        draft = self._draft
        node, result = draft.terms.nodes[term], FALSE
        vector = node.label if node.op == "vector" else None
        if node.operands:
            operands = []
            for operand in node.operands:
                operands.append((yield self._unfold(operand, copy)))
            result = draft.terms.combine(node.op, operands)
        elif copy not in ("i", "j") and vector not in self._affected:
            result = yield self._unfold(term, "i")
        elif copy not in ("i", "j") and vector in self._sources:
            if copy == "attended" or self._head.sees_itself:
                result = yield self._unfold(
                    self._sources[vector], "j" if copy == "attended" else "i"
                )
        elif term in draft.choices:
            result = yield self._unfold(draft.choices[term], copy)
        elif vector is not None and draft.operations[vector].attention is None:
            result = yield self._unfold(draft.operations[vector].value, copy)
        else:
            result = draft.terms.atom("free", (term, copy))
        return result
