"""B-RASP to LTL, after Angluin, Chiang and Yang.

When score and value read only j, the nearest hit on the left gives `!hit S (hit & value)`,
and the farthest hit is the one with none before it. A strict mask adds a step, and the full mask is
a one-sided one seen from an end of the word. A score that also reads i is split into cases that do
not, which may be exponentially many. A value that reads i fetches each of its parts at j alone.

A program that looks only to the left and is read at the last position gives a past formula, and
likewise for the future. LTL has no MOD, so a program whose output reads it is refused.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from starfree.core.errors import InputError
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import MASKS, Attention, Program
from starfree.languages.ltl.formula import SPANS, STEPS, Temporal
from starfree.languages.ltl.operators import apply
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.logic.decomposition import ScoreDecomposition
from starfree.logic.simplification import shortened
from starfree.runtime.budget import Budget
from starfree.runtime.trampoline import Steps, finish


class NeedsPositions(InputError):
    """The program reads MOD. Its language may be star-free all the same, which its DFA shows."""


def brasp_to_ltl(program: Program, budget: Budget) -> Temporal:
    """A formula that agrees with the program on every word but the empty one."""
    plain, _ = remove_markers(program, budget)
    writer = _TemporalTranslator(plain, budget)
    for index in plain.needed(budget):
        _, value, attention = plain.operations[index]
        outline = writer.outline(value)
        made = writer.value(outline) if attention is None else writer.attend(attention, outline)
        writer.vectors[index] = writer.short(made)
    root = writer.short(writer.at_end(writer.vectors[plain.output]))
    used = set(writer.ltl.below([root], budget))
    if any(writer.ltl.nodes[term].op == "mod" for term in used):
        message = "this program reads positions modulo a number, which LTL cannot"
        raise NeedsPositions(message, path=program.name)
    names = {plain.operations[k].name: term for k, term in writer.vectors.items() if term in used}
    return Temporal(program.vocabulary, writer.ltl, root, writer.at, tuple(names.items()))


class _TemporalTranslator(ScoreDecomposition[int]):
    """Writes each vector as a term of `ltl`."""

    def __init__(self, program: Program, budget: Budget) -> None:
        super().__init__(program.terms, FALSE, TRUE, budget)
        self.ltl = Terms()
        self.at = program.at or "last"
        self.vectors: dict[int, int] = {}
        self._symbols = set(program.alphabet)
        self._declared = program.vocabulary.alphabet or ()

    def atom(self, node: Node) -> int:
        if node.op == "vector":
            return self.vectors[node.label]
        if node.op == "symbol" and node.label not in self._symbols:  # the alphabet was narrowed
            return FALSE
        return TRUE if node.label == (1, 0) else self.ltl.atom(node.op, node.label)

    def connect(self, op: str, operands: Sequence[int]) -> int:
        return apply(self.ltl, op, operands)

    def is_negation(self, value: int) -> bool:
        return self.ltl.nodes[value].op == "not"

    def is_symbol(self, value: int) -> bool:
        return self.ltl.nodes[value].op == "symbol"

    def short(self, term: int, unless: int = FALSE) -> int:
        return shortened(self.ltl, term, self._declared, self.budget, unless)

    def attend(self, attention: Attention, value: int) -> int:
        """An attention, by cases on what its score reads at i. `value` is an outline."""
        tie, mask, whole, given = attention
        assert given is not None  # it went with the markers
        default, known = self.value(self.outline(given)), dict[int, int]()

        def cases(score: int) -> Steps[int]:
            if score not in known:
                test, then, otherwise = self.split(score, "i") or (None, score, score)
                if test is None:
                    known[score] = self._case(tie, mask, self.value(score), value, default)
                else:
                    known[score] = self.ltl.choose(
                        test, (yield cases(then)), (yield cases(otherwise))
                    )
            return known[score]

        return finish(cases(self.outline(whole)), self.budget)

    def _case(self, tie: str, mask: str, hit: int, value: int, default: int) -> int:
        """An attention whose score, `hit`, reads only j."""
        ltl, fetch = self.ltl, partial(self._lookup, tie, mask, self.short(hit))
        if default <= TRUE and not self.split(value, "i"):  # the default is a polarity
            return ltl.combine(
                "xor", (default, fetch(ltl.combine("xor", (default, self.value(value)))))
            )
        fetched = self.value(value, fetch)
        if self.value(value, lambda _: FALSE) == default:
            return fetched
        return self.short(ltl.choose(fetch(TRUE), fetched, default))

    def _lookup(self, tie: str, mask: str, hit: int, value: int) -> int:
        """Attention whose score and value read only j, with the default false."""
        ltl = self.ltl
        before, here, after = MASKS[mask]
        if before and after:
            step, some, inward = ("WX", "F", "j<=i") if self.at == "last" else ("WY", "O", "i<=j")
            seen = ltl.all([apply(ltl, step, [FALSE]), self._lookup(tie, inward, hit, value)])
            return apply(ltl, some, [seen])
        step, span, some = ("Y", "S", "O") if before else ("X[!]", "U", "F")
        goal = self.short(ltl.all([hit, value]))
        if before == (tie == "rightmost") or self.short(value, ltl.negate(hit)) == TRUE:
            found = apply(
                ltl, span, [self.short(ltl.negate(hit), goal) if goal != hit else TRUE, goal]
            )
        else:
            beyond = apply(ltl, step, [apply(ltl, some, [hit])])
            found = apply(ltl, some, [ltl.all([goal, ltl.negate(beyond)])])
        return found if here else apply(ltl, step, [found])

    def at_end(self, root: int) -> int:
        """Simplify a term for the end where it is read, past which operators see nothing."""
        step, span = (STEPS[0], SPANS[0]) if self.at == "last" else (STEPS[1], SPANS[1])
        there: dict[int, int] = {}
        for term in self.ltl.below([root], self.budget):
            op, operands, _, _ = self.ltl.nodes[term]
            if op in (step, span):
                there[term] = FALSE if op == step else there[operands[1]]
            elif operands and op not in (*STEPS, *SPANS):
                there[term] = self.ltl.combine(op, [there[k] for k in operands])
            else:
                there[term] = term
        return there[root]
