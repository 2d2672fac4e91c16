import random

import pytest


@pytest.fixture
def rng(request):
    """The random source of a test marked `seeded`."""
    return random.Random(f"{request.node.originalname} {request.param}")
