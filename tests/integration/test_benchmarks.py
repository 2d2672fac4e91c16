"""The benchmark command measures, checks and reports."""

import json
import sys
from xml.etree import ElementTree

import answers
import psutil
import pytest
from families import FAMILIES, named
from helpers import ROOT, needs, tool
from measure import Run, measure
from suites import HARD_SIZES, RULE_SIZES, SIZES, Instance, Prepared, Suite, gate
from targets import targets
from timing import once
from tools import Mode, Tool

import starfree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


def benchmark(folder, *arguments):
    done = tool(sys.executable, ROOT / "benchmarks/run.py", "--out", folder, *arguments)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads((folder / "results.json").read_text())


def outcomes(results):
    return {(run["instance"], run["tool"], run["outcome"]) for run in results["runs"]}


@needs("mona")
@needs("yosys-abc")
@needs("ltlf2dfa")
def test_a_run_in_two_parts_gives_one_report(tmp_path):
    only = ["--only", "stair_8", "--only", "counter_4", "--limit", 60]
    assert (
        benchmark(tmp_path, "brasp", *only, "--tool=starfree", "--tool=mona", "--tool=abc")[0] == 0
    )
    (tmp_path / "until.ltlf").write_text("a U (b & X[!] c)")
    code, results = benchmark(tmp_path, "ltlf", "--ltlf", tmp_path)
    assert code == 0
    assert outcomes(results["brasp"]) >= {
        (name, who, "solved")
        for name in ("stair_8", "counter_4")
        for who in ("starfree", "MONA", "ABC")
    }
    assert outcomes(results["ltlf"]) >= {("until", who, "solved") for who in ("starfree", "Spot")}
    report = (tmp_path / "report.md").read_text("utf-8")
    assert "| one core: decides every pair that a peer does | 2 of 2 | yes |" in report
    assert "| finishes every formula that Spot does | 1 of 1 | yes |" in report
    assert report.count("| start-up |") == 2
    assert "MONA (2)" in ElementTree.parse(tmp_path / "brasp.svg").getroot().itertext()


def test_a_wrong_answer_fails_the_run(tmp_path):
    for side, text in zip("ab", named("dyck2_deeper_1"), strict=False):
        (tmp_path / f"deeper_{side}.brasp").write_text(text)
    (tmp_path / "expected.json").write_text('[{"name": "deeper", "shortest": 5}]')
    code, results = benchmark(tmp_path, "pairs", "--pairs", tmp_path, "--tool", "starfree")
    assert (code, outcomes(results["pairs"])) == (1, {("deeper", "starfree", "wrong")})


def shell(name, **scripts):
    """A peer whose modes are shell scripts, with the instance's name as $0."""
    modes = [Mode(k, lambda q, s=s: ["-c", s, *q.files]) for k, s in scripts.items()]
    return Tool(name, "sh", tuple(modes), lambda output: answers.exactly(int(output)))


def measured(tools, names):
    instances = [Instance(n, lambda _, n=n: Prepared((n,), None), n[0]) for n in names]
    return [[run.outcome for run in runs] for runs in measure(Suite("", instances, tools), 1)]


def test_a_peer_skips_a_family_after_two_misses_in_a_row():
    peer = shell("peer", only="case $0 in a2|a5|b1) echo 1;; *) false;; esac")
    found = measured((peer,), ["a1", "a2", "a3", "a4", "a5", "b1"])
    assert found == [["missed"], ["solved"], ["missed"], ["missed"], ["skipped"], ["solved"]]


def test_a_slower_mode_is_stopped_and_tools_are_checked_against_each_other():
    tools = (shell("one", quick="echo 1", slow="sleep 9; echo 1"), shell("other", only="echo 2"))
    assert measured(tools, ["a"]) == [["wrong", "slower", "wrong"]]


def test_memory_is_summed_over_processes_and_none_outlives_the_limit():
    script = (
        "import os, time; os.fork(); held = b'x' * 80 * 2**20;"
        " print(os.getpid(), flush=True); time.sleep(60)"
    )
    timed = once([sys.executable, "-S", "-c", script], 2)
    assert timed.code < 0
    assert 160 < timed.megabytes < 220
    left = [p for p in psutil.process_iter(["status"]) if str(p.pid) in timed.output.split()]
    alive = psutil.wait_procs([p for p in left if p.info["status"] != "zombie"], timeout=2)[1]
    assert all(process.status() == "zombie" for process in alive)


def test_targets_take_the_best_peer_and_a_miss_fails_them():
    times = {
        "starfree": {"easy": 0.2, "a": 1.0, "b": 0.5},
        "automaton engine": {"easy": 0.2, "a": 0.1},
        "MONA": {"easy": 0.1, "a": 2.0, "b": 9.0},
        "ABC": {"easy": 5.0, "a": 3.0, "b": 4.0},
    }
    runs = [Run(name, who, "", "solved", s) for who in times for name, s in times[who].items()]
    assert [target[1:] for target in targets("brasp", runs)] == [
        ("3 of 3", True),
        ("4.00 times, in the geometric mean of 2", False),
        ("20.00 times, in the geometric mean of 1; no answer for `b`", False),
    ]


def test_the_suite_has_every_family():
    assert SIZES.keys() | HARD_SIZES.keys() | RULE_SIZES.keys() == FAMILIES.keys()
    assert sum(map(len, HARD_SIZES.values())) == 31
    assert sum(map(len, SIZES.values())) == 51


def test_the_gate_suite_compiles_and_proves():
    suite = gate(["dyck2_2"])
    ((run,),) = measure(suite._replace(tools=suite.tools[:1]), 1)
    assert (run.outcome, run.answer) == ("solved", answers.EQUIVALENT)


@pytest.mark.parametrize(
    "name",
    [
        "reworked_9",
        "churned_7",
        "buried_7_5",
        "registers_2",
        "keyed_2",
        "distinct_4",
        "deadline_3",
        "declared_2",
        "locks_2",
        "answered_2",
    ],
)
def test_small_members_of_the_hard_families_have_their_answers(name):
    *sides, shortest = named(name)
    result = starfree.equivalent(*(f"brasp:{text}" for text in sides), engine="automaton")
    assert result.verdict == ("refuted" if shortest else "proved")
    assert not shortest or result.counterexample.length == shortest
