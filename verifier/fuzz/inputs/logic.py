"""The terms that programs and first-order formulas are made of."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from random import Random
from typing import Any

from starfree.fuzz.inputs.sample import CONNECTIVES, Letter, Term, spliced

ORDERS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


def text(term: Term) -> str:
    match term:
        case bool():
            return str(int(term))
        case ("!", inner):
            return f"!({text(inner)})"
        case ("name", name, *variables):
            return f"{name}({', '.join(variables)})"
        case ("value", value):
            return f'"{value}"'
        case ("shift", name, variable, distance):
            return f"{name}({variable}{distance:+})"
        case ("if", test, then, otherwise):
            return f"(if {text(test)} then {text(then)} else {text(otherwise)})"
        case ("mod", variable, modulus, remainder):
            return f"{variable} % {modulus} = {remainder}"
        case ("order", sign, x, y):
            return f"{x} {sign} {y}"
        case ("plus", y, x, distance):
            return f"{y} = {x} + {distance}"
        case ("exists" | "forall" as binder, variable, body):
            return f"({binder} {variable}. {text(body)})"
    sign, left, right = term
    return f"({text(left)} {sign} {text(right)})"


def truth(term: Term, at: Mapping[str, int], named: Callable[..., Any], length: int = 0) -> Any:
    """`at` maps variables to positions, and `named(name, *positions)` gives the named atoms.

    A categorical term has a string for its value.
    """
    match term:
        case bool():
            return term
        case ("!", inner):
            return not truth(inner, at, named, length)
        case ("name", name, *variables):
            return named(name, *(at[v] for v in variables))
        case ("value", value):
            return value
        case ("shift", name, variable, distance):
            return named(name, at[variable] + distance)
        case ("if", test, then, otherwise):
            return truth(then if truth(test, at, named) else otherwise, at, named)
        case ("mod", variable, modulus, remainder):
            return bool(at[variable] % modulus == remainder)
        case ("order", sign, x, y):
            return ORDERS[sign](at[x], at[y])
        case ("plus", y, x, distance):
            return bool(at[y] == at[x] + distance)
        case ("exists" | "forall" as binder, variable, body):
            cases = (truth(body, {**at, variable: p + 1}, named, length) for p in range(length))
            return any(cases) if binder == "exists" else all(cases)
    sign, left, right = term
    operation: Callable[..., bool] = CONNECTIVES.get(sign) or ORDERS[sign]
    return operation(truth(left, at, named, length), truth(right, at, named, length))


def places(term: Term) -> list[int]:
    parts = term if isinstance(term, tuple) else ()
    return [k for k, part in enumerate(parts) if isinstance(part, tuple | bool)]


def names(term: Term) -> Iterator[str]:
    if not isinstance(term, bool) and term[0] in ("name", "shift"):
        yield term[1]
    for k in places(term):
        yield from names(term[k])


def boolean(rng: Random, atom: Callable[[], Term], depth: int) -> Term:
    roll = rng.random()
    if depth == 0 or roll < 0.25:
        return rng.random() < 0.5 if rng.random() < 0.06 else atom()
    if roll < 0.42:
        return ("!", boolean(rng, atom, depth - 1))
    sign = rng.choice(["&", "&", "|", *CONNECTIVES])
    return (sign, boolean(rng, atom, depth - 1), boolean(rng, atom, depth - 1))


def residue(rng: Random, variable: str) -> Term:
    modulus = rng.choice([1, 2, 2, 3, 5])
    return ("mod", variable, modulus, rng.randrange(modulus))


def choice(test: Term, then: Term, otherwise: Term) -> Term:
    return ("|", ("&", test, then), ("&", ("!", test), otherwise))


def has_letter(letter: Letter, variable: str) -> Term:
    """The position has the letter's symbol, and at least its propositions."""
    symbol, props = letter
    atoms = (("name", name, variable) for name in (*[f"Q_{symbol}"] * bool(symbol), *props))
    start: Term = True
    return reduce(lambda left, right: ("&", left, right), atoms, start)


def mutated_term(rng: Random, term: Term) -> Term:
    inner = [k for k in places(term) if isinstance(term[k], tuple)]
    if not inner or rng.random() < 0.15:
        return ("!", term)
    k = rng.choice(inner)
    return spliced(term, k, mutated_term(rng, term[k]))
