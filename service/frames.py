"""What the server and a worker say to each other on their private sockets.

On the main one the server sends a job, and the worker pairs that open with one of the kinds below.
Drafts have a socket of their own, so that those of a quick job need not wake the server.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterator

HEADER = 8  # bytes that give the length of the rest

READY, FILE, ANSWER, ERROR = range(4)


def frame(content: object) -> bytes:
    data = pickle.dumps(content)
    return len(data).to_bytes(HEADER) + data


def take_frames(received: bytearray) -> Iterator[bytearray]:
    """Remove the pickles that have arrived whole."""
    while len(received) >= (end := HEADER + int.from_bytes(received[:HEADER])):
        data = received[HEADER:end]
        del received[:end]
        yield data
