"""SAT sweeping on words of bounded length: vectors that are equal on all of them become one.

Two programs that count are alike only up to their length, so the induction engine, whose lemmas are
about every length, cannot merge them. Without merging, a solver has to find every equality anew.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import closing
from dataclasses import replace

from starfree.languages.brasp.program import Operation, Program
from starfree.languages.brasp.pruning import pruned
from starfree.languages.terms import FALSE, TRUE, TRUTH
from starfree.runtime.budget import Budget
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.unrolling import BoundedWords


def swept(program: Program, symbols: tuple[str, ...], longest: int, budget: Budget) -> Program:
    """A program with the same verdict on the non-empty words of up to `longest` of these symbols.

    The program must have no markers. It is returned as it is if an attention reads i.
    """
    needed = program.needed(budget)
    for operation in (program.operations[k] for k in needed):
        at_j = program.terms.below(operation.roots[:2] if operation.attention else (), budget)
        if any("i" in program.terms.nodes[term].variables for term in at_j):
            return program
    with closing(BoundedDraft(budget, BoundedWords(symbols, longest))) as draft:
        sweeper = _Sweeper(program, draft)
        for index in needed:
            sweeper.add(index)
    operations = (*draft.operations, Operation("Y", sweeper.vectors[program.output]))
    result = replace(draft.program(), vocabulary=program.vocabulary, operations=operations)
    return pruned(replace(result, at=program.at), budget)


class _Sweeper:
    """Copies operations into the draft, each as the first vector that is equal to it."""

    def __init__(self, program: Program, draft: BoundedDraft) -> None:
        self._program, self._draft = program, draft
        self.vectors: dict[int, int] = {}
        self._images = {FALSE: FALSE, TRUE: TRUE}
        self._first = {FALSE: FALSE, TRUE: TRUE}
        self._alike: dict[int, list[int]] = defaultdict(list)  # by where they hold in the samples
        self._remember(FALSE)

    def add(self, index: int) -> None:
        draft, (_, value, attention) = self._draft, self._program.operations[index]
        term = self._copied(value)
        if attention is not None:
            tie, mask, score, default = attention
            assert default is not None  # it went with the markers
            hit = self._representative(self._copied(score))
            found, otherwise = draft.exists(mask, hit), self._copied(default)
            term = draft.lookup(tie, mask, draft.at_j(hit), self._representative(term))
            term = draft.terms.any([term, draft.terms.all([draft.terms.negate(found), otherwise])])
        self.vectors[index] = self._representative(term)

    def _copied(self, root: int) -> int:
        """The term as read at i, with only `not`, `and` and `or`."""
        source, terms, images = self._program.terms, self._draft.terms, self._images
        for term in source.below([root], self._draft.budget):
            if term in images:
                continue
            op, operands, label, _ = source.nodes[term]
            parts = [images[k] for k in operands]
            if op == "vector":
                images[term] = self.vectors[label]
            elif not parts:
                absent = op == "symbol" and label not in self._draft.words.symbols
                images[term] = FALSE if absent else terms.atom(op, label, "i")
            elif op in ("not", "and", "or"):
                images[term] = terms.combine(op, parts)
            else:
                low, high = (terms.choose(parts[1], TRUTH[op][k + 1], TRUTH[op][k]) for k in (0, 2))
                images[term] = terms.choose(parts[0], high, low)
        return images[root]

    def _representative(self, term: int) -> int:
        draft, terms = self._draft, self._draft.terms
        if (term := draft.named(term)) not in self._first:
            candidates = self._alike[draft.sampled(term)][: draft.settings.sweep_candidates]
            differs = ((c, terms.choose(term, terms.negate(c), c)) for c in candidates)
            self._first[term] = next((c for c, xor in differs if draft.refutes(xor)), term)
            if self._first[term] == term:
                self._remember(term)
        return self._first[term]

    def _remember(self, term: int) -> None:
        for each in (term, self._draft.terms.negate(term)):
            self._first[each] = each
            self._alike[self._draft.sampled(each)].append(each)
