"""Reads the `.ltl` notation of the Scala B-RASP checker (hongjianjiang/llm_verification).

It is strict LTL with two variables: a temporal operator is anchored at `i` and moves `j`, and its
operands may read both. That is what an attention does, so the result is a B-RASP program.
`logic past-strict` has a BOS and is read at the last position; `future-strict` is its mirror image.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from starfree.core.errors import suggestion
from starfree.core.options import Options
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import SPACE, Lexicon, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.runtime.budget import Budget

_LEXICON = Lexicon(
    {"SPAN": "S U"},
    {
        "comment": "#.*",
        "ATOM": rf"(?:(?:sym|bit){SPACE}*+\([^)\n]{{0,999}}+\)|\w++){SPACE}*+@{SPACE}*+\w++",
        "HEAD": rf"\w++{SPACE}*+:=",
        "TEMPORAL": rf"[YPHXFG](?={SPACE}*+\()",
    },
    lines=True,
)
_GRAMMAR = Grammar("ltl/two_variable.lark", _LEXICON)
_WORDS = re.compile(r"#.*|(?P<bare>[^\s#]++)")
_LOGICS = {"past-strict": "i=|w|", "future-strict": "i=0"}  # each with where it is evaluated


def read_two_variable(source: Source, options: Options, budget: Budget) -> Program:
    headers = Headers(source, ("logic", "alphabet", "evaluate"), budget)
    for keyword in ("logic", "alphabet", "evaluate"):
        headers.read_as(keyword, _WORDS)
    logic = headers.single("logic", _LOGICS)
    assert logic is not None
    builder = _Builder(source, headers, options, past=logic.name == "past-strict")
    _GRAMMAR.parse(builder, headers.body, budget)
    if "output" not in builder.defined:
        raise source.error(len(source.text.rstrip()), "the line `output := ...` is missing")
    # The checker never reads this line. It is a comment, which may say more than the logic does.
    words = headers.every("evaluate")
    point = "".join(word.name for word in words)
    if words and ("reverse" in point or not point.startswith(f"at{_LOGICS[logic.name]}")):
        end = "last" if builder.past else "first"
        builder.remarks["evaluate"] = (
            f"{source.place(words[0].offset)}: `evaluate` is not followed; as in the Scala checker,"
            f" the formula is read at the {end} position of the word as it is given"
        )
    return Program(
        builder.vocabulary(),
        builder.terms,
        tuple(builder.operations),
        builder.defined["output"],
        bos=builder.past,
        eos=not builder.past,
        at="last" if builder.past else "first",
        remarks=tuple(builder.remarks.values()),
    )


class _Builder(TermBuilder):
    no_markers = "the markers are written bos@i and eos@i"

    def __init__(self, source: Source, headers: Headers, options: Options, past: bool) -> None:
        super().__init__(source, headers, options)
        self.past = past
        self.operations: list[Operation] = []
        self.defined: dict[str, int] = {}
        self.remarks: dict[str, str] = {}  # one on each subject
        self._reads_j: dict[int, Token] = {}  # the terms that do, each with one such atom
        self._temporal: set[int] = set()  # the terms of this line that have a temporal operator
        self._far_end: int | None = None  # the vector of the end that has no marker

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if token.type == "NAME":
            return "an atom is sym(a)@i, bit(0)@i, bos@i or name@i, and a line is `name := formula`"
        return "`S` and `U` do not chain; add brackets" if token.type == "SPAN" else None

    def define(self, head: Token, body: int) -> None:
        name = head.removesuffix(":=").strip()
        self.require_new(head, name, self.defined)
        if body in self._reads_j:
            message = "j can be read only in an operand of a temporal operator"
            raise self.error(self._reads_j[body], message)
        newest = Node("vector", (), len(self.operations) - 1, ("i",))
        if self.terms.nodes[body] == newest and "'" in self.operations[-1].name:
            self.operations[-1] = self.operations[-1]._replace(name=name)
        else:
            self.operations.append(Operation(name, body))
        self.defined[name] = len(self.operations) - 1
        self._temporal.clear()

    def atom(self, token: Token) -> int:
        name, _, variable = (part.strip() for part in token.rpartition("@"))
        if variable not in ("i", "j"):
            raise self.error(token, f"the positions are i and j, not {variable}")
        term = self._atom(token, name, variable)
        if variable == "j" and term > TRUE:
            self._reads_j[term] = token
        return term

    def _atom(self, token: Token, name: str, variable: str) -> int:
        if name.endswith(")"):
            argument = name[:-1].partition("(")[2].strip()
            symbols = [argument] if name.startswith("sym") else self._with_bit(token, argument)
            for symbol in symbols:
                self.source.refuse_marker(symbol, token.offset, self.no_markers)
                self.mention(symbol, token)
            return self.terms.any(self.terms.atom("symbol", s, variable) for s in symbols)
        if name == ("bos" if self.past else "eos"):
            return self.terms.atom("marker", name.upper(), variable)
        if name in ("bos", "eos"):  # it holds at the last symbol, or the first
            if self._far_end is None:
                beyond = "i<j" if self.past else "j<i"
                self._temporal.remove(self._attend(name, beyond, TRUE, FALSE, TRUE))
                self._far_end = len(self.operations) - 1
            return self.terms.atom("vector", self._far_end, variable)
        if name not in self.defined:
            hint = suggestion(name, reversed(self.defined)) or "a definition comes before its uses"
            raise self.error(token, f"{name} is not defined", hint)
        return self.terms.atom("vector", self.defined[name], variable)

    def _with_bit(self, token: Token, index: str) -> list[str]:
        """The symbols that have the character 1 at that index."""
        if not (index.isascii() and index.isdigit() and self.declared):
            raise self.error(token, "bit takes a number, and needs an `alphabet` of bit strings")
        k = self.number(Token("NUMBER", index, token.offset), "an index")
        return [symbol for symbol, _ in self.declared if symbol[k : k + 1] == "1"]

    def _connect(self, op: str, *operands: int) -> int:
        term = self.terms.add(Node(op, operands))
        for operand in operands:
            if operand in self._reads_j:
                self._reads_j[term] = self._reads_j[operand]
            if operand in self._temporal:
                self._temporal.add(term)
        return term

    def negate(self, _: Token, operand: int) -> int:
        return self._connect("not", operand)

    def conjoin(self, left: int, right: int) -> int:
        return self._connect("and", left, right)

    def disjoin(self, left: int, right: int) -> int:
        return self._connect("or", left, right)

    def temporal(self, sign: Token, operand: int) -> int:
        mask = self._mask(sign, operand)
        if sign in "YX":
            return self._attend(sign, mask, TRUE, operand, FALSE)
        if sign in "PF":
            return self._attend(sign, mask, operand, TRUE, FALSE)
        return self._attend(sign, mask, self.terms.negate(operand), FALSE, TRUE)

    def span(self, holds: int, sign: Token, goal: int) -> int:
        """The nearest position that has the goal or breaks the stretch must have the goal."""
        score = self.terms.any([self.terms.negate(holds), goal])
        return self._attend(sign, self._mask(sign, holds, goal), score, goal, FALSE)

    def _mask(self, sign: Token, *operands: int) -> str:
        if "nesting" not in self.remarks and not self._temporal.isdisjoint(operands):
            self.remarks["nesting"] = (
                f"{self.source.place(sign.offset)}: a temporal operator inside another is anchored"
                " at i too, as in the Scala checker; to read it at j, give it a name"
            )
        return "j<i" if sign in "YPHS" else "i<j"

    def _attend(self, title: str, mask: str, score: int, value: int, default: int) -> int:
        """A vector that looks at the nearest hit. No name in the text can have its apostrophe."""
        attention = Attention("rightmost" if mask == "j<i" else "leftmost", mask, score, default)
        self.operations.append(Operation(f"{title}'{len(self.operations)}", value, attention))
        term = self.terms.atom("vector", len(self.operations) - 1, "i")
        self._temporal.add(term)
        return term
