"""What a check claims. `judge` says whether a word refutes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, Self, cast

from starfree.core.words import Signature
from starfree.languages.spec import Spec
from starfree.results import Run
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.automata.explicit import ExplicitDfa
    from starfree.models.transformer import Transformer
    from starfree.questions.task import Task

# Where each claim fails, by the verdicts of the first and the last side: 00, 01, 10, 11.
FAILS = {"equiv": (0, 1, 1, 0), "subset": (0, 0, 1, 0), "empty": (0, 0, 0, 1)}
NEXT_TOKEN = "next token"  # under `greedy`: the categorical output whose values are the tokens
_USUAL_REACH = 64  # symbols, to which an input is unrolled if nothing bounds the length


def default_horizon(longest: int) -> int:
    """Enough to close the brackets that a prefix of that length and one more symbol have opened."""
    return 2 * longest + 2


class Outcome(NamedTuple):
    """That a Boolean vector holds, or that a categorical one has this value."""

    name: str
    value: str | None = None


class Comparison(NamedTuple):
    """An outcome of each side, and which of their truth values must not meet at a position."""

    left: Outcome
    right: Outcome
    fails: tuple[int, ...] = FAILS["equiv"]

    def outcome(self, side: int) -> Outcome:
        return self.right if side else self.left

    def failing_positions(self, left: Run, right: Run) -> int:
        """As bits, of which bit 0 is the first symbol of the word."""
        one, other = left._positions(*self.left), right._positions(*self.right)
        cases = (~one & ~other, ~one & other, one & ~other, one & other)
        return sum(compress(cases, self.fails)) & (1 << len(left.word)) - 1


def has_softmax(spec: Spec) -> bool:
    return spec.has_weights and cast("Transformer", spec).layout.averages


@dataclass(frozen=True)
class Claim:
    """`query` holds of the sides on every word of up to `max_length` that the assumption accepts.

    It is about which words the sides accept, unless `next_symbols`, `greedy` or `outcomes` is set.
    """

    query: str
    sides: tuple[Spec, ...]
    signature: Signature
    assumption: Spec | None = None
    max_length: int | None = None
    # After each viable prefix of the right side's language, the left side's outputs name the
    # symbols that may follow.
    next_symbols: bool = False
    # After each such prefix, the left side's greatest logit is that of a token that may follow.
    # If the right side is a task, greedy decoding gives the answer to each of its prompts.
    greedy: bool = False
    outcomes: tuple[Comparison, ...] = ()  # each holds at every position, in place of `query`
    arithmetic: str | None = None  # as the option of that name
    horizon: int | None = None  # likewise
    _automata: dict[tuple[Spec, int], ExplicitDfa] = field(default_factory=dict, compare=False)

    @property
    def inputs(self) -> tuple[Spec, ...]:
        """The sides, and then the assumption if there is one."""
        return self.sides if self.assumption is None else (*self.sides, self.assumption)

    def map(self, change: Callable[[Spec], Spec]) -> Self:
        """The same question, of inputs with the same languages."""
        assumption = None if self.assumption is None else change(self.assumption)
        return replace(self, sides=tuple(map(change, self.sides)), assumption=assumption)

    @property
    def transformers(self) -> list[Transformer]:
        return [cast("Transformer", spec) for spec in self.inputs if spec.has_weights]

    @property
    def fails(self) -> tuple[int, ...]:
        return FAILS[self.query]

    @property
    def predicts(self) -> bool:
        """Whether the left side is asked what comes next in the right side's language."""
        return self.next_symbols or self.greedy

    @property
    def task(self) -> Task | None:
        return cast("Task", self.sides[-1]) if self.sides[-1].kind == "task" else None

    def covers_float32(self, spec: Spec) -> bool:
        """Whether the claim is also about every float32 run of this input.

        By default it is if the model has softmax and is stored so. The meaning of hard attention is
        exact by definition.
        """
        if not spec.has_weights or self.arithmetic is not None:
            return spec.has_weights and self.arithmetic == "float32"
        return spec.float_type == "float32" and has_softmax(spec)

    def is_exact(self, spec: Spec) -> bool:
        """Whether a DFA can stand for this input.

        What may come next is always read from DFAs. That float32 changes none of their languages
        is then a claim of its own, which a check proves as well.
        """
        rounds = self.covers_float32(spec) and (not self.predicts or spec is self.sides[0])
        return spec.has_dfa and not rounds

    @property
    def why_inexact(self) -> str | None:
        """Why DFAs and counter machines cannot stand for all the inputs, if they cannot."""
        for spec in self.inputs:
            if spec.can_unroll and not self.predicts:
                continue
            if not spec.has_dfa:
                detail = f" ({spec.semantics})" if spec.semantics else ""
                return f"{spec.name} has no exact automaton{detail}"
            if not self.is_exact(spec):
                return f"a translation of {spec.name} says nothing of float32"
        return None

    def has_automaton(self, spec: Spec) -> bool:
        return self.is_exact(spec) or spec.can_unroll

    @property
    def reach(self) -> int:
        """The length up to which an input without a DFA is unrolled."""
        limits = self.max_length, *(spec.longest for spec in self.inputs)
        return next((limit for limit in limits if limit is not None), _USUAL_REACH)

    @property
    def viable_within(self) -> int:
        """In a language without a DFA, a viable prefix starts a word of at most this length."""
        return default_horizon(self.reach) if self.horizon is None else self.horizon

    def automaton(self, spec: Spec, budget: Budget) -> ExplicitDfa:
        """That of an input that `has_automaton`, over `letters_of` the signature. It is kept."""
        from starfree.automata.explicit import ExplicitDfa, letters_of
        from starfree.translate.routes import to_dfa, to_unrolled

        for_viability = self.predicts and spec is self.sides[1]
        length = self.viable_within if for_viability else self.reach
        key = spec, length * spec.can_unroll
        if key not in self._automata:
            letters = letters_of(self.signature, budget)
            self._automata[key] = (
                to_unrolled(spec, letters, length, budget)
                if spec.can_unroll
                else ExplicitDfa.of(to_dfa(spec, self.signature, budget), letters, budget)
            )
        return self._automata[key]
