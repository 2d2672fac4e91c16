"""JUnit XML, as the tools that read it need it."""

from xml.etree import ElementTree

from starfree.core.options import Options
from starfree.gate.entry import Entry
from starfree.gate.junit import write_junit
from starfree.gate.report import judge
from starfree.gate.task import CheckReply


def test_no_two_tests_have_one_name():
    given = ["a", "a", "a (2)", "a", "a (2)", "\x01", "\\x01"]
    entries = [Entry(name, 1, "empty", (), None, "proved", None, Options()) for name in given]
    xml = write_junit("starfree.toml", [judge(entry, CheckReply(error="?")) for entry in entries])
    names = [case.get("name") for case in ElementTree.fromstring(xml).iter("testcase")]
    assert names == ["a", "a (3)", "a (2)", "a (4)", "a (2) (2)", "\\x01", "\\x01 (2)"]
