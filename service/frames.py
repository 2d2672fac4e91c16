"""What the server and a worker say to each other on their private socket."""

from __future__ import annotations

import pickle

HEADER = 8  # bytes that give the length of the rest

# From the server comes a job. From the worker come pairs that open with one of these.
READY, DRAFT, FILE, ANSWER, ERROR = range(5)


def frame(content: object) -> bytes:
    data = pickle.dumps(content)
    return len(data).to_bytes(HEADER) + data
