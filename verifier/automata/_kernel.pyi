from collections.abc import Callable, Sequence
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
    ) -> Automaton: ...
    def exists(self, poll: _Poll) -> Automaton: ...
    def nearest(self, leftward: bool, strict: bool, poll: _Poll) -> Automaton: ...
    def least_word(
        self, other: Automaton, table: Sequence[int], order: Sequence[int], poll: _Poll
    ) -> list[list[int]] | None: ...

def chain(
    parts: Sequence[Automaton], least: int, loops: bool, most: int, poll: _Poll
) -> Automaton | None: ...
