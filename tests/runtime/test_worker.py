"""The worker process, also on a system that has neither /proc nor fork."""

import json
import operator
import os
import sys
from functools import partial

import pytest
from helpers import EXAMPLES, tool

from starfree.core.errors import InternalError
from starfree.runtime.job import WorkerDied
from starfree.runtime.worker import Worker


def script(code):
    """Work that a new interpreter can unpickle. The code gives the answer, and may `report`."""
    return partial(operator.call, Evaluated(f"lambda report: {code}"))


class Evaluated(str):
    def __reduce__(self):
        return eval, (str(self), {})


def test_one_process_does_many_jobs_under_the_callers_configuration(configure):
    setting = "__import__('starfree').core.configuration.current().portfolio.shallow_length"
    with Worker() as worker:
        pid = worker.submit(script("__import__('os').getpid()")).result()
        with pytest.raises(InternalError, match="ZeroDivisionError"):
            worker.submit(script("1 / 0")).result()
        configure({"portfolio.shallow_length": 77})
        job = worker.submit(script(f"report(1) or report(2) or report(b'file') or {setting}"))
        assert (job.result(), job.draft, job.file) == (77, 2, b"file")
        assert worker.submit(script("__import__('os').getpid()")).result() == pid != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("work", [lambda _: 1, script("(")], ids=["here", "there"])
def test_work_that_cannot_travel_is_a_death(work):
    with Worker() as worker, pytest.raises(WorkerDied):
        worker.submit(work).result()


# Python runs this as it starts. psutil stands for another system's way to measure a process.
LAPTOP = """
import builtins, os, sys, time
import psutil

psutil.PROCFS_PATH = os.path.join(os.path.dirname(__file__), "proc")
real_open = builtins.open

def hiding(path, *arguments, **settings):
    if str(path).startswith("/proc"):
        raise FileNotFoundError(path)
    return real_open(path, *arguments, **settings)

builtins.open = hiding
del os.fork, os.sched_getaffinity
if "starfree.runtime" in sys.orig_argv and os.environ["INSTEAD"]:
    import starfree.engines.portfolio.strategy as strategy
    strategy.solve = lambda *_: exec(os.environ["INSTEAD"])
"""


@pytest.fixture
def on_a_laptop(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LAPTOP)
    (tmp_path / "proc").symlink_to("/proc")

    def run(*arguments, instead=""):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "INSTEAD": instead}
        return tool(sys.executable, *arguments, env=environment)

    return run


@pytest.mark.parametrize(
    ("instead", "limit", "code", "reason"),
    [
        ("", [], 0, ""),
        ("time.sleep(100)", ["--timeout", 1], 3, "time limit"),
        ("kept = b'x' * 2**28; time.sleep(100)", ["--memory", 100], 3, "memory limit"),
    ],
)
def test_limits_are_hard_without_proc_and_fork(on_a_laptop, instead, limit, code, reason):
    sides = [EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.fo"]
    done = on_a_laptop("-m", "starfree", "equiv", *sides, "--json", *limit, instead=instead)
    assert (done.returncode, done.stderr) == (code, "")
    assert reason in json.loads(done.stdout).get("reason", "")


def test_memory_that_was_freed_counts_no_longer_without_proc(on_a_laptop):
    steps = (
        "from starfree.runtime.budget import Budget\n"
        "budget, kept = Budget(megabytes=50), b'x' * 2**27\n"
        "print(budget.spare_megabytes() < 0); del kept; print(budget.spare_megabytes() > 0)"
    )
    assert on_a_laptop("-c", steps).stdout.split() == ["True", "True"]


@pytest.mark.parametrize(("given", "threads"), [(None, "1"), ("3", "3")])
def test_numpy_gets_one_thread_unless_the_user_chooses(given, threads, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    if given:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", given)
    with Worker() as worker:
        asked = script("__import__('os').environ['OPENBLAS_NUM_THREADS']")
        assert worker.submit(asked).result() == threads
