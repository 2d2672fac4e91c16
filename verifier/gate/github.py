"""Reports for GitHub Actions: annotations, a step summary, and a log that gives no commands."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterable, Sequence

from starfree.core.errors import printable
from starfree.gate.report import Report, tally

_SECTION_BYTES = 400_000  # for the table, and for the details: a summary over 1 MiB is dropped
_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


def defused(text: str) -> str:
    """The text, with no workflow command in it. JSON keeps its meaning.

    The runner takes `::` at the start of a line for one, after any spaces, and `##[` anywhere.
    """
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1\\u003a", text).replace("##[", "##\\u005b")


def annotate(manifest: str, reports: Sequence[Report]) -> str:
    """One for each check that did not pass, on its line of the manifest."""
    return "".join(
        annotation(manifest, r.entry.line, f"{r.status}: {r.name}", r.details)
        for r in reports
        if r.status != "passed"
    )


def annotation(path: str, line: int, title: str, message: str) -> str:
    root = os.path.join(os.path.realpath(os.environ.get("GITHUB_WORKSPACE", ".")), "")
    file = printable(os.path.realpath(path).removeprefix(root))
    file, title = (defused(text).translate(_PROPERTY) for text in (file, title))
    return f"::error file={file},line={line},title={title}::{defused(message).translate(_DATA)}\n"


def step_summary(manifest: str, reports: Sequence[Report]) -> str:
    """Blocks of HTML with no blank line in them, because Markdown is not read inside those."""
    ordered = sorted(reports, key=lambda report: report.status == "passed")
    details = (
        f"<details><summary>{r.status}: {_text(r.name)}</summary>"
        f"<pre>{_text(r.details)}</pre></details>"
        for r in ordered
        if r.status != "passed"
    )
    lines = [
        f"<h3>starfree gate <code>{_text(printable(manifest))}</code></h3>",
        f"<p>{tally(reports)}</p>",
        "<table>",
        "<tr><th>Status</th><th>Check</th><th>Outcome</th><th>Seconds</th></tr>",
        *_within_limit(map(_row, ordered), '<tr><td colspan="4">The log has the rest.</td></tr>'),
        "</table>",
        *_within_limit(details, "<p>The log has the rest.</p>"),
    ]
    return "\n" + "\n".join(lines) + "\n\n"


def _row(report: Report) -> str:
    outcome = [report.headline, *(f"note: {printable(note)}" for note in report.notes)]
    cells = (
        report.status if report.status == "passed" else f"<b>{report.status}</b>",
        f"<code>{_text(report.name)}</code>",
        "<br>".join(f"<code>{_text(line)}</code>" for line in outcome),
        f"{report.seconds:.2f}",
    )
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _text(text: str) -> str:
    return html.escape(text).replace("\n", "&#10;")


def _within_limit(lines: Iterable[str], instead: str) -> list[str]:
    kept: list[str] = []
    size = 0
    for line in lines:
        size += len(line.encode()) + 1
        if size > _SECTION_BYTES:
            return [*kept, instead]
        kept.append(line)
    return kept
