"""What the random inputs of all kinds have in common."""

from __future__ import annotations

import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar

Letter: TypeAlias = tuple[str, tuple[str, ...]]  # a symbol or "", and the true propositions
Letters: TypeAlias = Sequence[Letter]
Names: TypeAlias = tuple[str, str]  # the symbols and the propositions, one character each
Term: TypeAlias = Any  # nested tuples, each with its operator first

T = TypeVar("T")

SIGNATURES: list[Names] = [
    ("ab", ""),
    ("ab", ""),
    ("abc", ""),
    ("ab", "p"),
    ("", "pq"),
    ("abcde", ""),
    ("a", ""),
]
CONNECTIVES: dict[str, Callable[[bool, bool], bool]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.ne,
    "->": operator.le,
    "<->": operator.eq,
}


@dataclass(frozen=True)
class SampleInput(ABC):
    """A random input. It can write its file, judge a word, and make related inputs."""

    kind: ClassVar[str]
    symbols: str
    props: str

    @property
    def judges_empty(self) -> bool:
        return True

    @property
    def needs_alphabet(self) -> bool:
        """Whether it would mention other symbols than its own, if it did not declare those."""
        return False

    def __bytes__(self) -> bytes:
        """The input as a file."""
        return f"{self}\n".encode()

    def headers(self) -> list[str]:
        declared = [("alphabet", self.symbols), ("props", self.props)]
        return [f"{keyword} {' '.join(names)}" for keyword, names in declared if names]

    @abstractmethod
    def accepts(self, word: Letters) -> bool: ...

    @abstractmethod
    def rewritten(self, rng: Random) -> Self:
        """Another input with the same language."""

    @abstractmethod
    def mutated(self, rng: Random) -> Self:
        """The input with one thing changed. Its language may or may not change."""

    @abstractmethod
    def trapped(self, rng: Random, factor: Letters) -> Self:
        """The input with a change that shows only on words that contain this factor."""

    @abstractmethod
    def smaller(self) -> Iterator[Self]:
        """Well-formed inputs with one part left out or made simpler, the boldest first."""


class _Lettered(Protocol):
    """Anything that has symbols and propositions."""

    @property
    def symbols(self) -> Sequence[str]: ...

    @property
    def props(self) -> Sequence[str]: ...


def letters(symbols: Sequence[str], props: Sequence[str]) -> list[Letter]:
    """Every letter, least first."""
    return [
        (symbol, tuple(itertools.compress(props, bits)))
        for symbol in symbols or [""]
        for bits in itertools.product((0, 1), repeat=len(props))
    ]


def short_words(over: _Lettered, most: int = 150) -> list[Letters]:
    """The words of each length in turn, least first, for as many lengths as fit in `most`."""
    alphabet = letters(over.symbols, over.props)
    words: list[Letters] = [()]
    for length in range(1, 9):
        if len(words) + len(alphabet) ** length <= most:
            words += itertools.product(alphabet, repeat=length)
    return words


def spliced(parts: tuple[T, ...], k: int, *new: T) -> tuple[T, ...]:
    """The tuple with these parts, or none, in place of one."""
    return (*parts[:k], *new, *parts[k + 1 :])


def simpler(
    term: Term, places: Callable[[Term], Iterable[int]], constants: Sequence[Term] = (False, True)
) -> Iterator[Term]:
    """The term with a constant or an operand in place of one subterm. `places` finds operands."""
    if term not in constants:
        yield from constants
    yield from (term[k] for k in places(term))
    for k in places(term):
        yield from (spliced(term, k, less) for less in simpler(term[k], places, constants))


def mutant(rng: Random, term: Term, places: Callable[[Term], Sequence[int]], new: Term) -> Term:
    """The term with `new` in place of a random subterm. `places` finds operands."""
    if not places(term) or rng.random() < 0.1:
        return new
    k = rng.choice(places(term))
    return spliced(term, k, mutant(rng, term[k], places, new))
