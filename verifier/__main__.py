"""The process of the `starfree` command."""

import atexit
import gc
import os
import sys

from starfree.runtime.cores import ONE_THREAD

# Imports and inputs make many objects and few cycles, so looking for those often is a waste.
_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> int:
    code = None

    @atexit.register  # before any other handler, so that it runs after them all
    def skip_teardown() -> None:
        """The output has been flushed, and Python would go on to free each object in turn."""
        if code is not None:
            os._exit(code)

    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    from starfree import cli

    code = cli.main()
    return code


if __name__ == "__main__":
    sys.exit(main())
