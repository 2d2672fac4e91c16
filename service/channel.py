"""The connection to one server or several, and the calls on it."""

from __future__ import annotations

import random
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import grpc

from starfree.core.errors import RemoteError
from starfree.inputs.raw import Path
from starfree.service.addresses import is_loopback, join_address, resolve, split_addresses
from starfree.service.credentials import find_token, read_authorities, read_identity
from starfree.service.statuses import read_status
from starfree.v1.verifier_pb2_grpc import VerifierServiceStub

_OPTIONS: dict[str, object] = {
    "grpc.lb_policy_name": "round_robin",
    "grpc.service_config_disable_resolution": 1,
    "grpc.max_receive_message_length": -1,
    "grpc.use_local_subchannel_pool": 1,  # or a new client would inherit an old one's back-off
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 1_000,
    # A check may be silent for long, so only pings tell it from a server that has vanished.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
}
# gRPC's own retries cover neither a large request nor a stream that has begun. A stopping server
# cancels the calls that it has not looked at yet.
_RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds, on average, before each retry


class Channel:
    def __init__(
        self,
        addresses: str | Iterable[str],
        token: str | None,
        tls: bool,
        tls_ca: Path | None,
        tls_cert: Path | None,
        tls_key: Path | None,
    ) -> None:
        places = split_addresses(addresses)
        self.servers = len(places)
        self.address = ",".join(join_address(*place) for place in places)
        token = find_token(token)
        self._metadata = None if token is None else [("authorization", f"Bearer {token}")]
        self._closed = threading.Event()
        options = {**_OPTIONS, "grpc.default_authority": join_address(*places[0])}
        if all(is_loopback(host) for host, _ in places):
            options["grpc.enable_http_proxy"] = 0
        identity = read_identity(tls_cert, tls_key)
        if tls or identity or tls_ca is not None:
            authorities = None if tls_ca is None else read_authorities(tls_ca)
            credentials = grpc.ssl_channel_credentials(authorities, *identity or ())
            self._channel = grpc.secure_channel(_target(places), credentials, [*options.items()])
        else:
            self._channel = grpc.insecure_channel(_target(places), [*options.items()])
        self._stub: Any = VerifierServiceStub(self._channel)

    def close(self) -> None:
        """The calls that still run are cancelled."""
        self._closed.set()
        self._channel.close()

    def call(
        self,
        method: str,
        request: object,
        names: Mapping[int, str],
        consume: Callable[[Any], Any] = lambda response: response,
    ) -> Any:
        """What `consume` makes of the response, or of the stream. `names` are the sides'."""
        pauses = iter(_PAUSES)
        while not self._closed.is_set():
            try:
                return consume(getattr(self._stub, method)(request, metadata=self._metadata))
            except grpc.RpcError as failed:
                if failed.code() not in _RETRIED or (pause := next(pauses, None)) is None:
                    raise read_status(failed, self.address, names) from None
                self._closed.wait(pause * random.SystemRandom().uniform(0.8, 1.2))
            except ValueError:  # which is how gRPC says that the channel has just been closed
                if not self._closed.is_set():
                    raise
        raise RemoteError(f"the connection to {self.address} is closed", "CANCELLED")


def _target(places: list[tuple[str, int]]) -> str:
    """gRPC takes one name, or a list of IP addresses of one family."""
    if len(places) == 1:
        return f"dns:///{join_address(*places[0])}"
    found = [(ip, port) for host, port in places for ip in resolve(host)]
    if not found:
        raise RemoteError("none of the servers' hosts is known", "UNAVAILABLE")
    if not any(":" in ip for ip, _ in found):
        return "ipv4:" + ",".join(join_address(*place) for place in found)
    mapped = (join_address(ip if ":" in ip else f"::ffff:{ip}", port) for ip, port in found)
    return "ipv6:" + ",".join(mapped)
