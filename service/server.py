"""A server from start to end: warm up, listen, drain."""

from __future__ import annotations

import asyncio
import signal
import socket
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.service.access import Access, TokenGuard
from starfree.service.addresses import is_loopback, join_address
from starfree.service.calls import SERVICE, Dispatcher
from starfree.service.handlers import Verifier
from starfree.service.journal import Journal, log
from starfree.service.pool import WorkerPool
from starfree.service.reflection import enable_reflection
from starfree.service.requests import MESSAGE_BYTES

_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would share the port in silence
    "grpc.max_receive_message_length": MESSAGE_BYTES,
    # Pings find a client that has vanished, and let a client find that of the server.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
}
_POLL_SECONDS = 0.02
_FLUSH_SECONDS = 2.0  # for the last answers to leave


@dataclass(frozen=True)
class Settings:
    """What the flags of `starfree serve` say."""

    access: Access
    port: int
    metrics_port: int | None
    workers: int
    queue: int
    caps: Options  # its timeout, memory and jobs
    grace: float


async def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Until SIGTERM or SIGINT. `announce` is told the addresses once calls are answered."""
    signals: asyncio.Queue[None] = asyncio.Queue()
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, signals.put_nowait, None)
    access, journal, pool = settings.access, Journal(), WorkerPool(settings.workers, settings.queue)
    calls = Dispatcher(Verifier(pool, settings.caps, journal), journal)
    probes = health.aio.HealthServicer()
    server = grpc.aio.server(
        interceptors=[] if access.token is None else [TokenGuard(access.token, journal)],
        options=list(_OPTIONS.items()),
    )
    server.add_generic_rpc_handlers([calls.handler()])
    health_pb2_grpc.add_HealthServicer_to_server(probes, server)
    await probes.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    enable_reflection(server, (SERVICE.full_name, health.SERVICE_NAME))
    lines = [f"listening on {join_address(access.ip, _bind(server, access, settings.port))}"]
    async with AsyncExitStack() as stack:
        if settings.metrics_port is not None:
            port = stack.enter_context(journal.published(pool, access.ip, settings.metrics_port))
            lines.append(f"metrics on http://{join_address(access.ip, port)}/metrics")
        await stack.enter_async_context(pool.running())
        await server.start()
        stack.push_async_callback(server.stop, None)
        if access.token and access.tls is None and not is_loopback(access.ip):
            log.warning("without TLS, the token can be read on the network")
        announce("\n".join(lines))
        await signals.get()
        calls.draining = True
        await probes.enter_graceful_shutdown()
        log.info("stopping")
        await _drain(server, pool, settings.grace, signals)


def _bind(server: grpc.aio.Server, access: Access, port: int) -> int:
    address = join_address(access.ip, port)
    try:
        # gRPC would not say what is wrong.
        family = socket.AF_INET6 if ":" in access.ip else socket.AF_INET
        socket.create_server((access.ip, port), family=family).close()
        if access.tls is None:
            return server.add_insecure_port(address)
        return server.add_secure_port(address, access.tls)
    except (OSError, RuntimeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].lower()
        raise InputError(
            f"cannot listen on {address}: {cause}", "--port 0 takes a free port"
        ) from None


async def _drain(
    server: grpc.aio.Server, pool: WorkerPool, grace: float, signals: asyncio.Queue[None]
) -> None:
    """Take no more calls, and finish those that were admitted. A second signal ends them."""
    closing = asyncio.create_task(server.stop(grace + _FLUSH_SECONDS))
    end = time.monotonic() + grace
    while pool.admitted and signals.empty() and time.monotonic() < end:
        await asyncio.sleep(_POLL_SECONDS)
    if not pool.admitted:  # a stream of health checks would never end by itself
        await asyncio.wait([closing], timeout=_FLUSH_SECONDS)
    await server.stop(None)
    await closing
