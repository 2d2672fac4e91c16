"""Reads the HOA that `convert --to hoa` writes, and that of Spot's `ltlf2dfa`.

HOA is a format for infinite words, and the same text means something else as a Büchi automaton. So
a file is read only if its `name` says that states are marked for finite words, as ours does, or if
`--dialect spot` says that edges are: a word is then accepted if its last edge is marked.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import replace

from starfree.automata.export.hoa import EXACT_NAMES, TITLE
from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import QUOTED, checked
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.languages.dfa.nfa import Edge, Nfa, where_true
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers, Item, distinct
from starfree.languages.syntax.scanner import Lexicon, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_LEXICON = Lexicon(
    {"_BODY": "--BODY--", "_END": "--END--", "_LEFT": "[", "_RIGHT": "]"},
    {
        "comment": "(?!)",  # `#` starts none, and the others nest: see `_without_comments`
        "_STATE": "State:",
        "_ALIAS": "Alias:",
        "ACCEPTANCE": r"Acceptance:[\s0-9]*+(?:(?:Inf|Fin|[tf])\b(?!:)|[\s0-9!&|()])*+",
        "HEADER": r"[A-Za-z_][\w.-]*+:",
        "CONSTANT": r"[tf](?![\w-])",
        "WORD": r"[A-Za-z_][\w.-]*+",
        "ALIAS": r"@[\w-]++",
        "STRING": QUOTED,
        "MARKS": r"\{[\s0-9]*+\}",
    },
    lines=False,
)
_GRAMMAR = Grammar("dfa/hoa.lark", _LEXICON, "(?!)")
_KNOWN = ("HOA:", "States:", "Start:", "AP:")  # a header in lower case may be ignored
_TITLE = re.compile(r"\s+".join(TITLE.split()))
_NAME_IT = f'if it is meant for finite words, say so with the line `name: "{TITLE}"`'


def read_hoa(source: Source, options: Options, budget: Budget) -> Nfa:
    if "HOA:" not in source.text:
        raise source.error(0, "this is not HOA", "the format starts with `HOA: v1`")
    headers = Headers(source, (), budget)
    body = _without_comments(source, headers.body, budget)
    on_edges = not _TITLE.search(source.text)
    if on_edges and options.dialect != "spot":
        hint = f"if Spot's ltlf2dfa wrote it, pass --dialect spot; or else, {_NAME_IT}"
        raise source.error(0, "this HOA is an automaton on infinite words", hint)
    builder = _Builder(source, headers, on_edges, budget)
    _GRAMMAR.parse(builder, body, budget)
    remark = f"{source.name} accepts a finite word if its last edge is marked, as in ltlf2dfa"
    return replace(builder.automaton(), remarks=(remark,) if on_edges else ())


def _without_comments(source: Source, body: str, budget: Budget) -> str:
    """The text with blanks for its comments, which nest."""
    outside, inside = re.compile(rf"{QUOTED}|/\*"), re.compile(r"/\*|\*/")
    pieces, kept, offset, depth = list[str](), 0, 0, 0
    while sign := (inside if depth else outside).search(body, offset):
        budget.tick()
        offset = sign.end()
        if sign[0] == "/*" and not depth:
            pieces.append(body[kept : sign.start()])
            kept = sign.start()
        depth += {"/*": 1, "*/": -1}.get(sign[0], 0)
        if sign[0] == "*/" and not depth:
            pieces.append(" " * (offset - kept))
            kept = offset
    if depth:
        raise source.error(kept, "this comment is never closed", "comments nest in HOA")
    return "".join([*pieces, body[kept:]])


class _Builder(TermBuilder):
    """Guards are first made over `ap` atoms, since the headers that name those may come later."""

    def __init__(self, source: Source, headers: Headers, on_edges: bool, budget: Budget) -> None:
        super().__init__(source, headers, Options())
        self._on_edges = on_edges  # whether the marks are on edges, and not on states
        self._budget = budget
        self._headers: dict[str, tuple[Token, ...]] = {}  # each with its keyword first
        self._aliases: dict[str, int] = {}
        self._uses: dict[int, Token] = {}  # of each atomic proposition
        self._states: dict[str, int] = {}
        self._edges: dict[int, tuple[Edge, ...]] = {}
        self._final: set[int] = set()

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if token.type == "_AND":
            return "alternating automata are not supported"
        if expected == {"$END"}:
            return "a file holds one automaton"
        if "_END" in expected or "NUMBER" in expected:
            return "a state is `State: 0 {0}`, an edge is `[label] 1`, and the last line is --END--"
        return None

    def header(self, keyword: Token, *values: Token) -> None:
        if keyword[0].isupper() and keyword not in _KNOWN:
            raise self.error(keyword, f"the header {keyword} is not supported")
        if keyword in _KNOWN and keyword in self._headers:
            raise self.error(keyword, f"only one {keyword} is supported")
        self._headers[keyword] = (keyword, *values)

    def acceptance(self, token: Token) -> None:
        condition = "".join(token.split()).removeprefix("Acceptance:")
        if condition != "1Inf(0)":
            raise self.error(token, "the only acceptance that is supported is `1 Inf(0)`")
        self._headers["Acceptance:"] = (token,)

    def define(self, alias: Token, guard: int) -> None:
        self.require_new(alias, alias, self._aliases)
        self._aliases[str(alias)] = guard

    def refer(self, alias: Token) -> int:
        if alias not in self._aliases:
            raise self.error(alias, f"{alias} is not defined", "an alias comes before its uses")
        return self._aliases[alias]

    def constant(self, token: Token) -> int:
        if token.type != "NUMBER":
            return TRUE if token.lower() in ("t", "true", "⊤") else FALSE
        index = self.number(token, "a proposition's index")
        self._uses.setdefault(index, token)
        return self.terms.atom("ap", index)

    def mark(self, marks: Token | None = None) -> Token | None:
        numbers = marks[1:-1].split() if marks else []
        if marks and set(numbers) - {"0"}:
            raise self.error(marks, "the only mark is 0")
        return marks if numbers else None

    def _state(self, number: Token) -> int:
        return self._states.setdefault(number.lstrip("0") or "0", len(self._states))

    def edge(self, guard: int, target: Token, mark: Token | None) -> list[Edge]:
        """A marked edge also leads to a final state of its own, from which nothing leads on."""
        if not mark:
            return [Edge(guard, self._state(target))]
        if not self._on_edges:
            hint = "for Spot's ltlf2dfa, leave out that `name` and pass --dialect spot"
            raise self.error(mark, "there are marks on edges, and `name` says on states", hint)
        self._final.add(end := self._states.setdefault("end", len(self._states)))
        return [Edge(guard, self._state(target)), Edge(guard, end)]

    def state(self, number: Token, _: None, mark: Token | None, *edges: list[Edge]) -> None:
        if mark and self._on_edges:
            raise self.error(mark, "Spot's ltlf2dfa marks edges, and this is a state", _NAME_IT)
        if (state := self._state(number)) in self._edges:
            raise self.error(number, f"the state {number} is listed twice")
        self._edges[state] = tuple(edge for listed in edges for edge in listed)
        if mark:
            self._final.add(state)

    def automaton(self) -> Nfa:
        for keyword in ("Start:", "Acceptance:"):
            if keyword not in self._headers:
                raise self.source.error(0, f"the header {keyword} is missing")
        keyword, *start = self._headers["Start:"]
        if [token.type for token in start] != ["NUMBER"]:
            raise self.error(keyword, "Start: takes the number of one state")
        initial, (symbols, props) = self._state(start[0]), self._names()
        terms, image = Terms(), [FALSE, TRUE]
        for op, operands, index, _ in self.terms.nodes[2:]:
            self._budget.tick()
            if op == "ap":
                atom = ("symbol", symbols[index]) if index in symbols else ("prop", props[index])
                image.append(terms.atom(atom[0], atom[1].name))
            elif op in ("not", "and", "or"):
                image.append(terms.add(Node(op, tuple(image[k] for k in operands))))
            else:
                raise self.source.error(None, "a label of HOA has only the operators ! & and |")
        alphabet = distinct(self.source, symbols.values(), input_limits.SYMBOLS, "symbols")
        named = distinct(self.source, props.values(), input_limits.PROPOSITIONS, "propositions")
        if len(alphabet) + len(named) < len(symbols) + len(props):
            raise self.error(self._headers["AP:"][0], "a name is listed twice")
        if symbols:
            holds = where_true(terms, Word.of_symbols((*alphabet, "")), self._budget)
            if holds[image[self._aliases["@one"]]] != 2 ** len(alphabet) - 1:
                hint = "that name is kept for the symbols, so give this alias another"
                raise self.source.error(None, "@one does not say that one symbol holds", hint)
        rows = (self._edges.get(state, ()) for state in range(len(self._states)))
        edges = tuple([Edge(image[guard or FALSE], to) for guard, to in row] for row in rows)
        vocabulary = Vocabulary(self.source, alphabet or None, named)
        return Nfa(vocabulary, tuple(self._states), terms, edges, initial, frozenset(self._final))

    def _names(self) -> tuple[dict[int, Item], dict[int, Item]]:
        """By index: the symbols, which are what @one is about, and the propositions."""
        names = self._listed()
        for index, token in self._uses.items():
            if index >= len(names):
                raise self.error(token, f"AP: lists {len(names)} names, counted from 0")
        under = self.terms.below([self._aliases.get("@one", TRUE)], self._budget)
        indices = {self.terms.nodes[term].label for term in under}
        props = {k: item for k, item in enumerate(names) if k not in indices}
        symbols = {k: item for k, item in enumerate(names) if k in indices}
        # A symbol that shares its name with a proposition was written with Q_ before it.
        shared = {f"Q_{item.name}" for item in props.values() if EXACT_NAMES not in self._headers}
        for index, (name, offset) in symbols.items():
            symbols[index] = Item(name[2:] if name in shared else name, offset)
            self.source.refuse_marker(symbols[index].name, offset, "an automaton has no markers")
        return symbols, props

    def _listed(self) -> list[Item]:
        keyword, *values = self._headers.get("AP:", [Token("HEADER", "", 0)])
        strings = [token for token in values[1:] if token.type == "STRING"]
        if keyword and values != [str(len(strings)), *strings]:
            raise self.error(keyword, "AP: takes a count, and so many quoted names")
        names = [_unescaped(token) for token in strings]
        try:
            if EXACT_NAMES in self._headers:
                keyword, *values = self._headers[EXACT_NAMES]
                names = [json.loads(f'"{_unescaped(token)}"') for token in values]
            return [Item(checked(n), t.offset) for n, t in zip(names, strings, strict=True)]
        except (ValueError, InputError):
            raise self.error(keyword, f"{keyword} does not name each proposition") from None


def _unescaped(string: Token) -> str:
    return re.sub(r"\\(.)", r"\1", string[1:-1])
