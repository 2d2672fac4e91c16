"""The characters that one item of a Python pattern matches. Python's `re` is asked for each."""

from __future__ import annotations

import re
import sys
import warnings
from array import array
from functools import cache, lru_cache

from starfree.languages.re.expression import SymbolClass

CATEGORY = re.compile(r"\\[dDsSwW]")

_ALL = sys.maxunicode + 1
_ASCII_AND_ONE = 0x81  # enough for an item that treats all other characters alike


def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    with warnings.catch_warnings():  # such as that a later Python may read [[a]] in another way
        warnings.simplefilter("ignore")
        return re.compile(str(pattern), flags)


@lru_cache(maxsize=256)
def matched(item: str, flags: int) -> SymbolClass:
    """A class that has the last code point is negated, and so has symbols of several characters."""
    runs = _runs(item, flags)
    negated = bool(runs) and runs[-1].stop == _ALL
    if negated:
        starts = [0, *(run.stop for run in runs)]
        runs = [range(start, run.start) for start, run in zip(starts, runs, strict=False)]
    names = frozenset(chr(run.start) for run in runs if len(run) == 1)
    ranges = tuple((chr(run.start), chr(run[-1])) for run in runs if len(run) > 1)
    return SymbolClass(names, negated, ranges)


def spelled_out(item: str) -> list[range]:
    """The code points that an item names, whether to match or to exclude them.

    A range that goes on to the end of Unicode names only its start.
    """
    named = re.sub(r"(?s)\\.", lambda escape: CATEGORY.sub("a", escape[0]), item)
    if named.startswith("[^"):
        named = "[" + "\\" * named.startswith("[^^") + named[2:]
    return [run[:1] if run.stop == _ALL else run for run in _runs(named, 0) if item != "."]


def _runs(item: str, flags: int) -> list[range]:
    by_unicode = not flags & re.ASCII and (flags & re.IGNORECASE or CATEGORY.search(item))
    wide = by_unicode or not item.isascii() or re.search(r"\\[xuUN0-7]", item)
    domain = _characters(_ALL if wide else _ASCII_AND_ONE)
    spans = (match.span() for match in compiled(f"(?:{item})+", flags).finditer(domain))
    return [range(start, _ALL if end == len(domain) else end) for start, end in spans]


@cache
def _characters(count: int) -> str:
    points = array("I", range(count))
    return points.tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")
