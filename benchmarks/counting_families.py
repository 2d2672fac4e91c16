"""Pairs of counting programs whose answers hold by construction.

Each function takes a size. It gives the symbols, the rules of each side, and the length of the
shortest counterexample, or None if the sides are equivalent.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple


class Pair(NamedTuple):
    symbols: str
    left: str
    right: str
    shortest: int | None = None

    def texts(self) -> list[str]:
        return [f"ALPHABET: {' '.join(self.symbols)}\n{rules}\n" for rules in self[1:3]]


def _any(terms: Iterable[str]) -> str:
    return " | ".join(f"({term})" for term in terms)


def _all(terms: Iterable[str]) -> str:
    return " & ".join(f"({term})" for term in terms)


def _brackets(depth: int) -> str:
    return f"H = #a - #b\nBad = (H < 0) | ({depth} < H)\nOut = (#Bad = 0) & (H = 0)"


def depth(size: int) -> Pair:
    """Brackets to a depth: by the height, or by the steps that would leave it."""
    steps = f"Over = a & (#a = #b + {size + 1})\nUnder = b & (#b = #a + 1)"
    return Pair("ab", _brackets(size), f"{steps}\nOut = (#Over + #Under = 0) & (2 * #a = #(a | b))")


def deeper(size: int) -> Pair:
    """One depth against the next."""
    return Pair("ab", _brackets(size), _brackets(size + 1), 2 * size + 2)


def blocks(size: int) -> Pair:
    """Equally long runs in order, each compared with the first or with its neighbour."""
    symbols = ascii_lowercase[:size]
    late = (f"{s} & (0 < #{' + #'.join(symbols[k:])})" for k, s in enumerate(symbols[:-1], 1))
    left = f"Bad = {_any(late)}\nOut = (#Bad = 0) & {_all(f'#a = #{s}' for s in symbols[1:])}"
    pairs = list(pairwise(symbols))
    wrong = [f"{y} & (#{x} < #{y})" for x, y in pairs] + [f"{x} & (0 < #{y})" for x, y in pairs]
    right = f"Bad = {_any(wrong)}\nOut = (#Bad = 0) & {_all(f'#{x} = #{y}' for x, y in pairs)}"
    return Pair(symbols, left, right)


def subsequence(size: int) -> Pair:
    """`abab...` occurs as a subsequence: count the matches, or the positions before them."""
    left, right, last = ["S0 = a"], ["N0 = #a = 0"], size - 1
    for k in range(1, size):
        left.append(f"S{k} = {'ab'[k % 2]} & (0 < #S{k - 1})")
        right.append(f"N{k} = #({'ab'[k % 2]} & !N{k - 1}) = 0")
    left, right = [*left, f"Out = 0 < #S{last}"], [*right, f"Out = #N{last} < #(a | b)"]
    return Pair("ab", "\n".join(left), "\n".join(right))


def plurality(size: int) -> Pair:
    """`a` is the most frequent symbol: by `max`, or by its lead over each."""
    symbols = ascii_lowercase[:size]
    most = ["M1 = #b", *(f"M{k} = max(M{k - 1}, #{symbols[k]})" for k in range(2, size))]
    leads = _all(f"#!a + #{s} < #(a | !a)" for s in symbols[1:])
    return Pair(symbols, "\n".join([*most, f"Out = M{size - 1} < #a"]), f"Out = {leads}")


def ratio(size: int) -> Pair:
    """More than so many times as many `a` as `b`, against one time more."""
    return Pair("ab", f"Out = {size} * #b < #a", f"Out = {size + 1} * #b < #a", size + 2)


def _kinds_of_brackets(size: int) -> list[tuple[str, str]]:
    return [(ascii_lowercase[2 * k], ascii_lowercase[2 * k + 1]) for k in range(size)]


def shuffle(size: int) -> Pair:
    """Several kinds of brackets, each balanced by itself: one count of all errors, or one each."""
    kinds = _kinds_of_brackets(size)
    left = f"Bad = {_any(f'#{x} < #{y}' for x, y in kinds)}\n"
    left += f"Out = (#Bad = 0) & (#({_any(x for x, _ in kinds)}) = #({_any(y for _, y in kinds)}))"
    right = _all(f"(#({y} & (#{y} = #{x} + 1)) = 0) & (#{x} = #{y})" for x, y in kinds)
    return Pair(ascii_lowercase[: 2 * size], left, f"Out = {right}")


def deeper_shuffle(size: int) -> Pair:
    """Several kinds of brackets to depth 12, against the same with the last kind to depth 13."""
    kinds = _kinds_of_brackets(size)

    def rules(last: int) -> str:
        depths = zip(kinds, [12] * (size - 1) + [last], strict=True)
        bad = _any(f"(#{x} < #{y}) | (#{y} + {most} < #{x})" for (x, y), most in depths)
        return f"Out = (#({bad}) = 0) & {_all(f'#{x} = #{y}' for x, y in kinds)}"

    return Pair(ascii_lowercase[: 2 * size], rules(12), rules(13), 26)


def window(size: int) -> Pair:
    """No window is more than half `a`: by a local count, or by the difference of two counts."""
    gone = f"Gone = #(#<({size + 1}) a = 1)\nInside = #a - (a ? 1 : 0) - Gone"
    sides = (f"Out = #({size // 2} < {inside}) = 0" for inside in (f"#<(1,{size}) a", "Inside"))
    return Pair("ab", next(sides), f"{gone}\n{next(sides)}")


def runs(size: int) -> Pair:
    """Balanced brackets with no long run of `a`: a full window, or a window without a `b`."""
    balanced = "Out = (#(Long | (#a < #b)) = 0) & (#a = #b)"
    full, without = f"#<(1,{size}) a = {size}", f"(#<(1,{size}) b = 0) & ({size} < #a + #b)"
    return Pair("ab", f"Long = a & ({full})\n{balanced}", f"Long = a & {without}\n{balanced}")


def bigrams(size: int) -> Pair:
    """`a` was never entered much more often than `b`: count where runs start, or where they end."""

    def rules(runs_of: Callable[[str], str]) -> str:
        return f"A = {runs_of('a')}\nB = {runs_of('b')}\nOut = #(B + {size} < A) = 0"

    starts = rules(lambda s: f"#({s} & (#<(1) {s} = 0))")
    return Pair("abc", starts, rules(lambda s: f"#(!{s} & (#<(1) {s} = 1)) + ({s} ? 1 : 0)"))


FAMILIES: dict[Callable[[int], Pair], tuple[int, ...]] = {
    depth: (2, 12, 100),
    deeper: (3, 20, 150),
    blocks: (2, 3, 6),
    subsequence: (3, 10, 40),
    plurality: (3, 6, 12),
    ratio: (3, 30, 200),
    shuffle: (2, 4, 8),
    deeper_shuffle: (2, 3, 6),
    window: (3, 10, 30),
    runs: (3, 10, 30),
    bigrams: (1, 5, 50),
}
