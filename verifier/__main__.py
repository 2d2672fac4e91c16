"""The process of the `starfree` command."""

import gc
import os
import sys

from starfree.runtime.cores import ONE_THREAD

# Imports and inputs make many objects and few cycles, so looking for those often is a waste.
_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> int:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    from starfree import cli

    code = cli.main()
    gc.freeze()  # or Python looks through all of it again as it exits
    return code


if __name__ == "__main__":
    sys.exit(main())
