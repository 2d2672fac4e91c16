"""Hosts and ports."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from ipaddress import ip_address

from starfree.core.errors import InputError

_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", re.ASCII)


def split_addresses(given: str | Iterable[str]) -> list[tuple[str, int]]:
    hint = "give HOST:PORT, or several with commas between; an IPv6 host is in brackets"
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    addresses = []
    for text in ",".join(map(str, texts)).split(","):
        if not (parts := _ADDRESS.fullmatch(text.strip())) or not 0 < int(parts[3]) < 2**16:
            raise InputError(f"{text!r:.100} is not the address of a server", hint)
        addresses.append((parts[1] or parts[2], int(parts[3])))
    return addresses


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def resolve(host: str) -> list[str]:
    """The IP addresses of a host, those of IPv4 first. None if it is not known."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return sorted(dict.fromkeys(str(place[0]) for *_, place in found), key=lambda ip: ":" in ip)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
