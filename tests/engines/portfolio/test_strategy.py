"""How the engines share the time and the cores, and the cross-check."""

import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from random import Random
from types import SimpleNamespace

import families
import pytest
from helpers import EXAMPLES, command, refusal
from softmax_models import random_model

import starfree
from starfree.circuit.graph import Circuit
from starfree.core.configuration import configured, current
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.engines import induction
from starfree.engines.automaton import abstraction
from starfree.engines.automaton import product as automaton
from starfree.engines.evidence import Evidence
from starfree.engines.induction.passes import Passes
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.miter import miter_of
from starfree.engines.portfolio import portfolio as race
from starfree.engines.portfolio.race import Race
from starfree.runtime.budget import Budget, out_of_memory
from starfree.runtime.cores import cores
from starfree.runtime.progress import pace
from starfree.runtime.scheduler import Scheduler

PROGRAM, FORMULA, BUG = (EXAMPLES / f"dyck2{end}" for end in (".brasp", ".fo", "_bug.brasp"))


def pair(name):
    return [f"brasp:{text}" for text in families.named(name)[:2]]


@pytest.fixture
def children(monkeypatch):
    """The processes that get started, however few cores there are."""
    started, real = [], subprocess.Popen

    def popen(*arguments, **settings):
        started.append(real(*arguments, **settings))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.setattr(race, "cores", lambda: 2)
    threads = threading.active_count()
    yield started
    assert all(child.returncode is not None for child in started)
    assert threading.active_count() == threads


def stalled(_, __, budget, *___, backward=False):
    while budget.remaining():
        time.sleep(0.002)
        Budget().check()
    return EngineResult("automaton", reason="it stalled")


@pytest.fixture
def only_a_second_process_answers(monkeypatch, configure):
    configure({"portfolio.one_process": 0.0})
    monkeypatch.setattr(automaton, "decide", stalled)
    monkeypatch.setattr(induction, "decide", stalled)


@pytest.mark.parametrize("name", ["refactored_60", "recall_9", "window_100"])
def test_auto_proves_what_the_forward_automaton_cannot(name, children):
    with configured(current().changed({"constructions.backward": False})):
        forward = starfree.equivalent(*pair(name), engine="automaton", timeout=0.7, jobs=1)
    assert forward.verdict == "unknown"
    for jobs in (1, 2):
        assert starfree.equivalent(*pair(name), jobs=jobs)
        assert len(children) < jobs


def test_a_check_that_ends_in_time_starts_no_process(children, configure):
    configure({"portfolio.one_process": 50.0})
    assert starfree.equivalent(PROGRAM, FORMULA)
    assert starfree.equivalent(PROGRAM, FORMULA, cross_check=True)
    assert not children


def test_a_second_process_proves_and_refutes(children, only_a_second_process_answers):
    result = starfree.equivalent(PROGRAM, FORMULA, assume="ltl:F r", verbose=True)
    assert (result.verdict, result.engine, len(children)) == ("proved", "induction", 1)
    assert any("in a second process): proved" in note for note in result.notes)
    assert starfree.equivalent(*pair("counter_3")).counterexample.length == 32


@pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="it needs fork and two cores")
def test_the_command_gives_induction_a_process_from_the_start():
    done = command("equiv", *pair("recall_14"), "--verbose")
    assert re.search(r"induction \(0.00 s, and [0-9.]+ s in a second process", done.stdout)
    assert done.returncode == 0


def test_a_second_process_ends_with_the_time(children):
    result = starfree.equivalent(*pair("counter_26"), timeout=2)
    assert (result.verdict, result.reason) == ("unknown", "the time limit of 2 s was reached")


@pytest.mark.parametrize("executable", ["/no/such/python", os.devnull, "false", "", None])
def test_the_check_goes_on_without_a_second_process(executable, children, monkeypatch, configure):
    monkeypatch.setattr(sys, "executable", executable)
    configure({"portfolio.one_process": 0.0})
    assert starfree.equivalent(*pair("moved_40"))


@pytest.mark.parametrize("count", range(1, 6))
def test_ctrl_c_while_a_thread_starts_leaves_nothing_behind(
    count, children, only_a_second_process_answers, monkeypatch
):
    threads, real = [], threading.Thread.start

    def start(thread):
        real(thread)
        threads.append(thread)
        if len(threads) == count:
            raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", start)
    with pytest.raises(KeyboardInterrupt):
        starfree.equivalent(*pair("dyck2_3"))
    assert not any(thread.is_alive() for thread in threads)


def test_a_frozen_application_is_not_started_again(children, monkeypatch, configure):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    configure({"portfolio.one_process": 0.0})
    assert starfree.equivalent(*pair("moved_40"))
    assert not children


@pytest.mark.parametrize("cross_check", [False, True])
def test_engines_that_ran_out_of_memory_together_start_again_alone(cross_check, monkeypatch):
    starts = []

    def starved_at_first(name, engine):
        def decide(*arguments, **direction):
            starts.append((name, *direction))
            crowded = starts.count(starts[-1]) == 1
            return (
                EngineResult(name).stopped(out_of_memory(500))
                if crowded
                else engine(*arguments, **direction)
            )

        return decide

    for module, name in (
        (automaton, "decide"),
        (induction, "decide"),
    ):
        engine = starved_at_first(f"{module.__name__}.{name}", getattr(module, name))
        monkeypatch.setattr(module, name, engine)
    assert starfree.equivalent(*pair("dyck2_3"), memory=500, jobs=1, cross_check=cross_check)
    assert len(starts) > len(set(starts))


def test_a_bound_on_the_length_does_not_hinder_the_abstraction():
    tops = (top.split("\n", 3)[3].replace("Q_a", "W") for top in families.stair(40)[:2])
    tops = (f"W(i) := Y(i) & !Q_c(i)\n{top}" for top in tops)
    texts = map(str.__add__, families.recall(8), tops)
    sides = tuple(starfree.parse(text, "brasp") for text in texts)
    signature = Signature(sides[0].alphabet, ())
    question = Problem("equiv", sides, signature, max_length=10**30)
    passes = Passes(miter_of(question, Circuit(signature, Budget(20), marks_vectors=True)))
    passes.run()
    assert abstraction.decide(passes.reduced().miter).proved


def test_verbose_says_what_each_engine_did(monkeypatch):
    monkeypatch.setattr(automaton, "decide", stalled)
    plain = starfree.equivalent(*pair("moved_40"), jobs=1).notes
    notes = starfree.equivalent(*pair("moved_40"), jobs=1, verbose=True).notes
    assert notes[: len(plain)] == plain
    said = {note.split(" (")[0]: note.split("): ")[1] for note in notes[len(plain) :]}
    assert said["automaton"] == "was stopped"
    assert said["induction"].startswith("proved; merged ")
    (note,) = starfree.equivalent(PROGRAM, BUG, engine="bounded", verbose=True).notes
    assert "found a counterexample" in note


def test_a_cross_check_names_what_both_engines_rest_on():
    result = starfree.equivalent(*pair("dyck2_3"), cross_check=True)
    assert (result.verdict, result.engine, result.notes) == ("proved", "automaton+induction", ())
    (note,) = starfree.equivalent(PROGRAM, FORMULA, cross_check=True).notes
    assert "dyck2.fo to its minimal DFA" in note
    model = starfree.convert(PROGRAM, "transformer")
    *account, note = starfree.equivalent(PROGRAM, model, cross_check=True, verbose=True).notes
    assert "from weights to B-RASP" in note
    assert not any("time limit" in line for line in account)  # evaluation is not waited for
    marked = "brasp:Q_EOS(i)\nY(i) := rightmost [j<i, 1] Q_a(j) : 0"
    assert "markers" in starfree.equivalent(marked, "re:a+", cross_check=True).notes[-2]
    assert "engine" in str(refusal(starfree.empty, PROGRAM, cross_check=True, engine="bounded"))


def test_a_cross_check_says_when_a_program_has_no_circuit_of_its_own(configure):
    configure({"circuit.max_cases": -100})
    notes = starfree.equivalent(PROGRAM, PROGRAM, cross_check=True).notes
    assert any("dyck2.brasp to its minimal DFA" in note for note in notes)


def test_a_cross_check_refutes_with_the_least_word():
    found = starfree.equivalent(PROGRAM, BUG, cross_check=True).counterexample
    assert found == starfree.equivalent(PROGRAM, BUG).counterexample


@pytest.mark.parametrize(("failing", "other"), [(automaton, "induction"), (induction, "automaton")])
def test_one_proof_is_not_enough_for_a_cross_check(failing, other, monkeypatch):
    monkeypatch.setattr(
        failing, "decide", lambda *_, **__: EngineResult("some", reason="it gave up")
    )
    result = starfree.equivalent(PROGRAM, FORMULA, cross_check=True, max_length=3, jobs=1)
    assert result.verdict == "unknown"
    assert result.reason == f"only the {other} engine proved it; it gave up"


def test_engines_that_contradict_each_other_are_an_internal_error(monkeypatch):
    monkeypatch.setattr(automaton, "decide", lambda *_: EngineResult("automaton", proof=Evidence()))
    with pytest.raises(starfree.InternalError, match="contradict"):
        starfree.equivalent(PROGRAM, BUG, cross_check=True, jobs=1)


def test_turns_alternate_and_are_unwound():
    steps, unwound = [], []

    def work(name, count):
        try:
            while steps.count(name) < count:
                steps.append(name)
                time.sleep(0.03)
                Budget().check()
            return name
        finally:
            unwound.append(name)

    with Scheduler() as rota:
        rota.start("endless", lambda: work("endless", 10**9), 1)
        rota.start("short", lambda: work("short", 3), 1)
        while not rota.step()[1]:
            pass
    assert (steps[:2], unwound) == (["endless", "short"], ["short", "endless"])


def test_turns_share_the_time_by_their_latest_weights(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(
        "starfree.runtime.scheduler.time", SimpleNamespace(monotonic=lambda: clock.now)
    )

    def work():
        while True:
            clock.now += 1
            Budget().check()

    with Scheduler() as rota:
        rota.start("a", work, 4)
        rota.start("b", work, 1)
        early = [rota.step()[0] for _ in range(10)]
        rota.weigh("a", 0.25)
        rota.weigh("ended", 9)
        late = [rota.step()[0] for _ in range(10)]
    assert (early.count("a"), late.count("a")) == (8, 2)


def test_turns_go_to_the_task_that_is_nearer_its_end_and_none_starves(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(
        "starfree.runtime.scheduler.time", SimpleNamespace(monotonic=lambda: clock.now)
    )

    def work(left):
        while True:
            pace(left)
            clock.now += 1
            Budget().check()

    with Scheduler(follows_progress=True) as scheduler:
        for name, left in (("near", 1), ("far", 3), ("hopeless", 10**6)):
            scheduler.start(name, lambda left=left: work(left), 1)
        turns = Counter(scheduler.step()[0] for _ in range(200))
    assert 2.5 < turns["near"] / turns["far"] < 3.5
    assert 10 < turns["hopeless"] < 20


@pytest.mark.parametrize(
    ("cleared", "translating", "stalled", "lends"),
    [
        (40, False, 600, True),
        (30, False, 600, False),
        (40, True, 600, False),
        (40, False, 0, False),
    ],
)
def test_an_enclosure_that_leads_and_advances_is_lent_the_first_core(
    cleared, translating, stalled, lends, configure
):
    configure({"portfolio.stalled": stalled})
    sides = random_model(Random(0), "ab"), starfree.parse("[ab]*", "re")
    problem = Problem("equiv", sides, Signature(("a", "b"), ()), max_length=8)
    whole = Race(problem, Options(), Budget(), lambda _: None)
    (member,) = (row for row in whole.waiting if row.name == "enclosure")
    whole.latest = {
        "enclosure": EngineResult("enclosure"),
        "evaluation": EngineResult("evaluation", 15),
        "translation": EngineResult("translation", reason=None if translating else "it gave up"),
    }
    job = SimpleNamespace(wait=lambda _: False, draft=EngineResult("enclosure", cleared))
    with race.Portfolio(whole) as portfolio:
        portfolio._scheduler.start("evaluation", lambda: None, 1)
        second = race._SecondProcess(race._Entrant(whole, member, "enclosure", 0), job)
        portfolio._listen(second)
        portfolio._turn_began -= 1
        assert (portfolio._pause(second) > 0) == lends
        whole.budget = Budget(0)
        assert portfolio._pause(second) == 0
        portfolio._scheduler.stop("evaluation")
