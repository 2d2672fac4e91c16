"""The speed that starfree is meant to have beside its peers, and whether a run shows it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import NamedTuple

from measure import Run, best_runs, solved
from suites import BEYOND_THE_FIFTY
from tools import AUTOMATON, BY_ABC, BY_MONA, BY_SPOT, CHECK, CHECK_ON_TWO, INFO

Solved = dict[str, Run]


class Target(NamedTuple):
    wanted: str
    found: str
    met: bool | None  # None if the run has no instance that it speaks of


def targets(suite: str, runs: list[Run]) -> Iterator[Target]:
    done = {tool: solved(own) for tool, own in best_runs(runs).items()}
    if {INFO.name, BY_SPOT.name} <= done.keys():
        ours, spot = done[INFO.name], done[BY_SPOT.name]
        yield _covers("finishes every formula that Spot does", ours, spot)
        hard = _over(0.3, spot)
        yield _faster("as fast as Spot, where that takes over 0.3 s", ours, hard, 1)
        yield _leaner("at most twice Spot's memory on each of those", ours, hard, 2)
    peers = _fastest(done.get(tool.name, {}) for tool in (BY_MONA, BY_ABC))
    names = {run.instance for run in runs if not run.instance.startswith(BEYOND_THE_FIFTY)}
    for tool, where in ((CHECK, "one core"), (CHECK_ON_TWO, "two cores")):
        ours = done.get(tool.name, {})
        if suite == "brasp" and tool.name in done and len(names) == 50:
            count = len(names & ours.keys())
            yield Target(f"{where}: decides 44 of the 50 pairs", str(count), count >= 44)
        if suite == "hard" and tool.name in done and len(names) == 31:
            yield Target(f"{where}: decides 29 of the 31 pairs", str(len(ours)), len(ours) >= 29)
        if {tool.name, BY_MONA.name, BY_ABC.name} <= done.keys():
            yield _covers(f"{where}: decides every pair that a peer does", ours, peers)
            wanted = f"{where}: 10 times as fast as the best peer, where that takes over 1 s"
            yield _faster(wanted, ours, _over(1, peers), 10)
    if {AUTOMATON.name, BY_MONA.name} <= done.keys():
        wanted = "automaton engine: twice as fast as MONA, where that takes over 0.5 s"
        yield _faster(wanted, done[AUTOMATON.name], _over(0.5, done[BY_MONA.name]), 2)


def peer_wins(runs: list[Run], margin: float) -> Iterator[tuple[str, Run]]:
    """The instances on which a peer is ahead of starfree on one core by over `margin` seconds."""
    best = best_runs(runs)
    peers = _fastest(solved(best.get(tool.name, {})) for tool in (BY_MONA, BY_ABC, BY_SPOT))
    for name, ours in best.get(CHECK.name, {}).items():
        theirs = peers.get(name)
        if theirs and (ours.outcome != "solved" or ours.seconds > theirs.seconds + margin):
            yield name, theirs


def _fastest(tools: Iterable[Solved]) -> Solved:
    runs = [run for own in tools for run in own.values()]
    return {run.instance: run for run in sorted(runs, key=lambda run: -run.seconds)}


def _over(seconds: float, runs: Solved) -> Solved:
    return {name: run for name, run in runs.items() if run.seconds > seconds}


def _lacking(ours: Solved, theirs: Solved) -> str:
    names = ", ".join(f"`{name}`" for name in sorted(theirs.keys() - ours.keys()))
    return f"; no answer for {names}" if names else ""


def _covers(wanted: str, ours: Solved, theirs: Solved) -> Target:
    lacking = _lacking(ours, theirs)
    found = f"{len(ours.keys() & theirs.keys())} of {len(theirs)}{lacking}"
    return Target(wanted, found, not lacking if theirs else None)


def _faster(wanted: str, ours: Solved, theirs: Solved, factor: float) -> Target:
    """An instance that starfree misses has no ratio, and fails the target."""
    ratios = [theirs[name].seconds / ours[name].seconds for name in theirs if name in ours]
    lacking = _lacking(ours, theirs)
    if not ratios:
        return Target(wanted, f"no ratio{lacking}", False if theirs else None)
    mean = geometric_mean(ratios)
    found = f"{mean:.2f} times, in the geometric mean of {len(ratios)}{lacking}"
    return Target(wanted, found, mean >= factor and not lacking)


def _leaner(wanted: str, ours: Solved, theirs: Solved, factor: float) -> Target:
    ratios = {
        name: ours[name].megabytes / theirs[name].megabytes for name in theirs if name in ours
    }
    if not ratios:
        return Target(wanted, "no ratio", None)
    worst = max(ratios, key=ratios.__getitem__)
    mean = geometric_mean(ratios.values())
    found = f"{ratios[worst]:.2f} times at most (`{worst}`), {mean:.2f} in the geometric mean"
    return Target(wanted, found, ratios[worst] <= factor)
