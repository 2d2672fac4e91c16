"""The limit on nested brackets, which is checked before a text is parsed.

The brackets of a chain on the left, as in `((a & b) & c) & d`, count as one level. Programs write
long conjunctions in that way, and such a chain is no deeper than `a & b & c & d`.
"""

from __future__ import annotations

import re
from array import array
from contextlib import suppress
from itertools import accumulate, islice
from operator import indexOf

from starfree.core import input_limits
from starfree.runtime.budget import Budget

_STEPS = bytes({"(": 1, "[": 1, ")": 255, "]": 255}.get(chr(byte), 0) for byte in range(256))
_CHAIN = r"\)\s*+[^)\]]"  # without this, there is none
_BRACKET = r"(?P<opens>[(\[])(?=\s*+(?P<run>\())?|[)\]](?=\s*+(?P<more>[^)\]]))?"


def first_too_deep(body: str, opaque: str, budget: Budget) -> int | None:
    """The offset of a bracket or a negation sign that is past the limit, if there is one.

    Inside a match of `opaque`, such as a comment or a quoted name, nothing counts.
    """
    brackets = body.count("(") + body.count("[") > input_limits.NESTING
    negations = sum(map(body.count, "!~¬")) > input_limits.NESTING
    if not brackets and not negations:
        return None

    def hidden(match: re.Match[str]) -> str:
        budget.tick()
        return "." * len(match[0])

    # The position of an atom, as in `P(i)`, is no level of its own.
    bare = re.sub(opaque, hidden, body).replace("(i)", "...").replace("(j)", "...")
    if brackets:
        steps = array("b", bare.encode("ascii", "replace").translate(_STEPS))
        offset = _past_limit(steps)
        if offset is not None and re.search(_CHAIN, bare):
            _discount_chains(bare, steps, budget)
            offset = _past_limit(steps)
        if offset is not None:
            return offset
    runs = re.compile(rf"(?<![!~¬ ])[!~¬ ]{{{input_limits.NESTING + 1},}}+")
    for run in runs.finditer(bare) if negations else ():
        signs = re.compile("[^ ]").finditer(bare, *run.span())
        for extra in islice(signs, input_limits.NESTING, None):
            return extra.start()
    return None


def _past_limit(steps: array[int]) -> int | None:
    with suppress(ValueError):
        return indexOf(accumulate(steps), input_limits.NESTING + 1)
    return None


def _discount_chains(bare: str, steps: array[int], budget: Budget) -> None:
    """Zero the steps of each pair of brackets that opens its parent and does not close it."""
    opened, leftmost = array("q"), -1  # the offsets of open brackets, inverted for a leftmost one
    for match in re.finditer(_BRACKET, bare):
        budget.tick()
        if match["opens"]:
            opened.append(~match.start() if match.start() == leftmost else match.start())
            leftmost = match.start("run")
        elif opened and (opening := opened.pop()) < 0 and match["more"]:
            steps[~opening] = steps[match.start()] = 0
