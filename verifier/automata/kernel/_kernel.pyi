from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, final

_Poll: TypeAlias = Callable[[int], object]
_Node: TypeAlias = tuple[int, int, int]

FIRST_LETTER_TRACK: int

@final
class Automaton:
    @staticmethod
    def of(
        nodes: Sequence[_Node], roots: Sequence[int], outputs: Sequence[int], poll: _Poll
    ) -> Automaton: ...
    @property
    def states(self) -> int: ...
    @property
    def size(self) -> int: ...
    def parts(self) -> tuple[list[_Node], list[int], list[int]]: ...
    def accepts(self, word: Sequence[Sequence[int]]) -> bool: ...
    def complement(self, poll: _Poll) -> Automaton: ...
    def product(
        self,
        other: Automaton,
        table: Sequence[int],
        poll: _Poll,
        tracks: Sequence[int] = (),
        other_tracks: Sequence[int] = (),
        empty: bool | None = None,
    ) -> Automaton: ...
    def exists(self, poll: _Poll) -> Automaton: ...
    def nearest(self, leftward: bool, strict: bool, poll: _Poll) -> Automaton: ...
    def least_word(
        self,
        other: Automaton,
        table: Sequence[int],
        order: Sequence[int],
        poll: _Poll,
        backward: bool = False,
    ) -> list[list[int]] | None: ...

def chain(
    parts: Sequence[Automaton],
    least: int,
    loops: bool,
    most: int,
    poll: _Poll,
    inclusions: Sequence[bytes] = (),
) -> Automaton | None: ...

@final
class Diagrams:
    def __init__(self, poll: _Poll) -> None: ...
    def variable(self, track: int) -> int: ...
    def choose(self, test: int, then: int, otherwise: int) -> int: ...

def progression(
    diagrams: Diagrams, start: int, goes_on: int, expansions: Mapping[int, int]
) -> Automaton: ...
def substitution(
    body: Automaton, track: int, diagrams: Diagrams, definition: int, source: int
) -> Automaton: ...
