"""B-RASP and LTL to the circuit.

The circuit has only the word's own positions. So a vector is kept for each *place*: the word, and
each marker that the program has. Its value at a marker is a literal that is the same all along the
word. Without the word among the places, all values are constants: those on the empty word.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from starfree.languages.brasp.program import MASKS, Operation, ProgramBase
from starfree.languages.ltl.formula import Temporal
from starfree.languages.terms import TRUTH, Node
from starfree.proof.auditor.certificate import require
from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit
from starfree.proof.auditor.pairs import OneHot, select
from starfree.proof.auditor.shortcuts import Anchor, Shortcuts
from starfree.runtime.budget import Budget

BOS, WORD, EOS = range(3)
_MARKERS = {BOS: "BOS", EOS: "EOS"}
_STEPS = {("rightmost", "j<i"): -1, ("leftmost", "i<j"): 1}
_Column: TypeAlias = dict[int, OneHot]  # by place, in the circuit
_Term: TypeAlias = Callable[[int], OneHot]  # of the place of j, in `Pairs`


def lower_ltl(formula: Temporal, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    made = {FALSE: FALSE, TRUE: TRUE}
    for term in formula.terms.below([formula.root], circuit.budget):
        op, operands, label, _ = formula.terms.nodes[term]
        parts = [made[operand] for operand in operands]
        side = "after" if op in ("next", "until") else "before"
        if op in ("next", "previous"):
            made[term] = circuit.nearest(side, TRUE, parts[0])
        elif op in ("until", "since"):  # the goal holds where it first does, or `holds` first fails
            holds, goal = parts
            beyond = circuit.nearest(side, circuit.disjoin(holds ^ 1, goal), goal)
            made[term] = circuit.vector(circuit.disjoin(goal, circuit.conjoin(holds, beyond)))
        elif operands:
            made[term] = parts[0] ^ 1 if op == "not" else circuit.apply(TRUTH[op], *parts)
        elif term > TRUE:
            made[term] = circuit.letter(op, label)
    return _at_first(circuit, made[formula.root]) if formula.at == "first" else made[formula.root]


def _at_first(circuit: Circuit, literal: int) -> int:
    return circuit.attend(False, MASKS["j<=i"], TRUE, literal)


def _anchors(program: ProgramBase, needed: list[int], budget: Budget) -> dict[int, Anchor | None]:
    """For each operation, the one position at which the verdict reads it, if there is only one."""
    first, last = ("before", -program.bos), ("after", +program.eos)
    found: dict[int, Anchor | None] = {program.output: first if program.at == "first" else last}
    for index in reversed(needed):
        operation, at_i, at_j = program.operations[index], found[index], None
        tie, mask, score, default = operation.attention or ("", "", FALSE, None)
        if score == TRUE and default is not None:
            if mask == "1":
                at_j = first if tie == "leftmost" else last
            elif at_i and (step := _STEPS.get((tie, mask))):
                at_j = at_i[0], at_i[1] + step
        for term in program.terms.below(operation.roots, budget):
            op, operands, label, variables = program.terms.nodes[term]
            if op == "vector":
                read = at_i if variables == ("i",) else at_j
                found[label] = read if found.get(label, read) == read else None
            elif op == "shift" and (atom := program.terms.nodes[operands[0]]).op == "vector":
                found[atom.label] = None
    return found


class LoweredProgram:
    """`columns` is right for the `vectors` at every position. Without any, `verdict` is right."""

    def __init__(
        self, program: ProgramBase, pairs: Shortcuts, vectors: Sequence[int], empty: bool = False
    ) -> None:
        self._program, self._circuit, self._pairs = program, pairs.circuit, pairs
        self._places = [BOS] * program.bos + [WORD] * (not empty) + [EOS] * program.eos
        self._shifts: dict[tuple[str, object, bool], list[_Column]] = {}
        self.columns: dict[int, _Column] = {}
        needed = program.needed(pairs.budget, vectors)
        anchors = {} if vectors else _anchors(program, needed, pairs.budget)
        for index in needed:
            column = self.columns[index] = {}
            for place in self._places:  # what is read at a marker can be taken from any position
                pairs.anchor = anchors.get(index) if place == WORD else ("after", 0)
                values = self._operation(program.operations[index], place)
                column[place] = {key: self._circuit.vector(k) for key, k in values.items()}

    def verdict(self) -> int:
        """The literal that says, at the last position, whether the word is accepted."""
        first = self._program.at == "first"
        place = self._places[0 if first else -1]
        output = self.columns[self._program.output][place][None]
        return _at_first(self._circuit, output) if first and place == WORD else output

    def _operation(self, operation: Operation, i: int) -> OneHot:
        value = partial(self._term, operation.value, i)
        if operation.attention is None:
            return self._literals(value(i))
        tie, mask, score, given = operation.attention
        attend = partial(self._attend, tie == "rightmost", mask, i, value)
        if given is None:  # any unmasked position, and failing that EOS
            default = attend(lambda _: {None: TRUE}, self._literals(value(EOS)))
        else:
            default = self._literals(self._term(given, i, i))
        return attend(partial(self._term, score, i), default)

    def _literals(self, values: OneHot) -> OneHot:
        return {key: self._pairs.literal(term) for key, term in values.items()}

    def _attend(
        self, rightmost: bool, mask: str, i: int, value: _Term, score: _Term, result: OneHot
    ) -> OneHot:
        """`result` starts as the default. A place with a hit overrides those less preferred."""
        for j in self._places if rightmost else reversed(self._places):
            among = i == j == WORD  # otherwise the mask has all of that place, or none of it
            if not (among or MASKS[mask][1 + (j > i) - (j < i)]):
                continue
            hit, sees = score(j)[None], MASKS[mask if among else "1"]
            if j == WORD:
                result = self._pairs.attend(rightmost, sees, hit, value(j), result)
            else:
                found = self._literals(value(j))
                result = select(self._circuit, self._pairs.literal(hit), found, result)
        return result

    def _term(self, root: int, i: int, j: int) -> OneHot:
        """The term, with i and j at these places."""
        pairs, terms, made = self._pairs, self._program.terms, dict[int, OneHot]()
        for term in terms.below([root], pairs.budget):
            op, operands, label, variables = node = terms.nodes[term]
            parts = [made[operand] for operand in operands]
            if variables:
                place = i if variables[0] == "i" else j
                made[term] = self._read(partial(self._atom, node), variables[0], place)
            elif op in ("false", "true", "value"):
                made[term] = {label: TRUE} if op == "value" else {None: term}
            elif op == "if":
                made[term] = select(pairs, parts[0][None], parts[1], parts[2])
            elif op == "equal":
                left, right = parts
                pairs.declare_exclusive(left.values())
                pairs.declare_exclusive(right.values())
                same = (pairs.conjoin(left[key], right[key]) for key in left if key in right)
                made[term] = {None: pairs.any(same)}
            elif op == "not":
                made[term] = {None: parts[0][None] ^ 1}
            else:
                made[term] = {None: pairs.apply(TRUTH[op], parts[0][None], parts[1][None])}
        return made[root]

    def _read(self, column: Callable[[int], OneHot], variable: str, place: int) -> OneHot:
        """A value at a marker is the same at every position, so it can be read at i."""
        variable = variable if place == WORD else "i"
        return {key: self._pairs.part(variable, k) for key, k in column(place).items()}

    def _atom(self, node: Node, place: int) -> OneHot:
        circuit, op, label = self._circuit, node.op, node.label
        if op == "vector":
            return self.columns[label][place]
        if op == "shift":
            return self._shifted(self._program.terms.nodes[node.operands[0]], label)[place]
        if op == "token":
            require(bool(circuit.symbols), "token(i) is a symbol, and there are no symbols")
            return dict(circuit.symbols.items()) if place == WORD else {_MARKERS[place]: TRUE}
        if op == "marker":
            return {None: int(label == _MARKERS.get(place))}
        if op != "mod":
            return {None: circuit.letter(op, label) if place == WORD else FALSE}
        modulus, remainder = label
        if place == WORD:
            return {None: circuit.modulo(modulus, remainder)}
        if place == EOS and WORD in self._places:  # it is one more than the word's last position
            before = circuit.modulo(modulus, remainder - 1)
            return {None: circuit.attend(True, MASKS["1"], TRUE, before)}
        return {None: int((place == EOS) % modulus == remainder)}

    def _shifted(self, atom: Node, distance: int) -> _Column:
        """The atom so many positions further right, by attending to a neighbour again and again."""
        back, here = distance < 0, {place: self._atom(atom, place) for place in self._places}
        chain = self._shifts.setdefault((atom.op, atom.label, back), [here])
        while len(chain) <= abs(distance):
            self._circuit.budget.tick()
            value, mask = partial(self._read, chain[-1].__getitem__, "j"), "j<i" if back else "i<j"
            step = partial(self._attend, back, mask)
            chain.append({i: step(i, value, lambda _: {None: TRUE}, {None: FALSE}) for i in here})
        return chain[abs(distance)]
