"""Where a server listens, and who may call it."""

from __future__ import annotations

import hmac
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import grpc

from starfree.core.errors import InputError
from starfree.service.addresses import is_loopback, resolve
from starfree.service.calls import SERVICE
from starfree.service.credentials import TOKEN_VARIABLE, find_token, read_authorities, read_identity
from starfree.service.journal import Journal

_OPEN = "/grpc.health.v1.Health/"  # a load balancer's probe has no token


@dataclass(frozen=True)
class Access:
    ip: str
    token: str | None = field(repr=False)
    tls: grpc.ServerCredentials | None

    @staticmethod
    def of(
        host: str,
        token_file: str | None = None,
        tls_cert: str | None = None,
        tls_key: str | None = None,
        tls_client_ca: str | None = None,
        insecure: bool = False,
    ) -> Access:
        """The host is resolved once, so the address that is judged is the one that is bound."""
        token, identity, tls = find_token(None, token_file), read_identity(tls_cert, tls_key), None
        if identity is not None:
            authorities = None if tls_client_ca is None else read_authorities(tls_client_ca)
            tls = grpc.ssl_server_credentials([identity], authorities, authorities is not None)
        elif tls_client_ca is not None:
            raise InputError("client certificates need TLS", "give --tls-cert and --tls-key too")
        if not (found := resolve(host.removeprefix("[").removesuffix("]"))):
            raise InputError(f"the host {host!r} is not known")
        if not (is_loopback(found[0]) or token or tls_client_ca or insecure):
            raise InputError(
                f"{host} is not a loopback address, so anyone who reaches it could use the server",
                f"give --token-file, {TOKEN_VARIABLE} or --tls-client-ca, or else --insecure",
            )
        return Access(found[0], token, tls)


class TokenGuard(grpc.aio.ServerInterceptor):
    def __init__(self, token: str, journal: Journal) -> None:
        self._token = token.encode()
        self._journal = journal

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        path, metadata = handler_call_details.method, handler_call_details.invocation_metadata
        scheme, _, token = dict(metadata or ()).get("authorization", "").partition(" ")
        right = hmac.compare_digest(token.encode(errors="replace"), self._token)
        if (right and scheme.lower() == "bearer") or path.startswith(_OPEN):
            return await continuation(handler_call_details)

        async def refuse(requests: object, context: Any) -> None:
            name, code = path.rpartition("/")[2], grpc.StatusCode.UNAUTHENTICATED
            method = name if name in SERVICE.methods_by_name else "other"  # a metric's label
            self._journal.call(method, context.peer(), code.name, time.monotonic())
            await context.abort(code, f"the token is {'wrong' if token else 'missing'}")

        # As a stream, whatever the method is, so that the request is never read.
        return grpc.stream_stream_rpc_method_handler(refuse)
