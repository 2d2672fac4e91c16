"""Words, and the symbols and propositions that they are made of."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import QUOTED, is_plain, spelled, split_names, straightened, unquoted

NO_SYMBOL = ""  # what a position holds when the alphabet is empty


@dataclass(frozen=True)
class Word:
    """For each position, its symbol and the propositions that are true there."""

    symbols: tuple[str, ...]
    props: tuple[tuple[str, ...], ...]

    @staticmethod
    def of_symbols(symbols: Sequence[str]) -> Word:
        return Word(tuple(symbols), ((),) * len(symbols))

    @staticmethod
    def of_letters(letters: Sequence[tuple[str, tuple[str, ...]]]) -> Word:
        return Word(tuple(symbol for symbol, _ in letters), tuple(props for _, props in letters))

    def __len__(self) -> int:
        return len(self.symbols)

    def __str__(self) -> str:
        return write_word(self, self.symbols)


EMPTY_WORD = Word((), ())


def keeping_props(word: Word, kept: Collection[str]) -> Word:
    """The word as an input sees it that has only these propositions."""
    return Word(word.symbols, tuple(tuple(p for p in at if p in kept) for at in word.props))


@dataclass(frozen=True)
class Signature:
    """The symbols and propositions of a check, each sorted by code points.

    A letter is `width` bits for the symbol, then one bit for each proposition. Every bit pattern
    is a letter, and the least pattern of each letter sorts as the letter does.
    """

    symbols: tuple[str, ...]
    props: tuple[str, ...]

    @property
    def width(self) -> int:
        return max(len(self.symbols) - 1, 0).bit_length()

    @cached_property
    def index(self) -> dict[str, int]:
        return {symbol: k for k, symbol in enumerate(self.symbols)}

    def code(self, symbol: str) -> list[tuple[int, bool]]:
        return prefix_code(self.index[symbol], len(self.symbols))

    def legend(self) -> list[str]:
        """Lines of ASCII that say how letters are laid out, for the comments of a written file."""
        lines = []
        for symbol in self.symbols:
            code = {bit: str(int(value)) for bit, value in self.code(symbol)}
            pattern = "".join(code.get(bit, "-") for bit in range(self.width))
            lines.append(f"symbol {json.dumps(symbol)}: {pattern}")
        return [*lines, f"propositions: {json.dumps(self.props)}"]

    def word(self, letters: Iterable[Sequence[bool]]) -> Word:
        """The word that these bit patterns spell."""
        symbols, props = [], []
        for bits in letters:
            index = 0
            for bit in range(self.width):
                weight = 1 << (self.width - 1 - bit)
                if bits[bit] and index | weight < len(self.symbols):
                    index |= weight
            symbols.append(self.symbols[index] if self.symbols else NO_SYMBOL)
            props.append(
                tuple(p for p, on in zip(self.props, bits[self.width :], strict=True) if on)
            )
        return Word(tuple(symbols), tuple(props))


def prefix_code(number: int, count: int) -> list[tuple[int, bool]]:
    """The (bit, value) tests for one of `count` numbers, with bit 0 the most significant.

    A bit that tells no two numbers apart is not tested, so every pattern spells just one.
    """
    width, tests = (count - 1).bit_length(), []
    for bit in range(width):
        weight = 1 << (width - 1 - bit)
        if number & -weight | weight < count:
            tests.append((bit, bool(number & weight)))
    return tests


def write_position(symbol: str, props: Sequence[str]) -> str:
    braces = "{" + ",".join(map(spelled, props)) + "}"
    return spelled(symbol) + (braces if props else "") if symbol else braces


def write_word(word: Word, alphabet: Iterable[str]) -> str:
    """The word as `read_word` takes it over this alphabet."""
    joined = "".join(word.symbols)
    short = all(len(s) == 1 and is_plain(s) for s in {*alphabet, *word.symbols})
    tight = short and not any(word.props) and normalize("NFC", joined) == joined
    return joined if tight else " ".join(map(write_position, word.symbols, word.props))


def in_quotes(spelling: str) -> str:
    """A written word as a message shows it."""
    return spelling if '"' in spelling else f'"{spelling}"'


def read_word(text: str, alphabet: Collection[str], compose: bool = True) -> Word:
    """Read a word. Symbols may run together if those of the alphabet are single characters."""
    bare = r'[^\s,"{}]' + ("" if all(len(symbol) == 1 for symbol in alphabet) else "+")
    position = rf'({QUOTED}|{bare})?(?:\{{((?:{QUOTED}|[^"{{}}])*+)\}})?[\s,]*'
    text = (normalize("NFC", text) if compose else text).strip()
    if not any(quote in alphabet for quote in "“”„"):
        text = straightened(text)
    symbols, props = [], []
    for match in re.finditer(position, text):
        if not match[0] and match.start() < len(text):
            hint = 'a position is a, "a", a{p,q} or {p}; quote the symbols { } , and "'
            problem = f"unexpected {text[match.start()]}"
            raise InputError(problem, hint, "<word>", 1, match.start() + 1, text)
        if match[1] is not None or match[2] is not None:
            symbols.append(unquoted(match[1], compose) if match[1] else NO_SYMBOL)
            props.append(tuple(sorted(set(split_names(match[2])))) if match[2] else ())
    return Word(tuple(symbols), tuple(props))
