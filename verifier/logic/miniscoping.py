"""Miniscoping: makes the scope of `exists y` as narrow as it can be.

The automaton of a quantifier can be exponential in its body, so a small body matters.

1. Conjuncts that do not mention y move out, and the quantifier moves into a disjunction.
2. Other parts without y are split on (Shannon expansion), if that leaves few cases. A score such
   as "the same symbol as at x" becomes one search for each symbol, none of which reads x.
3. What then says "the nearest y on one side of x such that" becomes a `nearest` node.

These rules hold on non-empty words only.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from starfree.automata.graphs import reachable
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref, is_mixed, negated, squeeze
from starfree.runtime.trampoline import Steps

_Direction = tuple[bool, bool]  # leftward, strict


class Miniscoper:
    """Builds quantifiers in a formula DAG, each with the narrowest scope.

    In every method, `y` is the bound variable as a one-bit mask, numbered above all the free ones.
    """

    def __init__(self, dag: FormulaDag, symbols: int) -> None:
        self._dag = dag
        self._settings = dag.budget.configuration.formulas
        self._most_splits = self._settings.max_splits + 2 * symbols
        self._known: dict[tuple[Ref, int], Ref] = {}
        self._splits: dict[tuple[Ref, int], tuple[Ref, Ref, Ref] | None] = {}

    def exists(self, body: Ref, y: int) -> Steps[Ref]:
        """A ref that means `exists y. body`."""
        if not body[1] & y:
            return body
        if (body, y) in self._known:
            return self._known[body, y]
        dag = self._dag
        parts = dag.conjuncts(body, y)
        if outside := [part for part in parts if not part[1] & y]:
            result = yield self.exists(self._assuming(body, outside, y), y)
            result = dag.all([result, *outside])
        elif body[0] & 1 and dag[body].op == "and" and is_mixed(body, y):
            left, right = (self.exists(negated(part), y) for part in dag.operands(body))
            result = dag.disjoin((yield left), (yield right))
        elif split := self.split(body, y):
            test, then, otherwise = split
            result = dag.choose(
                test, (yield self.exists(then, y)), (yield self.exists(otherwise, y))
            )
        else:
            inside = (body[0], squeeze(body[1], body[1]))
            result = self._nearest(parts, y) or dag.make("exists", None, body[1] ^ y, (inside,))
        self._known[body, y] = result
        return result

    def _skeleton(self, body: Ref, y: int) -> list[tuple[Ref, Sequence[Ref]]]:
        """The connectives that join y with other variables, and their operands; operands first."""
        dag = self._dag

        def operands(ref: Ref) -> list[Ref]:
            return dag.operands(ref) if is_mixed(ref, y) and dag[ref].op in ("and", "xor") else []

        found = reachable([body], operands, dag.budget)
        return sorted({_positive(ref): below for ref, below in found.items() if below}.items())

    def _assuming(self, body: Ref, facts: Iterable[Ref], y: int) -> Ref:
        """Simplify the body on the assumption of some facts that do not mention y."""
        dag = self._dag
        image = {_positive(fact): negated(TRUE, fact[0] & 1) for fact in facts}
        settled = {ref[1] for ref in image if image[ref] == TRUE and dag[ref].op == "symbol"}

        def carried(ref: Ref) -> Ref:
            plain = _positive(ref)
            excluded = ref[1] in settled and dag[ref].op == "symbol"  # a position has one symbol
            return negated(image.get(plain, FALSE if excluded else plain), ref[0] & 1)

        for ref, (left, right) in self._skeleton(body, y):
            connect = dag.conjoin if dag[ref].op == "and" else dag.differ
            image[ref] = connect(carried(left), carried(right))
        return carried(body)

    def split(self, body: Ref, y: int) -> tuple[Ref, Ref, Ref] | None:
        """A part without y and the body's two cases, unless the cases would be too many."""
        found: dict[tuple[Ref, int], tuple[Ref, Ref, Ref] | None] = {}
        stack, count = [body], 0
        while stack and count <= self._most_splits:
            case = stack.pop()
            if (case, y) in found or (case, y) in self._splits:
                continue
            skeleton = self._skeleton(case, y)
            parts = [part for _, operands in skeleton for part in operands if not part[1] & y]
            if len(set(parts)) * len(skeleton) > self._settings.max_split_work:
                return None
            test = _positive(parts[0]) if parts else None
            found[case, y] = None
            if test is not None:
                cases = self._assuming(case, [test], y), self._assuming(case, [negated(test)], y)
                found[case, y] = (test, *cases)
                stack += cases
                count += 1
        self._splits.update({(body, y): None} if stack else found)
        return self._splits[body, y]

    def _nearest(self, parts: list[Ref], y: int) -> Ref | None:
        """Match `y < x & value(y) [& !exists z. y < z & z < x & blocker(z)]`, in any direction."""
        dag = self._dag
        value, sides, others = self._partition(parts, y)
        if len(sides) != 1 or len(others) > 1 or not self._settings.match_nearest:
            return None
        ((x, direction),) = sides
        blocker = FALSE
        for other in others:
            if not other[0] & 1 or dag[other].op != "exists" or other[1] != x | y:
                return None
            z = y << 1
            (inside,) = dag.operands(other, z)
            blocker, bounds, rest = self._partition(dag.conjuncts(inside, z), z)
            if rest or bounds != {(x, direction), (y, (not direction[0], True))}:
                return None
        literal, mask = dag.nearest(*direction, value, blocker)
        return literal, mask * x

    def _partition(
        self, parts: list[Ref], y: int
    ) -> tuple[Ref, set[tuple[int, _Direction]], list[Ref]]:
        """Sort conjuncts into those about y alone, those that order y against another variable, and
        the rest.
        """
        own, sides, others = [], set(), []
        for part in parts:
            node, leftward = self._dag[part], bool(part[0] & 1)
            if part[1] == y:
                own.append((part[0], 1))
            elif node.op == "order" and part[1] & y:
                sides.add((part[1] ^ y, (leftward, bool(node.label) != leftward)))
            else:
                others.append(part)
        return self._dag.all(own), sides, others


def _positive(ref: Ref) -> Ref:
    return ref[0] & ~1, ref[1]
