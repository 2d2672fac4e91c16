"""A picture of a DFA, drawn by Graphviz."""

from __future__ import annotations

import shutil
import subprocess
import tempfile

from starfree.core.errors import InputError, Undecided
from starfree.runtime.budget import Budget, resident_bytes

_POLL_SECONDS = 0.05


def find_graphviz() -> str:
    program = shutil.which("dot")
    if program is None:
        hint = "install Graphviz (https://graphviz.org), or use `--to dot` and draw it elsewhere"
        raise InputError("SVG is drawn by Graphviz, and its `dot` is not on the PATH", hint)
    return program


def draw_svg(program: str, dot: str, budget: Budget) -> str:
    """Graphviz is held to the time and the memory that are left."""
    with tempfile.TemporaryFile() as source:
        source.write(dot.encode())
        source.seek(0)
        try:
            drawing = subprocess.Popen(
                [program, "-Tsvg"], stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        except OSError as error:
            raise InputError(f"Graphviz cannot be run: {error.strerror}", path=program) from None
    with drawing:
        try:
            picture, complaint = _output(drawing, budget)
        finally:
            drawing.kill()
    if drawing.returncode:
        said = complaint.decode(errors="replace").strip()[:300] or f"status {drawing.returncode}"
        raise Undecided(f"Graphviz could not draw the automaton: {said}")
    return picture.decode()


def _output(drawing: subprocess.Popen[bytes], budget: Budget) -> tuple[bytes, bytes]:
    while True:
        try:
            return drawing.communicate(timeout=_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            budget.check(resident_bytes(drawing.pid))
