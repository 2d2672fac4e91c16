"""Breadth-first search of the configurations. Its first counterexample is the least."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from starfree.engines.counting.evidence import FiniteConfigurations
from starfree.engines.counting.product import ENGINE, ProductMachine
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult
from starfree.logic.counting.configurations import Configuration, Configurations
from starfree.runtime.progress import pace


def findings(product: ProductMachine, max_length: int | None) -> Iterator[EngineResult]:
    search, length = ConfigurationSearch(product, lambda _: True), 0
    while search.frontier and length != max_length:
        pace(1 + (length / product.machine.budget.configuration.portfolio.usual_length) ** 2)
        length += 1
        if (letters := search.deepen()) is not None:
            yield product.counterexample(letters)
            return
        yield EngineResult(ENGINE, length)
    proof = SearchedDepth(length) if search.frontier else FiniteConfigurations(len(search.parents))
    yield EngineResult(ENGINE, length, proof)


class ConfigurationSearch:
    """It goes on only from the new configurations that are wanted."""

    def __init__(self, product: ProductMachine, is_wanted: Callable[[Configuration], bool]) -> None:
        self._configurations = Configurations(product.machine, [product.fails])
        self._is_wanted = is_wanted
        self.frontier = [self._configurations.start]  # in the order of their least words
        self.parents: dict[Configuration, tuple[Configuration, int] | None] = {
            self._configurations.start: None
        }

    def deepen(self) -> list[int] | None:
        """Go one letter further. Gives the least counterexample of that length, if it meets one."""
        configurations, parents, reached = self._configurations, self.parents, []
        for source in self.frontier:
            for letter in range(configurations.machine.letters):
                (fails,), target = configurations.step(source, letter)
                if fails:
                    return [*self._way_to(source), letter]
                if target in parents or (target := configurations.reduced(target)) in parents:
                    continue
                if self._is_wanted(target):
                    parents[target] = source, letter
                    reached.append(target)
        self.frontier = reached
        return None

    def _way_to(self, configuration: Configuration) -> list[int]:
        letters = []
        while parent := self.parents[configuration]:
            configuration, letter = parent
            letters.append(letter)
        return letters[::-1]
