"""Runs one task in a new interpreter. Unlike the supervisor's fork, this is safe among threads."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from starfree.core.errors import InternalError
from starfree.gate.task import Answer

_POLL_SECONDS = 0.02
_EXIT_SECONDS = 1.0  # for an abandoned worker to end its child and remove its folder

# Without -P, a file in the working folder could stand in for a module.
_WORKER = (sys.executable, "-P", "-m", "starfree.gate.worker")


def run_isolated(task: bytes, abandoned: Callable[[], bool]) -> Answer:
    """The answer to a pickled task. However this ends, the worker is gone."""
    theirs, ours = os.pipe()
    with open(ours, "wb", buffering=0) as lifeline:
        try:
            # In a session of its own, Ctrl-C reaches it only as the end of the lifeline.
            worker = subprocess.Popen(
                _WORKER,
                stdin=theirs,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        finally:
            os.close(theirs)
        with worker:
            try:
                unsent = memoryview(task)
                with suppress(BrokenPipeError):  # it died, and `_collect` will say how
                    while unsent and not abandoned():
                        unsent = unsent[lifeline.write(unsent[: 2**16]) :]
                return _collect(worker, abandoned)
            finally:
                lifeline.close()
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(_EXIT_SECONDS)
                worker.kill()


def _collect(worker: subprocess.Popen[bytes], abandoned: Callable[[], bool]) -> Answer:
    while not abandoned():
        try:
            said, complaints = worker.communicate(timeout=_POLL_SECONDS)
        except subprocess.TimeoutExpired:
            continue
        if worker.returncode:
            last = complaints.decode(errors="replace").strip().splitlines()[-1:]
            message = f"the checking process died with status {worker.returncode}"
            raise InternalError(": ".join([message, *last]))
        answer: Answer = pickle.loads(said)  # from our own child, on a private pipe
        return answer
    return Answer(error="the check was abandoned")
