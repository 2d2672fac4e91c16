"""Reports as JUnit XML.

Every character that XML 1.0 forbids is unprintable, so `printable` has spelled it out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from starfree.core.errors import printable
from starfree.gate.report import Report

# An undecided check is not `skipped`, which readers of this format count as success.
_TAGS = {"failed": "failure", "undecided": "error", "error": "error"}


def write_junit(manifest: str, reports: Sequence[Report]) -> bytes:
    tags = [_TAGS.get(report.status) for report in reports]
    totals = {
        "tests": str(len(reports)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{sum(report.seconds for report in reports):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=printable(manifest), skipped="0")
    for report, tag, name in zip(reports, tags, _distinct_names(reports), strict=True):
        time = f"{report.seconds:.3f}"
        case = SubElement(suite, "testcase", name=name, classname="starfree", time=time)
        if tag is None:
            SubElement(case, "system-out").text = report.details
        else:
            SubElement(case, tag, type=report.status, message=report.headline).text = report.details
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'.encode()


def _distinct_names(reports: Sequence[Report]) -> Iterator[str]:
    """A name that comes again gets a number, since GitLab shows only the first test of a name."""
    given, times = {report.name for report in reports}, Counter[str]()
    for report in reports:
        name = report.name
        times[name] += 1
        if times[name] > 1:
            while f"{name} ({times[name]})" in given:
                times[name] += 1
            name = f"{name} ({times[name]})"
        yield name
