"""Tokens, keys and certificates, as both ends read them."""

from __future__ import annotations

import os
import re

from starfree.core.errors import InputError
from starfree.inputs.raw import Path, cause_of

TOKEN_VARIABLE = "STARFREE_TOKEN"

_TOKEN = re.compile(r"[!-~]{1,4096}")
_FILE_BYTES = 2**24


def find_token(given: str | None, file: Path | None = None) -> str | None:
    """The token given, or else that of the file, or else that of the environment."""
    place = None
    if given is None and file is not None:
        given, place = _read(file).decode("utf-8-sig", "replace"), os.fsdecode(file)
    elif given is None:
        given, place = os.environ.get(TOKEN_VARIABLE), TOKEN_VARIABLE
    if given is None:
        return None
    # An empty one is most likely a secret that was never filled in.
    if not isinstance(given, str) or not _TOKEN.fullmatch(given.strip()):
        raise InputError("a token is 1 to 4,096 ASCII characters, with no space", path=place)
    return given.strip()


def read_authorities(path: Path) -> bytes:
    import ssl

    content = _read(path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise InputError("this holds no certificate in PEM form", path=os.fsdecode(path)) from None
    return content


def read_identity(certificate: Path | None, key: Path | None) -> tuple[bytes, bytes] | None:
    """A key and its certificates. gRPC would report bad ones only as a failure to connect."""
    import ssl

    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise InputError("a certificate and its key go together", "give --tls-cert and --tls-key")
    pair = _read(key), read_authorities(certificate)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, lambda: "")
    except ssl.SSLError:
        message = f"this is not the key of {os.fsdecode(certificate)}"
        raise InputError(
            message, "a key is in PEM form, with no password", os.fsdecode(key)
        ) from None
    return pair


def _read(path: Path) -> bytes:
    try:
        with open(os.fspath(path), "rb") as file:
            return file.read(_FILE_BYTES)
    except OSError as error:
        message = f"cannot be read: {cause_of(error)}"
        raise InputError(message, path=os.fsdecode(path) or '""') from None
