"""The terms of a draft at each position of a word of bounded length: as samples, and as clauses."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from starfree.core.words import prefix_code
from starfree.languages.brasp.program import MASKS, Operation
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.sat import gates
from starfree.sat.solver import SatSolver
from starfree.translate.drafting.draft import ProgramDraft


class BoundedWords(NamedTuple):
    """The non-empty words of up to `longest` symbols, between their markers."""

    symbols: tuple[str, ...]
    longest: int
    bos: bool = False
    eos: bool = False

    @property
    def positions(self) -> int:
        return self.longest + self.bos + self.eos


class RowUnrolling(ABC):
    """A term is a *row*: one truth value for each of the positions 0 to `longest` + 1.

    A subclass says what a truth value is. Attentions must read only j in their score and value.
    """

    true: int

    def __init__(self, draft: ProgramDraft, words: BoundedWords) -> None:
        self._draft, self._words = draft, words
        false = self.negate(self.true)
        inside, self._symbols = self._open_word()
        self._inside = [false, *inside, false]
        ends = (self.both(a, self.negate(b)) for a, b in zip(inside, self._inside[2:], strict=True))
        nowhere = [false] * len(self._inside)
        self._markers = {
            "BOS": [self.true, *nowhere[1:]] if words.bos else nowhere,
            "EOS": [false, false, *ends] if words.eos else nowhere,
        }
        self.present = list(map(self.either, self._inside, self._markers["EOS"]))
        self.present[0] = self._markers["BOS"][0]
        self._props: dict[str, list[int]] = defaultdict(
            lambda: [self.both(inside, self.free()) for inside in self._inside]
        )
        self._rows = {FALSE: nowhere, TRUE: [self.true] * len(nowhere)}

    @abstractmethod
    def _open_word(self) -> tuple[list[int], dict[str, list[int]]]:
        """From position 1 on: whether the word reaches there, and which symbol it then has."""

    @abstractmethod
    def free(self) -> int: ...

    @abstractmethod
    def negate(self, value: int) -> int: ...

    @abstractmethod
    def both(self, left: int, right: int) -> int: ...

    def either(self, left: int, right: int) -> int:
        return self.negate(self.both(self.negate(left), self.negate(right)))

    def row(self, root: int) -> list[int]:
        rows, stack = self._rows, [root]
        while stack:
            if (term := stack[-1]) in rows:
                stack.pop()
                continue
            self._draft.budget.tick()
            node = self._draft.terms.nodes[term]
            parts = (
                self._draft.operations[node.label].roots if node.op == "vector" else node.operands
            )
            if missing := [part for part in parts if part not in rows]:
                stack += missing
            else:
                rows[term] = self._made(node, [rows[part] for part in parts])
        return rows[root]

    def _made(self, node: Node, parts: list[list[int]]) -> list[int]:
        false = self.negate(self.true)
        match node.op:
            case "not":
                return list(map(self.negate, parts[0]))
            case "and" | "or":
                return list(map(self.both if node.op == "and" else self.either, *parts))
            case "vector":
                return self._vector(self._draft.operations[node.label], parts)
            case "mod":
                modulus, remainder = node.label
                places = range(len(self._inside))
                return [self.true if p % modulus == remainder else false for p in places]
            case "symbol":
                return list(
                    map(self.both, self._inside, [false, *self._symbols[node.label], false])
                )
        return (self._markers if node.op == "marker" else self._props)[node.label]

    def _vector(self, operation: Operation, parts: list[list[int]]) -> list[int]:
        if operation.attention is None:
            return parts[0]
        tie, mask, _, _ = operation.attention
        hits = list(map(self.both, parts[0], self.present))
        before, here, after = MASKS[mask]
        order = slice(None, None, 1 if before else -1)
        last_wins = (tie == "rightmost") == before
        found = value = self.negate(self.true)
        values = [value]  # after each number of positions, from the mask's far end
        for hit, offered in zip(hits[order], parts[1][order], strict=True):
            if operation.value == TRUE:
                value = self.either(value, hit)
            else:
                taken = hit if last_wins else self.both(hit, self.negate(found))
                value = self.either(self.both(taken, offered), self.both(self.negate(taken), value))
                found = found if last_wins else self.either(found, hit)
            values.append(value)
        if before and after:
            return [value] * len(hits)
        return (values[1:] if here else values[:-1])[order]


class SampledRows(RowUnrolling):
    """A truth value has a bit for each of some random words."""

    def __init__(self, draft: ProgramDraft, words: BoundedWords) -> None:
        self._count = draft.settings.sample_words
        self._random = random.Random(0)
        self._packed: dict[int, int] = {}
        self.true = (1 << self._count) - 1
        super().__init__(draft, words)

    def _open_word(self) -> tuple[list[int], dict[str, list[int]]]:
        longest, symbols = self._words.longest, self._words.symbols
        inside, rows = [0] * longest, {symbol: [0] * longest for symbol in symbols}
        for k in range(self._count):
            self._draft.budget.tick()
            length = longest if k % 3 == 0 else self._random.randint(1, longest)
            # Uneven frequencies reach the extreme counts, which uniform words hardly do.
            weights = [self._random.random() ** (k % 7) for _ in symbols]
            for p in range(length):
                inside[p] |= 1 << k
            for p, symbol in enumerate(
                self._random.choices(symbols, weights, k=length) if symbols else ()
            ):
                rows[symbol][p] |= 1 << k
        return inside, rows

    def free(self) -> int:
        return self._random.getrandbits(self._count)

    def negate(self, value: int) -> int:
        return value ^ self.true

    def both(self, left: int, right: int) -> int:
        return left & right

    def either(self, left: int, right: int) -> int:
        return left | right

    def where(self, term: int) -> int:
        """A bit for each position of each word, which says whether the term holds there."""
        if term not in self._packed:
            row = map(self.both, self.row(term), self.present)
            self._packed[term] = sum(bits << p * self._count for p, bits in enumerate(row))
        return self._packed[term]


class SatRows(RowUnrolling):
    """A truth value is a literal. The solver chooses a word, and one position of it to look at."""

    true = gates.TRUE

    def __init__(self, draft: ProgramDraft, words: BoundedWords) -> None:
        self._gates, self.solver = gates.Gates(draft.budget), SatSolver("glucose4")
        self._probes: dict[int, int] = {}
        super().__init__(draft, words)
        self._chosen = [self.both(present, self.free()) for present in self.present]
        self._gates.require(*self._chosen)

    def _open_word(self) -> tuple[list[int], dict[str, list[int]]]:
        inside, symbols = [self.true], self._words.symbols
        while len(inside) < self._words.longest:
            inside.append(self.both(inside[-1], self.free()))
        rows: dict[str, list[int]] = {symbol: [] for symbol in symbols}
        for _ in inside:
            bits = [self.free() for _ in range((len(symbols) - 1).bit_length())]
            for number, symbol in enumerate(symbols):
                code = prefix_code(number, len(symbols))
                rows[symbol].append(self._gates.all(bits[k] if on else -bits[k] for k, on in code))
        return inside, rows

    def free(self) -> int:
        return self._gates.fresh()

    def negate(self, value: int) -> int:
        return -value

    def both(self, left: int, right: int) -> int:
        return self._gates.conjoin(left, right)

    def probe(self, term: int) -> int:
        """A literal that can be true only if the term holds at the chosen position."""
        if term not in self._probes:
            row, probe = self.row(term), self._probes.setdefault(term, self.free())
            for chosen, literal in zip(self._chosen, row, strict=True):
                self.solver.require([-probe, -chosen, literal])
        return self._probes[term]

    def find(self, given: int, cases: Sequence[int], conflicts: int) -> list[int] | None:
        """Some of the cases that can hold with `given`. Empty if none can; None if unknown."""
        assumed, probes = self.probe(given), list(map(self.probe, cases))
        self.solver.require([-(asked := self.free()), *probes])
        answer = self._solve([assumed, asked], conflicts)
        held = self.solver.values(probes) if answer else []
        self.solver.require([-asked])
        return None if answer is None else [k for k, holds in enumerate(held) if holds]

    def never_twice(self, term: int, conflicts: int) -> bool:
        """Whether a search shows that no word has two positions where the term holds.

        One call for each pair of positions takes far less time than one for them all.
        """
        row = list(map(self.both, self.row(term), self.present))
        for pair in combinations([literal for literal in row if literal != -self.true], 2):
            if self._solve(list(pair), conflicts) is not False:
                return False
            self.solver.require([-literal for literal in pair])
        return True

    def _solve(self, assumptions: list[int], conflicts: int) -> bool | None:
        self.solver.add(self._gates.take(), self._draft.budget)
        return self.solver.solve_within(assumptions, conflicts, self._draft.budget)
