import os
import random
from contextlib import ExitStack

import pytest

from starfree.core.configuration import configured, current

# Tests fork only to start a program, and gRPC's own handling of a fork would then get in the way.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


@pytest.fixture
def rng(request):
    """The random source of a test marked `seeded`."""
    return random.Random(f"{request.node.originalname} {request.param}")


@pytest.fixture
def configure():
    """Change settings, named as `section.field`, until the test ends."""
    with ExitStack() as stack:
        yield lambda settings: stack.enter_context(configured(current().changed(settings)))
