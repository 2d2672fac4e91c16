"""Families of B-RASP pairs whose answer is known by construction."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterable
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

from churn import churn, elsewhere, random_lines, text_of
from rewrites import moved_text, mutant, plain_text, random_operations, refactored_text

_PREVIOUS, _NEXT = "rightmost [j<i, {}]", "leftmost [i<j, {}]"
_NEVER_BAD = "Y(i) := rightmost [1, Bad(j)] 0 : 1"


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


def dyck(kinds: int, depth: int) -> Pair:
    """So many kinds of bracket, matched from the opener and from the closer."""
    pairs = [ascii_lowercase[2 * k : 2 * k + 2] for k in range(kinds)]
    return Pair(_brackets(pairs, depth, True), _brackets(pairs, depth, False), None)


def deeper(kinds: int, depth: int) -> Pair:
    return Pair(dyck(kinds, depth).left, dyck(kinds, depth + 1).right, 2 * depth + 2)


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


def reworked(size: int, seed: int = 0) -> Pair:
    """The same idea, on a program in which hardly a vector is constant."""
    lines = random_lines(size, seed)
    changed = [new for k, line in enumerate(lines) for new in elsewhere(line, f"T{k}")]
    return Pair(text_of(lines, size), text_of(changed, size), None)


def churned(size: int, seed: int = 0) -> Pair:
    """One such program, rewritten twice over, and differently on each side."""
    lines, rng = random_lines(size, seed), random.Random(seed)
    left, right = (text_of(churn(churn(lines, rng, "T"), rng, "U"), size) for _ in range(2))
    return Pair(left, right, None)


def buried(size: int, length: int, seed: int = 0) -> Pair:
    """`refactored`, with a vector of the verdict flipped at the end of one secret word."""
    left, right, _ = refactored(size, seed)
    first, *others = random.Random(seed).choices("abc", k=length)
    lines = [f"W0(i) := Q_{first}(i)"]
    for k, symbol in enumerate(others):
        lines.append(f"W{k + 1}(i) := {_PREVIOUS.format(1)} W{k}(j) & Q_{symbol}(i) : 0")
    lines.append(f"V{size - 3}(i) := V{size - 3}(i) ^ W{length - 1}(i)")
    *body, verdict = right.splitlines()
    return Pair(left, "\n".join([*body, *lines, verdict, ""]), length)


def registers(count: int) -> Pair:
    """Every read sees the last value written: look back from a read, or ahead from any access."""
    symbols = [f"{kind}{k}{value}" for k in range(count) for kind in "wr" for value in "fs"]
    lines = [
        "Read(i) := " + _either(f"Q_{s}(i)" for s in symbols if s[0] == "r"),
        "Set(i) := " + _either(f"Q_{s}(i)" for s in symbols if s[-1] == "s"),
        *(
            f"K{k}(i) := " + _either(f"Q_{s}(i)" for s in symbols[4 * k : 4 * k + 4])
            for k in range(count)
        ),
    ]
    same = _either(f"K{k}(i) & K{k}(j)" for k in range(count))
    back = [
        f"Last(i) := rightmost [j<i, !Read(j) & ({same})] Set(j) : 0",
        "Bad(i) := Read(i) & (Last(i) ^ Set(i))",
    ]
    ahead = [
        f"Clash(i) := {_NEXT.format(same)} Read(j) & (Set(i) ^ Set(j)) : 0",
        f"First(i) := {_PREVIOUS.format(same)} 0 : 1",
        "Bad(i) := Clash(i) | (First(i) & Read(i) & Set(i))",
    ]
    left, right = (_program(symbols, [*lines, *side, _NEVER_BAD]) for side in (back, ahead))
    return Pair(left, right, None)


def keyed(bits: int) -> Pair:
    """An induction head whose key is so many propositions."""
    keys = [f"k{k}" for k in range(bits)]
    header = f"props {' '.join(keys)} v"
    same, shifted = (" & ".join(f"({k}(i) <-> {p}{k}(j))" for k in keys) for p in ("", "P"))
    left = [f"N(i) := {_NEXT.format(1)} v(j) : 0", f"Y(i) := {_PREVIOUS.format(same)} N(j) : 0"]
    right = [f"P{k}(i) := {_PREVIOUS.format(1)} {k}(j) : 0" for k in keys]
    right.append(f"Later(i) := {_PREVIOUS.format(1)} 1 : 0")
    right.append(f"Y(i) := rightmost [j<=i, Later(j) & {shifted}] v(j) : 0")
    return Pair(_program("", [header, *left]), _program("", [header, *right]), None)


def distinct(size: int) -> Pair:
    """No symbol repeats: none has been seen before, and the first of each is its last."""
    symbols = [f"s{k}" for k in range(size)]
    same = _either(f"Q_{s}(i) & Q_{s}(j)" for s in symbols)
    left = [f"Again(i) := {_PREVIOUS.format(same)} 1 : 0", "Y(i) := rightmost [1, Again(j)] 0 : 1"]
    right = [f"E{s}(i) := leftmost [i<j, Q_{s}(j)] 0 : 1" for s in symbols]
    right += [f"O{s}(i) := leftmost [1, Q_{s}(j)] E{s}(j) : 1" for s in symbols]
    right.append("Y(i) := " + " & ".join(f"O{s}(i)" for s in symbols))
    return Pair(_program(symbols, left), _program(symbols, right), None)


def ordered(bits: int) -> Pair:
    """Numbers of so many bits never decrease: none is greater just before, or anywhere before."""
    keys, greater = [f"k{k}" for k in range(bits)], "0"
    for key in keys:
        greater = f"({key}(j) & !{key}(i)) | (({key}(j) <-> {key}(i)) & ({greater}))"
    attentions = f"{_PREVIOUS.format(1)} {greater}", f"{_PREVIOUS.format(greater)} 1"
    header = f"props {' '.join(keys)}"
    left, right = (_program("", [header, f"Bad(i) := {bad} : 0", _NEVER_BAD]) for bad in attentions)
    return Pair(left, right, None)


def echo(gap: int) -> Pair:
    """Every symbol equals the one so many places on: shift the word to the right, or the left."""

    def side(look: str) -> str:
        shifts = [*_shifts("S", look, gap), *_shifts("I", look, gap)]
        never = f"Y(i) := rightmost [1, I{gap}(j) & (S{gap}(j) ^ Q_a(j))] 0 : 1"
        return _program("ab", ["S0(i) := Q_a(i)", "I0(i) := 1", *shifts, never])

    return Pair(side(_PREVIOUS), side(_NEXT), None)


def deadline(steps: int) -> Pair:
    """No request waits so many places for a grant: look ahead from it, or back to it."""

    def side(look: str, start: str, late: str) -> str:
        waits = (f"W{k + 1}(i) := {look.format(1)} W{k}(j) & !Q_g(i) : 0" for k in range(steps))
        return _program("rgw", [f"W0(i) := {start}", *waits, f"Bad(i) := {late}", _NEVER_BAD])

    late = f"W{steps}(i)"
    return Pair(side(_NEXT, "!Q_g(i)", f"Q_r(i) & {late}"), side(_PREVIOUS, "Q_r(i)", late), None)


def declared(names: int) -> Pair:
    """Each use of a name follows a declaration; or, the first mention of each name is one."""
    symbols, each = [f"{kind}{k}" for k in range(names) for kind in "du"], range(names)
    declares = _PREVIOUS.format(_either(f"Q_u{k}(i) & Q_d{k}(j)" for k in each))
    left = [f"Bad(i) := {declares} 0 : {_either(f'Q_u{k}(i)' for k in each)}", _NEVER_BAD]
    right = [f"F{k}(i) := leftmost [1, Q_d{k}(j) | Q_u{k}(j)] Q_d{k}(j) : 1" for k in each]
    right.append("Y(i) := " + " & ".join(f"F{k}(i)" for k in each))
    return Pair(_program(symbols, left), _program(symbols, right), None)


def locks(count: int) -> Pair:
    """Each lock is taken and released in turn: one attention for all locks, or two for each."""
    symbols, each = [f"{kind}{k}" for k in range(count) for kind in "tr"], range(count)
    left = [f"L{k}(i) := Q_t{k}(i) | Q_r{k}(i)" for k in each]
    left.append("Takes(i) := " + _either(f"Q_t{k}(i)" for k in each))
    same = _either(f"L{k}(i) & L{k}(j)" for k in each)
    left += [f"Held(i) := {_PREVIOUS.format(same)} Takes(j) : 0", "Bad(i) := Held(i) <-> Takes(i)"]
    right = []
    for k in each:
        right.append(f"H{k}(i) := {_PREVIOUS.format(f'Q_t{k}(j) | Q_r{k}(j)')} Q_t{k}(j) : 0")
        misused = _either([f"Q_t{k}(j) & H{k}(j)", f"Q_r{k}(j) & !H{k}(j)"])
        right.append(f"G{k}(i) := rightmost [1, {misused}] 0 : 1")
    right.append("Y(i) := " + " & ".join(f"G{k}(i)" for k in each))
    return Pair(_program(symbols, [*left, _NEVER_BAD]), _program(symbols, right), None)


def answered(bits: int) -> Pair:
    """An answer has the key of the event before it: look back from it, or ahead from that event."""
    keys = [f"k{k}" for k in range(bits)]
    header, differs = f"props {' '.join(keys)} r a", _either(f"{k}(i) ^ {k}(j)" for k in keys)
    back = f"{_PREVIOUS.format('r(j) | a(j)')} a(i) & !r(i)"
    ahead = f"{_NEXT.format('r(j) | a(j)')} (r(i) | a(i)) & !r(j)"
    sides = ([header, f"Bad(i) := {look} & ({differs}) : 0", _NEVER_BAD] for look in (back, ahead))
    left, right = (_program("", side) for side in sides)
    return Pair(left, right, None)


_RANDOM = refactored, mutated, moved, reworked, churned, buried
FAMILIES: dict[str, Callable[..., Pair]] = {
    **{f"dyck{kinds}": partial(dyck, kinds) for kinds in (1, 2, 3, 4)},
    **{f"dyck{kinds}_deeper": partial(deeper, kinds) for kinds in (2, 4)},
    **{family.__name__: family for family in (stair, window, recall, counter)},
    **{family.__name__: family for family in (registers, keyed, distinct, ordered, echo)},
    **{family.__name__: family for family in (deadline, declared, locks, answered, *_RANDOM)},
}


def family_of(name: str) -> str:
    return re.sub(r"(_\d+)+$", "", name)


def named(name: str, seed: int = 0) -> Pair:
    """The pair called `dyck2_8` or `buried_100_40`, for example. Only a random one has a seed."""
    family = family_of(name)
    make, sizes = FAMILIES[family], map(int, name[len(family) + 1 :].split("_"))
    return make(*sizes, seed=seed) if seed and make in _RANDOM else make(*sizes)
