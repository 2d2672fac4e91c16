"""The two types of B-RASP, Boolean and categorical, checked while a program is read."""

from __future__ import annotations

from collections.abc import Callable

from starfree.core.errors import InputError
from starfree.languages.syntax.scanner import Token

_COMPARE = 'compare it with a value, as in {} = "a"'


class TypeChecker:
    """Knows the categorical terms, and where each was last written. All others are Boolean."""

    def __init__(self, error: Callable[[Token, str, str], InputError]) -> None:
        self.places: dict[int, Token] = {}
        self._error = error

    def categorical(self, term: int, token: Token) -> int:
        self.places[term] = token
        return term

    def require_boolean(self, term: int, role: str) -> None:
        if token := self.places.get(term):
            hint = _COMPARE.format(token if token.type == "ATOM" else "token(i)")
            raise self._error(token, f"{_named(token)} is categorical, and {role} is Boolean", hint)

    def require_alike(self, first: int, second: int, roles: tuple[str, str]) -> None:
        """Both are Boolean, or both are categorical."""
        if (first in self.places) == (second in self.places):
            return
        ours, other = roles if first in self.places else roles[::-1]
        token = self.places.get(first) or self.places[second]
        hint = 'give both one type; a categorical constant is quoted, as in "0"'
        raise self._error(token, f"{ours} is categorical, and {other} is Boolean", hint)

    def require_comparable(self, left: int, sign: Token, right: int) -> None:
        booleans = (left not in self.places) + (right not in self.places)
        if booleans == 2:
            hint = f"for Boolean vectors write {'<->' if sign == '=' else '^'}"
            raise self._error(
                sign, f"{sign} compares categorical values, and these are Boolean", hint
            )
        if booleans:
            message = f"one side of {sign} is categorical, and the other is Boolean"
            raise self._error(sign, message, 'a categorical constant is quoted, as in "0"')


def _named(token: Token) -> str:
    return "this `if`" if token.type == "IF" else token[:40]
