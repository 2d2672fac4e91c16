"""The result of a check that has not come to its end."""

from __future__ import annotations

from dataclasses import replace

from starfree.core.options import Options
from starfree.results import Result


def unanswered(query: str, options: Options) -> Result:
    """The result of a check of which only the question is known."""
    return Result(
        "unknown",
        max_length=options.max_length,
        query=query,
        vectors=options.vectors or (),
        next_symbols=options.next_symbols,
        greedy=options.greedy,
    )


def cut_result(
    draft: Result | None, query: str, options: Options, reason: str, seconds: float
) -> Result:
    """What a check comes to when it is ended from outside."""
    draft = unanswered(query, options) if draft is None else draft
    return replace(draft, reason=reason if draft.verdict == "unknown" else None, seconds=seconds)
