"""Decides a sentence on one word.

A subformula is evaluated for many values of one variable at once, as a set of positions, with its
other variables fixed. Only the positions in `wanted` are computed: a conjunct is asked only where
those before it hold. To decide `exists y. body` for many x, take one undecided x, find its y, and
then see which other x that y serves.
"""

from __future__ import annotations

from starfree.core.words import Word
from starfree.languages.bitsets import AtomBits, connect, highest, lowest
from starfree.languages.fo.formula import COMPARISONS, Formula
from starfree.languages.fo.scopes import Scoped
from starfree.languages.terms import TRUE, Node
from starfree.results import Run
from starfree.runtime.budget import Budget
from starfree.runtime.trampoline import Steps, finish

_MANY = -1  # the value of a variable that runs over all positions
_MEMO_BITS = 2**29

_Values = dict[str, int]


def evaluate(formula: Formula, word: Word, budget: Budget) -> Run:
    if not word:
        unary = {d.name: 0 for d in formula.definitions if len(d.parameters) == 1}
        return Run(_on_empty_word(formula, budget), word, unary)
    scoped = Scoped(formula, budget)
    model = _Model(scoped, word)
    vectors = {
        name: finish(model.recall(body, {parameters[0]: _MANY}, model.all), budget)
        for name, parameters, body in scoped.definitions
        if len(parameters) == 1
    }
    return Run(bool(finish(model.holds(scoped.sentence, {}, 1), budget)), word, vectors)


def _on_empty_word(formula: Formula, budget: Budget) -> bool:
    truth: list[int] = []  # meaningful for the terms without free variables
    for node in formula.terms.nodes:
        budget.tick()
        if node.op == "call":
            truth.append(truth[formula.definitions[node.label].body])
        elif node.op == "not":
            truth.append(1 - truth[node.operands[0]])
        elif len(node.operands) == 2:
            truth.append(connect(node.op, truth[node.operands[0]], truth[node.operands[1]], 1))
        else:
            truth.append(int(node.op in ("true", "forall")))
    return bool(truth[formula.sentence])


class _Model:
    def __init__(self, formula: Scoped, word: Word) -> None:
        self.nodes = formula.terms.nodes
        self.definitions = formula.definitions
        self.free = formula.free
        self.positions = AtomBits(word)
        self.all = self.positions.all
        self.vectors: dict[int, int] = {}  # the terms that have one free variable, or none
        self.memo: dict[tuple[int, ...], tuple[int, int]] = {}  # the positions known; those true
        self.memo_room = _MEMO_BITS // (2 * len(word) + 2048)

    def holds(self, term: int, values: _Values, wanted: int) -> Steps[int]:
        """The positions in `wanted` where the term holds."""
        node = self.nodes[term]
        if not wanted or term <= TRUE:
            return wanted if term == TRUE else 0
        if node.op == "call":
            _, parameters, body = self.definitions[node.label]
            inner = {p: values[v] for p, v in zip(parameters, node.variables, strict=True)}
            return (yield self.recall(body, inner, wanted))
        if node.op == "exists":
            return (yield self.recall(term, values, wanted))
        if node.op == "not":
            return wanted ^ (yield self.holds(node.operands[0], values, wanted))
        if not node.operands:
            return wanted & self.atom(node, [values[v] for v in node.variables])
        left = yield self.holds(node.operands[0], values, wanted)
        open_ = {"and": left, "implies": left, "or": wanted ^ left}.get(node.op, wanted)
        right = yield self.holds(node.operands[1], values, open_)
        return connect(node.op, left, right, wanted)

    def recall(self, term: int, values: _Values, wanted: int) -> Steps[int]:
        """`holds`, computed once for each choice of the term's free variables."""
        compute = self.quantify if self.nodes[term].op == "exists" else self.holds
        free = self.free[term]
        if len(free) <= 1:
            if term not in self.vectors:
                self.vectors[term] = yield compute(term, dict.fromkeys(free, _MANY), self.all)
            return wanted & self.read(self.vectors[term], min((values[v] for v in free), default=0))
        values = {v: values[v] for v in free}
        key = (term, *values.values())
        asked = wanted if _MANY in values.values() else 1
        known, true = self.memo.get(key, (0, 0))
        if asked & ~known:
            true |= yield compute(term, values, asked & ~known)
            if len(self.memo) >= self.memo_room:
                self.memo.clear()
            self.memo[key] = (known | asked, true)
        return wanted & (true if _MANY in values.values() else self.read(true, 0))

    def quantify(self, term: int, values: _Values, wanted: int) -> Steps[int]:
        _, (body,), _, (bound,) = self.nodes[term]
        undecided, found = wanted, 0
        while undecided:
            x = lowest(undecided)
            fixed = {name: x if value == _MANY else value for name, value in values.items()}
            witnesses = yield self.holds(body, fixed | {bound: _MANY}, self.all)
            if _MANY not in values.values():
                return wanted if witnesses else 0
            undecided ^= 1 << x
            if witnesses:
                found |= 1 << x
                # Of a range of witnesses, one of the two ends serves the most.
                for y in {lowest(witnesses), highest(witnesses)}:
                    served = yield self.holds(body, values | {bound: y}, undecided)
                    found |= served
                    undecided ^= served
        return found

    def read(self, bits: int, value: int) -> int:
        return bits if value == _MANY else self.all * (bits >> value & 1)

    def atom(self, node: Node, values: list[int]) -> int:
        if node.op in ("first", "last"):
            return self.read(1 if node.op == "first" else 1 << highest(self.all), values[0])
        if len(values) == 1:
            return self.read(self.positions.where(node.op, node.label), values[0])
        x, y = values
        less, equal, greater = COMPARISONS["=" if node.op == "offset" else node.label]
        shift = node.label if node.op == "offset" else 0  # the atom compares x with y + shift
        if (x == _MANY) == (y == _MANY):
            return self.all * (less if x < y + shift else equal if x == y + shift else greater)
        pivot, below, above = (
            (y + shift, less, greater) if x == _MANY else (x - shift, greater, less)
        )
        if pivot < 0:
            return self.all * above
        under = (1 << pivot) - 1
        return self.all & (below * under | equal << pivot | above * ~(under << 1 | 1))
