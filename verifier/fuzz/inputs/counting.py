"""Random counting programs. A term is a tuple: `("#", p)`, `("<", x, y)`, `("symbol", "a")`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Self

from starfree.fuzz.inputs.sample import Letters, SampleInput, Term, spliced

_TRUE, _ZERO, _ONE = ("=", ("number", 0), ("number", 0)), ("number", 0), ("number", 1)
_ORDERS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, "!=": operator.ne}
_ORDERS |= {">": operator.gt, ">=": operator.ge}
_BINARY: dict[str, Callable[[int, int], int]] = {**_ORDERS, "&": min, "|": max, "min": min}
_BINARY |= {"max": max, "+": operator.add, "-": operator.sub, "*": operator.mul}
_INTEGERS = ("number", "#", "window", "+", "-", "*", "min", "max", "?")


@dataclass(frozen=True)
class SampleCounting(SampleInput):
    kind = "crasp"
    output: Term

    @property
    def judges_empty(self) -> bool:
        return False

    def __str__(self) -> str:
        """What is counted gets a rule, which stands after its uses."""
        names: dict[Term, str] = {self.output: "Out"}

        def text(term: Term) -> str:
            op, *parts = term
            if op in ("#", "window"):
                sign = "#" if op == "#" else f"#<({parts[1]},{parts[2]}) "
                return sign + names.setdefault(parts[0], f"P{len(names)}")
            layout = {"symbol": "{}", "number": "{}", "%": "(% {} = {})", "!": "!{}"}
            layout |= {"min": "min({}, {})", "max": "max({}, {})", "?": "({} ? {} : {})"}
            inner = (text(part) if isinstance(part, tuple) else part for part in parts)
            return layout.get(op, f"({{}} {op} {{}})").format(*inner)

        lines = [f"ALPHABET: {' '.join(self.symbols)}"]
        while len(lines) <= len(names):
            term, name = list(names.items())[len(lines) - 1]
            lines.append(f"{name} = {text(term)}")
        return "\n".join(lines)

    def accepts(self, word: Letters) -> bool:
        @cache
        def value(term: Term, i: int) -> int:
            op, first, *rest = term
            match op:
                case "symbol":
                    return bool(word[i][0] == first)
                case "number":
                    return int(first)
                case "%":
                    return bool(i % first == rest[0])
                case "!":
                    return not value(first, i)
                case "#":
                    return sum(value(first, j) for j in range(i + 1))
                case "window":
                    return sum(value(first, j) for j in range(i) if rest[0] <= i - j <= rest[1])
                case "?":
                    return value(rest[0] if value(first, i) else rest[1], i)
            return _BINARY[op](value(first, i), value(rest[0], i))

        return bool(value(self.output, len(word) - 1))

    def rewritten(self, rng: Random) -> Self:
        def rewrite(term: Term) -> Term:
            term = tuple(rewrite(part) if isinstance(part, tuple) else part for part in term)
            return rng.choice(_equals(rng, term, self.symbols)) if rng.random() < 0.25 else term

        return replace(self, output=rewrite(self.output))

    def mutated(self, rng: Random) -> Self:
        def mutate(term: Term) -> Term:
            if (places := _places(term)) and rng.random() < 0.8:
                k = rng.choice(places)
                return spliced(term, k, mutate(term[k]))
            if term[0] in _INTEGERS:
                return rng.choice([("+", term, _ONE), _integer(rng, self.symbols, 1)])
            if term[0] in _ORDERS:
                return (rng.choice(list(_ORDERS)), *term[1:])
            return _boolean(rng, self.symbols, 1)

        return replace(self, output=mutate(self.output))

    def trapped(self, rng: Random, factor: Letters) -> Self:
        ends: Term = ("symbol", factor[-1][0])
        for k, (symbol, _) in enumerate(reversed(factor[:-1]), 1):
            ends = ("&", ends, ("=", ("window", ("symbol", symbol), k, k), _ONE))
        seen = ("<", _ZERO, ("#", ends))
        differs = ("!=", ("?", seen, _ONE, _ZERO), ("?", self.output, _ONE, _ZERO))
        return replace(self, output=differs)

    def smaller(self) -> Iterator[Self]:
        def simpler(term: Term) -> Iterator[Term]:
            is_integer = term[0] in _INTEGERS
            yield from [_ONE if is_integer else ("symbol", self.symbols[0])] * bool(_places(term))
            yield from (term[k] for k in _places(term) if (term[k][0] in _INTEGERS) == is_integer)
            for k in _places(term):
                yield from (spliced(term, k, less) for less in simpler(term[k]))

        return (replace(self, output=term) for term in simpler(self.output))


def _places(term: Term) -> list[int]:
    """Of its operands. The factor of a product stays a number."""
    return [k for k, part in enumerate(term) if isinstance(part, tuple)][term[0] == "*" :]


def _equals(rng: Random, term: Term, symbols: str) -> list[Term]:
    """Terms with the same values. Some are equal only by an induction over the positions."""
    op, x, *rest = term
    y, other = rest[0] if rest else None, _boolean(rng, symbols, 1)
    match op:
        case "#":
            split = ("+", ("#", ("&", x, other)), ("#", ("&", x, ("!", other))))
            late = ("+", ("#", ("=", ("window", x, 1, 1), _ONE)), ("?", x, _ONE, _ZERO))
            return [split, late, ("-", ("#", _TRUE), ("#", ("!", x)))]
        case "window":
            near, far = (("#", ("<", _ZERO, ("window", x, k, k))) for k in (rest[0], rest[1] + 1))
            return [("-", near, far)]
        case "min" | "max":
            opposite = ("max" if op == "min" else "min", x, y)
            return [("-", ("+", x, y), opposite), ("?", ("<" if op == "min" else ">", x, y), x, y)]
        case "?":
            return [("?", ("!", x), rest[1], rest[0])]
        case "%":
            return [("|", ("%", 2 * x, y), ("%", 2 * x, y + x))]
        case "&" | "|":
            return [("!", ("|" if op == "&" else "&", ("!", y), ("!", x)))]
        case "=" if y == _ZERO and x[0] == "#":  # never, if never for a first time
            return [("=", ("#", ("&", x[1], ("=", x, _ONE))), y), ("=", ("#", ("!", term)), y)]
        case "<":
            return [("<=", ("+", x, _ONE), y), (">", ("*", ("number", 3), ("-", y, x)), _ONE)]
        case _ if op in _ORDERS:
            added = _integer(rng, symbols, 1)
            return [(op, ("+", x, added), ("+", added, y))]
    return [term]


def _boolean(rng: Random, symbols: str, depth: int) -> Term:
    shapes = ["symbol", "%", "!", "&", "|", "order", "never"]
    (shape,) = rng.choices(shapes, [3, 0.3, 1, 3, 2, 6, 2] if depth else [9, 1, 0, 0, 0, 0, 0])
    match shape:
        case "symbol":
            return shape, rng.choice(symbols)
        case "%":
            return shape, (modulus := rng.randint(1, 4)), rng.randrange(modulus)
        case "order":
            return rng.choice(list(_ORDERS)), *(_integer(rng, symbols, depth - 1) for _ in "xy")
        case "never":
            return "=", ("#", _boolean(rng, symbols, depth - 1)), _ZERO
    return shape, *(_boolean(rng, symbols, depth - 1) for _ in range(1 + (shape != "!")))


def _integer(rng: Random, symbols: str, depth: int) -> Term:
    (shape,) = rng.choices(_INTEGERS, [3, 7, 1.5, *(bool(depth) * k for k in (2, 2, 1, 1, 1, 1))])
    inner = rng.randint(0, depth)
    match shape:
        case "number":
            return shape, rng.choice([0, 0, 1, 1, 2, 3, 5, -1])
        case "#":
            return shape, _boolean(rng, symbols, inner)
        case "window":
            nearest = rng.randint(1, 3)
            return shape, _boolean(rng, symbols, inner), nearest, nearest + rng.randint(0, 2)
        case "*":
            return shape, ("number", rng.choice([2, 3, -2, 0])), _integer(rng, symbols, depth - 1)
    test = [_boolean(rng, symbols, inner)] if shape == "?" else []
    return shape, *test, *(_integer(rng, symbols, depth - 1) for _ in "xy")


def random_counting_program(rng: Random, symbols: str = "ab") -> SampleCounting:
    return SampleCounting(symbols, "", _boolean(rng, symbols, rng.choice([2, 3, 3, 4])))
