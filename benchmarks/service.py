"""The service on the loopback: the cost of a call, a cancellation, and many clients.

usage: python benchmarks/service.py [REQUESTS [CLIENTS]]

It exits with 1 if an answer is wrong, a call costs too much, or the processes have grown.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
from families import named
from timing import STARFREE

import starfree

_ROUNDS = 300
_MOST_MILLISECONDS = 3.0
_MOST_MEGABYTES = 2.0  # of growth, for each process: an allocator's slack
_WARM_UP = 1000  # requests before the memory is first read
_PAIRS = ("window_1", "window_3", "stair_2", "dyck1_1", "dyck2_deeper_1", "counter_1")
_BLOW_UP = "re:(a|b)*a(a|b){60}b(a|b)*"


@contextmanager
def serving(*arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [STARFREE, "serve", "--port", "0", *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().split()[-1], psutil.Process(server.pid)
        finally:
            server.terminate()


def ask(caller: Any, name: str) -> Callable[[], bool]:
    """A call that says whether the answer is right."""
    pair = named(name)

    def call() -> bool:
        result = caller.equivalent(f"brasp:{pair.left}", f"brasp:{pair.right}", jobs=1)
        if pair.shortest is None:
            return bool(result.verdict == "proved")
        return bool(result.verdict == "refuted" and len(result.counterexample) == pair.shortest)

    return call


def milliseconds(call: Callable[[], bool]) -> float:
    began = time.perf_counter()
    if not call():
        sys.exit("a wrong answer")
    return 1000 * (time.perf_counter() - began)


def overhead(address: str) -> bool:
    """The two take turns, so that a busy machine slows both alike."""
    print("| Pair | Library | Remote | Difference |\n|---|---|---|---|")
    differences: list[float] = []
    with starfree.connect(address) as client:
        for name in ("window_1", "dyck2_deeper_1"):
            calls = [ask(starfree, name), ask(client, name)]
            rounds = [[milliseconds(call) for call in calls] for _ in range(_ROUNDS)]
            local, remote = map(statistics.median, zip(*rounds, strict=True))
            differences.append(remote - local)
            print(f"| `{name}` | {local:.2f} ms | {remote:.2f} ms | {remote - local:.2f} ms |")
    return max(differences) <= _MOST_MILLISECONDS


def load(address: str, server: psutil.Process, requests: int, count: int) -> bool:
    """Each client has a connection and a thread of its own."""
    with ExitStack() as stack, ThreadPoolExecutor(count) as threads:
        clients = [stack.enter_context(starfree.connect(address)) for _ in range(count)]

        def right_answers(total: int) -> int:
            def work(k: int) -> int:
                calls = [ask(clients[k], name) for name in _PAIRS]
                return sum(calls[n % len(calls)]() for n in range(k, total, count))

            return sum(threads.map(work, range(count)))

        warmed = right_answers(_WARM_UP)
        processes = [server, *server.children()]  # one that is replaced would be an error below
        before = [process.memory_info().rss / 2**20 for process in processes]
        began = time.perf_counter()
        right = right_answers(requests)
        seconds = time.perf_counter() - began
        after = [process.memory_info().rss / 2**20 for process in processes]
    print(f"\n{count} clients: {right} of {requests} answers are right, in {seconds:.1f} s")
    print("\n| Process | Before | After |\n|---|---|---|")
    for k, (old, new) in enumerate(zip(before, after, strict=True)):
        print(f"| {'worker' if k else 'server'} | {old:.1f} MB | {new:.1f} MB |")
    grown = any(new - old > _MOST_MEGABYTES for old, new in zip(before, after, strict=True))
    return (warmed, right) == (_WARM_UP, requests) and not grown


def cancellation(address: str) -> bool:
    """From the end of a client whose check has the only worker, to the answer to another."""
    waits = []
    with starfree.connect(address) as other, ThreadPoolExecutor(1) as threads:
        for _ in range(5):
            with starfree.connect(address) as client:
                hard = threads.submit(client.info, _BLOW_UP)
                time.sleep(2)
                assert not hard.done()
                began = time.perf_counter()
            milliseconds(ask(other, "window_1"))
            waits.append(time.perf_counter() - began)
    print(f"\nafter a cancellation, the next call is answered within {1000 * max(waits):.0f} ms")
    return max(waits) < 1


def main(requests: int = 5000, clients: int = 32) -> int:
    with serving("--queue", str(clients)) as (address, server):
        held = [overhead(address), load(address, server, requests, clients)]
    with serving("--workers", "1") as (address, _):
        held.append(cancellation(address))
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
