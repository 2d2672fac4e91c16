"""The flags of `starfree serve`, and those that reach a server."""

from __future__ import annotations

from collections.abc import Callable

from starfree.cli.parser import Parser, whole

DEFAULT_PORT = 50051


def add_remote_arguments(command: Parser) -> None:
    add = command.section("asking a server")
    add("--remote", metavar="HOST:PORT", help="or several, with commas between")
    add("--token-file", metavar="FILE", help="its token; STARFREE_TOKEN by default")
    add("--tls", action="store_true", help="use TLS, which each of the next three implies")
    add("--tls-ca", metavar="FILE", help="the authority to trust, instead of the public ones")
    add("--tls-cert", metavar="FILE", help="this client's certificate")
    add("--tls-key", metavar="FILE", help="and its key")


def add_serve_arguments(command: Parser) -> None:
    port = whole(0, 2**16 - 1)
    add: Callable[..., object] = command.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    add("--port", type=port, default=DEFAULT_PORT, help="0 takes a free one (%(default)s)")
    add("--metrics-port", type=port, metavar="PORT", help="also serve Prometheus metrics")
    add = command.section("work")
    add("--workers", type=whole(1, 1024), metavar="N", help="jobs at a time (one for each core)")
    add("--queue", type=whole(0), default=64, metavar="N", help="jobs that may wait (%(default)s)")
    add("--timeout", metavar="SECONDS", help="the most that a job may have (60)")
    add("--memory", metavar="MB", help="the most that a job may have (4096)")
    add("--jobs", default=1, metavar="N", help="the most processes that a check may have (1)")
    add(
        "--grace",
        type=whole(0),
        default=30,
        metavar="SECONDS",
        help="how long calls may go on after SIGTERM (%(default)s)",
    )
    add = command.section("access")
    add("--token-file", metavar="FILE", help="require this token; STARFREE_TOKEN by default")
    add("--tls-cert", metavar="FILE", help="use TLS, with this certificate")
    add("--tls-key", metavar="FILE", help="and its key")
    add("--tls-client-ca", metavar="FILE", help="require certificates from this authority")
    add("--insecure", action="store_true", help="let anyone call an address that is not loopback")
