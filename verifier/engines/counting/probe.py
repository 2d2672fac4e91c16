"""Seeks any counterexample, where independent counts have too many configurations to list.

It goes on only from a configuration that is the first in its mode to give some register its value,
and then from the first for each pair of registers (iterated width). That proves nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from itertools import combinations

from starfree.engines.counting.product import ProductMachine
from starfree.engines.counting.search import ConfigurationSearch
from starfree.engines.interface import EngineResult
from starfree.logic.counting.configurations import Configuration

_PROBES = ((1, 10_000), (2, 50_000))  # how many registers are taken together; configurations


def findings(product: ProductMachine, max_length: int | None) -> Iterator[EngineResult]:
    for width, most in _PROBES:
        if letters := failing_letters(product, width, most, max_length):
            yield product.counterexample(letters, least=False)
            return


def failing_letters(
    product: ProductMachine, width: int, most: int, max_length: int | None = None
) -> list[int] | None:
    """A counterexample, if one is met within about `most` configurations."""
    search, length = ConfigurationSearch(product, _novelty(width)), 0
    while search.frontier and len(search.parents) < most and length != max_length:
        length += 1
        if letters := search.deepen():
            return letters
    return None


def _novelty(width: int) -> Callable[[Configuration], bool]:
    """A test of whether some `width` registers of a configuration have values not yet seen."""
    seen: set[Hashable] = set()

    def is_new(configuration: Configuration) -> bool:
        mode, *values = configuration
        before, used = len(seen), [pair for pair in enumerate(values) if pair[1]]
        seen.update((mode, *part) for n in range(width + 1) for part in combinations(used, n))
        return len(seen) > before

    return is_new
