"""Results, traces and automata as HTML, for a notebook. Every piece of text is escaped."""

from __future__ import annotations

import html
from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from starfree import display
from starfree.budget import Budget
from starfree.errors import Error, printable
from starfree.names import spelled
from starfree.results import Classification, Info, Result, Run

if TYPE_CHECKING:
    from starfree.languages.dfa.table import Table
    from starfree.languages.spec import Spec

_ROWS, _COLUMNS = 60, 60  # of a table
_LINES, _CHARACTERS = 200, 20_000  # of an input's text
_DRAWN_STATES, _DRAWN_SYMBOLS = 40, 200
_SECONDS = 3  # for a picture, or for a text

# Translucent, so that they suit a light page and a dark one.
_TRUE, _MARKED = "background:#4a90d955", "outline:2px solid #e5534b;font-weight:bold"
_COLOURS = {
    **dict.fromkeys(("proved", "accepted"), "#2da44e"),
    **dict.fromkeys(("refuted", "rejected"), "#e5534b"),
    "unknown": "#bf8700",
}


def of_result(result: Result) -> str:
    first, *rest = display.verdict_lines(result)
    parts = [_headline(first, result.verdict), *map(_line, rest)]
    traces = display.traces(result)
    for caption, run, mark in traces:
        parts += [_line(caption), _trace(run, mark)]
    if traces and (mark := traces[0][2]):
        parts.append(_line(f"the two first part in the box: {mark[0]} at position {mark[1]}"))
    return _page([*parts, *map(_line, display.scope_lines(result))])


def of_run(run: Run) -> str:
    verdict = "accepted" if run.accepted else "rejected"
    return _page([_headline(verdict, verdict), _trace(run, None)])


def of_info(info: Info) -> str:
    rows = [[_head(name), _cell(value)] for name, value in display.info_rows(info).items()]
    return _page([_table(rows), *(_line(f"note: {note}") for note in info.notes)])


def of_classification(found: Classification) -> str:
    rows = [
        [_head(name), _cell(said), _cell("; ".join(why))]
        for name, said, why in display.classification_rows(found)
    ]
    return _page([_table(rows), *map(_line, display.classification_lines(found))])


def of_spec(spec: Spec) -> str:
    try:
        text = spec.text(Budget(_SECONDS))
    except Error:
        text = "(too long to show)"
    lines = text[:_CHARACTERS].splitlines()[:_LINES]
    cut = len(text) > _CHARACTERS or text.count("\n") > _LINES
    shown = "\n".join(map(_text, [*lines, *["…"] * cut]))
    return _page([_line(f"{spec.kind} {spec.name}"), f"<pre>{shown}</pre>"])


def of_table(table: Table) -> str:
    symbols = table.alphabet[:_COLUMNS]
    rows = [[_head(""), *(_head(spelled(symbol)) for symbol in symbols), _head("accepts")]]
    for state, row in enumerate(table.transitions[:_ROWS]):
        name = _head("→ " * (state == table.initial) + table.states[state])
        targets = (_cell(table.states[row[s]] if s in row else "") for s in symbols)
        rows.append([name, *targets, _cell("yes", _TRUE) if state in table.final else _cell("no")])
    cut = len(table.states) > _ROWS or len(table.alphabet) > _COLUMNS
    size = f"this is part of {len(table.states):,} states and {len(table.alphabet):,} symbols"
    return _page([_picture(table), _table(rows), *[_line(size)] * cut])


def _picture(table: Table) -> str:
    """Nothing, if the automaton is large or there is no Graphviz."""
    from starfree.automata.dot import table_dot
    from starfree.automata.svg import draw_svg, find_graphviz

    if len(table.states) > _DRAWN_STATES or len(table.alphabet) > _DRAWN_SYMBOLS:
        return ""
    dot = table_dot(table.states, table.transitions, table.initial, table.final)
    try:
        svg = draw_svg(find_graphviz(), dot, Budget(_SECONDS))
    except Error:
        return ""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img alt="the automaton" style="max-width:100%" src="{source}"/>'


def _trace(run: Run, mark: display.Mark | None) -> str:
    names, positions, heads, cut = display.excerpt(run, mark, _ROWS, _COLUMNS)

    def value(name: str, position: int) -> str:
        holds = run._holds(name, position)
        return _cell(int(holds), *[_TRUE] * holds, *[_MARKED] * ((name, position) == mark))

    rows = [
        [_head(""), *map(_head, positions)],
        [_head(""), *(_head(display.letter(run, k)) for k in positions)],
    ]
    rows += [[_head(h), *(_cell(display.target(run, h, k)) for k in positions)] for h in heads]
    rows += [[_head(name), *(value(name, k) for k in positions)] for name in names]
    return _table(rows) + _line("this is part of the trace; printing a run shows all of it") * cut


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _line(text: str) -> str:
    return f"<div>{_text(text)}</div>"


def _headline(text: str, verdict: str) -> str:
    rest = _text(text.removeprefix(verdict))
    return f'<div><b style="color:{_COLOURS[verdict]}">{_text(verdict)}</b>{rest}</div>'


def _head(value: object) -> str:
    return f"<th>{_text(value)}</th>"


def _cell(value: object, *styles: str) -> str:
    style = f' style="{";".join(styles)}"' if styles else ""
    return f"<td{style}>{_text(value)}</td>"


def _table(rows: Iterable[Sequence[str]]) -> str:
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div style="overflow-x:auto"><table>{body}</table></div>'


def _page(parts: Iterable[str]) -> str:
    """The classes keep MathJax from taking the text between two `$` for a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
