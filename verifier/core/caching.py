"""`functools.cached_property` without its lock.

In Python 3.11 that lock is shared by all instances of a class. An engine that the scheduler pauses
inside the property would keep it, and the next engine to ask for it would wait for ever.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property  # noqa: TID251
else:

    class cached_property:
        """The value goes into the instance's dictionary, where it hides this descriptor."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance: Any, _: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))
