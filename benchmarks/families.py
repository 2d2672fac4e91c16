"""Families of B-RASP pairs whose answer is known by construction."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from string import ascii_lowercase
from typing import NamedTuple

from rewrites import moved_text, mutant, plain_text, random_operations, refactored_text

_PREVIOUS, _NEXT = "rightmost [j<i, {}]", "leftmost [i<j, {}]"


class Pair(NamedTuple):
    left: str
    right: str
    shortest: int | None  # the length of a shortest difference; None if they are equivalent


def _program(symbols: Iterable[str], lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in [*(f"Q_{s}(i)" for s in symbols), *lines])


def _either(cases: Iterable[str]) -> str:
    return " | ".join(f"({case})" for case in cases)


def _brackets(pairs: list[str], depth: int, from_opener: bool) -> str:
    lines = ["M0(i) := 0"]
    own, other = ("O", "C") if from_opener else ("C", "O")
    there, back = (_NEXT, _PREVIOUS) if from_opener else (_PREVIOUS, _NEXT)
    match = _either(f"Q_{p[not from_opener]}(i) & Q_{p[from_opener]}(j)" for p in pairs)
    for k in range(1, depth + 1):
        unmatched = f"!M{k - 1}(j)"
        lines += [
            f"{own}{k}(i) := {there.format(unmatched)} !M{k - 1}(i) & ({match}) : 0",
            f"{other}{k}(i) := {back.format(unmatched)} {own}{k}(j) : 0",
            f"M{k}(i) := M{k - 1}(i) | O{k}(i) | C{k}(i)",
        ]
    return _program("".join(pairs), [*lines, f"Y(i) := rightmost [1, !M{depth}(j)] 0 : 1"])


def dyck1(depth: int) -> Pair:
    """One kind of bracket, matched from the opener and from the closer."""
    return Pair(_brackets(["ab"], depth, True), _brackets(["ab"], depth, False), None)


def dyck2(depth: int) -> Pair:
    """The same with two kinds."""
    return Pair(_brackets(["ab", "cd"], depth, True), _brackets(["ab", "cd"], depth, False), None)


def dyck2_deeper(depth: int) -> Pair:
    return Pair(dyck2(depth).left, dyck2(depth + 1).right, 2 * depth + 2)


def stair(steps: int) -> Pair:
    """So many a with only c between them, counted from the left and from the right."""

    def side(look: str) -> str:
        climb = (
            f"A{k + 1}(i) := {look.format('!Q_c(j)')} Q_a(i) & A{k}(j) : 0" for k in range(1, steps)
        )
        return _program(
            "abc", ["A1(i) := Q_a(i)", *climb, f"Y(i) := rightmost [1, A{steps}(j)] 1 : 0"]
        )

    return Pair(side(_PREVIOUS), side(_NEXT), None)


def _shifts(name: str, look: str, count: int, start: int = 0) -> list[str]:
    return [f"{name}{k + 1}(i) := {look.format(1)} {name}{k}(j) : 0" for k in range(start, count)]


def window(distance: int) -> Pair:
    """The symbol so far before the last is a: shift the symbol, or shift the end."""
    symbol = ["S0(i) := Q_a(i)", *_shifts("S", _PREVIOUS, distance)]
    end = ["E0(i) := leftmost [i<j, 1] 0 : 1", *_shifts("E", _NEXT, distance)]
    end.append(f"Y(i) := leftmost [1, E{distance}(j)] Q_a(j) : 0")
    return Pair(_program("ab", symbol), _program("ab", end), None)


def recall(size: int) -> Pair:
    """An induction head, keyed by the previous symbol and by the next."""
    symbols = ascii_lowercase[:size]

    def side(name: str, look: str, mask: str, key: str, value: str) -> str:
        same = _either(f"Q_{s}(i) & {key}_{s}(j)" for s in symbols)
        right = _either(f"G_{s}(j) & Q_{s}(i)" for s in symbols)
        lines = [f"{name}_{s}(i) := {look.format(1)} Q_{s}(j) : 0" for s in symbols]
        lines += [f"G_{s}(i) := rightmost [{mask}, {same}] {value}_{s}(j) : 0" for s in symbols]
        return _program(symbols, [*lines, f"Y(i) := rightmost [j<i, 1] {right} : 0"])

    return Pair(side("P", _PREVIOUS, "j<=i", "P", "Q"), side("N", _NEXT, "j<i", "Q", "N"), None)


def counter(bits: int) -> Pair:
    """The one word that counts through all numbers of so many bits, against no word."""
    end, old = f"E{bits + 1}", f"O{bits + 1}"
    lines = [
        "E0(i) := Q_s(i)",
        "O0(i) := Q_1(i)",
        "E1(i) := rightmost [j<i, 1] E0(j) : 1",
        *_shifts("E", _PREVIOUS, bits + 1, start=1),
        *_shifts("O", _PREVIOUS, bits + 1),
        "Later(i) := rightmost [j<i, Q_s(j)] 1 : 0",
        f"Carry(i) := rightmost [j<i, Q_s(j) | !{old}(j)] Q_s(j) : 0",
        f"Want(i) := Later(i) & (({old}(i) & !Carry(i)) | (!{old}(i) & Carry(i)))",
        f"Good(i) := (Q_s(i) & {end}(i))"
        f" | (!{end}(i) & ((Q_1(i) & Want(i)) | (Q_0(i) & !Want(i))))",
        "Full(i) := Q_s(i)" + "".join(f" & O{k}(i)" for k in range(1, bits + 1)),
        "Over(i) := rightmost [j<i, Full(j)] 1 : 0",
        "Y(i) := rightmost [1, !Good(j) | Over(j)] 0 : Full(i)",
    ]
    return Pair(_program("01s", lines), _program("01s", ["Y(i) := 0"]), (bits + 1) * 2**bits)


def refactored(size: int, seed: int = 0) -> Pair:
    """A random program, and one in which each operation is put in other words."""
    operations = random_operations(size, seed)
    return Pair(plain_text(operations), refactored_text(operations, seed), None)


def mutated(size: int, seed: int = 0) -> Pair:
    """The same, with one operation changed."""
    operations = random_operations(size, seed)
    changed, shortest = mutant(operations, seed)
    return Pair(plain_text(operations), refactored_text(changed, seed), shortest)


def moved(size: int, seed: int = 0) -> Pair:
    """A random program, and one in which each operation is computed at other positions."""
    operations = random_operations(size, seed)
    return Pair(plain_text(operations), moved_text(operations), None)


FAMILIES: dict[str, Callable[[int], Pair]] = {
    family.__name__: family
    for family in (
        *(dyck1, dyck2, dyck2_deeper, stair, window, recall, counter),
        *(refactored, mutated, moved),
    )
}


def named(name: str) -> Pair:
    """The pair called `dyck2_8`, for example."""
    family, _, size = name.rpartition("_")
    return FAMILIES[family](int(size))
