"""Inputs as HTML, for a notebook. Every piece of text is escaped."""

from __future__ import annotations

from base64 import b64encode
from typing import TYPE_CHECKING

from starfree.core.errors import Error
from starfree.core.names import spelled
from starfree.results.html import (
    COLUMNS,
    ROWS,
    TRUE_STYLE,
    cell,
    escaped,
    grid,
    header_cell,
    page,
    paragraph,
)
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.dfa.table import TransitionTable
    from starfree.languages.spec import Spec

_LINES, _CHARACTERS = 200, 20_000  # of an input's text
_DRAWN_STATES, _DRAWN_SYMBOLS = 40, 200
_SECONDS = 3  # for a picture, or for a text


def of_spec(spec: Spec) -> str:
    try:
        text = spec.text(Budget(_SECONDS))
    except Error:
        text = "(too long to show)"
    lines = text[:_CHARACTERS].splitlines()[:_LINES]
    cut = len(text) > _CHARACTERS or text.count("\n") > _LINES
    shown = "\n".join(map(escaped, [*lines, *["…"] * cut]))
    return page([paragraph(f"{spec.kind} {spec.name}"), f"<pre>{shown}</pre>"])


def of_table(table: TransitionTable) -> str:
    symbols = table.alphabet[:COLUMNS]
    rows = [
        [
            header_cell(""),
            *(header_cell(spelled(symbol)) for symbol in symbols),
            header_cell("accepts"),
        ]
    ]
    for state, row in enumerate(table.transitions[:ROWS]):
        name = header_cell("→ " * (state == table.initial) + table.states[state])
        targets = (cell(table.states[row[s]] if s in row else "") for s in symbols)
        rows.append(
            [name, *targets, cell("yes", TRUE_STYLE) if state in table.final else cell("no")]
        )
    cut = len(table.states) > ROWS or len(table.alphabet) > COLUMNS
    size = f"this is part of {len(table.states):,} states and {len(table.alphabet):,} symbols"
    return page([_picture(table), grid(rows), *[paragraph(size)] * cut])


def _picture(table: TransitionTable) -> str:
    """Nothing, if the automaton is large or there is no Graphviz."""
    from starfree.automata.export.dot import table_dot
    from starfree.automata.export.svg import draw_svg, find_graphviz

    if len(table.states) > _DRAWN_STATES or len(table.alphabet) > _DRAWN_SYMBOLS:
        return ""
    dot = table_dot(table.states, table.transitions, table.initial, table.final)
    try:
        svg = draw_svg(find_graphviz(), dot, Budget(_SECONDS))
    except Error:
        return ""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img alt="the automaton" style="max-width:100%" src="{source}"/>'
