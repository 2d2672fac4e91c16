"""The examples in the README and in docs/ do what they show."""

import doctest
import os
import re
import shutil
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from helpers import EXAMPLES, ROOT, needs, tool
from servers import serving

import starfree
from starfree.options import Options

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEFAULT_ADDRESS = "127.0.0.1:50051"


def blocks(*languages):
    return [
        pytest.param(
            language, text, id=f"{page.stem}-{k}", marks=[needs("grpcurl")] * ("grpcurl" in text)
        )
        for page in PAGES
        for k, (language, text) in enumerate(
            re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))
        )
        if language in languages
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def served(text, request):
    """The example, with a server of this test's own in place of the default one."""
    if DEFAULT_ADDRESS not in text:
        return text
    return text.replace(DEFAULT_ADDRESS, request.getfixturevalue("server").address)


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "text"), blocks("console"))
def test_console_sessions(language, text, request):
    """`...` stands for any output, and times may differ."""
    text = served(text, request)
    for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
        done = tool("bash", "-c", line)
        wanted = re.sub(r'\d+\.\d+(?= s\b|, "notes")', "...", shown)
        said = done.stdout + done.stderr
        assert doctest.OutputChecker().check_output(wanted, said, doctest.ELLIPSIS), said


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "text"), blocks("pycon"))
def test_python_sessions(language, text, request):
    text = served(text, request)
    session = doctest.DocTestParser().get_doctest(text, {}, "page", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(("language", "text"), blocks("brasp", "fo", "ltl", "re"))
def test_listings_load(language, text):
    assert starfree.info(starfree.parse(text, language)).states > 1


def test_every_option_and_public_name_is_documented():
    commands, library = (
        (ROOT / "docs" / n).read_text("utf-8") for n in ("commands.md", "library.md")
    )
    assert [
        o.name for o in fields(Options) if f"`--{o.name.replace('_', '-')}" not in commands
    ] == []
    assert [name for name in starfree.__all__ if f"`{name}" not in library] == []
