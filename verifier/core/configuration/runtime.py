"""Settings of the hard limits on a worker process."""

from typing import NamedTuple


class RuntimeSettings(NamedTuple):
    """Work gets grace past its limits, since it gives a better answer if it stops by itself."""

    grace_seconds: float = 0.4
    grace_megabytes: float = 24
    start_seconds: float = 60  # that a new interpreter may take before its work begins
    poll_seconds: float = 0.01  # between two looks at a worker
