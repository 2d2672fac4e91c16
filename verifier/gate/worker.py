"""The process of one check: a pickled task on standard input, its answer on standard output.

It has no threads, so it can fork for the supervisor. Standard input stays open for as long as the
answer is wanted, so the check ends with whoever asked for it, even if they were killed.
"""

from __future__ import annotations

import os
import pickle
import select
import sys
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from starfree.gate.task import Answer, Task
from starfree.runtime.supervisor import collect_rarely, supervise


def main() -> None:
    collect_rarely()
    with open(os.dup(1), "wb") as outbox:
        os.dup2(2, 1)  # whatever a solver prints must not mix with the answer
        task = pickle.load(sys.stdin.buffer)
        with TemporaryDirectory(prefix="starfree-") as scratch, chdir(scratch):
            answer = _answer(task)
        pickle.dump(answer, outbox)


def _answer(task: Task) -> Answer:
    start = time.monotonic()
    try:
        answer = supervise(task, _exit_if_abandoned)
    except Exception as error:
        answer = Answer.of_error(error)
    if task.options.emit is not None and os.path.isfile(task.options.emit):
        answer = replace(answer, emitted=Path(task.options.emit).read_bytes())
    return replace(answer, seconds=time.monotonic() - start)


def _exit_if_abandoned(draft: Answer | None, seconds: float) -> None:
    if select.select([sys.stdin], [], [], 0)[0]:
        sys.exit(1)


if __name__ == "__main__":
    main()
