"""A quick look for too deep a nesting, which the parser would meet only after all before it."""

from __future__ import annotations

import re
from array import array
from contextlib import suppress
from itertools import accumulate, islice
from operator import indexOf

from starfree.core import input_limits

_STEPS = bytes({"(": 1, "[": 1, ")": 255, "]": 255}.get(chr(byte), 0) for byte in range(256))


def first_too_deep(body: str, opaque: str) -> int | None:
    """The offset of a bracket or a negation sign that is past the limit, if there is one.

    Inside a match of `opaque`, such as a comment or a quoted name, nothing counts.
    """
    brackets = body.count("(") + body.count("[") > input_limits.NESTING
    negations = sum(map(body.count, "!~¬")) > input_limits.NESTING
    if not brackets and not negations:
        return None
    bare = re.sub(opaque, lambda match: "." * len(match[0]), body)
    if brackets:
        steps = array("b", bare.encode("ascii", "replace").translate(_STEPS))
        with suppress(ValueError):
            return indexOf(accumulate(steps), input_limits.NESTING + 1)
    runs = re.compile(rf"(?<![!~¬ ])[!~¬ ]{{{input_limits.NESTING + 1},}}+")
    for run in runs.finditer(bare) if negations else ():
        signs = re.compile("[^ ]").finditer(bare, *run.span())
        for extra in islice(signs, input_limits.NESTING, None):
            return extra.start()
    return None
