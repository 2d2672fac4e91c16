"""Random programs whose vectors stay lively, and identities that rewrite them again and again."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

_SYMBOLS = "abc"
_OUTPUTS = 6  # the verdict is the parity of so many last vectors
_MASKS = ("j<i", "i<j", "j<i", "i<j", "j<=i", "i<=j", "1")
_STEP = {"j<i": "rightmost", "i<j": "leftmost"}  # the tie that takes the nearest position


class Lookup(NamedTuple):
    """An attention. Its score reads only j, and its default is constant."""

    name: str
    tie: str
    mask: str
    score: str
    value: str
    default: str

    def __str__(self) -> str:
        attention = f"{self.tie} [{self.mask}, {self.score}]"
        return f"{self.name}(i) := {attention} {self.value} : {self.default}"


Line: TypeAlias = Lookup | str


def random_lines(size: int, seed: int) -> list[Line]:
    """Each attention reads the vector before it, and is mixed with a symbol to keep it varied."""
    rng, lines = random.Random(f"churn {size} {seed}"), list[Line]()
    inputs = [f"Q_{s}" for s in _SYMBOLS]
    for k in range(size):
        mask = rng.choice(_MASKS)
        nearest = _STEP.get(mask.replace("=", "")) if rng.random() < 0.75 else None
        tie = nearest or rng.choice(["leftmost", "rightmost"])
        recent = [f"V{n}" for n in range(max(0, k - 5), k)]
        names = [*rng.sample([*recent[:-1], *inputs], 2), (recent or inputs)[-1]]
        rng.shuffle(names)
        first, second, value = (f"{rng.choice(['', '!'])}{name}(j)" for name in names)
        score = f"({first} {rng.choice('&|')} {second})"
        lines.append(Lookup(f"A{k}", tie, mask, score, value, rng.choice("01")))
        lines.append(f"V{k}(i) := A{k}(i) ^ Q_{rng.choice(_SYMBOLS)}(i)")
    return lines


def text_of(lines: Sequence[Line], size: int) -> str:
    parity = " ^ ".join(f"V{k}(i)" for k in range(max(0, size - _OUTPUTS), size))
    return "\n".join([*(f"Q_{s}(i)" for s in _SYMBOLS), *map(str, lines), f"Y(i) := {parity}", ""])


def elsewhere(line: Line, helper: str) -> Iterator[Line]:
    """The same lookup, made at another position than the one that asks."""
    if isinstance(line, str):
        yield line
        return
    side = line.mask.replace("=", "")
    if line.mask == "1":  # made at the end of the word that the tie prefers, and sent from there
        yield line._replace(name=helper, mask="j<=i" if line.tie == "rightmost" else "i<=j")
        yield line._replace(name=f"{helper}f", value="1", default="0")
        yield line._replace(score=f"{helper}f(j)", value=f"{helper}(j)")
    elif line.tie != _STEP[side]:  # the farthest hit of all, which counts if it is in reach
        yield line._replace(name=helper, mask="1")
        yield line._replace(tie=_STEP[side], value=f"{helper}(i)")
    elif line.mask == side:  # one step from the lookup that includes the position itself
        wider = line._replace(name=helper, mask=side.replace("<", "<="), default="0")
        yield from (wider, wider._replace(name=f"{helper}f", value="1"))
        found = f"{helper}(j) | (!{helper}f(j) & ({line.default}))"
        yield line._replace(score="1", value=found)
    else:  # the position itself, or else the lookup that leaves it out
        score, value = (term.replace("(j)", "(i)") for term in (line.score, line.value))
        yield line._replace(name=helper, mask=side)
        yield f"{line.name}(i) := ({score} & ({value})) | (!{score} & {helper}(i))"


def churn(lines: Sequence[Line], rng: random.Random, prefix: str) -> list[Line]:
    """Each attention is rewritten by one of four identities. New names begin with the prefix."""
    made, numbers = list[Line](), count()
    for line in lines:
        helper, roll = f"{prefix}{next(numbers)}", rng.randrange(4)
        if isinstance(line, str) or "(i)" in line.value:
            made.append(line)
        elif roll == 0:
            made += elsewhere(line, helper)
        elif roll == 1:
            made.append(
                line._replace(name=helper, value=f"!({line.value})", default=f"!({line.default})")
            )
            made.append(f"{line.name}(i) := !{helper}(i)")
        elif roll == 2:
            made.append(line._replace(name=helper, value=f"!({line.value})", default="0"))
            made.append(line._replace(name=f"{helper}f", value="1", default="0"))
            made.append(f"{line.name}(i) := !{helper}(i) & ({helper}f(i) | ({line.default}))")
        else:
            symbol = f"Q_{rng.choice(_SYMBOLS)}"
            made.append(f"{helper}(i) := ({line.value.replace('(j)', '(i)')}) ^ {symbol}(i)")
            made.append(line._replace(value=f"{helper}(j) ^ {symbol}(j)"))
    return made
