"""Reads B-RASP, in the notation of the paper and of its simulator."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from starfree.core.errors import InputError
from starfree.core.names import MARKERS, NAME, QUOTED
from starfree.core.options import Options
from starfree.languages.brasp._plain import read_plain
from starfree.languages.brasp.builder import HEADERS, ProgramBuilder
from starfree.languages.brasp.extended import classified
from starfree.languages.brasp.program import MASKS, Attention, Operation, ProgramBase
from starfree.languages.brasp.scope import NO_HEADER, read_scope
from starfree.languages.brasp.typing_rules import TypeChecker
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers, Item
from starfree.languages.syntax.printing import SIGNS
from starfree.languages.syntax.scanner import MARK, SPACE, SYMBOL, Lexicon, Token
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.languages.terms import TRUE, Node
from starfree.runtime.budget import Budget

_DISTANCE = rf"(?:{SPACE}*[-+]{SPACE}*[0-9]+)?"
_VECTOR = rf"(?:{SYMBOL}|{QUOTED}|{NAME}){SPACE}*"
# A vector at anything else, as Q_a(k), is scanned as an atom too, so that the error can say so.
_KEYWORD = r"(?:not|and|x?or|if|then|else|(?:left|right)most(?:_j)?)(?![\w?'])"
_MISPLACED = rf"(?!{_KEYWORD}){_VECTOR}\({SPACE}*+[^()\n]{{1,20}}\)"
_POSITION = re.compile(f"[ij]{_DISTANCE}")
_TIES = {"l": "leftmost", "◀": "leftmost", "r": "rightmost", "▶": "rightmost"}
_LEXICON = Lexicon(
    {
        "TIE": "leftmost rightmost leftmost_j rightmost_j",
        "ORDER": "< <= ≤ > >= ≥",
        "_DEFINE": ":= ≔",
        "EQUALS": "=",
        "UNEQUAL": "!= ≠",
        "IF": "if",
        "_THEN": "then",
        "_ELSE": "else",
        "_LEFT": "[",
        "_RIGHT": "]",
        "_COMMA": ",",
        "_COLON": ":",
        "_PERCENT": "%",
    },
    {
        # One token, so that `and(i)` and `1(i)` are names, as they are in the simulator.
        "ATOM": rf"{_VECTOR}\({SPACE}*[ij]{_DISTANCE}{SPACE}*\)|{_MISPLACED}",
        "VALUE": QUOTED,
        "TIE": f"[◀▶]{MARK}?(?:_j)?",  # a copied triangle often has a variation selector
    },
    lines=True,
)
_GRAMMAR = Grammar(
    "brasp/brasp.lark",
    _LEXICON,
    rf"(?m)^{SPACE}*+({NAME}){SPACE}*\({SPACE}*i{SPACE}*\){SPACE}*(?::?=|≔)",
)
_NAME = re.compile(NAME)
_FIRST_LINE = rf"(?m)^{SPACE}*+(?!#)(?:({NAME}){SPACE}*=|\S)"
# After code, `# [j<=i] P(j)` as in the papers on C-RASP, or `#a > #b` as in its verifier.
_COUNT = re.compile(
    rf"(?m)^[^#\n=≔]*+[=≔][^#\n]*+(?<=\s)(?P<count>#)"
    rf"(?:_?j?{SPACE}*\[{SPACE}*[ij]{SPACE}*[<=≤>≥]+{SPACE}*[ij]{SPACE}*\]"
    rf"|{NAME}(?:\([ij]\))?{SPACE}*[-+<=>]+{SPACE}*[#0-9])"
)
_NO_COUNTS = "# starts a comment here; B-RASP does not count, and C-RASP goes in a .crasp file"


def read(source: Source, options: Options, budget: Budget) -> ProgramBase:
    found = _COUNT.search(source.text) if "#" in source.text else None
    count = found.start("count") if found else None
    try:
        program = _read(source, options, budget)
    except InputError as error:
        if count is not None and error.line == source.line(count):
            error.hint = _NO_COUNTS
        raise
    if count is None:
        return program
    return replace(program, remarks=(*program.remarks, f"{source.place(count)}: {_NO_COUNTS}"))


def _read(source: Source, options: Options, budget: Budget) -> ProgramBase:
    headers = Headers(source, HEADERS, budget, unless=NO_HEADER)
    first = next(find_in_lines(_FIRST_LINE, headers.body, budget), None)
    if first and first[1]:
        from starfree.languages.brasp.functions import read_functions

        return _scoped(read_functions(source, headers, options, budget), source, headers)
    builder = _Builder(source, headers, options)
    _GRAMMAR.parse(builder, headers.body, budget, shortcut=partial(read_plain, builder))
    if not (options.alphabet or any(item.name not in MARKERS for item in builder.declared)):
        for symbol, token in builder.compared_symbols.items():  # as Q_a(i) would mention it
            builder.mention(symbol, token)
    program = builder.program()
    if builder.without_default is not None and not program.eos:
        hint = "end the line with `: 0` or another default, or declare the end marker with Q_EOS(i)"
        raise builder.error(builder.without_default, "this attention has no default", hint)
    return _scoped(classified(program), source, headers)


def _scoped(program: ProgramBase, source: Source, headers: Headers) -> ProgramBase:
    scope = read_scope(source, headers, program.is_categorical(program.output))
    return program if scope == program.scope else replace(program, scope=scope)


def _parts(atom: Token) -> tuple[str, str]:
    name, _, variable = atom.rpartition("(")
    return name.rstrip(), variable[:-1].strip()


class _Builder(ProgramBuilder):
    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        super().__init__(source, headers, options)
        self.without_default: Token | None = None
        self.compared_symbols: dict[str, Token] = {}  # the values that token(i) is compared with
        self._types = TypeChecker(self.error)
        self._categorical: set[int] = set()  # operations
        self._checked = 0  # so many terms have had the types of their operands checked

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if "_THEN" in expected or "_ELSE" in expected:
            return "a choice is written `if C then X else Y`, in brackets if it takes several lines"
        if token.type == "NAME" and "VALUE" in expected and "NOT" not in expected:
            return 'a value is written in double quotes, as "a", and a vector as P(i)'
        if "_PERCENT" in expected or (token.type == "NAME" and "ATOM" in expected):
            return "a vector is written with its position, as P(i) or P(j)"
        if "_LEFT" in expected or "_COMMA" in expected or "ORDER" in expected:
            return "attention is written `rightmost [mask, score] value : default`"
        if token.type == "_NEWLINE":
            return "an operation continues on the next line only while a bracket is open"
        return None

    def _head(self, head: Token) -> str:
        name, variable = _parts(head)
        if variable != "i":
            raise self.error(head, "a line defines a vector at i", f"write {name}(i)")
        return name

    def head(self, head: Token, _: Token | None = None) -> Token:
        return head

    def declare(self, head: Token) -> None:
        name = self._head(head)
        if not name.startswith("Q_") or name == "Q_":
            hint = f"write `{name}(i) := ...`; only a symbol, as Q_a(i), stands alone"
            raise self.error(head, f"{name} has no definition", hint)
        self.visible.pop(name, None)
        self.declared.append(Item(self.unquoted(head, name[2:]), head.offset))

    def positionwise(self, head: Token, value: int, attention: Attention | None = None) -> None:
        name = self._head(head)
        if not _NAME.fullmatch(self.headers.body, head.offset, head.offset + len(name)):
            raise self.error(head, "a vector's name is made of letters, digits, _, ? and '")
        self._check_connectives()
        if value in self._types.places:
            self._categorical.add(len(self.operations))
        self.add(Operation(name, value, attention))

    def _check_connectives(self) -> None:
        """The shared grammar makes these, so they are checked at the end of their line."""
        for node in self.terms.nodes[self._checked :] if self._types.places else ():
            for operand in node.operands if node.op in SIGNS else ():
                self._types.require_boolean(operand, f"an operand of {SIGNS[node.op]}")
        self._checked = len(self.terms.nodes)

    def attend(
        self, head: Token, tie: Token, mask: str, score: int, value: int, default: int | None
    ) -> None:
        if default is None and self.without_default is None:
            self.without_default = tie
        self._types.require_boolean(score, "a score")
        if default is not None:
            self._types.require_alike(value, default, ("the value", "the default"))
        attention = Attention(_TIES[tie[0]], mask, score, default)
        self.positionwise(head, value, attention)

    def no_mask(self, token: Token) -> str:
        if self.constant(token) != TRUE:
            raise self.error(token, f"the masks are {', '.join(MASKS)}")
        return "1"

    def ordered_mask(self, left: Token, order: Token, right: Token) -> str:
        if (mask := left + order + right) in MASKS:
            return mask
        sign = order.replace("≤", "<=").replace("≥", ">=")
        mask = f"{left}{sign}{right}" if "<" in sign else f"{right}<{sign[1:]}{left}"
        if mask not in MASKS:
            raise self.error(left, f"the masks are {', '.join(MASKS)}")
        return mask

    def given_default(self, _: None, default: int) -> int:
        return default

    def atom(self, token: Token) -> int:
        name, position = _parts(token)
        variable = self.variable(token, position[0] if _POSITION.fullmatch(position) else position)
        if name == "token" and name not in self.visible and name not in self.props:
            term = self._types.categorical(self.terms.atom("token", None, variable), token)
        else:
            term = self.lookup(token, name, variable)
            if self.visible.get(name) in self._categorical:
                self._types.categorical(term, token)
        return term if position == variable else self._shifted(token, term, position)

    def _shifted(self, token: Token, atom: int, position: str) -> int:
        if atom in self._types.places:
            message = "only a Boolean vector is read at a distance, as it is false outside the word"
            hint = 'name the value to take there: rightmost [j<i, 1] token(j) : "none"'
            raise self.error(token, message, hint)
        digits = Token("NUMBER", position[1:].strip()[1:].strip(), token.offset)
        distance = self.number(digits, "a distance") * (-1 if "-" in position else 1)
        return (
            self.terms.add(Node("shift", (atom,), distance, (position[0],))) if distance else atom
        )

    def value(self, token: Token) -> int:
        return self._types.categorical(self.terms.atom("value", self.unquoted(token, token)), token)

    def compare(self, left: int, sign: Token, right: int) -> int:
        self._types.require_comparable(left, sign, right)
        kinds = {self.terms.nodes[term].op: term for term in (left, right)}
        if kinds.keys() == {"token", "value"}:
            symbol = self.terms.nodes[kinds["value"]].label
            if symbol not in MARKERS:
                self.compared_symbols.setdefault(symbol, self._types.places[kinds["value"]])
        equal = self.terms.add(Node("equal", (left, right)))
        return equal if sign == "=" else self.negate(sign, equal)

    def choice(self, keyword: Token, test: int, then: int, otherwise: int) -> int:
        self._types.require_boolean(test, "the test of an `if`")
        self._types.require_alike(then, otherwise, ("the `then` branch", "the `else` branch"))
        term = self.terms.add(Node("if", (test, then, otherwise)))
        return self._types.categorical(term, keyword) if then in self._types.places else term

    def modulo(self, variable: Token, modulus: Token, _: Token, remainder: Token) -> int:
        residue = self.residue(modulus, remainder)
        return self.terms.atom("mod", residue, self.variable(variable, variable))
