"""The examples in the README and in docs/ do what they show, and their links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from helpers import EXAMPLES, ROOT, command, needs, tool
from servers import serving

import starfree
from starfree.cli.arguments import command_line
from starfree.core.options import Options

README = ROOT / "README.md"
PAGES = {path: path.read_text("utf-8") for path in [README, *sorted((ROOT / "docs").glob("*.md"))]}
SOURCE = [
    path
    for folder in ("verifier", "encodings", "service", "proto", "benchmarks", "examples", "tests")
    for path in (ROOT / folder).rglob("*")
]
TEXT_SUFFIXES = {".py", ".pyx", ".pxi", ".lark", ".proto", ".toml", ".yml"}
TUTORIAL = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
KINDS = {"brasp": "brasp", "fo": "fo", "ltl": "ltl", "re": "re", "json": "dfa"}
VARYING = re.compile(r'\d+\.\d+(?= s\b|, "notes")|(?<=; )\w+(?=, \d)|(?<="engine": ")\w+')
DEFAULT_ADDRESS = "127.0.0.1:50051"


def blocks(*languages):
    """Those of every page but the tutorial, which is run as a whole."""
    return [
        pytest.param(
            language,
            text,
            id=f"{page.stem}-{k}",
            marks=[needs(peer) for peer in re.findall(r"(?m)^\$ (grpcurl|mona) ", text)],
        )
        for page in PAGES
        for k, (language, text) in enumerate(BLOCK.findall(PAGES[page]))
        if language in languages and page != TUTORIAL
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.fixture
def checkout(folder):
    shutil.copytree(EXAMPLES, folder / "examples")


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


def served(text, request):
    """The example, with a server of this test's own in place of the default one."""
    if DEFAULT_ADDRESS not in text:
        return text
    return text.replace(DEFAULT_ADDRESS, request.getfixturevalue("server").address)


def type_in(session):
    """`...` stands for any output. Times may differ, and so may the engine that is first."""
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session)
    assert steps
    for line, shown in steps:
        done = tool("bash", "-c", line)
        wanted = VARYING.sub("...", shown)
        said = done.stdout + done.stderr
        assert doctest.OutputChecker().check_output(wanted, said, doctest.ELLIPSIS), said


def test_every_block_is_of_a_kind_that_is_run():
    """`text` is a sample of output that varies. Its commands are run by other tests."""
    used = {language for text in PAGES.values() for language, _ in BLOCK.findall(text)}
    assert used <= {"console", "pycon", "python", "sh", "toml", "text", *KINDS}


def test_the_tutorial_works_in_an_empty_folder(folder):
    for language, text in BLOCK.findall(PAGES[TUTORIAL]):
        if language == "console":
            type_in(text)
        else:
            (folder / re.match(r"# (\S+)\n", text)[1]).write_text(text, "utf-8")


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "text"), blocks("console"))
def test_console_sessions(language, text, request):
    for module in ("onnx", "onnxruntime") if "onnx" in text else ():
        pytest.importorskip(module)
    if "learnt" in text:
        pytest.importorskip("aalpy")
    type_in(served(text, request))


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "text"), blocks("sh"))
def test_commands_to_copy(language, text):
    """.ci/run runs the test command whole, and so the installing that is left out here."""
    line = text.split("#")[0].split("&& .venv/bin/")[-1].strip()
    if line.startswith("pytest"):
        assert tool("bash", "-c", f"{line} --help").returncode == 0
    elif line == "starfree serve":
        with subprocess.Popen([*line.split(), "--port", "0"], stdout=subprocess.PIPE) as process:
            said = process.stdout.readline().decode()
            process.terminate()
        port = command_line().parse_args(["serve"]).port
        assert f"# prints: {said.rpartition(':')[0]}:{port}" in text
    else:
        assert tool("bash", "-c", line).stdout.startswith("proved")


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "text"), blocks("pycon"))
def test_python_sessions(language, text, request):
    if "from tracr" in text:
        pytest.importorskip("tracr")
    text = served(text, request)
    session = doctest.DocTestParser().get_doctest(text, {}, "page", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(("language", "text"), blocks("python"))
def test_scripts_save_a_model(language, text, folder):
    pytest.importorskip("torch")
    for package in ("onnxscript", "onnxruntime", "transformers") * ("onnx" in text):
        pytest.importorskip(package)
    exec(text, {})
    saved = [starfree.load(path).kind for path in folder.glob("*.safetensors")]
    assert saved == ["transformer"] or (folder / "model.onnx").exists()


@pytest.mark.parametrize(("language", "text"), blocks("toml"))
def test_manifests_pass(language, text, folder):
    for path, source in {
        "programs/dyck2.brasp": "dyck2.brasp",
        "build/dyck2.safetensors": "dyck2.safetensors",
        "old.brasp": "dyck2.brasp",
    }.items():
        (folder / path).parent.mkdir(exist_ok=True)
        shutil.copy(EXAMPLES / source, path)
    (folder / "starfree.toml").write_text(text, "utf-8")
    checks = text.count("[[check]]")
    assert command("gate").stdout.endswith(f"{checks} checks: {checks} passed\n")


@pytest.mark.parametrize(("language", "text"), blocks(*KINDS))
def test_listings_load(language, text):
    assert starfree.info(starfree.parse(text, KINDS[language])).states > 1


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", PAGES[page]))
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    links = re.findall(r"\]\((?!https:)([^)]*)\)", prose)
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(path.read_text("utf-8") for path in SOURCE if path.suffix in TEXT_SUFFIXES)
    links = set(re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source))
    assert links
    assert [link for link in links if not leads_somewhere(link, README)] == []


def test_the_source_files_that_the_manual_names_exist():
    named = re.findall(r"`(\w[\w/]*(?:\.(?:py|pyx|pxi)|/))[` ]", "".join(PAGES.values()))
    paths = [f"{path.as_posix()}/" for path in SOURCE]
    missing = {name for name in named if not any(f"/{name.strip('/')}/" in p for p in paths)}
    assert missing <= {"benchmarks/results/"}  # which a run of the benchmarks makes


def test_the_architecture_lists_every_package():
    packages = [path.parent.name for path in (ROOT / "verifier").glob("*/__init__.py")]
    layout = PAGES[ROOT / "docs" / "architecture.md"].partition("## Layout")[2]
    assert packages
    assert [name for name in packages if f"`{name}`" not in layout] == []


def test_the_readme_lists_every_page():
    pages = [page.name for page in PAGES if page != README]
    assert [name for name in pages if f"](docs/{name}) |" not in PAGES[README]] == []


def test_every_option_and_public_name_is_documented():
    commands, library = (PAGES[ROOT / "docs" / name] for name in ("commands.md", "library.md"))
    assert [
        o.name for o in fields(Options) if f"`--{o.name.replace('_', '-')}" not in commands
    ] == []
    assert [name for name in starfree.__all__ if f"`{name}" not in library] == []


@pytest.mark.parametrize("name", re.findall(r"(?m)^    (\w+)", command_line().format_help()))
def test_every_command_and_flag_is_documented(name, capsys):
    with pytest.raises(SystemExit):
        command_line().parse_args([name, "--help"])
    usage, manual = capsys.readouterr().out, "".join(PAGES.values())
    assert f"| `starfree {name}" in manual
    flags = re.findall(r"(?m)^  (?!-h,)(--?[a-z-]+)", usage)
    assert [flag for flag in flags if not re.search(rf"[`\[ ]{flag}[`\] ]", manual)] == []
