"""A B-RASP program in the making, which knows what its vectors can be at one position."""

from __future__ import annotations

import random
from collections.abc import Callable, Container, Mapping, Sequence

from starfree.core.words import prefix_code
from starfree.languages.brasp.program import MASKS, Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Terms
from starfree.runtime.budget import Budget
from starfree.sat import gates
from starfree.sat.solver import SatSolver


class ProgramDraft:
    """Terms here are made of `not`, `and` and `or`. The result of an attention is taken to be free,
    so a combination that is called impossible is so at every position of every word.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.settings = budget.configuration.cases
        self.terms = Terms()
        self.operations: list[Operation] = []
        self.stage = "Embed"  # the part of the model that new vectors are named after
        self.choices: dict[int, int] = {}  # atom -> its term over free bits, from `one_of`
        self._vectors: dict[Operation, int] = {}
        self._meanings: dict[int, int] = {}  # atom -> the term that it equals
        self._random = random.Random(0)
        # term -> its truth in random cases
        self._samples = {FALSE: 0, TRUE: (1 << self.settings.samples) - 1}
        self._gates, self._solver = gates.Gates(budget), SatSolver("glucose4")
        self._literals = {FALSE: gates.FALSE, TRUE: gates.TRUE}

    def close(self) -> None:
        self._solver.close()

    def program(self) -> Program:
        """The operations so far, to ask what they read."""
        return Program(Vocabulary(Source("<draft>")), self.terms, tuple(self.operations))

    def _append(self, operation: Operation) -> int:
        self.operations.append(operation._replace(name=self.stage))
        return self.terms.atom("vector", len(self.operations) - 1, "i")

    def _vector(self, operation: Operation) -> int:
        if operation not in self._vectors:
            self._vectors[operation] = self._append(operation)
        return self._vectors[operation]

    def own_vector(self, term: int) -> int:
        """A new vector for the term, which nothing else shares, so that it can be redefined."""
        self._meanings[atom := self._append(Operation("", term))] = term
        return atom

    def named(self, term: int) -> int:
        """The term as a constant, an atom or a negated atom."""
        node = self.terms.nodes[term]
        if node.op == "not":
            return self.terms.negate(self.named(node.operands[0]))
        if not node.operands:
            return term
        self._meanings[atom := self._vector(Operation("", term))] = term
        return atom

    def at_j(self, term: int) -> int:
        return self.terms.moved(self.named(term), "j", self.budget)

    def lookup(self, tie: str, mask: str, score: int, value: int) -> int:
        """Attention with the default false. The score reads i and j; the value is moved to j."""
        if FALSE in (score, value):
            return FALSE
        if value == TRUE:
            if score == TRUE and MASKS[mask].here:
                return TRUE
            tie = "rightmost"
        return self._vector(Operation("", self.at_j(value), Attention(tie, mask, score, FALSE)))

    def decoded(self, bits: Sequence[int], count: int) -> list[int]:
        """For each number below `count`, whether the bits spell it. Exactly one does."""
        signed = [(self.terms.negate(bit), bit) for bit in bits]
        codes = (prefix_code(number, count) for number in range(count))
        return [self.terms.all(signed[bit][value] for bit, value in code) for code in codes]

    def one_of(self, cases: Sequence[int], or_none: bool = False) -> None:
        """Declare that exactly one of these atoms holds, or at most one."""
        start, count = len(self.terms.nodes), len(cases) + or_none
        bits = [self.terms.atom("free", (start, k)) for k in range((count - 1).bit_length())]
        choices = dict(zip(cases, self.decoded(bits, count), strict=False))
        self.choices |= choices
        self._meanings |= choices

    def refutes(self, term: int) -> bool:
        """Whether a limited search shows that the term never holds."""
        self._visit([term], self._samples, self._sample)
        if self._samples[term]:
            return False
        conflicts = self.settings.head_conflicts
        return self._solver.solve_within(self._encoded([term]), conflicts, self.budget) is False

    def exists(self, mask: str, term: int) -> int:
        """Whether the term holds at some position that the mask allows."""
        return self.lookup("rightmost", mask, self.at_j(term), TRUE)

    def fetched(self, tie: str, mask: str, hits: Mapping[int, int], value: int) -> int:
        """The value at the position that i selects, or false if there is none.

        `hits` has an entry `hit: asks` for each way to select: a position i where `asks` holds
        selects the positions where `hit` holds. No two of the `asks` hold at the same position.
        """
        options = (
            self.terms.all([asks, self.lookup(tie, mask, self.at_j(hit), value)])
            for hit, asks in hits.items()
        )
        return self.named(self.terms.any(options))

    def always_finds(self, asks: int, mask: str, hit: int) -> bool:
        """Whether it is known that a position that `asks` has a hit under the mask."""
        return self.refutes(self.terms.all([asks, self.terms.negate(self.exists(mask, hit))]))

    def pairs(self, left: Sequence[int], right: Sequence[int]) -> list[tuple[int, int]]:
        """The indices of the cases of two variables that may hold together."""
        return [(k, m) for k, given in enumerate(left) for m in self.possible(given, right)]

    def grouped(
        self, left: Sequence[int], right: Sequence[int], targets: Mapping[tuple[int, int], int]
    ) -> tuple[int, ...]:
        """A new variable. `targets` gives each of the `pairs` its case, numbered from 0."""
        terms, by_left = self.terms, dict[int, dict[int, list[int]]]()
        for (k, m), target in targets.items():
            by_left.setdefault(k, {}).setdefault(target, []).append(right[m])
        ways: list[list[int]] = [[] for _ in set(targets.values())]
        for k, own in by_left.items():
            self.budget.tick()
            for target, cases in own.items():
                ways[target].append(
                    terms.all([left[k], terms.any(cases)]) if len(own) > 1 else left[k]
                )
        if len(ways) == 1:
            return (TRUE,)
        if len(ways) > 2:
            return tuple(self.named(terms.any(way)) for way in ways)
        second_is_simpler = len(ways[1]) <= len(ways[0])
        term = self.named(terms.any(ways[second_is_simpler]))
        return (terms.negate(term), term) if second_is_simpler else (term, terms.negate(term))

    def possible(self, given: int, cases: Sequence[int]) -> list[int]:
        """The indices of the exclusive, exhaustive cases that may hold along with `given`.

        Random samples show most that can. Unit propagation, or else search, settles the rest.
        """
        self._visit((given, *cases), self._samples, self._sample)
        sample = self._samples[given]
        found = [k for k, case in enumerate(cases) if sample & self._samples[case]]
        if given == TRUE or len(found) == len(cases):
            return list(range(len(cases)))
        assumed, *literals = self._encoded((given, *cases))
        implied = self._solver.implied(assumed) | {gates.TRUE}
        open_ = [k for k, literal in enumerate(literals) if -literal not in implied]
        if certain := [k for k in open_ if literals[k] in implied]:
            return certain[:1]
        while len(found) < len(open_) and len(found) < self.settings.max_searches:
            others = [assumed, *(-literals[k] for k in found)]
            answer = self._solver.solve_within(others, self.settings.conflicts, self.budget)
            if answer is False:
                return sorted(found)
            if answer is None or len(found) + 1 == len(open_):
                break
            found.append(open_[self._solver.values([literals[k] for k in open_]).index(True)])
        return open_

    def _parts(self, term: int) -> Sequence[int]:
        return [self._meanings[term]] if term in self._meanings else self.terms.nodes[term].operands

    def _visit(
        self, roots: Sequence[int], done: Container[int], visit: Callable[[int], None]
    ) -> None:
        stack = [root for root in roots if root not in done]
        while stack:
            self.budget.tick()
            if stack[-1] in done:
                stack.pop()
            elif missing := [part for part in self._parts(stack[-1]) if part not in done]:
                stack += missing
            else:
                visit(stack.pop())

    def _sample(self, term: int) -> None:
        op, parts = self.terms.nodes[term].op, [self._samples[k] for k in self._parts(term)]
        if not parts:
            self._samples[term] = self._random.getrandbits(self.settings.samples)
        elif op == "not":
            self._samples[term] = parts[0] ^ self._samples[TRUE]
        else:
            self._samples[term] = parts[0] & parts[-1] if op == "and" else parts[0] | parts[-1]

    def _encoded(self, terms: Sequence[int]) -> list[int]:
        """Their literals in the solver."""
        self._visit(terms, self._literals, self._encode)
        self._solver.add(self._gates.take(), self.budget)
        return [self._literals[term] for term in terms]

    def _encode(self, term: int) -> None:
        op, parts = self.terms.nodes[term].op, [self._literals[k] for k in self._parts(term)]
        if not parts:
            self._literals[term] = self._gates.fresh()
        elif op == "not":
            self._literals[term] = -parts[0]
        else:
            self._literals[term] = (self._gates.any if op == "or" else self._gates.all)(parts)
