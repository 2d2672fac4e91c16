"""Results and traces as HTML, for a notebook. Every piece of text is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from starfree.core.errors import printable
from starfree.results import Result, Run, classes, facts, text
from starfree.results.descriptions import Classification, Info
from starfree.results.traces import Cell, Mark, excerpt, traces

ROWS, COLUMNS = 60, 60  # of a table

# Translucent, so that they suit a light page and a dark one.
TRUE_STYLE, MARKED_STYLE = "background:#4a90d955", "outline:2px solid #e5534b;font-weight:bold"
_COLOURS = {
    **dict.fromkeys(("proved", "accepted"), "#2da44e"),
    **dict.fromkeys(("refuted", "rejected"), "#e5534b"),
    "unknown": "#bf8700",
}


def of_result(result: Result) -> str:
    first, *rest = text.verdict_lines(result)
    parts = [_headline(first, result.verdict), *map(paragraph, rest)]
    shown = traces(result)
    for caption, run, mark in shown:
        parts += [paragraph(caption), _trace(run, mark)]
    if shown and (mark := shown[0].mark):
        parts.append(paragraph(f"the box marks {text.mark_line(result, mark)}"))
    return page([*parts, *map(paragraph, text.scope_lines(result))])


def of_run(run: Run) -> str:
    line = text.run_headline(run)
    return page([paragraph(line) if run.output else _headline(line, line), _trace(run, None)])


def of_info(info: Info) -> str:
    rows = [[header_cell(name), cell(value)] for name, value in facts.info_rows(info).items()]
    return page([grid(rows), *(paragraph(f"note: {note}") for note in info.notes)])


def of_classification(found: Classification) -> str:
    need = filter(None, [classes.what_is_needed(found)])
    rows = [
        [header_cell(name), cell(said), cell("; ".join(why))]
        for name, said, why in classes.classification_rows(found)
    ]
    return page(
        [*map(paragraph, need), grid(rows), *map(paragraph, classes.classification_lines(found))]
    )


def _trace(run: Run, mark: Mark | None) -> str:
    def drawn(value: Cell) -> str:
        return cell(value.text, *[TRUE_STYLE] * value.holds, *[MARKED_STYLE] * value.marked)

    table, cut = excerpt(run, mark, ROWS, COLUMNS)
    rows = [
        [header_cell(label.strip()), *(drawn(c) if label else header_cell(c.text) for c in cells)]
        for label, cells in table
    ]
    return grid(rows) + paragraph("this is part of the trace; printing a run shows all of it") * cut


def escaped(value: object) -> str:
    return html.escape(printable(str(value)))


def paragraph(line: str) -> str:
    return f"<div>{escaped(line)}</div>"


def _headline(line: str, verdict: str) -> str:
    rest = escaped(line.removeprefix(verdict))
    return f'<div><b style="color:{_COLOURS[verdict]}">{escaped(verdict)}</b>{rest}</div>'


def header_cell(value: object) -> str:
    return f"<th>{escaped(value)}</th>"


def cell(value: object, *styles: str) -> str:
    style = f' style="{";".join(styles)}"' if styles else ""
    return f"<td{style}>{escaped(value)}</td>"


def grid(rows: Iterable[Sequence[str]]) -> str:
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div style="overflow-x:auto"><table>{body}</table></div>'


def page(parts: Iterable[str]) -> str:
    """The classes keep MathJax from taking the text between two `$` for a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
