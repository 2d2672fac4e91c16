"""How much can run at once."""

import os

# The environment of our own processes, unless the user sets another. They share the cores among
# themselves, and numpy's threads, which spin while they wait, would make two slower than one.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
