"""A run as a table of positions, which the text and the HTML each draw in their own way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from starfree.core.names import spelled
from starfree.core.words import write_position
from starfree.results import Result, Run

Mark: TypeAlias = tuple[str, int]  # a vector and a position


class Cell(NamedTuple):
    """One value in a trace."""

    text: str
    holds: bool = False
    marked: bool = False


class Row(NamedTuple):
    """A label and a cell for each position. The rows of positions and letters have no label."""

    label: str
    cells: list[Cell]


class SideTrace(NamedTuple):
    """One side's run on a counterexample, and the cell that shows the mistake."""

    caption: str
    run: Run
    mark: Mark | None


def traces(result: Result) -> list[SideTrace]:
    """One for each side that has vectors."""
    runs, found = result._context.runs, result.counterexample
    if not (found and runs):
        return []
    marks: Sequence[Mark | None]
    position = found.position or 0
    if result.next_symbols:
        marks = [(found.vector or "", position)]
    elif result.vectors:
        left, right = runs
        pairs = [(p, q) for p, q in result.vectors if p == found.vector and q in right._vectors]
        pair = max(pairs, key=lambda n: left._value(n[0], position) != right._value(n[1], position))
        marks = [(name, position) for name in pair]
    else:
        marks = [_first_parting(*runs) if len(runs) == 2 else None] * len(runs)
    sides = zip(("left", "right"), result.inputs, runs, marks, strict=False)
    return [
        SideTrace(f"{side}: {record.name}", run, mark)
        for side, record, run, mark in sides
        if run._vectors and positions_of(run)
    ]


def _first_parting(left: Run, right: Run) -> Mark | None:
    """The first vector that differs from its namesake on the other side, and where it does."""
    end = len(left.word) + 1
    for name in filter(right._vectors.__contains__, left._vectors):
        if position := left._parting(name, right, name):
            return name, position
        if left._eos and right._eos and left._value(name, end) != right._value(name, end):
            return name, end
    return None


def positions_of(run: Run) -> range:
    """BOS is position 0, and the word starts at 1."""
    return range(1 - run._bos, len(run.word) + 1 + run._eos)


def excerpt(run: Run, mark: Mark | None, height: int, width: int) -> tuple[list[Row], bool]:
    """The table around the mark, or else its end; and whether anything is left out."""
    names, heads, positions = list(run._vectors), _heads(run), positions_of(run)
    row, column = (
        (names.index(mark[0]), positions.index(mark[1])) if mark else (len(names), len(positions))
    )
    top = max(0, min(row - height // 2, len(names) - height))
    left = max(0, min(column - width // 2, len(positions) - width))
    cut = max(len(names), len(heads)) > height or len(positions) > width
    shown = heads[-height:], names[top : top + height]
    return _rows(run, *shown, positions[left : left + width], mark), cut


def table(run: Run, positions: range) -> list[Row]:
    """Every head and vector at these positions."""
    return _rows(run, _heads(run), list(run._vectors), positions, None)


def shown_value(run: Run, vector: str, position: int) -> str:
    value = run._value(vector, position)
    return spelled(value) if isinstance(value, str) else str(int(value))


def _heads(run: Run) -> list[str]:
    """A transformer's heads. A program's attentions are shown under their vectors."""
    return [name for name in run.attention if name not in run._vectors]


def _rows(
    run: Run, heads: Sequence[str], vectors: Sequence[str], positions: range, mark: Mark | None
) -> list[Row]:
    indices = [position - 1 + run._bos for position in positions]

    def attended(label: str, name: str) -> Row:
        targets = run.attention[name]
        return Row(label, [Cell("-" if targets[k] is None else f"@{targets[k]}") for k in indices])

    rows = [
        Row("", [Cell(str(position)) for position in positions]),
        Row("", [Cell(letter_at(run, position)) for position in positions]),
        *(attended(head, head) for head in heads),
    ]
    for name in vectors:
        cells = [
            Cell(shown_value(run, name, k), run._holds(name, k), (name, k) == mark)
            for k in positions
        ]
        rows.append(Row(name, cells))
        if name in run.attention:
            rows.append(attended("  from", name))
        if name in run.margins:
            rows.append(Row("  margin", [Cell(f"{run.margins[name][k]:.3g}") for k in indices]))
    return rows


def letter_at(run: Run, position: int) -> str:
    if not 1 <= position <= len(run.word):
        return "EOS" if position else "BOS"
    return write_position(run.word.symbols[position - 1], run.word.props[position - 1])
