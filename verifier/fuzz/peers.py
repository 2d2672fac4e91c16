"""Other tools. Spot reads the random formulas themselves, and the rest what `--emit` writes."""

from __future__ import annotations

import math
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from starfree.core.errors import Undecided
from starfree.fuzz.answers import PartyAnswer

if TYPE_CHECKING:
    from starfree.fuzz.cases import Case

_BOUND = 4  # of DIMACS and SMT-LIB files
_FRAMES = 48

Emit: TypeAlias = Callable[[str, int], bytes]  # an extension and a bound -> the question as a file
_PeerAnswer: TypeAlias = tuple[float, int | None] | None  # a safe depth, a counterexample's length


class Peer(NamedTuple):
    """Another tool, and how to put a case to it."""

    programs: tuple[str, ...]  # the names that it is installed under; none for a library
    ask: Callable[[str, Case, Emit, float], _PeerAnswer]


def is_installed(peer: str) -> bool:
    return not PEERS[peer].programs or any(map(shutil.which, PEERS[peer].programs))


def ask(peer: str, case: Case, emit: Emit, seconds: float) -> PartyAnswer | None:
    """Its answer about the non-empty words, if it has one."""
    program = next(filter(shutil.which, PEERS[peer].programs), "")
    said = PEERS[peer].ask(program, case, emit, seconds)
    return None if said is None else PartyAnswer(peer, *said)


def mona_shortest(output: str) -> int | None:
    """The length of MONA's counterexample, or None if it found the formula valid."""
    if "Formula is valid" in output:
        return None
    found = re.search(r"counter-example of least length \((\d+)\)", output)
    if found is None:
        raise ValueError(f"MONA gave no answer: {output[-300:]}")
    return max(1, int(found[1]))  # it says 0 when the formula is constant


def spot_shortest(hoa: str) -> int | None:
    """The length of a shortest word whose last edge is marked, which is how Spot accepts."""
    edges = {
        state: re.findall(r"\] (\d+)( \{0\})?", body)
        for state, body in re.findall(r"State: (\d+)\n((?:\[.*\n)*)", hoa)
    }
    (start,) = re.findall(r"Start: (\d+)", hoa)
    reached = {start}
    for length in range(1, len(edges) + 1):
        if any(mark for state in reached for _, mark in edges[state]):
            return length
        reached = {target for state in reached for target, _ in edges[state]}
    return None


def _exactly(shortest: int | None) -> _PeerAnswer:
    return (math.inf, None) if shortest is None else (shortest - 1, shortest)


def _run(command: Sequence[str], name: str, content: bytes, seconds: float) -> str:
    with TemporaryDirectory(prefix="starfree-") as folder:
        Path(folder, name).write_bytes(content)
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise Undecided(f"{command[0]} took too long") from None
    if done.returncode < 0:  # as MONA's do, when its tables are full
        raise Undecided(f"{command[0]} was ended by a signal")
    return (done.stdout + done.stderr).decode(errors="replace")


def _mona(program: str, _: Case, emit: Emit, seconds: float) -> _PeerAnswer:
    said = _run([program, "-q", "q.mona"], "q.mona", emit(".mona", 0), seconds)
    return None if "out of memory" in said else _exactly(mona_shortest(said))


def _abc(program: str, _: Case, emit: Emit, seconds: float) -> _PeerAnswer:
    circuit = emit(".aig", 0)

    def run(command: str) -> str:
        return _run([program, "-c", f"read q.aig; {command}"], "q.aig", circuit, seconds)

    said = run("pdr")
    if "Property proved" in said:
        return _exactly(None)
    said = run(f"bmc2 -F {_FRAMES}")  # the trace of pdr need not be a shortest one
    if found := re.search(r"was asserted in frame\s+(\d+)", said):
        return _exactly(int(found[1]) + 1)
    if "No output" not in said:
        raise ValueError(f"ABC gave no answer: {said[-300:]}")
    return None


def _spot(program: str, case: Case, _: Emit, seconds: float) -> _PeerAnswer:
    formulas = {}
    for role, side in case.sides.items():
        assert isinstance(side.file.content, bytes)
        lines = side.file.content.decode(errors="replace").splitlines()
        if lines[1:3] != ["dialect spot", "at first"] or not lines[0].startswith("props"):
            return None
        formulas[role] = f"({' '.join(lines[3:])})"
    claims = {"equiv": "{left} xor {right}", "subset": "{left} & !{right}", "empty": "{left}"}
    text = f"({claims[case.query].format(**formulas)}) & {formulas.get('assume', 'true')}\n"
    shortest = spot_shortest(_run([program, "-F", "q.ltl"], "q.ltl", text.encode(), seconds))
    longest = case.options.get("max_length", math.inf)
    return _exactly(None if shortest is None or shortest > longest else shortest)


def _within_bound(satisfiable: bool) -> _PeerAnswer:
    return (-1, _BOUND) if satisfiable else (_BOUND, None)


def _dimacs(_: str, __: Case, emit: Emit, seconds: float) -> _PeerAnswer:
    from pysat.formula import CNF
    from pysat.solvers import Solver

    with Solver(bootstrap_with=CNF(from_string=emit(".cnf", _BOUND).decode())) as solver:
        return _within_bound(solver.solve())


def _smtlib(_: str, __: Case, emit: Emit, seconds: float) -> _PeerAnswer:
    import z3

    solver = z3.Solver(ctx=z3.Context())
    solver.set(timeout=int(1000 * min(seconds, 10**6)) + 1)
    solver.from_string(emit(".smt2", _BOUND).decode())
    answer = solver.check()
    return None if answer == z3.unknown else _within_bound(answer == z3.sat)


PEERS = {
    "mona": Peer(("mona",), _mona),
    "spot": Peer(("ltlf2dfa",), _spot),
    "abc": Peer(("berkeley-abc", "yosys-abc"), _abc),
    "dimacs": Peer((), _dimacs),
    "smtlib": Peer((), _smtlib),
}
