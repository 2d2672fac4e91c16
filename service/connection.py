"""`connect`, the client of the gRPC service. It imports grpcio on first use."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from starfree.inputs.raw import Path

if TYPE_CHECKING:
    from starfree.service.client import Client


def connect(
    addresses: str | Iterable[str],
    *,
    token: str | None = None,
    tls: bool = False,
    tls_ca: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
) -> Client:
    """A client of the server at HOST:PORT, or of several, which then take turns.

    The token is STARFREE_TOKEN by default. Each of the files implies `tls`: the authority to trust
    instead of the public ones, and this client's own certificate and key.
    """
    from starfree.service.channel import Channel
    from starfree.service.client import Client

    return Client(Channel(addresses, token, tls, tls_ca, tls_cert, tls_key))
