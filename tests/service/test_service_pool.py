"""A server under strain: deadlines, deaths, a full queue, limits and signals."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from helpers import EXAMPLES, command
from servers import (
    BLOW_UP,
    EASY,
    HARD_SAT,
    PATIENCE,
    PIGEONS,
    WINDOWS,
    check,
    eventually,
    is_gone,
    serving,
)

import starfree
from starfree.v1 import verifier_pb2 as pb

Code = grpc.StatusCode
# Far above the patience, so that no limit can stand in for what a test waits for.
LONG = ("--timeout", 600)


@pytest.fixture(scope="module")
def server():
    with serving("--queue", 1, *LONG) as running:
        yield running


def answers(server):
    return server.stub.Check(EASY, timeout=PATIENCE).counterexample.text == "ab"


def is_idle(server):
    return not server.metric("starfree_workers_busy") + server.metric("starfree_queued")


@pytest.mark.parametrize("request_", [HARD_SAT, BLOW_UP], ids=["sat", "automaton"])
def test_a_deadline_frees_the_worker(server, request_):
    before, replaced = server.workers(), server.metric("starfree_workers_replaced")
    assert server.stub.Check.future(request_, timeout=1.5).code() == Code.DEADLINE_EXCEEDED
    eventually(lambda: server.metric("starfree_workers_replaced") == replaced + 1)
    assert sum(map(is_gone, before)) == 1
    assert answers(server)


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_client_that_disconnects_frees_the_worker(server, sent):
    arguments = ["empty", PIGEONS, "--engine", "bounded", "--timeout", "600"]
    with subprocess.Popen(
        [sys.executable, "-m", "starfree", *arguments, "--remote", server.address],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as client:
        try:
            eventually(lambda: not is_idle(server))
            client.send_signal(sent)
            assert client.wait(PATIENCE) == (130 if sent == signal.SIGINT else -sent)
        finally:
            client.kill()
    eventually(lambda: is_idle(server))
    assert answers(server)


def test_a_full_queue_refuses_and_health_is_still_answered(server):
    running, worker = server.occupy()
    waiting = server.stub.Check.future(EASY)
    eventually(lambda: server.metric("starfree_queued") == 1)
    assert server.stub.Check.future(EASY).code() == Code.RESOURCE_EXHAUSTED
    assert server.stub.BatchCheck(pb.BatchCheckRequest(checks=[EASY])).code() == (
        Code.RESOURCE_EXHAUSTED
    )
    with starfree.connect(server.address) as client, pytest.raises(starfree.RemoteError) as caught:
        client.info("fo:true")
    assert (caught.value.code, "queue is full" in str(caught.value)) == ("RESOURCE_EXHAUSTED", True)
    assert [server.health(), server.health("starfree.v1.VerifierService")] == ["SERVING"] * 2
    assert not waiting.done()
    running.cancel()
    assert waiting.result(PATIENCE).verdict == pb.VERDICT_REFUTED
    eventually(lambda: is_gone(worker))


def test_a_call_that_is_cancelled_in_the_queue_gives_up_its_place(server):
    running, worker = server.occupy()
    waiting = server.stub.Check.future(HARD_SAT)
    eventually(lambda: server.metric("starfree_queued") == 1)
    waiting.cancel()
    eventually(lambda: server.metric("starfree_queued") == 0)
    assert not is_gone(worker)
    running.cancel()
    eventually(lambda: is_idle(server))


def test_impatient_clients_leave_no_place_taken_and_get_no_wrong_answer(server):
    for k in range(1, 40):
        batch = pb.BatchCheckRequest(checks=[check(f"re:a{{{k % 5}}}")] * 20)
        with suppress(grpc.RpcError):
            for end in server.stub.BatchCheck(batch, timeout=k / 1000):
                assert end.outcome.counterexample.text == "a" * (k % 5)
    eventually(lambda: is_idle(server))
    assert (answers(server), "INTERNAL" in server.log()) == (True, False)


def test_a_gate_waits_for_room_in_the_queue(server, tmp_path):
    manifest = tmp_path / "gate.toml"
    manifest.write_text('[[check]]\nquery = "empty"\nleft = "fo:false"\n' * 12)
    assert command("gate", manifest, "--remote", server.address).returncode == 0


def test_a_dead_worker_fails_its_own_request_alone():
    with serving("--workers", 2, *LONG) as server:
        (doomed, victim), (other, survivor) = server.occupy(), server.occupy()
        victim.kill()
        assert (doomed.code(), doomed.details()) == (
            Code.INTERNAL,
            "the worker died with status -9",
        )
        assert answers(server)
        assert (other.done(), is_gone(survivor)) == (False, False)
        other.cancel()
        eventually(lambda: is_gone(survivor) and len(server.workers()) == 3)
        assert answers(server)


def test_workers_that_die_while_idle_fail_nothing(server):
    eventually(lambda: len(server.workers()) == 2)
    replaced = server.metric("starfree_workers_replaced")
    for worker in server.workers():
        worker.kill()
    eventually(lambda: server.metric("starfree_workers_replaced") == replaced + 2)
    assert answers(server)


def test_a_request_can_lower_the_caps_and_not_raise_them():
    with serving("--timeout", 0.5) as server, starfree.connect(server.address) as client:
        lower, higher = (client.empty(PIGEONS, engine="bounded", timeout=t) for t in (0.2, 100))
        unset = server.stub.Check(HARD_SAT)
    assert (lower.verdict, "limit of 0.2 s" in lower.reason) == ("unknown", True)
    assert ("limit of 0.5 s" in higher.reason, "limit of 0.5 s" in unset.reason) == (True, True)
    assert higher.notes[-1] == "the server caps the timeout at 0.5 s"
    with serving("--memory", 20, *LONG) as server, starfree.connect(server.address) as client:
        assert "memory limit of 20 MB" in server.stub.Check(BLOW_UP).reason
        with pytest.raises(starfree.Undecided, match="memory limit of 20 MB"):
            client.convert(WINDOWS, "dfa", memory=10_000)
        assert "memory limit of 10 MB" in client.info(WINDOWS, memory=10).reason
        assert "memory limit of 10 MB" in client.classify(WINDOWS, memory=10).reason


def test_the_time_limit_holds_for_a_worker_that_polls_nothing(server):
    request = pb.CheckRequest(options={"bound": 1, "emit": "EMIT_CNF", "timeout": 5})
    request.MergeFrom(BLOW_UP)
    call, worker = server.occupy(request)
    worker.suspend()
    response = call.result(PATIENCE)
    assert (response.verdict, "limit of 5 s" in response.reason) == (pb.VERDICT_UNKNOWN, True)
    assert (response.signature.alphabet, b"p cnf" in response.emitted) == (["a", "b"], True)
    eventually(lambda: is_gone(worker))


def test_sigterm_drains():
    with serving(*LONG) as server:
        running, _ = server.occupy()
        waiting = server.stub.Check.future(EASY)
        eventually(lambda: server.metric("starfree_queued") == 1)
        workers = server.workers()
        server.process.terminate()
        eventually(lambda: "stopping" in server.log())
        assert server.stub.Check.future(EASY).code() in (Code.UNAVAILABLE, Code.CANCELLED)
        assert (running.done(), server.process.poll()) == (False, None)
        running.cancel()
        assert waiting.result(PATIENCE).verdict == pb.VERDICT_REFUTED
        assert (server.process.wait(PATIENCE), all(map(is_gone, workers))) == (0, True)


@pytest.mark.parametrize(
    ("grace", "signals", "code"),
    [
        (0, [signal.SIGTERM], 0),
        (600, [signal.SIGINT, signal.SIGTERM], 0),
        (0, [signal.SIGKILL], -9),
    ],
    ids=["grace", "twice", "killed"],
)
def test_no_worker_outlives_the_server(grace, signals, code):
    with serving("--grace", grace, *LONG) as server:
        running, _ = server.occupy()
        workers = server.workers()
        for sent in signals:
            server.process.send_signal(sent)
        assert (server.process.wait(PATIENCE), running.code()) == (code, Code.UNAVAILABLE)
        eventually(lambda: all(map(is_gone, workers)))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_one_of_two_servers_stops_in_the_middle_of_a_gate(sent, tmp_path):
    """The first one's workers are frozen, so it holds checks that it will never finish."""
    left, right = (json.dumps(str(EXAMPLES / f"dyck2{end}.brasp")) for end in ("", "_bug"))
    table = f'[[check]]\nleft = {left}\nright = {right}\nexpect = "refuted"\nword = "lllrr"\n'
    Path(manifest := tmp_path / "gate.toml").write_text(table * 40)
    with serving("--grace", 0) as first, serving() as second:
        for worker in first.workers():
            worker.suspend()
        arguments = ["gate", manifest, "--remote", f"{first.address},{second.address}"]
        with subprocess.Popen(
            [sys.executable, "-m", "starfree", *arguments], stdout=subprocess.PIPE, text=True
        ) as gate:
            try:
                eventually(lambda: first.metric("starfree_queued") and "OK" in second.log())
                first.process.send_signal(sent)
                said = gate.communicate(timeout=PATIENCE)[0]
            finally:
                gate.kill()
        assert (gate.returncode, said.splitlines()[-1]) == (0, "40 checks: 40 passed")
        assert second.metric('starfree_verdicts_total{verdict="refuted"}') == 40
