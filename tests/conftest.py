import os
import random

import pytest

# Tests fork only to start a program, and gRPC's own handling of a fork would then get in the way.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


@pytest.fixture
def rng(request):
    """The random source of a test marked `seeded`."""
    return random.Random(f"{request.node.originalname} {request.param}")
