"""`starfree fuzz` passes sound code, and finds, shrinks and replays a bug that is planted."""

import json
import os
import shlex
import signal
from collections import namedtuple
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from random import Random

import pytest
from helpers import EFFORT, ROOT, command, needs

from starfree.circuit.kernel._kernel import FIRST, LAST
from starfree.cli import main
from starfree.core.options import ENGINES
from starfree.fuzz import campaign, examination
from starfree.fuzz.campaign import Campaign
from starfree.fuzz.cases import Trial
from starfree.fuzz.draws import Draw
from starfree.fuzz.generation import random_draw
from starfree.languages.terms import FALSE

STEP_SECONDS = 20  # so that a busy machine changes no answer

Bug = namedtuple("Bug", "target change")  # a name under `starfree`, and a function of its value


@contextmanager
def planted(*bugs):
    """The fuzzer's child processes are forked, so they have the bugs too."""
    with pytest.MonkeyPatch.context() as patch:
        for target, change in bugs:
            path, _, name = f"starfree.{target}".rpartition(".")
            owner = resolve_name(path)
            patch.setattr(owner, name, change(getattr(owner, name)))
        yield


def stops_early(decide):
    """The automaton engine looks no further than length 6."""

    def faulty(question, *rest, **more):
        return decide(replace(question, max_length=min(question.max_length or 6, 6)), *rest, **more)

    return faulty


def skips_the_base_case(possible):
    def faulty(self, given, *rest):
        return given not in ([FIRST], [LAST]) and possible(self, given, *rest)

    return faulty


def keeps_the_first_model(least):
    def faulty(self, blasting, ending, solver):
        solver.solve = lambda *_: False
        return least(self, blasting, ending, solver)

    return faulty


def drops_the_default(operation):
    return lambda self, look, value: operation(self, look._replace(default=FALSE), value)


def is_long(draw):
    """Two formulas that differ only where a factor of 7 to 11 letters occurs."""
    if {side.sample.kind for side in draw.sides.values()} != {"ltl"}:
        return False
    return (
        len(draw.words) > 11
        and len(draw.words[11]) < 12
        and not draw.options.keys() & {"max_length", "alphabet"}
    )


def only_engine(name, fits=lambda draw: True, switches=()):
    def narrowed(draw):
        options = {"engine": name} | ({"bound": 8} if name == "bounded" else {})
        plain = not any(side.route for side in draw.sides.values())
        trials, words = (Trial(options, tuple(switches)),), draw.words[11:13]
        return plain and fits(draw) and replace(draw, trials=trials, peers=(), words=words)

    return narrowed


def only_route(source, target):
    """Other routes are dropped: one that passes through this translation would take the blame."""

    def narrowed(draw):
        sides = {
            role: side._replace(route=(target,) if side.sample.kind == source else ())
            for role, side in draw.sides.items()
        }
        converts = any(side.route for side in sides.values())
        return converts and replace(draw, sides=sides, trials=(), peers=())

    return narrowed


# The suspect, the bug, and what is kept of each random draw so that the test is quick.
BUGS = {
    "automaton": (
        Bug("engines.automaton.product.search_product", stops_early),
        only_engine("automaton", is_long),
    ),
    "bounded": (
        Bug("engines.bounded.search._Search.least", keeps_the_first_model),
        only_engine("bounded"),
    ),
    "induction": (
        Bug("engines.induction.prover.InductionProver._possible", skips_the_base_case),
        only_engine("induction", is_long, ["short-samples", "sweeping-first"]),
    ),
    "ltl to brasp": (
        Bug("translate.ltl_to_brasp._LOOKUPS", lambda old: old | {"until": old["next"]}),
        only_route("ltl", "brasp"),
    ),
    "brasp to transformer": (
        Bug("translate.brasp_to_transformer._Compiler.operation", drops_the_default),
        only_route("brasp", "transformer"),
    ),
    "dfa to re": (
        # A superset of the language will do.
        Bug("translate.dfa_to_re.pruning.TRUTH", lambda real: {**real, "xor": (0, 1, 0, 0)}),
        only_route("dfa", "re"),
    ),
}
# Under these seeds the first case shows the bug. Any other seed only takes longer.
SEEDS = {"bounded": 15, "induction": 4, "ltl to brasp": 8, "brasp to transformer": 1}


@pytest.fixture
def narrow(monkeypatch):
    def to(narrowed):
        def draw(rng):
            while not (kept := narrowed(random_draw(Random(rng.random())))):
                pass
            return replace(kept, switches=())  # so that a new setting changes no draw

        monkeypatch.setattr(campaign, "next_draw", draw)

    return to


def replayed(folder):
    run = Campaign(STEP_SECONDS)
    run.replay(folder)
    return run


@pytest.mark.parametrize("suspect", BUGS)
def test_a_planted_bug_is_found_shrunk_and_replayed(
    suspect, narrow, configure, tmp_path, monkeypatch
):
    bug, narrowed = BUGS[suspect]
    narrow(narrowed)
    configure({"induction.max_effort": 1})  # later ones race IC3
    if suspect in ("automaton", "induction"):  # a long factor takes hundreds of steps to shrink
        smaller, steps = Draw.smaller, iter(range(60 * EFFORT, 0, -1))
        monkeypatch.setattr(Draw, "smaller", lambda draw: smaller(draw) if next(steps, 0) else ())
    with planted(bug):
        found = next(Campaign(STEP_SECONDS).search(SEEDS.get(suspect, 0), 100, tmp_path))
        assert found.suspect == suspect
        assert replayed(found.folder).findings == [found]
    assert not replayed(found.folder).findings
    drawn = campaign.next_draw(Random(found.folder.name)).sides.values()
    saved = [*found.folder.glob("left.*"), *found.folder.glob("right.*")]
    assert sum(len(path.read_bytes()) for path in saved) < sum(len(bytes(s.sample)) for s in drawn)


def test_a_crash_is_reported_with_the_command_that_replays_it(narrow, tmp_path, capsys):
    narrow(only_engine("automaton"))
    crash = Bug(
        "engines.automaton.product.search_product",
        lambda _: lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM),
    )
    with planted(crash):
        code = main(["fuzz", "--seed=15", "--seconds=0", "--json", f"--output={tmp_path / 'a b'}"])
        (found,) = json.loads(capsys.readouterr().out)["disagreements"]
        assert (code, found["suspect"]) == (1, "automaton")
        assert "crashes" in found["message"]
        assert main(shlex.split(found["replay"])[1:]) == 1
        assert f"replay: {found['replay']}\n" in capsys.readouterr().out
    assert main(shlex.split(found["replay"])[1:]) == 0


@pytest.mark.parametrize("crash", [lambda: os.kill(os.getpid(), signal.SIGTERM), lambda: 1 / 0])
def test_a_crash_between_two_looks_at_the_worker_is_blamed_on_the_party_at_work(crash, monkeypatch):
    def perform(case, seconds, watch):
        watch(examination.CaseRecord("the last to begin"))
        crash()

    monkeypatch.setattr(examination, "_perform", perform)
    monkeypatch.setattr("starfree.runtime.job.POLL_SECONDS", STEP_SECONDS)
    record = examination.examine(None, STEP_SECONDS, lambda: None)
    assert record.disagreement.suspect == "the last to begin"


def test_a_step_that_never_ends_is_a_disagreement(monkeypatch):
    monkeypatch.setattr(examination, "_SLACK", 0.2)
    record = examination.examine(signal.pause, 0.01, lambda: None)
    assert record.disagreement.message == "it ignores the time limit"


@pytest.mark.parametrize(
    "peer",
    [
        pytest.param("mona", marks=needs("mona")),
        pytest.param("abc", marks=needs("berkeley-abc")),
        pytest.param("spot", marks=needs("ltlf2dfa")),
        "dimacs",
        "smtlib",
    ],
)
def test_a_peer_is_heard(peer, tmp_path):
    """Given another question than the engines, it must be seen to disagree."""
    for name, text in {"left": "X[!] p", "right": "X p"}.items():
        (tmp_path / f"{name}.ltl").write_text(f"props p\ndialect spot\nat first\n{text}\n")
    sides = {s: {"file": f"{s}.ltl", "route": [], "verdicts": {}} for s in ("left", "right")}
    trials = [{"options": {"engine": "automaton"}, "switches": []}]
    case = {"query": "subset", "sides": sides, "options": {}, "words": [], "switches": []}
    (tmp_path / "case.json").write_text(json.dumps(case | {"trials": trials, "peers": [peer]}))
    sound = replayed(tmp_path)
    assert (sound.findings, sound.answered[peer]) == ([], 1)
    bugs = [
        Bug("engines.emit.emit", lambda f: lambda q, *rest: f(replace(q, query="equiv"), *rest)),
        Bug("fuzz.peers.ask", lambda f: lambda p, c, *rest: f(p, replace(c, query="equiv"), *rest)),
    ]
    with planted(*bugs):
        assert [finding.suspect for finding in replayed(tmp_path).findings] == [peer]


def test_the_command_passes_sound_code(tmp_path):
    done = command("fuzz", "--seed=1", "--seconds=1", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["agreed"], report["seed"]) == (0, True, 1)
    assert report["cases"] == sum(report["verdicts"].values()) > 0
    symbolic = {*ENGINES} - {"evaluation", "enclosure", "counting"}  # a short run may miss these
    assert all(report["parties"][engine]["asked"] for engine in symbolic)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_peer_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["fuzz", "--seed=1", "--seconds=0", f"--output={tmp_path}"]) == 0
    assert "not installed: mona, spot, abc\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--replay", "nowhere"], "cannot be read"),
        (["--replay", "nowhere", "--seed=1"], "takes no --seed"),
        (["--timeout=0"], "a number above 0"),
    ],
)
def test_bad_usage(arguments, message, capsys):
    assert main(["fuzz", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests" / "data").iterdir()), ids=lambda f: f.name
)
def test_a_kept_case_passes(folder):
    run = replayed(folder)
    assert (run.findings, run.verdicts["unknown"]) == ([], 0)
