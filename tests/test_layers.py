"""Each part of the package imports only what docs/architecture.md puts above it."""

import ast
import re
import tomllib
from pathlib import Path

from helpers import ROOT

BASE = {
    *("budget", "cores", "display", "errors", "headroom", "interrupts", "lifeline", "limits"),
    *("names", "notebook", "options", "results", "supervisor", "trampoline", "turns", "words"),
}
EXCEPTIONS = {("notebook", "automata"), ("remote", "service")}


def rows():
    """Each source file, with the part that it belongs to and the number of that part's row."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    cells = re.findall(r"(?m)^\| (.*) \| `starfree[.`]", page)
    for row, cell in enumerate(cells):
        for place in re.findall(r"`(.*?)`", cell):
            if place.endswith("/"):
                yield from ((path, Path(place).name, row) for path in (ROOT / place).rglob("*.py"))
                continue
            for path in ROOT.glob(place):
                if (path.stem in BASE) == cell.endswith("base") and path.stem != "__main__":
                    yield path, path.stem, row


def imported(node):
    """The parts that are imported at run time. A name from the package itself is `__init__`."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for package, *below in ((prefix + alias.name).split(".") for alias in node.names):
            if package == "starfree":
                yield below[0] if below else "__init__"
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_a_row_imports_only_rows_above_it():
    files = list(rows())
    row_of = {part: row for _, part, row in files}
    upward = {
        (part, other)
        for path, part, row in files
        for other in imported(ast.parse(path.read_text("utf-8")))
        if row_of.get(other, row_of["__init__"]) > row
    }
    assert upward == EXCEPTIONS


def test_every_package_is_in_the_wheel():
    """An editable install would not miss one."""
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in setup["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(setup["packages"])


def test_every_source_file_has_a_row():
    folders = ("verifier", "encodings", "service", "proto")
    sources = {path for folder in folders for path in (ROOT / folder).rglob("*.py")}
    assert sources - {path for path, _, _ in rows()} == {ROOT / "verifier" / "__main__.py"}
