"""The command: exit codes, output, and limits that hold."""

import json
import os
import pty
import signal
import subprocess
import sys

import families
import pytest
from helpers import EXAMPLES, command, tool

PROGRAM, FORMULA = EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.fo"
BLOW_UP = [f"brasp:{text}" for text in families.counter(26)[:2]]


def sabotaged(body, *arguments):
    """The command, with the automaton engine replaced by one line of Python."""
    script = (
        "import os, sys, time, starfree.cli, starfree.engines.automaton.product as engine\n"
        f"def decide(*_): {body}\n"
        "engine.search_product = decide\n"
        "sys.exit(starfree.cli.main())"
    )
    return tool(sys.executable, "-c", script, "equiv", PROGRAM, FORMULA, "--json", *arguments)


@pytest.mark.parametrize(
    ("arguments", "code", "start"),
    [
        (["equiv", PROGRAM, FORMULA], 0, "proved"),
        (["subset", PROGRAM, "fo:exists x. Q_r(x)"], 0, "proved"),
        (["empty", PROGRAM], 1, 'refuted by the word "lr"'),
        (["empty", PROGRAM, "--engine", "bounded", "--bound", 1], 3, "unknown"),
        (["run", PROGRAM, "llrr"], 0, "accepted"),
        (["run", FORMULA, "l,r,r"], 1, "rejected"),
        (["info", PROGRAM], 0, "kind"),
        (["info", BLOW_UP[0], "--memory", 20], 3, "kind"),
        (["convert", PROGRAM, "--to", "dot"], 0, "digraph"),
        (["--version"], 0, "starfree "),
    ],
)
def test_exit_codes(arguments, code, start):
    done = command(*arguments)
    assert (done.returncode, done.stdout[: len(start)], done.stderr) == (code, start, "")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["empty", "fo:exists x.\n  Q_a(y)"], "<fo>:2:7: the variable y is free\n      Q_a(y)\n"),
        (["empty", EXAMPLES / "dyk2.fo"], "did you mean dyck2.fo?"),
        (["empty", "notes.txt"], "KIND:TEXT"),
        (["empty", PROGRAM, "--timeout", "soon"], "a number above 0"),
        (["empty", PROGRAM, "--emit", "q.txt"], ".cnf"),
        (["equiv", "fo:-", "fo:-"], "only one input"),
        (["subset", PROGRAM, PROGRAM, "--vectors", "Y"], "--vectors"),
        ([], "usage"),
    ],
)
def test_bad_input(arguments, said):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_a_trace_as_json_has_the_markers():
    program = "Q_BOS(i)\nP(i) := Q_a(i)\nP(i) := rightmost [j<i, 1] P(j) : 1"
    done = command("run", "brasp:-", "ab", "--json", input=program)
    assert json.loads(done.stdout) == {
        "accepted": True,
        "trace": {"P": [True, False, True]},
        "attention": {"P": [None, 0, 1]},
    }


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("fo:props p\nexists x. p(x) & Q_up(x)", "brasp:Y(i) := 0"),
        ('fo:exists x. Q_"\'\x1b"(x) & x % 2 = 0', 'fo:exists x. Q_"-"(x) & false'),
        ("fo:forall x. false", "fo:false"),
        ('fo:# 100% \\c $HOME `é`\n\texists x. Q_"\\\\"(x)\n', "fo:false"),
        ("fo:exists x, y. x < y & Q_\u1100(x) & Q_\u1161(y)", "fo:false"),
        ("fo:alphabet a b long\nexists x, y. x < y", "fo:exists x. Q_long(x)"),
    ],
)
def test_the_printed_commands_replay_a_refutation(left, right):
    said = command("equiv", left, right, *["--alphabet", "a,b"] * ("alphabet" in left)).stdout
    assert "\x1b" not in said
    prefix = "replay: starfree"
    lines = [line.removeprefix(prefix) for line in said.splitlines() if line.startswith(prefix)]
    runs = (tool("sh", "-c", f'"$0" -m starfree {line}', sys.executable) for line in lines)
    assert [run.returncode for run in runs] == [0, 1]


@pytest.mark.parametrize(
    ("body", "limit", "reason"),
    [
        ("time.sleep(100)", ["--timeout", 2], "time limit"),
        ("kept = b'x' * 2**28; time.sleep(100)", ["--memory", 100], "memory limit"),
        ("os.kill(os.getpid(), 9)", [], "the system ended"),
    ],
)
def test_limits_hold_where_nothing_polls(body, limit, reason):
    done = sabotaged(body, *limit)
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["alphabet"]) == (3, "unknown", ["l", "r"])
    assert reason in result["reason"]


@pytest.mark.parametrize("body", ["1 / 0", "os._exit(1)"])
def test_a_crash_is_not_a_refutation(body):
    done = sabotaged(body)
    assert (done.returncode, done.stdout) == (2, "")
    assert "internal error" in done.stderr


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_progress_is_shown_and_a_signal_leaves_no_process(sent, code):
    terminal, screen = pty.openpty()
    arguments = [sys.executable, "-m", "starfree", "equiv", *BLOW_UP, "--timeout", "600"]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=screen,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(screen)
        assert b"1 s: " in os.read(terminal, 200)
        process.send_signal(sent)
        assert process.communicate(timeout=30)[0] == b""  # ends when no process holds the pipe
    os.close(terminal)
    assert process.returncode == code


@pytest.mark.parametrize(("no_color", "start"), [("", b"\x1b[1;32mproved"), ("1", b"proved")])
def test_colour_on_a_terminal(no_color, start):
    terminal, screen = pty.openpty()
    arguments = [sys.executable, "-m", "starfree", "empty", "fo:false"]
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(arguments, stdout=screen, env=environment, check=True, timeout=60)
    assert os.read(terminal, 200).startswith(start)
    os.close(screen)
    os.close(terminal)


def test_heavy_libraries_are_imported_only_when_used():
    script = "import sys, starfree.cli; print({'lark', 'pysat', 'z3', 'numpy'} & set(sys.modules))"
    assert tool(sys.executable, "-c", script).stdout == "set()\n"


def test_the_first_proof_imports_nothing_heavy_that_it_has_no_use_for():
    unused = {
        *("concurrent.futures", "logging", "numpy", "pysat", "subprocess", "tempfile", "z3"),
        *("hashlib", "shutil", "starfree.cli.replay", "starfree.service"),
        *("starfree.circuit", "starfree.models", "starfree.proof", "starfree.results.descriptions"),
        *("starfree.languages.ltl", "starfree.languages.re", "starfree.engines.counting"),
    }
    proof = "equiv", PROGRAM, FORMULA
    log = tool(sys.executable, "-X", "importtime", "-m", "starfree", *proof).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "starfree.api.procedure" in imported  # so the worker's imports are in the log too
    assert not imported & unused


def test_a_section_of_settings_is_imported_only_when_it_is_read():
    script = """
import sys
from starfree.core.configuration import current
current().changed({"smt.weight_limit": 1}).portfolio
print(*(name.rpartition(".")[2] for name in sys.modules if ".configuration." in name))
"""
    assert tool(sys.executable, "-c", script).stdout == "smt portfolio\n"


def test_the_quick_exit_comes_after_the_other_exit_handlers(tmp_path):
    script = f"""
import atexit, os, sys
from starfree.__main__ import main
code = main()
atexit.register(os.rmdir, {str(tmp_path)!r})
sys.exit(code)
"""
    ended = subprocess.run([sys.executable, "-c", script, "empty", "fo:true"], capture_output=True)
    assert (ended.returncode, ended.stdout[:7]) == (1, b"refuted")
    assert not tmp_path.exists()


def test_the_library_survives_ctrl_c_inside_the_solver():
    script = """
import os, signal, subprocess, time
from pysat.examples.genhard import PHP
from pysat.solvers import Cadical195
from starfree.runtime.interrupts import keyboard_safe
signal.signal(signal.SIGINT, signal.default_int_handler)
solver = Cadical195(bootstrap_with=PHP(14).clauses)
for wait in (solver.solve, lambda: time.sleep(60)):
    try:
        with subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -INT {os.getpid()}"]), keyboard_safe():
            wait()
    except KeyboardInterrupt:
        print("stopped")
"""
    assert tool(sys.executable, "-c", script).stdout == "stopped\nstopped\n"
