"""The gate from end to end: verdicts, reports, limits, signals and Dask."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import EXAMPLES, command, tool

import starfree
from starfree.core.options import Options
from starfree.gate.entry import Entry, ErrorLimit
from starfree.gate.github import step_summary
from starfree.gate.manifest import read_manifest
from starfree.gate.report import judge
from starfree.gate.task import CheckOrder, CheckReply
from starfree.results.errors import ErrorCount
from starfree.testing import assert_equivalent

PASSING = {"left": "dyck2.brasp", "right": "dyck2.fo"}
FAILING = {"left": "dyck2.brasp", "right": "dyck2_bug.brasp"}
UNDECIDED = PASSING | {"engine": "bounded", "bound": 1}
BROKEN = {"left": "dyck2.brasp", "right": "missing.fo"}

# Python runs this as it starts. An input whose first line is `# do: CODE` then runs that code
# before it is decided, and one with `# becomes: TEXT` converts to that text.
SABOTAGE = """
import os, sys, time
if "starfree.runtime" in sys.orig_argv:
    import starfree, starfree.api.procedure as checking, starfree.api.conversions as converting
    decide, convert = checking.Check.decide, converting._convert

    def sabotaged(self, inputs):
        content = getattr(inputs[0], "content", b"")
        if isinstance(content, bytes) and content.startswith(b"# do: "):
            exec(content.splitlines()[0][6:])
        return decide(self, inputs)

    def miscompiled(spec, to, *others):
        line = spec.vocabulary.source.text.splitlines()[0]
        if "becomes" in line:
            return starfree.parse(line[11:], to.kind)
        return convert(spec, to, *others)

    checking.Check.decide, converting._convert = sabotaged, miscompiled
"""


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Gives a check that passes, after it has run a line of Python."""
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def check(code, **keys):
        path = Path(f"sabotaged{len(os.listdir())}.fo")
        path.write_text(f"# do: {code}\nfalse")
        return {"left": path.name, "query": "empty", **keys}

    return check


def write_manifest(checks, path="starfree.toml"):
    tables = ("".join(f"{k} = {json.dumps(v)}\n" for k, v in check.items()) for check in checks)
    Path(path).write_text("".join(f"[[check]]\n{table}" for table in tables))


def gate(checks, *arguments, **settings):
    write_manifest(checks)
    return command("gate", *arguments, **settings)


def outcomes(checks, *arguments, **settings):
    done = gate(checks, "--json", *arguments, **settings)
    assert done.stderr == ""
    return done.returncode, json.loads(done.stdout)["checks"]


def statuses(reports):
    return [report["status"] for report in reports]


@pytest.mark.parametrize(
    ("checks", "code", "wanted"),
    [
        ([PASSING], 0, ["passed"]),
        ([UNDECIDED, PASSING], 3, ["undecided", "passed"]),
        ([FAILING, UNDECIDED], 1, ["failed", "undecided"]),
        ([BROKEN, FAILING, PASSING], 2, ["error", "failed", "passed"]),
    ],
)
def test_every_check_runs_and_the_worst_gives_the_exit_code(checks, code, wanted):
    done = gate(checks, "--json", "--jobs", 2)
    said = json.loads(done.stdout)
    assert (done.returncode, statuses(said["checks"])) == (code, wanted)
    assert (said["status"], done.stderr) == (wanted[0], "")


def test_the_example_passes():
    """In this process, since starting a worker for each check takes longer than the checks."""
    entries = read_manifest("starfree.toml", {"jobs": 1})
    reports = [judge(entry, CheckOrder.of(entry).perform(lambda _: None)) for entry in entries]
    assert [report.details for report in reports if report.status != "passed"] == []
    names = {report.name for report in reports}
    assert {f"compile {p.name} to transformer" for p in EXAMPLES.glob("*.brasp")} <= names


def test_a_failure_shows_its_traces_and_commands_that_replay_it():
    said = gate([FAILING, PASSING | {"max_length": 3}, {"left": "fo:false", "right": "fo:false"}])
    assert 'expected a proof, but refuted by "lllrr"' in said.stdout
    assert "[ ] marks where the two first part: Open2" in said.stdout
    assert "proved for lengths up to 3 only" in said.stdout
    assert said.stdout.endswith("3 checks: 2 passed, 1 failed\n")
    replays = re.findall(r"replay: starfree (.*)", said.stdout)
    assert [command(*line.split()).returncode for line in replays] == [1, 0]


ENTRY = Entry("name", 1, "equiv", (), None, "proved", None, Options())
FOUND = starfree.Counterexample(("a", "b"), ((), ("p",)), "left")


@pytest.mark.parametrize(
    ("word", "found", "status"),
    [
        (None, FOUND, "passed"),
        ("ab{p}", FOUND, "passed"),
        ("a, b{p}", FOUND, "passed"),
        ("ab", FOUND, "failed"),
        ("", FOUND, "failed"),
        ("", replace(FOUND, symbols=(), props=()), "passed"),
        (None, None, "failed"),
        (None, replace(FOUND, replayed=False), "undecided"),
        (None, replace(FOUND, shortest=False), "passed"),
        ("ab{p}", replace(FOUND, shortest=False), "undecided"),
    ],
)
def test_an_expected_refutation(word, found, status):
    result = starfree.Result("refuted" if found else "proved", found, alphabet=("a", "b"))
    assert judge(replace(ENTRY, expect="refuted", word=word), CheckReply(result)).status == status


def test_compiling_proves_the_saved_form():
    checks = [
        {"left": "dyck2.brasp", "compile": "fo"},
        {"left": "dyck2.fo", "compile": "dfa"},
        {"left": "brasp:Y(i) := Q_a(i)", "compile": "brasp", "at": "first", "alphabet": "a,b"},
        {"left": "brasp:Q_EOS(i)\nY(i) := !Q_a(i)", "compile": "transformer", "alphabet": "a,b"},
        {"left": "dyck2.fo", "compile": "ltl"},
        {"left": "re:a*b*", "compile": "crasp"},
        {"left": "re:(ab)*", "compile": "transformer", "shallow": True},
    ]
    before = {*os.listdir(), "starfree.toml"}
    code, reports = outcomes(checks)
    assert (code, [r["result"]["empty_word"] for r in reports]) == (
        0,
        [False, True, False, True, False, False, False],
    )
    assert set(os.listdir()) == before


def test_masks_are_kept_to():
    masks = [{"masks": "leftmost"}, {"masks": "non-strict"}]
    checks = [
        {"left": left, "compile": "brasp"} | m for m in masks for left in ("re:a+b+", "re:(ab)+")
    ]
    _, reports = outcomes(checks)
    assert statuses(reports) == ["passed", "error", "passed", "error"]
    assert "leftmost attention is not enough" in reports[1]["message"]
    assert "non-strict masks are not enough" in reports[3]["message"]


def test_a_limit_on_the_rate_of_errors():
    """One word of each length from 2 on is wrong, which at length 2 is a quarter."""
    check = {"query": "errors", "left": "re:[ab]*", "right": "re:!(aa+)&[ab]*", "max_length": 5}
    done = gate([check | {"max_error_rate": 0.25}, check | {"max_error_rate": 0.2}])
    assert done.returncode == 1
    assert "wrong on at most 25% of the words of each length up to 5" in done.stdout
    assert "wrong on more than 20% of the words of length 2" in done.stdout
    assert "wrong at least" in done.stdout


@pytest.mark.parametrize(
    ("least", "most", "status"), [(0, 30, "passed"), (30, 31, "undecided"), (31, 100, "failed")]
)
def test_only_rigorous_bounds_meet_a_rate(least, most, status):
    row = ErrorCount(2, 100, least, most, samples=50, wrong_samples=0)
    errors = starfree.Errors((row,), (), starfree.Result("unknown"))
    assert judge(replace(ENTRY, error_limit=ErrorLimit(0.3)), CheckReply(errors)).status == status


@pytest.mark.usefixtures("sabotage")
def test_a_wrong_compiler_is_caught():
    Path("wrong.fo").write_text("# becomes: forall x. Q_a(x)\nforall x. Q_a(x) | last(x)")
    Path("flips.fo").write_text("# becomes: true\nexists x. true")
    Path("loses.fo").write_text("# becomes: Y(i) := 1\ntrue")
    loses = {"left": "loses.fo", "compile": "brasp"}
    checks = [{"left": f"{stem}.fo", "compile": "fo"} for stem in ("wrong", "flips")]
    code, reports = outcomes([*checks, loses, loses | {"nonempty": True}], "--alphabet", "a,b")
    assert (code, statuses(reports)) == (1, ["failed", "failed", "failed", "passed"])
    assert reports[0]["result"]["counterexample"]["symbols"] == ["b"]
    assert "changes the verdict on the empty word" in reports[1]["message"]
    assert "loses the verdict on the empty word" in reports[2]["message"]


def test_paths_on_the_command_line_are_not_relative_to_the_manifest():
    os.mkdir("ci")
    check = {"left": "../dyck2.brasp", "right": "../dyck2_bug.brasp", "emit": "q.cnf", "bound": 2}
    write_manifest([check], "ci/gate.toml")
    assert (
        command("gate", "ci/gate.toml", "--assume", "dyck2.fo", "--max-length", 4).returncode == 0
    )
    assert "p cnf" in Path("ci/q.cnf").read_text()
    piped = command("gate", "ci/gate.toml", "--assume", "fo:-", input="forall x. Q_r(x)")
    assert piped.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nowhere.toml"], "nowhere.toml: cannot be read"),
        (["--jobs", 0], "1 or more"),
        (["--timeout", "soon"], "a number above 0"),
        (["--junit", "dyck2.fo"], "is an input"),
        (["--junit", "dyck2_bug.brasp"], "is for a brasp file"),
        (["--dask", ""], "no address"),
    ],
)
def test_bad_usage(arguments, said):
    done = gate([PASSING | {"timeout": 5}], "--json", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_junit():
    assert gate([PASSING, FAILING, UNDECIDED, BROKEN], "--junit", "out.xml").returncode == 2
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error", "error"]
    assert "Open2" in suite[1][0].text


def test_a_report_that_cannot_be_written_is_an_error():
    done = gate([PASSING], "--junit", "nowhere/out.xml")
    assert (done.returncode, "1 passed" in done.stdout) == (2, True)
    assert "cannot be written" in done.stderr


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_names_and_symbols_stay_text(as_json, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("earlier\n")
    odd = "::warning::x\n\n::notice::y\r##[group]%0A\x1b\x01\ufffe\u2028]]><b>&`|,"
    Path(os.fsdecode(odd.encode() + b"\xff.fo")).write_text(f"exists x. Q_{json.dumps(odd)}(x)")
    checks = [
        {"left": "::*.fo", "query": "empty"},
        {"left": "fo:  ::warning::z", "query": "empty", "name": odd},
    ]
    done = gate(checks, "--junit", "out.xml", *as_json)
    log = done.stdout + done.stderr
    commands = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    shape = r"::error file=starfree\.toml,line=(\d),title=[^:,]*::(?:[^%]|%25|%0A)*"
    assert [re.fullmatch(shape, line)[1] for line in commands] == ["1", "4"]
    assert "##[" not in log
    assert log.replace("\n", "").isprintable()
    if as_json:
        assert json.loads(done.stdout)["checks"][0]["result"]["alphabet"] == [odd]
    cases = ElementTree.parse("out.xml").iter("testcase")
    assert ["]]><b>&" in case.get("name") for case in cases] == [True, True]
    earlier, summary = Path("summary.md").read_text("utf-8").split("\n\n", 1)
    assert (earlier, "\n\n" in summary.strip()) == ("earlier", False)
    page = ElementTree.fromstring(f"<div>{summary.replace('<br>', '')}</div>")
    assert [bold.text for bold in page.iter("b")] == ["failed", "error"]


def test_a_bad_manifest_is_annotated_and_gives_no_command(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    Path("starfree.toml").write_text("\n::warning::x")
    done = command("gate")
    assert done.stdout.startswith("::error file=starfree.toml,line=2,")
    assert (done.returncode, re.findall(r"(?m)^\s*::", done.stderr)) == (2, [])


def test_a_step_summary_stays_under_its_limit():
    summary = step_summary("starfree.toml", [judge(ENTRY, CheckReply(error="<" * 1000))] * 1000)
    assert len(summary.encode()) < 2**20
    assert summary.count("The log has the rest") == 2


def test_limits_and_crashes_touch_one_check_alone(sabotage):
    cases = [
        (sabotage("time.sleep(100)", timeout=0.5), "undecided", "time limit"),
        (sabotage("kept = b'x' * 2**28; time.sleep(100)", memory=100), "undecided", "memory limit"),
        (sabotage("1 / 0"), "error", "ZeroDivisionError"),
        (sabotage("os._exit(0)"), "error", "died"),
        (sabotage("os.kill(os.getpid(), 9)"), "undecided", "the system ended"),
        (sabotage("os.write(1, b'noise')"), "passed", "proved"),
    ]
    code, reports = outcomes([check for check, _, _ in cases])
    assert (code, statuses(reports)) == (2, [status for _, status, _ in cases])
    for report, (_, _, said) in zip(reports, cases, strict=True):
        assert said in report["message"]


def test_checks_run_at_the_same_time(sabotage, tmp_path):
    os.mkfifo(pipe := tmp_path / "meeting")  # opening one end waits for the other
    checks = [sabotage(f"open({str(pipe)!r}, {mode!r})", timeout=30) for mode in "rw"]
    assert outcomes(checks, "--jobs", 2)[0] == 0


def test_a_check_has_one_process_unless_the_manifest_says_otherwise(sabotage):
    checks = [
        sabotage("assert self._options.jobs == 1"),
        sabotage("assert self._options.jobs == 3", jobs=3),
    ]
    assert outcomes(checks, "--jobs", 2)[0] == 0


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getppid(), 9); sum(range(10**10))"])
def test_what_a_check_starts_ends_with_it(ending, sabotage, tmp_path):
    """The sum stands for a solver: it lets no other thread run."""
    start = "os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '100')"
    gate([sabotage(f"print({start}, file=open('{tmp_path}/pid', 'w'), flush=True); {ending}")])
    eventually(lambda: not is_running(int((tmp_path / "pid").read_text())))


def test_a_module_in_the_project_is_not_imported_by_a_check():
    Path("lark.py").write_text("raise SystemExit(0)")
    write_manifest([PASSING])
    assert tool(sys.executable, "-P", "-m", "starfree", "gate").returncode == 0


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    return tool("ps", "-o", "stat=", "-p", pid).stdout.strip()[:1] not in ("", "Z")


def interrupt(sent, sabotage, folder, *arguments):
    """Signal a gate whose checks hang. Gives its exit code, and the processes of two checks."""
    (marks := folder / "marks").mkdir()
    hang = f"open(f'{marks}/{{os.getpid()}}', 'w'); time.sleep(100)"
    write_manifest([sabotage(hang, timeout=90)] * 3)
    with subprocess.Popen(
        [sys.executable, "-m", "starfree", "gate", "--jobs", "2", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            eventually(lambda: len(os.listdir(marks)) == 2)
            process.send_signal(sent)
            assert process.communicate(timeout=30)[0] == b""
        finally:
            process.kill()
    pids = " ".join(os.listdir(marks)).split()
    assert len(pids) == 2
    return process.returncode, pids


def test_ctrl_c_leaves_no_process(sabotage, tmp_path):
    code, pids = interrupt(signal.SIGINT, sabotage, tmp_path)
    assert (code, list(filter(is_running, pids))) == (130, [])


def test_the_checks_of_a_killed_gate_end(sabotage, tmp_path):
    code, pids = interrupt(signal.SIGKILL, sabotage, tmp_path)
    assert code == -signal.SIGKILL
    eventually(lambda: not any(map(is_running, pids)))


def test_other_commands_do_not_import_the_gate():
    script = "import sys, starfree.cli; print([m for m in sys.modules if '.gate' in m])"
    assert tool(sys.executable, "-c", script).stdout == "[]\n"


needs_dask = pytest.mark.skipif(
    not find_spec("distributed") and not os.environ.get("STARFREE_REQUIRE_PEERS"),
    reason="distributed is not installed",
)

# It stops when its standard input ends, or after two minutes. Every port is on the loopback.
CLUSTER = """
import asyncio, contextlib, select, sys
from distributed import Scheduler, Worker

async def main():
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with contextlib.AsyncExitStack() as stack:
        scheduler = await stack.enter_async_context(Scheduler(port=0, **local))
        for _ in range(int(sys.argv[1])):
            await stack.enter_async_context(Worker(scheduler.address, nthreads=1, **local))
        print(scheduler.address, flush=True)
        await asyncio.to_thread(select.select, [sys.stdin], [], [], 120)

asyncio.run(main())
"""


@contextmanager
def cluster(folder, workers):
    (elsewhere := folder / "elsewhere").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER, str(workers)],
        cwd=elsewhere,
        env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(elsewhere)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("tcp://127.0.0.1:")
            yield address
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=10)
            process.kill()


@needs_dask
def test_on_a_cluster_that_cannot_see_the_files(sabotage, tmp_path, monkeypatch):
    monkeypatch.setenv("PLACE", "cluster")
    with cluster(tmp_path, workers=2) as address:
        monkeypatch.setenv("PLACE", "gate")
        checks = [
            sabotage("assert os.environ['PLACE'] == 'cluster'"),
            FAILING,
            FAILING | {"assume": "dyck2.fo", "max_length": 4, "emit": "q.cnf"},
            {"left": "dyck2.brasp", "compile": "fo"},
            sabotage("time.sleep(100)", timeout=0.5),
            sabotage("os._exit(0)"),
        ]
        code, reports = outcomes(checks, "--dask", address)
        wanted = ["passed", "failed", "passed", "passed", "undecided", "error"]
        assert (code, statuses(reports)) == (2, wanted)
        assert reports[1]["result"]["counterexample"]["symbols"] == list("lllrr")
        assert "p cnf" in Path("q.cnf").read_text()

        code, pids = interrupt(signal.SIGINT, sabotage, tmp_path, "--dask", address)
        assert code == 130
        eventually(lambda: not any(map(is_running, pids)))


@needs_dask
def test_a_cluster_that_cannot_run_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "2s")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = gate([PASSING], "--dask", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot reach a Dask scheduler" in done.stderr
    with cluster(tmp_path, workers=0) as address:
        done = gate([PASSING], "--dask", address)
    assert (done.returncode, "has no workers" in done.stderr) == (2, True)


def test_dask_is_not_installed():
    script = "import sys, starfree.cli as c; sys.modules['distributed'] = None; sys.exit(c.main())"
    write_manifest([PASSING])
    done = tool(sys.executable, "-c", script, "gate", "--dask", "unused")
    assert (done.returncode, "starfree[dask]" in done.stderr) == (2, True)


def test_assert_equivalent():
    assert_equivalent("dyck2.brasp", starfree.load("dyck2.fo"), timeout=30)
    with pytest.raises(AssertionError, match=r'(?s)refuted by the word "lllrr".*Open2.*\[1\]'):
        assert_equivalent("dyck2.brasp", "dyck2_bug.brasp")
    with pytest.raises(AssertionError, match=r"unknown: .*bound"):
        assert_equivalent("dyck2.brasp", "dyck2.fo", engine="bounded", bound=1)
