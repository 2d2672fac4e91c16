"""Reads a regular expression, in the dialect that a header or an option names."""

from __future__ import annotations

import re
from dataclasses import replace

from starfree.core.options import Options
from starfree.languages.re.expression import HEADERS
from starfree.languages.re.lookalikes import Lookalike, doubts, textbook_doubts
from starfree.languages.re.parsing import parse_expression
from starfree.languages.re.tokens import VARIABLE_COUNT
from starfree.languages.spec import Spec
from starfree.languages.syntax.dialects import chosen_dialect, read_or_suggest
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

_DIALECTS = ("textbook", "python", "starfree")
# Any other line that starts with `dialect` is a row of symbols.
_NO_HEADER = rf"dialect(?![^\S\n]++(?i:{'|'.join(_DIALECTS)})[^\S\n]*+(?:$|(?<=\s)#))"


def read(source: Source, options: Options, budget: Budget) -> Spec:
    headers = Headers(source, HEADERS, budget, unless=_NO_HEADER)

    def read_in(dialect: str | None) -> Spec:
        if dialect == "python":
            from starfree.languages.re.python_reader import read_python

            verbatim = source.verbatim()
            own = Headers(verbatim, HEADERS, budget, unless=_NO_HEADER)
            return read_python(verbatim, own, options, budget)
        return _read(source, headers, dialect, options, budget)

    chosen = chosen_dialect(headers, options, _DIALECTS)
    if chosen or re.search(VARIABLE_COUNT, headers.body):  # no dialect takes that for a count
        return read_in(chosen)
    return read_or_suggest(source, read_in, _DIALECTS[:2])


def _read(
    source: Source, headers: Headers, dialect: str | None, options: Options, budget: Budget
) -> Spec:
    expression = parse_expression(source, headers, options, dialect == "textbook", budget)
    found: list[Lookalike] = []
    for word in re.finditer(r"(?:Alphabet|ALPHABET|[Dd]ialect) ", headers.body):
        if not found and headers.body[word.start() - 1 : word.start()] in "\n":
            header = "`alphabet`" if word[0][0] == "A" else "`dialect textbook` or `dialect python`"
            message = f"{word[0]}is read as symbols; the header is {header}"
            found.append(Lookalike(word.start(), message))
    if dialect is None:
        declared = {*(expression.vocabulary.alphabet or ()), *(options.alphabet or ())}
        found += doubts(headers.body, declared, budget)
    elif dialect == "textbook":
        found += textbook_doubts(headers.body)
    notes = {doubt: f"{source.place(doubt.offset)}: {doubt.message}" for doubt in sorted(found)}
    return replace(
        expression,
        vocabulary=replace(expression.vocabulary, foreign=dialect == "textbook"),
        remarks=tuple(note for doubt, note in notes.items() if not doubt.needs_space),
        space_remark=next((note for doubt, note in notes.items() if doubt.needs_space), None),
    )
