"""`--remote`: a server answers instead."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from starfree.core.errors import InputError

if TYPE_CHECKING:
    from starfree.service.client import Client

_TLS = ("tls", "tls_ca", "tls_cert", "tls_key")


def is_remote(arguments: Namespace) -> bool:
    if getattr(arguments, "remote", None) is not None:
        return True
    for name in ("token_file", *_TLS):
        if getattr(arguments, name, None):
            raise InputError(f"--{name.replace('_', '-')} is for --remote")
    return False


def client_of(arguments: Namespace) -> Client:
    from starfree.service.connection import connect
    from starfree.service.credentials import find_token

    token = find_token(None, arguments.token_file)
    return connect(arguments.remote, token=token, **{k: getattr(arguments, k) for k in _TLS})
