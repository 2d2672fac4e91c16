"""Reports as text for people: what went wrong, and then a table of all checks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from textwrap import indent

from starfree.core.errors import columns, printable
from starfree.gate.report import Report, tally

_NAME = 60  # a longer name pushes its own row out, and not every row


def write_summary(reports: Sequence[Report], paint: Callable[[str], str]) -> str:
    """`paint` may colour the status that opens a line."""
    lines = []
    for report in reports:
        if report.status != "passed":
            lines += [paint(f"{report.status}: {report.name}"), indent(report.details, "  "), ""]
    status_width = max(len(report.status) for report in reports)
    name_width = min(max(columns(report.name) for report in reports), _NAME)
    for report in reports:
        name = report.name + " " * (name_width - columns(report.name))
        status = paint(report.status.ljust(status_width))
        lines.append(f"{status}  {name}  {report.seconds:6.2f} s  {report.headline}")
        if report.status == "passed":  # a vacuous proof, say
            lines += [f"{'':{status_width}}  note: {printable(n)}" for n in report.notes]
    return "\n".join([*lines, "", tally(reports), ""])
