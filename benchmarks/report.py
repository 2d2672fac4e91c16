"""The results as Markdown, and as a cactus plot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measure import Run, best_runs, is_fault, solved
from targets import peer_wins, targets

_MARGIN = 0.5  # seconds; a smaller lead is mostly start-up
_SIGNS = {"missed": "–", "skipped": "·", "wrong": "**wrong**", "error": "**error**"}
_MET = {True: "yes", False: "**no**", None: "not measured"}


@dataclass
class Results:
    """One suite's. A suite that is a script of its own has only `text` and `failed`."""

    suite: str
    title: str
    machine: str
    limit: float = 0.0
    repeats: int = 1
    runs: list[Run] = field(default_factory=list)
    start_up: list[Run] = field(default_factory=list)
    text: str = ""
    failed: bool = False

    @property
    def has_plot(self) -> bool:
        return len({run.instance for run in self.runs}) > 1


def markdown(suites: Iterable[Results]) -> str:
    parts, machine = ["# Benchmark results"], None
    for results in suites:
        parts += [f"## {results.title}", *[results.machine] * (results.machine != machine)]
        parts += _section(results) if results.runs else [results.text.strip()]
        parts += ["**This suite failed its own checks.**"] * results.failed
        machine = results.machine
    return "\n\n".join(parts) + "\n"


def _section(results: Results) -> list[str]:
    best = best_runs(results.runs)
    names = list(dict.fromkeys(run.instance for run in results.runs))
    rows = [[f"`{name}`", *(cell(own[name]) for own in best.values())] for name in names]
    rows.append(["solved", *(f"{len(solved(own))} of {len(names)}" for own in best.values())])
    if idle := best_runs(results.start_up):
        rows.append(["start-up", *(cell(*idle[tool].values()) for tool in best)])
    each = f"the median of {results.repeats} runs" if results.repeats > 1 else "one run"
    parts = [
        f"Each figure is {each}, with a limit of {results.limit:g} s. `–` is no answer within the"
        " limits, and `·` was skipped after two such sizes.",
        _table(["", *best], rows),
    ]
    if held := [[t.wanted, t.found, _MET[t.met]] for t in targets(results.suite, results.runs)]:
        parts.append(_table(["Target", "Measured", "Met"], held))
    if wins := [f"`{name}` ({run.tool})" for name, run in peer_wins(results.runs, _MARGIN)]:
        parts.append(f"A peer is over {_MARGIN} s ahead of one core on {', '.join(wins)}.")
    parts += [f"    {fault(run)}" for run in results.runs if is_fault(run)]
    return parts + [f"![Instances solved against time]({results.suite}.svg)"] * results.has_plot


def cell(run: Run) -> str:
    memory = f", {run.megabytes:.0f} MB" * (run.megabytes >= 1)  # else too brief to be seen
    return _SIGNS.get(run.outcome) or f"{run.seconds:.2f} s{memory}"


def fault(run: Run) -> str:
    said = " ".join(run.remark.split()) or run.answer
    return f"{run.outcome}: {run.tool} {run.mode} on {run.instance}: {said}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def cactus(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for (tool, own), marker in zip(best_runs(results.runs).items(), "os^vD", strict=False):
        times = sorted(run.seconds for run in solved(own).values())
        label = f"{tool} ({len(times)})"
        axes.plot(range(1, len(times) + 1), times, marker=marker, markersize=3, label=label)
    axes.set(title=results.title, xlabel="instances solved", ylabel="seconds for each")
    axes.set(yscale="log", ylim=(0.01, 1.2 * results.limit))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "starfree"}):
        figure.savefig(path, metadata={"Date": None})
