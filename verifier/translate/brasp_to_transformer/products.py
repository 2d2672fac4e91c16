"""Ways to write a score as a sum of products α(i)·β(j)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

from starfree.languages.terms import FALSE, TRUE, TRUTH
from starfree.logic.decomposition import ScoreDecomposition
from starfree.translate.brasp_to_transformer.network import ALWAYS, BooleanFunction, Network

Sum: TypeAlias = list[tuple[BooleanFunction, BooleanFunction]]


class Products:
    """Works on the outlines of one program's scores."""

    def __init__(self, outlines: ScoreDecomposition[BooleanFunction], network: Network) -> None:
        self.outlines = outlines
        self.network = network
        self.equalities: dict[int, Sum] = {}  # by outline

    def declare_equality(self, term: int, pairs: Sequence[tuple[int, int]]) -> None:
        """The term says that one of the pairs holds. Their sides at i exclude each other."""
        outline, value = self.outlines.outline, self.outlines.value
        if (whole := outline(term)) not in self.equalities and pairs:
            self.equalities[whole] = [(value(outline(a)), value(outline(b))) for a, b in pairs]

    def exclusive(self, outline: int, most: float) -> Sum | None:
        """The outline as exclusive products, if so many splits at i, or at j, are enough."""
        known = self.equalities.get(outline)
        return known or self.split_up(outline, "i", most) or self.split_up(outline, "j", most)

    def conjuncts(self, outline: int) -> list[int]:
        found, stack = [], [outline]
        while stack:
            self.outlines.budget.tick()
            node = self.outlines.terms.nodes[term := stack.pop()]
            inner = self.outlines.terms.nodes[node.operands[0]] if node.op == "not" else node
            if term in self.equalities:
                found.append(term)
            elif node.op == "and":
                stack += node.operands
            elif node.op == "not" and inner.op == "or":
                stack += map(self.outlines.terms.negate, inner.operands)
            else:
                found.append(term)
        return found

    def split_up(self, outline: int, variable: str, most: float) -> Sum | None:
        """The outline as exclusive products, if so many splits at this variable are enough."""
        splits: dict[int, tuple[BooleanFunction, int, int] | None] = {}
        waiting: dict[int, int] = defaultdict(int)
        stack = [outline]
        while stack:
            if (case := stack.pop()) in splits:
                continue
            if split := splits.setdefault(case, self.outlines.split(case, variable)):
                most -= 1
                stack += split[1:]
                for child in split[1:]:
                    waiting[child] += 1
            if most < 0:
                return None
        ways, products, stack = defaultdict(list, {outline: [ALWAYS]}), [], [outline]
        while stack:
            reached = self.network.any(ways[case := stack.pop()])
            if (split := splits[case]) is None:
                rest = self.outlines.value(case)
                products.append((reached, rest) if variable == "i" else (rest, reached))
                continue
            for test, child in ((split[0], split[1]), (~split[0], split[2])):
                ways[child].append(self.network.all([reached, test]))
                stack += [child] * (len(ways[child]) == waiting[child])
        return products

    def multiplied_out(self, outline: int) -> Sum | None:
        """The outline as a disjunction of products, if that is short."""
        sums: dict[tuple[int, int], Sum | None] = {}  # (term, its truth) -> where it has that
        for term in self.outlines.terms.below([outline], self.outlines.budget):
            op, operands, part, variables = self.outlines.terms.nodes[term]
            for truth in (FALSE, TRUE):
                if op == "not":
                    sums[term, truth] = sums[operands[0], 1 - truth]
                elif operands:
                    sums[term, truth] = self._multiply(TRUTH[op], truth, operands, sums)
                else:
                    signed = part if truth else ~part
                    sums[term, truth] = [
                        (signed, ALWAYS) if variables == ("i",) else (ALWAYS, signed)
                    ]
        return sums[outline, TRUE]

    def _multiply(
        self,
        table: Sequence[int],
        truth: int,
        operands: Sequence[int],
        sums: dict[tuple[int, int], Sum | None],
    ) -> Sum | None:
        rows = [(a, b) for a, b in product((0, 1), repeat=2) if table[2 * a + b] == truth]
        one: Sum | None = [(ALWAYS, ALWAYS)]
        if len(rows) == 3:  # a disjunction, of the operands that are not as in the missing row
            ((a, b),) = set(product((0, 1), repeat=2)).difference(rows)
            factors = [(sums[operands[0], 1 - a], one), (sums[operands[1], 1 - b], one)]
        else:
            factors = [(sums[operands[0], a], sums[operands[1], b]) for a, b in rows]
        result: Sum = []
        for left, right in factors:
            if (
                left is None
                or right is None
                or len(result) + len(left) * len(right) > self.network.settings.max_products
            ):
                return None
            both = self.network.all
            result += [(both([a, c]), both([b, d])) for (a, b), (c, d) in product(left, right)]
        return result
