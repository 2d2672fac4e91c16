"""A claim about one model, as an automaton that says what the model's outputs must be.

The engines that run or bound a model need nothing else to search: the query, the other side, the
assumption and what may come next are all folded into this one automaton. An input that has no DFA
joins it unrolled, with states of their own for each length.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from starfree.automata.explicit import ExplicitDfa, Letter, letters_of, reaching
from starfree.automata.graphs import numbered
from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.models.transformer import Transformer
from starfree.questions.claim import NEXT_TOKEN, Claim, Outcome
from starfree.questions.judge import predicting_outputs
from starfree.questions.positions import PositionDemands, Prefix
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from numpy.typing import NDArray

OUTSIDE = -1  # in place of a state: the claim says nothing of this word, nor of any extension
NO_MODEL = "it needs one model, and an automaton for each other input"


@dataclass(frozen=True)
class Expectation:
    """State 0 stands before the word. The empty word is not the engines' concern.

    After a non-empty word that leads to `state`, `wanted[state, k]` is 1 if `outcomes[k]` is right
    where the model is read, -1 if it is wrong, and 0 if it is free. `margins` says what that asks
    of the logits.
    """

    model: Spec
    letters: tuple[Letter, ...]  # in the order that makes a counterexample the least
    successor: NDArray[np.int64]  # by state and letter: a state, or OUTSIDE
    outcomes: tuple[Outcome, ...]
    wanted: NDArray[np.int8]
    longest: int | None = None  # the length up to which it is unrolled, if it is
    # Set if the claim is about every position. The model is then read at the last symbol, whatever
    # its markers are, and a wrong word may need a completion to be a counterexample.
    positions: PositionDemands | None = None

    @property
    def reads_first(self) -> bool:
        """Whether the model is a transformer that is read at its first position."""
        at_first = isinstance(self.model, Transformer) and self.model.layout.at == "first"
        return at_first and self.positions is None

    def word(self, letters: Sequence[int]) -> Word:
        return word_of(self.letters, letters)


def word_of(letters: Sequence[Letter], indices: Sequence[int]) -> Word:
    """The word that these indices into `letters` spell."""
    return Word.of_letters([letters[k] for k in indices])


def model_of(claim: Claim) -> Spec | None:
    """The input to run, if there is one model for which automata can stand in for all the rest."""
    opaque = {spec for spec in claim.inputs if not claim.has_automaton(spec)}
    if len(opaque) > 1:
        return None
    if claim.predicts:
        return claim.sides[0] if opaque <= {claim.sides[0]} else None
    model = next((spec for spec in opaque or claim.inputs if spec.is_model), None)
    if claim.outcomes:  # see `positions`
        others = [side for side in claim.sides if side is not model]
        is_causal = isinstance(model, Transformer) and model.layout.causal
        has_program = len(others) == 1 and (others[0].has_weights or others[0].kind == "brasp")
        return model if is_causal and has_program and model is not claim.assumption else None
    return model


def expectation_of(claim: Claim, budget: Budget) -> Expectation:
    """Building the automata of the other inputs may reach a limit."""
    if (model := model_of(claim)) is None:
        raise Undecided(NO_MODEL)
    letters = letters_of(claim.signature, budget)
    unrolled = any(spec.can_unroll for spec in claim.inputs)
    longest, positions = claim.reach if unrolled else None, None
    if claim.outcomes:
        assert isinstance(model, Transformer)
        positions = PositionDemands(claim, model, budget)
        outcomes, (rows, wanted) = tuple(positions.outcomes), _by_position(positions, len(letters))
    else:
        others = claim.inputs[1:] if claim.predicts else [s for s in claim.inputs if s is not model]
        automata = {spec: claim.automaton(spec, budget) for spec in others}
        outcomes, demand = (_next_token if claim.predicts else _acceptance)(claim, model, automata)
        states, rows = _product(list(automata.values()), len(letters), longest, budget)
        wanted = np.zeros((len(states), len(outcomes)), np.int8)
        for number, state in enumerate(states):
            budget.tick()
            if state is not None:
                wanted[number] = demand(dict(zip(automata, state, strict=True)))

    # Leave out the states from which nothing more is ever demanded.
    live = reaching(rows, np.flatnonzero(wanted.any(axis=1)).tolist(), budget)
    kept = sorted(live | {0})
    renumbered = np.full(len(rows), OUTSIDE, np.int64)
    renumbered[kept] = range(len(kept))
    renumbered[0] = 0 if 0 in live else OUTSIDE
    successor = renumbered[np.array(rows)[kept]]
    return Expectation(model, letters, successor, outcomes, wanted[kept], longest, positions)


def _by_position(
    positions: PositionDemands, letters: int
) -> tuple[list[list[int]], NDArray[np.int8]]:
    """States count the length only if a completion is ever needed, and so may not fit."""

    def explored(by_length: bool) -> tuple[list[Prefix | None], list[list[int]]]:
        start: Prefix | None = positions.start
        return numbered(start, lambda p: positions.onward(p, by_length) if p else [None] * letters)

    prefixes, rows = explored(by_length=False)
    if positions.completes and positions.is_bounded:
        prefixes, rows = explored(by_length=True)
    return rows, np.array([(prefix or positions.start).wanted for prefix in prefixes], np.int8)


_State: TypeAlias = tuple[int, ...] | None  # one of each automaton; None is beyond the length


def _product(
    automata: Sequence[ExplicitDfa], letters: int, longest: int | None, budget: Budget
) -> tuple[list[_State], list[list[int]]]:
    """The states that words of up to `longest` letters reach, and their successors."""
    start: _State = (0,) * len(automata)
    shortest = {start: 0}  # of the words that lead there, since the walk is breadth first

    def onward(state: _State) -> Iterator[_State]:
        for letter in range(letters):
            budget.tick()
            if state is None or shortest[state] == longest:
                yield None
            else:
                target = tuple(a.rows[q][letter] for a, q in zip(automata, state, strict=True))
                shortest.setdefault(target, shortest[state] + 1)
                yield target

    return numbered(start, onward)


# What is wanted of each outcome, given the state of each other input.
_Demand: TypeAlias = Callable[[dict[Spec, int]], list[int]]


def _acceptance(
    claim: Claim, model: Spec, automata: dict[Spec, ExplicitDfa]
) -> tuple[tuple[Outcome, ...], _Demand]:
    def demand(states: dict[Spec, int]) -> list[int]:
        def fails(verdict: bool) -> int:
            accepts = {model: verdict} | {s: q in automata[s].final for s, q in states.items()}
            admitted = claim.assumption is None or accepts[claim.assumption]
            left, right = accepts[claim.sides[0]], accepts[claim.sides[-1]]
            return claim.fails[2 * left + right] * admitted

        return [fails(False) - fails(True)]  # no query fails on both verdicts of one input

    return (Outcome(model.output_names[0]),), demand


def _next_token(
    claim: Claim, model: Spec, automata: dict[Spec, ExplicitDfa]
) -> tuple[tuple[Outcome, ...], _Demand]:
    spec, assumption, symbols = claim.sides[1], claim.assumption, claim.signature.symbols
    language = automata[spec]
    tokens = model.token_outputs if claim.greedy else predicting_outputs(claim)

    def demand(states: dict[Spec, int]) -> list[int]:
        state = states[spec]
        admitted = assumption is None or states[assumption] in automata[assumption].final
        if not admitted or state not in language.viable:
            return [0] * len(tokens)
        legal = set(language.legal_tokens(state, symbols))
        return [1 if token in legal else -1 for token in tokens]

    return tuple(Outcome(NEXT_TOKEN, t) if claim.greedy else Outcome(t) for t in tokens), demand
