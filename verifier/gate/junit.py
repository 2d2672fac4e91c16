"""Reports as JUnit XML.

Every character that XML 1.0 forbids is unprintable, so `printable` has spelled it out.
"""

from __future__ import annotations

from collections.abc import Sequence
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
    for report, tag in zip(reports, tags, strict=True):
        time = f"{report.seconds:.3f}"
        case = SubElement(suite, "testcase", name=report.name, classname="starfree", time=time)
        if tag is None:
            SubElement(case, "system-out").text = report.details
        else:
            SubElement(case, tag, type=report.status, message=report.headline).text = report.details
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'.encode()
