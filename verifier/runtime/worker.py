"""A child process that does work under hard limits. All of starfree's own processes are these.

    with Worker() as worker:
        job = worker.submit(partial(function, arguments), seconds, megabytes)
        answer = job.result()

`multiprocessing` is not used, because it would run the caller's script again in the child.
"""

from __future__ import annotations

import math
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any

from starfree.core import configuration
from starfree.runtime.budget import MEGABYTE, as_undecided, resident_bytes
from starfree.runtime.child import kill_group, serve
from starfree.runtime.cores import ONE_THREAD
from starfree.runtime.job import Job, WorkerDied
from starfree.runtime.protocol import Answer, Reply, Request, Work
from starfree.runtime.threads import Thread


def can_spawn() -> bool:
    """In a frozen application, the executable is the caller's own program."""
    return bool(sys.executable) and not getattr(sys, "frozen", False)


class Worker:
    """Does one job at a time. The process starts with the first, and ends with the `with` block.

    It is a new interpreter, whose standard error is dropped if `quiet`. With `fork` it is a copy of
    this process where the system allows, which is faster and does not pickle the first work. The
    caller must then have no threads that hold locks, since the copy would inherit only the locks.
    """

    _requests: IO[bytes]
    _replies: IO[bytes]
    _wait: Callable[[], int]  # for the exit status

    def __init__(self, *, fork: bool = False, quiet: bool = True) -> None:
        self.forks = fork and hasattr(os, "fork")
        self._quiet = quiet
        self._pid = 0  # until it is started, and again once it is killed
        self._started = False
        self._pipes = ExitStack()
        self._thread: Thread | None = None
        self._killing = threading.Lock()
        self._status: int | None = None

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def megabytes(self) -> float:
        """The memory that it holds."""
        return resident_bytes(pid) / MEGABYTE if (pid := self._pid) else 0.0

    @property
    def alive(self) -> bool:
        """Whether it has started and not died. A process that has died holds no memory."""
        return self.megabytes > 0

    def submit(
        self, work: Work[Answer], seconds: float = math.inf, megabytes: float = math.inf
    ) -> Job[Answer]:
        """Start the work, and return at once. If it cannot be started, the job has `WorkerDied`."""
        job = Job[Answer](self, seconds, megabytes, cold=not (self._started or self.forks))
        request = Request(work, configuration.current(), seconds)
        try:
            inherited = self.forks and not self._started
            pickled = b"" if inherited else pickle.dumps(request)
            if not self._started:
                self._start(request)
            self._thread = Thread(partial(self._converse, job, pickled))
            self._thread.start()
        except MemoryError as error:
            job.abort(as_undecided(error))
        except Exception as error:
            job.abort(WorkerDied(f"the worker cannot be started: {error}"))
        return job

    def kill(self) -> None:
        """Kill the process and all that it started, without waiting."""
        with self._killing:  # it is reaped only after this, so the id is still its own
            if self._pid:
                kill_group(self._pid)
            self._pid = 0

    def close(self) -> None:
        """Kill it, and wait until it is gone."""
        self.kill()
        if self._thread is not None:
            self._thread.finish()
        self._reap()
        with suppress(OSError):  # a request may be half written
            self._pipes.close()

    def _reap(self) -> int | None:
        if self._started and self._status is None:
            self._status = self._wait()
        return self._status

    def _converse(self, job: Job[Any], request: bytes) -> None:
        """In a thread, so that a worker which neither reads nor writes holds up nobody."""
        try:
            self._requests.write(request)
            self._requests.flush()
            kind = None
            while kind not in (Reply.ANSWER, Reply.ERROR):
                kind, content = pickle.load(self._replies)  # from our own child
                job.take(kind, content)
        except MemoryError as error:
            job.abort(as_undecided(error))
        except Exception:
            self.kill()
            death = WorkerDied(f"the worker died with status {self._reap()}")
            death.status = self._status
            job.abort(death)

    def _start(self, first: Request) -> None:
        with ExitStack() as theirs:
            requests, self._requests = _pipe(theirs, self._pipes)
            self._replies, replies = _pipe(self._pipes, theirs)
            lifeline = _pipe(theirs, self._pipes)[0].fileno()
            if not self.forks:
                self._spawn(requests, replies, lifeline)
            elif pid := os.fork():
                self._wait = lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                self._pid, self._started = pid, True
            else:
                self._pipes.close()
                serve(requests, replies, lifeline, first)

    def _spawn(self, requests: IO[bytes], replies: IO[bytes], lifeline: int) -> None:
        import subprocess

        if not can_spawn():
            raise OSError("there is no Python to run")
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        child = subprocess.Popen(
            # Without -P, a file in the working folder could stand in for a module.
            [sys.executable, "-P", "-m", "starfree.runtime", str(lifeline)],
            stdin=requests,
            stdout=replies,
            stderr=subprocess.DEVNULL if self._quiet else None,
            pass_fds=[lifeline] if sys.platform == "linux" else [],
            process_group=0,  # at once, so that Ctrl-C does not reach it while it starts
            env={**ONE_THREAD, **os.environ, "PYTHONPATH": path},
        )
        self._wait, self._pid, self._started = child.wait, child.pid, True


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    """The two ends of a new pipe, each closed with its own stack."""
    read_end, write_end = os.pipe()
    return reader.enter_context(open(read_end, "rb")), writer.enter_context(open(write_end, "wb"))
