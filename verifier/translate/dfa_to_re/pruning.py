"""Shortens an expression by leaving out whatever makes no difference to its DFA."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from starfree.automata.dfa import Dfa
from starfree.automata.kernel._kernel import Automaton
from starfree.automata.rows import StepLimit, TooMuchWork
from starfree.languages.re.builder import ExpressionBuilder
from starfree.languages.terms import FALSE, TRUE, TRUTH
from starfree.translate.re_to_dfa import ExpressionCompiler, TooManyStates

_STEPS_TO_BUILD = 30  # what building a small automaton costs, beyond its size


def shortest(candidates: Sequence[int], builder: ExpressionBuilder, dfa: Dfa) -> int:
    """The shortest term that pruning finds, from candidates that all have the DFA's language."""
    sizes = {term: builder.size(term) for term in candidates}
    worthwhile = min(3 * min(sizes.values()), builder.budget.configuration.expressions.prune_size)
    automata: dict[int, Automaton] = {}
    for term in [term for term, size in sizes.items() if size <= worthwhile]:
        pruning = _Pruning(term, builder, dfa, automata)
        with suppress(TooMuchWork):
            while pruning.sweep():
                pass
        sizes[pruning.root] = pruning.size
    return min(sizes, key=sizes.__getitem__)


class _Pruning:
    """Replaces subterms with simpler ones, and keeps each change that leaves the language alone."""

    def __init__(
        self, root: int, builder: ExpressionBuilder, dfa: Dfa, automata: dict[int, Automaton]
    ) -> None:
        self.root = root
        self.size = builder.size(root)
        self.builder = builder
        self.settings = builder.budget.configuration.expressions
        self.goal = dfa.automaton
        self.automata = automata
        self.compiler = ExpressionCompiler(dfa.tracks, builder.budget, self.settings.prune_states)
        self.limit = StepLimit(self.settings.prune_steps, builder.budget)

    def sweep(self) -> bool:
        """Try each term once, from the top. The result says whether any change was made."""
        before = self.size
        used = self.builder.terms.below([self.root], self.builder.budget)
        waiting = list(used)
        while waiting:
            term = waiting.pop()
            for smaller in self.simpler(term):
                image = self.builder.replaced(used, {term: smaller})
                if self.adopt(image[self.root]):
                    used = self.builder.terms.below([self.root], self.builder.budget)
                    kept = set(used)
                    waiting = [k for k in [*waiting, smaller] if k in kept]
                    break
        return self.size < before

    def simpler(self, term: int) -> Iterator[int]:
        builder, node = self.builder, self.builder.nodes[term]
        if not node.operands:
            return
        yield from (TRUE, FALSE, builder.epsilon)
        if node.op == "repeat":
            yield node.operands[0]
        for k in range(len(node.operands) if len(node.operands) > 1 else 0):
            before, after = node.operands[:k], node.operands[k + 1 :]
            yield builder.like(node, before + after)
            if node.op == "cat" and builder.nodes[node.operands[k]].operands:
                yield builder.cat(*before, TRUE, *after)

    def adopt(self, root: int) -> bool:
        """Take this term as the root, if it is smaller and its DFA is the goal."""
        builder, budget = self.builder, self.builder.budget
        used = builder.terms.below([root], budget)
        self.limit.spend(self.size)
        size = sum(len(builder.nodes[term].operands) for term in used)
        if size >= self.size or builder.nullable[root] != builder.nullable[self.root]:
            return False
        for term in used:
            if term not in self.automata:
                node = builder.nodes[term]
                try:
                    made = self.compiler.build(node, [self.automata[k] for k in node.operands])
                except TooManyStates:
                    self.limit.spend(10 * self.settings.prune_states)
                    return False
                self.automata[term] = made
                self.limit.spend(_STEPS_TO_BUILD + made.size)
        difference = self.automata[root].product(self.goal, TRUTH["xor"], budget.check)
        if difference.states > 1 or difference.accepts([]):
            return False
        self.root, self.size = root, size
        return True
