"""Streams and files that are full, closed, too large or slow to come."""

import json
import os
import select
import signal
import subprocess
import sys
import time

import pytest
from helpers import EXAMPLES, command, tool

from starfree.core import input_limits

STARFREE = [sys.executable, "-m", "starfree"]
PROVED, REFUTED, BAD = "empty fo:false", "empty fo:true", "empty fo:x"
WITH_A_NOTE = "convert 're:(aa)*' --to dfa"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "code", "start"),
    [
        (f"{PROVED} 2>&-", 0, "proved"),
        (f"{PROVED} 2>/dev/full", 0, "proved"),
        (f"{REFUTED} <&- 2>&-", 1, "refuted"),
        (f"{WITH_A_NOTE} 2>/dev/full", 2, "{"),
        (f"{BAD} 2>/dev/full", 2, ""),
        (f"{BAD} 2>&-", 2, ""),
        ("--no-such-flag 2>/dev/full", 2, ""),
        ("--version >/dev/full", 2, ""),
        (f"{REFUTED} >/dev/full 2>/dev/full", 2, ""),
        (f"{PROVED} >&- 2>&-", 2, ""),
    ],
)
def test_a_failure_to_write_is_exit_2_and_loses_nothing_else(line, code, start):
    done = tool("sh", "-c", f'"$@" {line}', "sh", *STARFREE)
    assert (done.returncode, done.stdout[: len(start)]) == (code, start)


def test_the_time_limit_covers_standard_input():
    silent, held = os.pipe()
    done = command("subset", "fo:true", "fo:-", "--timeout", 0.1, "--json", stdin=silent)
    os.close(silent)
    os.close(held)
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr, result["query"]) == (3, "", "subset")
    assert result["reason"] == "the time limit of 0.1 s was reached"


def test_a_pause_on_a_non_blocking_pipe_is_not_its_end():
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    os.write(ours, b"false")
    with subprocess.Popen(
        [*STARFREE, "empty", "fo:-"], stdin=theirs, stdout=subprocess.PIPE
    ) as run:
        while select.select([theirs], [], [], 0)[0]:
            time.sleep(0.02)
        time.sleep(0.1)
        os.write(ours, b" | true")
        os.close(ours)
        assert run.communicate(timeout=60)[0].startswith(b"refuted")
    os.close(theirs)


def test_a_fifo_holds_up_one_check_of_a_gate_and_only_for_its_time(tmp_path):
    os.mkfifo("silent.fo")
    checks = ['left = "silent.fo"\ntimeout = 0.1', 'left = "fo:false"']
    (tmp_path / "starfree.toml").write_text(
        "".join(f'[[check]]\nquery = "empty"\n{check}\n' for check in checks)
    )
    done = command("gate", "--json", "--jobs", 1)
    messages = [check["message"] for check in json.loads(done.stdout)["checks"]]
    assert (done.returncode, messages) == (3, ["the time limit of 0.1 s was reached", "proved"])


def test_a_manifest_that_never_comes_is_undecided():
    os.mkfifo("starfree.toml")
    done = command("gate", "--timeout", 0.1)
    assert (done.returncode, "time limit" in done.stderr) == (3, True)


@pytest.mark.parametrize("name", ["large.safetensors", "large.onnx"])
def test_weights_past_the_limit_are_refused_unread(name):
    with open(name, "wb") as sparse:
        sparse.truncate(input_limits.WEIGHT_BYTES + 1)
    done = command("empty", name, "--memory", 200)
    assert (done.returncode, done.stderr) == (2, f"{name}: the limit for weights is 512 MiB\n")


@pytest.mark.parametrize(
    "arguments", [["convert", "--to", "fo", "-o", "out.fo"], ["empty", "--emit", "out.aig"]]
)
def test_ctrl_c_while_a_file_is_written_leaves_no_file(arguments):
    script = (
        "import os, signal, sys, time, starfree.cli\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"os.fsync = lambda _: (os.kill(os.getppid(), {int(signal.SIGINT)}), time.sleep(100))\n"
        "sys.exit(starfree.cli.main())"
    )
    done = tool(sys.executable, "-c", script, *arguments, EXAMPLES / "dyck2.brasp")
    assert (done.returncode, os.listdir()) == (130, [])
