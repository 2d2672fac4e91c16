"""Reads FO[<]."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from starfree.core import input_limits
from starfree.core.errors import suggestion
from starfree.core.names import QUOTED
from starfree.core.options import Options
from starfree.languages.fo.formula import HEADERS, Definition, Formula
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import SYMBOL, Lexicon, Token, too_deep
from starfree.languages.syntax.source import Source
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

_QUANTIFIERS = {"exists": "exists", "∃": "exists", "forall": "forall", "∀": "forall"}
_ORDERS = {"≤": "<=", "≥": ">=", "≠": "!="}
_LEXICON = Lexicon(
    {
        "QUANTIFIER": " ".join(_QUANTIFIERS),
        "ORDER": "< <= > >= != ≤ ≥ ≠",
        "_DEF": "def",
        "_DEFINE": ":= ≔",
        "_EQUALS": "=",
        "_SEMICOLON": ";",
        "_COMMA": ",",
        "_DOT": ".",
        "_PLUS": "+",
        "_PERCENT": "%",
    },
    {"PREDICATE": rf"(?:{SYMBOL}|{QUOTED})(?=\s*\()"},
    lines=False,
)
_GRAMMAR = Grammar("fo/fo.lark", _LEXICON)


def read(source: Source, options: Options, budget: Budget) -> Formula:
    headers = Headers(source, HEADERS, budget)
    builder = _Builder(source, headers, options)
    sentence = _GRAMMAR.parse(builder, headers.body, budget)
    return Formula(builder.vocabulary(), builder.terms, tuple(builder.definitions), sentence)


class _Builder(TermBuilder):
    no_markers = "a formula has no markers; use first(x) and last(x)"

    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        super().__init__(source, headers, options)
        self.definitions: list[Definition] = []
        self._defined: dict[str, int] = {}
        self._bound: dict[str, int] = {}  # variable -> how many open binders have it
        self._depth = 0
        self._own_props = headers.props(None)  # one from elsewhere must not hide first or last

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if "_DOT" in expected:
            return "a quantifier is written `exists x, y. formula`"
        if token.type == "$END" and "_DEF" in expected:
            return "the definitions are followed by one sentence"
        if "_SEMICOLON" in expected and "$END" not in expected:
            return "a definition ends with ;"
        return None

    def names(self, *names: Token) -> tuple[Token, ...]:
        return names

    def begin_definition(self, name: Token, parameters: Sequence[Token] = ()) -> Definition:
        self.require_new(name, name, self._defined)
        for parameter in parameters:
            if self._bound.get(parameter):
                raise self.error(parameter, f"{name} has two parameters named {parameter}")
            self._bound[str(parameter)] = 1
        return Definition(str(name), tuple(map(str, parameters)), 0)

    def define(self, head: Definition, body: int) -> None:
        self._bound.clear()
        self._defined[head.name] = len(self.definitions)
        self.definitions.append(head._replace(body=body))

    def bind(self, quantifier: Token, *variables: Token) -> tuple[str, list[str]]:
        self._depth += len(variables)
        if self._depth > input_limits.NESTING:
            raise too_deep(self.source, quantifier.offset)
        for variable in map(str, variables):
            self._bound[variable] = self._bound.get(variable, 0) + 1
        return _QUANTIFIERS[quantifier], list(map(str, variables))

    def quantify(self, binder: tuple[str, list[str]], body: int) -> int:
        op, variables = binder
        self._depth -= len(variables)
        for variable in reversed(variables):
            self._bound[variable] -= 1
            body = self.terms.add(Node(op, (body,), None, (variable,)))
        return body

    def _atom(self, op: str, label: object, *variables: Token) -> int:
        for variable in variables:
            if not self._bound.get(variable):
                hint = f"bind it with `exists {variable}.` or `forall {variable}.`"
                raise self.error(variable, f"the variable {variable} is free", hint)
        return self.terms.atom(op, label, *map(str, variables))

    def apply(self, name: Token, arguments: Sequence[Token] = ()) -> int:
        op, label = self._predicate(name)
        arity = len(self.definitions[self._defined[name]].parameters) if op == "call" else 1
        if len(arguments) != arity:
            wanted = "1 variable" if arity == 1 else f"{arity} variables"
            raise self.error(name, f"{name} takes {wanted}, not {len(arguments)}")
        return self._atom(op, label, *arguments)

    def _predicate(self, name: Token) -> tuple[str, object]:
        if name in self._defined:
            return "call", self._defined[name]
        if name.startswith("Q_") and name != "Q_":
            return "symbol", self.symbol_named(name, name[2:])
        if name in ("first", "last") and name not in self._own_props:
            return str(name), None
        if (prop := self.unquoted(name, str(name))) in self.props:
            return "prop", prop
        if self._bound.get(name):
            raise self.error(name, f"{name} is a position, not a formula", f"as in Q_a({name})")
        hint = suggestion(name, ["first", "last", *self.props, *reversed(self._defined)]) or (
            "a definition comes before its uses; `props` declares a proposition"
        )
        raise self.error(name, f"{name} is not defined", hint)

    def compare(self, left: Token, order: Token, right: Token) -> int:
        return self._atom("compare", _ORDERS.get(order, str(order)), left, right)

    def equate(self, left: Token, right: Token) -> int:
        return self._atom("compare", "=", left, right)

    def offset(self, later: Token, earlier: Token, distance: Token) -> int:
        return self._atom("offset", self.number(distance, "an offset"), later, earlier)

    def modulo(self, variable: Token, modulus: Token, remainder: Token) -> int:
        return self._atom("mod", self.residue(modulus, remainder), variable)
