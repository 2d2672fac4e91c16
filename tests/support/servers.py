"""Real servers on the loopback, and checks that keep them busy."""

import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

import grpc
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from starfree.v1 import verifier_pb2 as pb
from starfree.v1.verifier_pb2_grpc import VerifierServiceStub

PATIENCE = 60  # seconds, for what takes well under one on a quiet machine


def _pigeons(holes):
    """One more pigeon than holes, at one position. No proof by resolution of this is short."""
    rows = [[f"p{pigeon}_{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    clauses = [" | ".join(row) for row in rows]
    clauses += [
        f"!{p} | !{q}" for hole in zip(*rows, strict=True) for p, q in combinations(hole, 2)
    ]
    return " & ".join(f"({clause})" for clause in clauses)


def _windows(width):
    """Words with an a, and so much later a b. Its DFA is huge, from either end."""
    return f"(a|b)*a(a|b){{{width}}}b(a|b)*"


def text(kind, content):
    return pb.Input(kind=f"KIND_{kind.upper()}", text=content)


def check(left, right=None, **options):
    return pb.CheckRequest(
        query="QUERY_EMPTY" if right is None else "QUERY_EQUIV",
        left=text(*left.split(":", 1)),
        right=right and text(*right.split(":", 1)),
        options=pb.Options(**options),
    )


PIGEONS, WINDOWS = f"ltl:{_pigeons(15)}", f"re:{_windows(60)}"
EASY = check("fo:exists x. Q_a(x)", "fo:exists x. Q_a(x) & last(x)", alphabet="ab")
HARD_SAT = check(PIGEONS, engine="ENGINE_BOUNDED")
BLOW_UP = check(WINDOWS, f"re:{_windows(61)}", engine="ENGINE_AUTOMATON")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        line = process.stdout.readline()
        assert line.startswith("listening on 127.0.0.1:"), self.log()
        self.address = line.split()[-1]
        self._metrics = process.stdout.readline().split()[-1]
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
        self.stub = VerifierServiceStub(self.channel)

    def log(self):
        return (self.folder / "log").read_text()

    def metrics(self):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            self._metrics
        ) as page:
            return page.read().decode().splitlines()

    def metric(self, name):
        lines = self.metrics()
        return sum(float(line.split()[-1]) for line in lines if line.rpartition(" ")[0] == name)

    def health(self, service=""):
        request = health_pb2.HealthCheckRequest(service=service)
        status = health_pb2_grpc.HealthStub(self.channel).Check(request, timeout=PATIENCE).status
        return health_pb2.HealthCheckResponse.ServingStatus.Name(status)

    def workers(self):
        return [
            child for child in psutil.Process(self.process.pid).children() if not is_gone(child)
        ]

    def occupy(self, request=HARD_SAT, **settings):
        """A call that is under way, and its worker, which is by then deep in its engine."""
        count = self.metric("starfree_workers") + 1
        eventually(lambda: len(self.workers()) == count)
        eventually(lambda: all(w.status() == psutil.STATUS_SLEEPING for w in self._unoccupied()))
        before = {worker: worker.cpu_times().user for worker in self._unoccupied()}
        call = self.stub.Check.future(request, **settings)
        worker = eventually(
            lambda: next((w for w, was in before.items() if w.cpu_times().user > was + 0.4), None)
        )
        self._occupied += (worker,)
        return call, worker

    _occupied = ()

    def _unoccupied(self):
        return [worker for worker in self.workers() if worker not in self._occupied]


@contextmanager
def serving(*arguments, **environment):
    """The server runs in an empty folder, which must stay so."""
    command = [sys.executable, "-m", "starfree", "serve", "--port", 0, "--metrics-port", 0]
    with tempfile.TemporaryDirectory() as name, open(Path(name, "log"), "w") as log:
        (home := Path(name, "home")).mkdir()
        with subprocess.Popen(
            list(map(str, [*command, "--workers", 1, *arguments])),
            cwd=home,
            env=os.environ | {"TMPDIR": str(home), **environment},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process:
            try:
                server = Server(process, Path(name))
                with server.channel:
                    yield server
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()
        assert os.listdir(home) == []
        assert "Traceback" not in server.log()
