"""An output file is written whole or not at all, and never over an input."""

import os
import resource

import pytest
from helpers import EXAMPLES, command, refusal

import starfree

PROGRAM = EXAMPLES / "dyck2.brasp"
WRITERS = {
    "out.fo": ["convert", PROGRAM, "--to", "fo", "-o"],
    "out.safetensors": ["convert", PROGRAM, "--to", "transformer", "-o"],
    "out.cnf": ["empty", PROGRAM, "--emit"],
    "out.xml": ["gate", "starfree.toml", "--junit"],
}


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_fails_halfway_changes_nothing(tmp_path, name):
    (tmp_path / "starfree.toml").write_text('[[check]]\nquery = "empty"\nleft = "re:[]"')
    (tmp_path / name).write_text("from before")
    before = contents(tmp_path)
    quiet = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = command(*WRITERS[name], name, cwd=tmp_path, preexec_fn=full_disk, env=quiet)
    assert (done.returncode, f"{name}: cannot be written" in done.stderr) == (2, True)
    assert contents(tmp_path) == before


def test_a_conversion_that_meets_a_limit_writes_nothing(tmp_path):
    arguments = ["re:(a|b)*a(a|b){40}", "--to", "dfa", "--memory", 20, "-o", tmp_path / "out.json"]
    assert (command("convert", *arguments).returncode, contents(tmp_path)) == (3, {})


@pytest.mark.parametrize(
    "arguments",
    [
        ["convert", "p.fo", "--to", "fo", "-o", "./p.fo"],
        ["convert", "p.fo", "--to", "fo", "-o", "hard.fo"],
        ["convert", "fo:-", "--to", "fo", "-o", "p.fo"],
        ["empty", "p.fo", "--emit", "soft.cnf"],
        ["empty", "re:a", "--assume", "p.fo", "--emit", "soft.cnf"],
    ],
)
def test_an_input_is_not_replaced_under_any_name(tmp_path, arguments):
    path = tmp_path / "p.fo"
    path.write_text("true # mine")
    (tmp_path / "soft.cnf").symlink_to(path)
    (tmp_path / "hard.fo").hardlink_to(path)
    with path.open() as piped:
        done = command(*arguments, cwd=tmp_path, stdin=piped)
    assert (done.returncode, "this is an input" in done.stderr) == (2, True)
    assert set(contents(tmp_path).values()) == {b"true # mine"}


def test_a_file_keeps_its_mode_and_a_link_its_target(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    starfree.save("new", tmp_path / "link")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_stays(tmp_path, monkeypatch):
    (tmp_path / "kept").touch(0o444)
    if os.getuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & 0o200))
    assert "read-only" in refusal(starfree.save, "new", tmp_path / "kept").message
    assert contents(tmp_path) == {"kept": b""}
