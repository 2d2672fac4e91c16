"""Reads C-RASP."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeAlias

from starfree.core.errors import suggestion
from starfree.core.names import QUOTED, quoted
from starfree.core.options import Options
from starfree.languages.crasp.grouping import Grouper, Operator
from starfree.languages.crasp.program import COMPARISONS, OUTPUT, CountingProgram
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers, Item
from starfree.languages.syntax.scanner import SPACE, Lexicon, Scanner, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

_COMMENT = r"//.*|/\*(?s:.*?)\*/"
_ORDERS = {"≤": "<=", "≥": ">=", "≠": "!=", "==": "="} | {sign: sign for sign in COMPARISONS}
_OPERATORS = {"&": "and", "&&": "and", "∧": "and", "|": "or", "||": "or", "∨": "or"}
_OPERATORS |= {"+": "add", "-": "subtract", "*": "multiply", "#": "count"}
_LEXICON = Lexicon(
    {
        "_AND": "",
        "_OR": "",
        "BINARY": "& && ∧ | || ∨ + * < <= > >= != == ≤ ≥ ≠",
        "EQUALS": "=",
        "MINUS": "-",
        "HASH": "#",
        "WINDOW": "#<",
        "PERCENT": "%",
        "QUESTION": "?",
        "_COLON": ":",
        "_COMMA": ",",
    },
    {
        "comment": _COMMENT,
        "UNCLOSED": r'/\*(?s:.*)|"(?!(?:[^"\\\n]|\\.)*+")',
        "_ALPHABET": rf"(?i:ALPHABET){SPACE}*+:",
        "EXTREME": rf"(?:min|max)(?={SPACE}*+\()",
        "QUOTED": QUOTED,
        "WORD": r"(?![0-9]++(?!\w))\w++",
        "NUMBER": "[0-9]++",
        "QUESTION": r"\?",
    },
    lines=True,
)
_GRAMMAR = Grammar("crasp/crasp.lark", _LEXICON, rf"(?m)^{SPACE}*+\w++ *(=)")


def read(source: Source, options: Options, budget: Budget) -> CountingProgram:
    headers = Headers(source, (), budget)
    builder = _Builder(source, headers)
    scanner = Scanner(_LEXICON, source, headers.body, budget)
    scanner.opaque = f"{QUOTED}|//.*"
    _GRAMMAR.parse(builder, headers.body, budget, scanner)
    return builder.program(budget)


class _Part(NamedTuple):
    """A chain, or `min` or `max` of two, by its place among the parts of its rule."""

    place: int


_Item: TypeAlias = int | Token | _Part | Operator  # an int is a term, and a token names a rule


class _Rule(NamedTuple):
    name: Token
    parts: list[Sequence[_Item]]  # inner ones first, so the last is the whole
    uses: dict[str, Token]


class _Builder(TermBuilder):
    no_markers = "a counting program has no markers; it is read at the last symbol"

    def __init__(self, source: Source, headers: Headers) -> None:
        super().__init__(source, headers, Options())
        self._grouper = Grouper(self)
        self._rules: dict[str, _Rule] = {}
        self._parts: list[Sequence[_Item]] = []
        self._uses: dict[str, Token] = {}

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if token.type == "UNCLOSED":
            return "this quote is never closed" if token == '"' else "end the comment with */"
        if token.type == "HASH" and "_ALPHABET" in expected:
            return "a comment is written /* so */, or after //"
        if set(expected) == {"EQUALS"}:
            return "a line is `ALPHABET: a b`, or a rule such as `Out = #b < #a`"
        return None

    def declare(self, *symbols: Token) -> None:
        for token in symbols:
            symbol = self.unquoted(token, str(token))
            self.source.refuse_marker(symbol, token.offset, self.no_markers)
            self.declared.append(Item(symbol, token.offset))

    def define(self, name: Token, _: Token, __: _Part) -> None:
        if not _names_rule(name):
            hint = f"did you mean {name.capitalize()}?" if name.capitalize() != name else None
            raise self.error(name, "the name of a rule starts with a capital or _", hint)
        self.require_new(name, name, self._rules)
        self._rules[str(name)] = _Rule(name, self._parts, self._uses)
        self._parts, self._uses = [], {}

    def chain(self, *items: _Item) -> _Part:
        self._parts.append(items)
        return _Part(len(self._parts) - 1)

    def extreme(self, token: Token, left: _Part, right: _Part) -> _Part:
        return self.chain(Operator(str(token), token), left, right)

    def operator(self, token: Token) -> Operator:
        if token in _ORDERS:
            return Operator("compare", token, _ORDERS[token])
        return Operator("not" if token.type == "NOT" else _OPERATORS[token], token)

    def sign(self, token: Token) -> Operator:
        return Operator("minus", token)

    def conditional(self, token: Token, then: _Part) -> Operator:
        return Operator("if", token, then)

    def window(self, token: Token, *distances: Token) -> Operator:
        nearest, farthest = (self.number(distances[k], "a distance") for k in (0, -1))
        if nearest == 0:
            hint = "add `(P ? 1 : 0)` to count this position too"
            raise self.error(distances[0], "a window starts at least 1 position back", hint)
        if farthest < nearest:
            hint = f"did you mean #<({farthest},{nearest})?"
            raise self.error(distances[0], "a window names the nearer distance first", hint)
        return Operator("window", token, (nearest, farthest))

    def name(self, token: Token) -> int | Token:
        if not _names_rule(token):
            return self.terms.atom("symbol", self.symbol_named(token, str(token)))
        self._uses.setdefault(token, token)
        return token

    def literal(self, token: Token) -> int:
        return self._grouper.number(token)

    def modulo(self, _: Token, modulus: Token, __: Token, remainder: Token) -> int:
        return self.terms.atom("mod", self.residue(modulus, remainder))

    def program(self, budget: Budget) -> CountingProgram:
        if not self._rules:
            raise self.source.error(None, "there is no rule", "add one, such as `Out = #b < #a`")
        vocabulary, terms = self.vocabulary(), dict[str, int]()
        for name in self._in_order_of_use():
            terms[name] = self._term(self._rules[name], terms, budget)
        if OUTPUT in terms and self._grouper.is_integer(terms[OUTPUT]):
            message = f"{OUTPUT} must be a Boolean, and this is an integer"
            raise self.error(self._rules[OUTPUT].name, message, "compare it, as in 0 < #a")
        remarks = []
        if mixed := self._grouper.mixed:
            remarks.append(
                f"{self.source.place(mixed.offset)}: & and | are mixed without brackets;"
                " here & binds tighter, and other tools may differ"
            )
        rules = {name: terms[name] for name in self._rules}
        return CountingProgram(vocabulary, self.terms, rules, remarks=tuple(remarks))

    def _in_order_of_use(self) -> list[str]:
        for rule in self._rules.values():
            for name, token in rule.uses.items():
                if name not in self._rules:
                    hint = suggestion(name, self._rules)
                    if any(symbol == name for symbol, _ in self.declared):
                        hint = f"a symbol that starts with a capital needs quotes: {quoted(name)}"
                    raise self.error(token, f"{name} is not defined", hint)
        uses = {name: list(map(str, rule.uses)) for name, rule in self._rules.items()}
        try:
            return list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            path = " uses ".join(circle if len(circle) < 9 else [*circle[:7], "...", circle[-1]])
            token = self._rules[circle[0]].uses[circle[1]]
            raise self.error(token, f"these rules are circular: {path}") from None

    def _term(self, rule: _Rule, defined: dict[str, int], budget: Budget) -> int:
        made: list[int] = []

        def resolved(item: _Item) -> int | Operator:
            budget.tick()
            if isinstance(item, Operator) and isinstance(item.label, _Part):
                return item._replace(label=made[item.label.place])
            if isinstance(item, _Part):
                return made[item.place]
            return defined[item] if isinstance(item, Token) else item

        for part in rule.parts:
            first, *rest = items = list(map(resolved, part))
            if isinstance(first, Operator) and first.op in ("min", "max"):
                operands = tuple(term for term in rest if isinstance(term, int))
                for term in operands:
                    self._grouper.require(first.token, term, integer=True)
                made.append(self._grouper.add(first.token, Node(first.op, operands)))
            else:
                made.append(self._grouper.group(items))
        return made[-1]


def _names_rule(token: Token) -> bool:
    return token[0] == "_" or token[0].isupper()
