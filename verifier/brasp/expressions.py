"""The expressions of `Builder`. Each holds its B-RASP text, which the usual reader parses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar

from starfree.core.errors import InputError
from starfree.core.names import checked, quoted


@dataclass(frozen=True, eq=False)
class Expression:
    """A value that depends on the positions i and j."""

    _text: str
    _operator: str = ""  # the outermost one; without any the text needs no brackets
    _reads: frozenset[object] = frozenset()  # its variables, and the builders of its vectors

    def __bool__(self) -> NoReturn:
        hint = "write &, | and ~ for `and`, `or` and `not`, `choose` for `if`, and bracket each =="
        raise InputError(f"{self._text:.60} has no truth value in Python", hint)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._text}>"

    def _within(self, operator: str) -> str:
        """The text as an operand."""
        bare = not self._operator or (operator == self._operator and operator in ("&", "|", "^"))
        return self._text if bare else f"({self._text})"


class Boolean(Expression):
    """Combine these with `&`, `|`, `^`, `~`, `==` and `!=`, with each other or with a `bool`."""

    def _with(self, operator: str, other: Boolean | bool) -> Boolean:
        return joined(operator, [self, as_boolean(other, f"an operand of {operator}")])

    def __and__(self, other: Boolean | bool) -> Boolean:
        return self._with("&", other)

    def __or__(self, other: Boolean | bool) -> Boolean:
        return self._with("|", other)

    def __xor__(self, other: Boolean | bool) -> Boolean:
        return self._with("^", other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Boolean:
        return Boolean(f"!{self._within('!')}", "", self._reads)

    def __eq__(self, other: Boolean | bool) -> Boolean:  # type: ignore[override]
        return self._with("<->", other)

    def __ne__(self, other: Boolean | bool) -> Boolean:  # type: ignore[override]
        return self._with("^", other)


class Categorical(Expression):
    """Compare these with `==` and `!=`, with each other or with a `str`."""

    def _compared(self, sign: str, other: Categorical | str) -> Boolean:
        if not isinstance(right := as_expression(other), Categorical):
            raise InputError(f"one side of {sign} is categorical, and the other is Boolean")
        return joined(sign, [self, right])

    def __eq__(self, other: Categorical | str) -> Boolean:  # type: ignore[override]
        return self._compared("=", other)

    def __ne__(self, other: Categorical | str) -> Boolean:  # type: ignore[override]
        return self._compared("!=", other)

    def __and__(self, other: object) -> NoReturn:
        hint = "& and | bind more tightly than == in Python, so write (x == y) & z"
        raise InputError(f"{self._text:.60} is categorical, and &, | and ^ take Booleans", hint)

    __or__ = __xor__ = __rand__ = __ror__ = __rxor__ = __and__


def joined(operator: str, operands: Sequence[Expression]) -> Boolean:
    text = f" {operator} ".join(operand._within(operator) for operand in operands)
    return Boolean(text, operator, frozenset[object]().union(*(each._reads for each in operands)))


def as_expression(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return Categorical(quoted(checked(value)))
    if isinstance(value, int) and value in (0, 1):
        return Boolean(str(int(value)))
    hint = "a vector is read at a position, as P(i)" if isinstance(value, Vector) else None
    raise InputError(f"{value!r:.60} is not an expression, a bool or a str", hint)


def as_boolean(value: object, role: str) -> Boolean:
    if not isinstance(expression := as_expression(value), Boolean):
        hint = "compare it with ==, in brackets"
        raise InputError(f"{expression._text:.60} is categorical, and {role} is Boolean", hint)
    return expression


@dataclass(frozen=True)
class Position:
    """`i` or `j`. `i - 2` is at a distance, `j < i` is a mask, and `i % 2 == 0` is Boolean."""

    _variable: str
    _distance: int = 0

    def __repr__(self) -> str:
        return self._variable + f"{self._distance:+d}" * bool(self._distance)

    def __add__(self, distance: int) -> Position:
        return Position(self._variable, self._distance + distance)

    def __sub__(self, distance: int) -> Position:
        return self + -distance

    def __lt__(self, other: Position) -> str:
        return f"{self}<{other}"

    def __le__(self, other: Position) -> str:
        return f"{self}<={other}"

    def __mod__(self, modulus: int) -> Remainder:
        if not isinstance(modulus, int) or modulus < 1:
            raise InputError(f"a modulus is a whole number, 1 or more, not {modulus!r:.60}")
        return Remainder(self, modulus)


@dataclass(frozen=True, eq=False)
class Remainder:
    """`i % m`, which can only be compared with a number."""

    _position: Position
    _modulus: int

    def __eq__(self, remainder: int) -> Boolean:  # type: ignore[override]
        if remainder not in range(self._modulus):
            raise InputError(f"{remainder!r:.60} is no remainder modulo {self._modulus}")
        variable, shifted = self._position._variable, remainder - self._position._distance
        text = f"{variable} % {self._modulus} = {shifted % self._modulus}"
        return Boolean(text, "%", frozenset([variable]))

    def __ne__(self, remainder: int) -> Boolean:  # type: ignore[override]
        return ~(self == remainder)


E = TypeVar("E", bound=Expression)


@dataclass(frozen=True, eq=False)
class Vector(Generic[E]):
    """A value at each position. Call it with a position to read it: `P(i)`, `P(j)`, `P(i - 1)`."""

    name: str
    _type: type[E]
    _builder: object

    def __repr__(self) -> str:
        return f"<Vector {self.name}>"

    def __call__(self, position: Position) -> E:
        if not isinstance(position, Position):
            raise InputError(
                f"{self.name} is read at the builder's i or j, not at {position!r:.60}"
            )
        if position._distance and self._type is not Boolean:
            hint = "an attention names the value to take there"
            raise InputError(
                "only a Boolean vector is read at a distance, as it is false outside the word", hint
            )
        return self._type(
            f"{self.name}({position})", "", frozenset([position._variable, self._builder])
        )
