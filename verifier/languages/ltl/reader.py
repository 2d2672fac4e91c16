"""Reads the text of an LTL formula. `binding` then gives it a meaning."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import checked, quoted
from starfree.core.options import Options
from starfree.languages.ltl import grouping
from starfree.languages.ltl.dialects import BLACK, DIALECTS, LTLF2DFA, LYDIA, OWN, Dialect
from starfree.languages.ltl.formula import HEADERS
from starfree.languages.ltl.tokens import PUNCTUATION, LtlScanner
from starfree.languages.ltl.unbound import UnboundFormula
from starfree.languages.spec import Spec
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.dialects import RETRIED, chosen_dialect, read_or_suggest
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import SPACE, Token
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.languages.terms import Node
from starfree.runtime.budget import Budget

NO_MARKERS = "a formula has no markers; use `first` and `last`"
# A line that starts with an atom of the same name as a header.
_NO_HEADER = (
    r"\w+\s+(?:[&|^)∧∨→↔]|[-=]>|<[-=])"
    r"|(?:at|next|dialect)\s+(?:[UWRMSTVP]|until|since|and|x?or|AND|OR|THEN|IFF)\b"
    r"|dialect\s*+(?:$|[UWRMV+*/\\])"
)
_MAYBE_FORMULA = r'\w+\s*+(?:$|[UWRMSTVP]|(?:x?or|AND|OR|THEN|IFF)\b|[^\w\s"])'
_GRAMMAR = Grammar("ltl/ltl.lark", PUNCTUATION)
_REPEAT = re.compile(r"\[\s*+([0-9]*+)\s*+(?:(:|\.\.|,|to)\s*+(?:([0-9]++)|\$|inf)?\s*+)?(!?)\]")
# `binding` counts the atoms exactly. This many that cannot be split stop the parse early.
_MOST_LABELS = 2 * (input_limits.SYMBOLS + input_limits.PROPOSITIONS)
_PREFIXES = "XWwFGYZOHP"

_Chain = tuple[list[int], list[Token]]


def read(source: Source, options: Options, budget: Budget) -> UnboundFormula | Spec:
    if _is_two_variable(source, budget):
        from starfree.languages.ltl.two_variable import read_two_variable

        return read_two_variable(source, options, budget)
    headers = Headers(source, HEADERS, budget, unless=_NO_HEADER)
    chosen = chosen_dialect(headers, options, DIALECTS)

    def read_in(dialect: str | None) -> UnboundFormula:
        try:
            return _read(source, headers, dialect, options, budget)
        except InputError:
            # A tool has no headers, so to Spot `props U a` is a formula. Ours are tried first.
            if dialect and DIALECTS[dialect].foreign and len(source.text) <= RETRIED:
                with suppress(InputError):
                    fewer = Headers(source, HEADERS, budget, f"{_NO_HEADER}|{_MAYBE_FORMULA}")
                    return _read(source, fewer, dialect, options, budget)
            raise

    return read_in(chosen) if chosen else read_or_suggest(source, read_in, DIALECTS)


def _is_two_variable(source: Source, budget: Budget) -> bool:
    """Whether the text opens with `logic past-strict` or the like."""
    lines = find_in_lines(rf"(?m)^{SPACE}*+(?!#|alphabet\b)\S.{{0,99}}", source.text, budget)
    return bool((first := next(lines, None)) and re.match(r"\s*logic\s+\w+-\w", first[0]))


def declared_props(source: Source) -> tuple[str, ...]:
    return Headers(source, HEADERS, Budget(), unless=_NO_HEADER).props(None)


def _read(
    source: Source, headers: Headers, name: str | None, options: Options, budget: Budget
) -> UnboundFormula:
    header = headers.single("dialect", DIALECTS)
    dialect = DIALECTS[name] if name else OWN
    tokens = LtlScanner(dialect, source, headers.body, budget)
    builder = _Builder(source, headers, options, dialect, tokens, budget)
    builder.rivals = () if name else (LTLF2DFA, BLACK, LYDIA)
    root = _GRAMMAR.parse(builder, headers.body, budget, tokens)

    def setting(keyword: str, choices: Sequence[str]) -> str | None:
        """Headers come before options, and each names it more exactly than a dialect does."""
        own, implied = headers.single(keyword, choices), getattr(dialect, keyword)
        return (own and own.name) or (header and implied) or getattr(options, keyword) or implied

    return UnboundFormula(
        builder.vocabulary(),
        options,
        dialect,
        name is not None,
        setting("next", ("weak", "strong")),
        setting("at", ("first", "last")),
        builder.terms,
        root,
        builder.definitions,
        builder.offsets,
        tuple(builder.remarks),
    )


class _Builder(TermBuilder):
    no_markers = NO_MARKERS

    def __init__(
        self,
        source: Source,
        headers: Headers,
        options: Options,
        dialect: Dialect,
        tokens: LtlScanner,
        budget: Budget,
    ) -> None:
        super().__init__(source, headers, options)
        self.definitions: dict[str, int] = {}
        self.offsets: dict[int, int] = {}
        self.remarks: list[str] = []
        self.rivals: Sequence[Dialect] = ()  # whose grouping is worth a note where it differs
        self._dialect = dialect
        self._tokens = tokens
        self._budget = budget
        self._atoms = {item.name for item in self.declared}.union(headers.props(None))
        self._labels: set[str] = set()
        self._repeated = 0

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        before = self._tokens.previous
        if before.type == "NAME" and before == "def":
            return "a definition is `def name := formula;`"
        if before.type == "_DEF":
            return f"{token} has a meaning already, so give this definition another name"
        if token.type == "$END" and "_DEF" in expected:
            return "there must be one formula, after any headers and definitions"
        if "UNARY" in expected:
            word = next((t for t in (token, before) if t.isalpha()), None)
            return word and f"{word} is an operator; an atom of that name is {quoted(word)}"
        if before.type == "NAME" and re.fullmatch("[FGXYZOH]{2,}", before):
            return f"part the operators: {' '.join(before)}"
        if "_SEMICOLON" in expected and "$END" not in expected and token.type in ("$END", "_DEF"):
            return "a definition ends with ;"
        if token.type == "_DEF":
            return "definitions come before the formula"
        if token.type != "$END" and "\n" in self.source.text[before.offset : token.offset]:
            return "an input is one formula; join several with &"
        return None

    def _add(self, token: Token, op: str, *operands: int, label: str | None = None) -> int:
        term = self.terms.add(Node(op, operands, label))
        self.offsets.setdefault(term, token.offset)
        if label is not None and (op != "name" or label[0] not in _PREFIXES):
            self._labels.add(label)
            if len(self._labels) > _MOST_LABELS:
                message = f"the limit is {input_limits.SYMBOLS:,} symbols, and as many propositions"
                raise self.error(token, message)
        return term

    def define(self, name: Token, body: int) -> None:
        self.require_new(name, name, self.definitions)
        if name in self._atoms:
            hint = "a definition comes before its uses, and has a name of its own"
            raise self.error(name, f"{name} is already an atom", hint)
        self.definitions[str(name)] = body

    def name(self, token: Token) -> int:
        if token in self.definitions:
            return self.definitions[token]
        self._atoms.add(str(token))
        if token.startswith("Q_") and token != "Q_" and not self._dialect.foreign:
            return self.symbol(token)
        return self._add(token, "name", label=str(token))

    def quoted(self, token: Token) -> int:
        if not self._dialect.foreign:
            return self._add(token, "quoted", label=self.unquoted(token, str(token)))
        if len(token) == 2:
            raise self.error(token, "a name has at least one character")
        return self._add(token, "quoted", label=checked(re.sub(r"\\(.)", r"\1", token[1:-1])))

    def symbol(self, token: Token) -> int:
        return self._add(token, "symbol", label=self.symbol_named(token, token[2:]))

    def truth(self, token: Token) -> int:
        return self._add(token, "constant", label=str(token))

    def suffixed(self, atom: int, suffix: Token) -> int:
        """Spot's `a=0`, `a=1` and overline."""
        if suffix[0] not in "=\u0304\u0305":
            raise self.error(suffix, "this accent is not part of an atom", "quote the name")
        return atom if suffix.endswith("1") else self._add(suffix, "not", atom)

    def prefixed(self, token: Token, operand: int) -> int:
        if token in self._dialect.operators:
            return self._add(token, self._dialect.operators[token], operand)
        return self._repeat(token, operand)

    def _repeat(self, token: Token, operand: int) -> int:
        """Spot's `X[n]`, `F[n:m]` and `G[n:m]`, whose steps are strong if they end with `!`."""
        op, bounds = token[0], _REPEAT.fullmatch(token[1:].lstrip())
        if not bounds or (bool(bounds[2]) if op == "X" else not (bounds[1] and bounds[2])):
            hint = "the forms are X[!], X[n], F[n:m], G[n:m] and F[n:], each with ! to be strong"
            raise self.error(token, f"{op} cannot take these bounds", hint)
        counts = (text for text in (bounds[1] or "1", bounds[3]) if text)
        low, *high = sorted(
            self.number(Token(token.type, t, token.offset), "a repeat count") for t in counts
        )
        self._repeated += max([low, *high]) if bounds[1] else 0
        if self._repeated > input_limits.DEFINITIONS:
            raise self.error(
                token, f"the limit is {input_limits.DEFINITIONS:,} repeated operations"
            )
        step = "X[!]" if bounds[4] else "X"
        term = operand if op == "X" or high else self._add(token, op, operand)
        for distance in reversed(range(max([low, *high]))):
            self._budget.tick()
            term = self._add(token, step, term)
            if distance >= low:
                term = self._add(token, "or" if op == "F" else "and", operand, term)
        return term

    def start_links(self, operand: int) -> _Chain:
        return [operand], []

    def extend_links(self, chain: _Chain, operator: Token, operand: int) -> _Chain:
        chain[0].append(operand)
        chain[1].append(operator)
        return chain

    def group(self, chain: _Chain) -> int:
        operands, signs = chain
        ops = [self._dialect.operators[sign] for sign in signs]
        if len(ops) > 1 and set(ops) not in ({"and"}, {"or"}):
            self._review(ops, signs)
        equated = []  # the sides of LTLf2DFA's `a <-> b <-> c`
        all_equal = grouping.all_equal(ops, self._dialect)
        for k, first, _ in grouping.spans(ops, self._dialect, self._budget):
            if all_equal and ops[k] == "iff":
                equated.append(operands[k + 1])
            else:  # a span's term is kept in the place of its first operand
                operands[first] = self.terms.add(Node(ops[k], (operands[first], operands[k + 1])))
        if not equated:
            return operands[0]
        pairs = pairwise([operands[0], *equated])
        return self.terms.all(self.terms.add(Node("iff", pair)) for pair in pairs)

    def _review(self, ops: Sequence[str], signs: Sequence[Token]) -> None:
        """Refuse, or remark on, a chain that its writer may have grouped in another way."""
        dialect = self._dialect
        if not dialect.foreign and "implies" in ops and "iff" in ops:
            one, other = (signs[k] for k in sorted(map(ops.index, ("implies", "iff"))))
            raise self.mixed_arrows(one, other)
        if self.remarks:
            return
        if dialect is LTLF2DFA and ("T", "T") in pairwise(ops):
            doubt = "groups to the right; LTLf2DFA itself reads each later P as S, so add brackets"
        elif titles := [d.title for d in self.rivals if grouping.differ(ops, OWN, d, self._budget)]:
            tools = " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
            doubt = f"{tools} would group differently; add brackets, or a `dialect`"
        elif dialect.greedy and grouping.differ(
            ops, dialect, replace(dialect, greedy=False), self._budget
        ):
            doubt = "is grouped as BLACK's parser does, and not by its precedences; add brackets"
        else:
            return
        chain = " _ ".join(signs[:6]) + (" _ ..." if len(signs) > 6 else " _")
        line = self.source.line(signs[0].offset)
        self.remarks.append(f"has on line {line} the chain `_ {chain}`, which {doubt}")
