"""Keeps Ctrl-C away from PySAT."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pysolvers


@contextmanager
def keyboard_safe() -> Iterator[None]:
    """Around a call into a solver: Ctrl-C becomes KeyboardInterrupt, and keeps working afterwards.

    In the main thread PySAT installs a handler for the call, and leaves it by a long jump. That
    keeps the signal blocked and the handler in place, and the next Ctrl-C would crash the process.
    """
    try:
        yield
    except pysolvers.error as error:
        if "interrupt" not in str(error) or threading.current_thread() != threading.main_thread():
            raise
        signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT) or signal.default_int_handler)
        if hasattr(signal, "pthread_sigmask"):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        raise KeyboardInterrupt from None
