"""B-RASP programs from Python, which supplies the loops, the parameters and the functions.

>>> b = Builder("abc")
>>> i, j, token = b.i, b.j, b.token
>>> previous = b.rightmost("Prev", j < i, True, token(j), "none")
>>> out = b.rightmost("Out", j <= i, previous(j) == token(i), token(j), "none")
>>> program = b.build(out)
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, overload

from starfree.brasp.expressions import (
    Boolean,
    Categorical,
    Expression,
    Position,
    Vector,
    as_boolean,
    as_expression,
    joined,
)
from starfree.core.errors import InputError, suggestion
from starfree.core.names import MARKERS, checked, is_plain, listed, quoted, spelled
from starfree.inputs.files import load_raw
from starfree.inputs.raw import RawInput
from starfree.languages.brasp.program import MASKS
from starfree.languages.spec import Spec

__all__ = ["Boolean", "Builder", "Categorical", "Position", "Vector"]


class Builder:
    """Collects the operations of one program. A mistake raises `InputError` where it is made.

    `alphabet` and `props` list names, so a string gives one for each character. `bos` and `eos` add
    the markers, and `at` is where the verdict is read.
    """

    i, j = Position("i"), Position("j")

    def __init__(
        self,
        alphabet: Iterable[str] = (),
        *,
        props: Iterable[str] = (),
        bos: bool = False,
        eos: bool = False,
        at: Literal["first", "last"] | None = None,
    ) -> None:
        symbols = list(map(checked, alphabet))
        if not set(MARKERS).isdisjoint(symbols):
            raise InputError("BOS and EOS are markers, not symbols", "give bos=True or eos=True")
        self._letters = dict.fromkeys(symbols + ["BOS"] * bos + ["EOS"] * eos)
        self._props = dict.fromkeys(map(checked, props))
        self._at = at
        self._lines: dict[str, str] = {}  # by the name of the vector
        self.token = Vector("token", Categorical, self)  # the symbol, or "BOS" or "EOS"

    def symbol(self, name: str) -> Vector[Boolean]:
        """Where the symbol, or the marker "BOS" or "EOS", stands."""
        return Vector(f"Q_{_declared(name, self._letters, 'symbols')}", Boolean, self)

    def prop(self, name: str) -> Vector[Boolean]:
        """Where the proposition holds."""
        return Vector(_declared(name, self._props, "propositions"), Boolean, self)

    def any(self, cases: Iterable[Boolean | bool]) -> Boolean:
        """The disjunction, which is false if there are no cases."""
        return joined("|", [as_boolean(case, "a case") for case in cases] or [Boolean("0")])

    def all(self, cases: Iterable[Boolean | bool]) -> Boolean:
        """The conjunction, which is true if there are no cases."""
        return joined("&", [as_boolean(case, "a case") for case in cases] or [Boolean("1")])

    @overload
    def choose(
        self, test: Boolean | bool, then: Boolean | bool, otherwise: Boolean | bool
    ) -> Boolean: ...
    @overload
    def choose(
        self, test: Boolean | bool, then: Categorical | str, otherwise: Categorical | str
    ) -> Categorical: ...
    def choose(self, test: object, then: object, otherwise: object) -> Expression:
        """`if test then ... else ...`."""
        condition, (one, other) = (
            as_boolean(test, "a test"),
            _alike(then, otherwise, "the two branches"),
        )
        text = f"if {condition._within('if')} then {one._within('if')} else {other._text}"
        return type(one)(text, "if", condition._reads | one._reads | other._reads)

    @overload
    def define(self, name: str, value: Boolean | bool) -> Vector[Boolean]: ...
    @overload
    def define(self, name: str, value: Categorical | str) -> Vector[Categorical]: ...
    def define(self, name: str, value: object) -> Vector[Any]:
        """A position-wise operation: `name(i) := value`."""
        expression = as_expression(value)
        return self._add(name, expression._text, [], expression)

    @overload
    def leftmost(
        self,
        name: str,
        mask: str | None,
        score: Boolean | bool,
        value: Boolean | bool,
        default: Boolean | bool,
    ) -> Vector[Boolean]: ...
    @overload
    def leftmost(
        self,
        name: str,
        mask: str | None,
        score: Boolean | bool,
        value: Categorical | str,
        default: Categorical | str,
    ) -> Vector[Categorical]: ...
    def leftmost(
        self, name: str, mask: str | None, score: object, value: object, default: object
    ) -> Vector[Any]:
        """The value at the least j where the mask and the score hold, or else the default.

        The mask is `j < i`, `j <= i`, `i < j`, `i <= j`, or None for all positions.
        """
        return self._attend("leftmost", name, mask, score, value, default)

    @overload
    def rightmost(
        self,
        name: str,
        mask: str | None,
        score: Boolean | bool,
        value: Boolean | bool,
        default: Boolean | bool,
    ) -> Vector[Boolean]: ...
    @overload
    def rightmost(
        self,
        name: str,
        mask: str | None,
        score: Boolean | bool,
        value: Categorical | str,
        default: Categorical | str,
    ) -> Vector[Categorical]: ...
    def rightmost(
        self, name: str, mask: str | None, score: object, value: object, default: object
    ) -> Vector[Any]:
        """As `leftmost`, at the greatest such j."""
        return self._attend("rightmost", name, mask, score, value, default)

    def build(self, *outputs: Vector[Any]) -> Spec:
        """The program so far, with these outputs or else the last vector."""
        for output in outputs:
            if not (
                isinstance(output, Vector)
                and output._builder is self
                and output.name in self._lines
            ):
                raise InputError(
                    f"an output is a vector that this builder defined, not {output!r:.60}"
                )
        symbols = [quoted(letter) for letter in self._letters if letter not in MARKERS]
        headers = {"alphabet": symbols, "props": list(map(quoted, self._props))}
        headers["output"] = [output.name for output in outputs]
        lines = [" ".join([keyword, *names]) for keyword, names in headers.items() if names]
        lines += [f"Q_{marker}(i)" for marker in MARKERS if marker in self._letters]
        text = "\n".join([*lines, *self._lines.values()])
        return load_raw(RawInput("brasp", "<builder>", text), {"at": self._at})

    def _attend(
        self, tie: str, name: str, mask: str | None, score: object, value: object, default: object
    ) -> Vector[Any]:
        if mask is not None and not (isinstance(mask, str) and mask in MASKS):
            raise InputError(
                f"{mask!r:.60} is no mask", "the masks are j < i, j <= i, i < j, i <= j and None"
            )
        hit = as_boolean(score, "a score")
        found, otherwise = _alike(value, default, "the value and the default")
        text = f"{tie} [{mask or 1}, {hit._text}] {found._text} : {otherwise._text}"
        return self._add(name, text, [hit, found], otherwise)

    def _add(
        self, name: str, text: str, at_both: list[Expression], at_i: Expression
    ) -> Vector[Any]:
        if not is_plain(name := checked(name)):
            raise InputError(
                f"a vector's name is made of letters, digits, _, ? and ', unlike {quoted(name)}"
            )
        if name in self._lines or name == "token":
            raise InputError(
                f"there is already a vector {name}", "in a loop, put the index in the name"
            )
        if "j" in at_i._reads:
            raise InputError(
                f"in {name}: j can be read only in the score and the value of an attention"
            )
        if any(each._reads - {"i", "j", self} for each in [*at_both, at_i]):
            raise InputError(f"{name} reads a vector of another builder")
        self._lines[name] = f"{name}(i) := {text}"
        return Vector(name, type(at_i), self)


def _declared(name: str, known: dict[str, None], what: str) -> str:
    """The name in quotes, so that no vector can hide it."""
    if (name := checked(name)) not in known:
        message = f"{spelled(name)} is not among the builder's {what}, {listed(known)}"
        raise InputError(message, suggestion(name, known))
    return quoted(name)


def _alike(first: object, second: object, roles: str) -> tuple[Expression, Expression]:
    pair = as_expression(first), as_expression(second)
    if type(pair[0]) is not type(pair[1]):
        raise InputError(f"of {roles}, one is Boolean and the other categorical")
    return pair
