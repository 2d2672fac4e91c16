"""The example in each command's help runs, and shells complete the command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, command, needs, tool

import starfree
from starfree.cli.arguments import command_line

COMMANDS = re.findall(r"(?m)^    (\w+)", command_line().format_help())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for path in EXAMPLES.glob("dyck2.*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "starfree.toml").write_text('[[check]]\nleft = "dyck2.fo"\nright = "dyck2.re"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_runs(name, capsys):
    with pytest.raises(SystemExit):
        command_line().parse_args([name, "--help"])
    example = re.search(rf"(?m)^example: (starfree {name} .*)", capsys.readouterr().out)[1]
    if name == "audit":
        starfree.equivalent("dyck2.brasp", "dyck2.ltl", certificate="dyck2.cert", jobs=1)
    with subprocess.Popen(["bash", "-c", f"exec {example}"], stdout=subprocess.PIPE) as process:
        if name == "serve":
            said = process.stdout.readline()
            process.terminate()
            assert b"127.0.0.1:" in said
        process.communicate(timeout=120)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("line", "usage", "hint"),
    [
        ("equiv dyck2.fo", "starfree equiv A B [options]", "`starfree equiv --help`"),
        ("convert dyck2.fo", "starfree convert A --to KIND [options]", "convert --help"),
        ("run dyck2.fo l r", "starfree run A WORD [options]", "in quotes"),
        ("run dyck2.fo lr --bound 3", "starfree run A WORD [options]", "`starfree run --help`"),
        ("empty dyck2.fo --max_length 3", "starfree empty A [options]", "mean --max-length?"),
        ("empty dyck2.fo --cert=proof", "starfree empty A [options]", "mean --certificate?"),
        ("empty dyck2.fo --tokens a b -", "starfree empty A [options]", "a list is a,b"),
    ],
)
def test_bad_usage_is_told_in_three_lines(line, usage, hint, capsys):
    with pytest.raises(SystemExit, match="2"):
        command_line().parse_args(line.split())
    first, _, last = capsys.readouterr().err.splitlines()
    assert first == f"usage: {usage}"
    assert hint in last


def test_the_help_is_as_wide_as_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert 100 < max(map(len, command("equiv", "--help").stdout.splitlines())) <= 200


def script(shell):
    path = Path("_starfree").resolve()
    path.write_text(command("completion", shell).stdout)
    return path


def in_bash(path, line):
    steps = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
        ' $(complete -p starfree | sed "s/.*-F //; s/ .*//"); printf "%s\\n" "${COMPREPLY[@]}"'
    )
    return tool("bash", "-c", steps, path, *line.split(" ")).stdout.split()


def in_fish(path, line):
    said = tool("fish", "-c", "source $argv[1]; complete -C $argv[2]", path, line).stdout
    return [row.partition("\t")[0] for row in said.splitlines()]


def in_zsh(path, line):
    """zsh completes only on a terminal. Its line is read back after the tab."""
    steps = """
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "fpath=(${(q)1} \\$fpath); autoload compinit; compinit -Du"
        zpty -w shell 'show() { print -r -- "<<$BUFFER>>" > line; exit }; zle -N show'
        zpty -w shell 'bindkey "^X" show; print $((6 * 7))ready'
        zpty -r shell said '*42ready*'; zpty -wn shell "$2"$'\\t\\C-x'
        while zpty -r shell said; do :; done
    """
    tool("zsh", "-fc", steps, "zsh", path.parent, line)
    return Path("line").read_text().strip("<>\n").split()[-1:]


@pytest.mark.parametrize(
    ("shell", "complete"),
    [
        pytest.param(shell, complete, marks=needs(shell), id=shell)
        for shell, complete in [("bash", in_bash), ("fish", in_fish), ("zsh", in_zsh)]
    ],
)
def test_a_shell_completes_commands_options_values_and_files(shell, complete):
    wanted = {
        "starfree eq": "equiv",
        "starfree equiv --max": "--max-length",
        "starfree equiv --engine ind": "induction",
        "starfree convert dyck2.fo --to tr": "transformer",
        "starfree equiv dyck2.b": "dyck2.brasp",
        "starfree equiv dyck2.brasp dyck2.f": "dyck2.fo",
    }
    path = script(shell)
    assert {line: complete(path, line) for line in wanted} == {k: [v] for k, v in wanted.items()}
