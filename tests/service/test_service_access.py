"""Where a server listens, and who may call it. Nothing here binds or calls beyond the loopback."""

import socket
import sys

import grpc
import pytest
import trustme
from helpers import command, refusal, tool
from servers import EASY, serving

import starfree
from starfree.service.access import Access
from starfree.v1 import verifier_pb2 as pb


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("STARFREE_TOKEN", raising=False)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    ours, theirs = trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca.pem")
    theirs.cert_pem.write_to_path(folder / "other-ca.pem")
    for name, authority in (("server", ours), ("client", ours), ("stranger", theirs)):
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    (folder / "token").write_text("s3cret\n")
    (folder / "blank").write_text("\n")
    return folder


def identity(keys, name):
    return {"tls_cert": keys / f"{name}.pem", "tls_key": keys / f"{name}.key"}


def flags(settings):
    return [
        part for key, value in settings.items() for part in (f"--{key.replace('_', '-')}", value)
    ]


@pytest.fixture
def outcome(monkeypatch):
    """The verdict of a call, or the code of its failure after one quick retry."""
    monkeypatch.setattr("starfree.service.channel._PAUSES", (0.01,))

    def call(address, **settings):
        with starfree.connect(address, **settings) as client:
            try:
                return client.empty("fo:false").verdict
            except starfree.RemoteError as error:
                return error.code

    return call


def test_a_token(keys, outcome, monkeypatch):
    with serving("--token-file", keys / "token", STARFREE_TOKEN="wrong") as server:
        tried = [outcome(server.address, token=token) for token in ("s3cret", "wrong", "s3c", None)]
        assert tried == ["proved", *["UNAUTHENTICATED"] * 3]
        batch = server.stub.BatchCheck(pb.BatchCheckRequest(checks=[EASY]))
        basic = server.stub.Check.future(EASY, metadata=[("authorization", "Basic s3cret")])
        assert {batch.code(), basic.code()} == {grpc.StatusCode.UNAUTHENTICATED}
        assert server.health() == "SERVING"
        assert not any("STARFREE_TOKEN" in worker.environ() for worker in server.workers())

        asking = ("empty", "fo:false", "--remote", server.address)
        monkeypatch.setenv("STARFREE_TOKEN", "wrong")
        done = command(*asking)
        assert (done.returncode, done.stderr.endswith("the token is wrong\n")) == (2, True)
        assert command(*asking, "--token-file", keys / "token").returncode == 0
        assert server.log().count("code=UNAUTHENTICATED") == 6
        assert "s3c" not in server.log()


def test_tls_with_a_token_from_the_environment(keys, outcome, monkeypatch):
    monkeypatch.setenv("STARFREE_TOKEN", "s3cret")
    with serving(*flags(identity(keys, "server"))) as server:
        tried = [{"tls_ca": keys / "ca.pem"}, {"tls_ca": keys / "other-ca.pem"}, {"tls": True}, {}]
        assert [outcome(server.address, **t) for t in tried] == ["proved", *["UNAVAILABLE"] * 3]
        assert outcome([server.address] * 2, **tried[0]) == "proved"
        assert outcome(server.address, token="wrong", **tried[0]) == "UNAUTHENTICATED"


def test_mutual_tls(keys, outcome):
    trust = {"tls_ca": keys / "ca.pem"}
    with serving(*flags(identity(keys, "server")), "--tls-client-ca", keys / "ca.pem") as server:
        tried = [identity(keys, "client"), identity(keys, "stranger"), {}]
        codes = [outcome(server.address, **trust, **t) for t in tried]
        assert codes == ["proved", "UNAVAILABLE", "UNAVAILABLE"]
        done = command("empty", "fo:false", "--remote", server.address, *flags(trust | tried[0]))
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "[::]", "0", "192.0.2.1"])
def test_an_open_address_needs_a_guard_or_consent(host, keys, monkeypatch):
    """`Access.of` only judges the address. It opens no socket."""
    tls = identity(keys, "server")
    for settings in ({}, tls):
        assert "--insecure" in refusal(Access.of, host, **settings).hint
    for settings in (
        {"insecure": True},
        {"token_file": keys / "token"},
        tls | {"tls_client_ca": keys / "ca.pem"},
    ):
        assert Access.of(host, **settings).ip in ("0.0.0.0", "::", "192.0.2.1")
    monkeypatch.setenv("STARFREE_TOKEN", "")
    assert "a token is" in refusal(Access.of, host).message


def test_the_command_refuses_an_open_address_before_it_would_listen():
    script = (
        "import sys, starfree.cli, starfree.service.server as server;"
        "server.serve = lambda *_: sys.exit('it would listen'); sys.exit(starfree.cli.main())"
    )
    done = tool(sys.executable, "-c", script, "serve", "--host", "0.0.0.0")
    assert (done.returncode, "not a loopback address" in done.stderr) == (2, True)
    done = tool(sys.executable, "-c", script, "serve", "--host", "0.0.0.0", "--insecure")
    assert done.stderr == "it would listen\n"


def test_the_loopback_needs_no_guard():
    hosts = ("localhost", "127.0.0.2", "::1")
    assert [Access.of(host).ip for host in hosts] == ["127.0.0.1", "127.0.0.2", "::1"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"token_file": "blank"}, "a token is"),
        ({"token_file": "missing"}, "cannot be read"),
        ({"tls_cert": "server.pem"}, "go together"),
        ({"tls_cert": "token", "tls_key": "server.key"}, "no certificate"),
        ({"tls_cert": "server.pem", "tls_key": "client.key"}, "not the key"),
        ({"tls_client_ca": "ca.pem"}, "need TLS"),
    ],
)
def test_bad_credentials(files, said, keys):
    settings = {key: keys / name for key, name in files.items()}
    assert said in refusal(Access.of, "127.0.0.1", **settings).message


def test_a_port_in_use_is_an_error():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        for arguments in (["--port", port], ["--port", 0, "--metrics-port", port]):
            done = command("serve", *arguments)
            assert (done.returncode, done.stdout) == (2, "")
            assert "address already in use" in done.stderr


@pytest.mark.parametrize(
    "given", ["", "host", "host:0", "host:65536", "::1:5", "a:1,", [], 5, None]
)
def test_bad_addresses(given):
    assert "is not the address" in refusal(starfree.connect, given).message


def test_a_server_that_is_not_there(tmp_path):
    (manifest := tmp_path / "gate.toml").write_text(
        '[[check]]\nquery="empty"\nleft="fo:false"\n' * 999
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = command("gate", manifest, "--remote", f"127.0.0.1:{closed.getsockname()[1]}")
    assert (done.returncode, "cannot be reached" in done.stdout) == (2, True)
    assert done.stdout.endswith("999 with an error\n")


def test_local_commands_do_not_import_grpc():
    script = "import sys, starfree.cli.gate; print({'grpc', 'google'} & set(sys.modules))"
    assert tool(sys.executable, "-c", script).stdout == "set()\n"
