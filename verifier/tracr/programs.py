"""A RASP program as a B-RASP program, checked against tracr's own interpreter."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import Namer
from starfree.languages.brasp.extended import classified
from starfree.languages.brasp.program import Operation, ProgramBase
from starfree.languages.brasp.pruning import pruned
from starfree.languages.brasp.scope import Scope
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget
from starfree.tracr.lowering import RaspLowering, Values
from starfree.tracr.values import OUTPUT, RaspVocabulary, is_number, label, labels
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.unrolling import BoundedWords

_SAMPLES = 16


def is_numerical(sop: Any) -> bool:
    from tracr.rasp import rasp

    return bool(rasp.is_numerical(sop))


def interpreted(sop: Any, tokens: list[Any]) -> list[Any]:
    return list(sop(tokens))


def lowered(
    sop: Any, symbols: RaspVocabulary, longest: int, tolerance: float, budget: Budget
) -> ProgramBase:
    if not any(kind.__name__ == "SOp" for kind in type(sop).__mro__):
        raise InputError(f"a RASP program is an SOp of tracr.rasp, not {type(sop).__name__}")
    if type(longest) is not int or not 0 < longest < input_limits.NUMBER:
        raise InputError(f"max_seq_len is a whole number from 1 to {input_limits.NUMBER - 1:,}")
    if not (is_number(tolerance) and 0 <= tolerance < math.inf):
        raise InputError("tolerance is a number, 0 or more")
    with closing(BoundedDraft(budget, BoundedWords(symbols.names, longest))) as draft:
        lowering = RaspLowering(draft, symbols)
        result = lowering.run(sop)
        draft.stage = "raises"
        raising = draft.terms.any(term for term in lowering.raising if not draft.refutes(term))
        unspecified = _add_output(draft, result, draft.exists("1", raising))
    scope = Scope(longest, unspecified, float(tolerance) if is_numerical(sop) else None)
    program = _named(
        replace(
            draft.program(), vocabulary=Vocabulary(Source("<rasp>"), symbols.names), scope=scope
        ),
        budget,
    )
    _require_agreement(program, sop, symbols, budget)
    return program


def _add_output(draft: BoundedDraft, result: Values, raises: int) -> tuple[str, ...]:
    """Returns the values that stand for None, for an exception, and for too long an input."""
    terms, cases = draft.terms, defaultdict(list)
    given = [(case, value) for case, value in zip(*result, strict=True) if value is not None]
    for (case, _), name in zip(given, labels(value for _, value in given), strict=True):
        cases[name].append(case)
    namer = Namer(cases)
    none, error, too_long = map(namer.fresh, ("None", "an exception", "too long"))
    draft.stage = OUTPUT
    surplus = draft.exists("1", terms.atom("mod", (draft.words.longest + 1, 0), "i"))
    tests = [(too_long, surplus), (error, raises)]
    tests += ((name, draft.named(terms.any(own))) for name, own in cases.items())
    chain = terms.atom("value", none if len(given) < len(result.values) else tests.pop()[0])
    for name, test in reversed(tests):
        chain = terms.combine("if", (test, terms.atom("value", name), chain))
    draft.operations.append(Operation(OUTPUT, chain))
    return none, error, too_long


def _named(whole: ProgramBase, budget: Budget) -> ProgramBase:
    """The operations that the output needs, numbered within each s-op."""
    program, counts, namer = pruned(whole, budget), Counter[str](), Namer([OUTPUT])
    *operations, output = program.operations
    for k, operation in enumerate(operations):
        stem = operation.name if operation.name[:1].isalpha() else f"sop{operation.name}"
        counts[stem] += 1
        operations[k] = operation._replace(name=namer.fresh(f"{stem}_{counts[stem]}"))
    return classified(replace(program, operations=(*operations, output)))


def _require_agreement(
    program: ProgramBase, sop: Any, symbols: RaspVocabulary, budget: Budget
) -> None:
    longest, (none, error, _) = program.scope.length or 1, program.scope.unspecified
    words = symbols.samples(longest - longest * k // _SAMPLES for k in range(_SAMPLES))
    for word in dict.fromkeys(words):
        tokens, ours = symbols.tokens(word), program.evaluate(word, budget)._values(OUTPUT)
        try:
            theirs = [none if value is None else label(value) for value in interpreted(sop, tokens)]
        except Exception:
            theirs = [error] * len(word)
        for position, (one, other) in enumerate(zip(ours, theirs, strict=True), 1):
            if one != other:
                message = (
                    f"on {tokens} tracr's interpreter gives {other} at position {position}, "
                    f"and the translation of the program gives {one}"
                )
                hint = "a function must depend on its arguments alone"
                raise InputError(message, hint)
