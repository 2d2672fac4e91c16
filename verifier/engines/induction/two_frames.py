"""Two neighbouring positions of some word, as clauses about a few nodes.

Only the nodes *inside* the window are tied to their operands. The others are free, so whatever is
impossible here is impossible in every word. Nodes that are known to be equal share a variable.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from pysat.solvers import Minisat22

from starfree.engines.induction.lemmas import Cube, Lemmas
from starfree.runtime.address_space import require_room

# Assumptions: there is a right position; the left one is the word's first; it is the word's last.
STEP, FIRST, LAST = 1, 2, 3
_FALSE = 4  # Every other variable is even, and the next one is its copy for the right position.
_SLICE = 2000  # conflicts between two polls of the budget


class TwoFrameSolver:
    def __init__(self, lemmas: Lemmas) -> None:
        self.inside: set[int] = set()
        self._lemmas = lemmas
        self._circuit = lemmas.circuit
        self._literals = {0: _FALSE, 1: -_FALSE}  # the circuit's -> the solver's, on the left
        self._new: list[int] = []  # classes whose lemmas have not been looked up
        self._ladders: dict[int, list[int]] = {}  # for exclusive literals: one of its first k holds
        require_room()
        self._solver = Minisat22()
        self._top = _FALSE
        self._left: list[list[int]] = [[-_FALSE]]  # clauses that the solver has yet to get
        self._right: list[list[int]] = []  # the same, and still to be moved to the right position
        self._lookups: list[int] = []  # that are inside
        self._model: list[int] = []
        self._leaves: list[int] | None = None

    def close(self) -> None:
        self._solver.delete()

    def at(self, literal: int, position: int = 0) -> int:
        found = self._literals.get(literal) or self._declare(literal)
        return found + position if found > 0 else found - position

    def _declare(self, literal: int) -> int:
        index = literal >> 1
        if index in self._lemmas.merged:
            made = self.at(self._lemmas.representative(2 * index))
        else:
            made = self._top = self._top + 2
            self._new.append(index)
        self._literals[2 * index], self._literals[2 * index + 1] = made, -made
        op = self._circuit.gates[index].op
        if op in ("before", "latch", "after"):
            self._solver.add_clause([-LAST if op == "after" else -FIRST, -made])
        if index in self._lemmas.exclusive:
            self._climb(*self._lemmas.exclusive[index])
        return self._literals[literal]

    def _climb(self, literal: int, members: Sequence[int]) -> None:
        ladder, member = self._ladders.setdefault(members[0], [_FALSE]), self.at(literal)
        self._top += 2
        earlier, now = ladder[-1], self._top
        self._left += [-earlier, -member], [-earlier, now], [-member, now], [-now, earlier, member]
        if members is self._lemmas.symbols and len(ladder) == len(members):
            self._left.append([now])
        ladder.append(now)

    def include(self, indices: Iterable[int]) -> None:
        at, gates, self._leaves = self.at, self._circuit.gates, None
        for index in indices:
            if index in self.inside:
                continue
            self.inside.add(index)
            op, operands, _ = gates[index]
            if op == "and":
                made, a, b = at(2 * index), at(operands[0]), at(operands[1])
                self._left += [-made, a], [-made, b], [made, -a, -b]
            elif op == "latch" or operands:
                if operands:
                    self._lookups.append(index)
                source = int(op == "after")
                hit, value = operands or (1, self._circuit.next[2 * index])
                hit, value, kept = at(hit, source), at(value, source), at(2 * index, source)
                made = at(2 * index, 1 - source)
                for sign in (1, -1):
                    self._solver.add_clause([-STEP, -hit, -sign * value, sign * made])
                    self._solver.add_clause([-STEP, hit, -sign * kept, sign * made])

    def exclude(self, cube: Cube) -> None:
        """The cube is known to hold nowhere."""
        self._left.append([-self.at(literal) for literal in cube])

    def catch_up(self, count: int) -> None:
        """Take in the lemmas after the first so many, as far as they are about nodes in here."""
        for cubes, _ in self._lemmas.proved[count:]:
            for cube in cubes:
                if all(literal in self._literals for literal in cube):
                    self.exclude(cube)

    def supposition(self, cube: Cube, position: int) -> int:
        """An assumption under which the cube does not hold at this position."""
        clause = [-self.at(literal, position) for literal in cube]
        self._top += 2
        self._solver.add_clause([-self._top, *clause])
        return self._top

    def solve(self, assumptions: Sequence[int], conflicts: int, keep: bool = True) -> bool | None:
        """STEP, if it is assumed, comes first. Without `keep`, the last model stays as it is."""
        add, lemmas = self._solver.add_clause, self._lemmas
        recent = self._circuit.budget.configuration.induction.recent_lemmas
        new, self._new = self._new, []
        for cube in {cube for index in new for cube in lemmas.about.get(index, ())[-recent:]}:
            if all(lemmas.representative(literal) in self._literals for literal in cube):
                self.exclude(cube)
        for clause in self._left:
            add(clause)
        self._right += self._left
        self._left = []
        if assumptions and assumptions[0] == STEP:
            for clause in self._right:
                add([k + 1 if k > 0 else k - 1 for k in clause])
            self._right = []
        answer: bool | None = None
        while answer is None and conflicts > 0:
            self._circuit.budget.check()
            self._solver.conf_budget(min(conflicts, _SLICE))
            answer, conflicts = self._solver.solve_limited(assumptions), conflicts - _SLICE
        if answer and keep:
            self._model = self._solver.get_model()
        return answer

    def holding(self, literal: int, position: int = 0) -> int:
        """The literal or its negation, whichever the last model has."""
        found = self.at(literal, position)
        true = abs(found) <= len(self._model) and self._model[abs(found) - 1] > 0
        return literal if true == (found > 0) else literal ^ 1

    def state(self, position: int) -> Cube:
        """The last model at one position, but for the gates that follow from it."""
        if self._leaves is None:
            circuit, inside = self._circuit, self.inside
            nodes = {k >> 1 for index in inside for k in circuit.reads(index)} | inside
            lookups = {k for k in inside if circuit.gates[k].op != "and"}
            read = {literal >> 1 for k in lookups for literal in circuit.reads(k)}
            self._leaves = [2 * k for k in (nodes - inside | lookups | read) if k]
        return tuple(self.holding(literal, position) for literal in self._leaves)

    def reasons(self, cube: Cube, position: int, across: bool) -> Cube:
        """The free literals of the last model that make the cube true.

        With `across`, they are those at the other position, from which lookups take their values.
        """
        gates, reasons = self._circuit.gates, []
        stack = [(literal, position) for literal in cube]
        seen = set(stack)
        while stack:
            literal, at = stack.pop()
            op, operands, _ = gates[literal >> 1]
            if literal >> 1 not in self.inside:
                parts = None
            elif op == "and" and literal & 1:
                false = [(k ^ 1, at) for k in operands if self.holding(k, at) != k]
                parts = [min(false, key=lambda part: (part not in seen, part))]
            elif op == "and":
                parts = [(k, at) for k in operands]
            elif across and at == position and op in (("after",), ("before", "latch"))[at]:
                hit, value = operands or (1, self._circuit.next[literal & -2])
                taken = value if self.holding(hit, 1 - at) == hit else literal
                parts = [(self.holding(k, 1 - at), 1 - at) for k in (hit, taken)]
            else:
                parts = None
            if abs(self._literals[literal]) == _FALSE:
                continue
            if parts is None and across == (at != position):
                reasons.append(literal)
            for part in parts or ():
                if part not in seen:
                    seen.add(part)
                    stack.append(part)
        return tuple(reasons)

    def relate(self, reasons: Cube, conflicts: int) -> bool:
        """Prove what rules out the last model's values of lookups that have the same hit.

        If one of them is true, they all read one position, where the hit and their values hold
        together. Where that is impossible, the lemma follows in one step from their side.
        """
        gates, least = self._circuit.gates, self._lemmas.representative
        lookups = (gates[k >> 1] for k in reasons if k >> 1 in self.inside)
        groups = {(op, least(operands[0])): list[int]() for op, operands, _ in lookups if operands}
        for index in self._lookups:
            op, (hit, _), _ = gates[index]
            if (group := groups.get((op, least(hit)))) is not None:
                group.append(self.holding(2 * index))
        related = False
        for (side, _), literals in groups.items():
            literals.sort(key=lambda literal: literal & 1)
            if len(literals) < 2 or literals[0] & 1:
                continue
            values = [self.at(gates[k >> 1].operands[1] ^ (k & 1)) for k in literals]
            hit = self.at(gates[literals[0] >> 1].operands[0])
            if self.solve([hit, *values], conflicts, keep=False) is False:
                core = set(self._solver.get_core() or ())
                cube = [k for k, value in zip(literals, values, strict=True) if value in core]
                if all(literal & 1 for literal in cube):
                    cube.append(literals[0])
                self.learn([tuple(sorted(cube))], "left" if side == "before" else "right")
                related = True
        return related

    def learn(self, cubes: Sequence[Cube], start: str | None, goal: Container[Cube] = ()) -> None:
        self._lemmas.record(cubes, start)
        for cube in cubes:
            self.exclude(cube)
            if cube not in goal:
                self._lemmas.remember(cube)
