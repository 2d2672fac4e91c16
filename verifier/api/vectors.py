"""The claim that two sides agree on some vectors at every position."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeAlias

from starfree.api.claims import Claim
from starfree.core.errors import InputError, suggestion
from starfree.core.names import spelled
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.interface import Problem, Track
from starfree.engines.portfolio.strategy import symbolic_obstacle
from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.miter import Vectors, miter
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.fo.formula import Formula
from starfree.languages.spec import Spec
from starfree.models.blackbox.function import BlackBox
from starfree.models.transformer import Transformer
from starfree.results import Counterexample, Run
from starfree.runtime.budget import Budget
from starfree.translate.fo_vectors import FormulaVectors
from starfree.translate.routes import to_brasp

Pairs: TypeAlias = tuple[tuple[str, str], ...]  # a vector of the left side, and one of the right
_Values: TypeAlias = Collection[str | None]  # that a vector takes; a Boolean one has just None


class VectorClaim(Claim):
    """The claim that pairs of vectors agree at every position, markers aside.

    The engines are asked whether a miter is empty: one input that accepts the words where some pair
    differs. A model that has no program is compared track by track instead.
    """

    names_vector = True

    def __init__(self, posed: Problem, pairs: Pairs, options: Options) -> None:
        super().__init__(posed)
        self._pairs = pairs
        self._chosen = bool(options.vectors)  # else they are the first outputs
        self._obstacle = symbolic_obstacle(posed, options)

    def problem(self, budget: Budget) -> Problem:
        posed, formulas = self._posed, FormulaVectors(budget)
        names = [[pair[k] for pair in self._pairs] for k in (0, 1)]
        if self._obstacle:
            return self._unjoined(names, formulas, budget)
        left, right = (
            _vectors(self._fitted(side), own, formulas, budget)
            for side, own in zip(posed.sides, names, strict=True)
        )
        self._require_same_types(left.columns, right.columns)
        joined = formulas.substituted(miter(left, right, budget))
        assumption = posed.assumption and self._for_engines(posed.assumption, budget)
        return replace(posed, query="empty", sides=(joined,), assumption=assumption)

    def _unjoined(
        self, names: list[list[str]], formulas: FormulaVectors, budget: Budget
    ) -> Problem:
        """Without programs there is no miter, and the sides are run one beside the other."""
        problem = self._posed.map(self._fitted)
        left, right = (
            values_of(side, own, formulas, budget)
            for side, own in zip(problem.sides, names, strict=True)
        )
        self._require_same_types(left, right)
        tracks = (
            (Track(p, value), Track(q, value))
            for (p, q), values in zip(self._pairs, left, strict=True)
            for value in values
        )
        return replace(problem, tracks=tuple(tracks))

    def _require_same_types(self, left: Sequence[_Values], right: Sequence[_Values]) -> None:
        for pair, ours, theirs in zip(self._pairs, left, right, strict=True):
            if (None in ours) != (None in theirs):
                raise _mixed_types(self._posed.sides, pair, None in ours)

    def notes(self, budget: Budget) -> tuple[str, ...]:
        if self._chosen:
            return ()
        return super().notes(budget)

    def _concerns_empty_word(self, options: Options) -> bool:
        return False

    def _failure(self, word: Word, left: Run, right: Run) -> Counterexample | None:
        partings = ((left._parting(p, right, q), p, q) for p, q in self._pairs)
        first = min((row for row in partings if row[0]), key=lambda row: row[0], default=None)
        if first is None:
            return None
        position, p, q = first
        ours, theirs = left._value(p, position), right._value(q, position)
        found = Counterexample(word.symbols, word.props, None, vector=p, position=position)
        if isinstance(ours, str) and isinstance(theirs, str):
            return replace(found, values=(ours, theirs))
        return replace(found, accepted_by="left" if ours else "right")


def values_of(
    spec: Spec, names: list[str], formulas: FormulaVectors, budget: Budget
) -> Sequence[_Values]:
    """What each of these vectors can be."""
    if not spec.semantics:
        return _vectors(spec, names, formulas, budget).columns
    _require(spec, names, spec.all_outputs, "vector")
    categories = spec.layout.categories if isinstance(spec, Transformer) else {}
    categories = spec.categories if isinstance(spec, BlackBox) else categories
    return [categories.get(name, (None,)) for name in names]


def _vectors(spec: Spec, names: list[str], formulas: FormulaVectors, budget: Budget) -> Vectors:
    if isinstance(spec, Formula):
        unary = [d.name for d in spec.definitions if len(d.parameters) == 1]
        _require(spec, names, unary, "definition of one variable named")
        return formulas.vectors(spec, names)
    if isinstance(spec, Transformer):
        _require(spec, names, spec.all_outputs, "vector")
        program = to_brasp(spec, budget)  # it may have had to rename them
        places = dict(zip(spec.all_outputs, program.outputs, strict=True))
    elif isinstance(spec, ProgramBase):
        program, places = spec, spec.vectors
        _require(spec, names, places, "vector")
    else:
        message = f"--vectors compares programs, transformers and FO, and this is {spec.kind}"
        raise InputError(message, path=spec.name)
    expansion = Expansion(program, budget)
    return Vectors(expansion.program, [expansion.columns[places[name]] for name in names])


def _require(spec: Spec, names: Sequence[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            message = f"there is no {what} {spelled(name)}"
            raise InputError(message, suggestion(name, known), spec.name)


def _mixed_types(sides: Sequence[Spec], pair: tuple[str, str], left_is_boolean: bool) -> InputError:
    named = [f"{spelled(name)} of {side.name}" for name, side in zip(pair, sides, strict=True)]
    boolean, categorical = named if left_is_boolean else named[::-1]
    hint = 'compare a Boolean vector, such as one defined by Out(i) = "a"'
    return InputError(f"{categorical} is categorical, and {boolean} is Boolean", hint)
