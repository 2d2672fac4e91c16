"""The threads that starfree starts."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import copy_context

from starfree.runtime.address_space import is_capped, keep_one_heap


class Thread(threading.Thread):
    """A daemon thread that runs under its creator's configuration."""

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(target=copy_context().run, args=(work,), name="starfree", daemon=True)

    def start(self) -> None:
        """Raises `MemoryError` if there is no room for its stack."""
        if is_capped():
            keep_one_heap()
        try:
            super().start()
        except RuntimeError as error:
            raise MemoryError from error

    def finish(self) -> None:
        """Wait for its end, if it was started."""
        if self.is_alive():
            self.join()
