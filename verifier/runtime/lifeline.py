"""Ends a process, and all that it started, together with the process that it works for."""

from __future__ import annotations

import os
import signal
import sys
import threading
from contextlib import suppress

from starfree.runtime.address_space import keep_one_heap


def die_with(lifeline: int) -> None:
    """Kill this process group, which must be the caller's own, when the pipe's other end closes.

    Nothing is ever written to the pipe. Linux sends the signal itself, so there it also ends a
    solver that never lets another thread run.
    """

    def wait() -> None:
        os.read(lifeline, 1)
        os.killpg(group, signal.SIGKILL)

    group = os.getpid()
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    keep_one_heap()
    threading.Thread(target=wait, daemon=True).start()


def kill_group(leader: int) -> None:
    """Kill a child that has not been waited for, and its process group if it has one yet."""
    for target in (leader, -leader):
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a zombie
            os.kill(target, signal.SIGKILL)
