"""A problem as several parts, for the engines that know only acceptance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, count

from starfree.core.options import Options
from starfree.engines.evidence import Evidence
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.engines.portfolio.cross_check import SHARED
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.dfa.table import TransitionTable
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import FALSE
from starfree.questions.expectation import OUTSIDE, Expectation, expectation_of
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_acceptors


@dataclass(frozen=True)
class EachPart(Evidence):
    """A proof for each part of a problem."""

    proofs: tuple[Evidence | None, ...]


def parts_by_output(problem: Problem, budget: Budget) -> list[Problem]:
    """For each output: among the prefixes in question, it holds just where it is wanted to."""
    expectation = expectation_of(problem, budget)
    model = expectation.model
    acceptors = dict(zip(model.output_names, to_acceptors(model, budget), strict=True))
    parts = []
    for outcome, wanted in zip(expectation.outcomes, expectation.wanted.T, strict=True):
        holds, asked = (_table(problem, expectation, f) for f in (wanted > 0, wanted != 0))
        sides = acceptors[outcome.name], holds
        parts.append(Problem("equiv", sides, problem.signature, asked, problem.max_length))
    return parts


def parts_by_token(
    problem: Problem, program: Program, may_win: Sequence[int | None], budget: Budget
) -> list[Problem]:
    """For the tokens that are wrong after the same prefixes: none of them may win there.

    `may_win` has the operation of the program for each token, or None if that never wins.
    """
    expectation, terms = expectation_of(problem, budget), program.terms
    alike: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for operation, wanted in zip(may_win, expectation.wanted.T, strict=True):
        term = FALSE if operation is None else terms.atom("vector", operation, "i")
        alike[tuple((wanted < 0).tolist())].append(term)
    parts = []
    for wrong, wins in alike.items():
        operations = (*program.operations, Operation("Wins", terms.any(wins)))
        last = len(program.operations)
        acceptor = replace(program, operations=operations, named_output=last, other_outputs=())
        where = _table(problem, expectation, wrong)
        parts.append(Problem("empty", (acceptor,), problem.signature, where, problem.max_length))
    return parts


def in_question(problem: Problem, budget: Budget) -> TransitionTable:
    """It accepts the prefixes after which something is wanted."""
    expectation = expectation_of(problem, budget)
    return _table(problem, expectation, map(any, expectation.wanted))


def _table(problem: Problem, expectation: Expectation, final: Iterable[object]) -> TransitionTable:
    vocabulary = Vocabulary(problem.sides[1].vocabulary.source, problem.signature.symbols)
    rows = tuple(
        {s: target for s, target in zip(vocabulary.symbols, row, strict=True) if target != OUTSIDE}
        for row in expectation.successor.tolist()
    )
    names = tuple(map(str, range(len(rows))))
    return TransitionTable(vocabulary, names, rows, 0, frozenset(compress(count(), final)))


def decide_all(
    problems: Sequence[Problem], solve: Engine, options: Options, budget: Budget, report: Report
) -> EngineResult:
    """A proof of every problem, or the least counterexample to any. They share the time evenly."""
    if len(problems) == 1:
        return solve(problems[0], options, budget, report)
    results: list[EngineResult] = []
    least: EngineResult | None = None
    for k, problem in enumerate(problems):
        if least is not None and least.word is not None:  # a longer word is of no more use
            problem = replace(problem, max_length=len(least.word))
        found = solve(problem, options, budget.share(1 / (len(problems) - k)), lambda _: None)
        results.append(found)
        if found.word is not None:
            least = min(least or found, found, key=partial(_order, problem.signature.props))
            report(replace(least, safe_depth=0, least=False))
    account = tuple(line for found in results for line in found.account)
    unproved = [found for found in results if not found.proved]
    if not unproved:
        engines = ", ".join(dict.fromkeys(found.engine for found in results))
        proof = EachPart(tuple(found.proof for found in results))
        shared = (note for found in results for note in found.notes if note.startswith(SHARED))
        return EngineResult(engines, 0, proof, notes=tuple(dict.fromkeys(shared)), account=account)
    depth = min(found.safe_depth for found in unproved)
    if least is None:
        return replace(unproved[0], safe_depth=depth, account=account)
    length = len(least.word or ())
    settled = all(f.safe_depth >= length or (f.word is not None and f.least) for f in unproved)
    return replace(least, safe_depth=depth, least=settled, account=account)


def _order(props: Sequence[str], found: EngineResult) -> tuple[int, list[tuple[object, ...]]]:
    """Shorter counterexamples come first, and then by their letters."""
    assert found.word is not None
    letters = zip(found.word.symbols, found.word.props, strict=True)
    return len(found.word), [(symbol, *(p in true for p in props)) for symbol, true in letters]
