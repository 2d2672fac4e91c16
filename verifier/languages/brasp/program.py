"""A B-RASP program.

Its atoms are `symbol`, `marker`, `prop`, `mod` (a modulus and a remainder) and `vector` (the index
of an earlier operation), each at the variable `i` or `j`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.languages.brasp.scope import Scope
from starfree.languages.spec import Spec
from starfree.languages.terms import Terms
from starfree.results import Run
from starfree.runtime.budget import Budget


class Mask(NamedTuple):
    """Where j may be, seen from i."""

    before: bool
    here: bool
    after: bool


MASKS = {
    "1": Mask(True, True, True),
    "j<i": Mask(True, False, False),
    "j<=i": Mask(True, True, False),
    "i<j": Mask(False, False, True),
    "i<=j": Mask(False, True, True),
}


class Attention(NamedTuple):
    """How an operation chooses the position j that its value is read at."""

    tie: str  # "leftmost" or "rightmost"
    mask: str  # a key of MASKS
    score: int
    default: int | None  # None for the form that falls back on a zero score, then on EOS


class Operation(NamedTuple):
    """One line of a program, which defines a vector."""

    name: str
    value: int
    attention: Attention | None = None  # None for a position-wise operation

    @property
    def roots(self) -> list[int]:
        if self.attention is None:
            return [self.value]
        _, _, score, default = self.attention
        return [score, self.value] if default is None else [score, self.value, default]

    def with_root(self, place: int, term: int) -> Operation:
        """This operation with another term at that place of `roots`."""
        if self.attention is None or place == 1:
            return self._replace(value=term)
        if place == 0:
            return self._replace(attention=self.attention._replace(score=term))
        return self._replace(attention=self.attention._replace(default=term))

    def map(self, change: Callable[[int], int]) -> Operation:
        """This operation with each of its terms changed."""
        if self.attention is None:
            return Operation(self.name, change(self.value))
        tie, mask, score, default = self.attention
        attention = Attention(
            tie, mask, change(score), None if default is None else change(default)
        )
        return Operation(self.name, change(self.value), attention)


@dataclass(frozen=True, eq=False, repr=False)
class ProgramBase(Spec):
    """What a Boolean `Program` and an `ExtendedProgram` have in common."""

    kind = "brasp"
    has_circuit = True
    terms: Terms
    operations: tuple[Operation, ...]
    named_output: int | None = None
    bos: bool = False
    eos: bool = False
    at: str | None = None  # "first" or "last"; left open, it is the last
    other_outputs: tuple[int, ...] = ()  # after the first, which is the one that accepts
    scope: Scope = field(default=Scope(), kw_only=True)

    @property
    def output(self) -> int:
        return len(self.operations) - 1 if self.named_output is None else self.named_output

    @property
    def outputs(self) -> tuple[int, ...]:
        return (self.output, *self.other_outputs)

    def is_categorical(self, index: int) -> bool:
        return False

    @property
    def all_outputs(self) -> tuple[str, ...]:
        return tuple(self.operations[k].name for k in self.outputs)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.operations[k].name for k in self.outputs if not self.is_categorical(k))

    @property
    def vectors(self) -> dict[str, int]:
        """Each name's last definition."""
        return {operation.name: index for index, operation in enumerate(self.operations)}

    @property
    def judges_empty_word(self) -> bool:
        return self.bos or self.eos

    @property
    def read_at(self) -> int:
        return 0 if self.at == "first" else -1

    @property
    def longest(self) -> int | None:
        return self.scope.length

    def up_to(self, length: int | None) -> Self:
        if self.longest is not None and (length is None or length > self.longest):
            message = f"its header `length` says that it is for up to {self.longest} symbols"
            raise InputError(message, f"give --max-length {self.longest} or less", self.name)
        return self

    def read_with(self, options: Options) -> Self:
        return replace(super().read_with(options), at=self.at or options.at)

    def reads(self, index: int, budget: Budget) -> set[int]:
        """The vectors that one operation reads."""
        nodes = (
            self.terms.nodes[k] for k in self.terms.below(self.operations[index].roots, budget)
        )
        return {node.label for node in nodes if node.op == "vector"}

    def needed(self, budget: Budget, outputs: Iterable[int] = ()) -> list[int]:
        """These operations (by default the output) and those that they depend on, in order."""
        found = set(outputs) or {self.output}
        nodes, seen = self.terms.nodes, bytearray(len(self.terms.nodes))
        stack = [root for index in found for root in self.operations[index].roots]
        while stack:
            if not seen[term := stack.pop()]:
                seen[term] = True
                op, operands, label, _ = nodes[term]
                stack += operands
                if op == "vector" and label not in found:
                    budget.tick()
                    found.add(label)
                    stack += self.operations[label].roots
        return sorted(found)

    def notes(self, budget: Budget) -> list[str]:
        unused = len(self.operations) - len(self.needed(budget))
        if self.named_output is not None or not unused:
            return super().notes(budget)
        others = "1 other vector goes" if unused == 1 else f"{unused} other vectors go"
        return [
            f"{self.name} has no `output`, so its last vector, {self.operations[-1].name}, decides"
            f" and {others} unused; --vectors compares vectors by name",
            *super().notes(budget),
        ]

    def measures(self, budget: Budget) -> dict[str, int]:
        depths: dict[int, int] = {}
        for index in self.needed(budget, self.outputs):
            below = max((depths[k] for k in self.reads(index, budget)), default=0)
            depths[index] = below + (self.operations[index].attention is not None)
        return {"size": len(self.operations), "attention_depth": max(depths.values())}

    def text(self, budget: Budget) -> str:
        from starfree.languages.brasp.printer import write

        return write(self, budget)


@dataclass(frozen=True, eq=False, repr=False)
class Program(ProgramBase):
    """A program whose vectors are all Boolean, as in the paper. The engines take only these."""

    seam: int = 0  # if this is two programs joined for comparison, where the second begins

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.brasp.evaluator import evaluate

        return evaluate(self, word, budget)
