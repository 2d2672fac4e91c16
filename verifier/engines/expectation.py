"""A problem about one model, as an automaton that says what the model's outputs must be.

The engines that run or bound a model need nothing else of the problem: the query, the other side,
the assumption and `next_symbols` are all folded into this one automaton.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from starfree.automata.explicit import ExplicitDfa, Letter, letters_of, reaching
from starfree.automata.graphs import numbered
from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.engines.interface import Problem
from starfree.languages.spec import Spec
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_dfa

if TYPE_CHECKING:
    from numpy.typing import NDArray

OUTSIDE = -1  # in place of a state: the problem says nothing of this word, nor of any extension


@dataclass(frozen=True)
class Expectation:
    """State 0 stands before the word. The empty word is not the engines' concern.

    After a non-empty word that leads to `state`, the output `outputs[k]` must hold where the model
    is read if `wanted[state, k]` is 1, must not hold if it is -1, and is free if it is 0.
    """

    model: Spec
    letters: tuple[Letter, ...]  # in the order that makes a counterexample the least
    successor: NDArray[np.int64]  # by state and letter: a state, or OUTSIDE
    outputs: tuple[int, ...]  # indices into `model.output_names`; 0 is the one that accepts
    wanted: NDArray[np.int8]

    def word(self, letters: Sequence[int]) -> Word:
        """The word that these indices into `letters` spell."""
        chosen = [self.letters[k] for k in letters]
        return Word(tuple(c.symbol for c in chosen), tuple(c.props for c in chosen))


def model_of(problem: Problem) -> Spec | None:
    """The input to run, if there is one model for which automata can stand in for all the rest."""
    opaque = {spec for spec in problem.inputs if not spec.has_dfa}
    if len(opaque) > 1 or problem.tracks:
        return None
    if problem.next_symbols:
        return problem.sides[0] if opaque <= {problem.sides[0]} else None
    return next(iter(opaque or [spec for spec in problem.inputs if spec.semantics]), None)


def expectation_of(problem: Problem, budget: Budget, model: Spec | None = None) -> Expectation:
    """`model` is by default `model_of(problem)`. Building the other automata may reach a limit."""
    model = model or model_of(problem)
    if model is None or problem.tracks:
        raise Undecided("this needs one model, and an automaton for each other input")
    letters = letters_of(problem.signature, budget)
    others = [spec for spec in dict.fromkeys(problem.inputs) if spec is not model]
    dfas = [ExplicitDfa.of(to_dfa(s, problem.signature, budget), letters, budget) for s in others]
    pose = _next_symbols if problem.next_symbols else _acceptance
    outputs, demand = pose(problem, model, dict(zip(others, dfas, strict=True)))

    def onward(state: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        for letter in range(len(letters)):
            budget.tick()
            yield tuple(dfa.rows[q][letter] for dfa, q in zip(dfas, state, strict=True))

    states, rows = numbered((0,) * len(dfas), onward)  # the product of the other inputs' automata
    wanted = np.array([demand(dict(zip(others, s, strict=True))) for s in states], np.int8)

    # Leave out the states from which nothing more is ever demanded.
    live = reaching(rows, np.flatnonzero(wanted.any(axis=1)).tolist(), budget)
    kept = sorted(live | {0})
    renumbered = np.full(len(states), OUTSIDE, np.int64)
    renumbered[kept] = range(len(kept))
    renumbered[0] = 0 if 0 in live else OUTSIDE
    return Expectation(model, letters, renumbered[np.array(rows)[kept]], outputs, wanted[kept])


# What is wanted of each output, given the state of each other input.
_Demand = Callable[[dict[Spec, int]], list[int]]


def _acceptance(
    problem: Problem, model: Spec, dfas: dict[Spec, ExplicitDfa]
) -> tuple[tuple[int, ...], _Demand]:
    def demand(states: dict[Spec, int]) -> list[int]:
        def fails(verdict: bool) -> int:
            accepts = {model: verdict} | {s: q in dfas[s].final for s, q in states.items()}
            admitted = problem.assumption is None or accepts[problem.assumption]
            left, right = accepts[problem.sides[0]], accepts[problem.sides[-1]]
            return problem.fails[2 * left + right] * admitted

        return [fails(False) - fails(True)]  # no query fails on both verdicts of one input

    return (0,), demand


def _next_symbols(
    problem: Problem, model: Spec, dfas: dict[Spec, ExplicitDfa]
) -> tuple[tuple[int, ...], _Demand]:
    spec, assumption, names = problem.sides[1], problem.assumption, model.output_names
    dfa, ends = dfas[spec], "EOS" in names
    outputs = tuple(map(names.index, [*problem.signature.symbols, *["EOS"] * ends]))

    def demand(states: dict[Spec, int]) -> list[int]:
        state = states[spec]
        admitted = assumption is None or states[assumption] in dfas[assumption].final
        if not admitted or state not in dfa.viable:
            return [0] * len(outputs)
        legal = [target in dfa.viable for target in dfa.rows[state]] + [state in dfa.final] * ends
        return [1 if each else -1 for each in legal]

    return outputs, demand
