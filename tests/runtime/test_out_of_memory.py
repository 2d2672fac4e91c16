"""Under a cap on the address space, a check that runs out of memory is `unknown`."""

import json
import os
import sys

import families
import pytest
from helpers import EXAMPLES, command, tool

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="needs a plain RLIMIT_AS"
)

NO_MEMORY = "no more memory could be allocated"
# Each accepts nothing short, and gives its engine more to hold at every step.
WIDE = "fo:alphabet a b\nexists t. t % 5000 = 0 & forall x, y, z. x < y & y < z -> " + (
    "Q_a(x) ^ Q_b(y) ^ Q_a(z)"
)
EXPLODING = "re:(.*a.{40}b.*a.{40}) & !(.*a.{40}b.*) & (.{40}a.*b.{40}a.*)"
SEARCH = {"engine": "bounded", "bound": 10**6}

LIBRARY = """
import json, resource, sys, starfree
megabytes, kind, specs, options = json.loads(sys.argv[1])
field, limit = {"all": (0, resource.RLIMIT_AS), "data": (5, resource.RLIMIT_DATA)}[kind]
held = int(open("/proc/self/statm").read().split()[field]) * resource.getpagesize()
resource.setrlimit(limit, (held + (megabytes << 20), -1))
result = (starfree.equivalent if specs[1:] else starfree.empty)(*specs, jobs=1, **options)
resource.setrlimit(limit, (-1, -1))
print(result.verdict, result.reason, starfree.equivalent("re:a+", "re:aa*").verdict, sep="|")
"""


def require_unknown_and_unharmed(megabytes, specs, options, kind="all"):
    done = tool(sys.executable, "-c", LIBRARY, json.dumps([megabytes, kind, specs, options]))
    assert (done.returncode, done.stderr) == (0, "")
    verdict, reason, afterwards = done.stdout.strip().split("|")
    assert (verdict, afterwards) == ("unknown", "proved")
    assert "memory" in reason


def capped(megabytes):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, -1))


@pytest.mark.parametrize(
    ("solver", "megabytes"),
    [
        *[("cadical", 16), ("cadical", 60), ("minisat22", 60), ("glucose4", 70)],
        *[("z3", 40), ("z3", 130)],
    ],
)
def test_a_solver_in_the_library(solver, megabytes):
    require_unknown_and_unharmed(megabytes, [WIDE], SEARCH | {"solver": solver})


def test_a_cap_on_data_alone():
    require_unknown_and_unharmed(60, [WIDE], SEARCH, kind="data")


@pytest.mark.parametrize("engine", ["automaton", "auto"])
def test_the_kernel_in_the_library(engine):
    require_unknown_and_unharmed(70, [EXPLODING], {"engine": engine})


def test_the_induction_engine_in_the_library():
    specs = [f"brasp:{text}" for text in families.counter(20)[:2]]
    require_unknown_and_unharmed(70, specs, {"engine": "induction"})


def test_threads_do_not_use_up_the_room():
    specs = [f"brasp:{text}" for text in families.moved(150)[:2]]
    done = tool(sys.executable, "-c", LIBRARY, json.dumps([400, "all", specs, {}]))
    assert done.stdout == "proved|None|proved\n"


def test_no_room_to_load_numpy():
    specs = [str(EXAMPLES / "dyck2.safetensors"), str(EXAMPLES / "dyck2.fo")]
    require_unknown_and_unharmed(50, specs, {})


@pytest.mark.parametrize(
    ("megabytes", "arguments"),
    [
        (80, [WIDE, "--engine=bounded", "--bound=1000000"]),
        (160, [WIDE, "--engine=bounded", "--bound=1000000", "--solver=z3"]),
        (100, [EXPLODING, "--engine=automaton"]),
    ],
    ids=["cadical", "z3", "kernel"],
)
def test_the_command(megabytes, arguments):
    done = command("empty", *arguments, "--json", preexec_fn=capped(megabytes))
    assert (done.returncode, done.stderr) == (3, "")
    assert NO_MEMORY in json.loads(done.stdout)["reason"]


def test_the_command_outlives_a_solver_that_aborts():
    script = (
        "import sys, starfree.cli, starfree.runtime.address_space as h; h._spare = lambda: 2**40"
    )
    arguments = ["empty", WIDE, "--engine=bounded", "--bound=1000000", "--json"]
    script += "; sys.exit(starfree.cli.main())"
    done = tool(sys.executable, "-c", script, *arguments, preexec_fn=capped(80))
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (3, "unknown")
    assert "memory" in result["reason"]
    assert result["checked_up_to"] > 0
