"""Pictures of results. They need matplotlib, which is imported only here."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from pathlib import PurePath
from typing import TYPE_CHECKING

from starfree.core.errors import InputError, printable
from starfree.core.extras import require_extra
from starfree.core.input_limits import ATTENTION_WEIGHTS
from starfree.results import Run
from starfree.results.errors import CONFIDENCE, Errors
from starfree.results.traces import letter_at, positions_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")
# Symbols and names are the user's text, and a dollar sign in one starts no formula.
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
_MOST_HEADS, _MOST_LABELS = 64, 40
_LABEL = 12  # characters of a symbol


def require_plottable(path: str) -> None:
    if PurePath(path).suffix.lower() not in _FORMATS:
        raise InputError(f"a plot is written as {', '.join(_FORMATS)}", path=path)
    require_extra("matplotlib", "plots", "a plot")


def plot(result: Errors | Run, path: str) -> bytes:
    """The content of a file of that name."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure(layout="constrained"), io.BytesIO()
        if isinstance(result, Run):
            _draw_attention(figure, result)
        else:
            _draw_errors(figure, result)
        figure.savefig(file, format=PurePath(path).suffix[1:].lower(), dpi=150)
    return file.getvalue()


def _draw_errors(figure: Figure, errors: Errors) -> None:
    figure.set_size_inches(7, 4)
    axes, rows = figure.subplots(), [row for row in errors.lengths if row.words != 0]
    least, most = ([row.rates[k] for row in rows] for k in (0, 1))
    heights = [high - low for low, high in zip(least, most, strict=True)]
    if any(heights):
        lengths = [row.length for row in rows]
        axes.bar(lengths, heights, 1, least, color="#cfe0f0", label="rigorous bounds")
    for sampled, label in (False, "exact"), (True, f"sampled, with {CONFIDENCE:.0%} interval"):
        points = [(row.length, e) for row in rows if (e := row.estimate) and e.sampled == sampled]
        if points:
            x, y = [n for n, _ in points], [e.rate for _, e in points]
            bars = [[e.rate - e.low for _, e in points], [e.high - e.rate for _, e in points]]
            style = "C1x" if sampled else "C0o"
            axes.errorbar(x, y, bars if sampled else None, fmt=style, ms=3, lw=0.8, label=label)
    axes.set_yscale("symlog", linthresh=1e-4, linscale=0.5)  # rare errors show, and so does none
    axes.set(ylim=(-2e-5, 1.3), xlabel="length", ylabel="share of the words that is wrong")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.locator_params("x", integer=True)
    axes.set_title(textwrap.fill(printable(errors._title), 80))
    if rows:
        figure.legend(loc="outside lower center", ncols=3, frameon=False)


def _draw_attention(figure: Figure, run: Run) -> None:
    """A hard head puts all its weight on one position."""
    import numpy as np

    if not 0 < len(run.attention) <= _MOST_HEADS:
        message = f"a plot shows 1 to {_MOST_HEADS} attention heads"
        raise InputError(f"{message}, and this run has {len(run.attention)}")
    positions = positions_of(run)
    if not 0 < len(run.attention) * len(positions) ** 2 <= ATTENTION_WEIGHTS:
        raise InputError(f"a plot shows 1 to {ATTENTION_WEIGHTS:,} weights", "try another word")
    ticks = range(0, len(positions), math.ceil(len(positions) / _MOST_LABELS))
    labels = [printable(letter_at(run, positions[k]))[:_LABEL] for k in ticks]
    columns = math.ceil(math.sqrt(len(run.attention)))
    rows, side = math.ceil(len(run.attention) / columns), 2 + len(ticks) / 10
    figure.set_size_inches(columns * side + 1, rows * side)
    for k, (name, targets) in enumerate(run.attention.items(), 1):
        weights = run.weights.get(name) or np.equal.outer(np.array(targets, float), positions)
        axes = figure.add_subplot(rows, columns, k)
        image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        axes.set(title=printable(name), xlabel="attends to", ylabel="position")
        axes.set_xticks(ticks, labels, rotation=90 * (max(map(len, labels[1:-1] or " ")) > 1))
        axes.set_yticks(ticks, labels)
    figure.colorbar(image, ax=figure.axes, label="weight", shrink=0.7)
