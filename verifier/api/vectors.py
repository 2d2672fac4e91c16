"""The claim that two sides agree on some vectors at every position."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from starfree.api.claims import Posed, acceptor, expansions, fitted
from starfree.core.errors import InputError, suggestion
from starfree.core.names import spelled
from starfree.engines.interface import Problem
from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.miter import MiterSide, miter
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.fo.formula import Formula
from starfree.languages.spec import Spec
from starfree.models.blackbox.function import BlackBox
from starfree.models.transformer import Transformer
from starfree.questions.claim import Comparison, Outcome
from starfree.runtime.budget import Budget
from starfree.translate.fo_vectors import FormulaVectors
from starfree.translate.routes import to_brasp

Pairs: TypeAlias = tuple[tuple[str, str], ...]  # a vector of the left side, and one of the right
Values: TypeAlias = Collection[str | None]  # that a vector takes; a Boolean one has just None


def pose_vectors(claim: Problem, pairs: Pairs, budget: Budget) -> Posed:
    """The pairs agree at every position, markers aside.

    The engines are asked whether a miter is empty: one input that accepts the words where some pair
    differs. A model that has no program is compared outcome by outcome instead.
    """
    formulas, problem = FormulaVectors(budget), claim.map(lambda spec: fitted(claim, spec))
    named = [(side, [pair[k] for pair in pairs]) for k, side in enumerate(problem.sides)]
    exact = claim.why_inexact is None
    vectors = [_vectors(side, own, formulas, budget) for side, own in named if exact]
    left, right = [each.columns for each in vectors] or (
        values_of(side, own, formulas, budget) for side, own in named
    )
    require_same_types(claim.sides, pairs, left, right)
    outcomes = tuple(chain.from_iterable(map(equalities, pairs, left)))
    assumption = claim.assumption and acceptor(claim, claim.assumption, budget)
    problem = replace(problem, assumption=assumption, outcomes=outcomes)
    if exact:
        joined = formulas.substituted(miter(vectors[0], vectors[1], budget))
        problem = replace(problem, query="empty", sides=(joined,), outcomes=())
    return Posed(replace(claim, outcomes=outcomes), problem, steps=joining(claim))


def equalities(pair: tuple[str, str], values: Values) -> list[Comparison]:
    """They hold where the two vectors are equal. `values` are those of either vector."""
    return [Comparison(Outcome(pair[0], value), Outcome(pair[1], value)) for value in values]


def joining(claim: Problem) -> tuple[str, ...]:
    """The steps by which exact sides become one program."""
    if claim.why_inexact:
        return expansions(claim)
    models = (side for side in claim.sides if side.has_weights)
    translations = (f"the translation of {model.name} from weights to B-RASP" for model in models)
    return (*translations, *expansions(claim), "the joining of both sides into one program")


def require_same_types(
    sides: Sequence[Spec], pairs: Pairs, left: Sequence[Values], right: Sequence[Values]
) -> None:
    for pair, ours, theirs in zip(pairs, left, right, strict=True):
        if (None in ours) != (None in theirs):
            raise _mixed_types(sides, pair, None in ours)


def values_of(
    spec: Spec, names: list[str], formulas: FormulaVectors, budget: Budget
) -> Sequence[Values]:
    """What each of these vectors can be."""
    if not spec.is_model:
        return _vectors(spec, names, formulas, budget).columns
    _require(spec, names, spec.all_outputs, "vector")
    categories = spec.layout.categories if isinstance(spec, Transformer) else {}
    categories = spec.categories if isinstance(spec, BlackBox) else categories
    return [categories.get(name, (None,)) for name in names]


def _vectors(spec: Spec, names: list[str], formulas: FormulaVectors, budget: Budget) -> MiterSide:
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
    return MiterSide(expansion.program, [expansion.columns[places[name]] for name in names])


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
