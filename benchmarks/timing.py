"""Whole processes, timed."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

STARFREE = str(Path(sys.executable).with_name("starfree"))


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process, and at least the size of this one
    code: int
    output: str


def once(command: Sequence[object], limit: float) -> Timed:
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        timer.cancel()
        output.seek(0)
        return Timed(seconds, usage.ru_maxrss / 1024, process.returncode, output.read())


def side_by_side(commands: Sequence[Sequence[object]], runs: int, limit: float) -> list[Timed]:
    """Each command's median run. They take turns, so that a busy machine slows all alike."""
    rounds = [[once(command, limit) for command in commands] for _ in range(runs)]
    return [sorted(timings)[runs // 2] for timings in zip(*rounds, strict=True)]
