"""Whole processes, timed, with the memory of all that they start. This needs Linux."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

STARFREE = str(Path(sys.executable).with_name("starfree"))
MOST_MEGABYTES = 8192

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02  # between two readings of the memory


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the sum over its processes; a shared page counts in each
    code: int  # negative if a signal ended it, as at a limit
    output: str
    cpu_seconds: float


def once(
    command: Sequence[object], limit: float, cores: int | None = None, folder: Path | None = None
) -> Timed:
    """Run a command in a process group of its own, which is gone when this returns."""
    if cores is not None:
        chosen = sorted(os.sched_getaffinity(0))[-cores:]
        command = ["taskset", "-c", ",".join(map(str, chosen)), *command]
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            start_new_session=True,
        )
        watch = _Watch(process.pid, began + limit)
        try:
            watch.start()
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # its id stays taken
            seconds = time.perf_counter() - began
        finally:
            watch.done.set()
            watch.join()
            os.killpg(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        # The system's own peak misses no moment, but starts from the size of this process.
        inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        largest = usage.ru_maxrss / 1024 if usage.ru_maxrss > inherited else 0
        output.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timed(
            seconds, max(watch.megabytes, largest), process.returncode, output.read(), cpu_seconds
        )


class _Watch(threading.Thread):
    def __init__(self, process: int, deadline: float) -> None:
        super().__init__(daemon=True)
        self._process = process
        self._deadline = deadline
        self.done = threading.Event()
        self.megabytes = 0.0

    def run(self) -> None:
        pause = _FIRST_PAUSE
        while not self.done.wait(pause):
            self.megabytes = max(self.megabytes, _megabytes(self._process))
            if time.perf_counter() > self._deadline or self.megabytes > MOST_MEGABYTES:
                os.killpg(self._process, signal.SIGKILL)
            pause = min(1.2 * pause, _LONGEST_PAUSE)


def _megabytes(root: int) -> float:
    pages, waiting = 0, [str(root)]
    while waiting:
        process = Path("/proc", waiting.pop())
        with suppress(OSError):  # it has just ended
            pages += int((process / "statm").read_bytes().split()[1])
            for thread in (process / "task").iterdir():
                waiting += (thread / "children").read_text().split()
    return pages * resource.getpagesize() / 2**20
